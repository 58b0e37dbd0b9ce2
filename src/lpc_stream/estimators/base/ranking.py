"""The methods that all label rankers share."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np

from lpc_stream.aggregation.leaderboard import Table
from lpc_stream.aggregation.orderings import partial_order
from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.batch.answers import rankings_like
from lpc_stream.encoding.labels import check_weight
from lpc_stream.engine.batch import passes
from lpc_stream.engine.engine import Among, reusable
from lpc_stream.engine.steps import relate_ranked
from lpc_stream.engine.task import ALL, ANSWER
from lpc_stream.engine.workspace import NO_LABEL
from lpc_stream.estimators.base.labelled import UNIT_WEIGHT, Answering, Example
from lpc_stream.estimators.base.stored import locked
from lpc_stream.learners.ratings.state import RatedState
from lpc_stream.settings import is_probability


class Ranker(Answering):
    _answer_kind = passes.RANKING

    def _unit_test_skips(self) -> set[str]:
        """This check of River's gives a number as the target."""
        return {"check_learn_one_constant"}

    def learn_one(self, x: Example, y: Any, w: float = UNIT_WEIGHT) -> None:
        """Learn one example.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        y
            A list of any of the labels, best first, in which a set is a tie; or `TopK`.
            `PairwiseLabelRanker` also takes `Preferences`.
        w
            The example's weight. A weight of 0 teaches nothing.
        """
        if w is not UNIT_WEIGHT:
            w = check_weight(w)
        learn, labels = self._engine.access.to_learn
        codes = self._engine.model.task.codec.quick_target(labels, y)
        if codes is None or not w or learn(x, codes, w):
            self._learn(x, y, w)

    def predict_one(self, x: Example, among: Among = None) -> list[Any] | None:
        """Predict an example's ranking.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        among
            The labels that take part, or None for all. Unknown ones are passed over.

        Returns
        -------
        list or None
            The labels, best first, or None if no label is known.
        """
        return self._listed(x, among, ANSWER) or None

    def preferences_one(self, x: Example, among: Among = None) -> dict[tuple[Any, Any], float]:
        """Predict the preference of each pair of labels.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        among
            The labels that take part, or None for all. Unknown ones are passed over.

        Returns
        -------
        dict
            `{(a, b): the probability that a comes before b}`, for all pairs both ways round.
        """
        found: dict[tuple[Any, Any], float] = {}
        if self._engine.access.to_compare[0](1, among, x, found, 0.0) >= NO_LABEL:
            return found
        labels, relation = self._relation(x, among)
        rows = zip(labels, relation.tolist(), strict=True)
        return {(a, b): p for a, row in rows for b, p in zip(labels, row, strict=True) if p}

    def partial_order_one(
        self, x: Example, confidence: float = 0.8, among: Among = None
    ) -> set[tuple[Any, Any]]:
        """Predict a partial order, which leaves the doubtful pairs undecided.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        confidence
            The probability that a pair must exceed, from 0.5 to 1. It is raised until the pairs
            have no cycle.
        among
            The labels that take part, or None for all. Unknown ones are passed over.

        Returns
        -------
        set of tuple
            The pairs `(a, b)` in which a comes before b, closed transitively.

        Examples
        --------
        >>> from lpc_stream import PairwiseLabelRanker
        >>> model = PairwiseLabelRanker()
        >>> for _ in range(30):
        ...     model.learn_one({"heat": 30}, ["ice", "juice", "tea"])
        ...     model.learn_one({"heat": 30}, ["juice", "ice", "tea"])
        >>> sorted(model.partial_order_one({"heat": 30}))
        [('ice', 'tea'), ('juice', 'tea')]
        """
        if not isinstance(confidence, numbers.Real) or not 0.5 <= float(confidence) <= 1:
            raise ValueError(f"confidence is {confidence!r}; pass a number from 0.5 to 1")
        labels, relation = self._relation(x, among)
        before, after = partial_order(relation, confidence).nonzero()
        return {(labels[a], labels[b]) for a, b in zip(before, after, strict=True)}

    @locked
    def leaderboard(
        self, x: Example | None = None, confidence: float = 0.95
    ) -> list[dict[str, Any]]:
        """Rate all labels.

        Parameters
        ----------
        x
            An example's features, or None for the ratings over all examples.
        confidence
            The probability that a label's true rating is between its `low` and its `high`.

        Returns
        -------
        list of dict
            Best first: the `label`, its `rating`, `low` and `high`, and its `comparisons` so far.
            Ratings are log-odds with a mean of zero.

        Examples
        --------
        >>> from lpc_stream import PairwiseLabelRanker
        >>> model = PairwiseLabelRanker()
        >>> for _ in range(10):
        ...     model.learn_one({}, ["ada", "bo"])
        ...     model.learn_one({}, ["bo", "cy"])
        >>> [(row["label"], row["comparisons"]) for row in model.leaderboard()]
        [('ada', 10), ('bo', 20), ('cy', 10)]
        """
        if not is_probability(confidence):
            raise ValueError(f"confidence is {confidence!r}; pass a number above 0 and below 1")
        if not (table := self._table(x, None)):
            return []
        labels, counts = self._engine.model.labels, table.model.standings.comparisons
        rows = zip(labels.at(table.labels.tolist()), table.rows(confidence), strict=True)
        return [
            {"label": name, **row, "comparisons": int(counts[labels.parts_of(name)].sum())}
            for name, row in rows
        ]

    @locked
    def next_pair(self, x: Example | None = None, among: Among = None) -> tuple[Any, Any] | None:
        """Choose the two labels whose result would teach the most, above all about the top.

        Parameters
        ----------
        x
            The features of the example that they would be compared on, if any.
        among
            The labels that take part, or None for all. Unknown ones are passed over.

        Returns
        -------
        tuple or None
            Two labels, the higher rated first; or None if fewer than two take part.
        """
        table = self._table(x, reusable(among))
        if not table or len(table.labels) < 2:
            return None
        first, second = self._engine.model.labels.at(table.next_pair())
        return first, second

    def _table(self, x: Example | None, among: Among) -> Table | None:
        engine, model = self._engine, self._engine.model
        if not isinstance(model.state, RatedState):
            raise ValueError(
                "this ranker has no ratings, as it was given a learner or was stored in format 1 "
                "or 2; train a new one with the default learner"
            )
        if x is not None:
            engine.ask(x, among, 0)
        names = dict.fromkeys(model.labels.at(engine.candidates(among)))
        parts = list(map(model.labels.parts_of, names))
        return Table.of(model.state.ratings, parts, x is not None) if parts else None

    def _answers_like(self, X: Any, indices: Array) -> Any:
        return rankings_like(X, indices, self._engine.model.labels.names)

    @locked
    def _relation(self, x: Example, among: Among) -> tuple[list[Any], Array]:
        """The candidates, and the matrix of r(i, j), with 0 on its diagonal."""
        model = self._engine.model
        workspace = self._engine.ask(x, among, ALL if model.labels.merged else 1)
        if size := workspace.tournament.size:
            workspace.reserve_relation(size)
            model.kernels[relate_ranked](model.state, workspace)
        if not model.labels.merged:
            self._engine.open_fast_path("to_compare")
        candidates = workspace.tournament.candidates()
        losses = workspace.relation.losses[:size, :size]
        if model.labels.merged:
            # A merged label has the preferences of its best-ranked part.
            best = sorted(workspace.ranking(), key=model.task.merges.first_of)
            places = np.searchsorted(candidates, best)
            losses = losses[np.ix_(places, places)]
        return list(dict.fromkeys(model.labels.at(candidates))), losses.T.copy()

    def _headline(self, answer: list[Any]) -> str:
        return f"Ranking: {answer}."
