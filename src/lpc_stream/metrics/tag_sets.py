"""Metrics of the set of tags that a model chooses."""

from __future__ import annotations

import collections
from collections.abc import Hashable
from typing import Any

from lpc_stream.metrics.tags import MeanOverExamples, TagMetric, Truth, Unlisted, chosen_tags
from lpc_stream.scores import example_f1, macro_f1, micro_f1, share


def _chosen(truth: Truth, y_pred: Any) -> set[Hashable]:
    return set(truth.known(chosen_tags(y_pred)))


class _CountsByTag(TagMetric):
    def __init__(self, *, unlisted: Unlisted = "irrelevant") -> None:
        super().__init__(unlisted=unlisted)
        self._hits: dict[Hashable, float] = collections.defaultdict(float)
        # Times relevant plus times chosen: F1's denominator.
        self._sizes: dict[Hashable, float] = collections.defaultdict(float)

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        truth = Truth(y_true, self.unlisted)
        chosen = _chosen(truth, y_pred)
        for tag in (*truth.relevant, *chosen):
            self._sizes[tag] += w
        for tag in truth.relevant & chosen:
            self._hits[tag] += w


class MicroF1(_CountsByTag):
    """F1 over all decisions on all tags.

    The truth is any target of the tagger. A prediction is a set or list of the chosen tags,
    `{tag: bool}`, or a dict of probabilities, in which those above one half are chosen.

    Parameters
    ----------
    unlisted
        What a tag is that a target leaves out: `"irrelevant"` or `"unknown"`. Tags of unknown
        relevance are skipped.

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
    """The mean of each tag's F1, over the tags that have been relevant or chosen.

    Parameters
    ----------
    unlisted
        What a tag is that a target leaves out: `"irrelevant"` or `"unknown"`. Tags of unknown
        relevance are skipped.

    Examples
    --------
    >>> from lpc_stream import metrics
    >>> metric = metrics.MacroF1()
    >>> metric.update({"red"}, {"red"})
    >>> metric.update({"red", "new"}, {"red"})
    >>> metric
    MacroF1: 50.00%
    """

    def get(self) -> float:
        return macro_f1(self._hits, self._sizes)


class ExampleF1(MeanOverExamples):
    """The mean of each example's F1. Rightly choosing no tag scores 1.

    Parameters
    ----------
    unlisted
        What a tag is that a target leaves out: `"irrelevant"` or `"unknown"`. Tags of unknown
        relevance are skipped.

    Examples
    --------
    >>> from lpc_stream import metrics
    >>> metric = metrics.ExampleF1()
    >>> metric.update({"red"}, {"red"})
    >>> metric.update({"red", "new"}, {"red"})
    >>> metric
    ExampleF1: 83.33%
    """

    def _score(self, truth: Truth, y_pred: Any) -> float:
        return example_f1(truth.relevant, _chosen(truth, y_pred))


class ExactMatch(MeanOverExamples):
    """The share of examples with every known tag right.

    Parameters
    ----------
    unlisted
        What a tag is that a target leaves out: `"irrelevant"` or `"unknown"`. Tags of unknown
        relevance are skipped.

    Examples
    --------
    >>> from lpc_stream import metrics
    >>> metric = metrics.ExactMatch()
    >>> metric.update({"red"}, {"red"})
    >>> metric.update({"red", "new"}, {"red"})
    >>> metric
    ExactMatch: 50.00%
    """

    def _score(self, truth: Truth, y_pred: Any) -> float:
        return float(_chosen(truth, y_pred) == truth.relevant)


class HammingLoss(TagMetric):
    """The share of wrong decisions.

    Every tag listed or chosen so far counts in every example, the earlier ones too, unless its
    relevance there was unknown.

    Parameters
    ----------
    unlisted
        What a tag is that a target leaves out: `"irrelevant"` or `"unknown"`. Tags of unknown
        relevance are skipped.

    Examples
    --------
    >>> from lpc_stream import metrics
    >>> metric = metrics.HammingLoss()
    >>> metric.update({"red"}, {"red"})
    >>> metric.update({"red", "new"}, {"red"})
    >>> metric
    HammingLoss: 0.25
    """

    _fmt, _is_loss = ".4f", True

    def __init__(self, *, unlisted: Unlisted = "irrelevant") -> None:
        super().__init__(unlisted=unlisted)
        self._mentions: collections.Counter[Hashable] = collections.Counter()
        self._errors = self._examples = self._known = self._unknown = 0.0

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        truth = Truth(y_true, self.unlisted)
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
