"""The Gaussians' kernels, against the formulas on all the rows at once."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from lpc_stream import PairwiseClassifier
from lpc_stream.compiled.tables import Shape
from lpc_stream.learners.parts.gaussians import IMPOSSIBLE, Gaussians
from tests.support import call

LABELS = 3


def _learn(gaussians, label):
    gaussians.read(gaussians.means[-1], len(gaussians.columns))
    gaussians.learn(label)


def _score(gaussians):
    gaussians.read(gaussians.means[-1], len(gaussians.columns))
    gaussians.score(LABELS + 1)


def _follow(gaussians):
    gaussians.follow(gaussians.means[-2:], 64, True)


def taught(X, ys, is_pooled):
    """The last of its means belong to no label, and carry rows and moments to the kernels."""
    gaussians, width = Gaussians().resize(Shape(0, 0, 0)), -X.shape[1] % 8 + X.shape[1]
    gaussians.make_room(8, np.arange(X.shape[1]), 63 * width**2 if is_pooled else 1 << 24)
    assert gaussians.is_pooled() == is_pooled
    gaussians.scaling[1, : X.shape[1]] = 1
    for x, y in zip(X, ys.tolist(), strict=True):
        gaussians.means[-1, : len(x)] = x
        call(_learn, gaussians, y)
    return gaussians


def scores(gaussians, x):
    gaussians.means[-1, : len(x)] = x
    call(_score, gaussians)
    assert gaussians.scores[LABELS] == IMPOSSIBLE
    return gaussians.scores[:LABELS] - gaussians.scores[0]


def clusters(seed, width, rows=60):
    random, ys = np.random.default_rng(seed), np.arange(rows) % LABELS
    X = random.normal(size=(rows, width)) @ random.normal(size=(width, width)) / np.sqrt(2 * width)
    return np.clip(X + random.normal(size=(LABELS, width))[ys] / 2, -2.9, 2.9), ys


def slow_scores(X, ys, x, is_pooled):
    means = np.array([X[ys == label].mean(axis=0) for label in range(LABELS)])
    offsets, identity = X - means[ys], np.eye(len(x))
    if is_pooled:
        covariance = (offsets.T @ offsets + 150 * identity) / (len(X) - LABELS + 150)
        found = [stats.multivariate_normal(mean, covariance).logpdf(x) for mean in means]
    else:
        found = [
            stats.multivariate_t(
                mean, (own.T @ own + identity / 2) / (len(own) + 1), min(len(own) + 3, 20)
            ).logpdf(x)
            for label, mean in enumerate(means)
            for own in [offsets[ys == label]]
        ]
    return np.array(found) - found[0]


both_kinds = pytest.mark.parametrize("is_pooled", [False, True])


@both_kinds
@settings(max_examples=15)
@given(st.integers(0, 2**32), st.sampled_from([1, 7, 16, 43]), st.sampled_from([4, 20, 60]))
def test_scores_are_the_log_likelihoods_in_any_order(is_pooled, seed, width, rows):
    X, ys = clusters(seed, width, rows + 1)
    expected = slow_scores(X[1:], ys[1:], X[0], is_pooled)
    for order in 1 + np.arange(rows), 1 + np.argsort(ys[1:]):
        found = scores(taught(X[order], ys[order], is_pooled), X[0])
        np.testing.assert_allclose(found, expected, rtol=2e-3, atol=0.02)


@both_kinds
def test_a_new_scaling_changes_no_score(is_pooled):
    X, ys = clusters(0, 11)
    gaussians = taught(X, ys, is_pooled)
    before, random = scores(gaussians, X[0]), np.random.default_rng(0)
    gaussians.means[-2:, :11] = random.uniform(-0.5, 0.5, 11), random.uniform(0.2, 1.5, 11)
    call(_follow, gaussians)
    np.testing.assert_array_equal(gaussians.scaling[:, :11], gaussians.means[-2:, :11])
    np.testing.assert_allclose(scores(gaussians, X[0]), before, atol=0.01)


@both_kinds
def test_unknown_and_wild_values_hardly_move_a_mean(is_pooled):
    X, ys = clusters(1, 4, 600)
    expected = [X[ys == label].mean(axis=0) for label in range(LABELS)]
    X[np.random.default_rng(0).random(X.shape) < 0.1], X[300] = np.nan, 1e300
    gaussians = taught(X, ys, is_pooled)
    np.testing.assert_allclose(gaussians.means[:LABELS, :4], expected, atol=0.12)
    assert np.isfinite(scores(gaussians, [np.nan, np.inf, -1e300, 0])).all()


def test_samples_have_each_labels_share_and_correlations():
    random, model = np.random.default_rng(0), PairwiseClassifier()
    y = random.random(4000) < 0.25
    first = random.normal(size=len(y))
    X = np.column_stack(
        [first, first + 0.3 * random.normal(size=len(y)), 8 * y + random.normal(size=len(y))]
    )
    model.learn_many(X, y)
    drawn = np.array([*model._engine.model.state.shared.gaussians.sample(2000, random).values()])
    np.testing.assert_allclose(np.corrcoef(drawn), np.corrcoef(X.T), atol=0.07)
    assert (drawn[2] > (drawn[2].min() + drawn[2].max()) / 2).mean() == pytest.approx(
        0.25, abs=0.02
    )
