"""Multilabel tagging by calibrated label ranking.

The three steps meet in `tagger_kernels`: `learn_row` turns tags into preferences and gives them
to the learner, and `TagBoard.select` aggregates the learner's margins.
"""

from __future__ import annotations

import functools
import math
import numbers
from typing import Any

import numpy as np
from river import base

from lpc_stream.aggregation import tag_selection
from lpc_stream.aggregation.tag_selection import CHOSEN, NO_TAGS, TagRules
from lpc_stream.aggregation.thresholds import Thresholds
from lpc_stream.aggregation.voting import Voting
from lpc_stream.compiled.gate import LOCK_IS_HELD
from lpc_stream.encoding.encoder import COMPLETE, HAS_NEW_NAMES
from lpc_stream.encoding.features import Features
from lpc_stream.encoding.labels import Labels, check_weight
from lpc_stream.encoding.tag_targets import read_tags
from lpc_stream.estimators import tagger_batches
from lpc_stream.estimators.base import UNIT_WEIGHT, Example, PairwiseEstimator
from lpc_stream.estimators.core import Among
from lpc_stream.estimators.model import Model
from lpc_stream.estimators.scratch import DECLINED, Scratch, this_thread
from lpc_stream.estimators.tag_prediction import TagPrediction
from lpc_stream.estimators.tagger_kernels import learn_dict, select_dict
from lpc_stream.estimators.task import Task
from lpc_stream.learners.base import Learner
from lpc_stream.learners.default import Family
from lpc_stream.learners.neutral import NeutralAROW
from lpc_stream.preferences.tags import IRRELEVANT, NEUTRAL, RELEVANT, UNKNOWN
from lpc_stream.settings import check_choice

_THRESHOLDS = {
    "cardinality": tag_selection.BY_CARDINALITY,
    "neutral": tag_selection.BY_NEUTRAL,
    "per_label": tag_selection.BY_OWN_CUT,
}
_DEFAULT = NeutralAROW()


