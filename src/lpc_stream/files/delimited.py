"""CSV, with commas, semicolons or tabs, and with or without a header."""

from __future__ import annotations

import collections
import csv
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from lpc_stream.encoding.features import Features
from lpc_stream.files.source import FileError, Record, Source

_SAMPLE_ROWS = 200
_UNKNOWN = frozenset({"", "?", "NA", "N/A", "NaN", "nan", "null", "NULL"})
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_LONGEST_CELL = 1 << 26

_Row = tuple[int, list[str]]


def read_delimited(
    path: Path, sample_lines: Sequence[str], lines: Iterable[str], target: str | None
) -> Source:
    """The target is a column's name, or its number from 0. By default it is the last column."""
    delimiter = max(",\t;", key=lambda candidate: _fit(sample_lines, candidate))
    rows = _rows(path, lines, delimiter)
    sample = list(itertools.islice(rows, _SAMPLE_ROWS))
    if not sample:
        raise FileError(path, None, "there are no examples")
    first_line, first = sample[0]
    if len(first) < 2:
        raise FileError(path, first_line, "there is one column only; expected CSV or LIBSVM")

    columns = [list(column) for column in zip(*(cells for _, cells in sample), strict=True)]
    has_header = _has_header(columns, target)
    names = first if has_header else [str(place) for place in range(len(first))]
    [(name, count)] = collections.Counter(names).most_common(1)
    if count > 1:
        raise FileError(path, first_line, f"{count} columns are named {name!r}; rename them")
    target = _find_target(path, names, target)
    text = [
        name
        for name, column in zip(names, columns, strict=True)
        if name != target and _is_text(column[has_header:])
    ]

    description = f"CSV with {'a' if has_header else 'no'} header, target column {target!r}"
    description += "".join(f", text column {name!r}" for name in text)
    body = itertools.chain(sample[has_header:], rows)
    records = _records(path, body, names, target, decimal_commas=delimiter == ";")
    return Source(description, Features(text=text), records)


def _fit(lines: Sequence[str], delimiter: str) -> tuple[float, bool]:
    """The share of rows split alike. A comma loses a draw, as it may be a decimal one."""
    csv.field_size_limit(_LONGEST_CELL)
    try:
        widths = [len(cells) for cells in csv.reader(lines, delimiter=delimiter) if cells]
    except csv.Error:
        return 0, False
    if not widths or widths[0] < 2:
        return 0, delimiter == ","
    return widths.count(widths[0]) / len(widths), delimiter != ","


def _rows(path: Path, lines: Iterable[str], delimiter: str) -> Iterator[_Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    width = None
    try:
        for raw_cells in reader:
            cells = [cell.strip() for cell in raw_cells]
            if not any(cells):
                continue
            width = width or len(cells)
            if len(cells) != width:
                cause = f"found {len(cells)} values, but the first row has {width}"
                raise FileError(path, reader.line_num, cause)
            yield reader.line_num, cells
    except csv.Error as error:
        raise FileError(path, reader.line_num, f"badly quoted CSV ({error})") from None


def _has_header(columns: list[list[str]], target: str | None) -> bool:
    first = [column[0] for column in columns]
    if target in first and not _NUMBER.fullmatch(target):
        return True
    if len(first) > 3 and first[:-1] == [str(place) for place in range(len(first) - 1)]:
        return True
    numeric = [top for top, *rest in columns if _is_numeric(rest)]
    if numeric:
        return any(top not in _UNKNOWN and not _NUMBER.fullmatch(top) for top in numeric)
    return not any(top in rest for top, *rest in columns)


def _is_numeric(cells: list[str]) -> bool:
    known = [cell for cell in cells if cell not in _UNKNOWN]
    return bool(known) and all(map(_NUMBER.fullmatch, known))


def _is_text(cells: list[str]) -> bool:
    """Whether most cells are distinct, and of several words."""
    return 2 * len({cell for cell in cells if len(cell.split()) > 2}) > len(cells)


def _find_target(path: Path, names: list[str], target: str | None) -> str:
    if target is None:
        return names[-1]
    if target in names:
        return target
    if len(alike := [name for name in names if name.casefold() == target.casefold()]) == 1:
        return alike[0]
    if target.isdecimal() and int(target) < len(names):
        return names[int(target)]
    shown = ", ".join(names if len(names) <= 12 else [*names[:6], "...", *names[-5:]])
    raise FileError(path, None, f"there is no column {target!r} for --target; found {shown}")


def _records(
    path: Path, rows: Iterable[_Row], names: list[str], target: str, *, decimal_commas: bool
) -> Iterator[Record]:
    place = names.index(target)
    for line, cells in rows:
        if not cells[place]:
            raise FileError(path, line, f"the target column {target!r} is empty")
        x = {name: _value(cell, decimal_commas) for name, cell in zip(names, cells, strict=True)}
        del x[target]
        yield Record(line, x, cells[place])


def _value(cell: str, decimal_commas: bool) -> str | None:
    """Numbers stay strings: the model has one rule for telling them from categories."""
    if cell in _UNKNOWN:
        return None
    return cell.replace(",", ".") if decimal_commas and _NUMBER.fullmatch(cell) else cell
