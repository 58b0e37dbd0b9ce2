"""The column that says when each row came."""

from __future__ import annotations

import math
from typing import Any

from lpc_stream.encoding.times import time_of
from lpc_stream.files.cells.readers import CellReader
from lpc_stream.files.errors import refusal, shown
from lpc_stream.files.schema import kinds
from lpc_stream.files.schema.format_inference import date_format
from lpc_stream.files.schema.plan import ColumnPlan
from lpc_stream.files.schema.selectors import select
from lpc_stream.files.schema.type_inference import is_number

# As seconds since 1970 this is the year 5138, so a larger number is in a finer unit.
_MOST_SECONDS = 1e11


class Clock:
    """Reads the rows' times, which must not go back. The column may also be a feature."""

    def __init__(self, plan: ColumnPlan, selector: str, day_first: bool | None) -> None:
        self.name, *others = select(plan.table, "--time", selector)
        if others:
            raise refusal("{--time} names several columns; name one")
        if plan.kinds.get(self.name) in kinds.TARGETS:
            raise refusal("{--time} names {}, which is the target", shown(self.name))
        texts = [cell.strip() for cell in plan.table.sample[self.name] if isinstance(cell, str)]
        self._format = date_format(self.name, texts, day_first, None)
        self._absent = 0.0 if plan.table.omits_zeros else None
        self._latest: tuple[float, Any] = -math.inf, None

    def read(self, row: dict[Any, Any], cells: CellReader) -> float:
        """In seconds."""
        seconds = self._seconds(cell := row.get(self.name, self._absent), cells)
        if seconds < self._latest[0]:
            times = shown(str(self._latest[1])), shown(str(cell))
            raise refusal("goes back in time, from {} to {}; sort the file by it", *times)
        self._latest = seconds, cell
        return seconds

    def _seconds(self, cell: Any, cells: CellReader) -> float:
        try:
            time = cells.number(cell) if is_number(cell) else cells.time(self._format, cell)
        except ValueError:
            time = math.nan
        if time is None:
            raise refusal("has no time, which {--time} needs in every row")
        if isinstance(time, str):
            time = round(86400 * found[0]) if (found := time_of(time)) else math.nan
        if isinstance(cell, bool) or not math.isfinite(time):
            template = "has {}, but {--time} needs a time such as 2025-03-01T09:30, or seconds"
            raise refusal(template, shown(cell))
        while abs(time) >= _MOST_SECONDS:
            time /= 1000
        return time
