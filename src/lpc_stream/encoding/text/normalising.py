"""Unicode normalisation in linear time.

Putting a run of combining marks in order takes quadratic time. So a text is normalised a piece at
a time, and cut where that changes nothing, unless the run is longer than Unicode's stream-safe
format (UAX #15) allows.
"""

from __future__ import annotations

from typing import Literal
from unicodedata import category, is_normalized, normalize

from lpc_stream.encoding.values import LONGEST_TEXT

_PIECE, _LONGEST_RUN = 256, 30


def normalised(text: str, form: Literal["NFKC", "NFC"] = "NFKC") -> str:
    """It may stop once the result is over `LONGEST_TEXT`."""
    if len(text) <= _PIECE:
        return normalize(form, text)
    if is_normalized(form, text):
        return text
    pieces, start, size, step = [], 0, 0, _PIECE
    while start < len(text) and size <= LONGEST_TEXT:
        stop = start + step
        last = min(stop + _LONGEST_RUN, len(text))
        while stop < last and _may_combine(text[stop]):
            stop += 1
        pieces.append(normalize(form, text[start:stop]))
        # Within a run that is too long, the pieces stay short.
        start, size, step = stop, size + len(pieces[-1]), _PIECE if stop < last else 1
    return "".join(pieces)


def _may_combine(character: str) -> bool:
    """With what stands before it. Marks do, and so do some letters of Hangul and Kirat Rai."""
    if character.isascii():
        return False
    first = normalize("NFKD", character)[0]
    return category(first)[0] == "M" or "\u1161" <= first <= "\u11c2" or first == "\U00016d67"
