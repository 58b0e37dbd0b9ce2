"""Pair models that keep a covariance Σ beside their weights, and the arithmetic of its steps.

With β = 1/(xᵀΣx + noise), a step is w += sign · residual · βΣx and Σ −= β(Σx)(Σx)ᵀ. A learner
supplies the residual and the noise. Σ is diagonal over the sparse features.
"""

from __future__ import annotations

import math
from typing import Any, Protocol

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import LANES, load, splat, store, total
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table, work
from lpc_stream.encoding.row import Row
from lpc_stream.learners.linear import borrowing
from lpc_stream.learners.linear.pair_models import PairModels, pair_index


class DenseBlock(Protocol):
    """A row, or a learner's own scaling of one."""

    dense_size: int
    dense: Array
    filled_size: int
    filled: Array


@kernel
def damping(noise: float, weight: float) -> float:
    """noise / weight, bounded so that no step overflows or divides infinity by itself."""
    return min(max(noise / weight, 1e-20), 1e300)


@kernel
def shrinking_noise(noise: Any, loss: Any, full_loss: float) -> Any:
    """Σ shrinks as if the example weighed only loss / `full_loss`, where that is under 1.

    A common label sits just inside the margin for ever. At full weight it would use up all of Σ,
    and leave a rare or late label nothing to move the model with.
    """
    return noise * max(full_loss / loss, 1.0)


@kernel
def remaining(explained: float) -> float:
    """The share of a variance that a step leaves. Rounding must not take it to zero or below."""
    return max(1 - explained, 1e-7)


@kernel
def diagonal_spread(variances: Array, slots: Array, values: Array) -> float:
    """Σ σx², where x has these values in these slots."""
    spread = 0.0
    for entry in range(len(values)):
        spread += variances[slots[entry]] * values[entry] * values[entry]
    return spread


@kernel
def diagonal_step(
    weights: Array, variances: Array, slots: Array, values: Array, step: float, beta: float
) -> None:
    """w += step · σx, and σ −= β(σx)²."""
    for entry in range(len(values)):
        direction = variances[slots[entry]] * values[entry]
        weights[slots[entry]] += step * direction
        variances[slots[entry]] *= remaining(beta * direction * values[entry])


@kernel
def make_identity(matrices: Array, model: int) -> None:
    for slot in range(matrices.shape[1]):
        for column in range(matrices.shape[2]):
            matrices[model, slot, column] = slot == column


@kernel
def project(roots: Array, model: int, row: DenseBlock, f: Array) -> float:
    """Given a square root S of Σ = SSᵀ, set f = Sᵀx, and return xᵀΣx = f·f."""
    x, size, filled = row.dense, row.dense_size, row.filled[: row.filled_size]
    spread, start = splat(0.0), 0
    # Four sums at a time where they fit, as each addition must wait for the one before.
    while start + 3 * LANES < size:
        first = second = third = fourth = splat(0.0)
        for slot in filled:
            first += x[slot] * load(roots, (model, slot, start))
            second += x[slot] * load(roots, (model, slot, start + LANES))
            third += x[slot] * load(roots, (model, slot, start + 2 * LANES))
            fourth += x[slot] * load(roots, (model, slot, start + 3 * LANES))
        for projected in (first, second, third, fourth):
            store(f, start, projected)
            spread, start = spread + projected * projected, start + LANES
    for column in range(start, size, LANES):
        projected = splat(0.0)
        for slot in filled:
            projected += x[slot] * load(roots, (model, slot, column))
        store(f, column, projected)
        spread += projected * projected
    return total(spread)


