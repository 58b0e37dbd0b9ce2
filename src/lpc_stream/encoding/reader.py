"""Reading an example into a row, in a kernel.

The loop over numbers is part of every entry point. All else is in routines, which are compiled
once, and only for a stream that has more than numbers.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lpc_stream.compiled import cpython
from lpc_stream.compiled.jit import kernel, method, routine, run
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.admission import admit_terms
from lpc_stream.encoding.encoder import Encoder
from lpc_stream.encoding.fields import BARE, LENGTH, NO_FIELD, ROLE
from lpc_stream.encoding.lexicon import UNSEEN
from lpc_stream.encoding.names import NOTHING, NUMBER, TEXT, WORD
from lpc_stream.encoding.outcomes import (
    COMPLETE,
    HAS_NEW_NAMES,
    NEEDS_ROUTINES,
    NEEDS_SPACE,
    UNREADABLE,
)
from lpc_stream.encoding.recent_keys import CODE, FIELD
from lpc_stream.encoding.row import Row
from lpc_stream.encoding.strings import TOO_LONG, UNREAD, Strings
from lpc_stream.encoding.terms import Terms, room_for
from lpc_stream.encoding.vectors import BUFFER_WORDS, read_vector

# In place of an item's place in a dict: x itself is the value.
_WHOLE = -1


@struct
class Reader(Struct):
    """Scratch space. Names that are not known yet are left out of the row."""

    row: Row
    strings: Strings
    terms: Terms
    buffer: Array = array(np.int64)
    # Of the last dict: whether it had only numbers, and whether it gave every dense feature.
    is_plain: bool
    has_all_columns: bool
    # Whether it had one number under the key of a vector.
    has_stray_number: bool
    # The addresses of the routines, or 0.
    item_routine: int
    terms_routine: int
    admission_routine: int

    def __init__(self, row: Row, has_routines: bool) -> None:
        self.row, room = row, len(row.slots) * has_routines
        self.strings, self.terms = Strings(), Terms.__new__(Terms)
        if has_routines:
            self.strings, self.terms = Strings.with_room(room, room), Terms(room)
            self.buffer = np.zeros(BUFFER_WORDS, np.int64)
            self.item_routine, self.terms_routine = routine(_read_item), routine(_read_terms)
            self.admission_routine = routine(admit_terms)

    @method
    def read_dict(self, encoder: Encoder, x: Any) -> int:
        row, recent, strings = self.row, encoder.recent, self.strings
        row.clear(encoder.dense_size, encoder.absent)
        strings.size = strings.used = self.terms.new_size = 0
        self.has_stray_number = False
        if not cpython.is_dict(x):
            self.is_plain = self.has_all_columns = False
            outcome = NEEDS_ROUTINES if encoder.fields.has_vectors else UNREADABLE
            if self.item_routine:
                outcome = run(self.item_routine, (self, encoder, _WHOLE, x, x))
            row.sort()
            return outcome

        recent.forget_misses()
        size, dense, number_types = cpython.dict_size(x), row.raw_dense, encoder.rules.number_types
        outcome, position, columns, self.is_plain = COMPLETE, 0, 1, True
        for place in range(size):
            found, position, key, item = cpython.next_item(x, position)
            if not found:
                return UNREADABLE
            value = cpython.as_float(item, number_types)
            if not math.isinf(value):
                code = recent.look_up(place, key, CODE, encoder.codes)
                if cpython.FAILED < code < 0:
                    dense[np.uint64(~code)] = value
                    columns += 1
                    continue
                if code == cpython.FAILED:
                    return UNREADABLE
                fields = encoder.fields
                if code != UNSEEN or not (
                    fields.has_roles | fields.has_vectors | cpython.is_tuple(key)
                ):
                    own = _put(row, code, value)
                    if own == NEEDS_SPACE:
                        return own
                    outcome = min(outcome, own)
                    continue
            if not self.item_routine:
                return NEEDS_ROUTINES
            own = run(self.item_routine, (self, encoder, place, key, item))
            if own < HAS_NEW_NAMES:
                return own
            outcome, self.is_plain = min(outcome, own), False

        self.has_all_columns = columns == encoder.dense_size
        if row.sparse_size + room_for(strings.size, strings.used) > len(row.slots):
            return NEEDS_SPACE
        self.finish(encoder, strings, 0, strings.size)
        return outcome

    @method
    def finish(self, encoder: Encoder, strings: Strings, first: int, last: int) -> None:
        """Add the terms of some strings to a row that has its numbers."""
        if first < last:
            run(self.terms_routine, (self, encoder, strings, first, last))
        else:
            self.terms.new_size = 0
            self.row.sort()

    @method
    def count_new_terms(self, encoder: Encoder, others: int, other_bytes: int) -> int:
        """How many would enter, after so many other names; or −1 if only Python can admit them."""
        if not self.terms.new_size:
            return 0
        return run(self.admission_routine, (encoder, self.terms, self.row, others, other_bytes))

    @method
    def admit_new_terms(self, encoder: Encoder) -> None:
        """After `count_new_terms` has allowed it."""
        if self.terms.new_size:
            run(self.admission_routine, (encoder, self.terms, self.row, -1, 0))


@kernel
def _put(row: Row, code: int, value: float) -> int:
    if code == UNSEEN:
        return HAS_NEW_NAMES if abs(value) > 0 else COMPLETE
    if row.sparse_size == len(row.slots):
        return NEEDS_SPACE
    row.put(code, value)
    return COMPLETE


def _read_item(reader: Reader, encoder: Encoder, place: int, key: object, value: object) -> int:
    fields, rules, recent, strings = encoder.fields, encoder.rules, encoder.recent, reader.strings
    field, role, form = BARE, NUMBER, UNREAD
    if place != _WHOLE:
        if fields.has_roles:
            field = recent.look_up(place, key, FIELD, fields.indices)
            if field == cpython.FAILED:
                return UNREADABLE
            role = NUMBER if field == NO_FIELD else fields.facts[ROLE, field]
        form = strings.read(rules, value, role)
        if form == NOTHING:
            return COMPLETE
        if form == TOO_LONG or strings.size == len(strings.forms):
            return NEEDS_SPACE
        if cpython.is_tuple(key) and cpython.tuple_size(key) == 3 and form == NUMBER:
            own_form = cpython.get_int(rules.forms, cpython.tuple_item(key, 0), NUMBER)
            if own_form != NUMBER:
                return (
                    UNREADABLE
                    if own_form == cpython.FAILED
                    else _read_term(reader, encoder, key, own_form)
                )
        if form == NUMBER and not fields.has_vectors:
            code = recent.look_up(place, key, CODE, encoder.codes)
            return UNREADABLE if code == cpython.FAILED else _put(reader.row, code, strings.number)
        if form == UNREAD and cpython.identity(cpython.pending_error()):
            return UNREADABLE
        field = recent.look_up(place, key, FIELD, fields.indices)
        if field == cpython.FAILED:
            return UNREADABLE

    if form == UNREAD:
        if field == NO_FIELD or role != NUMBER:
            return UNREADABLE
        codes = fields.element_codes[fields.span_of(field)]
        return read_vector(rules, value, codes, reader.buffer, reader.row)
    if form == NUMBER:
        if math.isnan(strings.number):
            fields.put_unknown(field, reader.row)
        elif field != NO_FIELD and fields.facts[LENGTH, field]:
            reader.has_stray_number = True
        code = recent.look_up(place, key, CODE, encoder.codes)
        return UNREADABLE if code == cpython.FAILED else _put(reader.row, code, strings.number)
    if form == TEXT and not len(rules.classes):
        return NEEDS_ROUTINES
    strings.fields[strings.size] = field
    strings.keep(form, 1.0)
    return COMPLETE


@kernel
def _read_term(reader: Reader, encoder: Encoder, name: Any, form: int) -> int:
    """A term that is given by its name, as in a flat row."""
    strings = reader.strings
    field = cpython.get_int(encoder.fields.indices, cpython.tuple_item(name, 1), NO_FIELD)
    if field == cpython.FAILED:
        return UNREADABLE
    if not strings.copy(cpython.tuple_item(name, 2)):
        return NEEDS_SPACE
    strings.fields[strings.size] = field
    strings.keep(form, strings.number)
    return COMPLETE


def _read_terms(reader: Reader, encoder: Encoder, strings: Strings, first: int, last: int) -> int:
    terms, row, lexicon, rules = reader.terms, reader.row, encoder.lexicon, encoder.rules
    terms.words = 0
    terms.collect(rules, strings, first, last)
    row.has_text, row.words = terms.has_text and rules.is_weighted, terms.words
    for form in range(WORD + 1):
        row.unseen[form] = 0
    # Apart from the rest, so that the misses of the cache overlap.
    codes, new_size = terms.codes, 0
    for term in range(terms.size):
        codes[term] = lexicon.find(terms.fingerprints[term])
    for term in range(terms.size):
        if codes[term] != UNSEEN:
            row.put(codes[term], terms.values[term])
        else:
            terms.new[new_size] = term
            row.unseen[terms.forms[term]] += abs(terms.values[term])
            new_size += 1
    terms.new_size = new_size
    row.sort()
    if terms.has_text:
        row.merge(rules.is_weighted)
    return COMPLETE
