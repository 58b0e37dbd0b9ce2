"""Adding an example's new terms and keys to the vocabulary in a kernel, as `Encoder.add` would.

Nearly every short text or bag of words brings a new one, and a trip to Python would cost more than
learning it. Python still decides whatever needs more memory or another layout.
"""

from __future__ import annotations

from lpc_stream.compiled import cpython, dicts
from lpc_stream.compiled.jit import kernel
from lpc_stream.encoding.names import CATEGORY, ENTRY_BYTES, TERM_BYTES
from lpc_stream.encoding.row import Row
from lpc_stream.encoding.scaling.standardiser import COUNT, IS_MEASURED, IS_NEVER_ZERO
from lpc_stream.encoding.text.terms import Terms
from lpc_stream.encoding.times import cycle_days
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.encoding.vocabulary.fields import (
    CATEGORIES,
    HAS_IDS,
    KEY_BYTES,
    NO_FIELD,
    RANK,
)
from lpc_stream.encoding.vocabulary.lexicon import UNSEEN
from lpc_stream.encoding.vocabulary.recurrence import count_unseen


@kernel
def _suits_dense_block(encoder: Encoder, terms: Terms, term: int) -> bool:
    return terms.kinds[term] == CATEGORY and not encoder.fields.facts[HAS_IDS, terms.fields[term]]


@kernel
def _dense_places(encoder: Encoder) -> int:
    return max(encoder.dense_limit - encoder.dense_size, 0) * encoder.is_narrow


def count_terms(encoder: Encoder, terms: Terms, others: int, other_bytes: int) -> int:
    """How many would enter, after so many other names; or −1 if only Python can admit them."""
    facts, new, places = encoder.fields.facts, terms.new[: terms.new_size], _dense_places(encoder)
    if places and not encoder.rules.is_weighted:
        return -1
    for term in new:
        field = terms.fields[term]
        if field == NO_FIELD or facts[RANK, field] < 0:
            return -1
        # Python notes that a key holds times.
        if encoder.rules.infers and cycle_days(terms.points[terms.spans[term, 0]]):
            return -1
    terms.sort_new(facts[RANK])
    count, dense, name_bytes = 0, 0, encoder.name_bytes + other_bytes
    for place, term in enumerate(new):
        if place == 0 or terms.fingerprints[term] != terms.fingerprints[new[place - 1]]:
            count += 1
            dense += dense < places and _suits_dense_block(encoder, terms, term)
            name_bytes += TERM_BYTES + facts[KEY_BYTES, terms.fields[term]]
    fits = (
        not (dense > 0 and encoder.widens_in_python)
        and encoder.dense_size + dense <= encoder.scaler.statistics.shape[1]
        and encoder.sparse_size + others + count - dense <= len(encoder.scaler.peaks)
        and name_bytes <= encoder.name_limit
        and encoder.lexicon.has_room(count)
    )
    return count if fits else -1


def admit_terms(encoder: Encoder, terms: Terms, row: Row) -> int:
    """Add the terms that `count_terms` has allowed."""
    facts, is_weighted, before, code = encoder.fields.facts, encoder.rules.is_weighted, -1, 0
    scaler, offset = encoder.scaler, row.sparse_size - encoder.sparse_size
    for term in terms.new[: terms.new_size]:
        kind, field = terms.kinds[term], terms.fields[term]
        if before >= 0 and terms.fingerprints[term] == terms.fingerprints[before]:
            continue
        if _dense_places(encoder) and _suits_dense_block(encoder, terms, term):
            code = ~encoder.dense_size
            # A change that was undone may have left a number's marks here.
            for statistic in (IS_MEASURED, IS_NEVER_ZERO, COUNT):
                scaler.statistics[statistic, ~code] = 0
            encoder.dense_size += 1
            row.widen()
        else:
            code = encoder.sparse_size
            scaler.term_kinds[code] = kind * (is_weighted and kind != CATEGORY)
            scaler.is_id[code] = kind == CATEGORY and facts[HAS_IDS, field]
            encoder.sparse_size += 1
        before, terms.codes[term] = term, code
        encoder.lexicon.add(terms, term, code)
        facts[CATEGORIES, field] += kind == CATEGORY
        encoder.name_bytes += TERM_BYTES + facts[KEY_BYTES, field]
        row.put(code, terms.values[term])
    _read_unseen_again(encoder, terms, row, offset)
    return 0


@kernel
def _read_unseen_again(encoder: Encoder, terms: Terms, row: Row, offset: int) -> None:
    """A term that has entered counts wherever it stands, also where it could not have entered.

    A new sparse feature's entry in the row is at its slot plus the offset.
    """
    for kind in range(len(row.unseen)):
        row.unseen[kind] = 0
    for term in range(terms.size):
        if terms.codes[term] == UNSEEN:
            terms.codes[term] = code = encoder.lexicon.find(terms.fingerprints[term])
            if code == UNSEEN:
                count_unseen(encoder, terms, term, row)
            elif code >= 0:
                row.raw_sparse[code + offset] += terms.values[term] * encoder.rules.is_weighted
    waiting, terms.waiting_size = terms.waiting[: terms.waiting_size], 0
    for term in waiting:
        terms.waiting[terms.waiting_size] = term
        terms.waiting_size += terms.codes[term] == UNSEEN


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
        position, key, value = dicts.next_item(x, position)
        if not cpython.is_str(key):
            return -1
        if not abs(cpython.as_float(value, encoder.rules.number_types)) > 0:
            continue
        code = cpython.get_int(encoder.codes, key, UNSEEN)
        if code == UNSEEN:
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