@kernel
def step_with_root(
    roots: Array, model: int, weights: Array, f: Array, step: float, beta: float, rest: float
) -> None:
    """After `project`: w += step · Sf, and S −= γ(Sf)fᵀ with γ = β / (1 + √(β · rest)).

    This is Potter's update, at 3d² products. Subtracting from Σ itself loses positive
    definiteness in float32; no rounding of S can. `rest` is 1/β less f·f.
    """
    size = len(weights)
    gamma, stride = np.float32(beta / (1 + math.sqrt(beta * rest))), np.float32(step)
    # Two rows at a time, to share the loads of f. The padding has room for an odd one's partner.
    for slot in range(0, size, 2):
        first = second = splat(0.0)
        for column in range(0, size, LANES):
            first += load(roots, (model, slot, column)) * load(f, column)
            second += load(roots, (model, slot + 1, column)) * load(f, column)
        one, other = total(first), total(second)
        weights[slot] += stride * one
        if slot + 1 < size:
            weights[slot + 1] += stride * other
        first, second = splat(gamma * one), splat(gamma * other)
        for column in range(0, size, LANES):
            at, below, lanes = (model, slot, column), (model, slot + 1, column), load(f, column)
            store(roots, at, load(roots, at) - first * lanes)
            store(roots, below, load(roots, below) - second * lanes)


@kernel
def age_root(root: Array, size: int, share: float, product: Array) -> None:
    """Σ += share · (Σ − Σ²), by S += share/2 · (S − ΣS), a row at a time, at 2d³ products."""
    for slot in range(size):
        squares = 0.0
        for at in range(0, size, LANES):
            store(product, at, 0)
        for other in range(size):
            sums = splat(0.0)
            for at in range(0, size, LANES):
                sums += load(root, (slot, at)) * load(root, (other, at))
            covariance = total(sums)
            squares += covariance * covariance
            for at in range(0, size, LANES):
                store(product, at, load(product, at) + covariance * load(root, (other, at)))
        # A change of scale may have left Σ far above its prior, where this would overshoot.
        for at in range(0, size if squares < 2 else 0, LANES):
            lanes = load(root, (slot, at))
            store(root, (slot, at), lanes + share / 2 * (lanes - load(product, at)))


@struct
class SecondOrderPairs(PairModels):
    regularization: float
    # For `shrinking_noise`.
    full_loss: float
    sparse_variances: Array = table(np.float32, "sparse", "pair", initial=1, for_learning=True)
    pair_counts: Array = table(np.float32, "pair")
    projection: Array = work(np.float32, "dense")
    is_borrowing: bool
    standings: Array = work(np.float64, borrowing.ROWS, "label")

    @method
    def prepare(self, row: Row) -> None:
        self.is_borrowing = False

    @method
    def borrow(self, row: Row) -> None:
        if self.is_borrowing or not borrowing.has_strangers(self.pair_counts, self.labels):
            return
        residuals, pair = self.standings[borrowing.RESIDUALS], 0
        for later in range(self.labels):
            residuals[later] = 0
            for earlier in range(later):
                if self.pair_counts[pair]:
                    logit = self.pair_margin(row, pair) * self.slope(earlier, later)
                    residual = borrowing.residual(self.pair_counts[pair], logit)
                    residuals[earlier] += residual
                    residuals[later] -= residual
                pair += 1
        borrowing.solve_standings(self.pair_counts, self.labels, self.standings)
        self.is_borrowing = True

    @method
    def margin(self, row: Row, first: int, second: int) -> float:
        pair = pair_index(first, second)
        margin = self.pair_margin(row, pair)
        margin = margin if first < second else -margin
        if self.is_borrowing and max(first, second) < self.labels:
            share = max(1 - self.pair_counts[pair] / borrowing.ENOUGH_EXAMPLES, 0)
            standings = self.standings[borrowing.STANDINGS]
            borrowed = (standings[first] - standings[second]) / self.slope(first, second)
            margin += share * (borrowed - margin)
        return margin

    @method
    def count_example(self, pair: int, sign: float, weight: float) -> float:
        """Before `pair_counts` rises. Gives the margin from which an example teaches nothing."""
        raise NotImplementedError

    @method
    def residual(
        self, pair: int, margin: float, spread: float, weight: float
    ) -> tuple[float, float]:
        """The residual and the noise, given xᵀΣx."""
        raise NotImplementedError

    @method
    def inflate_variances(self, row: Row, pair: int) -> None:
        """Before a step, a learner that forgets adds to Σ."""

    @method
    def reset_dense(self, pair: int) -> None:
        """Σ = I over the dense block."""
        raise NotImplementedError

    @method
    def reset_variances(self, pair: int) -> None:
        """Σ = I. Sorted rows leave too little of it for a rare or late label to move the model."""
        self.reset_dense(pair)
        for slot in range(len(self.sparse_variances)):
            self.sparse_variances[slot, pair] = 1

    @method
    def dense_spread(self, row: DenseBlock, pair: int) -> float:
        """xᵀΣx over the dense block. It may leave work for `step_dense` in `projection`."""
        raise NotImplementedError

    @method
    def step_dense(self, row: DenseBlock, pair: int, step: float, beta: float, rest: float) -> None:
        """w += step · Σx, and shrink Σ. `rest` is 1/β less the dense spread."""
        raise NotImplementedError

    @method
    def learn_pair(self, row: Row, pair: int, sign: float, margin: float, weight: float) -> None:
        sure_margin = self.count_example(pair, sign, weight)
        self.pair_counts[pair] += weight
        if not -math.inf < margin < sure_margin:
            return
        self.inflate_variances(row, pair)
        variances, values = self.sparse_variances[:, pair], row.sparse[: row.sparse_size]
        dense_spread = self.dense_spread(row, pair)
        rest = diagonal_spread(variances, row.slots, values)
        residual, noise = self.residual(pair, margin, dense_spread + rest, weight)
        rest += noise
        beta = 1 / (dense_spread + rest)
        step = sign * residual * beta
        if not math.isfinite(step):
            return
        self.step_dense(row, pair, step, beta, rest)
        diagonal_step(self.sparse_weights[:, pair], variances, row.slots, values, step, beta)


