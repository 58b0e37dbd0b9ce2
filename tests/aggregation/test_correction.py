"""The fast correction, against the same steps with whole matrices."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit

from lpc_stream import PairwiseClassifier
from tests.support import progressive

RATES = np.array([1, 1 / 8, 1 / 256, 1 / 4, 1 / 32, 1 / 256])
SIZES = np.array([1, 2, 2, 2, 4, 8])


def sticky(rows, seed):
    random = np.random.default_rng(seed)
    ys = np.cumsum(random.random(rows) < 0.1) % 2
    return [{"a": value} for value in (ys + 2 * random.normal(size=rows)).tolist()], ys.tolist()


@settings(max_examples=8)
@given(st.integers(0, 2**32), st.integers(0, 1))
def test_it_answers_and_steps_as_a_kalman_filter_on_fading_traces(seed, y):
    model, x = PairwiseClassifier(), {"a": 0.3}
    progressive(model, *sticky(800, seed))
    inner = model._engine.model
    correction, names = inner.task.correction, inner.labels.names
    lead, correction.lead[0] = correction.lead[0], 0
    slow = logit(model.predict_proba_one(x)[names[0]])
    winner, correction.lead[0] = int(slow < 0), lead

    traces, weights = correction.traces[:2, 1:7].copy(), correction.weights.copy()
    inputs = np.array([slow / 4, *traces[0] - traces[1], 0])
    chance = expit(slow + weights @ inputs)
    correction.rivals[:] = 0
    np.testing.assert_allclose(model.predict_proba_one(x)[names[0]], chance, atol=1e-4)

    sigma, error = 0.2 * correction.covariance, (y == names[0]) - chance
    curvature = max(chance * (1 - chance), abs(error) / 4)
    step = np.linalg.solve(np.linalg.inv(sigma) + curvature * np.outer(inputs, inputs), inputs)
    model.learn_one(x, y)
    moved = correction.weights - weights
    np.testing.assert_allclose(moved, step * error, rtol=0.06, atol=0.025 * abs(step).max())

    came = np.outer(np.arange(2) == names.index(y), np.ones(6))
    came[winner, 3:] -= 1
    expected = traces * (1 - RATES) + came * RATES * SIZES
    np.testing.assert_allclose(correction.traces[:2, 1:7], expected, atol=1e-6)


@settings(max_examples=8)
@given(st.integers(0, 2**32))
def test_a_runs_surprise_is_minus_the_log_of_its_chance_and_lingers(seed):
    (xs, ys), model, run, expected = sticky(100, seed), PairwiseClassifier(), 0, 0
    for n, (x, y) in enumerate(zip(xs, ys, strict=True)):
        model.learn_one(x, y)
        run = run * (y == ys[n - 1]) + 1
        share = (ys[: n + 1 - run].count(y) + 1) / (n + 1 - run + 2)
        expected = max(0.8 * expected, -np.log(share ** (run - 1)))
        assert np.isclose(model._engine.model.task.correction.surprise[0], expected)
