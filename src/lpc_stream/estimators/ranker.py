"""Label ranking by pairwise comparison."""

from __future__ import annotations

from typing import Any

from lpc_stream.aggregation.orderings import rank_by_iterated_choice
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.encoding.features import Features
from lpc_stream.estimators.ranking import Ranker
from lpc_stream.estimators.scratch import Scratch
from lpc_stream.estimators.steps import Steps
from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.preferences.classes import prefer_weakly
from lpc_stream.preferences.codes import PAIRS, RANKING, TOP_K
from lpc_stream.preferences.pairs import PreferencePairs
from lpc_stream.preferences.rankings import prefer_place
from lpc_stream.preferences.targets import Target, read_ranking
from lpc_stream.settings import check_choice


@struct
class VotingSteps(Steps):
    @method
    def rounds(self, target: Array, labels: int) -> int:
        return 1 if target[0] == PAIRS else len(target) - 1

    @method
    def prefer(self, preferences: PreferencePairs, target: Array, turn: int, labels: int) -> None:
        if target[0] == PAIRS:
            prefer_weakly(preferences, target, labels)
        else:
            prefer_place(preferences, target, turn, labels)


@struct
class IteratedSteps(VotingSteps):
    @method
    def rank(self, learner: LearnerState, scratch: Scratch, top: int) -> None:
        rank_by_iterated_choice(scratch.tournament, self, learner, scratch.row, top)


@struct
class KemenySteps(VotingSteps):
    @method
    def rank(self, learner: LearnerState, scratch: Scratch, top: int) -> None:
        tournament = scratch.tournament
        scratch.relation.ask_all(tournament, learner, scratch.row)
        ranking = tournament.ranking[: tournament.size]
        scratch.kemeny.order(scratch.relation.losses, ranking)
        tournament.asked = 0
        for place in range(len(ranking)):
            ranking[place] = tournament.labels[ranking[place]]
            for earlier in ranking[:place]:
                tournament.note(learner, scratch.row, earlier, ranking[place])

    @method
    def needs_relation(self, learner: LearnerState, scoring: bool) -> bool:
        return True


_STEPS = {"voting": VotingSteps, "kemeny": KemenySteps, "iterated": IteratedSteps}


class PairwiseLabelRanker(Ranker):
    """Ranks all labels for an example, from the votes of their pairs.

    A target is a list of any of the labels, best first, in which a set is a tie; or `TopK`; or
    `Preferences`.

    Parameters
    ----------
    learner
        One of `lpc_stream.learners`. The default chooses as the classifier's does.
    aggregation
        `"voting"` sorts by weighted votes, which suits Spearman's correlation. `"kemeny"` finds
        the order that contradicts the pairs least, which suits Kendall's tau: exactly up to 12
        labels, and by local search above. `"iterated"` gives each place to the winner of a new
        vote among the labels left.
    features, max_memory, max_labels
        As for `PairwiseClassifier`.

    Examples
    --------
    >>> from lpc_stream import PairwiseLabelRanker
    >>> model = PairwiseLabelRanker()
    >>> for _ in range(10):
    ...     model.learn_one({"heat": 30}, ["ice", "juice", "tea"])
    ...     model.learn_one({"heat": 5}, ["tea", {"ice", "juice"}])
    >>> model.predict_one({"heat": 28})
    ['ice', 'juice', 'tea']
    >>> model.rank_one({"heat": 2}, top=1)
    ['tea']
    """

    _forms = (RANKING, TOP_K, PAIRS)

    def __init__(
        self,
        learner: Learner | None = None,
        *,
        aggregation: str = "voting",
        features: Features | None = None,
        max_memory: int = 1 << 30,
        max_labels: int = 10_000,
    ) -> None:
        check_choice("aggregation", aggregation, *_STEPS)
        super().__init__(
            lambda: _STEPS[aggregation](weighted=True), learner, features, max_memory, max_labels
        )
        self.learner = learner
        self.aggregation = aggregation

    def _read_target(self, y: Any) -> Target:
        return read_ranking(y)
