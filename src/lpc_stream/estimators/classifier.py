"""Classification by pairwise comparison.

The three steps meet in `ClassTask`: `prefer` turns a class into preferences for the learner, and
`rank` and `score` aggregate the learner's margins.
"""

from __future__ import annotations

import functools
import math
from typing import Any, ClassVar, Literal

import numpy as np

from lpc_stream.aggregation import adaptive
from lpc_stream.aggregation.orderings import rank_by_dag
from lpc_stream.aggregation.reject_option import ClassRejectOption
from lpc_stream.aggregation.voting import logit_of
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table
from lpc_stream.encoding.features import Features
from lpc_stream.encoding.row import Row
from lpc_stream.engine.batch import batches, passes
from lpc_stream.engine.codecs import FeedbackCodec
from lpc_stream.engine.corrected_task import CorrectedTask
from lpc_stream.engine.engine import Among
from lpc_stream.engine.steps import iterate_ranked
from lpc_stream.engine.task import ANSWER
from lpc_stream.engine.workspace import Workspace
from lpc_stream.estimators.base.classifying import Classifier, Describable
from lpc_stream.estimators.base.labelled import Example, count_of
from lpc_stream.estimators.base.stored import locked
from lpc_stream.estimators.rejecting import Rejecting
from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.learners.linear.pair_models import pair_index
from lpc_stream.preferences.classes import prefer_class, prefer_listed, prefer_other
from lpc_stream.preferences.pairs import NOT, OTHERS, PreferencePairs
from lpc_stream.settings import check_choice, check_precision


@struct
class ClassTask(CorrectedTask):
    uses_hastie: bool
    matches_vote: bool
    # How many examples each class has had.
    counts: Array = table(np.float64, "label")

    def label_counts(self, learner: LearnerState) -> Array | None:
        return self.counts

    @method
    def prefer(self, preferences: PreferencePairs, target: Array, turn: int, labels: int) -> None:
        if target[0] >= 0:
            self.counts[target[0]] += 1
            prefer_class(preferences, target[0], labels)
        elif target[0] == NOT:
            prefer_other(preferences, target[1], turn)
        else:
            prefer_listed(preferences, target)

    @method
    def score(self, learner: LearnerState, workspace: Workspace) -> None:
        self.couple(learner, workspace)
        self.settle_probabilities(workspace, self.matches_vote)

    @method
    def couple_pairs(self, learner: LearnerState, workspace: Workspace) -> None:
        coupling, tournament = workspace.coupling, workspace.tournament
        if learner.is_transitive():
            coupling.softmax(tournament, learner, workspace.row)
        else:
            workspace.relation.ask_all(tournament, learner, workspace.row)
            if self.uses_hastie:
                coupling.hastie(tournament, workspace.relation, self.counts)
            else:
                coupling.wu(tournament, workspace.relation)

    couple = couple_pairs


@struct
class FeedbackTask(ClassTask):
    codec: FeedbackCodec
    # Set by the first example or description, so that an older stored model keeps its answers.
    has_limits: Array = table(np.bool_, 1)

    reads_names: ClassVar = True

    def note_description(self) -> None:
        self.has_limits = np.ones_like(self.has_limits)

    @method
    def limits_descriptions(self) -> bool:
        return self.has_limits[0]

    @method
    def rounds(self, target: Array, labels: int) -> int:
        return OTHERS if target[0] == NOT else 1

    @method
    def weigh_others(
        self, learner: LearnerState, workspace: Workspace, target: Array, weight: float
    ) -> None:
        """For a `Not`. If the model knows no other label, the template is the one."""
        self.has_limits[0] = True
        if target[0] != NOT:
            return
        tournament, preferences = workspace.tournament, workspace.preferences
        others, chances, count, mass = preferences.others, preferences.chances, 0, 0.0
        tournament.admit_all(learner.labels)
        top = min(OTHERS + 1, learner.labels)
        self.rank(learner, workspace, top)
        for label in tournament.ranking[:top]:
            if count < OTHERS and self.merges.first_of(label) != self.merges.first_of(target[1]):
                others[count] = label
                logit = logit_of(learner, workspace.row, label, others[0]) if count else 0.0
                chances[count] = math.exp(min(logit, 0.0))
                count, mass = count + 1, mass + chances[count]
        for place in range(OTHERS):
            chances[place] = chances[place] / mass if place < count else 0
        if not count:
            others[0], chances[0] = learner.labels, 1

    begin = weigh_others

    @method
    def answer(self, learner: LearnerState, workspace: Workspace, top: int) -> int:
        count = self.rank_candidates(learner, workspace, top)
        return 0 if top == ANSWER and self.is_ruled_out(learner) else count

    @method
    def score(self, learner: LearnerState, workspace: Workspace) -> None:
        self.couple(learner, workspace)
        self.settle_probabilities(workspace, self.matches_vote)
        if self.is_ruled_out(learner):
            workspace.coupling.probabilities[0] = 0

    @method
    def is_ruled_out(self, learner: LearnerState) -> bool:
        """Whether the only label is one that has had nothing but a `Not`."""
        return learner.labels == 1 and not self.counts[0]


