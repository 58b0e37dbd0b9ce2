import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from lpc_stream import Features, PairwiseClassifier, learners
from lpc_stream.compiled.tables import Shape
from lpc_stream.encoding.row import Row
from lpc_stream.engine import growth
from lpc_stream.learners.families import DEFAULT_FAMILY
from lpc_stream.learners.linear.calibration import calibrate_pair
from lpc_stream.learners.linear.pair_models import pair_index
from lpc_stream.preferences.classes import prefer_class
from lpc_stream.preferences.pairs import PreferencePairs
from tests.support import LEARNERS, call, naive, table, texts, train


def _learn(state, row, preferences, label, weight):
    prefer_class(preferences, label, state.labels)
    state.prepare(row)
    state.learn(row, preferences, weight)


def _margin(state, row, first, second):
    state.prepare(row)
    return state.margin(row, first, second)


def as_row(x, dense):
    row = Row(dense, len(x))
    row.dense_size, row.dense[:dense] = dense, x[:dense]
    row.list_filled()
    slots = np.flatnonzero(x[dense:])
    row.sparse_size = len(slots)
    row.slots[: len(slots)], row.sparse[: len(slots)] = slots, x[dense:][slots]
    return row


def twin_of(learner, labels, dense, size):
    if isinstance(learner, learners.Perceptron):
        return naive.AllPairs(labels, lambda: naive.Perceptron(size, learner.averaged))
    if learner.covariance == "tied":
        return naive.TiedAROW(size, dense, learner.regularization)
    full = dense if learner.covariance == "full" else 0
    if isinstance(learner, learners.Logistic):
        return naive.AllPairs(labels, lambda: naive.Logistic(size, full, learner.regularization))
    if learner.forgetting:
        return naive.AllPairs(
            labels, lambda: naive.ForgetfulAROW(size, full, dense, learner.forgetting)
        )
    return naive.AllPairs(labels, lambda: naive.AROW(size, full, learner.regularization))


@pytest.mark.parametrize(
    "learner",
    [
        *LEARNERS,
        learners.AROW(regularization=0.3),
        learners.Logistic(),
        learners.Logistic("diagonal"),
        learners.AROW(forgetting=0.05),
        learners.AROW("diagonal", forgetting=0.05),
    ],
    ids=str,
)
@settings(max_examples=25)
@given(st.integers(2, 14), st.integers(1, 20), st.integers(0, 9), st.integers(0, 2**32))
def test_kernels_match_their_twins_though_labels_arrive_late(learner, labels, dense, sparse, seed):
    random, size = np.random.default_rng(seed), dense + sparse
    state = learner._new_state().resize(Shape(labels, dense, sparse))
    twin = twin_of(learner, labels, dense, size)
    # Now and then the first label comes in a long run.
    for step in range(40 + (run := int(random.choice([0, 0, 50])))):
        x = random.normal(size=size).astype(np.float32).astype(float)
        x[dense:] *= random.random(sparse) < 0.5
        y = int(random.integers(min(state.labels + 1, labels))) * (step >= run)
        weight = float(random.choice([0.5, 1, 3]))
        if y == state.labels:
            state.add_label()
        call(_learn, state, as_row(x, dense), PreferencePairs(labels), y, weight)
        twin.learn(x, y, weight)

    x = random.normal(size=size)
    row = as_row(x, dense)
    for a, b in itertools.permutations(range(state.labels), 2):
        expected = pytest.approx(twin.margin(x, a, b), rel=1e-3, abs=1e-3)
        offsets = getattr(state, "offsets", np.zeros(labels))
        offset = (offsets[a] - offsets[b]) / getattr(state, "slopes", [1])[0]
        assert call(_margin, state, row, a, b) - offset == expected
        dense_weights, sparse_weights = state.weights_of(a, b)
        assert dense_weights[:dense] @ x[:dense] + sparse_weights @ x[dense:] == expected


@pytest.mark.parametrize("learner", LEARNERS[:4], ids=str)
@pytest.mark.parametrize("stream", [table, texts])
def test_an_example_changes_only_its_labels_pairs_and_the_spare(learner, stream):
    xs, ys = stream(rows=320)
    model = train(PairwiseClassifier(learner), xs[:300], ys[:300])
    state, touched = model._engine.model.state, set()
    # Wrong labels, so that there is something to learn.
    for x, y in zip(xs[:20], ys[300:], strict=True):
        before = state.export_tables(model._engine.model.shape)
        model.learn_one(x, y)
        after = state.export_tables(model._engine.model.shape)
        label = model._engine.model.labels.indices[y]
        own = {pair_index(label, rival) for rival in range(6) if rival != label}
        for field in state._tables():
            changed = np.nonzero(before[field.name] != after[field.name])[field.axes.index("pair")]
            assert set(changed) <= own
            touched |= set(changed)
    assert len(touched) == 15


def _fit_softmax(state, row, preferences, label, weight):
    prefer_class(preferences, label, state.labels)
    state.calibrate(row, label, preferences.losers[: preferences.size], weight)


