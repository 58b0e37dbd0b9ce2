"""JSON Lines, and a JSON array, which is streamed as a line for each of its objects."""

from __future__ import annotations

import json
import re
from collections.abc import Container, Iterable, Iterator
from typing import Any

from lpc_stream.encoding.records import DEEPEST
from lpc_stream.files.errors import BadRow, FileError
from lpc_stream.files.io.text import LONGEST_LINE, Text
from lpc_stream.files.table import Cells, LineTable


class JsonLines(LineTable):
    is_open = has_nulls = True

    def __init__(self, text: Text, known: Container[Any], format: str = "jsonl") -> None:
        super().__init__(text)
        self.format = format
        self.description = "JSON Lines" if format == "jsonl" else "a JSON array"
        self._wrapped: set[str] = set()
        text.sample()
        first = next(iter(self.sample_rows()), None)
        if isinstance(first, BadRow) and not self.sample:
            cause = f"{first.cause}; write a whole object on each line, or an array of objects"
            raise FileError(self.name, first.line, cause)
        # A key may have one name as it is, and several as the only member of an object.
        plain = {name for name, cells in self.sample.items() if str in map(type, cells)}
        self._wrapped = {n for n in self.sample if n.rpartition(".")[0] in plain and n not in known}
        if self._wrapped:
            del self.sample
        self.names = list(self.sample)
        if self._is_whole_table():
            remedy = "write an object for each example, as pandas does with orient='records'"
            raise ValueError(f"this one JSON object holds a whole table; {remedy}")

    def _is_whole_table(self) -> bool:
        """As an object for each column, or as a list of rows within an object."""
        if not self.sample or any(len(cells) != 1 for cells in self.sample.values()):
            return False
        cells = [column[0] for column in self.sample.values()]
        has_rows = any(isinstance(c, list) and c and isinstance(c[0], list | dict) for c in cells)
        are_numbered = all(re.search(r"\.\d+\Z", name) for name in self.names)
        return self.text.sample(0).line_count == 1 and (has_rows or are_numbered)

    def parse(self, line: str) -> Cells | None:
        if not line.strip():
            return None
        try:
            row = json.loads(line, object_pairs_hook=_object)
        except json.JSONDecodeError as error:
            raise ValueError(f"this is not JSON ({error.msg} at character {error.colno})") from None
        except RecursionError:
            raise ValueError("the JSON is nested too deeply") from None
        if not isinstance(row, dict):
            raise ValueError("this is not a JSON object")
        return _object(self._flattened(row, "", 0)) if dict in map(type, row.values()) else row

    def _flattened(self, row: Cells, prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
        """A column for each path. What lists and nulls mean is the model's to say."""
        if depth > DEEPEST:
            raise ValueError(f"the JSON is nested deeper than the limit of {DEEPEST} levels")
        for key, value in row.items():
            name = prefix + key
            if type(value) is dict:
                self.count_prefix(name, len(name) * len(value) + sum(map(len, value)))
                yield from self._flattened(value, f"{name}.", depth + 1)
            elif type(value) is list and len(row) == 1 and depth and name in self._wrapped:
                yield prefix[:-1], value
            else:
                yield name, value


def _object(members: Iterable[tuple[str, Any]]) -> Cells:
    listed = list(members)
    cells = {key.strip(): value for key, value in listed}
    if len(cells) < len(listed):
        raise ValueError("a key appears twice")
    return cells


# What comes before the first object, and before each later one; or else the array's end.
_FIRST, _NEXT = re.compile(r"\s*+\[\s*+(\])?"), re.compile(r"\s*+(?:,\s*+|(\]))")
_ON_ONE_LINE = str.maketrans("\r\n", "  ")


def as_lines(name: str, pieces: Iterator[str]) -> Iterator[str]:
    text, count, fault = "", 0, "it ends too soon"
    parse = json.JSONDecoder().raw_decode
    for piece in pieces:
        text, position, lines = text + piece, 0, []
        while (gap := (_NEXT if count else _FIRST).match(text, position)) and not gap[1]:
            try:
                position = parse(text, gap.end())[1]
            except (RecursionError, ValueError) as error:
                # The rest of it may be in the next piece.
                fault = getattr(error, "msg", "it is nested too deeply, or has too long a number")
                break
            lines.append(text[gap.end() : position].translate(_ON_ONE_LINE) + "\n")
            count, fault = count + 1, "a comma or the closing bracket is missing"
        yield "".join(lines)
        if gap and gap[1]:
            if text[gap.end() :].strip() or any(more.strip() for more in pieces):
                raise FileError(name, None, "there is more after the end of the JSON array")
            return
        if len(text := text[position:]) > LONGEST_LINE:
            fault += f", or it is over the limit of {LONGEST_LINE:,} characters"
            break
    raise FileError(name, None, f"object {count + 1:,} of the array is not JSON ({fault})")
