"""Multilabel tagging by calibrated label ranking.

The three steps meet in `TagTask`: `prefer` turns tags into preferences for the learner, and
`answer` aggregates the learner's margins.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
from collections.abc import Hashable, Mapping
from typing import Any, Literal

import numpy as np
from river import base

from lpc_stream.aggregation import tag_selection
from lpc_stream.encoding.features import Features
from lpc_stream.encoding.labels import check_label, check_weight
from lpc_stream.engine.batch import batches, passes
from lpc_stream.engine.engine import Among, reusable
from lpc_stream.engine.task import ALL, ANSWER
from lpc_stream.engine.workspace import NO_LABEL
from lpc_stream.estimators.base.classifying import Describable
from lpc_stream.estimators.base.explanation import describe_tags, explain_tags
from lpc_stream.estimators.base.labelled import UNIT_WEIGHT, Example, count_of
from lpc_stream.estimators.base.stored import locked
from lpc_stream.estimators.tagger.answers import TagPrediction, chosen_table, read_columns
from lpc_stream.estimators.tagger.codec import TagCodec
from lpc_stream.estimators.tagger.task import RejectingTagTask, TagTask
from lpc_stream.learners.base import Learner
from lpc_stream.learners.neutral import NEUTRAL_FAMILY
from lpc_stream.preferences.tags import IRRELEVANT, UNKNOWN
from lpc_stream.settings import (
    FixedDict,
    check_choice,
    check_count,
    check_precision,
    is_probability,
)

Threshold = Literal["cardinality", "neutral", "per_label"] | float | Mapping[Any, float]

_THRESHOLDS = {
    "cardinality": tag_selection.BY_CARDINALITY,
    "neutral": tag_selection.BY_NEUTRAL,
    "per_label": tag_selection.BY_TAG_CUT,
}


class PairwiseMultiLabelClassifier(Describable, base.MultiLabelClassifier):
    """A tagger: relevant tags beat irrelevant ones, and a neutral label lies between them.

    It takes raw features, and needs no list of tags. A target is `{tag: bool}`, with None for
    unknown, a set or list of the relevant tags, or `Reviewed`. Every prediction method takes
    `among`, which limits it to some tags. A batch's `y` may also be a frame or matrix with a column
    for each tag.

    Parameters
    ----------
    learner
        One of `lpc_stream.learners`. The default is `NeutralAROW()`, which at `max_memory`
        converts to its sparse variant.
    threshold
        How tags are chosen. `"cardinality"`: as many, on average, as examples have. `"neutral"`:
        those that outvote the neutral label. `"per_label"`: by each tag's own cut, which suits
        rare tags. A number: those more probable than that. `{tag: number}`: the same for these
        tags, while the others keep the default.
    precision
        The share of each tag's choices that should be right, such as 0.9. It takes the place of
        `threshold`, but for the tags in a dict.
    min_tags
        If fewer are chosen, the most probable of the others are added.
    unlisted
        What a tag is that a target leaves out: `"irrelevant"` or `"unknown"`. With `"unknown"`,
        not even a review is ever taken as complete.
    search
        `"qweighted"` asks only the pairs that it must. `"all"` gives the same answers.
    features
        How to read the input. See `Features`.
    max_memory
        The ceiling on the model's memory, in bytes.
    max_labels
        The most tags accepted.

    References
    ----------
    - Fürnkranz, Hüllermeier, Loza Mencía and Brinker (2008). Multilabel classification via
      calibrated label ranking. Machine Learning 73(2), 133-153.
    - QWeighted: Loza Mencía, Park and Fürnkranz (2009). Efficient voting prediction for pairwise
      multilabel classification. ESANN.

    Examples
    --------
    >>> from lpc_stream import Features, PairwiseMultiLabelClassifier
    >>> model = PairwiseMultiLabelClassifier(features=Features(text=["body"]))
    >>> for _ in range(10):
    ...     model.learn_one({"body": "Refund for my late parcel"}, ["billing", "delivery"])
    ...     model.learn_one({"body": "My card was declined"}, ["billing"])
    ...     model.learn_one({"body": "I cannot log in"}, ["account"])
    >>> model.predict_tags_one({"body": "My card was declined"})
    ['billing']
    >>> model.predict_one({"body": "I cannot log in"})
    {'account': True, 'billing': False, 'delivery': False}
    """

    def __init__(
        self,
        learner: Learner | None = None,
        *,
        threshold: Threshold = "cardinality",
        precision: float | None = None,
        min_tags: int = 0,
        unlisted: Literal["irrelevant", "unknown"] = "irrelevant",
        search: Literal["qweighted", "all"] = "qweighted",
        features: Features | None = None,
        max_memory: int = 1 << 30,
        max_labels: int = 10_000,
    ) -> None:
        check_choice("unlisted", unlisted, "irrelevant", "unknown")
        check_choice("search", search, "qweighted", "all")
        check_precision(precision)
        check_count("min_tags", min_tags, least=0, most=1 << 31)
        rule, fixed_cut, cuts = _read_threshold(threshold)
        new_task = functools.partial(
            TagTask if precision is None else functools.partial(RejectingTagTask, precision),
            cuts=cuts,
            threshold=rule if precision is None else tag_selection.BY_GIVEN_CUTS,
            fixed_cut=fixed_cut,
            min_tags=min_tags,
            unlisted=IRRELEVANT if unlisted == "irrelevant" else UNKNOWN,
            asks_all=search == "all",
        )
        super().__init__(new_task, learner, features, max_memory, max_labels, NEUTRAL_FAMILY)
        self.learner = learner
        self.threshold = FixedDict(threshold) if isinstance(threshold, Mapping) else threshold
        self.precision = precision
        self.min_tags = min_tags
        self.unlisted = unlisted
        self.search = search

    def learn_one(self, x: Example, y: Any, w: float = UNIT_WEIGHT) -> None:
        """Learn one example.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        y
            A set or list of the relevant tags; `{tag: bool}`, with None for unknown; or `Reviewed`.
        w
            The example's weight. A weight of 0 teaches nothing.
        """
        if w is not UNIT_WEIGHT:
            w = check_weight(w)
        learn, labels = self._engine.access.to_learn
        target = y if type(y) is dict else TagCodec.quick_target(labels, y)
        if type(y) is dict and len(y) < len(labels.names) - 1 and False in y.values():
            self._check_short_dicts([x], [y])
        if target is None or not w or learn(x, target, w):
            self._learn(x, y, w)

    def learn_many(self, X: Any, y: Any, w: Any = 1.0, *, n_jobs: int = 1) -> None:
        self._check_short_dicts(X, y)
        super().learn_many(X, y, w, n_jobs=n_jobs)

    def _unit_test_skips(self) -> set[str]:
        """These checks of River's expect the answers of a classifier with one label to a row."""
        return {
            "check_predict_many_matches_predict_one",
            "check_predict_proba_many_matches_predict_proba_one",
        }

    def _check_short_dicts(self, X: Any, targets: Any) -> None:
        """Dicts that reject some tags and leave others out may be reviews, passed as complete."""
        model = self._engine.model
        are_lists = type(X) is type(targets) is list and self.unlisted == "irrelevant"
        for x, y in zip(X[:1000], targets, strict=False) if are_lists else ():
            if not model.warnings.watches_dicts:
                return
            tags = len(model.labels.listed)
            if type(y) is dict and len(y) < tags and any(said is False for said in y.values()):
                # A suggestion may have come from a slightly older model.
                with contextlib.suppress(TypeError, ValueError):
                    best = self.rank_one(x, top=len(y) + 2 * (tags > 3 * len(y)))
                    self._engine.call(model.warnings.note_short_dict, y.keys() <= set(best))

    def predict_one(self, x: Example, among: Among = None) -> dict[Any, bool]:  # type: ignore[override]
        """Predict which tags are relevant.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        among
            The tags that take part, or None for all. Unknown ones are passed over.

        Returns
        -------
        dict
            `{tag: bool}` for each of `labels` that takes part. Any other tag reads False.
        """
        select, labels = self._engine.access.to_predict
        answer = TagPrediction(labels.all_false if among is None else ())
        if select(ANSWER, among, x, answer, 0.0) >= NO_LABEL:
            return answer
        return self._ask(x, among, ANSWER, TagPrediction())

    def predict_tags_one(self, x: Example, among: Among = None) -> list[Any]:
        """List the tags that are predicted to be relevant.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        among
            The tags that take part, or None for all. Unknown ones are passed over.

        Returns
        -------
        list
            The chosen tags, best first.
        """
        return self._listed(x, among, ANSWER)

    def rank_one(self, x: Example, top: int | None = None, among: Among = None) -> list[Any]:
        if not (labels := self._engine.model.labels).idle:
            return self._listed(x, among, count_of(top))
        ranking = self._listed(x, among := reusable(among), count_of(top))
        if top is None or len(ranking) < top:
            idle = [tag for tag in labels.listed_among(among) if tag not in labels.indices]
            return list(dict.fromkeys(ranking + idle))[:top]
        return ranking

    def predict_proba_one(  # type: ignore[override]
        self, x: Example, among: Among = None
    ) -> dict[Any, dict[bool, float]]:
        """Predict each tag's probability of being relevant.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        among
            The tags that take part, or None for all. Unknown ones are passed over.

        Returns
        -------
        dict
            `{tag: {False: 1 − p, True: p}}`, where p is that probability.
        """
        score, labels = self._engine.access.to_predict
        if (
            score(0, among, x, found := labels.all_false.copy() if among is None else {}, 0.0)
            < NO_LABEL
        ):
            found = self._ask(x, among, 0, {})
            idle = [tag for tag, chances in found.items() if not chances]
        else:
            idle = labels.idle if among is None else []
        for tag in idle:
            found[tag] = {False: 1.0, True: 0.0}
        return found

    def predict_learn_many(
        self, X: Any, y: Any, w: Any = 1.0, *, columns: Any = None, sparse: bool = False
    ) -> Any:
        """Predict each row, and then learn it as `learn_many` does.

        Parameters
        ----------
        X
            The rows: a frame, a 2-D array, a sparse matrix or a list of dicts.
        y
            A target for each row, or a frame or matrix with a column for each tag.
        w
            One weight for all rows, or one for each. A weight of 0 skips its row.
        columns
            The tags of the answer's columns, as for `predict_many`.
        sparse
            Answer with a SciPy `csr_array`.

        Returns
        -------
        frame, array or csr_array
            What `predict_many` gives, with each row's answer from before it was learned.
        """
        self._check_short_dicts(X, y)
        return self._predict_learn(X, y, w, columns, sparse)

    @locked
    def _predict_learn(self, X: Any, y: Any, w: Any, columns: Any, sparse: bool) -> Any:
        columns = read_columns(columns, self._engine.model.labels)
        chosen = batches.learn(self._engine, X, y, w, passes.CHOSEN)
        labels = self._engine.model.labels
        columns = list(labels.listed) if columns is None else columns
        return chosen_table(X, chosen, labels, columns, sparse)

    @locked
    def predict_many(
        self,
        X: Any,
        among: Among = None,
        *,
        n_jobs: int = 1,
        columns: Any = None,
        sparse: bool = False,
    ) -> Any:
        """Predict which tags are relevant to each row.

        Parameters
        ----------
        X
            The rows: a frame, a 2-D array, a sparse matrix or a list of dicts.
        among
            The tags that take part, or None for all. Unknown ones are passed over.
        n_jobs
            The number of threads, or -1 for one on each core.
        columns
            The tags of the answer's columns: a list, or a frame or matrix whose columns to copy. By
            default they are `labels`, and so those of a `y` that was learned as a frame or matrix.
        sparse
            Answer with a SciPy `csr_array`.

        Returns
        -------
        frame, array or csr_array
            Bools, with a row for each example and a column for each tag. Unless `sparse` is set, it
            is a frame if `X` is one, and otherwise an array.
        """
        among, labels = reusable(among), self._engine.model.labels
        columns = read_columns(columns, labels)
        chosen = batches.answer(self._engine, X, among, passes.CHOSEN, n_jobs)
        columns = labels.listed_among(among) if columns is None else columns
        return chosen_table(X, chosen, labels, columns, sparse)

    @locked
    def predict_proba_many(
        self, X: Any, among: Among = None, *, n_jobs: int = 1, columns: Any = None
    ) -> Any:
        """Predict each tag's probability of being relevant, for each row.

        Parameters
        ----------
        X
            The rows: a frame, a 2-D array, a sparse matrix or a list of dicts.
        among
            The tags that take part, or None for all. Unknown ones are passed over.
        n_jobs
            The number of threads, or -1 for one on each core.
        columns
            The tags of the answer's columns, as for `predict_many`.

        Returns
        -------
        frame or array
            A row for each example, and a column for each tag. A tag that was never relevant has
            probability 0. It is a frame if `X` is one.
        """
        columns = read_columns(columns, self._engine.model.labels)
        return self._score_table(X, among, n_jobs, columns)

    @locked
    def _list_many(self, X: Any, y: Any = None, w: Any = 1.0) -> list[tuple[list[Any], list[Any]]]:
        """Each row's chosen tags and its best few, in order. Given `y`, it learns each row next."""
        engine, kind = self._engine, passes.CHOSEN_AND_BEST
        if y is None:
            chosen = batches.answer(engine, X, None, kind)
        else:
            chosen = batches.learn(engine, X, y, w, kind)
        names = engine.model.labels.names
        tags, ends = engine.model.labels.at(chosen.labels.tolist()), np.cumsum(chosen.counts)
        rows = zip(itertools.pairwise([0, *ends.tolist()]), chosen.best.tolist(), strict=True)
        return [(tags[a:b], [names[tag] for tag in best if tag >= 0]) for (a, b), best in rows]

    @locked
    def explain_one(self, x: Example, among: Among = None) -> list[dict[str, Any]]:  # type: ignore[override]
        """Explain each chosen tag, or any others.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        among
            The tags to explain, chosen or not, or None for the chosen ones. Unknown ones are passed
            over.

        Returns
        -------
        list of dict
            For each tag, best first, what `PairwiseClassifier.explain_one` gives for its
            winner. The `runner_up` is None, and the `probability` is the tag's.
        """
        top = ANSWER if among is None else ALL
        return explain_tags(self._engine, x, among, top)

    @locked
    def debug_one(self, x: Example, among: Among = None) -> str:
        """Give what `explain_one` finds as text.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        among
            The tags that take part, or None for all. Unknown ones are passed over.

        Returns
        -------
        str
            The tags in `among`, or the chosen ones, or else the best one, with the words or columns
            that weighed most.
        """
        engine, among = self._engine, reusable(among)
        chosen = explain_tags(engine, x, among, ANSWER)
        others = 1 if among is None else ALL
        shown = chosen if chosen and among is None else explain_tags(engine, x, among, others)
        return describe_tags(engine.model, [each["winner"] for each in chosen], shown)


def _read_threshold(threshold: Any) -> tuple[int, float, dict[Hashable, float]]:
    """The rule, the cut for all tags, and those of single tags."""
    if isinstance(threshold, str) and threshold in _THRESHOLDS:
        return _THRESHOLDS[threshold], 0.0, {}
    if is_probability(threshold):
        return tag_selection.BY_FIXED_CUT, _to_logit(threshold), {}
    if not isinstance(threshold, Mapping):
        raise ValueError(
            f"threshold is {threshold!r}; use 'cardinality', 'neutral', 'per_label', a probability "
            "above 0 and below 1, or a dict of tags and probabilities"
        )
    for tag, cut in threshold.items():
        check_label(tag)
        if not is_probability(cut):
            raise ValueError(
                f"the threshold of {tag!r} is {cut!r}; use a probability above 0 and below 1"
            )
    rule = tag_selection.BY_GIVEN_CUTS if threshold else tag_selection.BY_CARDINALITY
    return rule, 0.0, {tag: _to_logit(cut) for tag, cut in threshold.items()}


def _to_logit(probability: Any) -> float:
    return math.log(float(probability) / (1 - float(probability)))
