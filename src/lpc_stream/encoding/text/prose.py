"""Whether a string is a sentence, where it has no column to be judged by."""

from __future__ import annotations

import re

from lpc_stream.encoding.text.rules import words_of

_BEYOND_LATIN = re.compile(r"[^\x00-\u024f]+")
_SAMPLE = 1000


def is_prose(string: str) -> bool:
    """Three words or more; or without the spaces, as in Chinese, five."""
    string = string[:_SAMPLE]
    if len(string.split(maxsplit=2)) > 2:
        return True
    return not string.isascii() and len(words_of(" ".join(_BEYOND_LATIN.findall(string)))) > 4