@struct
class AdaptiveTask(FeedbackTask):
    reliabilities: Array = table(np.float32, "pair", initial=adaptive.FIRST_RELIABILITY)
    evidence: Array = table(np.float32, "pair", initial=1)

    def why_unshardable(self) -> str:
        return "adaptive voting reads every pair"

    @method
    def votes_lost(
        self, learner: LearnerState, row: Row, first: int, second: int
    ) -> tuple[int, int]:
        logit = logit_of(learner, row, first, second)
        return adaptive.adaptive_losses(self.reliabilities[pair_index(first, second)], logit)

    @method
    def observe(self, learner: LearnerState, workspace: Workspace, weight: float) -> None:
        row, preferences = workspace.row, workspace.preferences
        adaptive.learn_reliability(
            self.reliabilities, self.evidence, learner, row, preferences, weight
        )


@struct
class DagTask(FeedbackTask):
    @method
    def rank(self, learner: LearnerState, workspace: Workspace, top: int) -> None:
        rank_by_dag(workspace.tournament, learner, workspace.row, top)


# These are apart, so that a model without a precision neither compiles nor stores any of it.
@struct
class RejectingTask(Rejecting, FeedbackTask):
    reject_option: ClassRejectOption


@struct
class RejectingAdaptiveTask(Rejecting, AdaptiveTask):
    reject_option: ClassRejectOption


@struct
class RejectingDagTask(Rejecting, DagTask):
    reject_option: ClassRejectOption


_REJECTING: dict[type, Any] = {
    FeedbackTask: RejectingTask,
    AdaptiveTask: RejectingAdaptiveTask,
    DagTask: RejectingDagTask,
}


