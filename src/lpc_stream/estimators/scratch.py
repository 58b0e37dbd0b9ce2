"""Each thread's working space, shared by all the models that it uses."""

from __future__ import annotations

import threading
from typing import Any

import numpy as np

from lpc_stream.aggregation.coupling import Coupling
from lpc_stream.aggregation.orderings import Kemeny
from lpc_stream.aggregation.qweighted import Tournament
from lpc_stream.aggregation.relation import Relation
from lpc_stream.aggregation.tag_selection import TagBoard
from lpc_stream.compiled.gate import Gate
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.compiled.tables import Extent
from lpc_stream.encoding.encoder import UNREADABLE, Encoder
from lpc_stream.encoding.row import Row
from lpc_stream.learners.base import LearnerState
from lpc_stream.preferences.pairs import PreferencePairs

# What a kernel returns for a query that it cannot read, or when its gate is shut.
DECLINED = -1
# A place in a ranking that is left empty.
NO_LABEL = -1
# One more outcome of learning: the learner must allocate for the `wanted` sizes first.
NEEDS_ROOM = UNREADABLE + 1


@struct
class Scratch(Struct):
    labels: int
    row: Row
    preferences: PreferencePairs
    tournament: Tournament
    relation: Relation
    coupling: Coupling
    kemeny: Kemeny
    target: Array = array(np.int32)
    board: TagBoard
    wanted_entries: int
    wanted_preferences: int

    def __init__(self, extent: Extent) -> None:
        self.extent = extent
        self.labels = extent.labels
        self.row = Row(*extent)
        self.preferences = PreferencePairs(max(extent.labels, extent.sparse))
        self.tournament = Tournament(extent.labels)
        self.relation, self.kemeny = Relation(), Kemeny()
        self.target = np.zeros(extent.sparse, np.int32)
        self.coupling = Coupling(extent.labels)
        self.board = TagBoard(extent.labels)

    @method
    def suits(self, encoder: Encoder, learner: LearnerState) -> bool:
        return (
            learner.labels <= self.labels
            and encoder.dense_size <= len(self.row.dense)
            and learner.work_size <= len(self.row.work)
        )

    @method
    def read_query(
        self,
        gate: Gate,
        encoder: Encoder,
        learner: LearnerState,
        x: Any,
        tolerated: int,
        seat_all: bool,
    ) -> bool:
        """Read a dict to predict for. False if that takes the general path."""
        if not self.suits(encoder, learner) or encoder.read_dict(x, self.row, gate) > tolerated:
            return False
        if seat_all:
            self.tournament.seat_all(learner.labels)
        return True

    @method
    def fits_in(self, learner: LearnerState, preferences: int) -> bool:
        """Whether the learner has room for the row and so many preferences."""
        self.wanted_entries = self.row.dense_size + self.row.sparse_size
        self.wanted_preferences = preferences
        return learner.has_room(self.wanted_entries, preferences)


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.scratch = Scratch(Extent(32, 64, 128))

    def reserve(self, needed: Extent, work: int) -> Scratch:
        """The scratch space, with room for a row of this extent, and as many codes as entries."""
        extent = self.scratch.extent
        if not needed.within(extent):
            sizes = zip(needed, extent, strict=True)
            self.scratch = Scratch(Extent(*(max(need * 3 // 2, size) for need, size in sizes)))
        if work > len(self.scratch.row.work):
            self.scratch.row.work = np.zeros(work * 3 // 2, np.float32)
        return self.scratch


this_thread = _PerThread()
