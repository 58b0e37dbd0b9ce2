"""Naive Bayes over a table's categories. Like the Gaussians, it does not depend on the order."""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import LANES, bit_count, lane_bits, load, splat, store, where
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import SelfSized, table, work
from lpc_stream.encoding.row import IS_NUMBER

# P(category | label) = (count + the first) / (examples + the second). With less, one category that
# a label has not had yet would rule it out.
_PRIOR_COUNT, _PRIOR_EXAMPLES = 0.5, 2.0
# For each column and label.
_CELL_BYTES = 12


@struct
class Categories(SelfSized):
    counts: Array = table(np.float64, "column", "class", for_learning=True)
    examples: Array = table(np.float64, "class")
    # log(1 + count / prior count), and for each label, the log of the denominator in those units.
    weights: Array = table(np.float32, "column", "class")
    totals: Array = table(np.float32, "class")
    # 1 for each column that has come as a category.
    are_known: Array = table(np.float32, "column")

    present: Array = work(np.uint32, "column")
    # How far each label's log-likelihood is behind the best.
    lags: Array = work(np.float32, "class")

    @method
    def list_present(self, values: Array) -> int:
        """Gives how many there are."""
        present, size = self.present, 0
        for at in range(0, len(values), LANES):
            bits = lane_bits(load(values, at) * load(self.are_known, at) == 1)
            while bits:
                present[size], size = at + bit_count((bits & -bits) - 1), size + 1
                bits &= bits - 1
        return size

    @method
    def score(self, values: Array, labels: int) -> None:
        present, lags, best = self.present[: self.list_present(values)], self.lags, -math.inf
        for at in range(0, labels, LANES):
            sums = splat(0.0) - len(present) * load(self.totals, at)
            for column in present:
                sums += load(self.weights, (column, at))
            store(lags, at, sums)
        for label in range(labels):
            best = max(best, lags[label] if self.examples[label] else -math.inf)
        for at in range(0, labels, LANES):
            store(lags, at, where(load(lags, at) < best, best - load(lags, at), 0))

    @method
    def learn(self, values: Array, moments: Array, label: int) -> None:
        self.examples[label] += 1
        for at in range(0, len(values), LANES):
            is_known = where(load(values, at) == 1, 1, load(self.are_known, at))
            store(self.are_known, at, where(load(moments, (IS_NUMBER, at)) > 0, 0, is_known))
        for column in self.present[: self.list_present(values)]:
            self.counts[column, label] += 1
            count = self.counts[column, label]
            self.weights[column, label] = math.log(np.float32(1 + count / _PRIOR_COUNT))
        self.totals[label] = math.log(1 + self.examples[label] / _PRIOR_EXAMPLES)

    def make_room(self, classes: int, columns: int, max_bytes: int) -> int:
        """Gives the bytes that it takes, which are none if it does not fit."""
        size = columns * (_CELL_BYTES * classes + 8)
        if size > max_bytes:
            self.clear()
            return 0
        self.stretch({"class": classes, "column": columns})
        return size
