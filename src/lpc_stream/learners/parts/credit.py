"""Crediting to columns a margin that is no sum over them, such as that of trees.

The row is built up from a typical one, a column at a time, and each column gets the change that it
makes. Two columns that matter together share it, as the row is built in both directions.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from lpc_stream.compiled.jit import entry_point
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.row import CENTRE, IS_NUMBER, Row


@struct
class Crediting(Struct):
    first: int
    second: int
    weights: Array = array(np.float64)
    # The columns in which the typical row differs, and its values and the row's in those.
    columns: Array = array(np.int64)
    values: Array = array(np.float64, 2)
    credits: Array = array(np.float64)


def build_up(scorer: Any, row: Row, job: Crediting) -> None:
    """It leaves the row, and the scorer's view of it, as they were."""
    columns, count = job.columns, len(job.columns)
    for is_forward in (True, False):
        for place in range(count):
            row.raw_dense[columns[place]] = job.values[0, place]
        before = 0.0
        for step in range(count + 1):
            place, column = step - 1 if is_forward else count - step, 0
            if step:
                column = columns[place]
                row.raw_dense[column] = job.values[1, place]
            after = scorer.weighed(row, job.first, job.second, job.weights)
            job.credits[column] += (after - before) / 2
            before = after


def compiled_for(scorer: Any) -> Any:
    kind: type = type(scorer)
    return entry_point(build_up, kind, Row, Crediting)


def credits(scorer: Any, row: Row, moments: Array, pair: tuple[int, int], weights: Array) -> Array:
    """As `parts_of` gives them, for `scorer.weighed`. The constant has the typical row's margin."""
    raw, moments = row.raw_dense[: row.dense_size], moments[:, : row.dense_size]
    is_number = moments[IS_NUMBER] > 0
    differs = is_number | (raw > 0)
    differs[row.withheld_slots[: row.withheld_size]] = False
    job = Crediting(first=pair[0], second=pair[1], weights=weights.astype(float))
    job.columns, job.credits = np.flatnonzero(differs), np.zeros(len(raw) + row.sparse_size)
    job.values = np.array([(moments[CENTRE] * is_number)[differs], raw[differs]])
    compiled_for(scorer)(scorer, row, job)
    return job.credits
