"""The LIBSVM format: a label or several, then index:value for each feature that is not zero."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable, Sequence
from typing import Any

from lpc_stream.files.errors import shown
from lpc_stream.files.io.text import Chunk, Text
from lpc_stream.files.schema.columns import CLASS, QUERY, TAG_LIST
from lpc_stream.files.table import Block, Cells, ColumnReaders, LineTable

_LABEL, _QUERY = "label", "qid"
_ROW = re.compile(r"([^\s:;]+\s+|\d+(, \d+)+\s+)?(\d+|qid):[^\s,;:]+(\s+\d+:[^\s,;:]+)*+")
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


class Libsvm(LineTable):
    format, description = "libsvm", "LIBSVM"
    is_open = omits_zeros = True

    def __init__(self, text: Text) -> None:
        super().__init__(text)
        rows = ((number, _content(line)) for number, line in text.sample().numbered())
        number, first = next((row for row in rows if row[1]), (0, ""))
        self.names = (
            [_LABEL, _QUERY] if f" {_QUERY}:" in " ".join(["", *first.split()]) else [_LABEL]
        )
        self._has_counts = bool(_COUNTS.fullmatch(first))
        if self._has_counts:
            text.skip_to(number + 1)

    def declared_kinds(self) -> dict[Any, str]:
        return dict.fromkeys(self.names[1:], QUERY)

    def declared_targets(self) -> dict[Any, str]:
        cells = self.sample[_LABEL]
        if not self._has_counts and not any(cell != [] for cell in cells):
            raise ValueError("no row has a label" if cells else "there are no examples")
        return {_LABEL: TAG_LIST if self._has_counts else CLASS}

    def unlisted_column(self, selector: str) -> Hashable | None:
        return int(selector) if selector.isdecimal() else None

    def parse(self, line: str) -> Cells | None:
        if not (fields := _content(line).replace(", ", ",").split()):
            return None
        labels = "" if ":" in fields[0] else fields.pop(0)
        listed = [read_label(label) for label in labels.split(",") if label]
        cells: Cells = {_LABEL: listed[0] if labels and "," not in labels else listed}
        for field in fields:
            name, _, value = field.partition(":")
            if name == _QUERY:
                cells |= dict.fromkeys(self.names[1:], value)
                continue
            try:
                index, number = int(name), math.nan if value in ("?", "NA") else float(value)
            except ValueError:
                index = -1
            if index < 0 or "_" in field:
                raise ValueError(f"{shown(field)} is not of the form index:number")
            if index in cells:
                raise ValueError(f"feature {index} appears twice")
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
