"""Ranking objects with a learner of classes: one pair learns φ(a) − φ(b), which Python builds."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from lpc_stream.aggregation.voting import logit_of
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.encoding.batch.batch import Batch
from lpc_stream.encoding.batch.containers import from_dicts, records_of
from lpc_stream.encoding.names import CATEGORY, PAIR, PIECE, export_name, is_term, kind_of
from lpc_stream.encoding.text.digests import sealed_row
from lpc_stream.encoding.vocabulary.flattener import FlatRow, Lengths, check_lengths
from lpc_stream.engine.batch import batches, passes
from lpc_stream.engine.engine import Engine
from lpc_stream.engine.workspace import Workspace
from lpc_stream.estimators.base.labelled import Example
from lpc_stream.estimators.classifier import ClassTask
from lpc_stream.learners.base import LearnerState
from lpc_stream.preferences.targets import Target, pairs_of

# The one pair: is the first of two candidates better, or the second?
_FIRST, _SECOND = range(2)
# Products and differences of values up to this size stay finite.
_LARGEST = 1e150

Candidates = Mapping[Any, Mapping[Any, Any]]


@struct
class DifferenceTask(ClassTask):
    hidden_labels = (_FIRST, _SECOND)

    # The row at which the query at hand began.
    first_row: int

    @method
    def continues_example(self, target: Array, rows: int) -> bool:
        return rows != self.first_row

    @method
    def notes_answers(self, learner: LearnerState) -> bool:
        """It learns other rows than it is asked about."""
        return False

    @method
    def score(self, learner: LearnerState, workspace: Workspace) -> None:
        workspace.coupling.probabilities[0] = logit_of(learner, workspace.row, _FIRST, _SECOND)


class Differences:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._flattener = engine, engine.model.flattener

    def learn(self, x: Candidates, target: Target, w: float, context: Example | None) -> None:
        names, matrix, lengths = self._describe(x, context)
        places = {candidate: place for place, candidate in enumerate(x)}
        pairs = np.array(
            [(places[a], places[b]) for a, b in pairs_of(target, places)], int
        ).reshape(-1, 2)
        # Taking turns keeps the mean difference near 0, and the constant out of it.
        sides = (self._engine.model.rows + np.arange(len(pairs))) % 2
        pairs[sides == _SECOND] = pairs[sides == _SECOND, ::-1]
        differences = self._batch(names, matrix[pairs[:, 0]] - matrix[pairs[:, 1]], lengths)
        engine, before = self._engine, self._engine.model.rows

        def learn_remainder() -> None:
            if 0 < (done := engine.model.rows - before) < len(pairs):
                batches.learn(engine, differences, sides, w * (np.arange(len(pairs)) >= done))

        engine.model.task.first_row = engine.model.encoder.scaler.rows
        engine.remainder = learn_remainder
        batches.learn(engine, differences, sides, w)

    def scores(self, x: Candidates, context: Example | None) -> list[float]:
        names, matrix, lengths = self._describe(x, context)
        values = np.ma.masked_invalid(matrix.toarray())
        centred = (values - values.mean(axis=0)).filled(0) if values.size else values.data
        batch = self._batch(names, centred, lengths)
        return batches.answer(self._engine, batch, None, passes.SCORE)[:, 0].tolist()

    def _describe(self, x: Candidates, context: Example | None) -> tuple[list[Any], Any, Lengths]:
        """φ, as the names of its columns and a sparse matrix; and the lengths of its vectors."""
        from scipy import sparse

        lengths: Lengths = {}
        situation = self._flatten("the context", {} if context is None else context, {})
        rows = [
            self._flatten(f"candidate {name!r}", features, lengths) for name, features in x.items()
        ]
        factors = _without_ngrams(situation)
        for row in rows if factors else ():
            both = itertools.product(factors, _without_ngrams(row))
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
            row = self._flattener.flatten(features, its_lengths)
            check_lengths(lengths, its_lengths)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{what}: {error}") from None
        lengths |= its_lengths
        for name, value in row.items():
            if type(name) is tuple and kind_of(name) > CATEGORY:
                row[name] = 1.0
            elif abs(value) > _LARGEST:
                row[name] = math.copysign(_LARGEST, value)
        return row

    def _batch(self, names: list[Any], matrix: Any, lengths: Lengths) -> Batch:
        from scipy import sparse

        matrix = sparse.csr_array(matrix)
        if self._flattener.roles or any(map(is_term, names)):
            batch = from_dicts(records_of(matrix, names), self._flattener)
        else:
            batch = Batch(names, matrix.indptr, matrix.indices, matrix.data)
        batch.omits_zeros, batch.lengths = True, lengths
        return batch


def _without_ngrams(row: FlatRow) -> list[tuple[Any, float]]:
    """Their products would be too many."""
    return [
        (export_name(n), v) for n, v in sealed_row(row).items() if kind_of(n) not in (PAIR, PIECE)
    ]
