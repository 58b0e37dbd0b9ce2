"""Leaving out the date of a time that only ever rises, or only ever falls.

Every example to come lies beyond all that were learned, so a weight for it could only mislead.
"""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.compiled.draws import mixed
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import LANES, count_lanes, load, store
from lpc_stream.compiled.structs import Array, array, struct
from lpc_stream.compiled.tables import Tables, table
from lpc_stream.encoding.row import Row
from lpc_stream.encoding.scaling import standardiser

# A trend is from −1, if each time is before all earlier ones, to 1. It looks so far back.
_LEAST_TREND, _MEMORY = 0.7, 256


@struct
class Clocks(Tables):
    # The dense features that are dates.
    slots: Array = array(np.int64)
    # A fair sample of each one's values; and how many it had, and how many that were not tied.
    samples: Array = table(np.float64, "dense", LANES)
    counts: Array = table(np.int64, "dense", 2)
    trends: Array = table(np.float64, "dense", initial=1)

    @method
    def observe(self, row: Row, statistics: Array) -> None:
        for slot in self.slots:
            value, counts = row.raw_dense[slot], self.counts[slot]
            if not abs(value) > 0:
                continue
            if not counts[0]:
                store(self.samples, (slot, 0), value)
            samples = load(self.samples, (slot, 0))
            earlier, later = count_lanes(samples < value), count_lanes(samples > value)
            if earlier + later:
                counts[1] += 1
                lead = (earlier - later) / (earlier + later)
                self.trends[slot] += (lead - self.trends[slot]) / min(max(counts[1], 1), _MEMORY)
            counts[0] += 1
            place = mixed(counts[0]) % max(counts[0], LANES)
            if place < LANES:
                self.samples[slot, place] = value
            # It is a column all the same.
            if abs(self.trends[slot]) > _LEAST_TREND:
                statistics[standardiser.USES, slot] += 1
                statistics[standardiser.HAS_VARIED, slot] = 1

    @method
    def hide(self, row: Row) -> None:
        """An absent time is unknown too: it is not the start of 1970."""
        for slot in self.slots:
            if row.raw_dense[slot] == 0 or abs(self.trends[slot]) > _LEAST_TREND:
                row.raw_dense[slot] = math.nan
