"""Reading a dict into a row, in routines."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lpc_stream.compiled import cpython, dicts
from lpc_stream.compiled.jit import kernel, run
from lpc_stream.encoding.dicts.reader import Reader
from lpc_stream.encoding.dicts.unfolding import GIVEN_UP
from lpc_stream.encoding.dicts.vectors import read_vector
from lpc_stream.encoding.names import (
    CATEGORY,
    NOTHING,
    NUMBER,
    PROSE,
    TEXT,
    TIME,
    WRITTEN,
)
from lpc_stream.encoding.outcomes import (
    COMPLETE,
    HAS_NEW_NAMES,
    NEEDS_ROUTINES,
    NEEDS_SPACE,
    UNREADABLE,
)
from lpc_stream.encoding.profile.numbering import LARGEST_ID
from lpc_stream.encoding.profile.strings import count_words, is_distinct
from lpc_stream.encoding.row import MOST_CYCLES
from lpc_stream.encoding.text.digests import fingerprint
from lpc_stream.encoding.text.strings import TOO_LONG, UNREAD, Strings, is_string
from lpc_stream.encoding.text.terms import CELL_DIGEST, CELL_FIELD, CELL_PLACE, CELL_WORDS, room_for
from lpc_stream.encoding.times import cycle_days
from lpc_stream.encoding.values import LONGEST_TEXT
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.encoding.vocabulary.fields import BARE, CATEGORIES, DATE, LENGTH, NO_FIELD, ROLE
from lpc_stream.encoding.vocabulary.lexicon import UNSEEN
from lpc_stream.encoding.vocabulary.objects import NO_OBJECT
from lpc_stream.encoding.vocabulary.recent_keys import CODE, FIELD, NOT_ASKED
from lpc_stream.encoding.vocabulary.recurrence import prefetch_unseen, sort_unseen
from lpc_stream.encoding.vocabulary.sealed_keys import NOT_SEALED

# In place of an item's place in a dict: x itself is the value.
_WHOLE = -1
# In place of an outcome: the rest must be read from a private copy.
_NEEDS_COPY = 1
# A record that cannot be read as it is gets unfolded: first by a kernel, and then by Python.
_AS_GIVEN, _BY_KERNEL, _BY_PYTHON = range(3)


def read_dict(reader: Reader, encoder: Encoder, x: object) -> int:
    recent, size = encoder.recent, -1
    if cpython.is_dict(x) or cpython.set_contains(encoder.rules.dict_types, cpython.type_of(x)):
        size = cpython.dict_size(x)
    if size > 0:
        is_warm = reader.address == cpython.identity(x)
        is_warm = is_warm or recent.starts_with(dicts.next_item(x, 0)[1])
        reader.address = cpython.identity(x)
        if (reader.has_strings | reader.can_remember or not is_warm) and _has_read(reader, x, size):
            return reader.outcome
    reader.forget()
    reader.has_copy, reader.outcome, stage = False, UNREADABLE, _AS_GIVEN
    while True:
        reader.row.clear(encoder.dense_size, encoder.absent)
        reader.strings.size = reader.strings.used = 0
        reader.terms.clear()
        reader.has_stray_number, reader.has_known_key = False, size <= 0
        if size < 0:
            return _read_bare_vector(reader, encoder, x)
        outcome = _read_items(reader, encoder, reader.as_read(x))
        if outcome == _NEEDS_COPY:
            if not reader.copy(x):
                return UNREADABLE
        elif outcome != UNREADABLE or stage == _BY_PYTHON or not reader.row.routines.unfold:
            # What is within a record may change in place.
            reader.can_remember &= stage == _AS_GIVEN
            return outcome
        else:
            stage = run(reader.row.routines.unfold, (reader, encoder, x, stage))
            if stage == UNREADABLE:
                return stage


def unfold(reader: Reader, encoder: Encoder, x: object, stage: int) -> int:
    """Hold the record unfolded. Gives the stage that it has reached, or `UNREADABLE`."""
    if cpython.identity(cpython.pending_error()):
        return UNREADABLE
    if stage == _AS_GIVEN and reader.has_copy:
        routines, flat, count = reader.row.routines, cpython.new_dict(), GIVEN_UP
        if cpython.identity(flat):
            job = routines, encoder.rules, encoder.fields.roles, flat
            count = run(routines.unfold_dict, (*job, reader.as_read(x), x, 0))
        if count != GIVEN_UP:
            cpython.set_item(reader.held, 0, flat)
        cpython.release(flat)
        if cpython.identity(cpython.pending_error()):
            return UNREADABLE
        if count != GIVEN_UP:
            return _BY_KERNEL
    flat = cpython.call_with(encoder.unfold, x)
    is_held = cpython.identity(flat) != 0 and reader.copy(flat)
    cpython.release(flat)
    return _BY_PYTHON if is_held else UNREADABLE


@kernel
def _put_null_objects(reader: Reader, encoder: Encoder, x: Any) -> bool:
    """Of a private dict. It may fail."""
    position = 0
    for _ in range(cpython.dict_size(x)):
        position, key, item = dicts.next_item(x, position)
        is_empty = cpython.is_str(item) and not cpython.string_size(item)
        if is_empty or math.isnan(cpython.as_float(item, encoder.rules.number_types)):
            index = cpython.get_int(encoder.objects.indices, key, NO_OBJECT)
            if index == cpython.FAILED:
                return False
            encoder.objects.put_unknown(index, reader.row)
    return True


@kernel
def _read_bare_vector(reader: Reader, encoder: Encoder, x: Any) -> int:
    reader.is_plain = reader.has_all_columns = False
    if reader.has_strings:
        outcome = run(reader.row.routines.read_item, (reader, encoder, _WHOLE, x, x))
        return _finish(reader, encoder, outcome) if outcome >= HAS_NEW_NAMES else outcome
    return NEEDS_ROUTINES if encoder.fields.has_vectors else UNREADABLE


@kernel
def _read_items(reader: Reader, encoder: Encoder, x: Any) -> int:
    """The user's own dict is read only as long as no Python code has to run."""
    row, recent = reader.row, encoder.recent
    recent.forget_misses()
    dense, number_types, has_copy = row.raw_dense, encoder.rules.number_types, reader.has_copy
    outcome, position, columns, reader.is_plain = COMPLETE, 0, 1, True
    has_sealed_keys, fields = encoder.sealed_keys.size > 0, encoder.fields
    # In a bag of words a zero says nothing, whatever its key.
    is_bag = encoder.dense_size == 1 and not (fields.has_roles | fields.has_vectors)
    if encoder.objects.size and has_copy and not _put_null_objects(reader, encoder, x):
        return UNREADABLE
    for place in range(cpython.dict_size(x)):
        position, key, item = dicts.next_item(x, position)
        if has_sealed_keys and recent.code_at(place, key) == NOT_ASKED:
            if not has_copy:
                return _NEEDS_COPY
            if not _unseal(encoder, place, key):
                return UNREADABLE
        value = cpython.as_float(item, number_types)
        if is_bag and value == 0:
            continue
        if not math.isinf(value):
            code = recent.code_at(place, key)
            if code == NOT_ASKED:
                if not has_copy:
                    return _NEEDS_COPY
                code = recent.look_up(place, key, CODE, encoder.codes)
                if code == cpython.FAILED:
                    return UNREADABLE
            if code < 0:
                dense[np.uint64(~code)] = value
                columns += 1
                continue
            if math.isnan(value) and encoder.objects.size and not has_copy:
                return _NEEDS_COPY
            if code != UNSEEN or not (
                fields.has_roles | fields.has_vectors | cpython.is_tuple(key)
            ):
                result = _put(reader, code, value)
                if result == NEEDS_SPACE:
                    return result
                outcome = min(outcome, result)
                continue
        if not reader.has_strings:
            return NEEDS_ROUTINES
        if not has_copy:
            return _NEEDS_COPY
        result = run(row.routines.read_item, (reader, encoder, place, key, item))
        if result < HAS_NEW_NAMES:
            return result
        outcome, reader.is_plain = min(outcome, result), False

    reader.has_all_columns = columns == encoder.dense_size
    reader.has_known_key |= columns > 1
    return _finish(reader, encoder, outcome)


