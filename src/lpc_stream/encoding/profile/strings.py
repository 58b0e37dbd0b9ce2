"""Whether a key's strings are text, ids or categories.

That follows from its distinct values, so a text stays a text however often it comes. A value is
distinct if it sets a new bit in a small bitmap. After `_WINDOW` of them, the counts start again.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from lpc_stream.compiled.draws import mixed
from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.text.digests import digests_of

# A key's counts: its cells; its distinct values, those of two words or more and of three or more,
# and all their words; the windows that have ended; and the bitmap.
CELLS, _DISTINCT, _PHRASES, _PROSE, _WORDS, _WINDOWS, _BITMAP = range(7)
_BITS, _WINDOW = 512, 128
COUNTS = _BITMAP + _BITS // 32

# Phrases with fewer words in all are learned as well, and faster, as categories.
_LEAST_WORDS = 64
# So that a few fixed paragraphs do not count for many phrases.
_MOST_WORDS = 16
FEWEST_TEXTS, _FEWEST_IDS = 4, 30
# More categories under one key are like the words of a text, and are never taken for ids.
LARGEST_BAG = 4
_SAMPLE, _SPACE = 1000, ord(" ")


@kernel
def count_words(points: Any) -> int:
    """Roughly. In a script without spaces, two characters make a word."""
    words, unspaced, is_after_space = 0, 0, True
    for point in points[:_SAMPLE]:
        words += is_after_space and point > _SPACE
        is_after_space = point <= _SPACE
        # Thai to Myanmar, Khmer, Japanese and Chinese, and emoji.
        unspaced += 0xE00 <= point < 0x10A0 or 0x1780 <= point < 0x1800
        unspaced += 0x3040 <= point < 0xA000 or point >= 0x1F000
    return min(words + max(unspaced - 1, 0) // 2, _MOST_WORDS)


@kernel
def _bit_of(digest: int) -> tuple[int, int]:
    bit = mixed(digest) % _BITS
    return _BITMAP + bit // 32, 1 << bit % 32


@kernel
def is_distinct(counts: Array, digest: int) -> bool:
    place, bit = _bit_of(digest)
    return counts[_DISTINCT] < _WINDOW and not counts[place] & bit


@kernel
def count(counts: Array, digest: int, words: int) -> bool:
    """After its cell is counted. Gives whether it is distinct. A sure category has no words."""
    place, bit = _bit_of(digest)
    if counts[place] & bit:
        return False
    counts[place] |= bit
    counts[_DISTINCT] += 1
    counts[_PHRASES] += words > 1
    counts[_PROSE] += words > 2
    counts[_WORDS] += words
    return True


@kernel
def is_full(counts: Array) -> bool:
    return counts[_DISTINCT] >= _WINDOW


@kernel
def start_window(counts: Array) -> None:
    windows = counts[_WINDOWS]
    for place in range(COUNTS):
        counts[place] = 0
    counts[_WINDOWS] = windows + 1


@kernel
def _has_enough(counts: Array, distinct: int) -> bool:
    """Of many windows, some would start with a few odd values."""
    return counts[_DISTINCT] >= (_WINDOW if counts[_WINDOWS] else distinct)


@kernel
def is_text(counts: Array, fewest: int, takes_phrases: bool) -> bool:
    """Most cells are prose that no other has, or most distinct values are phrases."""
    are_phrases = 2 * counts[_PHRASES] > counts[_DISTINCT] and counts[_WORDS] >= _LEAST_WORDS
    is_prose = 2 * counts[_PROSE] > counts[CELLS]
    return _has_enough(counts, fewest) and (is_prose or (takes_phrases and are_phrases))


@kernel
def are_ids(counts: Array) -> bool:
    """At least half the cells were distinct, allowing for those that shared a bit."""
    if not _has_enough(counts, _FEWEST_IDS):
        return False
    return -2 * _BITS * math.log1p(-counts[_DISTINCT] / (_BITS + 1)) >= counts[CELLS]


def holds_text(strings: Sequence[str], others: int = 0) -> bool:
    """What a model would find in a column of these strings and so many other cells."""
    counts = np.zeros(COUNTS, np.int64)
    with np.errstate(over="ignore"):
        for string, digest in zip(strings, np.array(digests_of(strings), np.int64), strict=True):
            if not is_full(counts):
                points = map(ord, string[:_SAMPLE] if is_distinct(counts, digest) else "")
                counts[CELLS] += 1
                count(counts, digest, count_words([*points]))
    return len(strings) > others and is_text(counts, 1, True)
