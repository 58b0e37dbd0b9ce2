"""Leaving out a clock: a time or a number that only ever rises, or only ever falls.

Every example to come lies beyond all that were learned, so a weight for it could only mislead.
"""

from __future__ import annotations

import numpy as np

from lpc_stream.compiled.draws import mixed
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import LANES, any_lane, count_lanes, load, store, total
from lpc_stream.compiled.structs import Array, array, struct
from lpc_stream.compiled.tables import Tables, table
from lpc_stream.encoding.row import Row
from lpc_stream.encoding.scaling import standardiser
from lpc_stream.encoding.scaling.rounding import rounded
from lpc_stream.encoding.scaling.sightings import ALL_BITS, Sightings

# A trend is from −1, if each value is below all earlier ones, to 1. A time's looks so far back.
_LEAST_TREND, _MEMORY = 0.7, 256
# By chance, so many steps go one way twice in 13!; a trend needs more values to be as sure.
_LEAST_STEPS, _LEAST_VALUES = 12, 32
# Numbers take turns, so many in a row: many while a model is young, and then few, to save time.
_YOUNG_ROWS, _YOUNG_TURNS, _TURNS = 512, 16, 2
# From here on, a number is taken for a Unix time, and never for a measurement.
_UNIX_TIME = 1e9
# In standard deviations.
_LEAST_SHIFT = 4.0
# The squared errors in predicting the labels, after which it would show if they were shifting.
_LEAST_SQUARES = 24.0
# An hour or a weekday is learned once its clock has gone round so often, and used a little later.
_ROUNDS_TO_LEARN, _ROUNDS_TO_USE = 2, 4

# A column's course: its first and last values; the furthest from the first, and when that came; how
# many steps rose and fell; and whether it has had a tie or a fraction, which a row number has not.
_FIRST, _LAST, _SPAN, _RECORD_AT, _RISES, _FALLS, _IS_UNEVEN = range(7)
_SHARES, _SUMS, _SQUARES = range(3)


