"""A learner whose margins are given, to test aggregations on any tournament."""

import numpy as np
from hypothesis import strategies as st

from lpc_stream.aggregation.qweighted import Tournament
from lpc_stream.aggregation.voting import Voting
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, array, struct
from lpc_stream.encoding.row import Row
from lpc_stream.learners.base import LearnerState
from tests.support import call

ROW = Row(1, 1)


@struct
class FixedMargins(LearnerState):
    margins: Array = array(np.float64, 2)
    counts: Array = array(np.float64)

    @method
    def margin(self, row, first, second):
        return self.margins[first, second]

    @method
    def slope(self, first, second):
        return 1.0


@st.composite
def tournaments(draw, values, most=12):
    size = draw(st.integers(1, most))
    cells = draw(st.lists(values, min_size=size * size, max_size=size * size))
    upper = np.triu(np.array(cells, float).reshape(size, size), 1)
    return upper - upper.T


def _rank(tournament, voting, learner, row, top):
    tournament.rank(voting, learner, row, top)


def hold(margins, top, candidates=None, **rules):
    """The tournament after its vote, and the pairs that it asked."""
    tournament = Tournament(len(margins))
    tournament.set_candidates(range(len(margins)) if candidates is None else candidates)
    tournament.trace = np.zeros((margins.size, 3))
    call(_rank, tournament, Voting(**rules), FixedMargins(margins=margins), ROW, top)
    return tournament, [(int(a), int(b)) for a, b, _ in tournament.trace[: tournament.asked]]


def _rank_others(tournament, voting, learner, row, top, above_only):
    return tournament.rank_others(voting, learner, row, top, above_only)


def rank_others(margins, top, above_only):
    tournament, learner = Tournament(len(margins)), FixedMargins(margins=margins)
    tournament.set_candidates(range(len(margins)))
    count = call(_rank_others, tournament, Voting(), learner, ROW, top, above_only)
    return tournament.ranking[:count].tolist()
