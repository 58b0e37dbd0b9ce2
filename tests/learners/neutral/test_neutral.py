import pickle

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from lpc_stream import Features, PairwiseMultiLabelClassifier, learners
from lpc_stream.compiled.eviction import Eviction
from tests.support import allows_vanishing, naive, snapshot, tag_sets, tagged_words, texts, train
from tests.support.memory import peak_bytes

SPARSE, SMALL_CEILING = learners.NeutralAROW(sparse=True), 2_500_000


def f1(chosen, Y):
    return 2 * (chosen & Y).sum() / (chosen.sum() + Y.sum())


@allows_vanishing
@given(st.integers(0, 2**32), st.integers(1, 20), st.sampled_from([3, 30, 300]))
def test_each_tag_is_an_independent_arow_though_it_arrives_late(seed, tags, features):
    random = np.random.default_rng(seed)
    model = PairwiseMultiLabelClassifier(features=Features(scale=False))
    examples = []
    for _ in range(30):
        x = np.append(random.normal(size=features) * (random.random(features) < 3 / features), 1)
        y = {tag: bool(random.random() < 0.2) for tag in range(tags)}
        y |= {tag: None for tag in model.labels if random.random() < 0.2}
        weight = float(random.choice([0.5, 1, 3]))
        model.learn_one(dict(enumerate(x[:-1])), y, w=weight)
        examples.append((x, y, weight))

    dense = set(model._engine.model.encoder.dense_names[1:])
    twins = [naive.TagAROW([n in dense for n in range(features)] + [True]) for _ in range(tags)]
    for x, y, weight in examples:
        for tag, twin in enumerate(twins):
            if y[tag] is not None:
                twin.learn(x, 1 if y[tag] else -1, weight)

    for tag, _, preference in model.trace_one(dict(enumerate(x[:-1]))):
        expected = 1 / (1 + np.exp(-2 * twins[tag].margin(x)))
        assert preference == pytest.approx(expected, abs=1e-4)


def naive_sparse_step(weights, variances, x, sign, weight):
    """The last feature is the constant, and the only dense one."""
    if (loss := 1 - sign * weights @ x) <= 0:
        return
    is_active = sign > 0 or loss > 0.1
    own = variances if is_active else np.append(np.ones(len(x) - 1), variances[-1])
    spread, direction = own @ x**2, variances * x
    # A tag that is irrelevant gets a new weight only where the pull is strong enough.
    may_enter = (sign > 0) | (loss * np.abs(x) >= 0.04) | (weights != 0)
    direction[:-1] *= is_active & may_enter[:-1]
    full_losses = np.append(np.full(len(x) - 1, 0.03), 0.3)
    noise = 0.7 / weight * np.maximum(full_losses / loss, 1)
    weights += sign * loss / (spread + 1 / weight) * direction
    variances -= direction**2 / (spread + noise)


@allows_vanishing
@given(st.integers(0, 2**32), st.integers(1, 20))
def test_the_sparse_form_steps_the_relevant_tags_and_those_that_scored_too_high(seed, tags):
    random = np.random.default_rng(seed)
    model = PairwiseMultiLabelClassifier(SPARSE, features=Features(scale=False))
    weights, variances = np.zeros((tags, 301)), np.ones((tags, 301))
    for n in range(70):
        x = np.append(random.normal(size=300) * (random.random(300) < 0.02), 1)
        x[random.integers(20)] = 1
        y, weight = random.random(tags) < (0.2 if n else 1), float(random.choice([0.5, 1, 3]))
        model.learn_one(dict(enumerate(x[:-1])), np.flatnonzero(y).tolist(), w=weight)
        for tag in range(tags):
            naive_sparse_step(weights[tag], variances[tag], x, 1 if y[tag] else -1, weight)
    assume(model._engine.model.encoder.dense_size == 1)
    for tag, _, preference in model.trace_one(dict(enumerate(x[:-1]))):
        assert preference == pytest.approx(1 / (1 + np.exp(-2 * weights[tag] @ x)), abs=1e-3)


