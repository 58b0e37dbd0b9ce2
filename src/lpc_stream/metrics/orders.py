"""Metrics for labels that lie in an order or a tree."""

from __future__ import annotations

import collections
import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
from river import base
from river.metrics.base import ClassificationMetric, RegressionMetric

from lpc_stream.estimators.ordinal import MultipartiteRanker
from lpc_stream.metrics.base import Mean, Metric
from lpc_stream.preferences.orders import Order, Tree
from lpc_stream.scores import share
from lpc_stream.settings import check_count


@ClassificationMetric.register
class _Distance(Mean):
    _is_loss = True


class GradeError(_Distance):
    """The mean number of grades by which a prediction misses.

    An example whose prediction is None is skipped.

    Parameters
    ----------
    order
        The grades, lowest first. Without it they are numbers, and are subtracted.

    Examples
    --------
    >>> from lpc_stream import metrics
    >>> metric = metrics.GradeError(order=["poor", "fair", "good"])
    >>> metric.update("poor", "good")
    >>> metric.update("fair", "good")
    >>> metric
    GradeError: 1.5
    """

    def __init__(self, order: Iterable[Hashable] | None = None) -> None:
        super().__init__()
        self._order = Order(order)
        self.order = self._order.listed

    def _measure(self, y_true: Any, y_pred: Any) -> tuple[float, float]:
        truth = self._order.value(y_true)
        return (0, 0) if y_pred is None else (abs(float(truth) - self._order.value(y_pred)), 1)


class TreeDistance(_Distance):
    """The mean number of edges between the prediction and the truth.

    Parameters
    ----------
    parents
        `{child: parent}`. A root joins the top nodes, and stands in for a prediction of None.

    Examples
    --------
    >>> from lpc_stream import metrics
    >>> metric = metrics.TreeDistance({"cat": "mammal", "dog": "mammal", "hen": "bird"})
    >>> metric.update("cat", "dog")
    >>> metric.update("cat", "hen")
    >>> metric.get()
    3.0
    """

    def __init__(self, parents: Mapping[Hashable, Hashable]) -> None:
        super().__init__()
        self._tree = Tree(parents)
        self.parents = parents

    def _measure(self, y_true: Any, y_pred: Any) -> tuple[float, float]:
        return self._tree.distance(y_true, y_pred), 1


@RegressionMetric.register
class CIndex(Metric):
    """Of all pairs of instances with different grades, the share that the scores order rightly.

    A prediction is a score, as from `MultipartiteRanker` or a regressor. A tie counts half.
    An example whose score is None is skipped.

    Parameters
    ----------
    order
        The grades, lowest first. It may be left out if they are numbers.
    size
        The metric is exact until a grade has had twice this many distinct scores. Then that grade's
        scores are merged into `size` groups of equal weight, for an error of about 1/size.

    References
    ----------
    - Fürnkranz, Hüllermeier and Vanderlooy (2009). Binary decomposition methods for multipartite
      ranking.

    Examples
    --------
    >>> from lpc_stream import metrics
    >>> metric = metrics.CIndex(order=["poor", "fair", "good"])
    >>> for grade, score in [("poor", 0.2), ("good", 0.6), ("fair", 0.7)]:
    ...     metric.update(grade, score)
    >>> metric
    CIndex: 0.6667
    """

    _models = (MultipartiteRanker, base.Regressor)

    def __init__(self, order: Iterable[Hashable] | None = None, *, size: int = 1000) -> None:
        check_count("size", size)
        self._order = Order(order)
        self.order = self._order.listed
        self.size = size
        # For each grade, the weight at each score.
        self._weights: dict[Any, collections.Counter[float]] = {}

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        grade = self._order.value(y_true)
        if y_pred is None:
            return
        if not math.isfinite(y_pred):
            raise ValueError(f"the score is {y_pred}; it must be finite")
        weights = self._weights.setdefault(grade, collections.Counter())
        weights[float(y_pred)] += w  # type: ignore[assignment]
        if not weights[float(y_pred)]:
            del weights[float(y_pred)]
        if len(weights) > 2 * self.size:
            self._weights[grade] = self._merged(weights)

    def _merged(self, weights: collections.Counter[float]) -> collections.Counter[float]:
        scores, masses = np.array(sorted(weights.items())).T
        sizes = np.abs(masses)
        groups = ((np.cumsum(sizes) - sizes / 2) * self.size / sizes.sum()).astype(int)
        _, groups = np.unique(groups, return_inverse=True)
        centres = np.bincount(groups, scores * sizes) / np.bincount(groups, sizes)
        merged = zip(centres.tolist(), np.bincount(groups, masses).tolist(), strict=True)
        return collections.Counter(dict(merged))

    def get(self) -> float:
        scores = np.array(
            sorted({score for weights in self._weights.values() for score in weights})
        )
        lower, right, pairs = np.zeros(len(scores)), 0.0, 0.0
        for _, weights in sorted(self._weights.items()):
            merged = np.zeros(len(scores))
            merged[np.searchsorted(scores, list(weights))] = list(weights.values())
            right += float(merged @ (np.cumsum(lower) - lower / 2))
            pairs += merged.sum() * lower.sum()
            lower += merged
        return float(share(right, pairs))
