"""Inferring a delimited file's delimiter and quoting."""

from __future__ import annotations

import collections
import csv
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from lpc_stream.files.cells.numbers import looks_like_number
from lpc_stream.files.io.text import LONGEST_LINE, Chunk
from lpc_stream.files.schema.columns import UNKNOWN

FIRST_RECORDS = 200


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
    return '" "' in sample.text or any(map(is_numeric, zip(*rows[1:], strict=True)))


def is_table(records: list[Record]) -> bool:
    """Whether most rows are of one length."""
    width, count = usual_width(records)
    return width > 1 and (2 * count > len(records) or len(records) < 10)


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


def is_numeric(cells: Sequence[str]) -> bool:
    known = [cell for cell in cells if cell not in UNKNOWN]
    return 2 * sum(map(looks_like_number, known)) > len(known)
