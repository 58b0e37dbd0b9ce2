"""The weights of a text's terms: (1 + ln count) · (ln((n + 20)/(df + 1)) + 0.3).

n is the number of examples so far, and df the number that had the term. Words, pairs and pieces
are then scaled as blocks.
"""

from __future__ import annotations

import math

from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.names import PAIR, PIECE, WORD
from lpc_stream.encoding.row import Row

# Between these counts of words, pairs and pieces fade out. On long texts they add only vocabulary.
SHORT_TEXT, LONG_TEXT = 32, 64
# The squared length of the pairs, where the words and the pieces each have 1.
_PAIRS = 0.49


@kernel
def weigh_text(row: Row, forms: Array, uses: Array, rows: int) -> float:
    """Fill the row's entries of text. Gives their squared length: as much as 1 for each word."""
    rarest = math.log(rows + 20) + 0.3
    pairs = pieces = words = distinct_words = 0.0
    for entry in range(row.sparse_size):
        slot, count = row.slots[entry], row.raw_sparse[entry]
        form = forms[slot]
        if form:
            if abs(count) > 1:
                count = math.copysign(1 + math.log(abs(count)), count)
            row.sparse[entry] = value = count * (rarest - math.log(uses[slot] + 1))
            pairs += value * value * (form == PAIR)
            pieces += value * value * (form == PIECE)
            words += value * value * (form == WORD)
            distinct_words += form == WORD

    # A term that is not known yet takes its share, as it will when the example is learned.
    unseen, share = row.unseen, rarest * rarest
    pairs, pieces = pairs + share * unseen[PAIR], pieces + share * unseen[PIECE]
    words, distinct_words = words + share * unseen[WORD], distinct_words + unseen[WORD]
    fading = min(max((LONG_TEXT - row.words) / (LONG_TEXT - SHORT_TEXT), 0.0), 1.0) ** 2
    of_pairs, of_pieces = fading * _PAIRS * (pairs > 0), fading * (pieces > 0)
    length = max(distinct_words, 1.0 * (pairs + pieces + words > 0))
    unit = length / max((words > 0) + of_pairs + of_pieces, 1.0)
    for_pairs, for_pieces = math.sqrt(unit * of_pairs / pairs), math.sqrt(unit * of_pieces / pieces)
    for_words = math.sqrt(unit / words)
    for entry in range(row.sparse_size):
        form = forms[row.slots[entry]]
        if form:
            factor = for_words if form == WORD else for_pieces if form == PIECE else for_pairs
            row.sparse[entry] *= factor if factor < math.inf else 0.0
    return length
