"""The base of all estimators: their arguments, their lock, and pickling."""

from __future__ import annotations

import copy
import functools
import inspect
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from river import base

from lpc_stream.encoding.features import Features
from lpc_stream.engine import storing
from lpc_stream.engine.compiling import compile_shared
from lpc_stream.engine.engine import Engine
from lpc_stream.engine.model import Setup
from lpc_stream.engine.task import Task
from lpc_stream.estimators.contents import Contents
from lpc_stream.learners.arow import AROW
from lpc_stream.learners.base import Learner
from lpc_stream.learners.blend import Blend, blend_family
from lpc_stream.learners.families import DEFAULT_FAMILY, Family, arow_family
from lpc_stream.learners.ratings import Rated
from lpc_stream.learners.river_pairs import RiverLearner
from lpc_stream.pipelines import last_step
from lpc_stream.settings import Settings, check_positive

# The arguments that may change after learning.
_MUTABLE = {
    *("voting", "search", "coupling", "match_vote", "threshold", "unlisted", "aggregation"),
    *("enrich", "abstain_below", "precision", "min_tags", "ties", "max_memory", "max_labels"),
}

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


def unwrapped(learner: Learner | None) -> Any:
    if isinstance(learner, Rated):
        return learner.correction
    return learner.classifier if isinstance(learner, RiverLearner) else learner


class StoredEstimator(base.Estimator):
    """An estimator around an `Engine`."""

    # What `__init__` builds from the arguments, and a pickle therefore leaves out.
    _derived_attributes: tuple[str, ...] = ("_engine", "_given_learner")

    def __init__(
        self,
        new_task: Callable[[], Task],
        learner: Learner | None,
        features: Features | None,
        max_memory: int,
        max_labels: int,
        family: Family = DEFAULT_FAMILY,
    ) -> None:
        if isinstance(last_step(learner), base.Classifier):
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
        self._given_learner = unwrapped(learner)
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
        """A copy of the settings of the learner in use.

        With `learner=None` it may change as the model sees more of the stream.
        """
        return unwrapped(self._engine.model.learner.clone())

    def __getstate__(self) -> dict[str, Any]:
        return self._engine.call(self._state, for_predicting=False)

    def _state(self, for_predicting: bool) -> dict[str, Any]:
        engine = self._engine
        # The command notes a file's columns on the model.
        columns = getattr(self, "_columns", {}).get("kinds", ())
        learned = storing.export(engine.model, for_predicting, columns)
        arguments = {name: getattr(self, name) for name in self._get_params()}
        # As they were when the model was built.
        arguments |= {"learner": self._given_learner} if "learner" in arguments else {}
        arguments["features"] = self.features and engine.model.setup.features
        others = {
            name: value
            for name, value in vars(self).items()
            if name not in arguments and name not in self._derived_attributes
        }
        return dict(format=storing.FORMAT_VERSION, arguments=arguments, others=others, **learned)

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = self._open(state)
        storing.restore(self._engine.model, state)

    def __copy__(self) -> Self:
        return self._restored(*self._state_and_examples())

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        state, kept = self._state_and_examples()
        return self._restored(copy.deepcopy(state, memo), kept)

    @locked
    def _state_and_examples(self) -> tuple[dict[str, Any], dict[str, Any] | None]:
        """Unlike a pickle, a copy has the examples of the warm-up, and so goes on exactly."""
        return self._state(for_predicting=False), self._engine.model.kept_examples()

    @classmethod
    def _restored(cls, state: dict[str, Any], kept: dict[str, Any] | None) -> Self:
        twin = cls.__new__(cls)
        twin.__setstate__(state)
        if kept:
            twin._engine.model.resume_warm_up(kept)
        return twin

    def _open(self, state: dict[str, Any]) -> dict[str, Any]:
        """Take a stored model's arguments and attributes. Gives its state in today's format."""
        if (version := state["format"]) > storing.FORMAT_VERSION:
            raise ValueError(f"this model cannot be opened: {storing.newer_format(version)}")
        type(self).__init__(self, **state["arguments"])
        for name, value in state["others"].items():
            if hasattr(self, name):
                raise ValueError(f"the stored attribute {name!r} would replace one of the model's")
            setattr(self, name, value)
        return self._migrated(state)

    def _migrated(self, state: dict[str, Any]) -> dict[str, Any]:
        """Set by `persistence.migrations`, which this layer cannot import."""
        raise NotImplementedError

    @property
    def _mutable_attributes(self) -> set[str]:
        return _MUTABLE.intersection(_arguments_of(self._base_class()))

    @classmethod
    def _base_class(cls) -> Any:
        """This package's, beneath any subclass of the user's."""
        return next(each for each in cls.__mro__ if each.__module__.startswith("lpc_stream."))

    def __setattr__(self, name: str, value: Any) -> None:
        """A change of an argument takes effect at once, or is refused."""
        if name in (arguments := _arguments_of(self._base_class())):
            if vars(self).keys() >= {*arguments, "_engine"}:
                self._engine.call(self._change_argument, name, value)
                return
            value = value._frozen() if isinstance(value, Settings) else value
        super().__setattr__(name, value)

    def _rebuilt(self, arguments: dict[str, Any]) -> Any:
        """An untrained model whose rules this one can take over."""
        return self._base_class()(**arguments)

    def _change_argument(self, name: str, value: Any) -> None:
        engine, base_class = self._engine, self._base_class()
        arguments = {each: getattr(self, each) for each in _arguments_of(base_class)}
        changed = self._rebuilt(arguments | {name: value})
        if getattr(changed, name) == arguments[name]:
            return
        attributes = {each: vars(changed)[each] for each in (name, *base_class._derived_attributes)}
        del attributes["_engine"]
        is_untrained = not (engine.model.has_labels or engine.model.rows)
        if not (is_untrained or name in self._mutable_attributes):
            raise AttributeError(
                f"{name} cannot change once a model has learned; model.clone({{{name!r}: ...}}) "
                "gives an untrained model with it"
            )
        count = len(engine.model.labels.names) - engine.model.labels.hidden
        if name == "max_labels" and value < count:
            raise ValueError(
                f"max_labels is {value!r}, but the model has {count:,} labels; retire some first"
            )
        engine.changes.begin()
        if is_untrained:
            vars(engine.model).update(vars(changed._engine.model))
        else:
            engine.model.adopt_rules(changed._engine.model, name != "unlisted")
        engine.changes.commit(functools.partial(vars(self).update, attributes))

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """Make a new model with the same arguments.

        Parameters
        ----------
        new_params
            The arguments to change, by name.
        include_attributes
            Keep what was learned. `new_params` are then set as on a trained model, which refuses
            those that its weights depend on, such as `learner`.

        Returns
        -------
        estimator
            The new model, which is untrained unless `include_attributes` is set.
        """
        fresh = super().clone(new_params)
        if not include_attributes:
            return fresh
        twin = copy.deepcopy(self)
        for name in new_params or ():
            setattr(twin, name, getattr(fresh, name))
        return twin

    def precompile(self) -> None:
        """Compile all that this model may come to need, or load it from the disk cache.

        Call it as a service starts, so that no later call waits for the compiler.
        """
        compile_shared()
        for unit in Contents(self).units():
            unit.compile()