@given(st.integers(2, 9), st.integers(0, 2**32))
def test_the_offsets_of_tied_weights_take_newton_steps(labels, seed):
    random = np.random.default_rng(seed)
    state = learners.AROW("tied")._new_state().resize(Shape(labels, 1, 0))
    state.set_labels(labels)
    offsets, variances = np.zeros(labels), np.full(labels, 1.5 / labels)
    for _ in range(20):
        state.scores[: labels + 1] = scores = 0.3 * random.normal(size=labels + 1)
        chances = special.softmax(state.slopes[0] * scores + np.append(offsets, 0))[:-1]
        label, weight = int(random.integers(labels)), float(random.choice([0.5, 1, 3]))
        state.shifts[:] = state.offsets
        call(_fit_softmax, state, Row(1, 0), PreferencePairs(labels), label, weight)
        errors = (np.arange(labels) == label) - chances
        curvatures = weight * np.maximum(chances * (1 - chances), abs(errors) / 4)
        information = curvatures / (1 + curvatures * variances)
        variances = 1 / (1 / variances + curvatures)
        offsets += weight * variances * errors
        variances = np.minimum(variances + 3e-4 * information, 1.5 / labels)
    np.testing.assert_allclose(state.offsets[:labels], offsets, atol=1e-4)


def test_the_public_perceptron_is_the_published_one():
    random = np.random.default_rng(0)
    X, ys = random.integers(-3, 4, size=(300, 4)).astype(float), [0, 1, 2, 3] * 75
    model = PairwiseClassifier(learners.Perceptron(), features=Features(scale=False))
    twin = naive.AllPairs(4, lambda: naive.Perceptron(5))
    for step, (row, y) in enumerate(zip(X, ys, strict=True)):
        x = np.append(row, 1)
        if step >= 4:
            margins = [[a != b and twin.margin(x, a, b) for b in range(4)] for a in range(4)]
            assert model.rank_one(dict(enumerate(row))) == naive.ranking(margins, weighted=False)
        model.learn_one(dict(enumerate(row)), y)
        twin.learn(x, y, 1)


def test_the_covariance_stays_positive_definite_on_collinear_noise():
    random = np.random.default_rng(0)
    base = random.normal(size=(2_000_000, 2))
    model = PairwiseClassifier(learners.AROW("full"))
    model.learn_many(base @ [[1, 1, 1, 0], [0, 1e-4, 0, 1]], random.integers(2, size=len(base)))
    root = model.__getstate__()["model"]["tables"]["roots"][0].astype(float)
    variances = np.linalg.eigvalsh(root @ root.T)
    assert 0 < variances.min() < 1e-6
    assert variances.max() < 1.01


def _calibrate(state, row):
    for margin in row.raw_dense:
        calibrate_pair(state.slopes, state.evidence, 0, margin, 1.0)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e4])
def test_calibration_finds_the_slope_at_any_scale(scale):
    random = np.random.default_rng(0)
    logits = random.normal(size=40_000)
    row, state = Row(len(logits), 0), learners.AROW()._new_state().resize(Shape(1, 1, 0))
    wins = random.random(len(logits)) < 1 / (1 + np.exp(-logits))
    row.raw_dense[:] = scale * np.where(wins, logits, -logits)
    call(_calibrate, state, row)
    assert state.slopes[0] * scale == pytest.approx(1.1, rel=0.25)


def shrink(state, kind, shape):
    smaller = learners.AROW(kind)._new_state()
    smaller.set_labels(state.labels)
    DEFAULT_FAMILY.convert(state, smaller, shape, 0)
    return smaller


def test_shrinking_keeps_what_was_learned():
    xs, ys = table()
    model = train(
        PairwiseClassifier(learners.AROW()), [x | {"id": 0} for x in xs], ys
    )._engine.model
    full, shape = model.state, model.shape
    diagonal = shrink(full, "diagonal", shape)
    np.testing.assert_array_equal(diagonal.weights_of(1, 3)[0][:7], full.weights_of(1, 3)[0][:7])
    sigma = full.roots[4] @ full.roots[4].T
    np.testing.assert_allclose(diagonal.dense_variances[4, :7], np.diag(sigma)[:7], rtol=1e-5)

    tied = shrink(diagonal, "tied", shape)
    for label in range(6):
        total = sum(full.weights_of(label, rival)[0][:7] for rival in range(6) if rival != label)
        np.testing.assert_allclose(tied.dense_weights[:7, label], total / 6, atol=1e-6)


def test_the_default_keeps_its_answers_as_it_shrinks():
    xs, ys = table(2000)
    model = train(PairwiseClassifier(), xs[:1500], ys[:1500])
    inner, before = model._engine.model, model.predict_many(xs[1500:])
    for variant, least in zip(
        DEFAULT_FAMILY.starting_at(inner.learner)[1:], (1, 0.94, 0.85), strict=True
    ):
        model._engine.call(lambda: (growth.shrink(inner), inner.reserve()))
        assert model.chosen_learner == variant
        assert np.mean(model.predict_many(xs[1500:]) == before) >= least
        stored = pickle.loads(pickle.dumps(model))
        assert (stored.predict_proba_many(xs[:50]) == model.predict_proba_many(xs[:50])).all()


def test_settings_clone_print_and_check_their_arguments():
    learner = learners.AROW("tied", regularization=2)
    assert learner.clone() == learner != learners.AROW("tied")
    assert repr(learner) == "AROW(covariance='tied', regularization=2)"
    with pytest.raises(ValueError, match=r"covariance is 'ful'.*'full'"):
        learners.AROW("ful")
    with pytest.raises(ValueError, match="regularization is 0"):
        learners.AROW(regularization=0)
