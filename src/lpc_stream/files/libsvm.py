"""The LIBSVM format: a label, then index:value for each feature that is not zero."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path

from lpc_stream.encoding.features import Features
from lpc_stream.files.source import FileError, Record, Source

_LINE = re.compile(r"\s*[^\s:]+(\s+(\d+|qid):[^\s,;:]+)+\s*")


def looks_like_libsvm(sample: Iterable[str]) -> bool:
    rows = [row for line in sample if len((row := _content(line)).split()) > 1]
    return 2 * sum(bool(_LINE.fullmatch(row)) for row in rows) >= len(rows) > 0


def read_libsvm(path: Path, lines: Iterable[str]) -> Source:
    return Source("LIBSVM", Features(), _records(path, lines), omits_zeros=True)


def _content(line: str) -> str:
    return line.partition("#")[0]


def _records(path: Path, lines: Iterable[str]) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        if fields := _content(line).split():
            try:
                yield Record(number, _features(fields[1:]), _label(fields[0]))
            except ValueError as error:
                raise FileError(path, number, error) from None


def _features(fields: list[str]) -> dict[int, float]:
    x: dict[int, float] = {}
    for field in fields:
        name, _, text = field.partition(":")
        if name == "qid":
            continue
        try:
            index, value = int(name), float(text)
        except ValueError:
            raise ValueError(f"{field!r} is not of the form index:number") from None
        if index in x:
            raise ValueError(f"feature {index} appears twice")
        x[index] = value
    return x


def _label(field: str) -> Hashable:
    if ":" in field or "," in field:
        raise ValueError(f"the row starts with {field!r}, where one label is expected")
    try:
        # In this format +1, 1 and 1.0 are one class.
        number = float(field)
    except ValueError:
        return field
    return int(number) if number.is_integer() else number
