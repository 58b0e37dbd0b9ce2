"""Metrics of the set of tags that a model chooses."""

from __future__ import annotations

import abc
import collections
from collections.abc import Hashable
from typing import Any

from lpc_stream.metrics.base import MeanOverExamples, TagMetric, Truth, Unlisted
from lpc_stream.metrics.predictions import chosen_tags
from lpc_stream.scores import example_f1, macro_f1, micro_f1, share


def _chosen(truth: Truth, y_pred: Any) -> set[Hashable]:
    return set(truth.known(chosen_tags(y_pred)))


class _Counts(TagMetric):
    @abc.abstractmethod
    def _count(self, truth: Truth, y_pred: Any, w: float) -> None:
        """Add an example, or with a negative weight, take it back."""

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        self._count(Truth(y_true, self.unlisted), y_pred, w)

    def revert(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        self.update(y_true, y_pred, -w)


class _CountsByTag(_Counts):
    def __init__(self, *, unlisted: Unlisted = "irrelevant") -> None:
        super().__init__(unlisted=unlisted)
        self._hits: dict[Hashable, float] = collections.defaultdict(float)
        # Times relevant plus times chosen: F1's denominator.
        self._sizes: dict[Hashable, float] = collections.defaultdict(float)

    def _count(self, truth: Truth, y_pred: Any, w: float) -> None:
        chosen = _chosen(truth, y_pred)
        for tag in (*truth.relevant, *chosen):
            self._sizes[tag] += w
        for tag in truth.relevant & chosen:
            self._hits[tag] += w


class MicroF1(_CountsByTag):
    """F1 over all decisions on all tags.

    Examples
    --------
    >>> from lpc_stream import metrics
    >>> metric = metrics.MicroF1()
    >>> metric.update({"red", "new"}, {"red": True, "blue": True})
    >>> metric.update({"red": True, "blue": None}, {"red": True, "blue": True})
    >>> metric
    MicroF1: 66.67%
    """

    def get(self) -> float:
        return micro_f1(self._hits, self._sizes)


class MacroF1(_CountsByTag):
    """The mean of each tag's F1, over the tags that have been relevant or chosen."""

    def get(self) -> float:
        return macro_f1(self._hits, self._sizes)


class ExampleF1(MeanOverExamples):
    """The mean of each example's F1. Rightly choosing no tag scores 1."""

    def _score(self, truth: Truth, y_pred: Any) -> float:
        return example_f1(truth.relevant, _chosen(truth, y_pred))


class ExactMatch(MeanOverExamples):
    """The share of examples with every known tag right."""

    def _score(self, truth: Truth, y_pred: Any) -> float:
        return float(_chosen(truth, y_pred) == truth.relevant)


class HammingLoss(_Counts):
    """The share of wrong decisions.

    Every tag listed or chosen so far counts in every example, the earlier ones too, unless its
    relevance there was unknown.
    """

    _fmt = ".4f"

    def __init__(self, *, unlisted: Unlisted = "irrelevant") -> None:
        super().__init__(unlisted=unlisted)
        self._mentions: collections.Counter[Hashable] = collections.Counter()
        self._errors = self._examples = self._known = self._unknown = 0.0

    def _count(self, truth: Truth, y_pred: Any, w: float) -> None:
        chosen = _chosen(truth, y_pred)
        relevant, irrelevant, unknown = truth.target
        if w:
            count = self._mentions.update if w > 0 else self._mentions.subtract
            count([*relevant, *irrelevant, *unknown, *chosen])
        self._errors += w * len(chosen ^ truth.relevant)
        self._examples += w
        self._known += w * (len(relevant) + len(irrelevant))
        self._unknown += w * len(unknown)

    def get(self) -> float:
        if self.unlisted == "unknown":
            return share(self._errors, self._known)
        return share(self._errors, self._examples * len(+self._mentions) - self._unknown)

    @property
    def bigger_is_better(self) -> bool:
        return False