@kernel
def _unseal(encoder: Encoder, place: int, key: Any) -> bool:
    """False if only Python can give a stored feature this key back."""
    code, sealed_keys = encoder.recent.look_up(place, key, CODE, encoder.codes), encoder.sealed_keys
    if code != UNSEEN:
        return code != cpython.FAILED
    is_named = cpython.is_tuple(key) and cpython.tuple_size(key) == 3
    path = cpython.tuple_item(key, 1) if is_named else key
    found = sealed_keys.find(path) if is_string(path) else NOT_SEALED
    if found == NOT_SEALED:
        return True
    encoder.recent.forget(place)
    return not is_named and sealed_keys.open_sparse(found, key, encoder.codes, encoder.sparse_keys)


@kernel
def _finish(reader: Reader, encoder: Encoder, outcome: int) -> int:
    row, strings = reader.row, reader.strings
    if len(encoder.numbered):
        if not reader.has_strings:
            return NEEDS_ROUTINES
        reader.is_plain = False
    room = room_for(strings.size, strings.used) + encoder.room_for_ids()
    if row.sparse_size + room > len(row.slots):
        return NEEDS_SPACE
    reader.finish(encoder, strings, 0, strings.size)
    # A vector may change in place.
    reader.can_remember = reader.has_copy and not encoder.fields.has_vectors
    reader.outcome = outcome
    return outcome


