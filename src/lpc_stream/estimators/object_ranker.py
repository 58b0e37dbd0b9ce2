"""Ranking candidates that have features of their own, and change from query to query."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from lpc_stream.aggregation.voting import logit_of
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import struct
from lpc_stream.encoding.batch.batch import Batch
from lpc_stream.encoding.batch.cells import Cells
from lpc_stream.encoding.features import Features
from lpc_stream.encoding.labels import check_weight
from lpc_stream.encoding.names import CATEGORY, PAIR, PIECE, export_name, kind_of
from lpc_stream.encoding.vocabulary.flattener import FlatRow, Lengths, check_lengths
from lpc_stream.engine.batch import batches, passes
from lpc_stream.engine.workspace import Workspace
from lpc_stream.estimators.base import Example, StoredEstimator, locked
from lpc_stream.estimators.classifier import ClassTask
from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.preferences.targets import pairs_of, read_ranking

# The one pair: is the first of two candidates better, or the second?
_FIRST, _SECOND = range(2)
# Products and differences of values up to this size stay finite.
_LARGEST = 1e150

Candidates = Mapping[Any, Example]


@struct
class DifferenceTask(ClassTask):
    hidden_labels = (_FIRST, _SECOND)

    @method
    def score(self, learner: LearnerState, workspace: Workspace) -> None:
        workspace.coupling.probabilities[0] = logit_of(learner, workspace.row, _FIRST, _SECOND)


class ObjectRanker(StoredEstimator):
    """One model compares φ(a) − φ(b), so it ranks candidates that it has never seen.

    `x` is `{candidate: its features}`. φ is those features, and their products with the features
    of an optional `context`. A target is a ranking of candidates, as for `PairwiseLabelRanker`.

    Parameters
    ----------
    learner, max_memory
        As for `PairwiseClassifier`.
    features
        How to read the features of the candidates and of the context.

    Examples
    --------
    >>> from lpc_stream import ObjectRanker
    >>> model = ObjectRanker()
    >>> offers = {"a": {"price": 9}, "b": {"price": 3}, "c": {"price": 5}}
    >>> for _ in range(5):
    ...     model.learn_one(offers, ["b", "c", "a"])
    >>> model.predict_one({"x": {"price": 70}, "y": {"price": 68}})
    ['y', 'x']
    """

    def __init__(
        self,
        learner: Learner | None = None,
        *,
        features: Features | None = None,
        max_memory: int = 1 << 30,
    ) -> None:
        super().__init__(DifferenceTask, learner, features, max_memory, 1)
        del self.max_labels
        if features and features.absent != "zero":
            raise ValueError(
                "ObjectRanker reads an absent feature as 0; pass None if it is unknown"
            )
        self.learner = learner

    @locked
    def learn_one(
        self, x: Candidates, y: Any, w: float = 1.0, context: Example | None = None
    ) -> None:
        """Learn every preference that a ranking of candidates holds.

        Parameters
        ----------
        x
            `{candidate: its features}`, with the features as a dict.
        y
            A list of any of the candidates, best first, in which a set is a tie; or `TopK`; or
            `Preferences`.
        w
            The weight of each preference. A weight of 0 teaches nothing.
        context
            The features of the query, as a dict. Each is multiplied with each of a candidate's.
        """
        w, target = check_weight(w), read_ranking(y)
        names, matrix, lengths = self._describe(x, context)
        places = {candidate: place for place, candidate in enumerate(x)}
        if strangers := [candidate for candidate in target.labels if candidate not in places]:
            raise ValueError(f"the ranking names {strangers[0]!r}, which is not a candidate in x")
        pairs = np.array(
            [(places[a], places[b]) for a, b in pairs_of(target, places)], int
        ).reshape(-1, 2)
        # Taking turns keeps the mean difference near 0, and the constant out of it.
        sides = (self._engine.model.rows + np.arange(len(pairs))) % 2
        pairs[sides == _SECOND] = pairs[sides == _SECOND, ::-1]
        differences = self._batch(names, matrix[pairs[:, 0]] - matrix[pairs[:, 1]], lengths)
        batches.learn(self._engine, differences, sides, w)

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
        names, matrix, lengths = self._describe(x, context)
        values = np.ma.masked_invalid(matrix.toarray())
        centred = (values - values.mean(axis=0)).filled(0) if values.size else values.data
        batch = self._batch(names, centred, lengths)
        scores = batches.answer(self._engine, batch, None, passes.SCORE)
        return dict(zip(x, scores[:, 0].tolist(), strict=True))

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

    def _describe(self, x: Candidates, context: Example | None) -> tuple[list[Any], Any, Lengths]:
        """φ, as the names of its columns and a sparse matrix; and the lengths of its vectors."""
        from scipy import sparse

        if not isinstance(x, Mapping):
            raise TypeError(f"x is a {type(x).__name__}; pass a dict {{candidate: its features}}")
        lengths: Lengths = {}
        situation = self._flatten("the context", {} if context is None else context, {})
        rows = [
            self._flatten(f"candidate {name!r}", features, lengths) for name, features in x.items()
        ]
        for row in rows:
            both = itertools.product(_without_ngrams(situation), _without_ngrams(row))
            row.update({(c, f): a * b for (c, a), (f, b) in both})
        places: dict[Any, int] = {}
        columns = [places.setdefault(name, len(places)) for row in rows for name in row]
        values = [value for row in rows for value in row.values()]
        starts = np.cumsum([0, *map(len, rows)])
        matrix = sparse.csr_array((values, columns, starts), (len(rows), len(places)), dtype=float)
        return list(places), matrix, lengths

    def _flatten(self, what: str, features: Example, lengths: Lengths) -> FlatRow:
        try:
            if not isinstance(features, Mapping):
                raise TypeError(f"its features are a {type(features).__name__}; pass a dict")
            its_lengths: Lengths = {}
            row = self._engine.model.flattener.flatten(features, its_lengths)
            check_lengths(lengths, its_lengths)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{what}: {error}") from None
        lengths |= its_lengths
        return {
            name: 1.0 if kind_of(name) > CATEGORY else min(max(value, -_LARGEST), _LARGEST)
            for name, value in row.items()
        }

    def _batch(self, names: list[Any], matrix: Any, lengths: Lengths) -> Batch:
        from scipy import sparse

        entries = sparse.coo_array(matrix)
        cells = Cells(entries.shape[0], self._engine.model.flattener)
        cells.add_numbers(names, entries.row.astype(int), entries.col, entries.data)
        batch = cells.to_batch()
        batch.omits_zeros, batch.lengths = True, lengths
        return batch


def _without_ngrams(row: FlatRow) -> list[tuple[Any, float]]:
    """Their products would be too many."""
    return [(export_name(n), v) for n, v in row.items() if kind_of(n) not in (PAIR, PIECE)]
