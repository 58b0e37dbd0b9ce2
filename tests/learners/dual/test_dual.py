import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lpc_stream import Features, PairwiseClassifier, learners
from tests.support import (
    accuracy,
    allows_vanishing,
    every_task,
    progressive,
    snapshot,
    table,
    texts,
    train,
)

pytestmark = allows_vanishing


def integer_stream(seed, rows, features):
    random = np.random.default_rng(seed)
    xs = [
        {int(name): int(random.integers(-3, 4)) for name in random.integers(features, size=6)}
        for _ in range(rows)
    ]
    return xs, [int(random.integers(2 + n // 20)) for n in range(rows)]


@every_task
@settings(max_examples=15)
@given(st.integers(0, 2**32), st.sampled_from([3, 40, 500]))
def test_dual_equals_primal_on_integer_data(task, seed, features):
    xs, ys = integer_stream(seed, 300, features)
    dual, primal = (
        task.estimator(learner, features=Features(scale=False))
        for learner in (learners.DualPerceptron(), learners.Perceptron())
    )
    for n, (x, y) in enumerate(zip(xs, task.targets(ys), strict=True)):
        assert dual.trace_one(x) == [
            (a, b, pytest.approx(p, rel=1e-4)) for a, b, p in primal.trace_one(x)
        ]
        assert dual.rank_one(x) == primal.rank_one(x)
        dual.learn_one(x, y, w=1 + n % 3)
        primal.learn_one(x, y, w=1 + n % 3)
    np.testing.assert_allclose(dual.predict_proba_many(xs), primal.predict_proba_many(xs), 0, 1e-6)
    # Rounding decides the order of equal reasons.
    reasons = (model.debug_one(xs[0]).partition("\n")[2] for model in (dual, primal))
    one, other = (sorted(each.replace(",", "").split()) for each in reasons)
    assert one == other


def test_the_index_changes_no_bit_whenever_it_is_built():
    xs, ys = texts(900)
    xs = [x | {"size": n % 7 + 0.1} for n, x in enumerate(xs)]
    model = train(PairwiseClassifier(learners.DualPerceptron()), xs, ys)
    state, indexed = model._engine.model.state, pickle.loads(pickle.dumps(model))
    assert 0 < state.index.size < indexed._engine.model.state.index.size
    np.testing.assert_array_equal(model.predict_proba_many(xs), indexed.predict_proba_many(xs))


def stored(model):
    return len(model.__getstate__()["model"]["tables"]["examples.weights"])


def test_only_examples_that_cause_a_mistake_are_kept():
    model = train(
        PairwiseClassifier(learners.DualPerceptron()), [{"a": 1}, {"a": -1}] * 200, "xy" * 200
    )
    assert 2 <= stored(model) < 10


def test_a_budget_bounds_the_store_whatever_the_batches_and_pickles():
    xs, ys = table(rows=3000)
    one = PairwiseClassifier(learners.DualPerceptron(budget=100))
    expected = progressive(one, xs, ys)
    assert 75 <= stored(one) <= 100
    assert np.mean(np.equal(expected, ys)[2000:]) > 0.7
    many = one.clone()
    many.learn_many(xs[:1500], ys[:1500])
    many = pickle.loads(pickle.dumps(many))
    assert many.predict_learn_many(xs[1500:], ys[1500:]).tolist() == expected[1500:]
    assert snapshot(many) == snapshot(one)


def test_forgetting_takes_back_exactly_the_oldest_examples_steps():
    xs, ys = table(rows=300)
    model = train(PairwiseClassifier(learners.DualPerceptron()), xs, ys)
    state = model._engine.model.state
    before = state.weights_of(0, 1)[0]
    oldest = state.examples.size // 4
    state.examples.weights[oldest:], newer = 0, state.examples.weights[oldest:].copy()
    of_oldest = state.weights_of(0, 1)[0]
    state.examples.weights[oldest:] = newer
    state._forget_oldest()
    assert of_oldest.any()
    np.testing.assert_allclose(state.weights_of(0, 1)[0], before - of_oldest, atol=1e-5)


def test_it_holds_pairs_whose_weights_would_not_fit():
    xs, ys = texts(rows=2000, labels=100, vocabulary=10**5)
    assert accuracy(PairwiseClassifier(learners.DualPerceptron(), max_memory=2**23), xs, ys) > 0.3
    with pytest.raises(ValueError, match="does not fit"), pytest.warns(match="max_memory"):
        train(PairwiseClassifier(learners.Perceptron(), max_memory=2**23), xs, ys)


@pytest.mark.parametrize("budget", [0, 1.5, "all"])
def test_a_bad_budget_is_named(budget):
    with pytest.raises(ValueError, match=r"^budget is"):
        learners.DualPerceptron(budget=budget)
