"""What the trees and the Gaussians do for a model, and what they must leave as it is."""

import copy
import io
import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from benchmarks.data import disturbances
from lpc_stream import (
    HierarchicalClassifier,
    OrdinalClassifier,
    PairwiseClassifier,
    export,
    learners,
    load,
)
from lpc_stream.estimators import sharding
from tests.support import (
    PARENTS,
    accuracy,
    allows_vanishing,
    as_file,
    learned,
    progressive,
    relation,
    slow_part,
    snapshot,
    table,
    train,
    without_parts,
)
from tests.support.stored import FOLDER


def parts_of(model):
    return model._engine.model.state.shared


def parity(rows, one=float, other=float, seed=0):
    """The label is whether two of four columns agree, of which neither says anything alone."""
    X = np.random.default_rng(seed).uniform(-1, 1, (rows, 4)).tolist()
    xs = [{"a": one(a), "b": other(b), "c": c, "d": d} for a, b, c, d in X]
    return xs, [int(a * b > 0) for a, b, _, _ in X]


def category(value):
    return "up" if value > 0 else "down"


def gap(value):
    return value if value > 0 else None


def stamp(value):
    """A weekday or a Sunday, of any week."""
    day = np.datetime64("2024-01-07") + 7 * int(abs(value) * 50) + 3 * (value > 0)
    return f"{day}T10:00:00"


@pytest.mark.parametrize(
    "kinds", [(float, float), (category, category), (gap, float), (stamp, category)]
)
def test_two_columns_that_matter_only_together_are_learned(kinds):
    xs, ys = parity(3000, *kinds)
    assert accuracy(train(PairwiseClassifier(), xs[:2500], ys[:2500]), xs[2500:], ys[2500:]) > 0.9


@pytest.mark.parametrize("new", [OrdinalClassifier, lambda: HierarchicalClassifier(PARENTS)])
def test_grades_and_hierarchies_learn_them_too(new):
    xs, ys = parity(2000)
    assert accuracy(train(new(), xs[:1500], ys[:1500]), xs[1500:], ys[1500:]) > 0.9


def test_so_does_a_table_beside_a_text():
    (xs, ys), random = parity(3000), np.random.default_rng(0)
    for x in xs:
        x["note"] = " ".join(f"word{n}" for n in random.integers(300, size=9))
    model = train(PairwiseClassifier(), xs[:2500], ys[:2500])
    assert type(model.chosen_learner).__name__ == "TableAndText"
    assert accuracy(model, xs[2500:], ys[2500:]) > 0.9


def embeddings(each, labels=40, width=128, seed=0):
    centres, ys = (
        np.random.default_rng(0).normal(size=(labels, width)),
        np.tile(range(labels), each),
    )
    return centres[ys] + 1.5 * np.random.default_rng(seed + 1).normal(size=(len(ys), width)), ys


def test_one_embedding_of_each_class_does_as_well_as_the_nearest_mean():
    (X, y), (asked, truth), model = embeddings(1), embeddings(20, seed=1), PairwiseClassifier()
    model.learn_many(X, y)
    nearest = np.square(asked[:, None] - X).sum(axis=2).argmin(axis=1)
    assert np.mean(model.predict_many(asked) == truth) > 0.9 * np.mean(nearest == truth) > 0.4


