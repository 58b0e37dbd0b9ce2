"""A sheet of an xlsx, xls or ods file. It is read as the CSV that it would be saved as."""

from __future__ import annotations

import contextlib
import csv
import datetime
import io
import itertools
import re
from collections.abc import Iterator
from typing import Any

from python_calamine import CalamineWorkbook, SheetVisibleEnum

from lpc_stream.files.errors import FileError, refusal, shown
from lpc_stream.files.formats.dialect import LINE_BREAK
from lpc_stream.files.io.streams import Bytes
from lpc_stream.files.io.text import SAMPLE_LINES
from lpc_stream.files.schema.selectors import folded, listing

_ENDING = re.compile(r"\r\n?|\n")


def open_sheet(content: Bytes, wanted: str | None) -> tuple[str, Iterator[str]]:
    """Its name, and its text, with a line for each row."""
    stored: Any = content.workbook
    file = content.closing.enter_context(io.FileIO(stored)) if isinstance(stored, str) else stored
    file.seek(0)
    with _reporting(content.name):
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
    return tables[0].name, _as_csv(content.name, tables[0])


def _as_csv(name: str, sheet: Any) -> Iterator[str]:
    with _reporting(name):
        rows = sheet.iter_rows()
    while True:
        with _reporting(name):
            some = [list(map(_as_text, row)) for row in itertools.islice(rows, SAMPLE_LINES)]
        if not some:
            return
        csv.writer(text := io.StringIO()).writerows(some)
        yield text.getvalue()


def _as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return _ENDING.sub(LINE_BREAK, cell)
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    return str(cell).removesuffix(".0")


@contextlib.contextmanager
def _reporting(name: str) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # A panic in the reader is no `Exception`, and its class cannot be imported.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        cause = f"this cannot be read as a workbook ({' '.join(str(error).split())})"
        raise FileError(name, None, cause) from None
