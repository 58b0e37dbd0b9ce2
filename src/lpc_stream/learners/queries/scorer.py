"""A candidate's score: a line and a curve for each number, and products with the context.

Scoring and each stage of a step walk the same features, so one walk serves them all.
"""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table, work
from lpc_stream.encoding.row import CENTRE, GAIN, INVERSE, Row
from lpc_stream.learners.base import LearnerState
from lpc_stream.learners.queries.products import (
    FIRST_MOMENT,
    GRADIENT,
    PRECISION,
    SECOND_MOMENT,
    SUMS,
    WEIGHT,
    Products,
    softened,
)

# What a walk does: sum w·x; gather a gradient; sum (Σ·gradient)·x; or take the step.
SCORE, GATHER, DIRECTION, STEP = range(4)
# A curve has so many straight pieces on either side of the mean, each so many deviations wide.
_PIECES, _WIDTH = 4, 0.6
_WEIGHTS = 1 + 2 * _PIECES
# Prior variances. Those of numbers fall with their count, as many numbers repeat each other.
_LINE, _PIECE, _MOST_PIECE, _CATEGORY, _SPARSE = 4.0, 1.0, 0.25, 1.0, 2.0
_LARGEST = 1e15
# In queries that have a feature: how far back its weight looks. Fewer would follow a change
# sooner, and leave it noisier.
_HORIZON = 20_000


@kernel
def _visit(belief: Array, sums: Array, x: float, prior: float, job: Any) -> float:
    """For GATHER the job has a candidate's gradient and curvature; for STEP, the step's length
    and the sum of the candidates' curvatures."""
    stage, first, second = job
    if stage == SCORE:
        return belief[WEIGHT] * x
    if stage == GATHER:
        sums[GRADIENT] += first * x
        sums[FIRST_MOMENT] += second * x
        sums[SECOND_MOMENT] += second * x * x
        return 0.0
    direction = sums[GRADIENT] * prior / (1 + prior * belief[PRECISION])
    if stage == STEP:
        belief[WEIGHT] += first * direction
        # Only a feature's spread within the query tells anything.
        belief[PRECISION] *= 1 - (sums[SECOND_MOMENT] > 0) / _HORIZON
        belief[PRECISION] += max(sums[SECOND_MOMENT] - sums[FIRST_MOMENT] ** 2 / second, 0.0)
        sums[GRADIENT] = sums[FIRST_MOMENT] = sums[SECOND_MOMENT] = 0
    return direction * x


@struct
class Scorer(LearnerState):
    products: Products
    dense_beliefs: Array = table(np.float64, "dense", _WEIGHTS, 2)
    sparse_beliefs: Array = table(np.float64, "sparse", 2)
    dense_sums: Array = work(np.float64, "dense", _WEIGHTS, 3)
    sparse_sums: Array = work(np.float64, "sparse", 3)
    # Products know a feature by a number that stays when its slot changes. 0 is none yet.
    dense_serials: Array = table(np.int32, "dense")
    sparse_serials: Array = table(np.int32, "sparse")
    last_serial: Array = table(np.int32, 1)
    # The scaler's, so that all candidates of a query are scaled alike. A column waits for them.
    centres: Array = table(np.float64, "dense")
    inverses: Array = table(np.float64, "dense")
    is_number: Array = table(np.bool_, "dense")
    is_described: Array = table(np.bool_, "dense")
    line_prior: float
    piece_prior: float

    roles: ClassVar = ("products",)
    store_share: ClassVar[float] = 1 / 4

    @method
    def follow_moments(self, row: Row) -> None:
        numbers = 1
        for slot in range(1, row.dense_size):
            if row.has_moments:
                self.centres[slot], self.inverses[slot] = (
                    row.moments[CENTRE, slot],
                    row.moments[INVERSE, slot],
                )
                self.is_number[slot], self.is_described[slot] = row.moments[GAIN, slot] > 0, True
            numbers += self.is_number[slot]
        self.line_prior, self.piece_prior = _LINE / numbers**2, min(_PIECE / numbers, _MOST_PIECE)

    @method
    def walk(self, size: int, raw: Array, slots: Array, values: Array, job: Any) -> float:
        """`raw` is a candidate's dense block, which lacks the columns that came after it."""
        beliefs, sums, result = self.dense_beliefs, self.dense_sums, 0.0
        for slot in range(1, size):
            x, prior = raw[slot] if slot < len(raw) else 0.0, _CATEGORY
            if self.is_number[slot]:
                x, prior = softened((x - self.centres[slot]) * self.inverses[slot]), self.line_prior
                first, widths = 1 + _PIECES * (x < 0), abs(x) / _WIDTH
                for piece in range(min(int(widths) + 1, _PIECES)):
                    at, along = first + piece, min(widths - piece, 1.0)
                    result += _visit(
                        beliefs[slot, at], sums[slot, at], along, self.piece_prior, job
                    )
            if abs(x) > 0 and self.is_described[slot]:
                x = min(max(x, -_LARGEST), _LARGEST)
                result += _visit(beliefs[slot, 0], sums[slot, 0], x, prior, job)
                if self.products.size:
                    prior += self.piece_prior * self.is_number[slot]
                    result += self.walk_products(self.dense_serials, slot, x, prior, job)
        for entry in range(len(slots)):
            slot, x = slots[entry], float(values[entry])
            result += _visit(self.sparse_beliefs[slot], self.sparse_sums[slot], x, _SPARSE, job)
            if self.products.size:
                result += self.walk_products(self.sparse_serials, slot, x, _CATEGORY, job)
        return result

    @method
    def walk_products(self, serials: Array, slot: int, x: float, prior: float, job: Any) -> float:
        products, result = self.products, 0.0
        if job[0] == GATHER and not serials[slot]:
            serials[slot] = self.last_serial[0] = self.last_serial[0] % (2**31 - 1) + 1
        for entry in range(products.size if serials[slot] else 0):
            row = products.weights.rows[products.row_of(entry, serials[slot], job[0] == GATHER)]
            result += _visit(row, row[SUMS:], x * products.values[entry], prior, job)
        return result
