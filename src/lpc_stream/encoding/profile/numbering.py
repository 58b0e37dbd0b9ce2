"""Whether a column of whole numbers holds ids, as the number of a shop or a film does.

The values alone cannot tell. But the rows of one id are more alike in their labels than those of
neighbouring ids are, whereas a quantity's effect changes smoothly. So each value has the mean of
what a coarse curve leaves of its rows' labels, and a column is tested for how much better its own
mean predicts a row than the next value's does.
"""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from lpc_stream.compiled.draws import mixed
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import LANES, first_lanes, load, store, total, where
from lpc_stream.compiled.structs import Array, array, struct
from lpc_stream.compiled.tables import Tables, check_array, check_range, table
from lpc_stream.encoding.row import MARKS, Row
from lpc_stream.encoding.scaling.standardiser import INVERSE_DEVIATION, MEAN

# What is known of a column. One that is `FOUND` waits for Python to give it a field.
OPEN, FOUND, SETTLED = range(3)
LARGEST_ID = 2.0**53
# With a smaller deviation, a column has so few values that its curve can follow each.
_LEAST_DEVIATION = 5.0
# Columns take turns, about so many in a row, to bound the time.
_TURNS = 4
_BINS, _FIRST_ROW = 16, 256
# A mean starts as if from so many rows at 0, and follows the last so many.
_PRIOR_ROWS, _MEAN_MEMORY = 8, 256
# A value in more of the rows is a special case, such as 0, and says nothing of the others.
_COMMON_SHARE = 1 / 16
# Deeper in a run of one label, a frequent value would only be quicker to follow the run.
_LONGEST_RUN = 8
# In standard deviations, over about so many rows. So a slight lead never adds up to a verdict.
_LEAST_LEAD, _MEMORY = 6.0, 10_000
_LEAD, _SQUARES, _TESTS = range(3)
# In a cell, the lane after the means has their count.
_COUNT = MARKS
_PLACE_VALUES = 2 ** np.arange(LANES, dtype=np.float32)


@struct
class Numbering(Tables):
    # Shared by all columns, by hash: an eighth for the bins of their curves, the rest for values.
    cells: Array = array(np.float32, 2)
    verdicts: Array = table(np.int8, "dense")
    leads: Array = table(np.float32, "dense", _TESTS + 1)
    # How many columns the last row had to test.
    candidates: Array = table(np.int64, 1)
    # The last row's marks as one number, and how many in a row have had them.
    run: Array = table(np.float32, 2)
    news: Array = table(np.bool_, 1)

    def __init__(self, cells: int) -> None:
        self.cells = np.zeros((max(cells, 16), LANES), np.float32)

    @method
    def observe(self, row: Row, slots: Array, statistics: Array, rows: int) -> None:
        if rows < _FIRST_ROW or row.is_repeat or not row.has_marks:
            return
        marks, mask, count = total(load(row.marks, 0) * load(_PLACE_VALUES, 0)), 0, 0
        self.run[1] = 1 + self.run[1] * (marks == self.run[0])
        self.run[0] = marks
        if self.run[1] > _LONGEST_RUN:
            return
        while _TURNS * (mask + 1) < self.candidates[0]:
            mask = 2 * mask + 1
        for slot in slots:
            inverse, value = statistics[INVERSE_DEVIATION, slot], row.raw_dense[slot]
            is_wide = 0 < inverse * _LEAST_DEVIATION < 1
            if self.verdicts[slot] == OPEN and is_wide and value == value:
                count += 1
                if (count + rows) & mask:
                    continue
                if value != np.floor(value) or abs(value) > LARGEST_ID:
                    self.verdicts[slot] = SETTLED
                else:
                    self.test(row, slot, int(value), (value - statistics[MEAN, slot]) * inverse)
        self.candidates[0] = count

    @method
    def test(self, row: Row, slot: int, value: int, deviations: float) -> None:
        bins, lead = len(self.cells) // 8, self.leads[slot]
        place = int(_BINS / 2 * (1 + deviations / (1 + abs(deviations))))
        rest = self.step((slot * _BINS + place) % (bins - 1), load(row.marks, 0), 0)
        # An odd number of cells, as ids may all be multiples of a power of 2.
        cell = bins + (value + (mixed(slot) >> 32)) % (len(self.cells) - bins - 1)
        lead[_TESTS] += 1
        if self.cells[cell, _COUNT] < _COMMON_SHARE * lead[_TESTS]:
            gain = total(rest * (load(self.cells, (cell, 0)) - load(self.cells, (cell + 1, 0))))
            lead[_LEAD] += gain - lead[_LEAD] / _MEMORY
            lead[_SQUARES] += gain * gain - 2 * lead[_SQUARES] / _MEMORY
            if lead[_LEAD] > _LEAST_LEAD * np.sqrt(lead[_SQUARES]):
                self.verdicts[slot], self.news[0] = FOUND, True
        self.step(cell, rest, _PRIOR_ROWS)

    @method
    def step(self, cell: int, values: Any, prior_rows: int) -> Any:
        """Move a cell's means towards some values. Gives how far off they were."""
        means, count = load(self.cells, (cell, 0)), self.cells[cell, _COUNT] + 1
        errors = where(first_lanes(MARKS), values - means, 0)
        store(self.cells, (cell, 0), means + errors * (1 / min(count + prior_rows, _MEAN_MEMORY)))
        self.cells[cell, _COUNT] = count
        return errors

    def for_thread(self, *, shares_tables: bool) -> Self:
        twin = super().for_thread(shares_tables=shares_tables)
        twin.cells = self.cells if shares_tables else self.cells.copy()
        return twin

    def export_cells(self) -> dict[str, Array]:
        used = np.flatnonzero(self.cells[:, _COUNT]).astype(np.int32)
        return {"used": used, "cells": self.cells[used]}

    def import_cells(self, stored: dict[str, Array]) -> None:
        check_array("used", used := stored["used"], np.int32, (len(used),))
        check_array("cells", stored["cells"], np.float32, (len(used), LANES))
        check_range("used", used, 0, len(self.cells))
        self.cells[used] = stored["cells"]
