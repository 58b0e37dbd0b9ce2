"""Inferring a delimited file's delimiter, and finding its header under any title."""

from __future__ import annotations

import collections
import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from lpc_stream.encoding.text.prose import is_prose
from lpc_stream.files.cells.numbers import looks_like_number
from lpc_stream.files.errors import refusal, shown
from lpc_stream.files.io.text import LONGEST_LINE, Chunk
from lpc_stream.files.schema.columns import UNKNOWN
from lpc_stream.messages import Message

FIRST_RECORDS = 200
_SAY_WHICH = Message("header=True or False", "--header or --no-header")
_NUMBER_LIST = re.compile(r"\d+([,;| ] ?\d+)+")


class Dialect(NamedTuple):
    delimiter: str
    quote: str | None = '"'

    def reader(self, lines: Iterable[str], strict: bool = True) -> Any:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        settings: Any = {"delimiter": self.delimiter, "quotechar": self.quote, "strict": strict}
        return csv.reader(lines, **settings, skipinitialspace=True)


class Record(NamedTuple):
    line: int
    next_line: int
    cells: list[str]


def first_records(sample: Chunk, dialect: Dialect) -> Iterator[Record]:
    """Those that are not blank, read leniently."""
    reader = dialect.reader((f"{line}\n" for _, line in sample.numbered()), strict=False)
    line = sample.first_line
    try:
        while reader.line_num < FIRST_RECORDS and (row := next(reader, None)) is not None:
            cells, next_line = [cell.strip() for cell in row], sample.first_line + reader.line_num
            if any(cells):
                yield Record(line, next_line, cells)
            line = next_line
    except csv.Error:
        return


def usual_width(records: list[Record]) -> tuple[int, int]:
    """The commonest number of cells, and how many records have it. The latest wins a tie."""
    return collections.Counter(len(r.cells) for r in reversed(records)).most_common(1)[0]


def infer_dialect(sample: Chunk, delimiter: str | None) -> Dialect:
    """The one that splits most rows alike. A comma loses a tie, as it may be a decimal mark."""
    dialects = [Dialect(candidate) for candidate in delimiter or "\t;,|"]
    # Tab-separated text often has quotes that are only text.
    dialects += [Dialect("\t", None)] if delimiter in (None, "\t") else []

    def fit(dialect: Dialect) -> tuple[float, bool]:
        records = list(first_records(sample, dialect))
        width, count = usual_width(records) if records else (0, 0)
        if width < 2 or not _splits_cleanly(sample, dialect):
            return (width > 1) * count / max(len(records), 1) / 2, dialect.delimiter == ","
        return count / len(records), False

    best = max(dialects, key=fit)
    return Dialect(" ") if not (delimiter or fit(best)[0]) and _has_spaced_cells(sample) else best


def _has_spaced_cells(sample: Chunk) -> bool:
    """As R and NumPy write them: rows of one length, with numbers or quotes."""
    rows = [record.cells for record in first_records(sample, Dialect(" "))]
    if len(rows) < 3 or len(set(map(len, rows[1:]))) > 1 or len(rows[1]) < 2:
        return False
    return '" "' in sample.text or any(map(_is_numeric, zip(*rows[1:], strict=True)))


def is_table(records: list[Record]) -> bool:
    """Whether most rows are of one length."""
    width, count = usual_width(records)
    return width > 1 and (2 * count > len(records) or len(records) < 10)


def has_row_names(records: list[Record]) -> bool:
    """R's header is one cell short, as it does not name the rows' names."""
    header, *rows = (record.cells for record in records)
    if not (rows and all(header) and all(len(row) == len(header) + 1 for row in rows)):
        return False
    names = {row[0] for row in rows if not re.fullmatch(r"-?\d*[.,]\d+", row[0])}
    if len(names) < len(rows) or not any(row[-1] for row in rows):
        return False
    # It may be a title, above the real header.
    has_header = any(_is_numeric(c[1:]) and not _is_numeric(c[:1]) for c in zip(*rows, strict=True))
    return not has_header and (len(header) > 1 or all(map(str.isdecimal, names)))


