"""Faults in files."""

from __future__ import annotations

import reprlib
from typing import Any


class FileError(ValueError):
    """A file cannot be read. `path` names it, and `line` the place, if there is one."""

    def __init__(self, path: str, line: int | None, cause: object) -> None:
        super().__init__(path, line, str(cause))
        self.path, self.line, self.cause = path, line, str(cause)

    def __str__(self) -> str:
        return f"{self.path}{f', line {self.line}' if self.line else ''}: {self.cause}"


class BadRow(FileError):
    """A fault in one row, after which reading can go on."""

    # The cells that were to be copied to the output, if the row could be split into cells.
    kept: dict[Any, Any] | None = None


_BRIEF = reprlib.Repr()
_BRIEF.maxstring = 60


def shown(value: Any) -> str:
    """A cell or a name, short enough for a one-line message."""
    return _BRIEF.repr(value)
