"""Telling someone at a terminal why nothing happens."""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Iterator

_PATIENCE = 2.0
_NOTICE = (
    "lpc-stream: compiling, which may take a minute. Later runs reuse the result, and "
    "`lpc-stream precompile` does it ahead."
)
_was_given = threading.Event()


def _give() -> None:
    if not _was_given.is_set():
        _was_given.set()
        print(_NOTICE, file=sys.stderr, flush=True)


@contextlib.contextmanager
def announcing_a_wait() -> Iterator[None]:
    timer = threading.Timer(_PATIENCE, _give)
    # A service may have closed the stream, or put anything in its place.
    with contextlib.suppress(AttributeError, ValueError):
        if sys.stderr.isatty() and not _was_given.is_set():
            timer.start()
    try:
        yield
    finally:
        timer.cancel()
