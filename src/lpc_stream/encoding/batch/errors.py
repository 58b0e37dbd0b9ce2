"""Errors that name a row of a batch."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from lpc_stream.messages import format_message


def at_row(index: int, error: Exception) -> Exception:
    """The same error, naming the row, counted from 0. `row` and `cause` are its two parts."""
    named: Any = type(error)(format_message("row {}: {}", index, error))
    named.row, named.cause = index, error
    return named


@contextlib.contextmanager
def naming_row(index: int) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise at_row(index, error) from None
