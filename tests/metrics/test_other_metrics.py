import itertools
import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as reference

from lpc_stream import Preferences, TopK, metrics


def judged(metric, *examples):
    for y_true, y_pred in examples:
        metric.update(y_true, y_pred)
    return metric.get()


def as_ranking(levels):
    return [
        {label for label, own in enumerate(levels) if own == level} for level in sorted(set(levels))
    ]


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=2, max_size=8))
def test_rank_correlations_agree_with_scipy_with_ties(levels):
    truth, predicted = zip(*levels, strict=True)
    assume(len(set(truth)) > 1 < len(set(predicted)))
    example = as_ranking(truth), as_ranking(predicted)
    assert judged(metrics.KendallTau(), example) == pytest.approx(
        stats.kendalltau(truth, predicted)[0], abs=1e-12
    )
    assert judged(metrics.Spearman(), example) == pytest.approx(
        stats.spearmanr(truth, predicted)[0], abs=1e-12
    )


@pytest.mark.parametrize(
    ("metric", "y_true", "y_pred", "expected"),
    [
        (metrics.KendallTau(), ["c", "a"], list("abc"), -1),
        (metrics.KendallTau(), TopK(["b"]), list("abcd"), 1 / math.sqrt(3 * 6)),
        (
            metrics.KendallTau(),
            Preferences([("a", "b"), ("a", "c"), ("c", "b")]),
            list("abc"),
            1 / 3,
        ),
        (metrics.KendallTau(), ["new", "a"], ["a"], -1),
        (metrics.PositionError(), "b", list("abc"), 0.5),
        (metrics.PositionError(), ["c", "a"], {"a": 0.5, "b": 0.3, "c": 0.2}, 1),
        (metrics.PositionError(), "new", ["a"], 1),
        (metrics.PositionError(), ("a", "b"), ["a", "b"], 0),
        (metrics.PositionError(), (1, 1), [(0, 1), (1, 1), (1, 0)], 0.5),
        (metrics.Correctness(), list("abc"), {("a", "b"), ("c", "b")}, 0),
        (metrics.Completeness(), list("abc"), {("a", "b"), ("c", "b")}, 2 / 3),
        (metrics.GradeError(["low", "mid", "high"]), "high", "low", 2),
        (metrics.TreeDistance({"a": "x", "b": "x", "c": "y"}), "a", "b", 2),
        (metrics.TreeDistance({"a": "x", "b": "x", "c": "y"}), "a", "c", 4),
        (metrics.BrierScore(), "new", {"a": 1.0}, 2),
        (metrics.LogLoss(), "new", {"a": 1.0}, -math.log(1e-15)),
    ],
)
def test_worked_cases_and_reverting_them(metric, y_true, y_pred, expected):
    assert judged(metric, (y_true, y_pred)) == pytest.approx(expected)
    metric.revert(y_true, y_pred)
    assert metric.get() == metric.clone().get() == 0


def test_probability_metrics_agree_with_their_definitions():
    random = np.random.default_rng(0)
    P, y = random.dirichlet([0.5] * 4, size=300), random.integers(4, size=300)
    examples = [(label, dict(enumerate(row))) for label, row in zip(y, P, strict=True)]
    assert judged(metrics.BrierScore(), *examples) == pytest.approx(
        ((P - np.eye(4)[y]) ** 2).sum() / 300
    )
    assert judged(metrics.LogLoss(), *examples) == pytest.approx(reference.log_loss(y, P))
    gaps = np.bincount((10 * P.max(axis=1)).astype(int), P.max(axis=1) - (P.argmax(axis=1) == y))
    assert judged(metrics.CalibrationError(), *examples) == pytest.approx(np.abs(gaps).sum() / 300)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9)), min_size=2))
def test_the_c_index_counts_pairs(examples):
    pairs = [(a, b) for (low, a), (high, b) in itertools.permutations(examples, 2) if low < high]
    assume(pairs)
    expected = np.mean([(a < b) + (a == b) / 2 for a, b in pairs])
    assert judged(metrics.CIndex(), *examples) == pytest.approx(expected)


def test_the_c_index_stays_small_and_close_on_a_long_stream():
    random, metric = np.random.default_rng(0), metrics.CIndex(size=200)
    grades = random.integers(4, size=30_000)
    scores = grades + 2 * random.normal(size=len(grades))
    expected = (1 + stats.somersd(grades, scores.round(2)).statistic) / 2
    assert judged(metric, *zip(grades, scores, strict=True)) == pytest.approx(expected, abs=0.002)
    assert sum(map(len, metric._weights.values())) <= 4 * 400
