"""Each thread's working space, shared by all the models that it uses."""

from __future__ import annotations

import threading

from lpc_stream.aggregation.coupling import Coupling
from lpc_stream.aggregation.qweighted import Tournament
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Struct, struct
from lpc_stream.compiled.tables import Extent
from lpc_stream.encoding.encoder import Encoder
from lpc_stream.encoding.row import Row
from lpc_stream.learners.base import LearnerState
from lpc_stream.preferences.pairs import PreferencePairs


@struct
class Scratch(Struct):
    labels: int
    row: Row
    preferences: PreferencePairs
    tournament: Tournament
    coupling: Coupling

    def __init__(self, extent: Extent) -> None:
        self.extent = extent
        self.labels = extent.labels
        self.row = Row(*extent)
        self.preferences = PreferencePairs(extent.labels)
        self.tournament = Tournament(extent.labels)
        self.coupling = Coupling(extent.labels)

    @method
    def suits(self, encoder: Encoder, learner: LearnerState) -> bool:
        return learner.labels <= self.labels and encoder.dense_size <= len(self.row.dense)


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.scratch = Scratch(Extent(32, 64, 128))

    def reserve(self, needed: Extent) -> Scratch:
        """The scratch space, with room for a row of this extent."""
        extent = self.scratch.extent
        if not needed.within(extent):
            sizes = zip(needed, extent, strict=True)
            self.scratch = Scratch(Extent(*(max(need * 3 // 2, size) for need, size in sizes)))
        return self.scratch


this_thread = _PerThread()
