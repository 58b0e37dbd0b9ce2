"""QWeighted for ternary output codes: the nearest row, from few of the columns."""

from __future__ import annotations

from typing import Any

import numpy as np

from lpc_stream.aggregation.qweighted import DRAWN, Tournament
from lpc_stream.aggregation.voting import VOTE, Voting
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.row import Row
from lpc_stream.learners.base import LearnerState


@struct
class Decoder(Struct):
    """A code matrix, compressed by rows and by columns.

    A row's distance is the vote that its side loses in each column, and half a vote for each 0.
    """

    sides: Array = array(np.int32, 2)
    row_starts: Array = array(np.int32)
    row_columns: Array = array(np.int32)
    row_signs: Array = array(np.int32)
    column_starts: Array = array(np.int32)
    column_rows: Array = array(np.int32)
    column_signs: Array = array(np.int32)

    def __init__(self, matrix: Any, sides: Array) -> None:
        self.sides = np.ascontiguousarray(sides, np.int32)
        by_row, by_column = (
            [part.astype(np.int32) for part in (kind.indptr, kind.indices, kind.data)]
            for kind in (matrix.tocsr(), matrix.tocsc())
        )
        self.row_starts, self.row_columns, self.row_signs = by_row
        self.column_starts, self.column_rows, self.column_signs = by_column

    def signs_of(self, label: int) -> dict[int, int]:
        """By column."""
        row = slice(*self.row_starts[label : label + 2])
        return dict(zip(self.row_columns[row].tolist(), self.row_signs[row].tolist(), strict=True))

    @method
    def begin(self, tournament: Tournament, is_asked: Array, hidden: int) -> None:
        """The tournament's losses and progress are by label here, not by player."""
        distances, starts = tournament.lost_votes, self.row_starts
        tournament.asked = 0
        for column in range(len(self.sides)):
            is_asked[self.sides[column, 0], self.sides[column, 1]] = False
        for label in range(len(starts) - 1):
            distances[label], tournament.reach[label] = DRAWN, starts[label]
        for label in tournament.labels[hidden : tournament.size]:
            distances[label] = (len(self.sides) - starts[label + 1] + starts[label]) * (VOTE // 2)

    @method
    def draw(
        self,
        tournament: Tournament,
        voting: Voting,
        learner: LearnerState,
        row: Row,
        is_asked: Array,
    ) -> int:
        """The nearest row not drawn yet. It is the first that leads with no column left open."""
        distances, reach = tournament.lost_votes, tournament.reach
        while True:
            leader = 0
            for label in range(len(self.row_starts) - 1):
                leader = label if distances[label] < distances[leader] else leader
            before, stop = distances[leader], self.row_starts[leader + 1]
            if reach[leader] == stop:
                distances[leader] += DRAWN
                return leader
            while reach[leader] < stop and distances[leader] == before:
                self.ask(
                    tournament, voting, learner, row, is_asked, self.row_columns[reach[leader]]
                )
                reach[leader] += 1

    @method
    def ask(
        self,
        tournament: Tournament,
        voting: Voting,
        learner: LearnerState,
        row: Row,
        is_asked: Array,
        column: int,
    ) -> None:
        plus, minus = self.sides[column, 0], self.sides[column, 1]
        if not is_asked[plus, minus]:
            is_asked[plus, minus] = True
            lost_by_plus, lost_by_minus = voting.votes_lost(learner, row, plus, minus)
            tournament.note(learner, row, plus, minus)
            for entry in range(self.column_starts[column], self.column_starts[column + 1]):
                lost = lost_by_plus if self.column_signs[entry] > 0 else lost_by_minus
                tournament.lost_votes[self.column_rows[entry]] += lost
