"""Label ranking by pairwise comparison."""

from __future__ import annotations

import functools
from typing import ClassVar, Literal

from lpc_stream.aggregation.orderings import rank_by_iterated_choice
from lpc_stream.aggregation.served import WINNER, Note
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.encoding.features import Features
from lpc_stream.engine.codecs import RankingCodec
from lpc_stream.engine.corrected_task import CorrectedTask
from lpc_stream.engine.workspace import Workspace
from lpc_stream.estimators.base.ranking import Ranker
from lpc_stream.learners.base import RANKS, Learner, LearnerState
from lpc_stream.learners.families import DEFAULT_FAMILY
from lpc_stream.learners.ratings import rated_family
from lpc_stream.learners.ratings.state import RatedState
from lpc_stream.preferences.pairs import PAIRS, TOP_K, PreferencePairs
from lpc_stream.preferences.rankings import prefer_round, ranking_rounds
from lpc_stream.settings import check_choice


@struct
class RankingTask(CorrectedTask):
    codec: RankingCodec
    has_draws: bool

    kind: ClassVar[int] = RANKS

    def label_counts(self, learner: LearnerState) -> Array | None:
        return learner.ratings.standings.comparisons if isinstance(learner, RatedState) else None

    @method
    def judge_answer(self, note: Note, target: Array) -> None:
        """By its first place, if the target has one label there, and speaks of the one served."""
        winner, is_known = self.merges.first_of(note.labels[WINNER]), target[0] == TOP_K
        for code in target[1:]:
            is_known |= self.merges.first_of(max(code, ~code)) == winner
        is_tied = len(target) > 2 and target[2] < 0
        if (
            is_known
            and not is_tied
            and (len(target) == 3 or (target[0] != PAIRS and len(target) > 1))
        ):
            leader = self.merges.first_of(target[1])
            self.record.judge_class(note, leader == winner, leader)

    @method
    def answer_size(self, candidates: int) -> int:
        return candidates

    @method
    def leader_of(self, target: Array) -> int:
        return target[1] if len(target) > 1 else -1

    @method
    def answer(self, learner: LearnerState, workspace: Workspace, top: int) -> int:
        learner.borrow(workspace.row)
        return self.rank_candidates(learner, workspace, top)

    @method
    def rounds(self, target: Array, labels: int) -> int:
        return ranking_rounds(target, self.has_draws)

    @method
    def prefer(self, preferences: PreferencePairs, target: Array, turn: int, labels: int) -> None:
        prefer_round(preferences, target, turn, labels)


@struct
class IteratedTask(RankingTask):
    @method
    def rank(self, learner: LearnerState, workspace: Workspace, top: int) -> None:
        rank_by_iterated_choice(workspace.tournament, self, learner, workspace.row, top)


@struct
class KemenyTask(RankingTask):
    @method
    def rank(self, learner: LearnerState, workspace: Workspace, top: int) -> None:
        tournament = workspace.tournament
        workspace.relation.ask_all(tournament, learner, workspace.row)
        ranking = tournament.ranking[: tournament.size]
        workspace.kemeny.order(workspace.relation.losses, ranking)
        tournament.asked = 0
        for place in range(len(ranking)):
            ranking[place] = tournament.labels[ranking[place]]
            for earlier in ranking[:place]:
                tournament.note(learner, workspace.row, earlier, ranking[place])

    @method
    def needs_relation(self, learner: LearnerState, scoring: bool) -> bool:
        return True


_TASKS = {"voting": RankingTask, "kemeny": KemenyTask, "iterated": IteratedTask}


class PairwiseLabelRanker(Ranker):
    """Ranks all labels for an example, from the votes of their pairs.

    A target is a list of any of the labels, best first, in which a set is a tie; or `TopK`; or
    `Preferences`.

    Parameters
    ----------
    learner
        One of `lpc_stream.learners`. The default has a rating for each label, which the
        classifier's default corrects. Only it has a `leaderboard`.
    aggregation
        `"voting"` sorts by weighted votes, which suits Spearman's correlation. `"kemeny"` finds
        the order that contradicts the pairs least, which suits Kendall's tau: exactly up to 12
        labels, and by local search above. `"iterated"` gives each place to the winner of a new
        vote among the labels left.
    ties
        What a tied pair teaches: `"ignore"`, nothing; `"draw"`, that each wins half the time.
    features, max_memory, max_labels
        As for `PairwiseClassifier`.

    References
    ----------
    - Hüllermeier, Fürnkranz, Cheng and Brinker (2008). Label ranking by learning pairwise
      preferences. Artificial Intelligence 172(16-17), 1897-1916.
    - Fürnkranz and Hüllermeier. Preference Learning and Ranking by Pairwise Comparison.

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

    def __init__(
        self,
        learner: Learner | None = None,
        *,
        aggregation: Literal["voting", "kemeny", "iterated"] = "voting",
        ties: Literal["ignore", "draw"] = "ignore",
        features: Features | None = None,
        max_memory: int = 1 << 30,
        max_labels: int = 10_000,
    ) -> None:
        check_choice("aggregation", aggregation, *_TASKS)
        check_choice("ties", ties, "ignore", "draw")
        new_task = functools.partial(_TASKS[aggregation], weighted=True, has_draws=ties == "draw")
        family = rated_family(DEFAULT_FAMILY) if learner is None else DEFAULT_FAMILY
        super().__init__(new_task, learner, features, max_memory, max_labels, family)
        self.learner = learner
        self.aggregation = aggregation
        self.ties = ties
