"""Running standardisation of dense features that wild values cannot ruin.

A value is clipped before it enters the mean and variance. That alone cannot undo a wild value
among the first few, and follows a large lasting shift only slowly. So each feature also sums a
block of recent rows, unclipped, and starts again from them when they plainly disagree.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lpc_stream.compiled.jit import kernel

# In standard deviations, for the statistics and for the scaled value alike.
CLIP = 6.0
# Rows beyond this many fade out.
_MEMORY = 100_000.0
_FIRST_BLOCK, _LONGEST_BLOCK = 4, 256
# Squares and their sums stay finite.
_LARGEST = 1e150

STATISTICS = np.dtype(
    [
        (field, np.float64)
        for field in (
            "count",
            "mean",
            "variance",
            "inverse_deviation",
            "block_count",
            "block_pivot",
            "block_sum",
            "block_squares",
            "block_clipped",
        )
    ]
)


@kernel
def standardise(statistics: Any, value: float) -> float:
    """(value − mean) / deviation, clipped. A constant feature gives 0."""
    value = min(max(value, -_LARGEST), _LARGEST)
    return min(max((value - statistics.mean) * statistics.inverse_deviation, -CLIP), CLIP)


@kernel
def observe(statistics: Any, value: float) -> None:
    """Welford's update, on the clipped value."""
    value = min(max(value, -_LARGEST), _LARGEST)
    if statistics.block_count == 0:
        statistics.block_pivot = value
    offset = value - statistics.block_pivot
    statistics.block_count += 1
    statistics.block_sum += offset
    statistics.block_squares += offset * offset

    difference = value - statistics.mean
    if abs(difference) * statistics.inverse_deviation > CLIP and statistics.count >= _FIRST_BLOCK:
        difference = math.copysign(CLIP / statistics.inverse_deviation, difference)
        statistics.block_clipped += 1
    statistics.count = min(statistics.count + 1, _MEMORY)
    share = 1 / statistics.count
    statistics.mean += share * difference
    _set_variance(statistics, (1 - share) * (statistics.variance + share * difference * difference))


@kernel
def ends_block(rows: int) -> bool:
    """Blocks double in length, up to the longest."""
    return rows % _LONGEST_BLOCK == 0 or (rows >= _FIRST_BLOCK and rows & (rows - 1) == 0)


@kernel
def close_block(statistics: Any) -> None:
    """Start again from the block if it is far tighter than the whole, or lies mostly outside."""
    count = statistics.block_count
    if count < _FIRST_BLOCK:
        return
    offset = statistics.block_sum / count
    variance = max(statistics.block_squares / count - offset * offset, 0.0)
    # One value of w deviations among n raises the variance w²/n times.
    inflated = 0 < variance * min(max(statistics.count, 64.0), 1024.0) < statistics.variance
    if inflated or 2 * statistics.block_clipped > count:
        statistics.count = count
        statistics.mean = statistics.block_pivot + offset
        _set_variance(statistics, variance)
    statistics.block_count = statistics.block_clipped = 0
    statistics.block_sum = statistics.block_squares = 0


@kernel
def _set_variance(statistics: Any, variance: float) -> None:
    statistics.variance = variance
    statistics.inverse_deviation = 1 / math.sqrt(variance) if variance > 0 else 0.0