@kernel
def _has_read(reader: Reader, x: Any, size: int) -> bool:
    """Whether the row is still that of a dict with these very keys and values.

    It also has them fetched, which for a dict that is not in the cache halves the wait.
    """
    last, is_same = cpython.list_item(reader.held, 0), size == reader.remembered_size
    position = last_position = 0
    for _ in range(size):
        position, key, item = dicts.next_item(x, position)
        cpython.prefetch(key)
        cpython.prefetch(item)
        if is_same:
            last_position, last_key, last_item = dicts.next_item(last, last_position)
            is_same = cpython.identity(key) == cpython.identity(last_key)
            is_same &= cpython.identity(item) == cpython.identity(last_item)
    return is_same


@kernel
def _put(reader: Reader, code: int, value: float) -> int:
    row = reader.row
    if code == UNSEEN:
        return HAS_NEW_NAMES if abs(value) > 0 else COMPLETE
    if row.sparse_size == len(row.slots):
        return NEEDS_SPACE
    row.put(code, value)
    reader.has_known_key = True
    return COMPLETE


def read_item(reader: Reader, encoder: Encoder, place: int, key: object, value: object) -> int:
    fields, rules, recent, strings = encoder.fields, encoder.rules, encoder.recent, reader.strings
    field, role, kind = BARE, NUMBER, UNREAD
    if place != _WHOLE:
        if fields.has_roles:
            field = recent.look_up(place, key, FIELD, fields.indices)
            if field == cpython.FAILED:
                return UNREADABLE
            role = NUMBER if field == NO_FIELD else fields.facts[ROLE, field]
        kind = strings.read(rules, value, role)
        if kind == NOTHING:
            return COMPLETE
        if (kind in WRITTEN or kind == TOO_LONG) and strings.end > LONGEST_TEXT:
            return UNREADABLE
        if kind == TOO_LONG or strings.size == len(strings.kinds):
            return NEEDS_SPACE
        if cpython.is_tuple(key) and cpython.tuple_size(key) == 3 and kind == NUMBER:
            term_kind = cpython.get_int(rules.kinds, cpython.tuple_item(key, 0), NUMBER)
            if term_kind != NUMBER:
                return (
                    UNREADABLE
                    if term_kind == cpython.FAILED
                    else _read_term(reader, encoder, key, term_kind)
                )
        if kind == NUMBER and not fields.has_vectors:
            code = recent.look_up(place, key, CODE, encoder.codes)
            return UNREADABLE if code == cpython.FAILED else _put(reader, code, strings.number)
        if kind == UNREAD and cpython.identity(cpython.pending_error()):
            return UNREADABLE
        field = recent.look_up(place, key, FIELD, fields.indices)
        if field == cpython.FAILED:
            return UNREADABLE
        reader.has_known_key |= field != NO_FIELD

    if kind == UNREAD:
        if field == NO_FIELD or role not in (NUMBER, PROSE):
            return UNREADABLE
        codes = fields.element_codes[fields.span_of(field)]
        return read_vector(rules, value, codes, reader.buffer, reader.row)
    if kind == TIME:
        strings.fields[strings.size] = field
        strings.keep(kind, 1.0)
    if kind in (NUMBER, TIME):
        if math.isnan(strings.number):
            fields.put_unknown(field, reader.row)
        elif field != NO_FIELD and fields.facts[LENGTH, field]:
            reader.has_stray_number = True
        code = recent.look_up(place, key, CODE, encoder.codes)
        return UNREADABLE if code == cpython.FAILED else _put(reader, code, strings.number)
    if kind in (TEXT, PROSE) and not len(rules.classes):
        return NEEDS_ROUTINES
    strings.fields[strings.size] = field
    strings.keep(kind, 1.0)
    return COMPLETE