class PairwiseMultiLabelClassifier(PairwiseEstimator, base.MultiLabelClassifier):
    """A tagger: relevant tags beat irrelevant ones, and a neutral label lies between them.

    It takes raw features, and needs no list of tags. A target is `{tag: bool}`, with None for
    unknown, or a set or list of the relevant tags. Every prediction method takes `among`, which
    limits it to some tags.

    Parameters
    ----------
    learner
        One of `lpc_stream.learners`. The default is `NeutralAROW()`.
    threshold
        How tags are chosen. `"cardinality"`: as many, on average, as examples have. `"neutral"`:
        those that outvote the neutral label. `"per_label"`: by each tag's own cut, which suits
        rare tags. A number: those more probable than that.
    unlisted
        What a tag is that a target leaves out: `"irrelevant"` or `"unknown"`.
    search
        `"qweighted"` asks only the pairs that it must. `"all"` gives the same answers.
    features
        How to read the input. See `Features`.
    max_memory
        The ceiling on the model's memory, in bytes.
    max_labels
        The most tags accepted.

    Examples
    --------
    >>> from river import datasets, evaluate
    >>> from lpc_stream import PairwiseMultiLabelClassifier, metrics
    >>> model = PairwiseMultiLabelClassifier()
    >>> evaluate.progressive_val_score(datasets.Yeast(), model, metrics.MicroF1())
    MicroF1: 64.64%
    """

    _derived_attributes = (*PairwiseEstimator._derived_attributes, "_rules")

    def __init__(
        self,
        learner: Learner | None = None,
        *,
        threshold: str | float = "cardinality",
        unlisted: str = "irrelevant",
        search: str = "qweighted",
        features: Features | None = None,
        max_memory: int = 1 << 30,
        max_labels: int = 10_000,
    ) -> None:
        check_choice("unlisted", unlisted, "irrelevant", "unknown")
        check_choice("search", search, "qweighted", "all")
        self._rules = rules = TagRules(voting=Voting(asks_all=search == "all"))
        rules.threshold, rules.fixed_cut = _read_threshold(threshold)
        rules.unlisted = IRRELEVANT if unlisted == "irrelevant" else UNKNOWN
        # None can stand for the neutral label, as it is never a tag.
        learn, family = functools.partial(_learn, rules), Family((_DEFAULT,), lambda _: _DEFAULT)
        task = Task(learn, _keep_target, _is_target, family, Thresholds, (None,))
        super().__init__(task, learner, features, max_memory, max_labels)
        rules.has_all_pairs = self._core.model.state.has_all_pairs
        self.learner = learner
        self.threshold = threshold
        self.unlisted = unlisted
        self.search = search

    def learn_one(self, x: Example, y: Any, w: float = UNIT_WEIGHT) -> None:
        """Learn one example, of weight `w`. A weight of 0 teaches nothing."""
        if w is not UNIT_WEIGHT:
            w = check_weight(w)
        core, target, outcome = self._core, y if type(y) is dict else _as_dict(y), DECLINED
        learn, labels = core.shortcuts.to_learn
        if target is not None and w:
            scratch = this_thread.scratch
            outcome = learn(scratch, x, COMPLETE, self._rules, labels.indices, target, w)
            if outcome == COMPLETE:
                return
        with core.lock:
            if labels is not core.model.labels:
                # Another thread may have retired one of the target's tags since.
                outcome = DECLINED
            has_tags = len(core.model.labels.names) > 1
            if not (has_tags and core.learn_raw(x, target, w, outcome)):
                row, tags = core.flattener.flatten(x), read_tags(y)
                if w:
                    core.learn(row, tagger_batches.admit_target(core, tags), w, watch=True)
            core.open_for_learning(learn_dict)
        core.notices.give()

    def predict_one(self, x: Example, among: Among = None) -> dict[Any, bool]:  # type: ignore[override]
        """`{tag: bool}` for every tag that has been relevant. Any other tag reads False."""
        core = self._core
        if among is None:
            select, labels = core.shortcuts.to_predict
            answer, scratch, names = (
                TagPrediction(labels.all_false),
                this_thread.scratch,
                labels.names,
            )
            if select(scratch, x, HAS_NEW_NAMES, self._rules, CHOSEN, True, names, answer) >= 0:
                answer._strengths = scratch.board.tag_strengths[: len(answer)].tobytes()
                return answer
        with core.lock:
            scratch, count = self._select(x, among, CHOSEN)
            seated = scratch.tournament.seated()[1:]
            answer = TagPrediction(dict.fromkeys(core.model.labels.at(seated), False))
            answer._strengths = scratch.board.strengths[seated].tobytes()
            answer.update(dict.fromkeys(self._ranking(scratch, count), True))
            core.open_for_predicting(select_dict)
        core.notices.give()
        return answer

    def predict_tags_one(self, x: Example, among: Among = None) -> list[Any]:
        """The chosen tags, best first."""
        with self._core.lock:
            tags = self._ranking(*self._select(x, among, CHOSEN))
        self._core.notices.give()
        return tags

    def predict_proba_one(  # type: ignore[override]
        self, x: Example, among: Among = None
    ) -> dict[Any, dict[bool, float]]:
        """`{tag: {False: 1 − p, True: p}}`, where p is the probability that it is relevant."""
        with self._core.lock:
            scratch, _ = self._select(x, among, NO_TAGS)
            seated = scratch.tournament.seated()[1:]
            probabilities = tagger_batches.to_probabilities(scratch.board.logits[seated]).tolist()
            tags = zip(self._core.model.labels.at(seated), probabilities, strict=True)
        self._core.notices.give()
        return {tag: {False: 1 - p, True: p} for tag, p in tags}

    def learn_many(self, X: Any, y: Any, w: Any = 1.0, *, n_jobs: int = 1) -> None:
        """Learn the rows in order, exactly as `learn_one` would, or if one is refused, none.

        `y` has a target for each row, or is a frame or matrix with a column for each tag.
        """
        tagger_batches.learn(self._core, self._rules, X, y, w, predicting=False, n_jobs=n_jobs)
        self._core.notices.give()

    def predict_learn_many(self, X: Any, y: Any, w: Any = 1.0) -> Any:
        """Like `learn_many`, and return each row's prediction, made before it was learned."""
        answer = tagger_batches.learn(self._core, self._rules, X, y, w, predicting=True)
        self._core.notices.give()
        return answer

    def predict_many(self, X: Any, among: Among = None, *, n_jobs: int = 1) -> Any:
        """Bools: a frame for a frame, otherwise an array, with columns in the order of `labels`."""
        answer = tagger_batches.predict(
            self._core, self._rules, X, among, proba=False, n_jobs=n_jobs
        )
        self._core.notices.give()
        return answer

    def predict_proba_many(self, X: Any, among: Among = None, *, n_jobs: int = 1) -> Any:
        """Like `predict_many`, with each tag's probability of being relevant."""
        answer = tagger_batches.predict(
            self._core, self._rules, X, among, proba=True, n_jobs=n_jobs
        )
        self._core.notices.give()
        return answer

    def _select(self, x: Example, among: Among, top: int | None) -> tuple[Scratch, int]:
        model, rules = self._core.model, self._rules
        top = CHOSEN if top is None else top

        def run(scratch: Scratch, row: Any, tolerated: int, seat_all: bool) -> int:
            parts = LOCK_IS_HELD, *model.parts, scratch
            return model.kernels[select_dict](
                *parts, row, tolerated, rules, top, seat_all, None, None
            )

        return self._core.ask(run, x, among)

    def _headline(self, answer: list[Any]) -> str:
        return f"Chosen: {answer}. None is the neutral label."


