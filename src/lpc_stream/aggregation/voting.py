"""What one pair's margin is worth as a vote."""

from __future__ import annotations

import math

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.structs import struct
from lpc_stream.compiled.tables import Tables
from lpc_stream.encoding.row import Row
from lpc_stream.learners.base import LearnerState

# Votes are counted in integers, whose sums do not depend on the order in which pairs are asked.
VOTE = 1 << 30


@kernel
def preference(logit: float) -> float:
    """1 / (1 + exp(−logit)). A margin that overflowed to NaN prefers neither label."""
    return 0.5 if math.isnan(logit) else 1 / (1 + math.exp(-logit))


@kernel
def margin_of(learner: LearnerState, row: Row, first: int, second: int) -> float:
    """The learner's, with any fast correction."""
    margin = float(learner.margin(row, first, second))
    if learner.is_slow() and row.is_corrected:
        shift = (row.shifts[first] - row.shifts[second]) / learner.slope(first, second)
        return row.gain * margin + shift
    return margin


@kernel
def logit_of(learner: LearnerState, row: Row, first: int, second: int) -> float:
    logit = margin_of(learner, row, first, second) * learner.slope(first, second)
    return 0.0 if math.isnan(logit) else logit


@struct
class Voting(Tables):
    """The rules of a vote."""

    weighted: bool
    asks_all: bool

    @method
    def votes_lost(
        self, learner: LearnerState, row: Row, first: int, second: int
    ) -> tuple[int, int]:
        """What each of two labels loses by their pair."""
        margin = margin_of(learner, row, first, second)
        upset = 0
        if self.weighted:
            # From the size of the margin alone, so that both labels' views agree exactly.
            upset = int(VOTE * preference(-abs(margin) * learner.slope(first, second)) + 0.5)
        lost = upset if margin > 0 else VOTE - upset if margin < 0 else VOTE // 2
        return lost, VOTE - lost
