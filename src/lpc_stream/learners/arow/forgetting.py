"""AROW that forgets: q·I is added to Σ before each step, as in a Kalman filter.

No variance grows past its first value of 1, so a feature that goes silent cannot blow up.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import LANES, load, splat, store, total
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table
from lpc_stream.encoding.row import Row
from lpc_stream.learners.arow.pairs import (
    FIRST_SLOPE,
    DiagonalAROW,
    follow_runs,
    hinge_residual,
    steady_slope,
)
from lpc_stream.learners.arow.tied import TiedAROW
from lpc_stream.learners.base import BlendMember, Composite, LearnerState, composed
from lpc_stream.learners.linear.calibration import MEMORY
from lpc_stream.learners.linear.second_order import DenseBlock, SecondOrderPairs, make_identity
from lpc_stream.preferences.pairs import PreferencePairs

# The rates that "auto" runs side by side. Even the least keeps a covariance positive in float32.
_RATES = (1e-6, 1e-3, 1e-1)


@kernel
def _inflate(variances: Array, slots: Array, rate: float) -> None:
    for slot in slots:
        variances[slot] = min(variances[slot] + rate, 1.0)


@struct
class ForgetfulFull(SecondOrderPairs):
    """It keeps Σ itself, since a square root of it has no cheap way to take q·I."""

    rate: float
    slopes: Array = table(np.float32, "pair", initial=FIRST_SLOPE)
    covariances: Array = table(
        np.float32, "pair", "dense", "dense", identity=True, for_learning=True
    )
    runs: Array = table(np.float32, "pair")
    count_example, residual, member_slope = follow_runs, hinge_residual, steady_slope

    @method
    def reset_dense(self, pair: int) -> None:
        make_identity(self.covariances, pair)

    @method
    def inflate_variances(self, row: Row, pair: int) -> None:
        covariances, rate = self.covariances, max(self.rate, _RATES[0])
        for slot in range(row.dense_size):
            covariances[pair, slot, slot] = min(covariances[pair, slot, slot] + rate, 1)
        _inflate(self.sparse_variances[:, pair], row.slots[: row.sparse_size], self.rate)

    @method
    def dense_spread(self, row: DenseBlock, pair: int) -> float:
        covariances, x, size = self.covariances, row.dense, row.dense_size
        spread = splat(0.0)
        for column in range(0, size, LANES):
            direction = splat(0.0)
            for slot in range(size):
                direction += x[slot] * load(covariances, (pair, slot, column))
            store(self.projection, column, direction)
            spread += direction * load(x, column)
        return max(total(spread), 0.0)

    @method
    def step_dense(self, row: DenseBlock, pair: int, step: float, beta: float, rest: float) -> None:
        covariances, weights, direction = self.covariances, self.dense_weights, self.projection
        # Shy of β by more than float32's rounding, and in an order that keeps Σ symmetric.
        shrink = splat(beta * (1 - 1e-5))
        for column in range(0, row.dense_size, LANES):
            lanes = load(direction, column)
            store(weights, (pair, column), load(weights, (pair, column)) + step * lanes)
            for slot in range(row.dense_size):
                at = (pair, slot, column)
                store(covariances, at, load(covariances, at) - direction[slot] * lanes * shrink)

    def diagonals(self) -> Array:
        return np.einsum("pii->pi", self.covariances)


@struct
class ForgetfulDiagonal(DiagonalAROW):
    rate: float

    @method
    def inflate_variances(self, row: Row, pair: int) -> None:
        _inflate(self.dense_variances[pair], row.dense_slots[: row.dense_size], self.rate)
        _inflate(self.sparse_variances[:, pair], row.slots[: row.sparse_size], self.rate)


@struct
class ForgetfulTied(TiedAROW):
    rate: float

    @method
    def inflate_variances(self, row: Row, label: int) -> None:
        _inflate(self.dense_variances[:, label], row.dense_slots[: row.dense_size], self.rate)
        _inflate(self.sparse_variances[:, label], row.slots[: row.sparse_size], self.rate)


@struct
class RateEnsemble(BlendMember, Composite):
    """Three models that forget at different rates. The one with fewest recent mistakes answers."""

    mistakes: Array = table(np.float64, len(_RATES))

    @method
    def leader(self) -> Any:
        mistakes = self.mistakes
        if mistakes[0] <= min(mistakes[1], mistakes[2]):
            return self.steady
        return self.slow if mistakes[1] <= mistakes[2] else self.fast

    @method
    def is_transitive(self) -> bool:
        return self.steady.is_transitive()

    @method
    def prepare(self, row: Row) -> None:
        self.leader().prepare(row)

    @method
    def borrow(self, row: Row) -> None:
        self.leader().borrow(row)

    @method
    def margin(self, row: Row, first: int, second: int) -> float:
        return self.leader().margin(row, first, second)

    @method
    def slope(self, first: int, second: int) -> float:
        return self.leader().slope(first, second)

    @method
    def learn(self, row: Row, preferences: PreferencePairs, weight: float) -> None:
        """A round counts as one mistake if any of its pairs is wrong."""
        size = preferences.size
        for index in range(size):
            preferences.saved_losers[index] = preferences.losers[index]
        for place, member in enumerate((self.steady, self.slow, self.fast)):
            member.prepare(row)
            is_wrong = False
            for index in range(size):
                # Tied weights reorder the losers as they learn.
                loser = preferences.losers[index] = preferences.saved_losers[index]
                is_wrong |= member.margin(row, preferences.winners[index], loser) <= 0
            self.mistakes[place] += is_wrong
            member.learn(row, preferences, weight)

    @method
    def finish(self, row: Row, weight: float) -> None:
        for place in range(len(_RATES)):
            self.mistakes[place] *= 1 - 1 / MEMORY

    def weights_of(self, first: int, second: int, slots: Any = slice(None)) -> tuple[Array, Array]:
        return self.leader().weights_of(first, second, slots)


_STATES = {"full": ForgetfulFull, "diagonal": ForgetfulDiagonal, "tied": ForgetfulTied}


def forgetful_state(covariance: str, forgetting: float | str, **fields: Any) -> LearnerState:
    if forgetting != "auto":
        return _STATES[covariance](rate=forgetting, **fields)
    steady, slow, fast = (_STATES[covariance](rate=rate, **fields) for rate in _RATES)
    return composed(RateEnsemble, steady=steady, slow=slow, fast=fast)
