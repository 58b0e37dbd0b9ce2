"""Ranking candidates that have features of their own, and change from query to query."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from lpc_stream.aggregation.voting import logit_of
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import struct
from lpc_stream.encoding.batch import Batch
from lpc_stream.encoding.containers import from_flat_rows
from lpc_stream.encoding.features import Features, FlatRow
from lpc_stream.encoding.labels import check_weight
from lpc_stream.encoding.names import export_name
from lpc_stream.estimators import batches
from lpc_stream.estimators.base import Example, StoredEstimator
from lpc_stream.estimators.class_steps import ClassSteps
from lpc_stream.estimators.coded import coded_task
from lpc_stream.estimators.scratch import Scratch
from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.preferences.targets import pairs_of, read_class, read_ranking

# The one pair: is the first of two candidates better, or the second?
_FIRST, _SECOND = range(2)
# Products and differences of values up to this size stay finite.
_LARGEST = 1e150

Candidates = Mapping[Any, Example]


@struct
class DifferenceSteps(ClassSteps):
    @method
    def score(self, learner: LearnerState, scratch: Scratch) -> None:
        scratch.coupling.probabilities[0] = logit_of(learner, scratch.row, _FIRST, _SECOND)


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
        task = coded_task(DifferenceSteps, (None,))._replace(own_labels=(_FIRST, _SECOND))
        super().__init__(task, learner, features, max_memory, 1)
        del self.max_labels
        if features and features.absent != "zero":
            raise ValueError(
                "ObjectRanker reads an absent feature as 0; pass None if it is unknown"
            )
        self._require_all_pairs()
        self.learner = learner

    def learn_one(
        self, x: Candidates, y: Any, w: float = 1.0, context: Example | None = None
    ) -> None:
        """Learn every preference that the ranking holds."""
        w, target, batch = check_weight(w), read_ranking(y), self._describe(x, context)
        places = {candidate: place for place, candidate in enumerate(x)}
        if strangers := [candidate for candidate in target.labels if candidate not in places]:
            raise ValueError(f"the ranking names {strangers[0]!r}, which is not a candidate in x")
        pairs = np.array(
            [(places[a], places[b]) for a, b in pairs_of(target, places)], int
        ).reshape(-1, 2)
        # Taking turns keeps the mean difference near 0, and the constant out of it.
        sides = (self._core.model.encoder.scaler.rows + np.arange(len(pairs))) % 2
        pairs[sides == _SECOND] = pairs[sides == _SECOND, ::-1]
        matrix = batch.to_matrix()
        differences = Batch.from_matrix(batch.names, matrix[pairs[:, 0]] - matrix[pairs[:, 1]])
        batches.learn(self._core, differences, sides, w, read_class, True, 0)
        self._core.notices.give()

    def score_one(self, x: Candidates, context: Example | None = None) -> dict[Any, float]:
        """Each candidate's log-odds of beating the average of these candidates."""
        batch = self._describe(x, context)
        values = np.ma.masked_invalid(batch.to_matrix().toarray())
        centred = (values - values.mean(axis=0)).filled(0) if values.size else values.data
        scores, _ = batches.score(
            self._core, Batch.from_matrix(batch.names, centred), None, width=1
        )
        self._core.notices.give()
        return dict(zip(x, scores[:, 0].tolist(), strict=True))

    def predict_one(self, x: Candidates, context: Example | None = None) -> list[Any]:
        """The candidates, best first. Equal ones keep their order."""
        scores = self.score_one(x, context)
        return sorted(scores, key=scores.__getitem__, reverse=True)

    def _describe(self, x: Candidates, context: Example | None) -> Batch:
        if not isinstance(x, Mapping):
            raise TypeError(f"x is a {type(x).__name__}; pass a dict {{candidate: its features}}")
        situation = self._flatten("the context", {} if context is None else context)
        rows = [self._flatten(f"candidate {name!r}", own) for name, own in x.items()]
        for row in rows:
            both = itertools.product(situation.items(), list(row.items()))
            row.update({(export_name(c), export_name(f)): a * b for (c, a), (f, b) in both})
        return from_flat_rows(rows, len(rows))

    def _flatten(self, what: str, features: Example) -> FlatRow:
        try:
            if not isinstance(features, Mapping):
                raise TypeError(f"its features are a {type(features).__name__}; pass a dict")
            row = self._core.flattener.flatten(features)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{what}: {error}") from None
        return {name: min(max(value, -_LARGEST), _LARGEST) for name, value in row.items()}
