"""Faults in files."""

from __future__ import annotations

import reprlib
import warnings
from typing import Any

from lpc_stream.messages import Message, format_message, message_of


class FileError(ValueError):
    """A data file cannot be read. Each argument is also an attribute.

    Parameters
    ----------
    path
        The file's name.
    line
        The line of the fault, counted from 1, or None if it has no one place.
    cause
        What is wrong: a message, or an exception. The attribute is its text.

    Examples
    --------
    >>> from lpc_stream import files
    >>> error = files.FileError("pets.csv", 3, "the row has too few cells")
    >>> error.line
    3
    >>> print(error)
    pets.csv, line 3: the row has too few cells
    """

    def __init__(self, path: str, line: int | None, cause: object) -> None:
        self.path, self.line, self.cause = path, line, message_of(cause)
        super().__init__(path, line, self.cause)

    @property
    def message(self) -> Message:
        """The path, the line and the cause, as one string."""
        return format_message(
            "{}{}: {}", self.path, f", line {self.line}" if self.line else "", self.cause
        )

    def __str__(self) -> str:
        return str(self.message)


class BadRow(FileError):
    """A fault in one row, after which reading can go on."""

    # The cells that were to be copied to the output, if the row could be split into cells.
    kept: dict[Any, Any] | None = None
    # Its class, if that could be read.
    label = ""


class FileWarning(UserWarning):
    """A doubt about a file. `column` is the one that it speaks of, if any."""

    def __init__(self, message: str, column: Any = None) -> None:
        super().__init__(message)
        self.column = column


def warn(template: str, *facts: object, column: Any = None) -> None:
    warnings.warn(FileWarning(format_message(template, *facts), column), stacklevel=2)


def refusal(template: str, *facts: object) -> ValueError:
    return ValueError(format_message(template, *facts))


_BRIEF = reprlib.Repr()
_BRIEF.maxstring = 60


def shown(value: Any) -> str:
    """A cell or a name, short enough for a one-line message."""
    return _BRIEF.repr(value)