@struct
class DiagonalPairs(SecondOrderPairs):
    dense_variances: Array = table(np.float32, "pair", "dense", initial=1, for_learning=True)

    @method
    def reset_dense(self, pair: int) -> None:
        for slot in range(self.dense_variances.shape[1]):
            self.dense_variances[pair, slot] = 1

    @method
    def dense_spread(self, row: DenseBlock, pair: int) -> float:
        variances, x = self.dense_variances, row.dense
        spread = splat(0.0)
        for slot in range(0, row.dense_size, LANES):
            spread += load(variances, (pair, slot)) * load(x, slot) * load(x, slot)
        return total(spread)

    @method
    def step_dense(self, row: DenseBlock, pair: int, step: float, beta: float, rest: float) -> None:
        weights, variances, x = self.dense_weights, self.dense_variances, row.dense
        # Shy of β by more than float32's rounding, so that every variance stays positive.
        shrink = splat(beta * (1 - 1e-6))
        for slot in range(0, row.dense_size, LANES):
            at = (pair, slot)
            direction = load(variances, at) * load(x, slot)
            store(weights, at, load(weights, at) + step * direction)
            store(variances, at, load(variances, at) - shrink * direction * direction)


@struct
class FullPairs(SecondOrderPairs):
    roots: Array = table(np.float32, "pair", "dense", "dense", identity=True, for_learning=True)

    @method
    def reset_dense(self, pair: int) -> None:
        make_identity(self.roots, pair)

    @method
    def dense_spread(self, row: DenseBlock, pair: int) -> float:
        return project(self.roots, pair, row, self.projection)

    @method
    def step_dense(self, row: DenseBlock, pair: int, step: float, beta: float, rest: float) -> None:
        weights = self.dense_weights[pair, : row.dense_size]
        step_with_root(self.roots, pair, weights, self.projection, step, beta, rest)

    def diagonals(self) -> Array:
        return np.einsum("pij,pij->pi", self.roots, self.roots)
