"""What all classifiers share: their methods, with the quick paths for dicts."""

from __future__ import annotations

from typing import Any, ClassVar

from river import base

from lpc_stream.compiled.gate import LOCK_IS_HELD
from lpc_stream.encoding.encoder import COMPLETE, HAS_NEW_NAMES
from lpc_stream.encoding.labels import check_weight
from lpc_stream.encoding.targets import labels_like, table_like
from lpc_stream.estimators import batches
from lpc_stream.estimators.base import UNIT_WEIGHT, Example
from lpc_stream.estimators.coded import CodedEstimator
from lpc_stream.estimators.core import Among
from lpc_stream.estimators.kernels import rank_dict, score_ranked
from lpc_stream.estimators.scratch import DECLINED, this_thread
from lpc_stream.preferences.targets import Target, read_class


class Classifier(CodedEstimator, base.MiniBatchClassifier):
    _forms: ClassVar[tuple[int | None, ...]] = (None,)

    @property
    def _multiclass(self) -> bool:
        return True

    def _read_target(self, y: Any) -> Target:
        return read_class(y)

    def learn_one(self, x: Example, y: Any, w: float = UNIT_WEIGHT) -> None:
        """Learn one example, of weight `w`. A weight of 0 teaches nothing."""
        if w is not UNIT_WEIGHT:
            w = check_weight(w)
        learn, labels = self._core.shortcuts.to_learn
        try:
            label = labels.indices.get(y)
        except TypeError:
            label = None
        outcome = DECLINED
        if label is not None and w:
            outcome = learn(this_thread.scratch, x, COMPLETE, label, w)
        if outcome != COMPLETE:
            self._learn(x, y, w, outcome)

    def predict_one(self, x: Example, among: Among = None) -> Any:  # type: ignore[override]
        """The label that wins, or None if no label is known."""
        if among is None:
            rank, labels = self._core.shortcuts.to_predict
            winner = rank(this_thread.scratch, x, HAS_NEW_NAMES, 1, True)
            if winner != DECLINED:
                return labels.names[winner]
        ranking = self._predict(x, among)
        return ranking[0] if ranking else None

    def predict_proba_one(  # type: ignore[override]
        self, x: Example, among: Among = None
    ) -> dict[Any, float]:
        """Each label's probability."""
        core = self._core
        with core.lock:
            model = core.model
            if among is None and core.reads_raw and (names := model.labels.names):
                rank, score = model.kernels[rank_dict], model.kernels[score_ranked]
                state, steps, scratch = model.state, model.aggregator, this_thread.scratch
                answer: dict[Any, Any] = model.labels.all_false.copy()
                winner = rank(LOCK_IS_HELD, *model.parts, scratch, x, HAS_NEW_NAMES, 1, True)
                if winner != DECLINED and score(state, steps, scratch, names, answer):
                    return answer
            answer = self._scores(x, among)
        core.notices.give()
        return answer

    def predict_learn_many(self, X: Any, y: Any, w: Any = 1.0) -> Any:
        """Like `learn_many`, and return each row's prediction, made before it was learned."""
        winners, labels = self._learn_many(X, y, w, 1)
        self._core.notices.give()
        return labels_like(X, winners[:, 0], labels)

    def predict_many(self, X: Any, among: Among = None, *, n_jobs: int = 1) -> Any:
        """Each row's label: a Series for a frame, otherwise an array."""
        winners, labels = batches.rank(self._core, X, among, 1, n_jobs)
        self._core.notices.give()
        return labels_like(X, winners[:, 0], labels)

    def predict_proba_many(self, X: Any, among: Among = None, *, n_jobs: int = 1) -> Any:
        """A frame for a frame, otherwise an array, with columns in the order of `labels`."""
        answer = table_like(X, *batches.score(self._core, X, among, n_jobs=n_jobs))
        self._core.notices.give()
        return answer
