"""A member of `Blend()` for embeddings: how near each label's nearest recent examples are.

Of a row it keeps one bit for each dense feature: whether that is above its mean.
"""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import bit_count
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import Shape, check_range, table, work
from lpc_stream.encoding.row import Row
from lpc_stream.learners.base import Learner, LearnerState, ScoresOnce
from lpc_stream.preferences.pairs import PreferencePairs

_WORDS, _BITS, _KEPT = 8, 512, 256
# What the nearest and the second nearest count for, given the share of bits that agree.
_FIRST, _SECOND = 24.0, 12.0


@struct
class NeighbourState(ScoresOnce):
    # Each label's latest examples, in a ring.
    sketches: Array = table(np.int64, "label", _KEPT, _WORDS)
    counts: Array = table(np.int64, "label")
    sketch: Array = work(np.int64, _WORDS)
    scores: Array = work(np.float32, "label")
    has_won: Array = work(np.int8, "label")

    prior_weights: ClassVar = (0.6,)

    @method
    def prepare(self, row: Row) -> None:
        if not self.write_sketch(row) and self.is_scored:
            return
        sketch, sketches, bits = self.sketch, self.sketches, min(row.dense_size, _BITS)
        for label in range(self.labels + 1):
            # Unrelated rows differ in half their bits.
            first = second = bits // 2
            for place in range(min(self.counts[label], _KEPT)):
                distance = 0
                for word in range(_WORDS):
                    distance += bit_count(sketch[word] ^ sketches[label, place, word])
                first, second = min(first, distance), min(second, max(first, distance))
            second = first if self.counts[label] == 1 else second
            self.scores[label] = -(_FIRST * first + _SECOND * second) / bits
        self.is_scored = True

    @method
    def write_sketch(self, row: Row) -> bool:
        """Gives whether that changed it. Features beyond the bits are added to earlier ones."""
        changes = 0
        for word in range(_WORDS):
            bits_set = 0
            for bit in range(64):
                value, slot = 0.0, 64 * word + bit
                while slot < row.dense_size:
                    value, slot = value + row.dense[slot], slot + _BITS
                bits_set |= int(value > 0) << bit
            changes += bits_set != self.sketch[word]
            self.sketch[word] = bits_set
        return changes > 0

    @method
    def margin(self, row: Row, first: int, second: int) -> float:
        return self.scores[first] - self.scores[second]

    @method
    def begin(self, row: Row) -> None:
        for label in range(self.labels + 1):
            self.has_won[label] = 0

    @method
    def learn(self, row: Row, preferences: PreferencePairs, weight: float) -> None:
        for index in range(preferences.size):
            self.has_won[preferences.winners[index]] |= preferences.share > 0.5
            self.has_won[preferences.losers[index]] = -1

    @method
    def finish(self, row: Row, weight: float) -> None:
        """The row goes to the labels that surely won, and never lost."""
        for label in range(self.labels):
            if self.has_won[label] > 0:
                for word in range(_WORDS):
                    self.sketches[label, self.counts[label] % _KEPT, word] = self.sketch[word]
                self.counts[label] += 1
        self.is_scored = False

    def compact(self, axis: str, kept: Array, capacity: Shape | None = None) -> None:
        super().compact(axis, kept, capacity)
        self.is_scored = False
        # The bits would stand for other features.
        if axis == "dense":
            self.sketches, self.counts = np.zeros_like(self.sketches), np.zeros_like(self.counts)

    @classmethod
    def check_tables(cls, tables: dict[str, Array], shape: Shape) -> None:
        super().check_tables(tables, shape)
        check_range("counts", tables["counts"], 0, 1 << 62)


class Neighbours(Learner):
    """Not public: `Blend()` chooses it."""

    def _new_state(self) -> LearnerState:
        return NeighbourState()
