"""The bases of this package's estimators: common arguments and queries, and pickling."""

from __future__ import annotations

import copy
import functools
import inspect
import numbers
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import numpy as np
from river import base

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.batch.answers import table_like
from lpc_stream.encoding.batch.header import Header
from lpc_stream.encoding.features import Features
from lpc_stream.encoding.labels import check_label
from lpc_stream.engine import storing
from lpc_stream.engine.batch import batches, passes
from lpc_stream.engine.compiling import compile_shared
from lpc_stream.engine.engine import Among, Engine, reusable
from lpc_stream.engine.formats import FORMAT_VERSION, migrated
from lpc_stream.engine.model import Setup
from lpc_stream.engine.task import ANSWER, Task
from lpc_stream.engine.workspace import Workspace
from lpc_stream.estimators.contents import Contents
from lpc_stream.estimators.explanation import describe_winner, explain_winner
from lpc_stream.learners.arow import AROW
from lpc_stream.learners.base import Learner
from lpc_stream.learners.blend import Blend, blend_family
from lpc_stream.learners.families import DEFAULT_FAMILY, Family, arow_family
from lpc_stream.learners.ratings import Rated
from lpc_stream.learners.river_pairs import RiverLearner
from lpc_stream.settings import Settings, check_positive

# The default weight, which needs no check.
UNIT_WEIGHT = 1.0

