"""Metrics of class probabilities. A class that a prediction lacks has probability 0."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Mapping
from typing import Any

from river.metrics.base import ClassificationMetric

from lpc_stream.metrics.base import Mean
from lpc_stream.scores import share
from lpc_stream.settings import check_count

_LEAST_PROBABILITY = 1e-15


def _checked(y_pred: Any) -> Mapping[Any, float]:
    if not isinstance(y_pred, Mapping):
        raise TypeError(f"y_pred is {reprlib.repr(y_pred)}; pass the dict of predict_proba_one")
    for label, probability in y_pred.items():
        if not 0 <= probability <= 1 + 1e-9:
            raise ValueError(
                f"label {label!r} has the probability {probability}; it must be 0 to 1"
            )
    return y_pred


@ClassificationMetric.register
class _ProbabilityLoss(Mean):
    _is_loss, _needs_probabilities = True, True


class BrierScore(_ProbabilityLoss):
    """The mean of Σᵢ (pᵢ − [y = i])², from 0 to 2.

    A prediction is the dict of `predict_proba_one`. A class that it lacks has probability 0.

    Examples
    --------
    >>> from lpc_stream import metrics
    >>> metric = metrics.BrierScore()
    >>> metric.update("cat", {"cat": 0.8, "dog": 0.2})
    >>> metric
    BrierScore: 0.08
    """

    def _measure(self, y_true: Any, y_pred: Any) -> tuple[float, float]:
        squares = sum(p * p for p in _checked(y_pred).values())
        return squares - 2 * y_pred.get(y_true, 0) + 1, 1


class LogLoss(_ProbabilityLoss):
    """The mean of −ln p, where p is the probability of the true class.

    A prediction is the dict of `predict_proba_one`. p counts as at least 1e-15, so a class that it
    lacks costs 34.5.

    Examples
    --------
    >>> from lpc_stream import metrics
    >>> metric = metrics.LogLoss()
    >>> metric.update("cat", {"cat": 0.5, "dog": 0.5})
    >>> metric
    LogLoss: 0.6931
    """

    def _measure(self, y_true: Any, y_pred: Any) -> tuple[float, float]:
        return -math.log(max(_checked(y_pred).get(y_true, 0), _LEAST_PROBABILITY)), 1


class CalibrationError(_ProbabilityLoss):
    """The mean gap between the top label's probability and its hit rate, over equal bins.

    A prediction is the dict of `predict_proba_one`. An empty one is skipped.

    Parameters
    ----------
    bins
        How many bins of equal width divide the probabilities from 0 to 1.

    Examples
    --------
    >>> from lpc_stream import metrics
    >>> metric = metrics.CalibrationError()
    >>> metric.update("cat", {"cat": 0.75, "dog": 0.25})
    >>> metric.update("dog", {"cat": 0.75, "dog": 0.25})
    >>> metric
    CalibrationError: 0.25
    >>> metric.curve
    [(0.75, 0.5, 2.0)]
    """

    def __init__(self, bins: int = 10) -> None:
        check_count("bins", bins)
        self.bins = bins
        # For each bin: its weight, and its sums of probabilities and of hits.
        self._sums = [[0.0] * 3 for _ in range(bins)]

    def _measure(self, y_true: Any, y_pred: Any) -> tuple[float, float]:
        top = max(y_pred, key=y_pred.__getitem__)
        return y_pred[top], float(top == y_true)

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        if _checked(y_pred):
            probability, hit = self._measure(y_true, y_pred)
            sums = self._sums[min(int(probability * self.bins), self.bins - 1)]
            sums[:] = sums[0] + w, sums[1] + w * probability, sums[2] + w * hit

    def get(self) -> float:
        gaps = sum(abs(probability - hits) for _, probability, hits in self._sums)
        return share(gaps, sum(weight for weight, _, _ in self._sums))

    @property
    def curve(self) -> list[tuple[float, float, float]]:
        """A reliability diagram, as each used bin's mean probability, hit rate and weight."""
        return [
            (p / weight, hits / weight, weight) for weight, p, hits in self._sums if weight > 1e-9
        ]