@kernel
def _read_term(reader: Reader, encoder: Encoder, name: Any, kind: int) -> int:
    """A term that is given by its name, as in a flat row."""
    strings = reader.strings
    field = cpython.get_int(encoder.fields.indices, cpython.tuple_item(name, 1), NO_FIELD)
    if field == cpython.FAILED:
        return UNREADABLE
    reader.has_known_key |= field != NO_FIELD
    if not strings.copy(cpython.tuple_item(name, 2)):
        return NEEDS_SPACE
    strings.fields[strings.size] = field
    strings.keep(kind, strings.number)
    return COMPLETE


def read_terms(reader: Reader, encoder: Encoder, strings: Strings, first: int, last: int) -> int:
    terms, row, lexicon, rules = reader.terms, reader.row, encoder.lexicon, encoder.rules
    terms.words = 0
    end = terms.collect(rules, strings, first, last)
    for mark in terms.fingerprints[: terms.size]:
        lexicon.prefetch(mark)
    row.terms_hash = terms.hash_words()
    for place in range(len(encoder.numbered)):
        value = row.raw_dense[encoder.numbered[place, 0]]
        if 0 < abs(value) <= LARGEST_ID and value == np.floor(value):
            end = terms.add_id(encoder.numbered[place, 1], int(value), end)
    _read_cells(reader, encoder, strings)
    row.has_text, row.words = terms.has_text and rules.is_weighted, terms.words
    for term in range(terms.size):
        terms.codes[term] = code = lexicon.find(terms.fingerprints[term])
        if code == UNSEEN:
            prefetch_unseen(encoder, terms, term)
        else:
            encoder.scaler.prefetch(code)
            row.put(code, terms.values[term])
    sort_unseen(encoder, terms, row)
    if rules.profiles and len(encoder.scaler.clocks.dates):
        _list_cycles(reader, encoder)
    row.sort()
    if terms.has_text:
        row.merge(rules.is_weighted)
    return COMPLETE


@kernel
def _read_cells(reader: Reader, encoder: Encoder, strings: Strings) -> None:
    terms, fields = reader.terms, encoder.fields
    for cell in terms.cells[: terms.cell_size]:
        field, digest, place = cell[CELL_FIELD], cell[CELL_DIGEST], cell[CELL_PLACE]
        kind, cell[CELL_WORDS] = strings.kinds[place], 0
        if field == NO_FIELD or kind == CATEGORY:
            continue
        if is_distinct(fields.counts[field], digest):
            text = strings.points[strings.spans[place, 0] : strings.spans[place, 1]]
            cell[CELL_WORDS] = count_words(text)
        if kind == PROSE and fields.facts[CATEGORIES, field]:
            # What it learned of this very string, while that was a category, still counts.
            code = encoder.lexicon.find(fingerprint(CATEGORY, field, digest))
            if code != UNSEEN:
                reader.row.put(code, 1.0)


@kernel
def _list_cycles(reader: Reader, encoder: Encoder) -> None:
    terms, row = reader.terms, reader.row
    for term in range(terms.size):
        if terms.kinds[term] == CATEGORY and terms.codes[term] != UNSEEN:
            days = cycle_days(terms.points[terms.spans[term, 0]])
            slot = encoder.fields.facts[DATE, terms.fields[term]]
            if days and slot and row.cycle_size < MOST_CYCLES:
                cycle, row.cycle_size = row.cycles[row.cycle_size], row.cycle_size + 1
                cycle[0], cycle[1], cycle[2] = terms.codes[term], slot, days