# The arguments that may change after learning.
_MUTABLE = {
    *("voting", "search", "coupling", "match_vote", "threshold", "unlisted", "aggregation"),
    *("enrich", "abstain_below", "precision", "min_tags", "ties", "max_memory", "max_labels"),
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
        """A copy of the settings of the learner in use.

        With `learner=None` it may change as the model sees more of the stream.
        """
        return _unwrapped(self._engine.model.learner.clone())

    def __getstate__(self) -> dict[str, Any]:
        return self._state(for_predicting=False)

    def _state(self, for_predicting: bool) -> dict[str, Any]:
        engine = self._engine
        learned = engine.call(storing.export, engine.model, for_predicting)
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
        storing.restore(self._engine.model, state)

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
            engine.model.adopt_rules(changed._engine.model)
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


class PairwiseEstimator(StoredEstimator):
    """An estimator that has labels, and ranks them."""

    @property
    @locked
    def labels(self) -> list[Any]:
        """The labels learned so far, as a list.

        They are sorted, or if they cannot be compared, in the order first seen. Grades are in their
        own order. A tagger starts with the columns of any matrix that it learned.
        """
        return list(self._engine.model.labels.listed)

    @locked
    def learn_many(self, X: Any, y: Any, w: Any = 1.0, *, n_jobs: int = 1) -> None:
        """Learn the rows in order, exactly as `learn_one` would.

        If a row is refused, the error names it, and no row is learned.

        Parameters
        ----------
        X
            The rows: a frame, a 2-D array, a sparse matrix or a list of dicts.
        y
            A target for each row, as for `learn_one`. A tagger also takes a frame or matrix with a
            column for each tag, and a label ranker a frame with a column of places for each label.
        w
            One weight for all rows, or one for each. A weight of 0 skips its row.
        n_jobs
            The number of threads, or -1 for one on each core. Learning that cannot be shared out
            uses one. The result is the same for any number.
        """
        batches.learn(self._engine, X, y, w, n_jobs=n_jobs)

    @locked
    def retire(self, label: Hashable) -> None:
        """Forget a label, and free its pairs.

        Parameters
        ----------
        label
            One of `labels`. If it comes again as a true or preferred label, it is a new one.
        """
        self._give_models(label)
        self._engine.changes.begin()
        self._engine.model.retire_label(label)
        self._engine.changes.commit()

    @locked
    def rename(self, old: Hashable, new: Hashable) -> None:
        """Give a label a new name, and keep all that was learned.

        Grades, the nodes of a tree and the rows of an output code cannot be renamed.

        Parameters
        ----------
        old
            One of `labels`. Later examples with this name count for the new one.
        new
            A name that is not among `labels`.
        """
        self._give_models(old)
        check_label(new)
        if new != old and new in self._engine.model.labels.listed:
            raise ValueError(
                f"the model has a label {new!r} already; to join the two, use "
                f"merge({old!r}, into={new!r})"
            )
        self._relabel(old, new)

    @locked
    def merge(self, label: Hashable, into: Hashable) -> None:
        """Join two labels, so that the answer is `into` wherever it would have been either.

        Both keep their weights, so no memory is freed. Grades, the nodes of a tree and the rows of
        an output code cannot be merged.

        Parameters
        ----------
        label
            One of `labels`. Later examples with this name count for `into`.
        into
            The one of `labels` whose name stays.
        """
        self._give_models(label)
        self._give_models(into, f"; to give {label!r} that name, use rename")
        self._relabel(label, self._engine.model.labels.present_name(into))

    def _give_models(self, label: Hashable, advice: str = "") -> None:
        """Check that a label is listed. A column that was never relevant has no models yet."""
        check_label(label)
        labels = self._engine.model.labels
        if label in labels.former:
            advice = f"; it is now called {labels.present_name(label)!r}"
        if label not in labels.listed:
            raise ValueError(f"the model has no label {label!r}{advice}")
        self._engine.add_labels([label])

    def _relabel(self, old: Hashable, new: Hashable) -> None:
        engine = self._engine
        if argument := engine.model.task.fixed_names:
            raise ValueError(
                f"the labels of a {type(self).__name__} belong to its {argument}, so they cannot "
                "be renamed or merged"
            )
        engine.changes.begin()
        engine.model.relabel(engine.model.labels.renamed(old, new))
        engine.changes.commit()

    @locked
    def rank_one(self, x: Example, top: int | None = None, among: Among = None) -> list[Any]:
        """Rank the labels for an example.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        top
            How many labels to return, or None for all.
        among
            The labels that take part, or None for all. Unknown ones are passed over.

        Returns
        -------
        list
            The labels, best first.
        """
        return self._ranking(self._engine.ask(x, among, self._count_of(top)))

    @locked
    def trace_one(self, x: Example, among: Among = None) -> list[tuple[Any, Any, float]]:
        """List the pairs that `predict_one` asks.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        among
            The labels that take part, or None for all. Unknown ones are passed over.

        Returns
        -------
        list of tuple
            `(a, b, the probability that a beats b)`, in the order asked. A tagger's neutral label
            is shown as None.
        """
        among, engine = reusable(among), self._engine
        # One vote counts the pairs, and another records them.
        tournament, names = engine.ask(x, among, ANSWER).tournament, engine.model.labels.names
        tournament.trace = trace = np.zeros((tournament.asked if tournament.size else 0, 3))
        engine.ask(x, among, ANSWER)
        tournament.trace = np.zeros((0, 3))
        return [(names[int(a)], names[int(b)], p) for a, b, p in trace.tolist()]

    @locked
    def explain_one(self, x: Example, among: Among = None) -> dict[str, Any] | None:
        """Explain why the best label beats the second.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        among
            The labels that take part, or None for all. Unknown ones are passed over.

        Returns
        -------
        dict or None
            The `winner`, the `runner_up`, and their pair's `probability` and `margin`, in log-odds.
            `features` has each word's or column's part of the margin, the largest first, and `rest`
            is what no feature's weight accounts for. None if no label is known.

        Examples
        --------
        >>> from lpc_stream import PairwiseClassifier
        >>> model = PairwiseClassifier()
        >>> model.learn_many([{"kg": 30}, {"kg": 4}] * 10, ["dog", "cat"] * 10)
        >>> found = model.explain_one({"kg": 28})
        >>> found["winner"], found["runner_up"]
        ('dog', 'cat')
        >>> list(found)
        ['winner', 'runner_up', 'probability', 'margin', 'features', 'rest']
        """
        return explain_winner(self._engine, x, among)

    @locked
    def debug_one(self, x: Example, among: Among = None) -> str:
        """Give what `explain_one` finds as text.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        among
            The labels that take part, or None for all. Unknown ones are passed over.

        Returns
        -------
        str
            The answer, the learner and the features that weighed most, in at most 30 lines.
        """
        among, engine = reusable(among), self._engine
        headline = self._headline(self._ranking(engine.ask(x, among, ANSWER)))
        return describe_winner(engine.model, headline, explain_winner(engine, x, among))

    @locked
    def _learn(self, x: Example, y: Any, w: float) -> None:
        """Learn an example that the lock-free path declined."""
        self._engine.learn(x, y, w)
        self._engine.open_fast_path("to_learn")

    @locked
    def _predict(self, x: Example, among: Among) -> list[Any]:
        ranking = self._ranking(self._engine.ask(x, among, ANSWER))
        self._engine.open_fast_path("to_predict")
        return ranking

    @locked
    def _scores(self, x: Example, among: Among) -> dict[Any, float]:
        among, engine = reusable(among), self._engine
        scores: dict[Any, float] = {}
        engine.ask(x, among, 1, scores)
        if scores:
            engine.open_fast_path("to_score")
        return {label: scores[label] for label in engine.model.labels.listed_among(among)}

    def _score_table(
        self,
        X: Any,
        among: Among,
        n_jobs: int,
        columns: list[Any] | None = None,
        link: Callable[[Array], Array] = np.asarray,
    ) -> Any:
        """A column of scores for each label, through a `link`; of 0 if the label has no models."""
        among, engine, labels = reusable(among), self._engine, self._engine.model.labels
        scores = link(batches.answer(engine, X, among, passes.SCORES, n_jobs))
        columns = labels.listed_among(among) if columns is None else columns
        places = {
            index: place for place, index in enumerate(engine.candidates(among)[labels.hidden :])
        }
        sources = np.array([places.get(labels.indices.get(name, -1), -1) for name in columns], int)
        table = scores.take(sources, axis=1) if places else np.zeros((len(scores), len(columns)))
        table[:, sources < 0] = 0
        return table_like(X, table, columns)

    def _take_columns(self, names: Sequence[Hashable], tags: Sequence[Hashable]) -> None:
        """As if it had learned frames with these."""
        model = self._engine.model
        model.take_header(Header.of(names, ()))
        model.labels = model.labels.with_columns(tags)

    def _count_of(self, top: int | None) -> int:
        if top is not None and (not isinstance(top, numbers.Integral) or top < 0):
            raise ValueError(f"top is {top!r}; pass a whole number of labels, or None for all")
        count = len(self._engine.model.labels.names)
        return count if top is None else min(int(top), count)

    def _headline(self, answer: list[Any]) -> str:
        return f"{answer[0]!r} wins." if answer else "Too unsure to answer."

    def _ranking(self, workspace: Workspace) -> list[Any]:
        return self._engine.model.labels.at(workspace.ranking())
