"""Many examples in arrays, as a kernel reads them without the GIL."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.batch.frames import Coded
from lpc_stream.encoding.batch.header import Header
from lpc_stream.encoding.dicts.reader import Reader
from lpc_stream.encoding.names import (
    TERM_BYTES,
    WRITTEN,
    Element,
    bytes_of,
    is_term,
)
from lpc_stream.encoding.text.strings import TOO_LONG, Strings, read_cells
from lpc_stream.encoding.text.terms import room_for
from lpc_stream.encoding.values import LONGEST_TEXT, too_long
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.encoding.vocabulary.fields import NO_FIELD
from lpc_stream.encoding.vocabulary.flattener import Flattener, Lengths
from lpc_stream.encoding.vocabulary.lexicon import UNSEEN
from lpc_stream.encoding.vocabulary.objects import NO_OBJECT, Objects
from lpc_stream.encoding.vocabulary.recent_keys import RecentKeys


def counted_lengths(kinds: Array, spans: Array) -> Array:
    """What each string adds to its example's characters."""
    return (spans[:, 1] - spans[:, 0]) * np.isin(kinds, WRITTEN)


@struct
class Batch(Struct):
    """Its numbers are compressed sparse rows, or a full matrix if `columns` is empty.

    Columns are in the canonical order of their names, and ascend within a row. So features that
    are new together enter just as they would from a dict.
    """

    rows: int
    starts: Array = array(np.int64)
    columns: Array = array(np.int32)
    values: Array = array(np.float64)
    strings: Strings
    # Empty if it has no strings.
    string_starts: Array = array(np.int64)

    # For each column: its code in the vocabulary, and what its name would add to the memory.
    codes: Array = array(np.int64)
    name_bytes: Array = array(np.int64)
    # Which of the encoder's objects each is. It is empty if there are none.
    objects: Array = array(np.int64)
    # The columns that `admit` has given sparse slots, and Python has yet to name.
    admitted: Array = array(np.int32)
    admitted_size: int

    def __init__(
        self, names: list[Hashable], starts: Array, columns: Array | None, values: Array
    ) -> None:
        self.names = names
        self.omits_zeros = False
        # The lengths of its vectors, and its own width if it was an array.
        self.lengths: Lengths = {}
        self.width = 0
        self.header = Header()
        # The keys that were read as text without being declared to be.
        self.texts: frozenset[Hashable] = frozenset()
        self.rows = len(starts) - 1
        # The most entries that a row can have, and the most terms that all can bring.
        self.longest_row, self.most_terms = int(np.diff(starts).max(initial=0)), 0
        self._most_numbers = self.longest_row
        self.starts = np.ascontiguousarray(starts, np.int64)
        self.columns = np.ascontiguousarray([] if columns is None else columns, np.int32)
        self.values = np.require(values, np.float64, ("C", "A")).reshape(-1)
        self.strings = Strings()
        self.codes = np.full(len(names), UNSEEN, np.int64)
        self.name_bytes = np.zeros(len(names), np.int64)
        self.admitted = np.zeros(len(names), np.int32)
        self._looked_up_at: RecentKeys | None = None
        self._fields_known = 0
        self._objects_known: Objects | None = None

    def add_strings(self, starts: Array, strings: Strings, given: Coded) -> None:
        """`given` holds each string's value as the caller gave it."""
        self.string_starts, self.strings, self._given = starts, strings, given
        ends = np.append(0, np.cumsum(strings.spans[:, 1] - strings.spans[:, 0]))
        self.points = int(ends[-1])
        self.most_terms = strings.size + 3 * self.points
        most = (int(np.diff(each).max()) for each in (starts, ends[starts]))
        self.longest_row = self._most_numbers + room_for(*most)

    def read_again(self, flattener: Flattener) -> None:
        """The strings of those keys that have turned out to be text, or not to be."""
        keys, self.texts = self.texts ^ flattener.texts, flattener.texts
        if not keys:
            return
        strings, is_changed = self.strings.twin(), np.array([key in keys for key in self.names])
        cells = np.flatnonzero(is_changed[strings.columns]) if strings.size else np.zeros(0, int)
        if not len(cells):
            return
        roles = np.array([*map(flattener.role_of, self.names)], np.int8)[strings.columns[cells]]
        rows = np.repeat(np.arange(self.rows), np.diff(self.string_starts))
        given = self._given.distinct[self._given.indices[cells]]
        read = read_cells(flattener.rules, given, roles, rows[cells])
        strings.kinds[cells], strings.spans[cells] = read.kinds, read.spans + len(strings.points)
        characters = np.bincount(rows, counted_lengths(strings.kinds, strings.spans))
        for cell in cells[(read.kinds == TOO_LONG) | (characters[rows[cells]] > LONGEST_TEXT)][:1]:
            raise too_long(self.names[strings.columns[cell]])
        flattener.rules.load()
        strings.points = np.concatenate([strings.points, read.points[: read.used]])
        self.add_strings(self.string_starts, strings, self._given)

    @method
    def column_at(self, index: int, entry: int) -> int:
        return self.columns[entry] if len(self.columns) else entry - self.starts[index]

    @method
    def read(self, index: int, encoder: Encoder, reader: Reader) -> bool:
        """Fill the reader's row. Returns whether it has numbers under new names."""
        row, has_new_names, first, last = reader.row, False, 0, 0
        row.clear(encoder.dense_size, encoder.absent)
        for entry in range(self.starts[index], self.starts[index + 1]):
            column, value = self.column_at(index, entry), self.values[entry]
            code = self.codes[column]
            # An object's column comes before those of its members.
            if math.isnan(value) and len(self.objects):
                encoder.objects.put_unknown(self.objects[column], row)
            if code != UNSEEN:
                row.put(code, value)
            elif abs(value) > 0:
                has_new_names = True
            elif math.isnan(value) and encoder.fields.has_vectors:
                encoder.fields.put_unknown(self.strings.fields[column], row)
        if len(self.string_starts):
            first, last = self.string_starts[index], self.string_starts[index + 1]
        reader.finish(encoder, self.strings, first, last)
        return has_new_names

    @method
    def count_new(self, index: int, encoder: Encoder) -> tuple[int, int]:
        """A row's new columns and their bytes, or −1 unless all would be sparse and fit."""
        count = name_bytes = 0
        for entry in range(self.starts[index], self.starts[index + 1]):
            column = self.column_at(index, entry)
            if self.codes[column] == UNSEEN and abs(self.values[entry]) > 0:
                count, name_bytes = count + 1, name_bytes + self.name_bytes[column]
        fits = (
            encoder.dense_size >= encoder.dense_limit
            and encoder.sparse_size + count <= len(encoder.scaler.peaks)
            and encoder.name_bytes + name_bytes <= encoder.name_limit
        )
        return count if fits else -1, name_bytes

    @method
    def admit(self, index: int, encoder: Encoder, reader: Reader) -> None:
        """Add what `count_new` has counted to the row and to the vocabulary."""
        for entry in range(self.starts[index], self.starts[index + 1]):
            column = self.column_at(index, entry)
            if self.codes[column] == UNSEEN and abs(self.values[entry]) > 0:
                self.codes[column], self.admitted[self.admitted_size] = encoder.sparse_size, column
                reader.row.put(encoder.sparse_size, self.values[entry])
                encoder.name_bytes += self.name_bytes[column]
                encoder.sparse_size += 1
                self.admitted_size += 1

    def name_admitted(self, encoder: Encoder) -> None:
        """Running it twice does no harm."""
        if self.admitted_size:
            columns = self.admitted[: self.admitted_size]
            names = list(map(self.names.__getitem__, columns.tolist()))
            encoder.name_keys(names, self.codes[columns].tolist())
            self.admitted_size = 0

    def look_up(self, encoder: Encoder, changed_by: int | None = None) -> None:
        """Bring the codes up to date, after any change or one made by a row of this batch."""
        codes, fields = encoder.code_of, encoder.fields
        if self._looked_up_at is encoder.recent and changed_by is not None:
            for column in self._columns_of(changed_by):
                self.codes[column] = codes.get(self.names[column], UNSEEN)
        else:
            self.codes[:] = [codes.get(name, UNSEEN) for name in self.names]
            self._looked_up_at, self._fields_known = encoder.recent, 0
        if (objects := encoder.objects) is not self._objects_known:
            names = self.names if objects.size else ()
            self.objects = np.array([objects.index_of.get(k, NO_OBJECT) for k in names], np.int64)
            self._objects_known = objects
        if (self.strings.size or fields.has_vectors) and self._fields_known < len(fields.keys):
            keys = (name[1] if is_term(name) else name for name in self.names)
            self.strings.fields = np.array([fields.index_of.get(k, NO_FIELD) for k in keys], int)
            self._fields_known = len(fields.keys)

    def measure_names(self) -> int:
        """Gives the most bytes that all its names can take."""
        self.name_bytes[:] = [bytes_of(name) for name in self.names]
        key_bytes = int(self.name_bytes.max(initial=0))
        return int(self.name_bytes.sum()) + self.most_terms * (TERM_BYTES + key_bytes)

    def for_thread(self) -> Self:
        twin = self.twin()
        twin.codes, twin.admitted = self.codes.copy(), self.admitted.copy()
        return twin

    def has_number(self, name: Hashable) -> bool:
        """Whether a column has any that is neither zero nor unknown."""
        if name is Element or name not in self.names:
            return False
        column = self.names.index(name)
        entries = (
            self.columns == column if len(self.columns) else slice(column, None, len(self.names))
        )
        return bool((np.abs(self.values[entries]) > 0).any())

    def locate(self, entry: int) -> tuple[int, Hashable]:
        """The row and the column's name of one of `values`."""
        index = int(np.searchsorted(self.starts, entry, side="right")) - 1
        return index, self.names[self.column_at(index, entry)]

    def example(self, index: int) -> dict[Hashable, Any]:
        """One row as a dict."""
        values, names = (
            self.values[self.starts[index] : self.starts[index + 1]].tolist(),
            self.names,
        )
        keys = map(names.__getitem__, self._columns_of(index)) if len(self.columns) else names
        x = dict(zip(keys, values, strict=False))
        if self.strings.size:
            span = slice(*self.string_starts[index : index + 2].tolist())
            keys = map(names.__getitem__, self.strings.columns[span].tolist())
            x.update(zip(keys, self._given.distinct[self._given.indices[span]], strict=True))
        return x

    def _columns_of(self, index: int) -> Iterable[int]:
        if not len(self.columns):
            return range(self.starts[index + 1] - self.starts[index])
        return self.columns[self.starts[index] : self.starts[index + 1]].tolist()
