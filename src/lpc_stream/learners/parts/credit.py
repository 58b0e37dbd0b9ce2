"""Crediting to columns a margin that is no sum over them, such as that of trees.

The row is built up from a typical one, a column at a time, and each column gets the change that it
makes. Two columns that matter together share it, as the row is built in both directions.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from lpc_stream.compiled.jit import entry_point, kernel
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.row import CENTRE, IS_NUMBER, Row
from lpc_stream.encoding.scaling.scaler import Scaler


@struct
class Crediting(Struct):
    """A scorer's `write_credits` fills it, as `parts_of` gives them."""

    scaler: Scaler
    first: int
    second: int
    credits: Array = array(np.float64)
    # For a scorer that has several scores.
    weights: Array = array(np.float64)
    # The columns in which the typical row differs, and the row's values in those.
    columns: Array = array(np.int64)
    values: Array = array(np.float64)

    def __init__(self, scaler: Scaler, row: Row, first: int, second: int) -> None:
        self.scaler, self.first, self.second = scaler, first, second
        self.credits = np.zeros(row.dense_size + row.sparse_size)
        self.columns, self.values = np.empty(row.dense_size, np.int64), np.empty(row.dense_size)

    def run(self, scorer: Any, row: Row) -> Array:
        compiled_for(scorer)(scorer, row, self)
        return self.credits


@kernel
def build_up(scorer: Any, row: Row, job: Crediting) -> None:
    """Credit `scorer.weighed`. The constant gets that of the typical row."""
    raw, moments, columns, count = row.raw_dense, row.moments, job.columns, 0
    job.scaler.write_moments(moments, row.dense_size)
    for column in range(row.dense_size):
        differs = moments[IS_NUMBER, column] > 0 or raw[column] > 0
        for slot in row.withheld_slots[: row.withheld_size]:
            differs &= slot != column
        columns[count], job.values[count], count = column, raw[column], count + differs
    for is_forward in (True, False):
        for column in columns[:count]:
            raw[column] = moments[CENTRE, column] * (moments[IS_NUMBER, column] > 0)
        before = 0.0
        for step in range(count + 1):
            place, column = step - 1 if is_forward else count - step, 0
            if step:
                column = columns[place]
                raw[column] = job.values[place]
            after = scorer.weighed(row, job)
            job.credits[column] += (after - before) / 2
            before = after


def write_credits(scorer: Any, row: Row, job: Crediting) -> None:
    """It leaves the row, and the scorer's view of it, as they were."""
    scorer.write_credits(row, job)


def compiled_for(scorer: Any) -> Any:
    kind: type = type(scorer)
    return entry_point(write_credits, kind, Row, Crediting)
