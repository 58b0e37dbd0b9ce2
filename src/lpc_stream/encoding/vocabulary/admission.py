"""Adding an example's new terms and keys to the vocabulary in a kernel, as `Encoder.add` would.

Nearly every short text or bag of words brings a new one, and a trip to Python would cost more than
learning it. Python still decides whatever needs more memory or another layout.
"""

from __future__ import annotations

from lpc_stream.compiled import cpython
from lpc_stream.compiled.jit import kernel
from lpc_stream.encoding.names import CATEGORY, ENTRY_BYTES, TERM_BYTES
from lpc_stream.encoding.row import Row
from lpc_stream.encoding.text.terms import Terms
from lpc_stream.encoding.times import FIRST_HOUR, TIME_PARTS
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.encoding.vocabulary.fields import (
    CATEGORIES,
    HAS_IDS,
    KEY_BYTES,
    NO_FIELD,
    RANK,
    passes_check,
)
from lpc_stream.encoding.vocabulary.lexicon import UNSEEN

_TIME_PARTS = len(TIME_PARTS)


def count_terms(encoder: Encoder, terms: Terms, others: int, other_bytes: int) -> int:
    """How many would enter, after so many other names; or −1 if only Python can admit them."""
    facts, new = encoder.fields.facts, terms.new[: terms.new_size]
    has_dense_place = encoder.is_narrow and encoder.dense_size < encoder.dense_limit
    for term in new:
        field = terms.fields[term]
        if field == NO_FIELD or facts[RANK, field] < 0:
            return -1
        if terms.kinds[term] == CATEGORY and not facts[HAS_IDS, field]:
            is_time_part = 0 <= terms.points[terms.spans[term, 0]] - FIRST_HOUR < _TIME_PARTS
            may_change_role = passes_check(facts[CATEGORIES, field], terms.new_size) or is_time_part
            if has_dense_place or (encoder.rules.infers and may_change_role):
                return -1
        elif has_dense_place and not encoder.rules.is_weighted:
            return -1
    terms.sort_new(facts[RANK])
    count, name_bytes = 0, encoder.name_bytes + other_bytes
    for place, term in enumerate(new):
        if place == 0 or terms.fingerprints[term] != terms.fingerprints[new[place - 1]]:
            count += 1
            name_bytes += TERM_BYTES + facts[KEY_BYTES, terms.fields[term]]
    fits = (
        encoder.sparse_size + others + count <= len(encoder.scaler.peaks)
        and name_bytes <= encoder.name_limit
        and encoder.lexicon.has_room(count)
    )
    return count if fits else -1


def learn_terms(encoder: Encoder, terms: Terms, row: Row, is_new_example: int) -> int:
    """Add the terms that `count_terms` has allowed, and take note of all the others."""
    facts, is_weighted, before = encoder.fields.facts, encoder.rules.is_weighted, -1
    for term in terms.new[: terms.new_size]:
        kind, field, slot = terms.kinds[term], terms.fields[term], encoder.sparse_size
        row.unseen[kind] = 0
        if before >= 0 and terms.fingerprints[term] == terms.fingerprints[before]:
            row.raw_sparse[row.sparse_size - 1] += terms.values[term] * is_weighted
            continue
        before = term
        encoder.lexicon.add(terms, term, slot)
        encoder.scaler.term_kinds[slot] = kind * (is_weighted and kind != CATEGORY)
        encoder.scaler.is_id[slot] = kind == CATEGORY and facts[HAS_IDS, field]
        facts[CATEGORIES, field] += kind == CATEGORY
        encoder.name_bytes += TERM_BYTES + facts[KEY_BYTES, field]
        encoder.sparse_size += 1
        row.put(slot, terms.values[term])
    for term in terms.waiting[: terms.waiting_size]:
        encoder.doorkeeper.forget(encoder.lasting_mark(terms, term))
    for term in terms.waiting[: terms.waiting_size]:
        encoder.doorkeeper.note(encoder.lasting_mark(terms, term))
    if is_new_example and not encoder.doorkeeper.is_repeating:
        encoder.lexicon.count_sightings(terms)
    return 0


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
