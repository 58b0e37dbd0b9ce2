"""JSON Lines: an object on each line."""

from __future__ import annotations

import json
from typing import Any

from lpc_stream.files.errors import BadRow, FileError
from lpc_stream.files.table import Cells, LineTable
from lpc_stream.files.text import Text


class JsonLines(LineTable):
    description = "JSON Lines"
    is_open = True

    def __init__(self, text: Text) -> None:
        super().__init__(text)
        text.sample()
        first = next(iter(self.sample_rows()), None)
        if isinstance(first, BadRow) and not self.sample:
            cause = f"{first.cause}; JSON Lines has a whole object on each line"
            raise FileError(self.name, first.line, cause)
        self.names = list(self.sample)

    def parse(self, line: str) -> Cells | None:
        if not line.strip():
            return None
        try:
            row = json.loads(line, object_pairs_hook=_flat_object)
        except json.JSONDecodeError as error:
            raise ValueError(f"this is not JSON ({error.msg} at character {error.colno})") from None
        except RecursionError:
            raise ValueError("the JSON is nested too deeply") from None
        if not isinstance(row, dict):
            raise ValueError("this is not a JSON object")
        return row


def _flat_object(members: list[tuple[str, Any]]) -> Cells:
    """The members of an inner object are named `outer.inner`."""
    flat = []
    for key, value in members:
        if isinstance(value, dict):
            flat += [(f"{key.strip()}.{inner}", item) for inner, item in value.items()]
        else:
            flat.append((key.strip(), value))
    cells = dict(flat)
    if len(cells) < len(flat):
        raise ValueError("a key appears twice")
    return cells
