"""The base of this package's estimators: common arguments and queries, and pickling."""

from __future__ import annotations

import abc
import numbers
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np
from river import base

from lpc_stream.encoding.features import Features
from lpc_stream.encoding.labels import check_label
from lpc_stream.estimators.core import Among, Core, Setup
from lpc_stream.estimators.explanation import explain
from lpc_stream.estimators.scratch import NO_LABEL, Scratch
from lpc_stream.estimators.task import Task
from lpc_stream.learners.arow import AROW
from lpc_stream.learners.base import Learner
from lpc_stream.learners.default import arow_family
from lpc_stream.learners.river_pairs import RiverLearner
from lpc_stream.settings import check_positive

FORMAT_VERSION = 1
# The default weight, which needs no check.
UNIT_WEIGHT = 1.0

Example = Mapping[Any, Any]


def newer_format(version: int) -> str:
    return (
        f"it has format {version}, and this version of lpc-stream reads up to {FORMAT_VERSION}; "
        "upgrade lpc-stream"
    )


def _unwrapped(learner: Learner | None) -> Any:
    return learner.classifier if isinstance(learner, RiverLearner) else learner


class StoredEstimator(base.Estimator):
    """An estimator around a `Core`."""

    def __init__(
        self,
        task: Task,
        learner: Learner | None,
        features: Features | None,
        max_memory: int,
        max_labels: int,
    ) -> None:
        if isinstance(learner, base.Classifier):
            learner = RiverLearner(learner)
        if learner is not None and not isinstance(learner, Learner):
            raise TypeError(
                f"learner is {learner}; pass None, an instance from lpc_stream.learners such as "
                "learners.Perceptron(), or a River classifier"
            )
        if features is not None and not isinstance(features, Features):
            raise TypeError(f"features is {features!r}; pass None or an lpc_stream.Features")
        check_positive("max_memory", max_memory)
        check_positive("max_labels", max_labels)
        self.features = features
        self.max_memory = max_memory
        self.max_labels = max_labels
        # Copies, so that a later change to the caller's settings cannot reach the model.
        features, learner = (features or Features()).clone(), learner and learner.clone()
        self._given_learner = _unwrapped(learner)
        if isinstance(learner, AROW) and learner.covariance == "auto":
            settings = {"regularization": learner.regularization, "forgetting": learner.forgetting}
            task, learner = task._replace(family=arow_family(**settings)), None
        self._core = Core(Setup(task, features, learner, int(max_memory), int(max_labels)))

    @property
    def chosen_learner(self) -> Any:
        """The learner in use. With `learner=None` it changes as the stream shows its kind."""
        with self._core.lock:
            return _unwrapped(self._core.model.learner.clone())

    def _require_all_pairs(self) -> None:
        if not self._core.model.state.has_all_pairs:
            learner = self._core.model.learner
            raise ValueError(f"learner is {learner}, which only tags; use AROW('tied') instead")

    def __getstate__(self) -> dict[str, Any]:
        core = self._core
        with core.lock:
            learned = core.export()
        arguments = {name: getattr(self, name) for name in self._get_params()}
        # As they were when the model was built.
        arguments |= {"learner": self._given_learner} if "learner" in arguments else {}
        arguments["features"] = self.features and core.setup.features
        others = {
            name: value
            for name, value in vars(self).items()
            if name not in arguments and name not in self._derived_attributes
        }
        return {"format": FORMAT_VERSION, "arguments": arguments, "others": others, **learned}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] > FORMAT_VERSION:
            raise ValueError(f"this model cannot be opened: {newer_format(state['format'])}")
        type(self).__init__(self, **state["arguments"])
        for name, value in state["others"].items():
            if hasattr(self, name):
                raise ValueError(f"the stored attribute {name!r} would replace one of the model's")
            setattr(self, name, value)
        self._core.restore(state)

    # What `__init__` builds from the arguments, and a pickle therefore leaves out.
    _derived_attributes: tuple[str, ...] = ("_core", "_given_learner")


class PairwiseEstimator(StoredEstimator):
    """An estimator that has labels, and ranks them."""

    @property
    def labels(self) -> list[Any]:
        """The labels learned so far, in the order in which they were first seen."""
        with self._core.lock:
            return self._core.model.labels.names[len(self._core.setup.task.own_labels) :]

    def retire(self, label: Hashable) -> None:
        """Forget a label, and free its pairs. If it comes again, it is a new label."""
        core = self._core
        with core.lock:
            check_label(label)
            index = core.model.labels.indices.get(label, -1)
            if index < len(core.setup.task.own_labels):
                raise ValueError(f"the model has no label {label!r}")
            # The first examples could not be learned again without it.
            core.warm_up = None
            core.model.retire_label(index)

    def rank_one(self, x: Example, top: int | None = None, among: Among = None) -> list[Any]:
        """The `top` best labels, or all of them, best first."""
        with self._core.lock:
            ranking = self._ranking(*self._select(x, among, self._count_of(top)))
        self._core.notices.give()
        return ranking

    def _count_of(self, top: int | None) -> int:
        if top is not None and (not isinstance(top, numbers.Integral) or top < 0):
            raise ValueError(f"top is {top!r}; pass a whole number of labels, or None for all")
        count = len(self._core.model.labels.names)
        return count if top is None else min(int(top), count)

    def trace_one(self, x: Example, among: Among = None) -> list[tuple[Any, Any, float]]:
        """The pairs that `predict_one` asks, in order: (a, b, the probability that a beats b)."""
        with self._core.lock:
            *_, trace = self._trace(x, among)
        self._core.notices.give()
        return trace

    def debug_one(self, x: Example, among: Among = None) -> str:
        """The trace for a reader, with the features that weighed most in each pair."""
        with self._core.lock:
            scratch, answer, trace = self._trace(x, among)
            text = "No label to choose from yet."
            if scratch.tournament.size:
                text = explain(self._core.model, scratch.row, self._headline(answer), trace)
        self._core.notices.give()
        return text

    @abc.abstractmethod
    def _select(self, x: Example, among: Among, top: int | None) -> tuple[Scratch, int]:
        """Rank the `top` labels in the scratch space, and count them. None is `predict_one`'s."""

    @abc.abstractmethod
    def _headline(self, answer: list[Any]) -> str: ...

    def _ranking(self, scratch: Scratch, count: int) -> list[Any]:
        names = self._core.model.labels.names
        return [names[i] for i in scratch.tournament.ranking[:count].tolist() if i != NO_LABEL]

    def _trace(self, x: Example, among: Among) -> tuple[Scratch, list[Any], list[Any]]:
        """Vote once to count the pairs, and again to record them."""
        among = list(among) if isinstance(among, Iterator) else among
        scratch, count = self._select(x, among, None)
        tournament, names = scratch.tournament, self._core.model.labels.names
        tournament.trace = trace = np.zeros((tournament.asked if tournament.size else 0, 3))
        try:
            self._select(x, among, None)
        finally:
            tournament.trace = np.zeros((0, 3))
        pairs = [(names[int(a)], names[int(b)], p) for a, b, p in trace.tolist()]
        return scratch, self._ranking(scratch, count), pairs
