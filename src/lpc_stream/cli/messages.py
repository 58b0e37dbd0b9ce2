"""What the command says on standard error."""

from __future__ import annotations

import re
import sys
from typing import Any

# The library's advice, in the command's terms.
_TERMS = {
    r"Features\((text|ignore|categorical)=\[(.*?)\]\)": r"--\1 \2",
    r'(pass None or )?use Features\(absent="unknown"\)': "pass --set absent=unknown",
    r"raise (max_memory|max_labels)": r"raise it with --set \1=N",
}


def say(kind: str, text: str) -> None:
    for pattern, replacement in _TERMS.items():
        text = re.sub(pattern, replacement, text)
    # On a terminal, the line may hold a progress bar.
    start = "\r\x1b[K" if sys.stderr.isatty() else ""
    print(f"{start}lpc-stream: {kind}: {' '.join(text.splitlines())}", file=sys.stderr, flush=True)


def show_warning(message: Warning | str, *_context: Any, **_more: Any) -> None:
    say("warning", str(message))


def describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) or "there is not enough memory"
