"""What a stream's rows are like as a whole: how their columns go together, and when they change."""

from __future__ import annotations

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import LANES, load, store, total, where, wide_splat
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import Tables, table
from lpc_stream.encoding.row import Row
from lpc_stream.encoding.scaling import standardiser

# Correlation is measured between these rows.
_FIRST_ROW, _LAST_ROW = 8, 256
_LEAST_PAIRS, _BLOCK = 48, 32

# The places of `sums`. A row has three counts: sparse entries, those of them that are numbers other
# than 1, and dense features.
_SQUARES, _PRODUCTS, _PAIRS, _CHANGED_AT, _IN_BLOCK, USUAL = 0, 1, 2, 3, 4, 7
_SUMS = 10
# A block is unlike the earlier rows if it has twice their count, and so many more for each row.
_MORE = (2.0, 0.5, 2.0)


@struct
class StreamStatistics(Tables):
    sums: Array = table(np.float64, _SUMS)
    previous: Array = table(np.float32, "dense")
    # After a change: how many rows have come, and how many of them had each feature.
    watched: Array = table(np.int64, 1)
    recent_dense: Array = table(np.uint8, "dense")
    recent_sparse: Array = table(np.uint8, "sparse")

    @method
    def correlate(self, row: Row, statistics: Array, rows: int) -> None:
        """Over standardised rows z with correlations C, E[z·z] = tr C and E[(z·z')²] = tr C²."""
        if not _FIRST_ROW <= rows <= _LAST_ROW:
            return
        squares = products = wide_splat(0)
        for slot in range(0, row.dense_size, LANES):
            raw = load(row.raw_dense, slot)
            z = where(raw == raw, standardiser.standardise(statistics, slot, raw), 0)
            squares += z * z
            products += z * load(self.previous, slot)
            store(self.previous, slot, z)
        if rows > _FIRST_ROW:
            self.sums[_SQUARES] += total(squares)
            self.sums[_PRODUCTS] += total(products) ** 2
            self.sums[_PAIRS] += 1

    def rank(self) -> float:
        """(tr C)² / tr C²: how many independent columns the measured ones are worth, or 0."""
        squares, products, pairs = self.sums[[_SQUARES, _PRODUCTS, _PAIRS]].tolist()
        return (
            max(squares**2 / (products * pairs), 1.0)
            if products > 0 and pairs >= _LEAST_PAIRS
            else 0.0
        )

    @method
    def count(self, row: Row, entries: int, sparse_numbers: int, rows: int) -> None:
        sums = self.sums
        if sums[_CHANGED_AT] and self.watched[0] < _BLOCK:
            self.watched[0] += 1
            for slot in range(row.dense_size):
                self.recent_dense[slot] += abs(row.raw_dense[slot]) > 0
            for slot in row.slots[: row.sparse_size]:
                self.recent_sparse[slot] += 1
        sums[_IN_BLOCK] += entries
        sums[_IN_BLOCK + 1] += sparse_numbers
        sums[_IN_BLOCK + 2] += row.dense_size - 1
        if rows % _BLOCK == 0:
            for kind in range(len(_MORE)):
                mean, sums[_IN_BLOCK + kind] = sums[_IN_BLOCK + kind] / _BLOCK, 0
                if mean > 2 * sums[USUAL + kind] + _MORE[kind]:
                    sums[USUAL + kind], sums[_CHANGED_AT] = mean, rows
                elif rows <= _LAST_ROW:
                    # The first rows are still bringing their categories, which is no change.
                    sums[USUAL + kind] = max(sums[USUAL + kind], mean)

    @method
    def is_due(self) -> bool:
        """Whether the rows have changed, and enough have come since to show how."""
        return self.watched[0] >= _BLOCK

    def changed_at(self) -> float:
        return float(self.sums[_CHANGED_AT])

    def start_watch(self, rows: int) -> None:
        self.end_watch()
        self.sums[_CHANGED_AT] = rows

    def end_watch(self) -> None:
        self.sums, self.watched = self.sums.copy(), np.zeros(1, np.int64)
        self.sums[_CHANGED_AT] = 0
        self.recent_dense = np.zeros_like(self.recent_dense)
        self.recent_sparse = np.zeros_like(self.recent_sparse)
