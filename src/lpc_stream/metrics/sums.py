"""Adding metrics up with `+`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from river.metrics import base


class Metrics(base.Metrics):
    """River's would take the best key of every prediction, which a ranking does not have."""

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        for metric, prediction in self._with_predictions(y_pred):
            metric.update(y_true, prediction, w)

    def revert(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        for metric, prediction in self._with_predictions(y_pred):
            metric.revert(y_true, prediction, w)

    def _with_predictions(self, y_pred: Any) -> Iterator[tuple[Any, Any]]:
        wants_labels = [getattr(metric, "requires_labels", True) for metric in self]
        label = y_pred
        if not all(wants_labels) and isinstance(y_pred, Mapping):
            label = max(y_pred, key=y_pred.__getitem__, default=None)
        return zip(
            self, (label if wants_label else y_pred for wants_label in wants_labels), strict=True
        )

    def __add__(self, other: Any) -> Any:
        return joined(self, other)

    __iadd__ = __add__

    def __radd__(self, other: Any) -> Any:
        return joined(other, self)


def joined(*both: Any) -> Any:
    if not all(isinstance(each, base.Metric) for each in both):
        return NotImplemented
    groups = (each if isinstance(each, base.Metrics) else [each] for each in both)
    return Metrics([metric for group in groups for metric in group])
