"""The watch on a model's mistakes, and ageing, against their formulas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from lpc_stream import learners
from lpc_stream.compiled.tables import Shape
from lpc_stream.learners.linear import change
from lpc_stream.learners.linear.second_order import age_root
from tests.support import call


def new_state(dense=1):
    return learners.AdditiveLogistic()._new_state().resize(Shape(1, dense, 0))


def _observe(state, mistake):
    return change.observe(state.watch[0], mistake, 20.0)


def _set_aside(state, chance):
    return change.set_aside(state.watch[0], chance, 0.5)


def _age(state, size):
    age_root(state.roots[0], size, 1 / 16, state.projection)


@given(st.integers(0, 2**32), st.floats(0, 0.3))
def test_an_alarm_comes_after_twenty_mistakes_too_many(seed, rate):
    state, random, excess, found = new_state(), np.random.default_rng(seed), 0, []
    mistakes = 1.0 * (random.random(420) < np.repeat([rate, 1], [340, 80]))
    for seen, mistake in enumerate(mistakes.tolist(), 1):
        excess = max(excess + mistake - mistakes[:seen].mean() - 0.05, 0)
        found.append(call(_observe, state, mistake))
        assert (found[-1] == change.CHANGED) == (excess > 20) or abs(excess - 20) < 1e-3
        excess *= found[-1] != change.CHANGED
    assert change.CHANGED in found[340:]
    assert change.CHANGED not in found[:345]


def test_only_mistakes_age_a_model():
    state = new_state()
    found = [call(_observe, state, 1.0 * (n % 4 == 0)) for n in range(2100)]
    assert np.flatnonzero(found).tolist() == [4 * 255, 4 * 511]
    assert not any(call(_observe, state, 0.0) for _ in range(5000))


@given(st.floats(-20, -0.01))
def test_a_label_is_set_aside_by_its_chance_of_being_wrong_until_twelve_are(log_odds):
    state = new_state()
    for _ in range(100):
        call(_observe, state, 0.0)
    asides = [call(_set_aside, state, float(expit(log_odds))) for _ in range(20)]
    wrong = 0.04 * (1 - 2 * expit(log_odds))
    expected = wrong / (wrong + expit(log_odds))
    assert asides[0] == pytest.approx(expected, abs=2e-4)
    assert sum(asides) == pytest.approx(min(20 * expected, 12), abs=1e-2)


@given(st.integers(0, 2**32), st.integers(1, 20))
def test_ageing_moves_a_covariance_towards_its_prior(seed, size):
    state, X = new_state(size), np.random.default_rng(seed).normal(size=(size // 2 + 1, size))
    sigma = np.linalg.inv(np.eye(size) + X.T @ X)
    state.roots[0, :size, :size] = np.linalg.cholesky(sigma)
    call(_age, state, size)
    root = state.roots[0, :size, :size]
    np.testing.assert_allclose(root @ root.T, sigma + (sigma - sigma @ sigma) / 16, atol=1e-3)
