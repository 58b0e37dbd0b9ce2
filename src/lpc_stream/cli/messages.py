"""What the command says on standard error."""

from __future__ import annotations

import sys
from typing import Any

from lpc_stream.files.errors import FileError
from lpc_stream.wording import escaped, message_of


def say(kind: str, text: str) -> None:
    # On a terminal, the line may hold a progress bar.
    start = "\r\x1b[K" if sys.stderr.isatty() else ""
    line = escaped(" ".join(text.splitlines()))
    print(f"{start}lpc-stream: {kind}: {line}", file=sys.stderr, flush=True)


def show_warning(message: Warning | str, *_context: Any, **_more: Any) -> None:
    say("warning", message_of(message).for_command)


def describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    message = error.message if isinstance(error, FileError) else message_of(error)
    return message.for_command or "there is not enough memory"