def _splits_cleanly(sample: Chunk, dialect: Dialect) -> bool:
    """Whether no quote of a tab-separated file is followed by more text, or joins whole rows."""
    if dialect != Dialect("\t"):
        return True
    lines = [f"{line}\n" for _, line in sample.numbered() if line.strip()]
    are_whole = len({line.count("\t") for line in lines}) == 1
    try:
        return sum(1 for _ in dialect.reader(lines)) == len(lines) or not are_whole
    except csv.Error as error:
        return "end of data" in str(error) and not are_whole


def below_title(records: list[Record]) -> list[Record]:
    """Leave out the first rows if they are words that do not fill the columns."""
    width, _ = usual_width(records)
    left = min(list(map(bool, record.cells)).index(True) for record in records)
    for start, (_, _, cells) in enumerate(records[:-1]):
        filled = [cell for cell in cells if cell]
        if filled[0].startswith("#") and len(cells) != width:
            continue
        is_short = len(cells) < width or (len(filled) == 1 < width and cells[left])
        if not is_short or looks_like_number(filled[0]) or _is_short_header(records[start:]):
            return records[start:]
    return records[-1:]


def _is_short_header(records: list[Record]) -> bool:
    """Several names right above data are a header that does not fit, and not a title."""
    first, second = records[0].cells, records[1].cells
    return sum(map(bool, first)) > 1 and any(map(looks_like_number, second))


def starts_with_header(records: list[Record], named: Sequence[Any]) -> bool:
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
    if not first[0] and len(set(columns[0])) == len(rows) and all(map(str.isdecimal, columns[0])):
        # A frame's index has no name.
        del columns[0]
    numeric = [first[place] for place, cells in columns.items() if _is_numeric(cells)]
    if not numeric:
        return _names_strings(first, columns)
    known = (top for top in numeric if top not in UNKNOWN)
    names = [top for top in known if not (looks_like_number(top) or _NUMBER_LIST.fullmatch(top))]
    if 2 * len(names) >= len(numeric):
        return True
    names += [
        first[place]
        for place, cells in columns.items()
        if first[place] not in (*cells, *numeric, *UNKNOWN) and 10 * len(set(cells)) <= len(cells)
    ]
    if names:
        template = "the first row has numbers, but also {}, which may name a column; pass {}"
        raise refusal(template, shown(names[0]), _SAY_WHICH)
    return False


def _names_strings(first: list[str], columns: dict[int, tuple[str, ...]]) -> bool:
    """Whether a first row is a header, where no column is of numbers."""
    tops = [(first[place], cells) for place, cells in columns.items() if first[place]]
    if any(_is_like(top, cells) for top, cells in tops):
        return False
    if any(10 * len(set(cells)) <= len(cells) for _, cells in tops):
        return True
    for top, cells in tops:
        if len(top.split()) > 4 and 2 * sum(map(is_prose, cells)) > len(cells):
            raise refusal("{} may name a column or be in it; pass {}", shown(top), _SAY_WHICH)
    return True


def _is_like(top: str, cells: Sequence[str]) -> bool:
    """Whether it is one of them, or joins the same tags, or is a code of the same shape."""
    tags = {tag.strip() for cell in cells for tag in re.split("[,;|]", cell)}
    shapes = {re.sub(r"\d", "0", cell) for cell in (top, *cells)}
    is_joined = len(parts := re.split("[,;|]", top)) > 1 and tags >= set(map(str.strip, parts))
    return top in cells or is_joined or len(shapes) == 1


def _is_numeric(cells: Sequence[str]) -> bool:
    known = [cell for cell in cells if cell not in UNKNOWN]
    return 2 * sum(map(looks_like_number, known)) > len(known)
