"""What the metrics of tags share: reading a target, and River's interface."""

from __future__ import annotations

import abc
from collections.abc import Hashable, Iterable
from typing import Any, Literal

from river import base

from lpc_stream.encoding.tag_targets import read_tags
from lpc_stream.metrics.mean import Mean
from lpc_stream.metrics.sums import Summable
from lpc_stream.pipelines import last_step
from lpc_stream.settings import check_choice

Unlisted = Literal["irrelevant", "unknown"]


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


class TagMetric(Summable):
    """A target is `{tag: bool or None}`, a set or a list. Tags of unknown relevance are skipped."""

    _fmt = ".2%"

    def __init__(self, *, unlisted: Unlisted = "irrelevant") -> None:
        check_choice("unlisted", unlisted, "irrelevant", "unknown")
        super().__init__()
        self.unlisted = unlisted

    def works_with(self, model: base.Estimator) -> bool:
        """Tell whether this metric can judge a model.

        Parameters
        ----------
        model
            An estimator.

        Returns
        -------
        bool
            Whether it is a multilabel classifier.
        """
        return isinstance(last_step(model), base.MultiLabelClassifier)

    @property
    def bigger_is_better(self) -> bool:
        return True

    @property
    def requires_labels(self) -> bool:
        """Whether River's evaluation gives it `predict_one`, rather than `predict_proba_one`."""
        return True


class MeanOverExamples(TagMetric, Mean):
    @abc.abstractmethod
    def _score(self, truth: Truth, y_pred: Any) -> float: ...

    def _measure(self, y_true: Any, y_pred: Any) -> tuple[float, float]:
        truth = Truth(y_true, self.unlisted)
        return (0, 0) if truth.says_nothing else (self._score(truth, y_pred), 1)
