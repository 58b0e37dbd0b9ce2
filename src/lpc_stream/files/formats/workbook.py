"""A sheet of an xlsx, xls or ods file. Its rows are numbered as lines."""

from __future__ import annotations

import datetime
import io
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from python_calamine import CalamineWorkbook, SheetVisibleEnum

from lpc_stream.files.errors import BadRow, refusal, reporting, shown
from lpc_stream.files.formats.dialect import FIRST_RECORDS, Record
from lpc_stream.files.formats.grid import Grid
from lpc_stream.files.io.streams import Bytes
from lpc_stream.files.io.text import SAMPLE_LINES
from lpc_stream.files.options import Options
from lpc_stream.files.schema.columns import Columns
from lpc_stream.files.schema.selectors import folded, listing
from lpc_stream.files.table import ColumnReaders, RawRow

_FAULT = "this cannot be read as a workbook ({})"


class Sheet(Grid):
    reads_in_order, delimiter = False, ","

    def __init__(self, content: Bytes, options: Options, learned: Columns | None) -> None:
        self.name, self._sheet = content.name, _find_sheet(content, options.sheet)
        self.description = f"the sheet {self._sheet.name!r}"
        first = itertools.islice(self._lines(1), FIRST_RECORDS)
        records = (Record(line, line + 1, list(map(_as_text, row))) for line, row in first)
        super().__init__([record for record in records if any(record.cells)], options, learned)

    def sample_rows(self) -> Iterable[RawRow | BadRow]:
        return itertools.islice(self._rows(), SAMPLE_LINES)

    def parts(self, readers: ColumnReaders | None) -> Iterator[Iterable[RawRow | BadRow]]:
        yield self._rows()

    def _lines(self, start: int) -> Iterator[tuple[int, list[Any]]]:
        with reporting(self.name, _FAULT, Exception):
            yield from itertools.islice(enumerate(self._sheet.iter_rows(), 1), start - 1, None)

    def _rows(self) -> Iterator[RawRow | BadRow]:
        """In other columns than those of numbers, 7 is the label or the code that a CSV has."""
        kept = [float if name in self.numeric else None for name in self._places]
        for line, values in self._lines(self.start):
            cells = [v if type(v) is k else _as_text(v) for v, k in zip(values, kept, strict=True)]
            if row := self._row(line, cells, is_blank_line=False):
                yield row


def _find_sheet(content: Bytes, wanted: str | None) -> Any:
    stored: Any = content.workbook
    file = content.closing.enter_context(io.FileIO(stored)) if isinstance(stored, str) else stored
    file.seek(0)
    with reporting(content.name, _FAULT, Exception):
        book = CalamineWorkbook.from_filelike(file)
        sheets = [
            book.get_sheet_by_name(sheet.name, load_merged_cells=False)
            for sheet in book.sheets_metadata
            if (wanted is None and sheet.visible == SheetVisibleEnum.Visible)
            or (wanted is not None and folded(sheet.name) == folded(wanted))
        ]
    if wanted is not None and not sheets:
        found = listing(book.sheet_names)
        raise refusal("there is no sheet {} for {--sheet}; found {}", shown(wanted), found)
    filled = [sheet for sheet in sheets if sheet.height]
    tables = [sheet for sheet in filled if min(sheet.height, sheet.width) > 1] or filled
    if len(tables) > 1:
        found = listing(sheet.name for sheet in tables)
        raise refusal("the sheets {} each hold a table; choose one with {--sheet}", found)
    if not tables:
        raise ValueError("there are no examples")
    return tables[0]


def _as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    cell = cell.total_seconds() if isinstance(cell, datetime.timedelta) else cell
    return str(cell).removesuffix(".0")
