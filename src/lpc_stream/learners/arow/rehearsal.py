"""Tied weights that do not forget the labels that are away."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import work
from lpc_stream.encoding.row import Row
from lpc_stream.learners.arow.tied import RIVALS, TiedAROW, best_to_front
from lpc_stream.learners.arow.urns import Urns
from lpc_stream.preferences.pairs import PreferencePairs

# How many rows are rehearsed after each example of a run.
_REHEARSED = 4


@struct
class RehearsingAROW(TiedAROW):
    """It rehearses the other labels during a run of one, which would push them all aside.

    Its `memory` is offered the rows in which one label beats all others, the template included.
    """

    memory: Urns
    # The label that did so in the example at hand, or −1; and whether it is in a run.
    leader: int
    is_in_run: bool
    others: Array = work(np.int32, "label")
    rivals: Array = work(np.int32, RIVALS)

    roles: ClassVar[tuple[str, ...]] = ("memory",)
    store_share: ClassVar[float] = 1 / 10

    @method
    def begin(self, row: Row) -> None:
        self.leader, self.is_in_run = -1, False

    @method
    def learn(self, row: Row, preferences: PreferencePairs, weight: float) -> None:
        winners, size, shares = preferences.winners, preferences.size, (1.0, 1.0)
        beats_all = size == self.labels and winners[0] == winners[size - 1]
        if beats_all and self.leader < 0 and preferences.losers[size - 1] == self.labels:
            self.leader, self.is_in_run = winners[0], self.memory.count(winners[0])
            shares = self.watch_leader(row)
        self.learn_winners(row, preferences, weight * shares[0], weight * shares[1])

    @method
    def watch_leader(self, row: Row) -> tuple[float, float]:
        """Before its example is learned. Gives its shares for the weights and the calibration."""
        return 1.0, 1.0

    @method
    def finish(self, row: Row, weight: float) -> None:
        """Half of the rows come from the label's best-scoring rivals, and half from any label."""
        label, memory = self.leader, self.memory
        if label >= 0:
            memory.offer(row, label, weight)
        if not self.is_in_run:
            return
        self.list_others(label)
        others = self.others[: self.labels - 1]
        count = best_to_front(others, self.scores, -np.inf)
        for place in range(count):
            self.rivals[place] = others[place]
        for turn in range(_REHEARSED if count else 0):
            other = memory.draw(self.labels - 1)
            other = other + (other >= label) if turn % 2 else self.rivals[memory.draw(count)]
            kept_weight = memory.recall(other, row.dense_size)
            if kept_weight:
                self.prepare(memory.row)
                self.list_others(other)
                self.learn_rivals(memory.row, other, self.others[: self.labels], kept_weight)

    @method
    def list_others(self, label: int) -> None:
        for place in range(self.labels):
            self.others[place] = place + (place >= label)

    @method
    def has_room(self, entries: int, preferences: int) -> bool:
        return self.memory.has_room(self.labels)

    def make_room(self, entries: int, preferences: int, max_bytes: int) -> bool:
        self.memory.make_room(self.labels, max_bytes)
        return False
