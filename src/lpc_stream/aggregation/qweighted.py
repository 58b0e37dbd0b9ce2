"""QWeighted: the winner of a vote among all pairs, from few of them.

Each player's lost vote can only grow. So a player who has met everyone, and has lost less than
the others have so far, has won. Only players near the lead need to play on.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lpc_stream.aggregation.voting import VOTE, Voting, margin_of, preference
from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.sorting import insert
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.row import Row
from lpc_stream.learners.base import LearnerState

# Added to the lost vote of a player who has been drawn. No real total comes near it.
DRAWN = 1 << 61
# A player who has met so many, and this share of the others, will probably meet everyone.
_LONG_RUN, _LONG_SHARE = 48, 4


@struct
class Tournament(Struct):
    """Scratch space for one vote.

    Players sit in a ring, in the order in which their labels were first seen. Each meets the
    others in ring order, so one count for each player tells which pairs have been asked.
    """

    size: int
    labels: Array = array(np.int32)
    lost_votes: Array = array(np.int64)
    reach: Array = array(np.int64)
    ranking: Array = array(np.int32)

    asked: int
    # The first pairs asked, as (label, label, preference). It has no rows unless one is tracing.
    trace: Array = array(np.float64, 2)

    def __init__(self, capacity: int) -> None:
        self.labels = np.zeros(capacity, np.int32)
        self.lost_votes = np.zeros(capacity, np.int64)
        self.reach = np.zeros(capacity, np.int64)
        self.ranking = np.zeros(capacity, np.int32)
        self.trace = np.zeros((0, 3))

    @method
    def admit_all(self, labels: int) -> None:
        self.size = labels
        for label in range(labels):
            self.labels[label] = label

    def set_candidates(self, labels: Sequence[int]) -> None:
        """Limit the vote to some labels, given in ascending order."""
        self.size = len(labels)
        self.labels[: len(labels)] = labels

    def candidates(self) -> list[int]:
        return self.labels[: self.size].tolist()

    @method
    def rank(self, voting: Voting, learner: LearnerState, row: Row, top: int) -> None:
        """Fill `ranking` with the best labels, exactly as asking every pair would.

        Each draw carries on from the last, so no pair is asked twice. Ties go to the earlier
        player.
        """
        # A whole ranking needs nearly every pair, and they are quicker to ask in one go.
        asks_all = top >= self.size > 3
        self.begin(voting, learner, row, self.size if asks_all else 0)
        for place in range(min(top, self.size)):
            self.ranking[place] = (
                self.draw_leader() if asks_all else self.draw(voting, learner, row)
            )

    @method
    def sort(self, learner: LearnerState, row: Row, top: int) -> None:
        """Rank for a transitive learner, which needs no vote."""
        ranking, kept = self.ranking, 0
        for label in self.labels[: self.size]:
            insert(ranking, kept, label, _beats, (learner, row))
            kept = min(kept + 1, top)
        self.asked = 0
        for label in self.labels[: self.size]:
            if label != ranking[0]:
                self.note(learner, row, ranking[0], label)

    @method
    def rank_others(
        self, voting: Voting, learner: LearnerState, row: Row, top: int, above_only: bool
    ) -> int:
        """Rank the best of those after the first player, or only those above it, and count them.

        The first player meets everyone first, which fixes the loss that the others must beat.
        """
        self.begin(voting, learner, row, 1)
        count = 0
        while count < top:
            label = self.draw(voting, learner, row)
            if label != self.labels[0]:
                self.ranking[count] = label
                count += 1
            elif above_only:
                break
        return count

    @method
    def begin(self, voting: Voting, learner: LearnerState, row: Row, openers: int) -> None:
        """Clear the last vote. The first few players meet everyone at once."""
        self.asked = 0
        for player in range(self.size):
            self.lost_votes[player] = self.reach[player] = 0
        for player in range(self.size if voting.asks_all else openers):
            self.play(voting, learner, row, player, DRAWN)

    @method
    def draw(self, voting: Voting, learner: LearnerState, row: Row) -> int:
        """The best label not drawn yet."""
        lost_votes = self.lost_votes
        # Letting players within half a vote of the lead play on saves many passes over them.
        slack = VOTE // 2 if voting.weighted else 0
        winner = -1
        while winner < 0:
            least = DRAWN
            for player in range(self.size):
                least = min(least, lost_votes[player])
            bar = least + slack
            for player in range(self.size):
                if lost_votes[player] <= bar:
                    self.play(voting, learner, row, player, bar)
                    if lost_votes[player] <= bar:
                        winner, bar = player, lost_votes[player] - 1
        lost_votes[winner] += DRAWN
        return self.labels[winner]

    @method
    def draw_leader(self) -> int:
        """The same, when every pair has been asked."""
        lost_votes, winner, least = self.lost_votes, 0, DRAWN
        for player in range(self.size):
            winner = player if lost_votes[player] < least else winner
            least = min(least, lost_votes[player])
        lost_votes[winner] += DRAWN
        return self.labels[winner]

    @method
    def play(self, voting: Voting, learner: LearnerState, row: Row, player: int, bar: int) -> None:
        """Play until the player has lost more than `bar`, or has met everyone."""
        size, labels, lost_votes, reach = self.size, self.labels, self.lost_votes, self.reach
        label, lost, distance = labels[player], lost_votes[player], reach[player]
        long_run = _LONG_RUN if bar == DRAWN else max(_LONG_RUN, size // _LONG_SHARE)
        while lost <= bar and distance < size - 1:
            distance += 1
            if distance == long_run:
                learner.focus(row, label)
            opponent = player + distance
            if opponent >= size:
                opponent -= size
            if reach[opponent] < size - distance:
                ours, theirs = voting.votes_lost(learner, row, label, labels[opponent])
                lost += ours
                lost_votes[opponent] += theirs
                self.note(learner, row, label, labels[opponent])
        lost_votes[player], reach[player] = lost, distance

    @method
    def note(self, learner: LearnerState, row: Row, first: int, second: int) -> None:
        """Count a pair as asked, and trace it if there is room."""
        if self.asked < len(self.trace):
            logit = margin_of(learner, row, first, second) * learner.slope(first, second)
            self.trace[self.asked, 0] = first
            self.trace[self.asked, 1] = second
            self.trace[self.asked, 2] = preference(logit)
        self.asked += 1


@kernel
def _beats(asked: tuple[LearnerState, Row], one: int, other: int) -> bool:
    return margin_of(asked[0], asked[1], one, other) > 0
