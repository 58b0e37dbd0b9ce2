"""Telling a column of free text from one of categories or ids."""

from __future__ import annotations

import re

from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.text.rules import words_of

_BEYOND_LATIN = re.compile(r"[^\x00-\u024f]+")
_SAMPLE, _SPACE = 1000, ord(" ")


def is_prose(string: str) -> bool:
    """Three words or more; or without the spaces, as in Chinese, five."""
    string = string[:_SAMPLE]
    if len(string.split(maxsplit=2)) > 2:
        return True
    return not string.isascii() and len(words_of(" ".join(_BEYOND_LATIN.findall(string)))) > 4


@kernel
def may_be_prose(points: Array) -> bool:
    """False only where `is_prose` is."""
    signs = 0
    for point in points:
        signs += (point <= _SPACE) + 2 * (point > 127)
    return signs > 1


def is_text(distinct_prose: float, cells: float) -> bool:
    """Most of a text column's values are prose that no other row has."""
    return 2 * distinct_prose > cells
