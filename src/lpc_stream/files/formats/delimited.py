"""CSV and TSV."""

from __future__ import annotations

import collections
import csv
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from lpc_stream.files.cells.numbers import looks_like_number
from lpc_stream.files.errors import BadRow, FileError
from lpc_stream.files.formats import dialect, headers
from lpc_stream.files.formats.dialect import Record
from lpc_stream.files.io.text import LONGEST_LINE, Chunk, Text
from lpc_stream.files.options import FORMAT_NAMES, Options
from lpc_stream.files.schema.columns import FEATURES, IGNORED, NUMBER, TARGETS, VECTOR, Columns
from lpc_stream.files.schema.selectors import folded
from lpc_stream.files.table import Block, ColumnReaders, RawRow, Table, check_width
from lpc_stream.messages import flag, format_message

_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}
_LONGEST_TITLE = 20


class Delimited(Table):
    format = "csv"

    def __init__(
        self, text: Text, options: Options, learned: Columns | None, sheet: str | None = None
    ) -> None:
        self.name, self._text, self._is_sheet = text.name, text, sheet is not None
        records, self.has_names = self._find_start(options, learned)
        line, _, first = records[0]
        rows = [record.cells for record in records]
        count = self.has_names and headers.count_header_rows(
            rows, learned.headers if learned else []
        )
        self._header_rows, self.headers = rows[:count], rows[:count] if count > 1 else []
        if self.has_names:
            first = [""] * dialect.has_row_names(records) + headers.column_names(rows[:count])
        self._header = first if self.has_names else None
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
        self.delimiter = delimiter = self._dialect.delimiter
        kind = f"CSV with {_DELIMITERS.get(delimiter, repr(delimiter))}"
        start = f"header on line {line}" if self.has_names else f"no header, from line {line}"
        more = f" to {records[count - 1].line}" * (count > 1)
        self.description = f"{kind if sheet is None else f'the sheet {sheet!r}'}, {start}{more}"
        self.reads_in_order = sheet is None
        # Rows of empty cells may come before the first that has a value.
        is_first = not next(dialect.first_records(text.sample(0), self._dialect)).line < line
        text.skip_to(records[count - 1].next_line if count else 1 if is_first else line)

    def _find_start(
        self, options: Options, learned: Columns | None
    ) -> tuple[Sequence[Record], bool]:
        """The first records under any title, and whether the first of them is a header."""
        for count in range(1, _LONGEST_TITLE):
            sample = self._text.sample(count)
            self._dialect = (
                dialect.Dialect(",", is_sheet=True)
                if self._is_sheet
                else dialect.infer_dialect(sample, options.delimiter)
            )
            if learned and len(learned.named(*FEATURES)) == 1 and self._dialect.delimiter == " ":
                self._dialect = dialect.Dialect(options.delimiter or learned.delimiter or ",")
            records = list(dialect.first_records(sample, self._dialect))
            if learned and records and (found := _find_learned(records, learned)):
                if len(found[0]) < len(learned.headers) and count <= sample.line_count:
                    continue
                return found[0], found[1] if options.header is None else options.header
            if not count <= sample.line_count < _LONGEST_TITLE or (records and not learned):
                break
        if not records:
            raise FileError(self.name, None, "there are no examples")
        if options.header is not False and dialect.has_row_names(records):
            return records, True
        rows = dialect.below_title(records)
        if not (learned or options.format or options.delimiter or dialect.is_table(records)):
            raise ValueError(_not_a_table(sample, records))
        if options.header is not None:
            return rows, options.header
        if headers.count_header_rows([row.cells for row in rows], []) > 1:
            return rows, True
        named = [options.target] if isinstance(options.target, str) else []
        try:
            return rows, dialect.starts_with_header(
                rows, [n for n in named if not looks_like_number(n)]
            )
        except ValueError as error:
            raise FileError(self.name, rows[0].line, error) from None

    def declared_kinds(self) -> dict[Any, str]:
        """A column without a name is a frame's index, or follows a last delimiter."""
        kinds: dict[Any, str] = {
            p: IGNORED for p, name in enumerate(self._header or ()) if not name
        }
        for name in self._lists:
            lists, length = self.sample[name], len(self._lists[name])
            numbers = sum(looks_like_number(cell) for cells in lists for cell in cells)
            kinds |= {name: VECTOR} if 10 * numbers > 9 * length * len(lists) else {}
        return kinds

    def sample_rows(self) -> Iterable[RawRow | BadRow]:
        try:
            yield from self._rows(self._text.sample(0), iter(()))
        except FileError:
            return

    def parts(self, readers: ColumnReaders | None) -> Iterator[Block | Iterable[RawRow | BadRow]]:
        for chunk in self._text:
            block = None
            has_breaks = self._is_sheet and dialect.LINE_BREAK in chunk.text
            if readers and not (self._lists or has_breaks):
                from lpc_stream.files.formats.columnar import parse_delimited

                block = parse_delimited(chunk, self.names, self._dialect, readers)
            yield block or self._rows(chunk, self._text)

    def _rows(self, chunk: Chunk, more: Iterator[Chunk]) -> Iterator[RawRow | BadRow]:
        """The rows of a chunk, and of as many more as a quoted cell runs into."""
        pending = collections.deque(chunk.numbered())
        taken: list[str] = []

        def lines() -> Iterator[str]:
            while pending or (pending.extend(next(more, Chunk(0, 0, "")).numbered()) or pending):  # type: ignore[func-returns-value]
                taken.append(pending.popleft()[1] + "\n")
                yield taken[-1]

        reader = self._dialect.reader(lines())
        while pending:
            line = pending[0][0]
            taken.clear()
            try:
                cells = next(reader)
            except csv.Error:
                cells = None
            if (cells is None or len(taken) > 1) and self._are_whole_rows(taken[:2]):
                # The quote was only text, so the lines that it swallowed are read again.
                pending.extendleft(reversed([*enumerate((t[:-1] for t in taken[1:]), line + 1)]))
                cells, reader = taken[0].split("\t"), self._dialect.reader(lines())
            elif cells is None:
                cells = self._read_leniently(line, taken)
            cells = [cell.strip() for cell in cells]
            # In a file of one column, an empty value is a blank line.
            is_single = len(self._places) == 1
            if not any(cells):
                if self.keeps_empty_rows and (is_single or len(cells) > 1 or '"' in taken[0]):
                    yield line, dict.fromkeys(self.names, "")
            elif is_single or cells not in self._header_rows:
                yield self._row(line, cells)

    def _are_whole_rows(self, lines: list[str]) -> bool:
        """Databases write tab-separated text without quoting it."""
        tabs = {line.count("\t") for line in lines}
        return self.delimiter == "\t" and tabs == {len(self._places) - 1} != {0}

    def _read_leniently(self, line: int, taken: list[str]) -> list[str]:
        """Allow text after a closing quote, but not a quote that swallows lines."""
        if len(taken) > 1 or taken[0].count('"') % 2:
            raise FileError(
                self.name,
                line,
                f"a quote opens here and is not closed properly within {LONGEST_LINE:,} "
                'characters; write a quote inside a cell as ""',
            )
        return next(self._dialect.reader(taken, strict=False))

    def _row(self, line: int, cells: list[str]) -> RawRow | BadRow:
        width = len(self._places)
        # Empty cells at the end may be there or not, if no header names them.
        is_short = len(cells) < width and (not self._header or any(self._header[len(cells) :]))
        if is_short or any(cells[width:]):
            first = "header" if self._header else "first row"
            return BadRow(
                self.name, line, f"found {len(cells)} values, but the {first} has {width}"
            )
        row: dict[Any, Any] = dict(zip(self._places, cells, strict=False))
        for name, places in self._lists.items():
            row[name] = [cells[place] for place in places]
        return line, row


