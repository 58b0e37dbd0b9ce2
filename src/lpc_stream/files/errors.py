"""Faults in files."""

from __future__ import annotations

import contextlib
import contextvars
import reprlib
import warnings
from collections.abc import Callable, Iterator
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


# Where warnings go. A thread that reads ahead hands them on, as all threads share the filters.
WARN: contextvars.ContextVar[Callable[[Warning], None]] = contextvars.ContextVar("warn")


def warn(template: str, *facts: object) -> None:
    WARN.get(warnings.warn)(UserWarning(format_message(template, *facts)))


@contextlib.contextmanager
def reporting(name: str, cause: str, *kinds: type[BaseException]) -> Iterator[None]:
    """Turns a library's errors into the file's. Their own words go in the braces of `cause`."""
    try:
        yield
    except BaseException as error:
        # A panic in Rust is no `Exception`, and its class cannot be imported.
        is_fault = isinstance(error, kinds) or type(error).__name__ == "PanicException"
        if isinstance(error, FileError) or not is_fault:
            raise
        cause = getattr(error, "strerror", "") or cause.format(" ".join(str(error).split()))
        raise FileError(name, None, cause) from None


def refusal(template: str, *facts: object) -> ValueError:
    return ValueError(format_message(template, *facts))


_BRIEF = reprlib.Repr()
_BRIEF.maxstring = 60


def shown(value: Any) -> str:
    """A cell or a name, short enough for a one-line message."""
    return _BRIEF.repr(value)
