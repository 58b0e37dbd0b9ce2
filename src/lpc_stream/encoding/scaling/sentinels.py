"""One value, again and again, far from a column's others: −999999 for "unknown", or status 404.

It would ruin the column's scaling. So it stays out of the column, and sets a flag, which is a
feature of its own. A model then learns what it means, be it much or nothing.

Each dense feature has a range that holds all its values but one, the suspect.
"""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import LANES, any_lane, load
from lpc_stream.compiled.structs import Array, array, struct
from lpc_stream.compiled.tables import Tables, table
from lpc_stream.encoding.row import Row
from lpc_stream.encoding.scaling import standardiser

# In widths of the range: how far out a value must lie. A run of nines is a code by custom.
_FAR, _FAR_FOR_NINES = 100.0, 8.0
_SMALLEST, _SIGHTINGS = 99.0, 3
# Until so many rows, the range says too little.
_LEAST_ROWS = 16


@struct
class Sentinels(Tables):
    # Whether any feature has had one.
    has_any: bool
    # Each feature's flag, as a dense slot. It is 0, or beyond the end, if there is none.
    flags: Array = array(np.int32)
    # Whether one was found that has no flag yet.
    news: Array = table(np.bool_, 1)

    lows: Array = table(np.float64, "dense", initial=math.inf)
    highs: Array = table(np.float64, "dense", initial=-math.inf)
    suspects: Array = table(np.float64, "dense")
    sightings: Array = table(np.int32, "dense")
    # A suspect that is kept out of its column, or else infinity, which no feature can be.
    codes: Array = table(np.float64, "dense", initial=math.inf)

    @method
    def hide(self, row: Row) -> None:
        if self.has_any:
            for slot in range(0, row.dense_size, LANES):
                raw = load(row.raw_dense, slot)
                if any_lane(raw == load(self.codes, slot)):
                    self.flag(row, slot)

    @method
    def flag(self, row: Row, first: int) -> None:
        for slot in range(first, first + LANES):
            if row.raw_dense[slot] == self.codes[slot]:
                row.raw_dense[slot] = math.nan
                if slot < len(self.flags) and self.flags[slot]:
                    row.raw_dense[self.flags[slot]] = 1

    @method
    def observe(self, row: Row, statistics: Array, rows: int) -> None:
        """After `hide`."""
        for first in range(0, row.dense_size, LANES):
            raw = load(row.raw_dense, first)
            if any_lane((raw < load(self.lows, first)) | (load(self.highs, first) < raw)):
                for slot in range(first, first + LANES):
                    value = row.raw_dense[slot]
                    if value < self.lows[slot] or value > self.highs[slot]:
                        self.place(slot, value)
                        self.decide(row, slot, statistics[:, slot], rows)

    @method
    def distance(self, slot: int, value: float) -> float:
        return max(self.lows[slot] - value, value - self.highs[slot])

    @method
    def absorb(self, slot: int, value: float) -> None:
        self.lows[slot], self.highs[slot] = (
            min(self.lows[slot], value),
            max(self.highs[slot], value),
        )

    @method
    def place(self, slot: int, value: float) -> None:
        """Of a value outside the range and the suspect, the range takes the nearer."""
        low, high, suspect = self.lows[slot], self.highs[slot], self.suspects[slot]
        if abs(value) < _SMALLEST:
            self.absorb(slot, value)
        elif not self.sightings[slot]:
            self.suspects[slot], self.sightings[slot] = value, 1
        elif value == suspect:
            self.sightings[slot] = min(self.sightings[slot] + 1, _SIGHTINGS)
        elif low > high:
            self.absorb(slot, value if abs(value) < abs(suspect) else suspect)
            if abs(value) >= abs(suspect):
                self.suspects[slot], self.sightings[slot] = value, 1
        elif low == high and abs(value - suspect) < min(abs(value - low), abs(suspect - low)):
            # The range began with the odd one.
            self.lows[slot], self.highs[slot] = min(value, suspect), max(value, suspect)
            self.suspects[slot], self.sightings[slot] = low, 1
        elif self.codes[slot] < math.inf and self.distance(slot, value) > _FAR * (high - low):
            # One wild value does not clear a sentinel, but one that is like it does.
            if 2 * abs(value - suspect) < self.distance(slot, suspect):
                self.absorb(slot, value)
        elif self.distance(slot, value) < self.distance(slot, suspect):
            self.absorb(slot, value)
        else:
            self.absorb(slot, suspect)
            self.suspects[slot], self.sightings[slot] = value, 1

    @method
    def decide(self, row: Row, slot: int, feature: Array, rows: int) -> None:
        suspect, width = self.suspects[slot], self.highs[slot] - self.lows[slot]
        far = _FAR_FOR_NINES if _is_nines(suspect) else _FAR
        is_far = width > 0 and self.distance(slot, suspect) > far * width
        if not (is_far and self.sightings[slot] == _SIGHTINGS):
            self.codes[slot] = math.inf
            if self.sightings[slot] and width > 0 and not is_far:
                self.absorb(slot, suspect)
                self.sightings[slot] = 0
        elif self.codes[slot] != suspect and rows >= _LEAST_ROWS:
            self.codes[slot], self.has_any = suspect, True
            self.news[0] |= slot >= len(self.flags) or not self.flags[slot]
            standardiser.confine(feature, self.lows[slot], self.highs[slot])
            self.hide(row)

    def import_tables(self, tables: dict[str, Array]) -> None:
        super().import_tables(tables)
        self.has_any = bool((self.codes < math.inf).any())


@kernel
def _is_nines(value: float) -> bool:
    """As are 99, −999 and 9999.9."""
    size = abs(value)
    if not _SMALLEST <= size < 1e18:
        return False
    gap = 10.0 ** math.ceil(math.log10(size)) - size
    return gap > 0 and abs(math.log10(gap) - round(math.log10(gap))) < 0.01 and gap <= 1
