"""The bases of this package's estimators: common arguments and queries, and pickling."""

from __future__ import annotations

import copy
import functools
import inspect
import numbers
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any, ClassVar, Concatenate, ParamSpec, Self, TypeVar

import numpy as np
from river import base

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.features import Features
from lpc_stream.encoding.labels import check_label
from lpc_stream.engine import batches
from lpc_stream.engine.engine import Among, Engine
from lpc_stream.engine.formats import FORMAT_VERSION, migrated
from lpc_stream.engine.kernels import run_batch, run_dict, score_batch, score_dict
from lpc_stream.engine.model import Setup
from lpc_stream.engine.precompiling import compile_ahead
from lpc_stream.engine.task import ANSWER, Task
from lpc_stream.engine.workspace import Workspace
from lpc_stream.estimators.explanation import explain
from lpc_stream.learners.arow import AROW
from lpc_stream.learners.base import Learner
from lpc_stream.learners.blend import Blend, blend_family
from lpc_stream.learners.default import AROW_FAMILY, Family, arow_family
from lpc_stream.learners.river_pairs import RiverLearner
from lpc_stream.settings import Settings, check_positive

# The default weight, which needs no check.
UNIT_WEIGHT = 1.0

# The arguments that may change after learning.
_MUTABLE = {
    *("voting", "search", "coupling", "match_vote", "threshold", "unlisted", "aggregation"),
    *("enrich", "abstain_below", "max_memory", "max_labels"),
}

Example = Mapping[Any, Any] | Array | list[float]
Owner = TypeVar("Owner", bound="StoredEstimator")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


