"""Rows of cells under any title and header, as CSV and a workbook's sheet have them."""

from __future__ import annotations

import collections
import functools
from typing import Any

from lpc_stream.files.cells.numbers import looks_like_number
from lpc_stream.files.errors import BadRow, FileError
from lpc_stream.files.formats import headers
from lpc_stream.files.formats.dialect import Record
from lpc_stream.files.options import Options
from lpc_stream.files.schema.columns import Columns
from lpc_stream.files.schema.kinds import IGNORED, NUMBER, TARGETS, VECTOR
from lpc_stream.files.schema.selectors import folded
from lpc_stream.files.table import RawRow, Table, check_width

LONGEST_TITLE = 20


class Grid(Table):
    """From its first `records`. The examples begin on the line `start`."""

    format = "csv"

    def __init__(self, records: list[Record], options: Options, learned: Columns | None) -> None:
        if not records:
            raise FileError(self.name, None, "there are no examples")
        top = records[0].line
        found = learned and find_learned(records, learned)
        records, has_names = found or self._find_header(records, options)
        self.has_names = has_names if options.header is None else options.header
        line, _, first = records[0]
        rows = [record.cells for record in records]
        known = learned.headers if learned else []
        count = headers.count_header_rows(rows, known) if self.has_names else 0
        self._header_rows, self.headers = rows[:count], rows[:count] if count > 1 else []
        if self.has_names:
            first = [""] * headers.has_row_names(records) + headers.column_names(rows[:count])
        self._header = first if self.has_names else []
        # A name for each cell of a row. Those of one name are a list.
        self._places = [(self.has_names and cell) or place for place, cell in enumerate(first)]
        if self.has_names and first[:-1] == list(map(str, range(len(first) - 1))):
            self._places[:-1] = range(len(first) - 1)
        by_name = collections.defaultdict(list)
        for place, name in enumerate(self._places):
            by_name[name].append(place)
        self.names = list(by_name)
        self._lists = {name: places for name, places in by_name.items() if len(places) > 1}
        check_width(self.name, line, len(self._places))
        self.check_names(line)
        self.description += f", {'header on' if count else 'no header, from'} line {line}"
        self.description += f" to {records[count - 1].line}" * (count > 1)
        # Rows of empty cells may come before the first that has a value.
        self.start = records[count - 1].next_line if count else line if top < line else 1

    def _find_header(self, records: list[Record], options: Options) -> tuple[list[Record], bool]:
        """The first records under any title, and whether the first of them is a header."""
        if options.header is not False and headers.has_row_names(records):
            return records, True
        rows = headers.below_title(records)
        if options.header is not None or headers.count_header_rows([r.cells for r in rows], []) > 1:
            return rows, True
        is_name = isinstance(options.target, str) and not looks_like_number(options.target)
        try:
            return rows, headers.starts_with_header(rows, [options.target] * is_name)
        except ValueError as error:
            raise FileError(self.name, rows[0].line, error) from None

    @functools.cached_property
    def kinds(self) -> dict[Any, str]:  # type: ignore[override]
        """A column without a name is a frame's index, or follows a last delimiter."""
        kinds: dict[Any, str] = {p: IGNORED for p, name in enumerate(self._header) if not name}
        for name in self._lists:
            lists, length = self.sample[name], len(self._lists[name])
            numbers = sum(looks_like_number(cell) for cells in lists for cell in cells)
            kinds |= {name: VECTOR} if 10 * numbers > 9 * length * len(lists) else {}
        return kinds

    def _row(self, line: int, cells: list[Any], is_blank_line: bool) -> RawRow | BadRow | None:
        width = len(self._places)
        if not any(cells) and 0 not in cells:
            # In a file of one column, an empty value is a blank line.
            is_kept = self.keeps_empty_rows and (width == 1 or not is_blank_line)
            return (line, dict.fromkeys(self.names, "")) if is_kept else None
        if width > 1 and cells in self._header_rows:
            return None
        # Empty cells at the end may be there or not, if no header names them.
        is_short = len(cells) < width and (not self._header or any(self._header[len(cells) :]))
        if is_short or any(cells[width:]):
            first = "header" if self._header else "first row"
            cause = f"found {len(cells)} values, but the {first} has {width}"
            return BadRow(self.name, line, cause)
        row: dict[Any, Any] = dict(zip(self._places, cells, strict=False))
        for name, places in self._lists.items():
            row[name] = [cells[place] for place in places]
        return line, row


def find_learned(records: list[Record], learned: Columns) -> tuple[list[Record], bool] | None:
    """A model's columns tell a header from a first row, so that a pipe need not wait for more."""
    names = {folded(name) for name in learned.kinds if isinstance(name, str)}
    names |= {folded(cell) for row in learned.headers[:1] for cell in row if cell}
    for start, record in enumerate(records[:LONGEST_TITLE]):
        filled = sum(map(bool, record.cells)) if learned.headers else len(record.cells)
        matches = len(names.intersection(map(folded, record.cells)))
        if 2 * matches >= min(len(names), filled) and matches:
            return records[start:], True
    rows = headers.below_title(records)
    first, kinds = rows[0].cells, list(learned.kinds.values())
    for layout in (kinds, [kind for kind in kinds if kind not in TARGETS]):
        if len(layout) == len(first):
            numeric = [cell for cell, kind in zip(first, layout, strict=True) if kind == NUMBER]
            words = [c for c in numeric if c not in learned.missing and not looks_like_number(c)]
            return rows, 2 * len(words) > len(numeric)
    return None