def _learn(rules: TagRules, model: Model, x: Any, tolerated: int, y: Any, weight: float) -> int:
    """`y` is a dict, or what `_keep_target` gave."""
    scratch = this_thread.scratch
    if type(y) is bytes:
        # The tags that came later were the spare then.
        relevance = scratch.board.relevance.data.cast("B")
        relevance[:] = y.ljust(len(relevance), y[-1:])[: len(relevance)]
        y = None
    learn, indices = model.kernels[learn_dict], model.labels.indices
    return learn(LOCK_IS_HELD, *model.parts, scratch, x, tolerated, rules, indices, y, weight)


def _keep_target(model: Model, _target: Any) -> bytes:
    """What the example said of each label and of the spare."""
    return this_thread.scratch.board.relevance[: model.state.labels + 1].tobytes()


def _is_target(target: Any, labels: Labels) -> bool:
    if type(target) is not bytes or not 2 <= len(target) <= len(labels.names) + 1:
        return False
    relevance = np.frombuffer(target, np.int8).tolist()
    is_known = {UNKNOWN, IRRELEVANT, RELEVANT}.issuperset(relevance)
    return is_known and relevance[NEUTRAL] == UNKNOWN and relevance[-1] != RELEVANT


def _as_dict(y: Any) -> dict[Any, bool] | None:
    """A kernel reads only dicts. Whatever it cannot read goes on to the general path."""
    try:
        return dict.fromkeys(y, True) if type(y) in (set, list, frozenset, tuple) else None
    except TypeError:
        return None


def _read_threshold(threshold: Any) -> tuple[int, float]:
    if isinstance(threshold, str) and threshold in _THRESHOLDS:
        return _THRESHOLDS[threshold], 0.0
    if isinstance(threshold, numbers.Real) and 0 < (cut := float(threshold)) < 1:
        return tag_selection.BY_FIXED_CUT, math.log(cut / (1 - cut))
    raise ValueError(
        f"threshold is {threshold!r}; use 'cardinality', 'neutral', 'per_label', or a probability "
        "above 0 and below 1"
    )
