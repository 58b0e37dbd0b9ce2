"""Many examples in arrays, as a kernel reads them without the GIL."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Iterable
from typing import Any, Self, cast

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.sorting import sort
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.batch.header import Header
from lpc_stream.encoding.dicts.reader import Reader
from lpc_stream.encoding.names import TERM_BYTES, Element, bytes_of, in_canonical_order
from lpc_stream.encoding.text.strings import Strings
from lpc_stream.encoding.values import LARGEST
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.encoding.vocabulary.fields import NO_FIELD
from lpc_stream.encoding.vocabulary.flattener import Flattener, Lengths
from lpc_stream.encoding.vocabulary.lexicon import UNSEEN
from lpc_stream.encoding.vocabulary.objects import NO_OBJECT

_NO_COLUMNS = np.zeros(0, np.int32)


@struct
class Batch(Struct):
    """Its numbers are compressed sparse rows, or a full matrix if `columns` is empty."""

    rows: int
    starts: Array = array(np.int64)
    columns: Array = array(np.int32)
    values: Array = array(np.float64)
    strings: Strings
    # Empty if it has no strings.
    string_starts: Array = array(np.int64)
    # The most entries that a row can have, and the most terms that all can bring.
    longest_row: int
    most_terms: int

    # For each column: its code in the vocabulary, its place in the canonical order, and what its
    # name would add to the memory.
    codes: Array = array(np.int64)
    ranks: Array = array(np.int64)
    name_bytes: Array = array(np.int64)
    # Which of the encoder's objects each is. It is empty if there are none.
    objects: Array = array(np.int64)
    # The columns that `admit` has given sparse slots, and Python has yet to name.
    admitted: Array = array(np.int32)
    admitted_size: int

    omits_zeros = False
    # Its own width, if it was an array.
    width = 0
    header = Header()
    # The keys that were read as text without being declared to be.
    texts = frozenset[Hashable]()
    _looked_up_at = _objects_known = cast(Any, None)
    _fields_known = 0

    def __init__(
        self, names: list[Hashable], starts: Array, columns: Array | None, values: Array
    ) -> None:
        self.names, self.rows, self.strings = names, len(starts) - 1, Strings()
        # Of its vectors.
        self.lengths: Lengths = {}
        self.longest_row = len(names) if columns is None else int(np.diff(starts).max(initial=0))
        self.starts = np.ascontiguousarray(starts, np.int64)
        self.columns = _NO_COLUMNS if columns is None else np.ascontiguousarray(columns, np.int32)
        values = np.ascontiguousarray(values, np.float64).reshape(-1)
        self.values = values if values.flags.aligned else values.copy()

    def read_again(self, flattener: Flattener) -> None:
        """The strings of those keys that have turned out to be text, or not to be."""
        self.texts = flattener.texts

    @method
    def column_at(self, index: int, entry: int) -> int:
        return self.columns[entry] if len(self.columns) else entry - self.starts[index]

    @method
    def value_at(self, entry: int) -> float:
        value = self.values[entry]
        return math.copysign(LARGEST, value) if math.isinf(value) else value

    @method
    def read(self, index: int, encoder: Encoder, reader: Reader) -> bool:
        """Fill the reader's row. Returns whether it has numbers under new names."""
        row, has_new_names, first, last = reader.row, False, 0, 0
        row.clear(encoder.dense_size, encoder.absent)
        for entry in range(self.starts[index], self.starts[index + 1] * (len(self.objects) > 0)):
            if math.isnan(self.values[entry]):
                encoder.objects.put_unknown(self.objects[self.column_at(index, entry)], row)
        for entry in range(self.starts[index], self.starts[index + 1]):
            column, value = self.column_at(index, entry), self.value_at(entry)
            code = self.codes[column]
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
        """Add what `count_new` has counted, in canonical order as from a dict."""
        new, count, start = self.admitted[self.admitted_size :], 0, self.starts[index]
        for entry in range(start, self.starts[index + 1]):
            if self.codes[self.column_at(index, entry)] == UNSEEN and abs(self.values[entry]) > 0:
                new[count], count = entry - start, count + 1
        sort(new[:count], _precedes, (self, index))
        for place in range(count):
            entry = start + new[place]
            column = new[place] = self.column_at(index, entry)
            self.codes[column] = encoder.sparse_size
            reader.row.put(encoder.sparse_size, self.value_at(entry))
            encoder.name_bytes += self.name_bytes[column]
            encoder.sparse_size += 1
        self.admitted_size += count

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
            self.codes = self._found_in(codes, UNSEEN)
            self._looked_up_at, self._fields_known = encoder.recent, 0
        if (objects := encoder.objects) is not self._objects_known:
            if objects.size or self._objects_known:
                self.objects = self._found_in(objects.index_of, NO_OBJECT)[
                    : len(self.names) * objects.size
                ]
            self._objects_known = objects
        if (self.strings.size or fields.has_vectors) and self._fields_known < len(fields.keys):
            self.strings.fields = self._found_in(fields.index_of, NO_FIELD)
            self._fields_known = len(fields.keys)

    def _found_in(self, known: dict[Hashable, int], default: int) -> Array:
        found = map(known.get, self.names, itertools.repeat(default))
        return np.fromiter(found, np.int64, len(self.names))

    def measure_names(self) -> int:
        """Before it is learned. Gives the most bytes that all its names can take."""
        sizes, self.admitted = list(map(bytes_of, self.names)), np.zeros(len(self.names), np.int32)
        self.name_bytes = np.array(sizes, np.int64)
        self.ranks = self._found_in(dict(zip(in_canonical_order(self.names), itertools.count())), 0)
        return sum(sizes) + self.most_terms * (TERM_BYTES + max(sizes, default=0))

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
        return dict(zip(keys, values, strict=False))

    def _columns_of(self, index: int) -> Iterable[int]:
        if not len(self.columns):
            return range(self.starts[index + 1] - self.starts[index])
        return self.columns[self.starts[index] : self.starts[index + 1]].tolist()


@kernel
def _precedes(facts: tuple[Batch, int], one: int, other: int) -> bool:
    """Of two places in a row."""
    batch, index = facts
    start, ranks = batch.starts[index], batch.ranks
    return ranks[batch.column_at(index, start + one)] < ranks[batch.column_at(index, start + other)]
