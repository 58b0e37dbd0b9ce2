"""Judging a delimited file's delimiter, and finding its header under any title."""

from __future__ import annotations

import collections
import csv
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from lpc_stream.files.cells import UNKNOWN
from lpc_stream.files.errors import shown
from lpc_stream.files.numbers import looks_like_number
from lpc_stream.files.text import LONGEST_LINE, Chunk

_JUDGED_LINES = 200


class Dialect(NamedTuple):
    delimiter: str
    quoting: Any = csv.QUOTE_MINIMAL

    def reader(self, lines: Iterable[str], strict: bool = True) -> Any:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        return csv.reader(lines, **self._asdict(), skipinitialspace=True, strict=strict)


class Record(NamedTuple):
    line: int
    next_line: int
    cells: list[str]


def first_records(sample: Chunk, dialect: Dialect) -> Iterator[Record]:
    """Those that are not blank, read leniently."""
    reader = dialect.reader((f"{line}\n" for _, line in sample.numbered()), strict=False)
    line = sample.first_line
    try:
        while reader.line_num < _JUDGED_LINES and (row := next(reader, None)) is not None:
            cells, next_line = [cell.strip() for cell in row], sample.first_line + reader.line_num
            if any(cells):
                yield Record(line, next_line, cells)
            line = next_line
    except csv.Error:
        return


def usual_width(records: Sequence[Record]) -> tuple[int, int]:
    """The commonest number of cells, and how many records have it. The latest wins a draw."""
    return collections.Counter(len(r.cells) for r in reversed(records)).most_common(1)[0]


def judge_dialect(sample: Chunk, delimiter: str | None) -> Dialect:
    """The one that splits most rows alike. A comma loses a draw, as it may be a decimal one."""
    dialects = [Dialect(candidate) for candidate in delimiter or "\t;,|"]
    # Tab-separated text often has quotes that are only text.
    dialects += [Dialect("\t", csv.QUOTE_NONE)] if delimiter in (None, "\t") else []

    def fit(dialect: Dialect) -> tuple[float, bool]:
        records = list(first_records(sample, dialect))
        width, count = usual_width(records) if records else (0, 0)
        if width < 2 or not _splits_cleanly(sample, dialect):
            return (width > 1) * count / max(len(records), 1) / 2, dialect.delimiter == ","
        return count / len(records), False

    return max(dialects, key=fit)


def _splits_cleanly(sample: Chunk, dialect: Dialect) -> bool:
    """Whether no quoted cell of a tab-separated file is followed by more text."""
    if dialect != Dialect("\t"):
        return True
    try:
        collections.deque(dialect.reader(f"{line}\n" for _, line in sample.numbered()), 0)
    except csv.Error as error:
        return "end of data" in str(error)
    return True


def below_title(records: Sequence[Record]) -> Sequence[Record]:
    """Leave out the first rows if they are words that do not fill the columns."""
    width, _ = usual_width(records)
    for start, (_, _, cells) in enumerate(records[:-1]):
        filled = [cell for cell in cells if cell]
        if filled[0].startswith("#") and len(cells) != width:
            continue
        is_short = len(cells) < width or (len(filled) == 1 < width and cells[0])
        if not is_short or looks_like_number(filled[0]) or _is_short_header(records[start:]):
            return records[start:]
    return records[-1:]


def _is_short_header(records: Sequence[Record]) -> bool:
    """Several names right above data are a header that does not fit, and not a title."""
    first, second = records[0].cells, records[1].cells
    return sum(map(bool, first)) > 1 and any(map(looks_like_number, second))


def starts_with_header(records: Sequence[Record], named: Sequence[Any]) -> bool:
    """`named` are columns that the user has named. Raises ValueError if it cannot be told."""
    first = records[0].cells
    if any(cell.casefold() == str(name).casefold() for cell in first for name in named):
        return True
    # What pandas writes for a frame without names.
    if len(first) > 3 and first[:-1] == [str(place) for place in range(len(first) - 1)]:
        return True
    rows = [record.cells for record in records[1:] if len(record.cells) == len(first)]
    if not rows:
        return not any(map(looks_like_number, first))
    columns = dict(enumerate(zip(*rows, strict=True)))
    numeric = [first[place] for place, cells in columns.items() if _is_numeric(cells)]
    if not numeric:
        return not any(first[place] in cells for place, cells in columns.items())
    names = [top for top in numeric if top not in UNKNOWN and not looks_like_number(top)]
    if 2 * len(names) >= len(numeric):
        return True
    names += [
        first[place]
        for place, cells in columns.items()
        if first[place] not in (*cells, *numeric, *UNKNOWN) and 10 * len(set(cells)) <= len(cells)
    ]
    if names:
        raise ValueError(
            f"the first row has numbers, but also {shown(names[0])}, which may name a column; pass "
            "--header or --no-header"
        )
    return False


def _is_numeric(cells: Sequence[str]) -> bool:
    known = [cell for cell in cells if cell not in UNKNOWN]
    return 2 * sum(map(looks_like_number, known)) > len(known)
