"""The base of metrics that are a weighted mean over examples."""

from __future__ import annotations

import abc
from typing import Any

from lpc_stream.metrics.sums import Summable
from lpc_stream.scores import share


class Mean(Summable):
    _fmt = ".4f"
    _is_loss = False

    def __init__(self) -> None:
        self._total = self._weight = 0.0

    @abc.abstractmethod
    def _measure(self, y_true: Any, y_pred: Any) -> tuple[float, float]:
        """What an example adds to the numerator and to the denominator."""

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        """Add an example.

        Parameters
        ----------
        y_true
            The true target.
        y_pred
            The prediction.
        w
            The example's weight.
        """
        total, weight = self._measure(y_true, y_pred)
        self._total += w * total
        self._weight += w * weight

    def revert(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        """Take back an example that was added.

        Parameters
        ----------
        y_true, y_pred, w
            What `update` was given.
        """
        self.update(y_true, y_pred, -w)

    def get(self) -> float:
        """Compute the metric.

        Returns
        -------
        float
            Its value over the examples so far, or 0 if none has counted.
        """
        return share(self._total, self._weight)

    @property
    def bigger_is_better(self) -> bool:
        return not self._is_loss

    @property
    def requires_labels(self) -> bool:
        """Whether River's evaluation gives it `predict_one`, rather than `predict_proba_one`."""
        return True
