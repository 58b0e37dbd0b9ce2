"""Classes that have an order: predicting a grade, and sorting instances by it."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, ClassVar

import numpy as np

from lpc_stream.aggregation.voting import logit_of, preference
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, array, struct
from lpc_stream.compiled.tables import table
from lpc_stream.encoding.batch.answers import column_like
from lpc_stream.encoding.features import Features
from lpc_stream.encoding.labels import Labels
from lpc_stream.engine.batch import batches, passes
from lpc_stream.engine.workspace import Workspace
from lpc_stream.estimators.base.classifying import Classifier, OfClasses
from lpc_stream.estimators.base.labelled import Example
from lpc_stream.estimators.base.stored import locked
from lpc_stream.estimators.classifier import ClassTask
from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.learners.families import PAIRS_FAMILY
from lpc_stream.preferences.classes import prefer_class
from lpc_stream.preferences.enrichment import prefer_nearer_grade
from lpc_stream.preferences.orders import Order
from lpc_stream.preferences.pairs import PreferencePairs
from lpc_stream.settings import check_choice


@struct
class GradeTask(ClassTask):
    enriches: bool
    # Each label's place among the grades, and the labels from the lowest grade up.
    grades: Array = array(np.int64)
    ascending: Array = array(np.int64)
    # A model of format 1 or 2 couples enriched pairs as it would any others.
    is_cumulative: Array = table(np.bool_, 1, initial=True)

    fixed_names: ClassVar = "order"

    def __init__(self, order: Order, enrich: bool) -> None:
        super().__init__(enriches=enrich, weighted=True, matches_vote=True)
        self._order = order

    def first_labels(self) -> Labels:
        return Labels(sort_key=self._order.value)

    def check_labels(self, new: Sequence[Hashable]) -> None:
        self._order.ranks(new)

    def follow_labels(self, labels: Labels) -> None:
        super().follow_labels(labels)
        self.grades = np.array(self._order.ranks(labels.names), np.int64)
        self.ascending = np.argsort(self.grades, kind="stable").astype(np.int64)

    @method
    def is_like_softmax(self) -> bool:
        return not self.enriches

    @method
    def couple(self, learner: LearnerState, workspace: Workspace) -> None:
        if self.enriches and self.is_cumulative[0]:
            workspace.coupling.cumulate(
                workspace.tournament, learner, workspace.row, self.ascending
            )
        else:
            self.couple_pairs(learner, workspace)

    @method
    def rounds(self, target: Array, labels: int) -> int:
        return labels if self.enriches else 1

    @method
    def prefer(self, preferences: PreferencePairs, target: Array, turn: int, labels: int) -> None:
        if self.enriches and turn != target[0]:
            prefer_nearer_grade(preferences, turn, target[0], self.grades)
        else:
            self.counts[target[0]] += 1
            prefer_class(preferences, target[0], labels)


@struct
class InstanceTask(GradeTask):
    @method
    def score(self, learner: LearnerState, workspace: Workspace) -> None:
        """f(x) = Σ over grades i < j of (pᵢ + pⱼ) · r(j, i), with p their frequencies."""
        counts, grades, score, weight = self.counts, self.grades, 0.0, 0.0
        for low in range(learner.labels):
            for high in range(learner.labels):
                if grades[low] < grades[high]:
                    logit = logit_of(learner, workspace.row, high, low)
                    score += (counts[low] + counts[high]) * preference(logit)
                    weight += counts[low] + counts[high]
        for grade in range(learner.labels):
            workspace.coupling.probabilities[grade] = score / weight if weight > 0 else 0.5


class _OfGrades(OfClasses):
    """The arguments that both estimators take."""

    _task: ClassVar[type[GradeTask]]

    def __init__(
        self,
        order: Iterable[Hashable] | None = None,
        *,
        enrich: bool = True,
        learner: Learner | None = None,
        features: Features | None = None,
        max_memory: int = 1 << 30,
        max_labels: int = 10_000,
    ) -> None:
        check_choice("enrich", enrich, True, False)
        grades = Order(order)
        new_task = functools.partial(self._task, grades, enrich)
        super().__init__(new_task, learner, features, max_memory, max_labels, PAIRS_FAMILY)
        self.order = grades.listed and list(grades.listed)
        self.enrich = enrich
        self.learner = learner


class OrdinalClassifier(_OfGrades, Classifier):  # type: ignore[misc]
    """A classifier of grades, by the weighted vote of their pairs.

    Parameters
    ----------
    order
        The grades, lowest first. It may be left out if they are numbers.
    enrich
        Let an example also teach the pairs on either side of its grade that the nearer one wins.
    learner, features, max_memory, max_labels
        As for `PairwiseClassifier`, but the default learner is `AdditiveLogistic` on text too.

    References
    ----------
    - Fürnkranz and Hüllermeier. Preference Learning and Ranking by Pairwise Comparison.

    Examples
    --------
    >>> from lpc_stream import OrdinalClassifier
    >>> model = OrdinalClassifier(order=["poor", "fair", "good"])
    >>> for _ in range(20):
    ...     model.learn_many([{"hours": 1}, {"hours": 5}, {"hours": 9}], ["poor", "fair", "good"])
    >>> model.predict_one({"hours": 5})
    'fair'
    """

    _task = GradeTask


class MultipartiteRanker(_OfGrades):
    """Scores instances from 0 to 1, so that those of higher grades tend to score higher.

    Parameters
    ----------
    order, enrich, learner, features, max_memory, max_labels
        As for `OrdinalClassifier`.

    References
    ----------
    - Fürnkranz, Hüllermeier and Vanderlooy (2009). Binary decomposition methods for multipartite
      ranking.
    - Fürnkranz and Hüllermeier. Preference Learning and Ranking by Pairwise Comparison.

    Examples
    --------
    >>> from lpc_stream import MultipartiteRanker
    >>> model = MultipartiteRanker(order=["poor", "fair", "good"])
    >>> for _ in range(20):
    ...     model.learn_many([{"hours": 1}, {"hours": 5}, {"hours": 9}], ["poor", "fair", "good"])
    >>> model.sort_many([{"hours": 4}, {"hours": 8}, {"hours": 2}]).tolist()
    [1, 0, 2]
    """

    _task = InstanceTask

    def predict_one(self, x: Example) -> float | None:
        """Score an example.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.

        Returns
        -------
        float or None
            The score, from 0 to 1, or None before any learning.
        """
        return next(iter(self._scores(x, None).values()), None)

    def predict_many(self, X: Any, *, n_jobs: int = 1) -> Any:
        """Score each row.

        Parameters
        ----------
        X
            The rows: a frame, a 2-D array, a sparse matrix or a list of dicts.
        n_jobs
            The number of threads, or -1 for one on each core.

        Returns
        -------
        Series or array
            The scores, which are NaN before any learning. It is a Series if `X` is a frame.
        """
        return column_like(X, self._score_many(X, n_jobs))

    def sort_many(self, X: Any) -> Array:
        """Sort the rows by their scores.

        Parameters
        ----------
        X
            The rows: a frame, a 2-D array, a sparse matrix or a list of dicts.

        Returns
        -------
        array of int
            The positions of the rows, from the highest score to the lowest. Equal ones keep their
            order.
        """
        return np.argsort(-self._score_many(X), kind="stable")

    @locked
    def _score_many(self, X: Any, n_jobs: int = 1) -> Array:
        scores = batches.answer(self._engine, X, None, passes.SCORE, n_jobs)
        return scores[:, 0] if self._engine.model.has_labels else np.full(len(scores), np.nan)
