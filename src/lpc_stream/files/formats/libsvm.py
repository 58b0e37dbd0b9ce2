"""The LIBSVM format: a label or several, then index:value for each feature that is not zero."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

from lpc_stream.encoding.labels import check_weight
from lpc_stream.files.errors import BadRow, FileError, shown
from lpc_stream.files.io.streams import beside, read_whole
from lpc_stream.files.io.text import Chunk, Text
from lpc_stream.files.schema.kinds import CLASS, QUERY, TAG_LIST
from lpc_stream.files.table import WEIGHT, Block, Cells, ColumnReaders, LineTable, RawRow

_LABEL, _QUERY = "label", "qid"
_FIELD = r"(\d+|qid|cost):[^\s,;:]+"
_ROW = re.compile(rf"([^\s:;]+\s+|\d+(, \d+)+\s+|[+-])?{_FIELD}(\s+{_FIELD})*+")
# The counts of rows, features and labels that open an extreme-classification file.
_COUNTS = re.compile(r"\d+ +\d+ +\d+")
_WHOLE = re.compile(r"[+-]?\d{1,30}", re.ASCII)


def looks_like_libsvm(lines: Sequence[str]) -> bool:
    rows = [row for line in lines[:50] if (row := _content(line))]
    if rows and _COUNTS.fullmatch(rows[0]) and not (rows := rows[1:]):
        return True
    # A row of zeros is only a label. A time of day beside a class is not a row.
    rows = [row for row in rows if ":" in row or len(row.split()) > 1]
    matching = [row for row in rows if _ROW.fullmatch(row) and not re.search(r"\s0\d:", row)]
    return 2 * len(matching) > len(rows)


def _content(line: str) -> str:
    return line.partition("#")[0].strip()


def _has_weights(lines: Sequence[str], is_new: bool) -> bool:
    """Whether rows start with label:weight, and not with the first feature of an unlabelled row."""
    found = (re.findall(r"(\S+):(\S+)", _content(n)) for n in lines if re.match(r"[+-]?\d+:", n))
    rows = list(filter(None, found))
    places = [[int(name) if _WHOLE.fullmatch(name) else -1 for name, _ in row] for row in rows]
    if any(row[0] < 0 or (row[1:] and row[0] >= row[1]) for row in places):
        return all(row[1:] == sorted(row[1:]) for row in places)
    # A file to learn from has labels.
    labels, weights = ({row[0][part] for row in rows} for part in (0, 1))
    return is_new and len(rows) == len(lines) >= 4 * len(labels) > 4 and weights != {"1"}


class Libsvm(LineTable):
    format, description = "libsvm", "LIBSVM"
    is_open = omits_zeros = True

    def __init__(self, text: Text, is_new: bool) -> None:
        super().__init__(text)
        lines = {number: line for number, line in text.sample().numbered() if _content(line)}
        number, first = next(((n, _content(line)) for n, line in lines.items()), (0, ""))
        has_ids = f" {_QUERY}:" in " ".join(["", *first.split()])
        self._sizes = None if has_ids else beside(text.content.path, ".query", ".group")
        self.description += f", with the queries of {self._sizes}" * bool(self._sizes)
        self.kinds = {_QUERY: QUERY} if has_ids or self._sizes else {}
        self.names = [_LABEL, *self.kinds]
        self._has_weights = _has_weights([*lines.values()], is_new)
        self._has_counts = bool(_COUNTS.fullmatch(first))
        if self._has_counts:
            text.skip_to(number + 1)

    def declared_targets(self) -> dict[Any, str]:
        cells = self.sample[_LABEL]
        if not self._has_counts and not any(cell != [] for cell in cells):
            raise ValueError("no row has a label" if cells else "there are no examples")
        return {_LABEL: TAG_LIST if self._has_counts else CLASS}

    def unlisted_column(self, selector: str) -> Hashable | None:
        return int(selector) if selector.isdecimal() else None

    def sample_rows(self) -> Iterable[RawRow | BadRow]:
        rows = super().sample_rows()
        return self._grouped(rows, self._queries()) if self._sizes else rows

    def parts(self, readers: ColumnReaders | None) -> Iterator[Block | Iterable[RawRow | BadRow]]:
        if not self._sizes or _QUERY in self.unneeded:
            yield from super().parts(readers)
            return
        queries = self._queries()
        yield from (self._grouped(self._rows(chunk), queries) for chunk in self.text)
        if next(queries, None):
            raise FileError(self.name, None, f"there are fewer rows than {self._sizes} counts")

    def _queries(self) -> Iterator[int]:
        """Each row's, from a file that has the number of rows in each."""
        for query, size in enumerate(read_whole(str(self._sizes)).split(), 1):
            if not (size.isdigit() and len(size) < 10):
                raise FileError(str(self._sizes), query, "this is not the size of a query")
            yield from itertools.repeat(query, int(size))

    def _grouped(self, rows: Iterable[Any], queries: Iterator[int]) -> Iterator[RawRow | BadRow]:
        for row in rows:
            if not (query := next(queries, None)):
                raise FileError(self.name, None, f"there are more rows than {self._sizes} counts")
            yield row if isinstance(row, BadRow) else (row[0], row[1] | {_QUERY: query})

    def parse(self, line: str) -> Cells | None:
        if not (fields := _content(line).replace(", ", ",").split()):
            return None
        if self._has_weights and not line[0].isspace():
            fields[:1] = fields[0].replace(":", " cost:").split()
        labels = "" if ":" in fields[0] else fields.pop(0)
        listed = [read_label(label) for label in labels.split(",") if label]
        cells: Cells = {_LABEL: listed[0] if labels and "," not in labels else listed}
        for field in fields:
            name, _, value = field.partition(":")
            if name == _QUERY:
                cells |= dict.fromkeys(self.kinds, value)
                continue
            try:
                number = math.nan if value in ("?", "NA") else float(value)
                index = 0 if name == "cost" else int(name)
            except ValueError:
                index = -1
            if index < 0 or "_" in field:
                raise ValueError(f"{shown(field)} is not of the form index:number")
            if name == "cost":
                cells[WEIGHT] = check_weight(number)
            elif index in cells:
                raise ValueError(f"feature {index} appears twice")
            else:
                cells[index] = number
        return cells

    def parse_quickly(self, chunk: Chunk, readers: ColumnReaders) -> Block | None:
        from lpc_stream.files.formats.columnar import parse_libsvm

        return parse_libsvm(chunk, readers) if readers.target in (_LABEL, None) else None


def read_label(field: str) -> Hashable:
    """In this format +1, 1 and 1.0 are one class."""
    if _WHOLE.fullmatch(field):
        return int(field)
    try:
        number = float(field)
    except ValueError:
        return field
    return field if "_" in field else int(number) if number.is_integer() else number