@struct
class Clocks(Tables):
    # The dense features that are dates, and those that are other numbers.
    dates: Array = array(np.int64)
    numbers: Array = array(np.int64)
    # A fair sample of each one's values; and how many it had, and how many that were not tied.
    samples: Array = table(np.float64, "dense", LANES)
    counts: Array = table(np.int64, "dense", 2)
    trends: Array = table(np.float64, "dense", initial=1)
    courses: Array = table(np.float64, "dense", _IS_UNEVEN + 1)
    is_clock: Array = table(np.bool_, "dense")
    # Whether any number has ever been one.
    has_any: Array = table(np.bool_, 1)
    # The mean of the rows' `marks`, the sums of the errors in predicting that, and their squares.
    labels: Array = table(np.float64, _SQUARES + 1, LANES)
    have_labels_shifted: Array = table(np.bool_, 1)

    @method
    def observe(self, row: Row, statistics: Array, sightings: Sightings, rows: int) -> None:
        for slot in self.dates:
            value = self.blur(slot, row.raw_dense[slot], sightings)
            if abs(value) > 0:
                self.follow_date(slot, value)
        if row.has_marks and len(self.numbers):
            self.follow_labels(row, rows)
            turns = min(_YOUNG_TURNS if rows < _YOUNG_ROWS else _TURNS, len(self.numbers))
            place = rows * turns % len(self.numbers)
            for _ in range(turns):
                slot, place = self.numbers[place], (place + 1) * (place + 1 < len(self.numbers))
                value = self.blur(slot, row.raw_dense[slot], sightings)
                if value == value:
                    self.follow_number(slot, value)
        self.hide(row)
        # They are columns all the same.
        for slot in row.withheld_slots[: row.withheld_size]:
            statistics[standardiser.USES, slot] += abs(row.withheld[slot]) > 0
            statistics[standardiser.HAS_VARIED, slot] = 1

    @method
    def blur(self, slot: int, value: float, sightings: Sightings) -> float:
        """Only its step from the last is rounded, so the order stays. NaN if it is not to count."""
        course, coarse = self.courses[slot], rounded(value)
        if coarse == value or value != value:
            return value
        if not (self.counts[slot, 0] or course[_LAST]):
            course[_LAST] = coarse
            return np.nan
        # Each copy would add digits.
        if sightings.dense[slot] != ALL_BITS and coarse == rounded(course[_LAST]):
            return np.nan
        step = value - course[_LAST]
        return course[_LAST] + rounded(step) if abs(step) < abs(value) else coarse

    @method
    def compare(self, slot: int, value: float) -> tuple[int, int]:
        """Count a value. Gives how many of the samples were below it, and above."""
        counts, course = self.counts[slot], self.courses[slot]
        if not counts[0]:
            store(self.samples, (slot, 0), value)
            course[_FIRST] = course[_LAST] = value
        else:
            course[_IS_UNEVEN] = course[_IS_UNEVEN] or value == course[_LAST]
        course[_RISES] += value > course[_LAST]
        course[_FALLS] += value < course[_LAST]
        course[_LAST] = value
        if abs(value - course[_FIRST]) > course[_SPAN]:
            course[_SPAN], course[_RECORD_AT] = abs(value - course[_FIRST]), counts[0]
        samples = load(self.samples, (slot, 0))
        counts[0] += 1
        # The high bits of a draw, scaled to the count, spare a division.
        place = (mixed(counts[0]) >> 31) * min(max(counts[0], LANES), 1 << 30) >> 32
        if place < LANES:
            self.samples[slot, place] = value
        return count_lanes(samples < value), count_lanes(samples > value)

    @method
    def follow_date(self, slot: int, value: float) -> None:
        """A time is a clock until it proves not to be."""
        earlier, later = self.compare(slot, value)
        if earlier + later:
            self.counts[slot, 1] += 1
            lead, memory = (earlier - later) / (earlier + later), min(self.counts[slot, 1], _MEMORY)
            self.trends[slot] += (lead - self.trends[slot]) / max(memory, 1)
            self.is_clock[slot] = self.keeps_going(slot, self.counts[slot, 1] >= _LEAST_STEPS)

    @method
    def keeps_going(self, slot: int, has_enough: bool) -> bool:
        """Late labels bring a clock's values out of order, but it goes on setting records."""
        if self.is_clock[slot] and 2 * self.courses[slot, _RECORD_AT] > self.counts[slot, 0]:
            return True
        return has_enough and abs(self.trends[slot]) > _LEAST_TREND

    @method
    def is_clock_date(self, slot: int) -> bool:
        return self.is_clock[slot] or abs(self.trends[slot]) > _LEAST_TREND

    @method
    def follow_number(self, slot: int, value: float) -> None:
        """A number must prove it. Its trend spans the stream, as a sensor may rise for a while."""
        lower, higher = self.compare(slot, value)
        course, count = self.courses[slot], self.counts[slot, 0]
        self.trends[slot] += ((lower - higher) / LANES - self.trends[slot]) / max(count, 1)
        course[_IS_UNEVEN] = course[_IS_UNEVEN] or value != np.floor(value)
        if course[_RISES] and course[_FALLS]:
            is_clock = self.keeps_going(slot, count >= _LEAST_VALUES)
        else:
            is_clock = course[_RISES] + course[_FALLS] >= _LEAST_STEPS
        # A table may be sorted by a measurement, which then shows in its labels.
        if is_clock and course[_IS_UNEVEN] and abs(value) < _UNIX_TIME:
            is_clock = self.are_labels_steady()
        self.is_clock[slot] = is_clock
        self.has_any[0] |= is_clock

    @method
    def are_labels_steady(self) -> bool:
        """Duels have no marks that could shift."""
        has_marks = total(load(self.labels, (_SHARES, 0))) > 0
        has_varied = total(load(self.labels, (_SQUARES, 0))) > _LEAST_SQUARES
        return not has_marks or (has_varied and not self.have_labels_shifted[0])

    @method
    def follow_labels(self, row: Row, rows: int) -> None:
        """While the labels' shares are steady, the errors of their running mean cancel."""
        if not self.have_labels_shifted[0]:
            shares = load(self.labels, (_SHARES, 0))
            errors = load(row.marks, 0) - shares
            sums = load(self.labels, (_SUMS, 0)) + errors
            squares = load(self.labels, (_SQUARES, 0)) + errors * errors
            store(self.labels, (_SHARES, 0), shares + errors * (1 / (rows + 1)))
            store(self.labels, (_SUMS, 0), sums)
            store(self.labels, (_SQUARES, 0), squares)
            self.have_labels_shifted[0] = any_lane(sums * sums > _LEAST_SHIFT**2 * squares)

    @classmethod
    def slimmed(cls, tables: dict[str, Array]) -> dict[str, Array]:
        """An export needs only the verdicts and the spans, and no value that an example had."""
        courses = np.where(np.arange(_IS_UNEVEN + 1) > _LAST, tables["courses"], 0)
        return tables | {"samples": np.zeros_like(tables["samples"]), "courses": courses}

    @method
    def hide(self, row: Row) -> None:
        """An absent time is unknown too: it is not the start of 1970."""
        for slot in self.dates:
            if row.raw_dense[slot] == 0 or self.is_clock_date(slot):
                row.withhold(slot)
        for slot in self.numbers[: len(self.numbers) * self.has_any[0]]:
            if self.is_clock[slot]:
                row.withhold(slot)

    @method
    def hide_cycles(self, row: Row, learns: bool) -> None:
        """Of a scaled row. In a clock's first rounds, an hour or a day only says how late it is."""
        for cycle in row.cycles[: row.cycle_size]:
            rounds = _ROUNDS_TO_LEARN if learns else _ROUNDS_TO_USE
            code, slot, days = cycle[0], cycle[1], cycle[2] * rounds
            if self.is_clock_date(slot) and self.courses[slot, _SPAN] < days:
                if code < 0 and row.raw_dense[~code] > 0:
                    # Trees read the raw values, where an unknown one would still give it away.
                    row.withhold(~code)
                    row.dense[~code] = row.raw_dense[~code] = 0
                for entry in range(row.sparse_size * (code >= 0)):
                    row.sparse[entry] *= row.slots[entry] != code
