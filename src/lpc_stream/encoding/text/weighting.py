"""The weights of a text's terms: (1 + ln count) · (ln((n + 20)/(df + 1)) + 0.3).

n is the number of examples so far, and df the number that had the term. Words, pairs and pieces
are then scaled as blocks.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lpc_stream.compiled.jit import kernel
from lpc_stream.encoding.names import PAIR, PIECE, WORD
from lpc_stream.encoding.row import Row
from lpc_stream.encoding.scaling.scaler import Scaler

# Between these counts of words, pairs and pieces fade out. On long texts they add only vocabulary.
SHORT_TEXT, LONG_TEXT = 24, 48
# The squared length of the pairs, where the words and the pieces each have 1.
_PAIRS = 0.49


def weigh_text(scaler: Scaler, row: Row) -> int:
    """Fill the row's entries of text, and clear the others. Each word adds 1 to their squares."""
    kinds, uses, rarest = scaler.term_kinds, scaler.sparse_uses, math.log(scaler.rows + 20) + 0.3
    slots, values = row.slots[: row.sparse_size], row.sparse[: row.sparse_size]
    for entry, slot in enumerate(slots):
        values[entry] = uses[slot] + np.float32(1)
    # A loop of its own, so that it is vectorised.
    for entry in range(len(values)):
        values[entry] = rarest - _near_log(values[entry])
    pairs = pieces = words = distinct_words = 0.0
    for entry, slot in enumerate(slots):
        kind, count = kinds[slot], row.raw_sparse[entry]
        if kind:
            size = abs(count)
            frequency = math.copysign(1 + _near_log(size) if size > 1 else size, count)
            values[entry] = value = frequency * values[entry]
            pairs += value * value * (kind == PAIR)
            pieces += value * value * (kind == PIECE)
            words += value * value * (kind == WORD)
            distinct_words += kind == WORD

    # A term that is not known yet takes its share, as it will when the example is learned.
    unseen, share = row.unseen, rarest * rarest
    pairs, pieces = pairs + share * unseen[PAIR], pieces + share * unseen[PIECE]
    words, distinct_words = words + share * unseen[WORD], distinct_words + unseen[WORD]
    fading = min(max((LONG_TEXT - row.words) / (LONG_TEXT - SHORT_TEXT), 0.0), 1.0) ** 2
    of_pairs, of_pieces = fading * _PAIRS * (pairs > 0), fading * (pieces > 0)
    length = max(distinct_words, 1.0 * (pairs + pieces + words > 0))
    unit = length / max((words > 0) + of_pairs + of_pieces, 1.0)
    for_pairs, for_pieces = _root(unit * of_pairs / pairs), _root(unit * of_pieces / pieces)
    for_words = _root(unit / words)
    for entry, slot in enumerate(slots):
        # A sum, as a choice among the kinds would often be mispredicted.
        kind = kinds[slot]
        factor = for_words * (kind == WORD) + for_pieces * (kind == PIECE)
        values[entry] *= factor + for_pairs * (kind == PAIR)
    row.text_squares = length
    return 0


@kernel
def _root(ratio: float) -> float:
    """0 for an empty block."""
    return math.sqrt(ratio) if ratio < math.inf else 0.0


@kernel
def _near_log(value: Any) -> float:
    """ln(m · 2ᵉ) = e · ln 2 + 2 · artanh((m − 1)/(m + 1)): within 1e-7."""
    bits = np.float32(value).view(np.int32)
    # Puts m between √½ and √2.
    exponent = (bits - 0x3F3504F3) >> 23
    mantissa = np.int32(bits - (exponent << 23)).view(np.float32)
    z = (mantissa - 1.0) / (mantissa + 1.0)
    square = z * z
    return exponent * math.log(2) + z * (2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7))))
