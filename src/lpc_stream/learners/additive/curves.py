"""Each pair's curve for each number: a weight at each knot, and straight lines between them.

A weight's belief is its own deviation, and a fixed correlation with its neighbours, so that one
example moves a stretch of the curve.
"""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import (
    LANES,
    any_lane,
    load,
    pick_twos,
    root,
    splat,
    store,
    total,
    where,
)
from lpc_stream.compiled.structs import Array, array, struct
from lpc_stream.compiled.tables import Tables, table, work
from lpc_stream.encoding.row import IS_NUMBER, Row
from lpc_stream.encoding.scaling.standardiser import LARGEST
from lpc_stream.learners.additive.knots import CELLS, UNKNOWN_CELL, Knots
from lpc_stream.learners.linear import change

# With fewer knots a curve is a line, which the pair has already.
_LEAST_KNOTS = 3
# The prior deviation of one curve, and of all together. More bends sooner, and fits more noise.
_ONE_CURVE, _ALL_CURVES = 1.08, 3.0
# How far a new knot's deviation goes back towards the prior, so that a curve can follow values that
# leave their range. With more, curves would be noisy while their knots settle.
_DEVIATION_RESET = 0.06


def _correlations() -> Array:
    distances = np.subtract.outer(*[np.arange(CELLS)] * 2)
    correlations = 0.66 * np.exp(-((distances / 1.5) ** 2))
    correlations[UNKNOWN_CELL] = correlations[:, UNKNOWN_CELL] = 0
    # Tiny numbers would be slow to multiply.
    return np.maximum(correlations, np.eye(CELLS)).round(4).astype(np.float32)


@struct
class Lines(Tables):
    """In place of curves, for pairs that have none."""

    @method
    def locate(self, row: Row, moments: Array) -> None:
        """Find the row's place on each curve."""

    @method
    def observe(self, row: Row, moments: Array, owner: Any, weight: float) -> None:
        """Let a row move the knots, and with them the curves of the owner's pairs."""

    @method
    def height(self, pair: int) -> float:
        return 0.0

    @method
    def spread(self, pair: int) -> float:
        """The variance of `height`."""
        return 0.0

    @method
    def step(self, pair: int, step: float, beta: float) -> None:
        """w += step · Σx, and the diagonal of Σ −= β(Σx)²."""

    @method
    def follow_change(self, pair: int, found: int) -> None:
        """As `change.follow` does."""

    @method
    def add_heights(self, pair: int, factor: float, parts: Array) -> None:
        """Each column's part of `height`."""


