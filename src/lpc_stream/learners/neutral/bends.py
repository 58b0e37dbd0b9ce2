"""A second feature for each number of a table, so that a tag's line can bend at the mean."""

from __future__ import annotations

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import BENT_COLUMNS, Tables, table, work
from lpc_stream.encoding.row import GAIN, INVERSE, Row

# The mean of |z|. Without taking it off, all bends would act as one large constant.
_USUAL = 0.8


@struct
class Bends(Tables):
    """A bend is |z| less its mean. Wider rows than `BENT_COLUMNS`, as embeddings are, get none."""

    # What one deviation of each column is scaled to, or 0 if it has no bend.
    gains: Array = table(np.float32, "bent")
    size: int
    slots: Array = work(np.int32, "bent")
    values: Array = work(np.float32, "bent")

    @method
    def locate(self, row: Row) -> None:
        size = 0
        for slot in range(1, min(row.dense_size, BENT_COLUMNS)):
            gain, raw = self.gains[slot], row.raw_dense[slot]
            self.slots[size], self.values[size] = slot, abs(row.dense[slot]) - _USUAL * gain
            size += (gain > 0) & (raw == raw)
        self.size = size

    @method
    def follow(self, row: Row) -> None:
        if row.has_moments:
            for slot in range(1, min(row.dense_size, BENT_COLUMNS)):
                if row.dense_size <= BENT_COLUMNS or self.gains[slot]:
                    # A column that has never varied is 0, and its bend would be a constant.
                    self.gains[slot] = row.moments[GAIN, slot] * (row.moments[INVERSE, slot] > 0)
