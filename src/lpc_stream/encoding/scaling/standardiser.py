"""Running standardisation of dense features that wild values cannot ruin.

A value is clipped before it enters the mean and variance. That alone cannot undo a wild value
among the first few, and follows a large lasting shift only slowly. So each feature also sums a
block of recent rows, unclipped, and starts again from them when they plainly disagree.

The statistics are a matrix with a column for each feature, and these rows.
"""

from __future__ import annotations

import math
from typing import Any

from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.lanes import any_lane, clip, load, magnitude, root, store, where
from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.scaling.rounding import rounded

COUNT, MEAN, VARIANCE, INVERSE_DEVIATION = range(4)
_BLOCK_COUNT, _BLOCK_PIVOT, _BLOCK_SUM, _BLOCK_SQUARES, _BLOCK_CLIPPED = range(4, 9)
# 0 for categories and words: they stay 0 or 1, so that an unknown one adds nothing. For a number,
# the share of its full size that it has grown to.
IS_MEASURED = 9
# How often it was not zero; whether it was ever other than 0 or 1; and whether it never was 0.
USES, HAS_VARIED, IS_NEVER_ZERO = range(10, 13)
ROWS = 13

# In standard deviations, for the statistics and for the scaled value alike.
CLIP = 6.0
# Rows beyond this many fade out.
_MEMORY = 100_000.0
_FIRST_BLOCK, _LONGEST_BLOCK = 4, 256
# A column that comes to a trained model starts small, or its first values would be blamed for every
# error. It grows by this much after so many rows.
LEAST_SIZE, _GROWTH, GROWTH_PERIOD = 1 / 4, 1 / 256, 16
# In deviations: with its origin further off, rounding would move a value by over 0.4% of one. With
# it nearer, the values beside it would keep all their digits.
_FAR_ORIGIN, _NEAR_ORIGIN = 64, 4
# Squares and their sums stay finite.
LARGEST = 1e150


@kernel
def standardise(statistics: Array, slot: int, values: Any) -> Any:
    """(value − mean) / deviation, clipped, for lanes of features. A constant feature gives 0."""
    differences = clip(values, LARGEST) - load(statistics, (MEAN, slot))
    return clip(differences * load(statistics, (INVERSE_DEVIATION, slot)), CLIP)


@kernel
def _put(statistics: Array, row: int, slot: int, mask: Any, values: Any) -> None:
    store(statistics, (row, slot), where(mask, values, load(statistics, (row, slot))))


@kernel
def _add(statistics: Array, row: int, slot: int, mask: Any, values: Any) -> None:
    _put(statistics, row, slot, mask, load(statistics, (row, slot)) + values)


@kernel
def observe(statistics: Array, slot: int, values: Any) -> None:
    """Welford's update, on the clipped values of lanes of features. NaN is passed over."""
    _add(statistics, USES, slot, magnitude(values) > 0, 1)
    _put(statistics, HAS_VARIED, slot, (magnitude(values) > 0) & (magnitude(values - 1) > 0), 1)
    _put(statistics, IS_NEVER_ZERO, slot, values == 0, 0)
    counted = (values == values) & (load(statistics, (IS_MEASURED, slot)) > 0)
    if not any_lane(counted):
        return
    values = clip(values, LARGEST)

    opens_block = counted & (load(statistics, (_BLOCK_COUNT, slot)) == 0)
    _put(statistics, _BLOCK_PIVOT, slot, opens_block, values)
    offset = values - load(statistics, (_BLOCK_PIVOT, slot))
    _add(statistics, _BLOCK_COUNT, slot, counted, 1)
    _add(statistics, _BLOCK_SUM, slot, counted, offset)
    _add(statistics, _BLOCK_SQUARES, slot, counted, offset * offset)

    count, inverse = load(statistics, (COUNT, slot)), load(statistics, (INVERSE_DEVIATION, slot))
    difference = values - load(statistics, (MEAN, slot))
    is_wild = counted & (magnitude(difference) * inverse > CLIP) & (count > _FIRST_BLOCK - 1)
    difference = where(is_wild, where(difference > 0, CLIP, -CLIP) / inverse, difference)
    _add(statistics, _BLOCK_CLIPPED, slot, is_wild, 1)
    _add(statistics, COUNT, slot, counted & (count < _MEMORY), 1)
    share = 1 / load(statistics, (COUNT, slot))
    _add(statistics, MEAN, slot, counted, share * difference)
    variance = (1 - share) * (load(statistics, (VARIANCE, slot)) + share * difference * difference)
    _put(statistics, VARIANCE, slot, counted, variance)
    _put(statistics, INVERSE_DEVIATION, slot, counted, where(variance > 0, 1 / root(variance), 0))


@kernel
def grow(statistics: Array, slot: int) -> None:
    size = load(statistics, (IS_MEASURED, slot))
    _put(statistics, IS_MEASURED, slot, size > 0, clip(size + _GROWTH, 1))


@kernel
def ends_block(rows: int) -> bool:
    """Blocks double in length, up to the longest."""
    return rows % _LONGEST_BLOCK == 0 or (rows >= _FIRST_BLOCK and rows & (rows - 1) == 0)


@kernel
def close_block(feature: Array) -> None:
    """Start again from the block if it is far tighter than the whole, or lies mostly outside."""
    count = feature[_BLOCK_COUNT]
    if count < _FIRST_BLOCK:
        return
    offset = feature[_BLOCK_SUM] / count
    variance = max(feature[_BLOCK_SQUARES] / count - offset * offset, 0.0)
    # One value of w deviations among n raises the variance w²/n times.
    inflated = 0 < variance * min(max(feature[COUNT], 64.0), 1024.0) < feature[VARIANCE]
    if inflated or 2 * feature[_BLOCK_CLIPPED] > count:
        feature[COUNT] = count
        feature[MEAN] = feature[_BLOCK_PIVOT] + offset
        feature[VARIANCE] = variance
        feature[INVERSE_DEVIATION] = 1 / math.sqrt(variance) if variance > 0 else 0.0
    _clear_block(feature)


@kernel
def next_origin(feature: Array, origin: float) -> float:
    """For rounding. A feature that seemed constant starts again, as its values will now shift."""
    offset, deviation = feature[MEAN] - origin, math.sqrt(feature[VARIANCE])
    is_near = origin != 0 and abs(offset) < _NEAR_ORIGIN * deviation
    if not (is_near or abs(offset) > _FAR_ORIGIN * deviation):
        return origin
    if not deviation:
        feature[COUNT] = 0
    return origin + rounded(offset - 2 * _NEAR_ORIGIN * deviation)


@kernel
def confine(feature: Array, low: float, high: float) -> None:
    """Start again from this range, if values outside it have swollen the variance."""
    variance = min((high - low) / 4, LARGEST) ** 2
    if feature[VARIANCE] > 4 * variance > 0:
        feature[COUNT], feature[MEAN] = _FIRST_BLOCK, low / 2 + high / 2
        feature[VARIANCE], feature[INVERSE_DEVIATION] = variance, 1 / math.sqrt(variance)
    _clear_block(feature)


@kernel
def _clear_block(feature: Array) -> None:
    feature[_BLOCK_COUNT] = feature[_BLOCK_CLIPPED] = 0
    feature[_BLOCK_SUM] = feature[_BLOCK_SQUARES] = 0
