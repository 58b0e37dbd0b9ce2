"""What the metrics of tags share: reading a target, and River's interface."""

from __future__ import annotations

import abc
from collections.abc import Hashable, Iterable
from typing import Any

from river import base
from river.metrics.base import Metric

from lpc_stream.encoding.tag_targets import read_tags
from lpc_stream.settings import check_choice


class Truth:
    """One example's target."""

    def __init__(self, y_true: Any, unlisted: str) -> None:
        self.target = read_tags(y_true)
        self.relevant = set(self.target.relevant)
        self._unlisted_are_known = unlisted == "irrelevant"

    def known(self, tags: Iterable[Hashable]) -> list[Hashable]:
        """Those of the tags whose relevance is known, in the same order."""
        if self._unlisted_are_known:
            unknown = set(self.target.unknown)
            return [tag for tag in tags if tag not in unknown]
        listed = self.relevant.union(self.target.irrelevant)
        return [tag for tag in tags if tag in listed]

    @property
    def says_nothing(self) -> bool:
        relevant, irrelevant, unknown = self.target
        return not (relevant or irrelevant) and (bool(unknown) or not self._unlisted_are_known)


class TagMetric(Metric):
    """A target is `{tag: bool or None}`, a set or a list. Tags of unknown relevance are skipped."""

    _fmt = ".2%"

    def __init__(self, *, unlisted: str = "irrelevant") -> None:
        check_choice("unlisted", unlisted, "irrelevant", "unknown")
        self.unlisted = unlisted

    @abc.abstractmethod
    def _count(self, truth: Truth, y_pred: Any, w: float) -> None:
        """Add an example, or with a negative weight, take it back."""

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        self._count(Truth(y_true, self.unlisted), y_pred, w)

    def revert(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        self._count(Truth(y_true, self.unlisted), y_pred, -w)

    def works_with(self, model: base.Estimator) -> bool:
        return isinstance(model, base.MultiLabelClassifier)

    @property
    def bigger_is_better(self) -> bool:
        return True

    @property
    def requires_labels(self) -> bool:
        return True


class MeanOverExamples(TagMetric):
    def __init__(self, *, unlisted: str = "irrelevant") -> None:
        super().__init__(unlisted=unlisted)
        self._total = self._weight = 0.0

    @abc.abstractmethod
    def _score(self, truth: Truth, y_pred: Any) -> float: ...

    def _count(self, truth: Truth, y_pred: Any, w: float) -> None:
        if not truth.says_nothing:
            self._total += w * self._score(truth, y_pred)
            self._weight += w

    def get(self) -> float:
        return share(self._total, self._weight)


def share(part: float, whole: float) -> float:
    # Reverting weighted examples leaves rounding errors where there should be nothing.
    return part / whole if whole > 1e-9 else 0.0
