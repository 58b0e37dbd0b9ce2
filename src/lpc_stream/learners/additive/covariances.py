"""The logistic filter's variants, by what each knows of how its dense weights vary together."""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table
from lpc_stream.learners.additive.curves import Curves, Lines
from lpc_stream.learners.additive.pairs import LogisticFilter
from lpc_stream.learners.linear import change
from lpc_stream.learners.linear.second_order import (
    DiagonalPairs,
    FullPairs,
    age_root,
    make_identity,
)

# No move of the frame takes a weight's deviation past this.
_LARGEST_DEVIATION = 100.0


@struct
class FullFilter(LogisticFilter):
    curves: Curves
    roots: Array = table(np.float32, "pair", "dense", "dense", identity=True, for_learning=True)
    dense_spread, step_dense = FullPairs.dense_spread, FullPairs.step_dense
    diagonals, reset_dense = FullPairs.diagonals, FullPairs.reset_dense

    @method
    def follow_dense(self, pair: int, found: int) -> None:
        if found == change.AGED:
            age_root(self.roots[pair], self.frame.dense_size, change.FORGOTTEN, self.projection)
            return
        # A root has no cheap way to take a multiple of I, so it starts again.
        make_identity(self.roots, pair)
        for slot in range(self.frame.dense_size):
            self.dense_weights[pair, slot] *= change.kept(found)

    @method
    def move_covariance(self, pair: int, slot: int, stretch: float, shift: float) -> None:
        """A row of the root changes as its weight does."""
        constant, root, squares = self.roots[pair, 0], self.roots[pair, slot], 0.0
        for column in range(self.frame.dense_size):
            squares += root[column] ** 2
        factor = min(stretch, _LARGEST_DEVIATION / math.sqrt(squares))
        for column in range(self.frame.dense_size):
            constant[column] += shift * root[column]
            root[column] = factor * root[column] if stretch == stretch else column == slot


@struct
class _DiagonalFilter(LogisticFilter):
    dense_variances: Array = table(np.float32, "pair", "dense", initial=1, for_learning=True)
    dense_spread, step_dense = DiagonalPairs.dense_spread, DiagonalPairs.step_dense
    reset_dense = DiagonalPairs.reset_dense

    @method
    def is_diagonal(self) -> bool:
        return True

    @method
    def follow_dense(self, pair: int, found: int) -> None:
        change.follow(found, self.dense_weights[pair], self.dense_variances[pair])

    @method
    def move_covariance(self, pair: int, slot: int, stretch: float, shift: float) -> None:
        moved = self.dense_variances[pair, slot] * stretch * stretch
        self.dense_variances[pair, slot] = moved if moved < 1 else 1

    def diagonals(self) -> Array:
        return self.dense_variances


@struct
class DiagonalFilter(_DiagonalFilter):
    curves: Curves


@struct
class StraightFilter(_DiagonalFilter):
    curves: Lines
