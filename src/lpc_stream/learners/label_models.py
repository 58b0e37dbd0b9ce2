"""The base of learners that keep one linear model for each label: margin(a, b) = (uₐ − u_b)·x."""

from __future__ import annotations

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import LANES, load, store
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table, work
from lpc_stream.encoding.row import Row
from lpc_stream.learners.base import LearnerState
from lpc_stream.learners.second_order import remaining

# Features are added to the sums of all labels so many at a time.
_GROUP = 4
# For `shrinking_noise`. A word is seldom seen, so even a slight loss tells much about its weight.
FULL_SPARSE_LOSS = 0.03
# A variance's noise as a share of its mean's, which makes up for the slight losses.
FIRMNESS = 0.7


@struct
class LabelModels(LearnerState):
    """One feature's weights for all labels are contiguous, so all scores cost one pass."""

    regularization: float
    dense_weights: Array = table(np.float32, "dense", "label")
    dense_variances: Array = table(np.float32, "dense", "label", initial=1)
    sparse_weights: Array = table(np.float32, "sparse", "label")
    sparse_variances: Array = table(np.float32, "sparse", "label", initial=1)
    scores: Array = work(np.float32, "label")
    # For a learner that steps many labels at once.
    spreads: Array = work(np.float32, "label")
    steps: Array = work(np.float32, "label")
    rates: Array = work(np.float32, "label")

    @method
    def is_transitive(self) -> bool:
        return True

    @method
    def prepare(self, row: Row) -> None:
        """scores = Ux."""
        self.combine(row, self.dense_weights, self.sparse_weights, False, self.scores)

    @method
    def combine(self, row: Row, dense: Array, sparse: Array, squared: bool, sums: Array) -> None:
        """For each label, the sum of its entries in two tables times x, or times x²."""
        dense_values, sparse_values = row.dense[: row.dense_size], row.sparse[: row.sparse_size]
        columns = self.columns()
        for label in range(0, columns, LANES):
            store(sums, label, 0)
        _add_rows(sums, columns, dense, row.dense_slots, dense_values, squared)
        _add_rows(sums, columns, sparse, row.slots, sparse_values, squared)

    @method
    def columns(self) -> int:
        """How many of the tables' columns are in use."""
        return self.labels + 1

    @method
    def margin(self, row: Row, first: int, second: int) -> float:
        return self.scores[first] - self.scores[second]

    @method
    def dense_spread(self, row: Row, label: int) -> float:
        """Σ σx² over the dense block."""
        return _spread(self.dense_variances[:, label], row.dense_slots, row.dense[: row.dense_size])

    @method
    def sparse_spread(self, row: Row, label: int) -> float:
        return _spread(self.sparse_variances[:, label], row.slots, row.sparse[: row.sparse_size])

    @method
    def step_dense(self, row: Row, label: int, step: float, beta: float) -> None:
        """u += step · σx, and σ −= β(σx)²."""
        weights, variances = self.dense_weights[:, label], self.dense_variances[:, label]
        _step(weights, variances, row.dense_slots, row.dense[: row.dense_size], step, beta)

    @method
    def step_sparse(self, row: Row, label: int, step: float, beta: float) -> None:
        weights, variances = self.sparse_weights[:, label], self.sparse_variances[:, label]
        _step(weights, variances, row.slots, row.sparse[: row.sparse_size], step, beta)

    def weights_of(self, first: int, second: int) -> tuple[Array, Array]:
        dense, sparse = self.dense_weights, self.sparse_weights
        return dense[:, first] - dense[:, second], sparse[:, first] - sparse[:, second]


@kernel
def _add_rows(
    sums: Array, columns: int, rows: Array, slots: Array, values: Array, squared: bool
) -> None:
    whole = len(values) // _GROUP * _GROUP
    for first in range(0, whole, _GROUP):
        for label in range(0, columns, LANES):
            lanes = load(sums, label)
            for offset in range(_GROUP):
                entry = np.uint64(first + offset)
                value = values[entry] * values[entry] if squared else values[entry]
                lanes += value * load(rows, (slots[entry], label))
            store(sums, label, lanes)
    for last in range(whole, len(values)):
        value = values[last] * values[last] if squared else values[last]
        for label in range(0, columns, LANES):
            store(sums, label, load(sums, label) + value * load(rows, (slots[last], label)))


@kernel
def _spread(variances: Array, slots: Array, values: Array) -> float:
    spread = 0.0
    for entry in range(len(values)):
        spread += variances[slots[entry]] * values[entry] * values[entry]
    return spread


@kernel
def _step(
    weights: Array, variances: Array, slots: Array, values: Array, step: float, beta: float
) -> None:
    for entry in range(len(values)):
        direction = variances[slots[entry]] * values[entry]
        weights[slots[entry]] += step * direction
        variances[slots[entry]] *= remaining(beta * direction * values[entry])
