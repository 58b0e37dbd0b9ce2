"""The buffers of one call. Each model has its own, and so has each of its threads."""

from __future__ import annotations

import numpy as np

from lpc_stream.aggregation.coupling import Coupling
from lpc_stream.aggregation.orderings import Kemeny
from lpc_stream.aggregation.qweighted import Tournament
from lpc_stream.aggregation.relation import Relation
from lpc_stream.aggregation.served import Note
from lpc_stream.aggregation.tag_selection import TagBoard
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.compiled.tables import Shape
from lpc_stream.encoding.dicts.reader import Reader
from lpc_stream.encoding.row import Row
from lpc_stream.preferences.pairs import PreferencePairs

# A place in a ranking that is left empty.
NO_LABEL = -1

_LEAST, _LEAST_CHARACTERS = Shape(16, 128, 128), 256


@struct
class Workspace(Struct):
    """Its shape's `sparse` is its room for a row's entries, characters and codes alike."""

    labels: int
    row: Row
    reader: Reader
    target: Array = array(np.int32)
    preferences: PreferencePairs
    tournament: Tournament
    relation: Relation
    coupling: Coupling
    kemeny: Kemeny
    board: TagBoard
    note: Note
    # For each label, what a text has of its words. It is all zeros between calls.
    found_words: Array = array(np.uint32, 2)

    # Of the last example: its codes, or the labels of its answer; and what the learner must hold.
    count: int
    wanted_entries: int
    wanted_preferences: int
    # The row at which a pass over a batch stopped.
    reached: int

    def __init__(self, needed: Shape = _LEAST, has_strings: bool = False) -> None:
        self.shape = labels, dense, room = Shape(*map(max, needed, _LEAST))
        self.labels, self.has_strings = labels, has_strings
        self.row = Row(dense, room)
        self.row.shifts, self.note = np.zeros(labels + 1), Note()
        self.reader = Reader(self.row, has_strings)
        self.target, self.found_words = np.zeros(room, np.int32), np.zeros((labels, 2), np.uint32)
        self.preferences = PreferencePairs(max(labels, room))
        self.tournament, self.coupling = Tournament(labels), Coupling(labels)
        self.relation, self.board = Relation(), TagBoard(labels, self.row.named)

    def fitting(self, needed: Shape, has_strings: bool = False) -> Workspace:
        """Itself, or a larger one."""
        if needed.within(self.shape) and has_strings <= self.has_strings:
            return self
        if has_strings > self.has_strings:
            needed = needed._replace(sparse=max(needed.sparse, _LEAST_CHARACTERS))
        sizes = zip(needed, self.shape, strict=True)
        shape = Shape(*(size if need <= size else _roomy(need) for need, size in sizes))
        return Workspace(shape, has_strings or self.has_strings)

    def reserve_relation(self, labels: int) -> None:
        """Only those who ask every pair pay for the room."""
        if "kemeny" not in vars(self):
            self.kemeny = Kemeny()
        self.relation.reserve(labels)

    def ranking(self) -> list[int]:
        return [i for i in self.tournament.ranking[: self.count].tolist() if i != NO_LABEL]


def _roomy(need: int) -> int:
    """Small buffers cost more in their number than in their size."""
    return max(need * 3 // 2, min(need * 4, 256))
