"""Adding an example's new terms and keys to the vocabulary in a kernel, as `Encoder.add` would.

Nearly every short text or bag of words brings a new one, and a trip to Python would cost more than
learning it. Python still decides whatever needs more memory or another layout.
"""

from __future__ import annotations

from lpc_stream.compiled import cpython
from lpc_stream.compiled.jit import kernel
from lpc_stream.encoding.names import CATEGORY, CHARACTER_BYTES, ENTRY_BYTES, TERM_BYTES, WORD
from lpc_stream.encoding.row import Row
from lpc_stream.encoding.text.terms import Terms
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.encoding.vocabulary.fields import CATEGORIES, KEY_BYTES, NEXT_CHECK, NO_FIELD, RANK
from lpc_stream.encoding.vocabulary.lexicon import UNSEEN


def admit_terms(encoder: Encoder, terms: Terms, row: Row, others: int, other_bytes: int) -> int:
    """Count them, after so many other names; or with −1 for those, add what was counted."""
    if others >= 0:
        return _count_terms(encoder, terms, others, other_bytes)
    is_weighted, before = encoder.rules.is_weighted, -1
    for term in terms.new[: terms.new_size]:
        if before >= 0 and terms.fingerprints[term] == terms.fingerprints[before]:
            row.raw_sparse[row.sparse_size - 1] += terms.values[term] * is_weighted
            continue
        kind, slot, before = terms.kinds[term], encoder.sparse_size, term
        encoder.lexicon.add(terms, term, slot)
        encoder.scaler.term_kinds[slot] = kind * (is_weighted and kind != CATEGORY)
        encoder.fields.facts[CATEGORIES, terms.fields[term]] += kind == CATEGORY
        encoder.name_bytes += _term_bytes(encoder, terms, term)
        encoder.sparse_size += 1
        row.put(slot, terms.values[term])
    for kind in range(WORD + 1):
        row.unseen[kind] = 0
    return 0


@kernel
def _count_terms(encoder: Encoder, terms: Terms, others: int, other_bytes: int) -> int:
    facts, new = encoder.fields.facts, terms.new[: terms.new_size]
    has_dense_place = encoder.is_narrow and encoder.dense_size < encoder.dense_limit
    for term in new:
        field, is_category = terms.fields[term], terms.kinds[term] == CATEGORY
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
            name_bytes += _term_bytes(encoder, terms, term)
    fits = (
        encoder.sparse_size + others + count <= len(encoder.scaler.peaks)
        and name_bytes <= encoder.name_limit
        and encoder.lexicon.has_room(count, points)
    )
    return count if fits else -1


@kernel
def _term_bytes(encoder: Encoder, terms: Terms, term: int) -> int:
    length = terms.spans[term, 1] - terms.spans[term, 0]
    return (
        TERM_BYTES + encoder.fields.facts[KEY_BYTES, terms.fields[term]] + CHARACTER_BYTES * length
    )


def admit_keys(encoder: Encoder, row: Row, x: object, new: object, adds: int) -> int:
    """List them in `new`, or add those listed. Gives their count, or −1 to leave it to Python."""
    count = _add_keys(encoder, row, x, new) if adds else _list_keys(encoder, row, x, new)
    cpython.clear_error()
    return count


@kernel
def _list_keys(encoder: Encoder, row: Row, x: object, new: object) -> int:
    if encoder.dense_size < encoder.dense_limit or cpython.set_slice(
        new, 0, cpython.list_size(new), 0
    ):
        return -1
    position, name_bytes = 0, encoder.name_bytes
    for _ in range(cpython.dict_size(x)):
        _, position, key, value = cpython.next_item(x, position)
        if not cpython.is_str(key):
            return -1
        code = cpython.get_int(encoder.codes, key, UNSEEN)
        if code == UNSEEN and abs(cpython.as_float(value, encoder.rules.number_types)) > 0:
            if cpython.append(new, key):
                return -1
            name_bytes += _key_bytes(key)
        elif code == cpython.FAILED:
            return -1
    count = cpython.list_size(new)
    slots = min(len(encoder.scaler.peaks), cpython.list_size(encoder.sparse_keys))
    fits = encoder.sparse_size + count <= slots and row.sparse_size + count <= len(row.slots)
    return count if fits and name_bytes <= encoder.name_limit and not cpython.sort(new) else -1


@kernel
def _add_keys(encoder: Encoder, row: Row, x: object, new: object) -> int:
    count = cpython.list_size(new)
    for place in range(count):
        if not cpython.put_number(
            encoder.codes, cpython.list_item(new, place), encoder.sparse_size + place
        ):
            cpython.clear_error()
            for earlier in range(place):
                cpython.delete(encoder.codes, cpython.list_item(new, earlier))
            return -1
    for place in range(count):
        key = cpython.list_item(new, place)
        value = cpython.as_float(cpython.dict_item(x, key), encoder.rules.number_types)
        cpython.set_item(encoder.sparse_keys, encoder.sparse_size, key)
        row.put(encoder.sparse_size, value)
        encoder.name_bytes += _key_bytes(key)
        encoder.sparse_size += 1
    encoder.recent.has_stale_misses = True
    return count


@kernel
def _key_bytes(key: object) -> int:
    length = cpython.string_size(key)
    for place in range(length):
        if cpython.character(key, place) > 127:
            return ENTRY_BYTES + 4 * length
    return ENTRY_BYTES + length
