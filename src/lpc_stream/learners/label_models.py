"""The base of learners that keep one linear model for each label: margin(a, b) = (uₐ − u_b)·x."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import LANES, load, splat, store
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table
from lpc_stream.encoding.row import Row
from lpc_stream.learners.base import LearnerState


@struct
class LabelModels(LearnerState):
    """One feature's weights for all labels are contiguous, so all scores cost one pass."""

    regularization: float
    dense_weights: Array = table(np.float32, "dense", "label")
    dense_variances: Array = table(np.float32, "dense", "label", initial=1)
    sparse_weights: Array = table(np.float32, "sparse", "label")
    sparse_variances: Array = table(np.float32, "sparse", "label", initial=1)

    is_transitive: ClassVar[bool] = True

    @method
    def prepare(self, row: Row) -> None:
        """scores = Ux."""
        self.combine(row, self.dense_weights, self.sparse_weights, False, row.scores)

    @method
    def combine(self, row: Row, dense: Array, sparse: Array, squared: bool, sums: Array) -> None:
        """For each label, the sum of its entries in two tables times x, or times x²."""
        count = self.labels + 1
        for label in range(0, count, LANES):
            store(sums, label, splat(0.0))
        for slot in range(row.dense_size):
            value = row.dense[slot]
            _add_multiple(sums, count, dense, slot, value * value if squared else value)
        for entry in range(row.sparse_size):
            value = row.sparse[entry]
            _add_multiple(
                sums, count, sparse, row.slots[entry], value * value if squared else value
            )

    @method
    def margin(self, row: Row, first: int, second: int) -> float:
        return row.scores[first] - row.scores[second]

    def weights_of(self, first: int, second: int) -> tuple[Array, Array]:
        dense, sparse = self.dense_weights, self.sparse_weights
        return dense[:, first] - dense[:, second], sparse[:, first] - sparse[:, second]


@kernel
def _add_multiple(sums: Array, count: int, values: Array, slot: int, factor: float) -> None:
    for label in range(0, count, LANES):
        store(sums, label, load(sums, label) + splat(factor) * load(values, (slot, label)))