class PairwiseClassifier(Describable, Classifier):  # type: ignore[misc]
    """A classifier with a small binary model for each pair of labels.

    It takes raw features, and needs no scaler and no list of labels. Every prediction method takes
    `among`, which limits the vote to some labels. A target is a label, or partial feedback:
    `Not(label)` or `Preferences`.

    Parameters
    ----------
    learner
        One of `lpc_stream.learners`. The default chooses one that suits the stream and fits
        in memory; `chosen_learner` tells which.
    voting
        `"binary"` gives each pair's vote to one label. `"weighted"` splits it by the calibrated
        preference. `"adaptive"` also weighs it by how reliable the pair has been.
    search
        `"qweighted"` asks only the pairs that it must. `"all"` gives the same answers.
        `"dag"` holds a knock-out of k − 1 games in place of the vote.
    coupling
        How preferences become probabilities: `"wu"` (Wu, Lin and Weng) or `"hastie"` (Hastie and
        Tibshirani).
    match_vote
        Correct the probabilities by the least that makes the vote's winner the most probable.
    precision
        The share of answers that should be right, such as 0.98. Where it is too unsure for that,
        `predict_one` gives None.
    features
        How to read the input. See `Features`.
    max_memory
        The ceiling on the model's memory, in bytes.
    max_labels
        The most labels accepted, which catches an id column given as the target.

    References
    ----------
    - Fürnkranz and Hüllermeier. Preference Learning and Ranking by Pairwise Comparison.
    - QWeighted: Loza Mencía, Park and Fürnkranz (2009). Efficient voting prediction for pairwise
      multilabel classification. ESANN.
    - `search="dag"`: Platt, Cristianini and Shawe-Taylor (2000). Large margin DAGs for multiclass
      classification. NIPS 12.
    - `coupling="wu"`: Wu, Lin and Weng (2004). Probability estimates for multi-class classification
      by pairwise coupling. JMLR 5, 975-1005.
    - `coupling="hastie"`: Hastie and Tibshirani (1998). Classification by pairwise coupling. Annals
      of Statistics 26, 451-471.

    Examples
    --------
    >>> from lpc_stream import PairwiseClassifier
    >>> model = PairwiseClassifier()
    >>> for _ in range(20):
    ...     model.learn_one({"legs": 4, "kg": 30}, "dog")
    ...     model.learn_one({"legs": 4, "kg": 4}, "cat")
    ...     model.learn_one({"legs": 2, "kg": 2}, "hen")
    >>> model.predict_one({"legs": 4, "kg": 5})
    'cat'
    >>> model.rank_one({"legs": 4, "kg": 28}, among={"dog", "hen"})
    ['dog', 'hen']
    """

    def __init__(
        self,
        learner: Learner | None = None,
        *,
        voting: Literal["binary", "weighted", "adaptive"] = "binary",
        search: Literal["qweighted", "all", "dag"] = "qweighted",
        coupling: Literal["wu", "hastie"] = "wu",
        match_vote: bool = True,
        precision: float | None = None,
        features: Features | None = None,
        max_memory: int = 1 << 30,
        max_labels: int = 10_000,
    ) -> None:
        check_choice("voting", voting, "binary", "weighted", "adaptive")
        check_choice("search", search, "qweighted", "all", "dag")
        check_choice("coupling", coupling, "wu", "hastie")
        check_choice("match_vote", match_vote, True, False)
        if search == "dag" and voting != "binary":
            raise ValueError(f"search is 'dag', which counts no votes; leave out voting={voting!r}")
        check_precision(precision)
        task = (
            DagTask if search == "dag" else AdaptiveTask if voting == "adaptive" else FeedbackTask
        )
        new_task = functools.partial(
            task if precision is None else functools.partial(_REJECTING[task], precision),
            weighted=voting != "binary",
            asks_all=search == "all",
            uses_hastie=coupling == "hastie",
            matches_vote=match_vote,
        )
        super().__init__(new_task, learner, features, max_memory, max_labels)
        self.learner = learner
        self.voting = voting
        self.search = search
        self.coupling = coupling
        self.match_vote = match_vote
        self.precision = precision

    @locked
    def _predict_learn_two(self, X: Any, y: Any, w: Any) -> tuple[list[Any], Any, Array]:
        """`predict_learn_many` for two labels, with one of them and its probability in each row."""
        indices, logits = batches.learn(self._engine, X, y, w, passes.WINNER_AND_LOGIT)
        first = next(iter(self._engine.model.labels.names), None)
        return self._answers_like(X, indices).tolist(), first, np.exp(-np.logaddexp(0, logits))

    def rank_one(
        self,
        x: Example,
        top: int | None = None,
        among: Among = None,
        *,
        aggregation: Literal["voting", "iterated"] = "voting",
    ) -> list[Any]:
        """Rank the labels for an example.

        Parameters
        ----------
        x
            The example's features: a dict, or a vector of numbers.
        top
            How many labels to return, or None for all.
        among
            The labels that take part, or None for all. Unknown ones are passed over.
        aggregation
            `"voting"` sorts the labels by one vote. `"iterated"` gives each place to the winner of
            a new vote among the labels left, which suits trying labels in turn until the right one
            is found.

        Returns
        -------
        list
            The labels, best first.
        """
        if aggregation == "voting":
            return self._listed(x, among, count_of(top))
        check_choice("aggregation", aggregation, "voting", "iterated")
        return self._iterate(x, among, count_of(top))

    @locked
    def _iterate(self, x: Example, among: Among, count: int) -> list[Any]:
        model, workspace = self._engine.model, self._engine.ask(x, among, 1)
        workspace.count = min(model.task.merges.widened(count), workspace.tournament.size)
        if workspace.count:
            model.kernels[iterate_ranked](model.state, model.task, workspace, workspace.count)
        return list(dict.fromkeys(self._ranking(workspace)))[:count]
