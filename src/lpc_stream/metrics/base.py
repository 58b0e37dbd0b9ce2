"""River's interface, which all the metrics share."""

from __future__ import annotations

import abc
from typing import Any, ClassVar

from river import base
from river.metrics import base as river_metrics

from lpc_stream.metrics.sums import Metrics, joined
from lpc_stream.pipelines import last_step
from lpc_stream.scores import share


class Metric(river_metrics.Metric):
    _fmt = ".4f"
    _is_loss, _needs_probabilities = False, False
    # The kinds of model that it can judge.
    _models: ClassVar[tuple[type, ...]] = (base.Classifier,)

    @abc.abstractmethod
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

    def revert(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        """Take back an example that was added.

        Parameters
        ----------
        y_true, y_pred, w
            What `update` was given.
        """
        self.update(y_true, y_pred, -w)

    @abc.abstractmethod
    def get(self) -> float:
        """Compute the metric.

        Returns
        -------
        float
            Its value over the examples so far, or 0 if none has counted.
        """

    def works_with(self, model: base.Estimator) -> bool:
        """Tell whether this metric can judge a model.

        Parameters
        ----------
        model
            An estimator, or a pipeline that ends in one.

        Returns
        -------
        bool
            Whether the model gives the kind of prediction that the metric takes.
        """
        return isinstance(last_step(model), self._models)

    @property
    def bigger_is_better(self) -> bool:
        return not self._is_loss

    @property
    def requires_labels(self) -> bool:
        """Whether River's evaluation gives it `predict_one`, rather than `predict_proba_one`."""
        return not self._needs_probabilities

    # River's own `+` takes only a metric that is registered as of the same kind.
    def __add__(self, other: river_metrics.Metric) -> Metrics:
        return joined(self, other)

    def __radd__(self, other: river_metrics.Metric) -> Metrics:
        return joined(other, self)


class Mean(Metric):
    """A weighted mean over examples."""

    def __init__(self) -> None:
        self._total = self._weight = 0.0

    @abc.abstractmethod
    def _measure(self, y_true: Any, y_pred: Any) -> tuple[float, float]:
        """What an example adds to the numerator and to the denominator."""

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        total, weight = self._measure(y_true, y_pred)
        self._total += w * total
        self._weight += w * weight

    def get(self) -> float:
        return share(self._total, self._weight)