@pytest.mark.parametrize(("labels", "covariance"), [(3, "full"), (60, "diagonal")])
def test_many_labels_take_the_pooled_gaussian_in_place_of_full_covariances(labels, covariance):
    model = PairwiseClassifier()
    model.learn_many(*embeddings(300 // labels, labels, 64))
    assert model.chosen_learner.covariance == covariance
    assert parts_of(model).gaussians.is_pooled() == (covariance == "diagonal")


def test_sorted_classes_that_differ_only_in_their_spread_are_learned():
    random, ys = np.random.default_rng(0), np.repeat([0, 1], 400)
    X, asked = random.normal(size=(2, 800, 6)) * np.where(ys, 3, 1)[:, None]
    model = PairwiseClassifier()
    model.learn_many(X, ys)
    assert np.mean(model.predict_many(asked) == ys) > 0.85


@pytest.mark.parametrize("order", [disturbances.grouped, disturbances.in_runs])
def test_a_wide_table_of_categories_may_come_by_class(order):
    random = np.random.default_rng(1)
    ys = random.integers(4, size=2500)
    usual = random.integers(4, size=(4, 70))[ys]
    X = np.where(random.random(usual.shape) < 0.2, usual, random.integers(4, size=usual.shape))
    xs, model = [{f"c{n}": "wxyz"[v] for n, v in enumerate(row)} for row in X], PairwiseClassifier()
    model.learn_many(*order(xs[:2000], ys[:2000].tolist()))
    assert model.chosen_learner.covariance == "diagonal"
    assert np.mean(model.predict_many(xs[2000:]) == ys[2000:]) > 0.9


@settings(max_examples=10)
@given(st.integers(0, 2**32), st.integers(2, 11))
def test_the_categories_are_scored_as_by_naive_bayes(seed, labels):
    random, model = np.random.default_rng(seed), PairwiseClassifier()
    X, ys = random.integers(4, size=(301, 5)), np.arange(300) % labels
    xs = [{f"c{n}": "wxyz"[v] for n, v in enumerate(row)} | {"n": row[0] + 0.5} for row in X]
    # The copy of a row that has just been learned is passed over.
    is_new = np.append(True, np.diff(X[:300], axis=0).any(axis=1))
    train(model, xs[:300], ys.tolist()).predict_one(xs[300])
    taught = [X[:300][is_new & (ys == label)] for label in range(labels)]
    slow = [np.log(((rows == X[300]).sum(axis=0) + 0.5) / (len(rows) + 2)).sum() for rows in taught]
    found = parts_of(model).categories.lags[:labels]
    np.testing.assert_allclose(found, np.max(slow) - slow, atol=1e-4)


@settings(max_examples=6)
@given(st.integers(0, 2**32))
def test_a_margin_is_the_weighted_sum_and_its_weights_take_a_newton_step(seed):
    xs, ys = table(301, labels=2, features=2, seed=seed)
    model = train(PairwiseClassifier(), xs[:300], ys[:300])
    state, first = model._engine.model.state, model._engine.model.labels.names[0]
    chance, shared = model.predict_proba_one(xs[300])[first], parts_of(model)
    (shares, weights), likelihoods = shared.trees.sums[:, :2], shared.gaussians.scores[:2]
    behind, logs = likelihoods.max() - likelihoods, np.log(shares + 0.01)
    scores = [
        logs,
        weights,
        special.softmax(logs + weights),
        -behind.clip(max=40),
        -np.log1p(behind),
    ]
    plain = without_parts(copy.deepcopy(model))
    own = special.logit(plain.predict_proba_one(xs[300])[first])
    sizes, prior = [0.4, 0.22, 0.3, 0.7, 0.055, 0.22], [0.6, 0.2, 0.2, 0, 0.075, 0.2]
    inputs = np.array([own, *(one - other for one, other in scores)])
    mix, covariance = state.mixes[0, :6].copy(), state.mix_covariances[0, :6, :6].copy()
    margin = inputs @ (prior + mix * sizes)
    assert chance == pytest.approx(special.expit(margin), rel=5e-3, abs=1e-6)

    state.order[0, 0], state.watch[0], truth = 0, 0, margin < 0
    model.learn_one(xs[300], first if truth else 1 - first)
    error, direction = truth - special.expit(margin), covariance @ (inputs * sizes)
    curvature = max(abs(error) * (1 - abs(error)), abs(error) / 4)
    step = error / (1 + curvature * direction @ (inputs * sizes))
    np.testing.assert_allclose(state.mixes[0, :6] - mix, step * direction, rtol=0.03, atol=1e-4)


def changing(rows=1500, width=5):
    """Labels and a column keep coming, and the numbers have more digits than are learned."""
    xs, ys = table(rows, labels=12, features=width)
    for n, x in enumerate(xs):
        x |= {"kind": f"k{n % (3 + n // 100)}"} | ({"late": ys[n] + 0.1} if n > 700 else {})
    return xs, [y % (3 + n // 120) for n, y in enumerate(ys)]


@pytest.mark.parametrize("width", [5, 100])
def test_answers_batches_threads_shards_and_resuming_all_give_the_same_parts(width):
    xs, ys = changing(width=width)
    whole, asked, threaded = (
        train(PairwiseClassifier(), xs, ys),
        *(PairwiseClassifier() for _ in "ab"),
    )
    assert parts_of(whole).gaussians.is_pooled() == (width == 100)
    progressive(asked, xs, ys)
    assert slow_part(asked) == slow_part(whole)
    threaded.learn_many(xs, ys, n_jobs=3)
    assert learned(threaded) == learned(whole)

    resumed = train(PairwiseClassifier(), xs[:300], ys[:300])
    shards = [train(sharding.split_off(resumed, n, 2), xs[300:], ys[300:]) for n in range(2)]
    assert learned(sharding.join(shards[0], [sharding.trained_share(shards[1])], {})) == learned(
        whole
    )
    for start, stop in itertools.pairwise([300, 702, 705, 1100, 1500]):
        resumed = train(load(io.BytesIO(as_file(resumed))), xs[start:stop], ys[start:stop])
    assert snapshot(resumed) == snapshot(whole)


def test_qweighted_and_an_export_give_the_same_answers():
    xs, ys = changing()
    model, every = (train(PairwiseClassifier(search=s), xs, ys) for s in ("qweighted", "all"))
    exported = load(io.BytesIO(as_file(model, export)))
    for x in xs[-100:]:
        assert model.rank_one(x, 3) == every.rank_one(x, 3) == exported.rank_one(x, 3)


def part_bytes(model):
    return sum(t.nbytes for each in parts_of(model).structs() for t in each.tables().values())


@pytest.mark.parametrize("max_memory", [1 << 18, 1 << 21, 1 << 23, 1 << 30])
def test_the_parts_level_off_within_a_sixteenth_of_the_memory(max_memory):
    random, model, sizes = np.random.default_rng(0), PairwiseClassifier(max_memory=max_memory), []
    for _ in range(2):
        model.learn_many(random.normal(size=(20_000, 4)), random.integers(3, size=20_000))
        sizes.append(part_bytes(model))
    assert sizes[0] == sizes[1] < min(max_memory / 16, 4e6)
    assert (len(parts_of(model).trees.leaves) > 0) == (max_memory > 1 << 18)
    assert model.chosen_learner == learners.AdditiveLogistic()


def test_parts_that_new_labels_leave_no_room_for_go():
    model, (xs, ys) = PairwiseClassifier(max_memory=600_000), table(600, labels=12, features=2)
    train(model, xs[:20], [y % 2 for y in ys[:20]])
    assert len(parts_of(model).trees.leaves)
    assert accuracy(model, xs, ys) > 0.3
    assert not len(parts_of(pickle.loads(pickle.dumps(model))).trees.leaves)


def test_naive_bayes_gives_way_to_the_trees():
    model, (xs, ys) = PairwiseClassifier(max_memory=1 << 20), parity(1500, category, category)
    assert accuracy(train(model, xs[:1000], ys[:1000]), xs[1000:], ys[1000:]) > 0.9
    assert not parts_of(model).categories.weights.size


def test_trees_that_new_labels_leave_no_room_for_start_again():
    random, model = np.random.default_rng(0), PairwiseClassifier(max_memory=1 << 24)
    model.learn_many(random.normal(size=(5000, 2)), random.integers(3, size=5000))
    xs, ys = table(3000, labels=60, features=2)
    assert accuracy(model, xs, ys) > 0.1
    assert len(parts_of(model).trees.leaves) > 0
    assert part_bytes(model) < 1 << 20


def test_a_retired_label_leaves_the_others_pairs_nearly_as_they_were():
    xs, ys = table(800, labels=10)
    model, kept = train(PairwiseClassifier(), xs, ys), sorted(set(ys) - {ys[0]})
    before = [model.predict_one(x, kept) for x in xs[:200]]
    model.retire(ys[0])
    assert np.mean([model.predict_one(x) == y for x, y in zip(xs, before, strict=False)]) > 0.97
    others = [n for n, y in enumerate(ys) if y != ys[0]]
    model = pickle.loads(pickle.dumps(model))
    assert accuracy(model, [xs[n] for n in others], [ys[n] for n in others]) > 0.85


@allows_vanishing
def test_the_parts_of_an_earlier_model_start_with_no_weight_and_earn_it():
    model, (xs, signs) = load(FOLDER / "classes-additive.lpc"), parity(3000)
    ys = [model.labels[sign] for sign in signs]
    train(model, xs[:20], ys[:20])
    before = relation(model, xs[0])[1]
    np.testing.assert_array_equal(relation(without_parts(model), xs[0])[1], before)
    assert accuracy(train(model, xs[20:2500], ys[20:2500]), xs[2500:], ys[2500:]) > 0.85


@pytest.mark.parametrize("learner", [None, learners.Blend()], ids=str)
@pytest.mark.parametrize("kind", [float, category])
def test_an_interaction_is_credited_to_its_two_columns(learner, kind):
    xs, ys = parity(2100, kind)
    model, sizes = (
        train(PairwiseClassifier(learner), xs[:2000], ys[:2000]),
        dict.fromkeys("abcdr", 0),
    )
    for x in xs[2000:]:
        found = model.explain_one(x)
        assert model.explain_one(x) == found
        for name, part in [*found["features"].items(), ("rest", found["rest"])]:
            sizes[name[0]] += abs(part)
    assert min(sizes["a"], sizes["b"]) > 2 * max(sizes["c"], sizes["d"])
    assert sizes["r"] < 0.35 * sum(sizes.values())


def test_the_credits_add_up_to_the_margin():
    xs, ys = changing(900)
    model = train(PairwiseClassifier(), xs, ys)
    state, indices = model._engine.model.state, model._engine.model.labels.indices
    for x in xs[-20:]:
        found, row = model.explain_one(x), model._engine.workspace.row
        pair = indices[found["winner"]], indices[found["runner_up"]]
        margin = state.parts_of(row, *pair).sum() * state.slopes[min(pair)]
        assert margin == pytest.approx(found["margin"], abs=1e-3)


@pytest.mark.parametrize(
    ("key", "at", "value"),
    [
        ("trees.nodes", (0, 2), 0),
        ("trees.nodes", (0, 2), 1 << 20),
        ("trees.nodes", (0, 0), 4000),
        ("trees.nodes", (-1, 3), -1),
        ("trees.nodes", (-1, 1), 0),
        ("trees.notes", (0, 0), 9 << 16),
        ("trees.candidates", (0, 0), 4000),
        ("trees.tickets", 0, 4000),
        ("trees.counters", 0, 16),
        ("gaussians.columns", 0, -1),
        ("gaussians.size", 0, 9),
        ("gaussians.counts", (0, 0), -256),
    ],
)
def test_a_stored_index_that_is_out_of_range_is_refused(key, at, value):
    state = train(PairwiseClassifier(), *table(300)).__getstate__()
    state["model"]["tables"][f"shared.{key}"][at] = value
    with pytest.raises(ValueError, match=r"range|none can have"):
        object.__new__(PairwiseClassifier).__setstate__(state)


@pytest.mark.parametrize("copies", [1, 20])
def test_a_rare_labels_mean_does_not_give_its_example_away(copies):
    xs, ys = table(rows=600)
    model, means = train(PairwiseClassifier(), xs[:400], ys[:400]), []
    # The deviations are about 2, so all these share a point of the grid.
    for secret in (4.0123, 3.9456):
        twin = copy.deepcopy(model)
        for x, y in zip(xs[400 : 400 + copies], ys[400:], strict=False):
            twin.learn_one(dict.fromkeys(x, secret), "rare")
            twin.learn_one(x, y)
        means.append(twin._engine.model.state.shared.gaussians.means[5, :6].tolist())
    assert means == [[4] * 6] * 2