@struct
class Curves(Lines):
    knots: Knots
    weights: Array = table(np.float32, "pair", "dense", CELLS)
    deviations: Array = table(np.float32, "pair", "dense", CELLS, initial=1, for_learning=True)
    correlations: Array = array(np.float32, 2)
    # For each curve that the row is on: column · CELLS + cell, and the values of it and the next.
    size: int
    cells: Array = work(np.uint32, "dense")
    values: Array = work(np.float32, "two dense")

    roles: ClassVar = ("knots",)

    def __init__(self) -> None:
        self.knots, self.correlations = Knots(), _correlations()

    @method
    def locate(self, row: Row, moments: Array) -> None:
        knots, cells, values, size, curved = self.knots, self.cells, self.values, 0, 0
        for first in range(0, row.dense_size, LANES):
            if not any_lane(load(moments, (IS_NUMBER, first)) > 0):
                continue
            for column in range(np.uint64(first), np.uint64(first + LANES)):
                count, value = knots.counts[column], row.raw_dense[column]
                curved += count >= _LEAST_KNOTS
                if value != value and count:
                    cell, along = UNKNOWN_CELL - 1, 1.0
                elif count >= _LEAST_KNOTS:
                    cell = max(min(knots.bin_of(column, value), count - 1), 1) - 1
                    low, high = knots.places[column, cell], knots.places[column, cell + 1]
                    along = (min(max(value, low), high) - low) / (high - low)
                else:
                    continue
                cells[size] = np.int64(column) * CELLS + cell
                values[2 * size], values[2 * size + 1], size = 1 - along, along, size + 1
        for spare in range(size, size + -size % (LANES // 2)):
            cells[spare], values[2 * spare], values[2 * spare + 1] = 0, 0, 0
        self.size, deviation = size, min(_ONE_CURVE, _ALL_CURVES / math.sqrt(max(curved, 1)))
        for entry in range(0, size, LANES // 2):
            store(values, 2 * entry, load(values, 2 * entry) * deviation)

    @method
    def observe(self, row: Row, moments: Array, owner: Any, weight: float) -> None:
        has_moved = False
        for first in range(0, row.dense_size, LANES):
            if any_lane(load(moments, (IS_NUMBER, first)) > 0):
                for column in range(first, first + LANES):
                    value = row.raw_dense[column]
                    is_known = value == value and moments[IS_NUMBER, column] > 0
                    value = min(max(value, -LARGEST), LARGEST)
                    if is_known and self.knots.observe(column, value, weight):
                        self.follow_knots(column, owner)
                        has_moved = True
        if has_moved:
            self.locate(row, moments)

    @method
    def follow_knots(self, column: int, owner: Any) -> None:
        knots, pair = self.knots, 0
        for later in range(owner.labels + 1):
            for earlier in range(later):
                if owner.owns(earlier):
                    deviations = self.deviations[pair, column]
                    knots.follow(column, self.weights[pair, column])
                    knots.follow(column, deviations)
                    deviations[knots.added] += _DEVIATION_RESET * (1 - deviations[knots.added])
                pair += 1

    @method
    def height(self, pair: int) -> float:
        sums = splat(0.0)
        for entry in range(0, self.size, LANES // 2):
            weights = pick_twos(self.weights[pair], self.cells, entry)
            sums += weights * load(self.values, 2 * entry)
        return total(sums)

    @method
    def spread(self, pair: int) -> float:
        spread, across = np.float32(0), 2 * self.correlations[0, 1]
        for entry in range(self.size):
            _, _, first, second = self.scaled_entry(pair, entry)
            spread += first * first + second * (second + across * first)
        return float(spread)

    @method
    def scaled_entry(self, pair: int, entry: int) -> tuple[int, int, float, float]:
        """Its column and cell, and its two values times their weights' deviations."""
        column, cell = self.cells[entry] // np.uint64(CELLS), self.cells[entry] % np.uint64(CELLS)
        deviations, values = self.deviations[pair, column], self.values[2 * entry :]
        after = deviations[cell + np.uint64(1)]
        return column, cell, deviations[cell] * values[0], after * values[1]

    @method
    def step(self, pair: int, step: float, beta: float) -> None:
        weights, deviations, correlations = self.weights, self.deviations, self.correlations
        stride, shrink = splat(step), splat(beta)
        for entry in range(self.size):
            column, cell, first, second = self.scaled_entry(pair, entry)
            for half in range(0, CELLS, LANES):
                at = (pair, column, half)
                direction = load(correlations, (cell, half)) * first
                direction += load(correlations, (cell + np.uint64(1), half)) * second
                store(weights, at, load(weights, at) + stride * load(deviations, at) * direction)
                left = 1 - shrink * direction * direction
                store(deviations, at, load(deviations, at) * root(where(left > 1e-6, left, 1e-6)))

    @method
    def follow_change(self, pair: int, found: int) -> None:
        for column in range(self.deviations.shape[1]):
            weights, deviations = self.weights[pair, column], self.deviations[pair, column]
            for cell in range(CELLS):
                weights[cell] *= change.kept(found)
                deviations[cell] = math.sqrt(change.inflated(found, deviations[cell] ** 2))

    @method
    def add_heights(self, pair: int, factor: float, parts: Array) -> None:
        for entry in range(2 * self.size):
            column, cell = divmod(np.int64(self.cells[entry // 2]) + entry % 2, CELLS)
            parts[column] += factor * self.weights[pair, column, cell] * self.values[entry]
