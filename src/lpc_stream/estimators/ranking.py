"""What all label rankers share."""

from __future__ import annotations

import numbers
from typing import Any

from lpc_stream.aggregation.partial_order import partial_order
from lpc_stream.encoding.encoder import COMPLETE, HAS_NEW_NAMES
from lpc_stream.encoding.labels import Labels, check_weight
from lpc_stream.encoding.targets import rankings_like
from lpc_stream.estimators import batches
from lpc_stream.estimators.base import UNIT_WEIGHT, Example
from lpc_stream.estimators.coded import CodedEstimator
from lpc_stream.estimators.core import Among
from lpc_stream.estimators.scratch import DECLINED, this_thread
from lpc_stream.preferences.codes import RANKING


class Ranker(CodedEstimator):
    def learn_one(self, x: Example, y: Any, w: float = UNIT_WEIGHT) -> None:
        """Learn one example, of weight `w`. A weight of 0 teaches nothing."""
        if w is not UNIT_WEIGHT:
            w = check_weight(w)
        learn, labels = self._core.shortcuts.to_learn
        codes, outcome = self._known_codes(labels, y), DECLINED
        if codes and w:
            outcome = learn(this_thread.scratch, x, COMPLETE, codes, w)
        if outcome != COMPLETE:
            self._learn(x, y, w, outcome)

    def _known_codes(self, labels: Labels, y: Any) -> Any:
        if type(y) is not list:
            return None
        try:
            codes = (RANKING, *map(labels.indices.__getitem__, y))
        except (KeyError, TypeError):
            return None
        return codes if len(set(codes)) == len(codes) else None

    def predict_one(self, x: Example, among: Among = None) -> list[Any] | None:
        """All labels, best first, or None if no label is known."""
        if among is None:
            rank, labels = self._core.shortcuts.to_predict
            names, scratch = labels.names, this_thread.scratch
            if rank(scratch, x, HAS_NEW_NAMES, count := len(names), True) != DECLINED:
                return [names[label] for label in scratch.tournament.ranking[:count].tolist()]
        return self._predict(x, among) or None

    def preferences_one(self, x: Example, among: Among = None) -> dict[tuple[Any, Any], float]:
        """`{(a, b): the probability that a comes before b}`, for all pairs both ways round."""
        with self._core.lock:
            labels, relation = self._relation(x, among)
        self._core.notices.give()
        rows = zip(labels, relation.tolist(), strict=True)
        return {(a, b): p for a, row in rows for b, p in zip(labels, row, strict=True) if p}

    def partial_order_one(
        self, x: Example, confidence: float = 0.8, among: Among = None
    ) -> set[tuple[Any, Any]]:
        """The pairs `(a, b)` for which a comes before b with more than this confidence.

        They have no cycle, and are closed transitively. The others are left undecided.
        """
        if not isinstance(confidence, numbers.Real) or not 0.5 <= float(confidence) <= 1:
            raise ValueError(f"confidence is {confidence!r}; pass a number from 0.5 to 1")
        with self._core.lock:
            labels, relation = self._relation(x, among)
        self._core.notices.give()
        before, after = partial_order(relation, confidence).nonzero()
        return {(labels[a], labels[b]) for a, b in zip(before, after, strict=True)}

    def predict_learn_many(self, X: Any, y: Any, w: Any = 1.0) -> Any:
        """Like `learn_many`, and return each row's ranking, made before it was learned."""
        answer = rankings_like(X, *self._learn_many(X, y, w, None))
        self._core.notices.give()
        return answer

    def predict_many(self, X: Any, among: Among = None, *, n_jobs: int = 1) -> Any:
        """A list for each row: in a Series for a frame, otherwise in an array."""
        answer = rankings_like(X, *batches.rank(self._core, X, among, None, n_jobs))
        self._core.notices.give()
        return answer

    def _answer_size(self) -> int:
        return len(self._core.model.labels.names)

    def _headline(self, answer: list[Any]) -> str:
        return f"Ranking: {answer}."