@pytest.mark.filterwarnings("ignore:.*prunes")
def test_at_the_ceiling_the_default_turns_sparse_then_prunes_and_keeps_its_words():
    X, Y = tagged_words(6000)
    model = PairwiseMultiLabelClassifier(max_memory=SMALL_CEILING)
    with pytest.warns(UserWarning, match="prunes its least useful weights"):
        own = model.predict_learn_many(X, Y, columns=Y)
    assert model.chosen_learner == SPARSE
    assert model._engine.model.encoder.size == X.shape[1]
    assert f1(own[3000:], Y[3000:]) > 0.9
    assert "5 +" in model.debug_one(dict.fromkeys([5, 6, 7], 1))

    xs = [dict.fromkeys(np.flatnonzero(x).tolist(), 1.0) for x in X]
    ys, one = [np.flatnonzero(y).tolist() for y in Y], model.clone()
    assert peak_bytes(map(one.learn_one, xs[:4000], ys[:4000])) < SMALL_CEILING
    resumed = train(pickle.loads(pickle.dumps(one)), xs[4000:], ys[4000:])
    assert snapshot(resumed)["model"]["tables"] == snapshot(model)["model"]["tables"]


@pytest.mark.filterwarnings("ignore:.*max_memory")
@pytest.mark.parametrize("max_memory", [SMALL_CEILING, 2**30])
def test_spreading_out_long_lists_changes_no_result(max_memory, monkeypatch):
    X, Y = tagged_words(4000)
    spread, chained = (PairwiseMultiLabelClassifier(SPARSE, max_memory=max_memory) for _ in "ab")
    early = spread.predict_learn_many(X[:300], Y[:300], columns=Y)
    lists = spread._engine.model.state.lists
    assert 0 < np.count_nonzero(lists.starts) < np.count_nonzero(lists.sizes)
    assert lists.needed() == 1 + np.ceil(lists.sizes / 8).sum() < lists.used
    late = spread.predict_learn_many(X[300:], Y[300:], columns=Y)

    monkeypatch.setattr("lpc_stream.learners.neutral.weight_lists._LONG", 2)
    assert (chained.predict_learn_many(X[:300], Y[:300], columns=Y) == early).all()
    assert (chained.predict_learn_many(X[300:], Y[300:], columns=Y) == late).all()
    assert not chained._engine.model.state.lists.starts.any()
    assert snapshot(spread) == snapshot(chained)


def test_a_list_that_is_spread_out_gives_back_all_its_blocks():
    model = PairwiseMultiLabelClassifier(SPARSE)
    model.learn_many(*tagged_words(300))
    inner = model._engine.model
    lists, features = inner.state.lists, inner.encoder.sparse_size
    lists.evict(Eviction(np.flatnonzero(lists.starts), features, []))
    assert lists.freed > 0
    assert lists.used == lists.needed() == 1 + np.ceil(lists.sizes / 8).sum()


@pytest.mark.filterwarnings("ignore:.*max_memory")
def test_a_blend_turns_sparse_too():
    X, Y = tagged_words(6000)
    model = PairwiseMultiLabelClassifier(learners.Blend(), max_memory=SMALL_CEILING)
    own = model.predict_learn_many(X, Y, columns=Y)
    assert model.chosen_learner == learners.Blend([SPARSE])
    assert f1(own[3000:], Y[3000:]) > 0.9
    assert snapshot(pickle.loads(pickle.dumps(model))) == snapshot(model)


def test_where_names_take_the_room_the_default_stays_dense():
    xs, ys = texts(3000, vocabulary=10**6)
    model = PairwiseMultiLabelClassifier(max_memory=300_000)
    with pytest.warns(UserWarning, match="drops its rarest"):
        model.learn_many(xs, [[y % 2] for y in ys])
    assert not model.chosen_learner.sparse


def test_tags_that_only_the_dense_form_can_hold_keep_it_dense():
    model = PairwiseMultiLabelClassifier(max_memory=2_080_000)
    for n in range(300):
        model.learn_one({f"w{n}": 1.0, f"v{n % 50}": 1.0}, [n % 5])
    with pytest.warns(UserWarning, match="drops its rarest"):
        model.learn_one({"w1": 1.0}, list(range(1000)))
    assert (len(model.labels), model.chosen_learner.sparse) == (1000, False)


