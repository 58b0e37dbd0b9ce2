"""Adding an example's new terms to the vocabulary in a kernel, as `Encoder.add` would.

Nearly every short text brings a new pair of words, and a trip to Python would cost more than
learning it. Python still decides whatever needs judgement or memory.
"""

from __future__ import annotations

from lpc_stream.compiled.jit import kernel
from lpc_stream.encoding.encoder import Encoder
from lpc_stream.encoding.fields import CATEGORIES, KEY_BYTES, NEXT_CHECK, NO_FIELD, RANK
from lpc_stream.encoding.names import CATEGORY, CHARACTER_BYTES, TERM_BYTES, WORD
from lpc_stream.encoding.row import Row
from lpc_stream.encoding.terms import Terms


def admit_terms(encoder: Encoder, terms: Terms, row: Row, others: int, other_bytes: int) -> int:
    """Count them, after so many other names; or with −1 for those, add what was counted."""
    if others >= 0:
        return _count(encoder, terms, others, other_bytes)
    is_weighted, before = encoder.rules.is_weighted, -1
    for term in terms.new[: terms.new_size]:
        if before >= 0 and terms.fingerprints[term] == terms.fingerprints[before]:
            row.raw_sparse[row.sparse_size - 1] += terms.values[term] * is_weighted
            continue
        form, slot, before = terms.forms[term], encoder.sparse_size, term
        encoder.lexicon.add(terms, term, slot)
        encoder.scaler.text_forms[slot] = form * (is_weighted and form != CATEGORY)
        encoder.fields.facts[CATEGORIES, terms.fields[term]] += form == CATEGORY
        encoder.name_bytes += _bytes_of(encoder, terms, term)
        encoder.sparse_size += 1
        row.put(slot, terms.values[term])
    for form in range(WORD + 1):
        row.unseen[form] = 0
    return 0


@kernel
def _count(encoder: Encoder, terms: Terms, others: int, other_bytes: int) -> int:
    facts, new = encoder.fields.facts, terms.new[: terms.new_size]
    has_dense_place = encoder.is_narrow and encoder.dense_size < encoder.dense_limit
    for term in new:
        field, is_category = terms.fields[term], terms.forms[term] == CATEGORY
        if (
            field == NO_FIELD
            or facts[RANK, field] < 0
            or (has_dense_place and (is_category or not encoder.rules.is_weighted))
            or (is_category and facts[CATEGORIES, field] + 1 >= facts[NEXT_CHECK, field])
        ):
            return -1
    terms.sort_new(facts[RANK])
    count, points, name_bytes = 0, 0, encoder.name_bytes + other_bytes
    for place, term in enumerate(new):
        if place == 0 or terms.fingerprints[term] != terms.fingerprints[new[place - 1]]:
            count += 1
            points += terms.spans[term, 1] - terms.spans[term, 0]
            name_bytes += _bytes_of(encoder, terms, term)
    fits = (
        encoder.sparse_size + others + count <= len(encoder.scaler.peaks)
        and name_bytes <= encoder.name_limit
        and encoder.lexicon.has_room(count, points)
    )
    return count if fits else -1


@kernel
def _bytes_of(encoder: Encoder, terms: Terms, term: int) -> int:
    length = terms.spans[term, 1] - terms.spans[term, 0]
    return (
        TERM_BYTES + encoder.fields.facts[KEY_BYTES, terms.fields[term]] + CHARACTER_BYTES * length
    )
