"""The dense block of a row, in a scaling that stands still.

Under the running scaling, old weights would slowly change their meaning, and a sorted stream has
nothing to put them right with. So the frame follows only at first. After that it moves in rare
jumps, at which the weights are re-expressed.
"""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import LANES, clip, load, store, where
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import Tables, table, work
from lpc_stream.encoding.row import CENTRE, GAIN, INVERSE, MOMENTS, Row, list_filled
from lpc_stream.encoding.scaling.standardiser import CLIP, LARGEST

# A feature's size is its weight's prior deviation. This is the constant's, against a row's.
CONSTANT = 6.0
_NUMBER, _CATEGORY = range(2)
_FOLLOWED_ROWS = 256
# A column moves if its mean is off by so many deviations, or its scale by this factor.
_FAR_SHIFT, _FAR_FACTOR = 2.0, 3.0
# Beyond this, in either sense, what was learned under the clip says nothing of the new values.
_UNRELATED = 50.0


@struct
class Frame(Tables):
    # What multiplies a row's own numbers, and its categories. They stay when a variant shrinks.
    sizes: Array = table(np.float64, 2)
    rows: Array = table(np.int64, 1)
    moments: Array = table(np.float64, MOMENTS, "dense")
    # For a column that came late, the row at which it did.
    starts: Array = table(np.int64, "dense")

    dense_size: int
    dense: Array = work(np.float32, "dense")
    filled_size: int
    filled: Array = work(np.uint32, "dense")

    # The last move: old value = stretch · new value + shift · constant. With a stretch of NaN,
    # the column starts again.
    stretch: float
    shift: float

    def __init__(self, number: float, category: float) -> None:
        self.sizes = np.array([number, category], np.float64)

    @method
    def scale(self, row: Row) -> None:
        self.dense_size, category = row.dense_size, float(self.sizes[_CATEGORY])
        for slot in range(0, row.dense_size, LANES):
            raw, gain = load(row.raw_dense, slot), load(self.moments, (GAIN, slot))
            offsets = clip(raw, LARGEST) - load(self.moments, (CENTRE, slot))
            standard = clip(offsets * load(self.moments, (INVERSE, slot)), CLIP)
            number = where(raw == raw, self.sizes[_NUMBER] * gain * standard, 0)
            store(self.dense, slot, where(gain > 0, number, category * load(row.dense, slot)))
        self.dense[0] = CONSTANT * row.dense[0]

    @method
    def list_filled(self) -> None:
        self.filled_size = list_filled(self.dense, self.dense_size, self.filled)

    @method
    def follow(self, row: Row, slot: int) -> bool:
        """Take a column's running moments if it is time. Gives whether weights must move too."""
        held, running = self.moments[:, slot], row.moments[:, slot]
        old, new = held[GAIN] * held[INVERSE], running[GAIN] * running[INVERSE]
        if not old > 0:
            self.starts[slot] = self.rows[0] * (self.rows[0] > _FOLLOWED_ROWS)
        is_set = self.rows[0] - self.starts[slot] > _FOLLOWED_ROWS
        if is_set:
            stretch, shift = old / new, (running[CENTRE] - held[CENTRE]) * held[INVERSE]
            is_near = abs(shift) <= _FAR_SHIFT and 1 / _FAR_FACTOR <= stretch <= _FAR_FACTOR
            if is_near or not new > 0:
                return False
            is_related = abs(shift) < _UNRELATED and 1 / _UNRELATED < stretch < _UNRELATED
            self.stretch = stretch if is_related else math.nan
            shift = shift if is_related else min(max(shift, -CLIP), CLIP)
            self.shift = shift * held[GAIN] * self.sizes[_NUMBER] / self.dense[0]
        for moment in range(MOMENTS):
            held[moment] = running[moment]
        return is_set

    def relative_sizes(self, running: Array) -> Array:
        """Each dense feature's size here, over its size in a row with these moments."""
        held = self.moments[:, : running.shape[1]]
        with np.errstate(all="ignore"):
            ratios = held[GAIN] * held[INVERSE] / (running[GAIN] * running[INVERSE])
        sizes = np.where(
            held[GAIN] > 0,
            self.sizes[_NUMBER] * np.nan_to_num(ratios, posinf=0),
            self.sizes[_CATEGORY],
        )
        sizes[0] = CONSTANT
        return sizes
