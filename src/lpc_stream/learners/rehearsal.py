"""Tied weights that rehearse: a run of one label would otherwise push all the others aside."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import work
from lpc_stream.encoding.row import Row
from lpc_stream.learners.reservoir import Reservoir
from lpc_stream.learners.tied import RIVALS, TiedAROW, best_to_front
from lpc_stream.preferences.pairs import PreferencePairs

# How many kept rows follow each example of a run.
_REHEARSED = 4


@struct
class RehearsingAROW(TiedAROW):
    """It keeps the rows in which one label beats all others, the spare included."""

    reservoir: Reservoir
    # The label that did so in the example at hand, or −1.
    leader: int
    others: Array = work(np.int32, "label")
    rivals: Array = work(np.int32, RIVALS)

    roles: ClassVar = ("reservoir",)
    store_share: ClassVar[float] = 1 / 10

    @method
    def begin(self, row: Row) -> None:
        self.leader = -1

    @method
    def learn(self, row: Row, preferences: PreferencePairs, weight: float) -> None:
        winners, size = preferences.winners, preferences.size
        if size == self.labels and winners[0] == winners[size - 1] and self.leader < 0:
            has_spare = preferences.losers[size - 1] == self.labels
            self.leader = winners[0] if has_spare else -1
        self.learn_winners(row, preferences, weight)

    @method
    def finish(self, row: Row, weight: float) -> None:
        """Half of the rows come from the label's best-scoring rivals, and half from any label."""
        label, reservoir = self.leader, self.reservoir
        if label < 0 or not reservoir.offer(row, label, weight):
            return
        self.list_others(label)
        others = self.others[: self.labels - 1]
        count = best_to_front(others, self.scores, -np.inf)
        for place in range(count):
            self.rivals[place] = others[place]
        for turn in range(_REHEARSED if count else 0):
            other = reservoir.draw(self.labels - 1)
            other = other + (other >= label) if turn % 2 else self.rivals[reservoir.draw(count)]
            own_weight = reservoir.recall(other, row.dense_size)
            if own_weight:
                self.prepare(reservoir.row)
                self.list_others(other)
                self.learn_rivals(reservoir.row, other, self.others[: self.labels], own_weight)

    @method
    def list_others(self, label: int) -> None:
        for place in range(self.labels):
            self.others[place] = place + (place >= label)

    @method
    def has_room(self, entries: int, preferences: int) -> bool:
        return self.reservoir.has_room(entries)

    def make_room(self, entries: int, preferences: int, max_bytes: int) -> bool:
        self.reservoir.make_room(entries, max_bytes)
        return False
