"""What a kernel needs to read an example into a row, and to admit its new names."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np

from lpc_stream.compiled import cpython, dicts
from lpc_stream.compiled.jit import method, run
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.dicts.vectors import BUFFER_WORDS
from lpc_stream.encoding.names import in_canonical_order, is_term, kind_of
from lpc_stream.encoding.outcomes import COMPLETE
from lpc_stream.encoding.row import Row
from lpc_stream.encoding.text.digests import STAND_IN, sealed_row
from lpc_stream.encoding.text.strings import Strings
from lpc_stream.encoding.text.terms import Terms
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.encoding.vocabulary.fields import NO_FIELD, Fields
from lpc_stream.encoding.vocabulary.flattener import FlatRow
from lpc_stream.encoding.vocabulary.lexicon import UNSEEN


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
    # Whether the model knows any of its keys.
    has_known_key: bool
    # A list that holds a private copy of the last dict, if one was made.
    held: object
    has_copy: bool
    # Where the last dict was. If the next is there too, it is probably in the processor's cache.
    address: int
    # An example is often learned right after it is predicted, and then need not be read again.
    remembered_size: int
    can_remember: bool
    outcome: int
    new_keys: object
    # Whether it has the buffers for strings and vectors, and their routines are loaded.
    has_strings: bool

    def __init__(self, row: Row, has_strings: bool) -> None:
        self.row, room = row, len(row.slots) * has_strings
        self.has_strings, self.new_keys, self.held = has_strings, [], [None]
        self.strings, self.terms = Strings(), Terms.__new__(Terms)
        if has_strings:
            self.strings, self.terms = Strings.of_example(room, room), Terms(room)
            self.buffer = np.zeros(BUFFER_WORDS, np.int64)

    @method
    def read_dict(self, encoder: Encoder, x: Any) -> int:
        return run(self.row.routines.read_dict, (self, encoder, x))

    @method
    def copy(self, x: Any) -> bool:
        """Go on with a private copy of a dict, which no Python code can change. It may fail."""
        is_held = dicts.hold_copy(self.held, 0, x)
        self.has_copy |= is_held
        return is_held

    @method
    def as_read(self, x: Any) -> Any:
        return cpython.list_item(self.held, 0) if self.has_copy else x

    @method
    def remember(self) -> None:
        """After `read_dict`."""
        if self.can_remember:
            self.remembered_size = cpython.dict_size(cpython.list_item(self.held, 0))

    @method
    def forget(self) -> None:
        self.remembered_size, self.can_remember = 0, False

    @method
    def finish(self, encoder: Encoder, strings: Strings, first: int, last: int) -> None:
        """Add the terms of some strings to a row that has its numbers."""
        if first < last or len(encoder.numbered):
            run(self.row.routines.read_terms, (self, encoder, strings, first, last))
        else:
            self.terms.clear()

    def new_terms(self, fields: Fields) -> list[Hashable] | None:
        """The new names of the last dict, if they are all their terms."""
        new = self.terms.new[: self.terms.new_size] if self.outcome == COMPLETE else ()
        if not len(new) or NO_FIELD in self.terms.fields[new]:
            return None
        return in_canonical_order(self._names_of(new, fields))

    def without_waiting(self, flat: FlatRow, fields: Fields) -> FlatRow:
        """The last dict's flat row, sealed, with just the terms that are known or may enter."""
        terms, flat = self.terms, sealed_row(flat)
        row = {name: value for name, value in flat.items() if not is_term(name)}
        if terms.size:
            known = np.flatnonzero(terms.codes[: terms.size] != UNSEEN)
            chosen = np.append(known, terms.new[: terms.new_size])
            is_keyed = terms.fields[chosen] != NO_FIELD
            row |= dict.fromkeys(self._names_of(chosen[is_keyed], fields), 1.0)
            # A kernel has no number for a new key.
            others = chosen[~is_keyed]
            due = set(
                zip(terms.kinds[others].tolist(), terms.digests[others].tolist(), strict=True)
            )
            for name in filter(is_term, flat):
                for digest in () if name[1] in fields.index_of else (name[2], STAND_IN):
                    if (kind_of(name), digest) in due:
                        row[name[0], name[1], digest] = flat[name]
                        break
        return row

    def _names_of(self, chosen: Any, fields: Fields) -> set[Hashable]:
        terms = self.terms
        digests = terms.digests[chosen].tolist()
        return set(fields.term_names(terms.kinds[chosen], terms.fields[chosen], digests))

    @method
    def take_new_keys(self, encoder: Encoder, x: Any, adds: bool) -> int:
        """Count a dict's new keys, or add those counted; or give −1 if only Python can."""
        if not (self.row.routines.admit_keys and self.is_plain):
            return -1
        if not (self.has_copy or self.copy(x)):
            cpython.clear_error()
            return -1
        arguments = encoder, self.row, self.as_read(x), self.new_keys, np.int64(adds)
        return run(self.row.routines.admit_keys, arguments)

    @method
    def count_new_terms(self, encoder: Encoder, others: int, other_bytes: int) -> int:
        """How many would enter, after so many other names; or −1 if only Python can admit them."""
        if not self.terms.new_size:
            return 0
        return run(self.row.routines.count_terms, (encoder, self.terms, others, other_bytes))

    @method
    def admit_terms(self, encoder: Encoder) -> None:
        """After `count_new_terms` has allowed it."""
        if self.terms.new_size:
            run(self.row.routines.admit_terms, (encoder, self.terms, self.row))

    @method
    def note_terms(self, encoder: Encoder, is_new_example: bool) -> None:
        if self.terms.size or self.terms.cell_size:
            arguments = encoder, self.terms, self.row, np.int64(is_new_example)
            run(self.row.routines.note_terms, arguments)
