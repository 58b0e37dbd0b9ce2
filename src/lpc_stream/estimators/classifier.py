"""Classification by pairwise comparison.

The three steps meet in `classifier_kernels`: `learn_row` turns a class into preferences and gives
them to the learner, and `rank_row` and `couple_row` aggregate the learner's margins.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from river import base

from lpc_stream.aggregation.voting import Voting
from lpc_stream.encoding.encoder import COMPLETE, HAS_NEW_NAMES, UNREADABLE
from lpc_stream.encoding.features import Features
from lpc_stream.encoding.labels import Labels, check_label, check_weight
from lpc_stream.estimators import classifier_batches
from lpc_stream.estimators.base import UNIT_WEIGHT, Among, Example, PairwiseEstimator
from lpc_stream.estimators.classifier_kernels import (
    couple_ranked,
    learn_dict,
    rank_dict,
)
from lpc_stream.estimators.model import Model
from lpc_stream.estimators.scratch import DECLINED, Scratch, this_thread
from lpc_stream.estimators.task import Task
from lpc_stream.learners.base import Learner
from lpc_stream.learners.default import FORMS, choose_learner
from lpc_stream.settings import check_choice


def _learn(model: Model, x: Any, tolerated: int, label: int, weight: float) -> int:
    kernel = model.kernels[learn_dict]
    return kernel(model.encoder, model.state, this_thread.scratch, x, tolerated, label, weight)


def _is_target(target: Any, labels: Labels) -> bool:
    return type(target) is int and 0 <= target < len(labels.names)


_TASK = Task(_learn, _is_target, choose_learner, FORMS)


class PairwiseClassifier(PairwiseEstimator, base.MiniBatchClassifier):
    """A classifier with a small binary model for each pair of labels.

    It takes raw features, and needs no scaler and no list of labels. Every prediction method
    takes `among`, which limits the vote to some labels.

    Parameters
    ----------
    learner
        One of `lpc_stream.learners`. The default chooses a form of AROW that suits the stream and
        fits in memory; `chosen_learner` tells which.
    voting
        `"binary"` gives each pair's vote to one label. `"weighted"` splits it by the calibrated
        preference.
    search
        `"qweighted"` asks only the pairs that it must. `"all"` gives the same answers.
    coupling
        How preferences become probabilities: `"wu"`, the method of Wu, Lin and Weng.
    match_vote
        Correct the probabilities by the least that makes the vote's winner the most probable.
    features
        How to read the input. See `Features`.
    max_memory
        The ceiling on the model's memory, in bytes.
    max_labels
        The most labels accepted, which catches an id column given as the target.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> from lpc_stream import PairwiseClassifier
    >>> model = PairwiseClassifier()
    >>> evaluate.progressive_val_score(datasets.ImageSegments(), model, metrics.Accuracy())
    Accuracy: 91.86%
    >>> model.chosen_learner
    AROW(covariance='full', regularization=1.0)
    >>> x, y = next(iter(datasets.ImageSegments()))
    >>> y, model.rank_one(x, top=2)
    ('path', ['path', 'cement'])
    """

    _derived_attributes = ("_core", "_voting")

    def __init__(
        self,
        learner: Learner | None = None,
        *,
        voting: str = "binary",
        search: str = "qweighted",
        coupling: str = "wu",
        match_vote: bool = True,
        features: Features | None = None,
        max_memory: int = 1 << 30,
        max_labels: int = 10_000,
    ) -> None:
        check_choice("voting", voting, "binary", "weighted")
        check_choice("search", search, "qweighted", "all")
        check_choice("coupling", coupling, "wu")
        check_choice("match_vote", match_vote, True, False)
        super().__init__(_TASK, learner, features, max_memory, max_labels)
        if not self._core.model.state.has_all_pairs:
            raise ValueError(f"learner is {learner}, which only tags; use AROW('tied') instead")
        self.voting = voting
        self.search = search
        self.coupling = coupling
        self.match_vote = match_vote
        self._voting = Voting(weighted=voting == "weighted", asks_all=search == "all")

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: Example, y: Hashable, w: float = UNIT_WEIGHT) -> None:
        """Learn one example, of weight `w`. A weight of 0 teaches nothing."""
        if w is not UNIT_WEIGHT:
            w = check_weight(w)
        core = self._core
        with core.lock:
            model = core.model
            try:
                label = model.labels.indices[y]
            except (KeyError, TypeError):
                label = None
            outcome = UNREADABLE
            if label is not None and w and core.reads_raw and core.warm_up is None:
                outcome = model.kernels[learn_dict](
                    model.encoder, model.state, this_thread.scratch, x, COMPLETE, label, w
                )
                if outcome == COMPLETE:
                    return
            if outcome == HAS_NEW_NAMES:
                core.learn_declined(x, label, w, watch=False)  # type: ignore[arg-type]
            else:
                self._check_and_learn(x, y, w)
        core.notices.give()

    def _check_and_learn(self, x: Example, y: Hashable, w: float) -> None:
        core, labels = self._core, self._core.model.labels
        row = core.flattener.flatten(x)
        check_label(y)
        if w:
            if y not in labels.indices:
                core.add_labels([y])
            core.learn(row, labels.indices[y], w, watch=True)

    def predict_one(self, x: Example, among: Among = None) -> Any:  # type: ignore[override]
        """The label that wins the vote, or None if no label is known."""
        core = self._core
        with core.lock:
            model = core.model
            if among is None and core.reads_raw and model.labels.names:
                rank, voting = model.kernels[rank_dict], self._voting
                scratch = this_thread.scratch
                winner = rank(
                    model.encoder, model.state, scratch, x, HAS_NEW_NAMES, voting, 1, True
                )
                if winner != DECLINED:
                    return model.labels.names[winner]
            ranking = self._ranking(*self._select(x, among, 1))
        core.notices.give()
        return ranking[0] if ranking else None

    def predict_proba_one(  # type: ignore[override]
        self, x: Example, among: Among = None
    ) -> dict[Any, float]:
        """Each label's probability."""
        with self._core.lock:
            model, (scratch, _) = self._core.model, self._select(x, among, 1)
            size, names = scratch.tournament.size, model.labels.names
            if size:
                transitive = model.state.is_transitive
                scratch.coupling.reserve_pairs(0 if transitive else size)
                model.kernels[couple_ranked](model.state, scratch, transitive, self.match_vote)
            if size < len(names):
                names = model.labels.at(scratch.tournament.seated())
            answer = dict(zip(names, scratch.coupling.probabilities[:size].tolist(), strict=True))
        self._core.notices.give()
        return answer

    def learn_many(self, X: Any, y: Any, w: Any = 1.0) -> None:
        """Learn the rows in order, exactly as `learn_one` would, or if one is refused, none."""
        classifier_batches.learn(self._core, self._voting, X, y, w, predicting=False)
        self._core.notices.give()

    def predict_learn_many(self, X: Any, y: Any, w: Any = 1.0) -> Any:
        """Like `learn_many`, and return each row's prediction, made before it was learned."""
        answer = classifier_batches.learn(self._core, self._voting, X, y, w, predicting=True)
        self._core.notices.give()
        return answer

    def predict_many(self, X: Any, among: Among = None) -> Any:
        """Each row's label: a Series for a frame, otherwise an array."""
        answer = classifier_batches.predict(self._core, self._voting, X, among)
        self._core.notices.give()
        return answer

    def predict_proba_many(self, X: Any, among: Among = None) -> Any:
        """A frame for a frame, otherwise an array, with columns in the order of `labels`."""
        answer = classifier_batches.predict_proba(
            self._core, self._voting, X, among, self.match_vote
        )
        self._core.notices.give()
        return answer

    def _select(self, x: Example, among: Among, top: int | None) -> tuple[Scratch, int]:
        model, count = self._core.model, 1 if top is None else top

        def run(scratch: Scratch, row: Any, tolerated: int, seat_all: bool) -> int:
            parts = model.encoder, model.state, scratch
            return model.kernels[rank_dict](*parts, row, tolerated, self._voting, count, seat_all)

        scratch, _ = self._core.ask(run, x, among)
        return scratch, min(count, scratch.tournament.size)

    def _headline(self, answer: list[Any]) -> str:
        return f"{answer[0]!r} wins."
