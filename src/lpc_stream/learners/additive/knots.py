"""Each number's knots, between which a pair's curve is straight.

A column's first distinct values become its knots. After that it is a streaming histogram: a value
in a bin that is full and wide becomes a knot, in place of the one that would be missed least.
"""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import LANES, count_lanes, load
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import Shape, Tables, check_range, table

# A curve has a weight for each knot, and a last one for an unknown value.
CELLS = 2 * LANES
MOST_KNOTS = UNKNOWN_CELL = CELLS - 1
# Above any value that becomes a knot.
_UNUSED = 1e300
# A split must gain so many times what the removal loses, or knots would never settle.
_HYSTERESIS = 1.5


@struct
class Knots(Tables):
    """Bin b lies between the knots b − 1 and b."""

    counts: Array = table(np.int32, "dense")
    places: Array = table(np.float64, "dense", CELLS, initial=_UNUSED)
    # How many values fell in each bin, and how many exactly on each knot.
    masses: Array = table(np.float64, "dense", CELLS)
    hits: Array = table(np.float64, "dense", CELLS)
    # The mass below which a bin cannot be worth splitting.
    bars: Array = table(np.float64, "dense", CELLS)

    # The last change: the knot removed, or −1; where one was then added, and how far along its bin.
    removed: int
    added: int
    along: float

    @method
    def bin_of(self, column: int, value: float) -> int:
        """How many knots lie below a value."""
        first, second = load(self.places, (column, 0)), load(self.places, (column, LANES))
        return count_lanes(first < value) + count_lanes(second < value)

    @method
    def observe(self, column: int, value: float, weight: float) -> bool:
        """Count a value that stands for so many. Gives whether it has become a knot."""
        at = self.bin_of(column, value)
        if self.places[column, at] == value:
            self.hits[column, at] += weight
            return False
        self.masses[column, at] += weight
        if self.masses[column, at] <= self.bars[column, at]:
            return False
        self.removed = -1
        if self.counts[column] == MOST_KNOTS:
            self.removed = self.cheapest_to_give(column, at, value)
            if self.removed < 0:
                return False
            self.remove(column, self.removed)
        self.add(column, at - (0 <= self.removed < at), value)
        return True

    @method
    def cheapest_to_give(self, column: int, at: int, value: float) -> int:
        """The knot to remove so that a bin can be split, or −1 if that is not worth it."""
        places, masses, last = self.places[column], self.masses[column], MOST_KNOTS - 1
        spread, cheapest, least = places[last - 2] - places[2], -1, math.inf
        for knot in range(MOST_KNOTS):
            mass = masses[knot] + masses[knot + 1] + self.hits[column, knot] + 1
            if knot != at and knot != at - 1:
                width = places[min(knot + 1, last)] - places[max(knot - 1, 0)]
                # The eighth power of mass · worth, which takes no roots.
                cost = mass**8 * (width / (width + spread)) ** 3
                if cost < least:
                    cheapest = knot
                    least = cost
        is_inner, least = 0 < at <= last, math.sqrt(math.sqrt(math.sqrt(least)))
        width = max(places[min(at, last)], value) - min(places[max(at - 1, 0)], value)
        worth = _worth(width, spread)
        self.bars[column, at] = _HYSTERESIS * least / (worth if is_inner else 1)
        return cheapest if masses[at] * worth > _HYSTERESIS * least else -1

    @method
    def remove(self, column: int, knot: int) -> None:
        places, masses, hits = self.places[column], self.masses[column], self.hits[column]
        masses[knot] += masses[knot + 1] + hits[knot]
        for at in range(knot, MOST_KNOTS - 1):
            places[at], hits[at], masses[at + 1] = places[at + 1], hits[at + 1], masses[at + 2]
        self.counts[column] -= 1

    @method
    def add(self, column: int, knot: int, value: float) -> None:
        places, masses, hits = self.places[column], self.masses[column], self.hits[column]
        count, self.added, self.along = int(self.counts[column]), knot, 0.0
        if 0 < knot < count:
            self.along = (value - places[knot - 1]) / (places[knot] - places[knot - 1])
        for at in range(count, knot, -1):
            places[at], hits[at], masses[at + 1] = places[at - 1], hits[at - 1], masses[at]
        places[knot], hits[knot] = value, 1
        masses[knot] = masses[knot + 1] = (masses[knot] - 1) / 2
        self.counts[column] = count + 1
        for at in range(CELLS):
            self.bars[column, at] = 0

    @method
    def follow(self, column: int, cells: Array) -> None:
        """Move one curve's numbers as the knots last moved. The new one is interpolated."""
        last, knot = self.counts[column] - 1, self.added
        for at in range(self.removed, last if self.removed >= 0 else -1):
            cells[at] = cells[at + 1]
        before, after = cells[max(knot - 1, 0)], cells[max(min(knot, last - 1), 0)]
        for at in range(last, knot, -1):
            cells[at] = cells[at - 1]
        cells[knot] = before + self.along * (after - before)

    @classmethod
    def check_tables(cls, tables: dict[str, Array], shape: Shape) -> None:
        super().check_tables(tables, shape)
        check_range("counts", tables["counts"], 0, MOST_KNOTS + 1)
        if ((tables["places"] == _UNUSED) != (np.arange(CELLS) >= tables["counts"][:, None])).any():
            raise ValueError("places does not have as many knots as counts says")


@kernel
def _worth(width: float, spread: float) -> float:
    """Its share to the power ⅜. At 0 knots would be quantiles; more gives some to the tails."""
    share = width / (width + spread)
    return math.sqrt(math.sqrt(share * math.sqrt(share)))
