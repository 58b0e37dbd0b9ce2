"""What the metrics of tags share: reading a target, and the forms that a prediction may have."""

from __future__ import annotations

import abc
import itertools
from collections.abc import Hashable, Iterable, Mapping, Set
from typing import Any, Literal

from river import base

from lpc_stream.encoding.tag_targets import read_tags
from lpc_stream.estimators.tagger.answers import TagPrediction
from lpc_stream.metrics.base import Mean, Metric
from lpc_stream.settings import check_choice

Unlisted = Literal["irrelevant", "unknown"]


class Truth:
    """One example's target."""

    def __init__(self, y_true: Any, unlisted: str) -> None:
        self.target = read_tags(y_true)
        self.relevant = set(self.target.relevant)
        self.unlisted_are_known = unlisted == "irrelevant"

    def known(self, tags: Iterable[Hashable]) -> list[Hashable]:
        """Those of the tags whose relevance is known, in the same order."""
        if self.unlisted_are_known:
            unknown = set(self.target.unknown)
            return [tag for tag in tags if tag not in unknown]
        listed = self.relevant.union(self.target.irrelevant)
        return [tag for tag in tags if tag in listed]

    @property
    def says_nothing(self) -> bool:
        relevant, irrelevant, unknown = self.target
        return not (relevant or irrelevant) and (bool(unknown) or not self.unlisted_are_known)


class TagMetric(Metric):
    """A target is `{tag: bool or None}`, a set or a list. Tags of unknown relevance are skipped."""

    _fmt, _models = ".2%", (base.MultiLabelClassifier,)

    def __init__(self, *, unlisted: Unlisted = "irrelevant") -> None:
        check_choice("unlisted", unlisted, "irrelevant", "unknown")
        super().__init__()
        self.unlisted = unlisted


class MeanOverExamples(TagMetric, Mean):
    @abc.abstractmethod
    def _score(self, truth: Truth, y_pred: Any) -> float: ...

    def _measure(self, y_true: Any, y_pred: Any) -> tuple[float, float]:
        truth = Truth(y_true, self.unlisted)
        return (0, 0) if truth.says_nothing else (self._score(truth, y_pred), 1)


def chosen_tags(y_pred: Any) -> list[Hashable]:
    """A tag with a probability is chosen if that is above one half."""
    if isinstance(y_pred, TagPrediction):
        return list(itertools.compress(y_pred, y_pred.values()))
    if isinstance(y_pred, Mapping):
        return [tag for tag, v in y_pred.items() if v is not False and _score(tag, v) > 0.5]
    return [] if y_pred is None else read_tags(y_pred).relevant


def tag_scores(y_pred: Any) -> dict[Hashable, float]:
    """A new dict. Higher is better. A list is a ranking, best first; the tags of a set are tied."""
    if isinstance(y_pred, TagPrediction):
        return y_pred._scores()
    if isinstance(y_pred, Mapping):
        return {tag: _score(tag, value) for tag, value in y_pred.items()}
    step = 0 if isinstance(y_pred, Set) else -1
    return {tag: step * place for place, tag in enumerate(chosen_tags(y_pred))}


def _score(tag: Hashable, value: Any) -> float:
    if isinstance(value, Mapping):
        value = value.get(True)
    if isinstance(value, str) or value != value:
        raise ValueError(f"tag {tag!r} is predicted as {value!r}; use a bool or a number")
    return float(value or 0)
