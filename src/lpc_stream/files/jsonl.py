"""JSON Lines: an object on each line."""

from __future__ import annotations

import json
from typing import Any

from lpc_stream.files.errors import BadRow, FileError
from lpc_stream.files.table import Cells, LineTable
from lpc_stream.files.text import Text


class JsonLines(LineTable):
    is_open = has_nulls = True

    def __init__(self, text: Text, format: str = "jsonl") -> None:
        super().__init__(text)
        self.format = format
        self.description = "JSON Lines" if format == "jsonl" else "a JSON array"
        text.sample()
        first = next(iter(self.sample_rows()), None)
        if isinstance(first, BadRow) and not self.sample:
            cause = f"{first.cause}; write a whole object on each line, or an array of objects"
            raise FileError(self.name, first.line, cause)
        self.names = list(self.sample)
        if self._is_whole_table():
            raise ValueError(
                "this one JSON object holds a whole table; write an object for each example, as "
                "pandas does with orient='records'"
            )

    def _is_whole_table(self) -> bool:
        """As an object for each column, or as a list of rows within an object."""
        if not self.sample or any(len(cells) != 1 for cells in self.sample.values()):
            return False
        cells = [own[0] for own in self.sample.values()]
        has_rows = any(isinstance(c, list) and c and isinstance(c[0], list | dict) for c in cells)
        are_numbered = all(
            name.rpartition(".")[2].isdecimal() and "." in name for name in self.names
        )
        return self.text.sample(0).line_count == 1 and (has_rows or are_numbered)

    def parse(self, line: str) -> Cells | None:
        if not line.strip():
            return None
        try:
            row = json.loads(line, object_pairs_hook=self._flat_object)
        except json.JSONDecodeError as error:
            raise ValueError(f"this is not JSON ({error.msg} at character {error.colno})") from None
        except RecursionError:
            raise ValueError("the JSON is nested too deeply") from None
        if not isinstance(row, dict):
            raise ValueError("this is not a JSON object")
        return row

    def _flat_object(self, members: list[tuple[str, Any]]) -> Cells:
        """The members of an inner object are named `outer.inner`."""
        flat = []
        for key, value in members:
            if isinstance(value, dict):
                self.count_prefix(key, len(key) * len(value) + sum(map(len, value)))
                flat += [(f"{key.strip()}.{inner}", item) for inner, item in value.items()]
            else:
                flat.append((key.strip(), value))
        cells = dict(flat)
        if len(cells) < len(flat):
            raise ValueError("a key appears twice")
        return cells