def test_retiring_a_tag_leaves_the_others_sparse_weights():
    xs, ys = texts()
    model = train(PairwiseMultiLabelClassifier(SPARSE), xs, tag_sets(ys))
    before = model.trace_one(xs[0])
    model.retire(model.labels[2])
    assert model.trace_one(xs[0]) == before[:2] + before[3:]


@pytest.mark.parametrize(
    ("name", "wrong"), [("tags", 0), ("tags", 9), ("sizes", -1), ("sizes", 99)]
)
def test_a_stored_index_out_of_range_is_refused(name, wrong):
    xs, ys = texts()
    state = train(PairwiseMultiLabelClassifier(SPARSE), xs, tag_sets(ys)).__getstate__()
    state["model"]["tables"][f"lists.{name}"][0] = wrong
    with pytest.raises(ValueError, match=f"{name} has an index out of range"):
        PairwiseMultiLabelClassifier.__new__(PairwiseMultiLabelClassifier).__setstate__(state)


@allows_vanishing
@pytest.mark.parametrize(("words", "is_sparse"), [(5000, False), (10_000, True)])
def test_many_tags_turn_sparse_only_with_a_large_vocabulary(words, is_sparse):
    random, model = np.random.default_rng(0), PairwiseMultiLabelClassifier()
    for tag in range(600):
        model.learn_one(dict.fromkeys(random.integers(words, size=60).tolist(), 1.0), [tag])
    assert model.chosen_learner == learners.NeutralAROW(sparse=is_sparse)


def test_threads_equal_one_as_the_tags_become_many():
    random = np.random.default_rng(0)
    X, ys = random.normal(size=(900, 4)), [random.integers(3 * n + 1, size=4) for n in range(900)]
    one, two = PairwiseMultiLabelClassifier(), PairwiseMultiLabelClassifier()
    for model, n_jobs in ((one, 1), (two, 2)):
        model.learn_many(X, [y.tolist() for y in ys], n_jobs=n_jobs)
    assert len(one.labels) > 1300
    assert snapshot(one) == snapshot(two)


@given(st.integers(0, 2**32), st.integers(1, 12))
def test_a_bend_is_one_more_feature_of_each_number(seed, columns):
    random, model = np.random.default_rng(seed), PairwiseMultiLabelClassifier()
    twin, gains = naive.TagAROW([True] * (2 * columns + 1)), np.zeros(columns)
    for n in range(25):
        x = dict(enumerate(random.normal(size=columns) + 5))
        model.learn_one(x, ["a"] if n % 2 == 0 else [])
        inner, row = model._engine.model, model._engine.workspace.row
        numbers, scaler = row.dense[1 : columns + 1], inner.encoder.scaler
        bends = (np.abs(numbers) - 0.8 * gains) * (gains > 0)
        twin.learn(np.r_[row.dense[0], numbers, bends], -1 if n % 2 else 1, 1)
        gains = np.full(columns, scaler.gain(columns + 1) * (n > 0))
    state = inner.state
    found = np.r_[state.dense_weights[: columns + 1, 1], state.bend_weights[1 : columns + 1, 1]]
    np.testing.assert_allclose(found, twin.w, atol=1e-3)


def test_a_tag_for_the_middle_of_a_range_is_learned_and_explained():
    X = np.random.default_rng(0).uniform(0, 40, (2000, 3))
    Y = np.column_stack([np.abs(X[:, 0] - 20) < 10, X[:, 1] > 20])
    model = PairwiseMultiLabelClassifier()
    assert f1(model.predict_learn_many(X, Y, columns=Y)[1000:], Y[1000:]) > 0.93
    for heat, sign in ((2, -1), (20, 1), (38, -1)):
        (found,) = model.explain_one({0: heat, 1: 20, 2: 20}, among=[0])
        assert sign * next(iter(found["features"].values())) > 2


def test_a_row_as_wide_as_an_embedding_has_no_bends():
    X = np.random.default_rng(0).normal(size=(50, 200))
    model = PairwiseMultiLabelClassifier()
    model.learn_many(X, X[:, :2] > 0)
    assert not model._engine.model.state.bend_weights.any()
