"""The base of this package's estimators: common arguments, what was learned, and pickling."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from river import base

from lpc_stream.encoding.features import Features
from lpc_stream.estimators.core import Core, Setup
from lpc_stream.learners.base import Learner
from lpc_stream.settings import check_positive

FORMAT_VERSION = 1


class PairwiseEstimator(base.Estimator):
    def __init__(
        self,
        learn_kernel: Callable[..., int],
        learner: Learner | None,
        features: Features | None,
        max_memory: int,
        max_labels: int,
    ) -> None:
        if learner is not None and not isinstance(learner, Learner):
            raise TypeError(
                f"learner is {learner}; pass None or an instance from lpc_stream.learners, "
                "such as learners.Perceptron()"
            )
        if features is not None and not isinstance(features, Features):
            raise TypeError(f"features is {features!r}; pass None or an lpc_stream.Features")
        check_positive("max_memory", max_memory)
        check_positive("max_labels", max_labels)
        self.learner = learner
        self.features = features
        self.max_memory = max_memory
        self.max_labels = max_labels
        # Copies, so that a later change to the caller's settings cannot reach the model.
        features, learner = (features or Features()).clone(), learner and learner.clone()
        self._core = Core(Setup(learn_kernel, features, learner, int(max_memory), int(max_labels)))

    @property
    def labels(self) -> list[Any]:
        """The labels learned so far, in the order in which they were first seen."""
        with self._core.lock:
            return list(self._core.model.labels.names)

    @property
    def chosen_learner(self) -> Learner:
        """The learner in use. With `learner=None` it changes as the stream shows its kind."""
        with self._core.lock:
            return self._core.model.learner.clone()

    def __getstate__(self) -> dict[str, Any]:
        core = self._core
        with core.lock:
            learned = core.export()
        arguments = {name: getattr(self, name) for name in self._get_params()}
        # As they were when the model was built.
        arguments["learner"] = core.setup.learner
        arguments["features"] = self.features and core.setup.features
        others = {
            name: value
            for name, value in vars(self).items()
            if name not in arguments and name not in self._derived_attributes
        }
        return {"format": FORMAT_VERSION, "arguments": arguments, "others": others, **learned}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] > FORMAT_VERSION:
            raise ValueError(
                f"this model has format {state['format']}, and this version of lpc-stream reads "
                f"up to {FORMAT_VERSION}; upgrade lpc-stream"
            )
        type(self).__init__(self, **state["arguments"])
        vars(self).update(state["others"])
        self._core.restore(state)

    # What `__init__` builds from the arguments, and a pickle therefore leaves out.
    _derived_attributes: tuple[str, ...] = ("_core",)
