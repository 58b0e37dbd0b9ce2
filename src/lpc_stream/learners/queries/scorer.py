"""A candidate's score: a line and a curve for each number, and products with the context.

Scoring and each stage of a step walk the same features, so one walk serves them all. It takes the
dense block in lanes, and steps its weights once for a whole query.
"""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import (
    LANES,
    any_lane,
    clip,
    load,
    magnitude,
    padded,
    store,
    total,
    where,
    wide_splat,
)
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table, work
from lpc_stream.encoding.row import CENTRE, GAIN, INVERSE, Row
from lpc_stream.learners.base import LearnerState
from lpc_stream.learners.queries.products import (
    FIRST_MOMENT,
    GRADIENT,
    LINEAR_RANGE,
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
def _direction(gradient: Any, precision: Any, prior: Any) -> Any:
    return gradient * prior / (1 + prior * precision)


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
    direction = _direction(sums[GRADIENT], belief[PRECISION], prior)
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
    dense_beliefs: Array = table(np.float64, 2, _WEIGHTS, "dense")
    sparse_beliefs: Array = table(np.float64, "sparse", 2)
    dense_sums: Array = work(np.float64, 3, _WEIGHTS, "dense")
    directions: Array = work(np.float64, _WEIGHTS, "dense")
    # The dense block of the candidate at hand, with its numbers standardised.
    standard: Array = work(np.float64, "dense")
    sparse_sums: Array = work(np.float64, "sparse", 3)
    # Products know a feature by a number that stays when its slot changes. 0 is none yet.
    dense_serials: Array = table(np.int32, "dense")
    sparse_serials: Array = table(np.int32, "sparse")
    last_serial: Array = table(np.int32, 1)
    # The scaler's, so that all candidates of a query are scaled alike. A column waits for them.
    centres: Array = table(np.float64, "dense")
    inverses: Array = table(np.float64, "dense")
    is_number: Array = table(np.int8, "dense")
    is_described: Array = table(np.int8, "dense")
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
    def standardise(self, size: int, raw: Array) -> None:
        """`raw` is a candidate's dense block, which lacks the columns that came after it."""
        standard = self.standard
        for slot in range(len(raw)):
            standard[slot] = raw[slot]
        for slot in range(len(raw), padded(size)):
            standard[slot] = 0
        for slot in range(0, size, LANES):
            x, is_number = load(standard, slot), load(self.is_number, slot) > 0
            x = where(
                is_number,
                (x - load(self.centres, slot)) * load(self.inverses, slot),
                clip(x, _LARGEST),
            )
            store(standard, slot, where((x == x) & (load(self.is_described, slot) > 0), x, 0))
            if any_lane(is_number & (magnitude(x) > LINEAR_RANGE)):
                for at in range(slot, slot + LANES):
                    standard[at] = softened(standard[at]) if self.is_number[at] else standard[at]

    @method
    def walk_dense(self, size: int, job: Any) -> float:
        (stage, gradient, curvature), sums, result = job, self.dense_sums, wide_splat(0)
        weights = self.dense_beliefs[WEIGHT] if stage == SCORE else self.directions
        for slot in range(0, size if stage != STEP else 0, LANES):
            x, is_number = load(self.standard, slot), load(self.is_number, slot) > 0
            widths = where(is_number, x * (1 / _WIDTH), 0)
            for at in range(_WEIGHTS if any_lane(is_number) else 1):
                if at:
                    x = widths - (at - 1) if at <= _PIECES else (_PIECES + 1 - at) - widths
                    x = where(x > 1, 1, where(x > 0, x, 0))
                if stage != GATHER:
                    result += load(weights, (at, slot)) * x
                    continue
                for row, term in (
                    (GRADIENT, gradient * x),
                    (FIRST_MOMENT, curvature * x),
                    (SECOND_MOMENT, curvature * x * x),
                ):
                    store(sums, (row, at, slot), load(sums, (row, at, slot)) + term)
        return total(result)

    @method
    def step_dense(self, size: int, job: Any) -> None:
        """As `_visit` does. For DIRECTION, it only fills `directions`."""
        (stage, length, curvature), beliefs, sums = job, self.dense_beliefs, self.dense_sums
        for slot in range(0, size, LANES):
            prior = where(load(self.is_number, slot) > 0, self.line_prior, _CATEGORY)
            for at in range(_WEIGHTS):
                precision = load(beliefs, (PRECISION, at, slot))
                direction = _direction(load(sums, (GRADIENT, at, slot)), precision, prior)
                prior = wide_splat(self.piece_prior)
                store(self.directions, (at, slot), direction)
                if stage == STEP:
                    first, second = (
                        load(sums, (FIRST_MOMENT, at, slot)),
                        load(sums, (SECOND_MOMENT, at, slot)),
                    )
                    spread, kept = (
                        second - first * first / curvature,
                        where(second > 0, 1 - 1 / _HORIZON, 1),
                    )
                    store(
                        beliefs,
                        (WEIGHT, at, slot),
                        load(beliefs, (WEIGHT, at, slot)) + length * direction,
                    )
                    store(
                        beliefs,
                        (PRECISION, at, slot),
                        precision * kept + where(spread > 0, spread, 0),
                    )
                    for row in range(3):
                        store(sums, (row, at, slot), 0)

    @method
    def walk(self, size: int, raw: Array, slots: Array, values: Array, job: Any) -> float:
        if self.products.size or job[0] != STEP:
            self.standardise(size, raw)
        result = self.walk_dense(size, job)
        for slot in range(1, size if self.products.size else 0):
            if self.standard[slot]:
                prior = self.line_prior + self.piece_prior if self.is_number[slot] else _CATEGORY
                result += self.walk_products(
                    self.dense_serials, slot, self.standard[slot], prior, job
                )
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
