"""Ranking candidates that have features of their own, and change from query to query."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.batch.answers import column_like, read_weights
from lpc_stream.encoding.batch.frames import read_column
from lpc_stream.encoding.context import NO_CONTEXT, read_context
from lpc_stream.encoding.features import Features
from lpc_stream.encoding.labels import check_weight
from lpc_stream.encoding.values import CategoryValue
from lpc_stream.engine.batch import batches, passes
from lpc_stream.engine.engine import Engine
from lpc_stream.engine.task import ANSWER
from lpc_stream.engine.workspace import NO_LABEL
from lpc_stream.estimators.base.inspectable import Inspectable
from lpc_stream.estimators.base.labelled import Example
from lpc_stream.estimators.base.stored import locked
from lpc_stream.estimators.object_ranker.differences import Candidates, Differences, DifferenceTask
from lpc_stream.estimators.object_ranker.query_task import QueryTask
from lpc_stream.learners.base import Learner
from lpc_stream.learners.queries import QUERY_FAMILY
from lpc_stream.learners.queries.state import QueryState
from lpc_stream.preferences.queries import (
    PLACE,
    check_candidates,
    code_queries,
    code_query,
    read_graded,
)
from lpc_stream.settings import check_choice

_NAME = "(name)"
# A candidate's features, the codes of its target, and its weight.
_Row = tuple[Any, tuple[int, ...], float]


class ObjectRanker(Inspectable):
    """It scores each candidate by its features, so it ranks candidates that it has never seen.

    `x` is `{candidate: its features}`. The score also has the products of those features with the
    features of an optional `context`. A target is `{candidate: grade}`, or a ranking of candidates
    as for `PairwiseLabelRanker`.

    Parameters
    ----------
    learner
        None, or one of `lpc_stream.learners`. That then learns the difference of each pair of
        candidates, which is far slower, and has no batch methods and no draws.
    names
        Whether a candidate's name is one more of its features, so that each name earns a rating.
    ties
        As for `PairwiseLabelRanker`.
    features
        How to read the features of the candidates and of the context.
    max_memory
        As for `PairwiseClassifier`.

    Examples
    --------
    >>> from lpc_stream import ObjectRanker
    >>> model = ObjectRanker()
    >>> offers = {"a": {"price": 9}, "b": {"price": 3}, "c": {"price": 5}}
    >>> for _ in range(5):
    ...     model.learn_one(offers, {"a": 0, "b": 2, "c": 1})
    >>> model.predict_one({"x": {"price": 70}, "y": {"price": 68}})
    ['y', 'x']
    """

    def __init__(
        self,
        learner: Learner | None = None,
        *,
        names: bool = False,
        ties: Literal["ignore", "draw"] = "ignore",
        features: Features | None = None,
        max_memory: int = 1 << 30,
    ) -> None:
        check_choice("names", names, False, True)
        check_choice("ties", ties, "ignore", "draw")
        if learner is None:
            new_task = functools.partial(QueryTask, has_draws=ties == "draw")
            super().__init__(new_task, None, features, max_memory, 1, QUERY_FAMILY)
        else:
            super().__init__(DifferenceTask, learner, features, max_memory, 1)
            if ties == "draw":
                raise _needs_default("learn from draws")
            if features and features.absent != "zero":
                raise _needs_default("take an absent feature for unknown")
        del self.max_labels
        self.learner = learner
        self.names = names
        self.ties = ties

    def _unit_test_skips(self) -> set[str]:
        """These checks of River's give a number as the target, or take a row for a whole query."""
        return {
            "check_learn_one_constant",
            "check_learn_many_matches_learn_one",
            "check_predict_many_matches_predict_one",
        }

    def _rebuilt(self, arguments: dict[str, Any]) -> Any:
        """A trained model keeps its task."""
        changed, model = super()._rebuilt(arguments), self._engine.model
        if model.rows and changed._scorer and not self._scorer:
            if changed.ties == "draw":
                raise _needs_default("learn from draws")
            setup = changed._engine.model.setup._replace(new_task=DifferenceTask)
            changed._engine = Engine(setup._replace(family=model.setup.family))
        return changed

    @property
    def _scorer(self) -> QueryState | None:
        state = self._engine.model.state
        return state if isinstance(state, QueryState) else None

    @locked
    def learn_one(
        self, x: Candidates, y: Any, w: float = 1.0, context: Example | None = None
    ) -> None:
        """Learn one query.

        Parameters
        ----------
        x
            `{candidate: its features}`, with the features as a dict.
        y
            `{candidate: grade}`, where higher is better; or a list of candidates, best first, in
            which a set is a tie; or `TopK`; or `Preferences`. It need not name every candidate.
        w
            The query's weight. A weight of 0 teaches nothing.
        context
            The features of the query, as a dict. Each is multiplied with each of a candidate's.
        """
        w, x, engine = check_weight(w), self._described(x), self._engine
        if not self._scorer:
            check_candidates((target := read_graded(y)).labels, x)
            Differences(engine).learn(x, target, w, context)
            return
        targets = code_query(y, x, self._context(context))
        engine.model.check_can_learn()
        # Nothing is learned until every candidate has proved readable, and their vectors alike.
        if not self._ask_each(x, 0, []):
            batches.read(engine, list(x.values()))
        named = engine.model.matcher.named
        rows = [(named(x[name]), codes, w) for name, codes in targets.items()] if w else []
        _keep_queries_whole(engine, len(rows), rows.__getitem__)
        learn = engine.shortcut(is_learning=True)
        for row in rows:
            if learn(ANSWER, None, *row):
                engine.learn_coded(*row, watches=False)
                learn = engine.shortcut(is_learning=True)

    @locked
    def learn_many(self, X: Any, y: Any, w: Any = 1.0, *, query: Any) -> None:
        """Learn queries in order, exactly as `learn_one` would.

        If a row is refused, the error names it, and no row is learned.

        Parameters
        ----------
        X
            A row for each candidate: a frame, a 2-D array, a sparse matrix or a list of dicts.
        y
            Each row's grade, where higher is better. A row whose grade is unknown is skipped.
        w
            One weight for all rows, or one for each. A weight of 0 skips its row.
        query
            The id of each row's query. The rows of one query must stand together.
        """
        if not self._scorer:
            raise _needs_default("take batches")
        batch = batches.read(self._engine, X)
        grades, ids = read_column("y", y, batch.rows), read_column("query", query, batch.rows)
        targets, firsts = code_queries(grades, ids, weights := read_weights(w, batch.rows))
        taught = np.flatnonzero(weights)

        def row_at(place: int) -> _Row:
            index = int(taught[place])
            return batch.example(index), targets.code_of(index), float(weights[index])

        _keep_queries_whole(self._engine, len(taught), row_at)
        try:
            batches.learn(self._engine, batch, targets, weights)
        except BaseException as error:
            if rows := getattr(error, "rows_learned", 0):
                batches.note_rows_learned(
                    error, int(firsts[firsts >= rows].min(initial=batch.rows))
                )
            raise

    @locked
    def score_one(self, x: Candidates, context: Example | None = None) -> dict[Any, float]:
        """Score the candidates.

        Parameters
        ----------
        x
            `{candidate: its features}`, with the features as a dict.
        context
            The features of the query, as a dict. Each is multiplied with each of a candidate's.

        Returns
        -------
        dict
            Each candidate's log-odds of beating the average of these candidates.
        """
        x = self._described(x)
        scores = (self._scores if self._scorer else Differences(self._engine).scores)(x, context)
        return dict(zip(x, scores, strict=True))

    def predict_one(self, x: Candidates, context: Example | None = None) -> list[Any]:
        """Rank the candidates.

        Parameters
        ----------
        x
            `{candidate: its features}`, with the features as a dict.
        context
            The features of the query, as a dict. Each is multiplied with each of a candidate's.

        Returns
        -------
        list
            The candidates, best first. Equal ones keep their order.
        """
        scores = self.score_one(x, context)
        return sorted(scores, key=scores.__getitem__, reverse=True)

    @locked
    def predict_many(self, X: Any, *, n_jobs: int = 1) -> Any:
        """Score many candidates, of any queries.

        Parameters
        ----------
        X
            A row for each candidate: a frame, a 2-D array, a sparse matrix or a list of dicts.
        n_jobs
            The number of threads, or -1 for one on each core.

        Returns
        -------
        Series or array
            A score for each row. The difference of two is the log-odds that the first is better.
            It is a Series if `X` is a frame.
        """
        if not (scorer := self._scorer):
            raise _needs_default("take batches")
        scorer.ask_with(NO_CONTEXT)
        return column_like(X, batches.answer(self._engine, X, None, passes.SCORE, n_jobs)[:, 0])

    def _influence(self) -> Any:
        if not self._scorer:
            raise NotImplementedError(*_needs_default("show what its columns do").args)
        self._scorer.ask_with(NO_CONTEXT)
        return super()._influence()

    def _described(self, x: Candidates) -> Candidates:
        if not isinstance(x, Mapping):
            raise TypeError(f"x is a {type(x).__name__}; pass a dict {{candidate: its features}}")
        for name, features in () if {dict}.issuperset(map(type, x.values())) else x.items():
            if not isinstance(features, Mapping):
                kind = type(features).__name__
                raise TypeError(f"candidate {name!r}: its features are a {kind}; pass a dict")
        if not self.names:
            return x
        return {name: {**row, _NAME: CategoryValue(name)} for name, row in x.items()}

    def _context(self, context: Example | None) -> Array:
        try:
            return read_context(self._engine.model.flattener, context)
        except (TypeError, ValueError) as error:
            raise type(error)(f"the context: {error}") from None

    def _scores(self, x: Candidates, context: Example | None) -> list[float]:
        scores, scorer = list[float](), self._scorer
        assert scorer is not None
        scorer.ask_with(self._context(context))
        self._ask_each(x, 1, scores)
        mean = sum(scores) / max(len(x), 1)
        return [score - mean for score in scores]

    def _ask_each(self, x: Candidates, top: int, scores: list[float]) -> bool:
        """Gives whether the kernel could read them all by itself."""
        engine, ask, are_plain = self._engine, self._engine.shortcut(is_learning=False), True
        for name, features in x.items():
            if ask(top, None, features, scores, 0.0) < NO_LABEL:
                try:
                    engine.ask(features, None, top, scores)
                except (TypeError, ValueError) as error:
                    raise type(error)(f"candidate {name!r}: {error}") from None
                ask, are_plain = engine.shortcut(is_learning=False), False
        return are_plain


def _keep_queries_whole(engine: Engine, count: int, row_at: Callable[[int], _Row]) -> None:
    """Call it before learning `count` rows. If an exception cuts a query, its rest is learned."""
    before = engine.model.rows

    def learn_remainder() -> None:
        while (done := engine.model.rows - before) < count and (row := row_at(done))[1][PLACE]:
            engine.learn_coded(*row, watches=False)

    engine.remainder = learn_remainder


def _needs_default(action: str) -> ValueError:
    return ValueError(
        f"this ranker cannot {action}, as it was given a learner or was stored in format 1 or 2; "
        "train a new one with the default learner"
    )
