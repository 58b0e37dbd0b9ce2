"""Many flat rows in one matrix, as a kernel reads them."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.encoder import UNSEEN, Encoder
from lpc_stream.encoding.features import FlatRow
from lpc_stream.encoding.names import bytes_of
from lpc_stream.encoding.row import Row


@struct
class Batch(Struct):
    """Compressed sparse rows, or a full matrix if `columns` is empty.

    Columns are in the canonical order of their names, and ascend within a row. So features that
    are new together enter just as they would from a dict.
    """

    rows: int
    starts: Array = array(np.int64)
    columns: Array = array(np.int32)
    values: Array = array(np.float64)

    # For each column: its code in the vocabulary, and what its name would add to the memory.
    codes: Array = array(np.int64)
    name_bytes: Array = array(np.int64)
    # The columns that `admit` has given sparse slots, and Python has yet to name.
    admitted: Array = array(np.int32)
    admitted_size: int
    admits: bool

    def __init__(
        self, names: list[Hashable], starts: Array, columns: Array | None, values: Array
    ) -> None:
        self.names = names
        self.omits_zeros = False
        self.rows = len(starts) - 1
        self.longest_row = int(np.diff(starts).max(initial=0))
        self.starts = np.ascontiguousarray(starts, np.int64)
        self.columns = np.ascontiguousarray([] if columns is None else columns, np.int32)
        self.values = np.require(values, np.float64, ("C", "A")).reshape(-1)
        self.codes = np.full(len(names), UNSEEN, np.int64)
        self.name_bytes = np.zeros(len(names), np.int64)
        self.admitted = np.zeros(len(names), np.int32)
        self._looked_up_in: dict[Hashable, int] | None = None

    @classmethod
    def from_matrix(cls, names: list[Hashable], matrix: Any) -> Batch:
        """From a matrix with a column for each name, which leaves out its zeros."""
        from scipy import sparse

        rows = sparse.csr_array(matrix)
        rows.sort_indices()
        batch = cls(names, rows.indptr, rows.indices, rows.data)
        batch.omits_zeros = True
        return batch

    def to_matrix(self) -> Any:
        from scipy import sparse

        return sparse.csr_array(
            (self.values, self.columns, self.starts), (self.rows, len(self.names))
        )

    @method
    def column_at(self, index: int, entry: int) -> int:
        return self.columns[entry] if len(self.columns) else entry - self.starts[index]

    @method
    def read(self, index: int, encoder: Encoder, row: Row) -> bool:
        """Fill a raw row, leaving out features that are new. Returns whether there are any."""
        row.clear(encoder.dense_size, encoder.absent)
        has_new_names = False
        for entry in range(self.starts[index], self.starts[index + 1]):
            code = self.codes[self.column_at(index, entry)]
            if code != UNSEEN:
                row.put(code, self.values[entry])
            elif abs(self.values[entry]) > 0:
                has_new_names = True
        row.sort()
        return has_new_names

    @method
    def admit(self, index: int, encoder: Encoder, row: Row) -> bool:
        """Add a row's new features to it and to the vocabulary, if all are sparse and fit."""
        first = count = self.admitted_size
        name_bytes = encoder.name_bytes
        for entry in range(self.starts[index], self.starts[index + 1]):
            column = self.column_at(index, entry)
            if self.codes[column] == UNSEEN and abs(self.values[entry]) > 0:
                self.admitted[count] = column
                name_bytes += self.name_bytes[column]
                count += 1
        if (
            not self.admits
            or encoder.dense_size < encoder.dense_limit
            or encoder.sparse_size + count - first > len(encoder.scaler.peaks)
            or name_bytes > encoder.name_limit
        ):
            return False
        for column in self.admitted[first:count]:
            self.codes[column] = encoder.sparse_size
            encoder.sparse_size += 1
        encoder.name_bytes, self.admitted_size = name_bytes, count
        self.read(index, encoder, row)
        return True

    def take_admitted(self) -> list[Hashable]:
        columns, self.admitted_size = self.admitted[: self.admitted_size].tolist(), 0
        return [self.names[column] for column in columns]

    def look_up(self, codes: dict[Hashable, int], changed_by: int | None = None) -> None:
        """Bring the codes up to date, after any change or one made by a row of this batch."""
        if self._looked_up_in is codes and changed_by is not None:
            for column in self._columns_of(changed_by):
                self.codes[column] = codes.get(self.names[column], UNSEEN)
        else:
            self.codes[:] = [codes.get(name, UNSEEN) for name in self.names]
            self._looked_up_in = codes

    def locate(self, entry: int) -> tuple[int, Hashable]:
        """The row and the column's name of one of `values`."""
        index = int(np.searchsorted(self.starts, entry, side="right")) - 1
        return index, self.names[self.column_at(index, entry)]

    def measure_names(self) -> None:
        self.name_bytes[:] = [bytes_of(name) for name in self.names]

    def flat_row(self, index: int) -> FlatRow:
        values = self.values[self.starts[index] : self.starts[index + 1]].tolist()
        if not len(self.columns):
            return dict(zip(self.names, values, strict=False))
        return dict(zip(map(self.names.__getitem__, self._columns_of(index)), values, strict=True))

    def _columns_of(self, index: int) -> Iterable[int]:
        if not len(self.columns):
            return range(len(self.names))
        return self.columns[self.starts[index] : self.starts[index + 1]].tolist()