def _not_a_table(sample: Chunk, records: Sequence[Record]) -> str:
    lines = [line for _, line in sample.numbered() if line.strip()]
    for mark in " ~^:\x01\x1f":
        if len(counts := {line.count(mark) for line in lines}) == 1 and counts != {0}:
            return format_message(
                "there is one column only; pass {}", flag("--delimiter", repr(mark))
            )
    found = "one column only" if dialect.usual_width(records)[0] == 1 else "rows of many lengths"
    return f"this is in no format that can be read, and as CSV it has {found}; use {FORMAT_NAMES}"


def _find_learned(
    records: Sequence[Record], learned: Columns
) -> tuple[Sequence[Record], bool] | None:
    """A model's columns tell a header from a first row, so that a pipe need not wait for more."""
    names = {folded(name) for name in learned.kinds if isinstance(name, str)}
    names |= {folded(cell) for row in learned.headers[:1] for cell in row if cell}
    for start, record in enumerate(records[:_LONGEST_TITLE]):
        filled = sum(map(bool, record.cells)) if learned.headers else len(record.cells)
        matches = len(names.intersection(map(folded, record.cells)))
        if 2 * matches >= min(len(names), filled) and matches:
            return records[start:], True
    rows = dialect.below_title(records)
    first, kinds = rows[0].cells, list(learned.kinds.values())
    for layout in (kinds, [kind for kind in kinds if kind not in TARGETS]):
        if len(layout) == len(first):
            numeric = [cell for cell, kind in zip(first, layout, strict=True) if kind == NUMBER]
            words = [c for c in numeric if c not in learned.unknown and not looks_like_number(c)]
            return rows, 2 * len(words) > len(numeric)
    return None
