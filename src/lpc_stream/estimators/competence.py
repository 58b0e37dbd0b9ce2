"""A classifier that also learns whether the class is either label of a pair."""

from __future__ import annotations

import functools
import numbers
from typing import Any, NamedTuple

import numpy as np

from lpc_stream.aggregation.voting import logit_of, preference
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.sorting import insert, scores_higher
from lpc_stream.compiled.structs import struct
from lpc_stream.encoding.features import Features
from lpc_stream.engine.engine import Among
from lpc_stream.engine.task import ALL
from lpc_stream.engine.workspace import NO_LABEL, Workspace
from lpc_stream.estimators.base.classifying import Classifier
from lpc_stream.estimators.base.labelled import Example
from lpc_stream.estimators.base.stored import locked
from lpc_stream.estimators.classifier import ClassTask
from lpc_stream.learners.corrected import CorrectedLogistic
from lpc_stream.learners.families import untied_family
from lpc_stream.settings import check_positive

# The strict preference that starts a new level of a weak order. Less would split labels by noise.
_LEAST_PREFERENCE = 0.2


class Comparison(NamedTuple):
    """How two labels stand for an example. The four parts sum to 1."""

    better: float
    worse: float
    indifferent: float
    incomparable: float


@struct
class CompetenceTask(ClassTask):
    least_support: float

    @method
    def rank(self, learner: Any, workspace: Workspace, top: int) -> None:
        """A label's support is the mean of q·r over its pairs. The relation keeps each q·r."""
        tournament, row, joint = workspace.tournament, workspace.row, workspace.relation.losses
        size, labels, ranking = tournament.size, tournament.labels, tournament.ranking
        supports = workspace.coupling.probabilities
        tournament.asked = 0
        for later in range(size):
            supports[later], joint[later, later] = size == 1, 0
            for earlier in range(later):
                competence = preference(learner.competence(row, labels[earlier], labels[later]))
                won = preference(logit_of(learner, row, labels[earlier], labels[later]))
                joint[earlier, later] = competence * won
                joint[later, earlier] = competence * (1 - won)
                supports[earlier] += joint[earlier, later] / (size - 1)
                supports[later] += joint[later, earlier] / (size - 1)
                tournament.note(learner, row, labels[earlier], labels[later])
        for player in range(size):
            insert(ranking, player, player, scores_higher, supports)
        abstains = top == 1 and supports[ranking[0]] < self.least_support
        for place in range(size):
            ranking[place] = NO_LABEL if abstains else labels[ranking[place]]

    @method
    def score(self, learner: Any, workspace: Workspace) -> None:
        workspace.coupling.normalise(workspace.tournament.size)
        self.settle_probabilities(workspace, workspace.tournament.ranking[0] != NO_LABEL)

    @method
    def needs_relation(self, learner: Any, scoring: bool) -> bool:
        return True


class CompetenceClassifier(Classifier):
    """A pairwise classifier with correcting classifiers.

    Beside each pair's preference r, a second model learns q, the probability that the class is
    either of the two. A label's support is the mean of q·r over its pairs. Every example trains
    all k²/2 of the second models.

    Parameters
    ----------
    abstain_below
        `predict_one` gives None if no label has this much support.
    regularization
        As for `learners.Logistic`, which both models are.
    features, max_memory, max_labels
        As for `PairwiseClassifier`.

    Examples
    --------
    >>> from lpc_stream import CompetenceClassifier
    >>> model = CompetenceClassifier(abstain_below=0.7)
    >>> for _ in range(30):
    ...     model.learn_many([{"legs": 4}, {"legs": 4}, {"legs": 2}], ["cat", "dog", "hen"])
    >>> model.predict_one({"legs": 2}), model.predict_one({"legs": 4})
    ('hen', None)
    >>> [sorted(level) for level in model.weak_order_one({"legs": 4})]
    [['cat', 'dog'], ['hen']]
    """

    def __init__(
        self,
        *,
        abstain_below: float = 0.0,
        regularization: float = 0.1,
        features: Features | None = None,
        max_memory: int = 1 << 30,
        max_labels: int = 10_000,
    ) -> None:
        if not isinstance(abstain_below, numbers.Real) or not 0 <= float(abstain_below) <= 1:
            raise ValueError(f"abstain_below is {abstain_below!r}; pass a number from 0 to 1")
        check_positive("regularization", regularization)
        family = untied_family(CorrectedLogistic, regularization=regularization)
        new_task = functools.partial(CompetenceTask, least_support=abstain_below)
        super().__init__(new_task, None, features, max_memory, max_labels, family)
        self.abstain_below = abstain_below
        self.regularization = regularization

    def preference_structure_one(
        self, x: Example, among: Among = None
    ) -> dict[tuple[Any, Any], Comparison]:
        """Tell how each two labels compare for an example.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        among
            The labels that take part, or None for all. Unknown ones are passed over.

        Returns
        -------
        dict
            For each `(a, b)`, a named tuple of how far a is `better`, `worse`, `indifferent` and
            `incomparable`. The four parts sum to 1.
        """
        labels, parts = self._compare(x, among)
        return {
            (a, b): Comparison(*parts[:, i, j].tolist())
            for i, a in enumerate(labels)
            for j, b in enumerate(labels)
            if i != j
        }

    def weak_order_one(self, x: Example, among: Among = None) -> list[set[Any]]:
        """Rank the labels in levels, within which they are tied.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        among
            The labels that take part, or None for all. Unknown ones are passed over.

        Returns
        -------
        list of set
            The levels, best first. One ends where a label is plainly better than the next.
        """
        labels, parts = self._compare(x, among)
        levels: list[set[Any]] = []
        for place, label in enumerate(labels):
            before = Comparison(*parts[:, place - 1, place])
            if place == 0 or before.better > max(before.indifferent, _LEAST_PREFERENCE):
                levels.append(set())
            levels[-1].add(label)
        return levels

    @locked
    def _compare(self, x: Example, among: Among) -> tuple[list[Any], Any]:
        """The labels, best first, and the four matrices of their comparisons."""
        workspace = self._engine.ask(x, among, ALL)
        labels = self._ranking(workspace)
        order = np.searchsorted(workspace.tournament.candidates(), workspace.ranking())
        joint = workspace.relation.losses[np.ix_(order, order)]
        competence = joint + joint.T
        supports = competence * joint / np.maximum(np.maximum(joint, joint.T), 1e-300)
        shared = np.minimum(supports, supports.T)
        return labels, np.array([supports - shared, supports.T - shared, shared, 1 - competence])