def locked(
    method: Callable[Concatenate[Owner, Arguments], Result],
) -> Callable[Concatenate[Owner, Arguments], Result]:
    """The method has the model to itself. It must not call another that is marked so."""

    @functools.wraps(method)
    def run(self: Owner, /, *arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        return self._engine.call(method, self, *arguments, **named)

    return run


@functools.cache
def _arguments_of(cls: type) -> tuple[str, ...]:
    return tuple(inspect.signature(cls).parameters)


def _unwrapped(learner: Learner | None) -> Any:
    return learner.classifier if isinstance(learner, RiverLearner) else learner


class StoredEstimator(base.Estimator):
    """An estimator around an `Engine`."""

    # What `__init__` builds from the arguments, and a pickle therefore leaves out.
    _derived_attributes: tuple[str, ...] = ("_engine", "_given_learner")
    # The entry points that its methods use.
    _kernels: ClassVar[tuple[Any, ...]] = (run_dict, run_batch, score_dict, score_batch)

    def __init__(
        self,
        new_task: Callable[[], Task],
        learner: Learner | None,
        features: Features | None,
        max_memory: int,
        max_labels: int,
        family: Family = AROW_FAMILY,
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
            settings = learner._get_params()
            del settings["covariance"]
            family, learner = arow_family(**settings), None
        elif isinstance(learner, Blend) and learner.members is None:
            family, learner = blend_family(family), None
        self._engine = engine = Engine(
            Setup(new_task, family, learner, features, int(max_memory), int(max_labels))
        )
        if not (engine.model.state.has_all_pairs() or isinstance(self, base.MultiLabelClassifier)):
            raise ValueError(f"learner is {learner}, which only tags; use AROW('tied') instead")

    @property
    @locked
    def chosen_learner(self) -> Any:
        """The learner in use. With `learner=None` it changes as the stream shows its kind."""
        return _unwrapped(self._engine.model.learner.clone())

    def __getstate__(self) -> dict[str, Any]:
        engine = self._engine
        learned = engine.call(engine.model.export)
        arguments = {name: getattr(self, name) for name in self._get_params()}
        # As they were when the model was built.
        arguments |= {"learner": self._given_learner} if "learner" in arguments else {}
        arguments["features"] = self.features and engine.model.setup.features
        others = {
            name: value
            for name, value in vars(self).items()
            if name not in arguments and name not in self._derived_attributes
        }
        return {"format": FORMAT_VERSION, "arguments": arguments, "others": others, **learned}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = self._open(state)
        self._engine.model.restore(state)

    def _open(self, state: dict[str, Any]) -> dict[str, Any]:
        """Take a stored model's arguments and attributes. Gives its state in today's format."""
        state = migrated(state)
        type(self).__init__(self, **state["arguments"])
        for name, value in state["others"].items():
            if hasattr(self, name):
                raise ValueError(f"the stored attribute {name!r} would replace one of the model's")
            setattr(self, name, value)
        return state

    @property
    def _mutable_attributes(self) -> set[str]:
        return _MUTABLE.intersection(_arguments_of(self._own_class()))

    @classmethod
    def _own_class(cls) -> Any:
        """This package's, beneath any subclass of the user's."""
        return next(each for each in cls.__mro__ if each.__module__.startswith("lpc_stream."))

    def __setattr__(self, name: str, value: Any) -> None:
        """A change of an argument takes effect at once, or is refused."""
        if name in (arguments := _arguments_of(self._own_class())):
            if vars(self).keys() >= {*arguments, "_engine"}:
                self._engine.call(self._change_argument, name, value)
                return
            value = value._frozen() if isinstance(value, Settings) else value
        super().__setattr__(name, value)

    def _change_argument(self, name: str, value: Any) -> None:
        engine, own_class = self._engine, self._own_class()
        arguments = {each: getattr(self, each) for each in _arguments_of(own_class)}
        changed = own_class(**arguments | {name: value})
        if getattr(changed, name) == arguments[name]:
            return
        attributes = {each: vars(changed)[each] for each in (name, *own_class._derived_attributes)}
        del attributes["_engine"]
        is_untrained = not (engine.model.has_labels or engine.model.rows)
        if not (is_untrained or name in self._mutable_attributes):
            raise AttributeError(
                f"{name} cannot change once a model has learned; model.clone({{{name!r}: ...}}) "
                "gives an untrained model with it"
            )
        engine.changes.begin()
        if is_untrained:
            vars(engine.model).update(vars(changed._engine.model))
        else:
            engine.model.adopt_rules(changed._engine.model)
        engine.changes.commit(functools.partial(vars(self).update, attributes))

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """With `include_attributes`, what was learned is kept, and arguments change as if set."""
        fresh = super().clone(new_params)
        if not include_attributes:
            return fresh
        twin = copy.deepcopy(self)
        for name in new_params or ():
            setattr(twin, name, getattr(fresh, name))
        return twin

    def precompile(self) -> None:
        """Compile all that this model may come to need, or load it from the disk cache."""
        compile_ahead(self._engine.model.setup, self._kernels)


class PairwiseEstimator(StoredEstimator):
    """An estimator that has labels, and ranks them."""

    @property
    @locked
    def labels(self) -> list[Any]:
        """The labels learned so far, in the order in which they were first seen."""
        return self._labels()

    def _labels(self, seats: Any = None) -> list[Any]:
        """The user's, among all or among those at some indices."""
        model = self._engine.model
        names = model.labels.names if seats is None else model.labels.at(seats)
        return names[len(model.task.own_labels) :]

    @locked
    def learn_many(self, X: Any, y: Any, w: Any = 1.0, *, n_jobs: int = 1) -> None:
        """Learn the rows in order, exactly as `learn_one` would, or if one is refused, none."""
        batches.learn(self._engine, X, y, w, n_jobs=n_jobs)

    @locked
    def retire(self, label: Hashable) -> None:
        """Forget a label, and free its pairs. If it comes again, it is a new label."""
        engine = self._engine
        check_label(label)
        index = engine.model.labels.indices.get(label, -1)
        if index < len(engine.model.task.own_labels):
            raise ValueError(f"the model has no label {label!r}")
        engine.changes.begin()
        engine.model.retire_label(index)
        engine.changes.commit()

    @locked
    def rank_one(self, x: Example, top: int | None = None, among: Among = None) -> list[Any]:
        """The `top` best labels, or all of them, best first."""
        return self._ranking(self._engine.ask(x, among, self._count_of(top)))

    @locked
    def trace_one(self, x: Example, among: Among = None) -> list[tuple[Any, Any, float]]:
        """The pairs that `predict_one` asks, in order: (a, b, the probability that a beats b)."""
        return self._trace(x, among)[1]

    @locked
    def debug_one(self, x: Example, among: Among = None) -> str:
        """The trace for a reader, with the features that weighed most in each pair."""
        workspace, trace = self._trace(x, among)
        if not workspace.tournament.size:
            return "No label to choose from yet."
        headline = self._headline(self._ranking(workspace))
        return explain(self._engine.model, workspace.row, headline, trace)

    @locked
    def _learn(self, x: Example, y: Any, w: float) -> None:
        """What a shortcut did not."""
        self._engine.learn(x, y, w)
        self._engine.open_shortcut("to_learn")

    @locked
    def _predict(self, x: Example, among: Among) -> list[Any]:
        ranking = self._ranking(self._engine.ask(x, among, ANSWER))
        self._engine.open_shortcut("to_predict")
        return ranking

    @locked
    def _scores(self, x: Example, among: Among) -> dict[Any, float]:
        scores: dict[Any, float] = {}
        self._engine.ask(x, among, 1, scores)
        if scores:
            self._engine.open_shortcut("to_score")
        return scores

    def _count_of(self, top: int | None) -> int:
        if top is not None and (not isinstance(top, numbers.Integral) or top < 0):
            raise ValueError(f"top is {top!r}; pass a whole number of labels, or None for all")
        count = len(self._engine.model.labels.names)
        return count if top is None else min(int(top), count)

    def _headline(self, answer: list[Any]) -> str:
        return f"{answer[0]!r} wins." if answer else "No label is chosen."

    def _ranking(self, workspace: Workspace) -> list[Any]:
        return self._engine.model.labels.at(workspace.ranking())

    def _trace(self, x: Example, among: Among) -> tuple[Workspace, list[Any]]:
        """Vote once to count the pairs, and again to record them."""
        among, engine = list(among) if isinstance(among, Iterator) else among, self._engine
        tournament, names = engine.ask(x, among, ANSWER).tournament, engine.model.labels.names
        tournament.trace = trace = np.zeros((tournament.asked if tournament.size else 0, 3))
        workspace = engine.ask(x, among, ANSWER)
        tournament.trace = np.zeros((0, 3))
        return workspace, [(names[int(a)], names[int(b)], p) for a, b, p in trace.tolist()]
