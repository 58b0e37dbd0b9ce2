"""AROW (Crammer, Kulesza and Dredze) with a model for each pair."""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import LANES, load, splat, store, total
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table
from lpc_stream.encoding.row import Row
from lpc_stream.learners.arow_steps import damping, remaining
from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.learners.pair_models import PairModels
from lpc_stream.learners.tied import TiedAROW
from lpc_stream.settings import check_choice, check_positive


class AROW(Learner):
    """Adaptive regularisation of weights: large steps where unsure, small ones where sure.

    Parameters
    ----------
    covariance
        `"full"`: each pair knows how its dense features vary together. The most accurate on
        tables, at k²d²/2 numbers for k labels and d features. Sparse features get a variance only.
        `"diagonal"`: each pair has a variance for each feature, at k²d numbers.
        `"tied"`: each label has weights and variances, and a pair uses their difference, at 2kd
        numbers. The most accurate on text. An example then moves pairs of other labels too.
    regularization
        The larger, the smaller the steps. An example's weight divides it.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> from lpc_stream import PairwiseClassifier, learners
    >>> model = PairwiseClassifier(learner=learners.AROW(covariance="diagonal"))
    >>> evaluate.progressive_val_score(datasets.ImageSegments(), model, metrics.Accuracy())
    Accuracy: 88.96%
    """

    def __init__(self, covariance: str = "full", *, regularization: float = 1.0) -> None:
        check_choice("covariance", covariance, "full", "diagonal", "tied")
        check_positive("regularization", regularization)
        self.covariance = covariance
        self.regularization = regularization

    def _new_state(self) -> LearnerState:
        state = {"full": FullAROW, "diagonal": DiagonalAROW, "tied": TiedAROW}[self.covariance]
        return state(regularization=self.regularization)


@struct
class _PairAROW(PairModels):
    """If margin < 1: β = 1/(xᵀΣx + ρ), w += sign · (1 − margin) · βΣx, Σ −= β(Σx)(Σx)ᵀ.

    Σ is diagonal over the sparse features. A subclass supplies its dense block.
    """

    regularization: float
    # AROW's margins are about 1 where it is sure.
    slopes: Array = table(np.float32, "pair", initial=8)
    sparse_variances: Array = table(np.float32, "sparse", "pair", initial=1)

    @method
    def dense_spread(self, row: Row, pair: int) -> float:
        """xᵀΣx over the dense block. It may leave work for `step_dense` in `row.projection`."""
        raise NotImplementedError

    @method
    def step_dense(self, row: Row, pair: int, step: float, beta: float, rest: float) -> None:
        """w += step · Σx, and shrink Σ. `rest` is 1/β less the dense spread."""
        raise NotImplementedError

    @method
    def learn_pair(self, row: Row, pair: int, sign: float, margin: float, weight: float) -> None:
        if not -math.inf < margin < 1:
            return
        variances = self.sparse_variances
        rest = damping(self.regularization, weight)
        for entry in range(row.sparse_size):
            rest += variances[row.slots[entry], pair] * row.sparse[entry] * row.sparse[entry]
        beta = 1 / (self.dense_spread(row, pair) + rest)
        step = sign * (1 - margin) * beta
        self.step_dense(row, pair, step, beta, rest)
        for entry in range(row.sparse_size):
            slot = row.slots[entry]
            direction = variances[slot, pair] * row.sparse[entry]
            self.sparse_weights[slot, pair] += step * direction
            variances[slot, pair] *= remaining(beta * direction * row.sparse[entry])


@struct
class DiagonalAROW(_PairAROW):
    dense_variances: Array = table(np.float32, "pair", "dense", initial=1)

    @method
    def dense_spread(self, row: Row, pair: int) -> float:
        variances, x = self.dense_variances, row.dense
        spread = splat(0.0)
        for slot in range(0, row.dense_size, LANES):
            spread += load(variances, (pair, slot)) * load(x, slot) * load(x, slot)
        return total(spread)

    @method
    def step_dense(self, row: Row, pair: int, step: float, beta: float, rest: float) -> None:
        weights, variances, x = self.dense_weights, self.dense_variances, row.dense
        # Shy of β by more than float32's rounding, so that every variance stays positive.
        shrink = splat(beta * (1 - 1e-6))
        for slot in range(0, row.dense_size, LANES):
            at = (pair, slot)
            direction = load(variances, at) * load(x, slot)
            store(weights, at, load(weights, at) + splat(step) * direction)
            store(variances, at, load(variances, at) - shrink * direction * direction)


@struct
class FullAROW(_PairAROW):
    """Keeps a square root S of Σ = SSᵀ, with Potter's update, at 3d² products a step.

    Subtracting from Σ itself loses positive definiteness in float32; no rounding of S can.
    """

    roots: Array = table(np.float32, "pair", "dense", "dense", identity=True)

    @method
    def dense_spread(self, row: Row, pair: int) -> float:
        """f = Sᵀx, and xᵀΣx = f·f."""
        roots, x, size = self.roots, row.dense, row.dense_size
        spread = splat(0.0)
        for column in range(0, size, LANES):
            projected = splat(0.0)
            for slot in range(size):
                projected += splat(x[slot]) * load(roots, (pair, slot, column))
            store(row.projection, column, projected)
            spread += projected * projected
        return total(spread)

    @method
    def step_dense(self, row: Row, pair: int, step: float, beta: float, rest: float) -> None:
        """Σx = Sf, and S −= γ(Sf)fᵀ with γ = β / (1 + √(β · rest))."""
        roots, weights, f, size = self.roots, self.dense_weights, row.projection, row.dense_size
        gamma, stride = np.float32(beta / (1 + math.sqrt(beta * rest))), np.float32(step)
        for slot in range(size):
            products = splat(0.0)
            for column in range(0, size, LANES):
                products += load(roots, (pair, slot, column)) * load(f, column)
            direction = total(products)
            weights[pair, slot] += stride * direction
            shrink = splat(gamma * direction)
            for column in range(0, size, LANES):
                at = (pair, slot, column)
                store(roots, at, load(roots, at) - shrink * load(f, column))
