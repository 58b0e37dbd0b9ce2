"""Preferences as a kernel takes them, and the marks of the kinds of target."""

from __future__ import annotations

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import padded
from lpc_stream.compiled.structs import Array, Struct, array, struct

# Kernels take a target as a few integers. A class is its label's index alone. Any other target
# starts with one of these marks, and goes on with labels: the one that it is not; the winner and
# the loser of each pair; or a ranking, best first, in which ~label is tied with the one before.
NOT, PAIRS, RANKING, TOP_K = range(-1, -5, -1)
# So many other labels share a `Not`.
OTHERS = 5


@struct
class PreferencePairs(Struct):
    """Scratch space: `winners[n]` beats `losers[n]`. Pairs with one winner stand together."""

    size: int
    # Of the example's weight, for the round at hand.
    share: float
    winners: Array = array(np.int32)
    losers: Array = array(np.int32)
    saved_losers: Array = array(np.int32)
    # Room for a number for each label, while a target is turned into preferences.
    marks: Array = array(np.int32)
    # For `Not`: the likeliest other labels, and their chances among each other.
    others: Array = array(np.int32)
    chances: Array = array(np.float64)
    # For tags: what the example says of each label and of the template.
    relevance: Array = array(np.int8)
    # The same for an example that a learner has made up, to stand in for the real one.
    made_up: Array = array(np.int8)
    # In a ranking: how many labels it compares, and how many of this round's first pairs are the
    # reverse of a draw that an earlier round had.
    compared: int
    repeated: int

    def __init__(self, capacity: int) -> None:
        self.winners = np.zeros(capacity, np.int32)
        self.losers = np.zeros(capacity, np.int32)
        self.saved_losers = np.zeros(capacity, np.int32)
        self.share, self.others, self.chances = 1, np.zeros(OTHERS, np.int32), np.zeros(OTHERS)
        self.marks = np.zeros(capacity + 1, np.int32)
        self.relevance, self.made_up = np.zeros((2, padded(capacity + 1)), np.int8)

    @method
    def add(self, winner: int, loser: int) -> None:
        self.winners[self.size] = winner
        self.losers[self.size] = loser
        self.size += 1
