"""The base of learners that keep one linear model for each label: margin(a, b) = (uₐ − u_b)·x."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import LANES, fetch, load, store
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table, work
from lpc_stream.encoding.row import Row
from lpc_stream.learners.base import BlendMember, LearnerState
from lpc_stream.learners.linear.calibration import CERTAIN, step_slope
from lpc_stream.learners.linear.second_order import diagonal_spread, diagonal_step

# Features are added to the sums of all labels so many at a time.
_GROUP = 4
# The processor fetches the rest of a longer row by itself.
_MOST_FETCHED = 160
# For `shrinking_noise`. A word is seldom seen, so even a slight loss tells much about its weight.
FULL_SPARSE_LOSS, FULL_DENSE_LOSS = 0.03, 0.3
# A variance's noise as a share of its mean's, which makes up for the slight losses.
FIRMNESS = 0.7


@struct
class LabelScores(BlendMember, LearnerState):
    """One feature's weights for all labels are contiguous, so all scores cost one pass."""

    regularization: float
    dense_weights: Array = table(np.float32, "dense", "label")
    dense_variances: Array = table(np.float32, "dense", "label", initial=1, for_learning=True)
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
        self.score(row)

    @method
    def score(self, row: Row) -> None:
        """scores = Ux."""
        columns, values = self.columns(), row.dense[: row.dense_size]
        for label in range(0, columns, LANES):
            store(self.scores, label, 0)
        add_rows(self.scores, columns, self.dense_weights, row.dense_slots, values)
        self.add_sparse_scores(row)

    @method
    def add_sparse_scores(self, row: Row) -> None:
        raise NotImplementedError

    @method
    def columns(self) -> int:
        """How many of the tables' columns are in use."""
        return self.labels + 1

    @method
    def margin(self, row: Row, first: int, second: int) -> float:
        return self.scores[first] - self.scores[second]

    def sparse_weights_of(self, label: int, slots: Array | slice) -> Array:
        raise NotImplementedError

    def weights_of(self, first: int, second: int, slots: Any = slice(None)) -> tuple[Array, Array]:
        dense, sparse = self.dense_weights, self.sparse_weights_of
        return dense[:, first] - dense[:, second], sparse(first, slots) - sparse(second, slots)


@struct
class LabelModels(LabelScores):
    sparse_weights: Array = table(np.float32, "sparse", "label")
    sparse_variances: Array = table(np.float32, "sparse", "label", initial=1, for_learning=True)

    @method
    def prefetch_row(self, row: Row, learns: bool) -> None:
        """The weights are mostly there by the time that it learns."""
        rows = self.sparse_variances if learns else self.sparse_weights
        for slot in row.slots[: row.sparse_size]:
            for label in range(0, min(self.columns(), _MOST_FETCHED), 2 * LANES):
                fetch(rows, (slot, label))

    @method
    def add_sparse_scores(self, row: Row) -> None:
        values = row.sparse[: row.sparse_size]
        add_rows(self.scores, self.columns(), self.sparse_weights, row.slots, values)

    @method
    def dense_spread(self, row: Row, label: int) -> float:
        """Σ σx² over the dense block."""
        return diagonal_spread(
            self.dense_variances[:, label], row.dense_slots, row.dense[: row.dense_size]
        )

    @method
    def sparse_spread(self, row: Row, label: int) -> float:
        return diagonal_spread(
            self.sparse_variances[:, label], row.slots, row.sparse[: row.sparse_size]
        )

    @method
    def step_dense(self, row: Row, label: int, step: float, beta: float, rest: float = 0.0) -> None:
        """Only a full covariance needs `rest`, which is 1/β less the dense spread."""
        weights, variances = self.dense_weights[:, label], self.dense_variances[:, label]
        diagonal_step(weights, variances, row.dense_slots, row.dense[: row.dense_size], step, beta)

    @method
    def step_sparse(self, row: Row, label: int, step: float, beta: float) -> None:
        weights, variances = self.sparse_weights[:, label], self.sparse_variances[:, label]
        diagonal_step(weights, variances, row.slots, row.sparse[: row.sparse_size], step, beta)

    def sparse_weights_of(self, label: int, slots: Array | slice) -> Array:
        return self.sparse_weights[slots, label]


@struct
class SoftmaxModels(LabelModels):
    """The labels' probabilities are a softmax of their logits. A subclass adds `slopes`."""

    evidence: Array = table(np.float32, 1, initial=1)
    chances: Array = work(np.float64, "label")

    @method
    def slope(self, first: int, second: int) -> float:
        return self.slopes[0]

    @method
    def logit(self, label: int) -> float:
        return float(self.slopes[0]) * self.scores[label]

    @method
    def fit_slope(self, winner: int, losers: Array, weight: float, settling: float = 0.0) -> float:
        """Leaves these labels' unscaled `chances`. Gives their sum, or 0 if it is not finite."""
        best, chances, scores = self.logit(winner), self.chances, self.scores
        for loser in losers:
            best = max(best, self.logit(loser))
        if not math.isfinite(best):
            return 0.0
        mass = chances[winner] = math.exp(self.logit(winner) - best)
        first_moment = second_moment = 0.0
        for loser in losers:
            logit, chances[loser] = self.logit(loser) - best, 0
            if logit > -CERTAIN:
                chances[loser] = odds = math.exp(logit)
                lever = self.slopes[0] * (scores[loser] - scores[winner])
                mass, first_moment = mass + odds, first_moment + odds * lever
                second_moment += odds * lever * lever
        mean = first_moment / mass
        variance = max(second_moment / mass - mean * mean, 0.0)
        step_slope(self.slopes, self.evidence, 0, -weight * mean, weight * variance, settling)
        return mass


@kernel
def add_rows(sums: Array, columns: int, rows: Array, slots: Array, values: Array) -> None:
    whole = len(values) // _GROUP * _GROUP
    for first in range(0, whole, _GROUP):
        for label in range(0, columns, LANES):
            lanes = load(sums, label)
            for offset in range(_GROUP):
                entry = np.uint64(first + offset)
                lanes += values[entry] * load(rows, (slots[entry], label))
            store(sums, label, lanes)
    for last in range(whole, len(values)):
        for label in range(0, columns, LANES):
            store(sums, label, load(sums, label) + values[last] * load(rows, (slots[last], label)))
