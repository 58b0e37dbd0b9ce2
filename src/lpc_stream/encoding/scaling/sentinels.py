"""One value, again and again, far from a column's others: −999999 for "unknown", or status 404.

It would ruin the column's scaling. So it stays out of the column, and sets a flag, which is a
feature of its own. A model then learns what it means, be it much or nothing.

Each dense feature has a range that holds all its values but one, the suspect.
"""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import LANES, any_lane, load, store, where
from lpc_stream.compiled.structs import Array, array, struct
from lpc_stream.compiled.tables import Tables, table
from lpc_stream.encoding.row import Row, hash_entry
from lpc_stream.encoding.scaling import standardiser
from lpc_stream.encoding.scaling.rounding import rounded, rounded_from

# In widths of the range: how far out a value must lie. A run of nines is a code by custom.
_FAR, _FAR_FOR_NINES = 100.0, 8.0
_SMALLEST, _SIGHTINGS = 99.0, 3
# Until so many rows, the range says too little.
_LEAST_ROWS = 16
# In place of a suspect's tag: it is not known, or rounding left the value as it was.
_ANY, _EXACT = 0, -1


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
    # Seven bits of a hash of its unrounded value, so that values which round alike stay apart.
    tags: Array = table(np.int8, "dense")
    sightings: Array = table(np.int32, "dense")
    # A suspect that is kept out of its column, or else infinity, which no feature can be.
    codes: Array = table(np.float64, "dense", initial=math.inf)

    @method
    def hide(self, row: Row, origins: Array) -> None:
        """A code was learned rounded, like any value."""
        for first in range(0, row.dense_size * self.has_any, LANES):
            raw = load(row.raw_dense, first)
            is_code = rounded_from(load(origins, first), raw) == load(self.codes, first)
            if any_lane(is_code):
                store(row.raw_dense, first, where(is_code, load(self.codes, first), raw))
                for slot in range(first, first + LANES):
                    self.flag(row, slot)

    @method
    def flag(self, row: Row, slot: int) -> None:
        if row.raw_dense[slot] == self.codes[slot]:
            row.raw_dense[slot] = math.nan
            if slot < len(self.flags) and self.flags[slot]:
                row.raw_dense[self.flags[slot]] = 1

    @method
    def observe(self, row: Row, statistics: Array, rows: int) -> None:
        """After `hide`, of a rounded row."""
        for first in range(0, row.dense_size, LANES):
            raw = load(row.raw_dense, first)
            if any_lane((raw < load(self.lows, first)) | (load(self.highs, first) < raw)):
                for slot in range(first, first + LANES):
                    value = row.raw_dense[slot]
                    if value < self.lows[slot] or value > self.highs[slot]:
                        self.place(slot, value, _tag_of(row.unrounded[slot], value))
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
    def suspect(self, slot: int, value: float, tag: int) -> None:
        self.suspects[slot], self.tags[slot], self.sightings[slot] = value, tag, 1

    @method
    def place(self, slot: int, value: float, tag: int) -> None:
        """Of a value outside the range and the suspect, the range takes the nearer."""
        low, high, suspect = self.lows[slot], self.highs[slot], self.suspects[slot]
        if abs(value) < _SMALLEST:
            self.absorb(slot, value)
        elif not self.sightings[slot]:
            self.suspect(slot, value, tag)
        elif value == suspect and self.tags[slot] in (tag, _ANY):
            self.tags[slot] = tag
            self.sightings[slot] = min(self.sightings[slot] + 1, _SIGHTINGS)
        elif low > high:
            self.absorb(slot, value if abs(value) < abs(suspect) else suspect)
            if abs(value) >= abs(suspect):
                self.suspect(slot, value, tag)
        elif low == high and abs(value - suspect) < min(abs(value - low), abs(suspect - low)):
            # The range began with the odd one.
            self.lows[slot], self.highs[slot] = min(value, suspect), max(value, suspect)
            self.suspect(slot, low, _ANY)
        elif self.codes[slot] < math.inf and self.distance(slot, value) > _FAR * (high - low):
            # One wild value does not clear a sentinel, but one that is like it does.
            if 2 * abs(value - suspect) < self.distance(slot, suspect):
                self.absorb(slot, value)
        elif self.distance(slot, value) < self.distance(slot, suspect):
            self.absorb(slot, value)
        else:
            self.absorb(slot, suspect)
            self.suspect(slot, value, tag)

    @method
    def decide(self, row: Row, slot: int, feature: Array, rows: int) -> None:
        suspect, width = self.suspects[slot], self.highs[slot] - self.lows[slot]
        far = _FAR_FOR_NINES if _is_nines(suspect, self.tags[slot] == _EXACT) else _FAR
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
            self.flag(row, slot)

    def import_tables(self, tables: dict[str, Array]) -> None:
        super().import_tables(tables)
        self.has_any = bool((self.codes < math.inf).any())


@kernel
def _tag_of(unrounded: float, value: float) -> int:
    return _EXACT if unrounded == value else 1 + hash_entry(0, unrounded) % 127


@kernel
def _is_nines(value: float, is_exact: bool) -> bool:
    """As are 99, −999 and 9999.9, once rounded."""
    size = abs(value)
    if not _SMALLEST <= size < 1e18:
        return False
    power = 10.0 ** round(math.log10(size))
    is_near = size in (rounded(power - 1), rounded(power - 0.1), rounded(power - 0.01))
    return is_near and not (is_exact and size == power)
