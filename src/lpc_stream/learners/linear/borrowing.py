"""What pairs that have seldom met can borrow from those that have.

Each label gets a standing s, by least squares of sᵢ − sⱼ on the pairs' log-odds, with a pair
weighed by its count of examples. That is the system Ls = b, with L the Laplacian of those counts.
"""

from __future__ import annotations

import math

from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.structs import Array
from lpc_stream.learners.linear.calibration import CERTAIN

# A pair that has met so often speaks for itself alone.
ENOUGH_EXAMPLES = 8.0
# It holds a label that has met nobody in the middle.
_RIDGE = 0.01
_MOST_ROUNDS, _TOLERANCE = 50, 1e-8
# The rows of the work area.
STANDINGS, RESIDUALS, _DIRECTION, _PRODUCT = range(4)
ROWS = 4


@kernel
def confidence(pair_counts: float) -> float:
    return min(pair_counts, 4 * ENOUGH_EXAMPLES)


@kernel
def residual(pair_counts: float, logit: float) -> float:
    """A pair's part of b."""
    return (
        0.0 if math.isnan(logit) else confidence(pair_counts) * min(max(logit, -CERTAIN), CERTAIN)
    )


@kernel
def has_strangers(pair_counts: Array, labels: int) -> bool:
    strangers = 0
    for pair in range(labels * (labels - 1) // 2):
        strangers += pair_counts[pair] < ENOUGH_EXAMPLES
    return strangers > 0


@kernel
def solve_standings(pair_counts: Array, labels: int, area: Array) -> None:
    """By conjugate gradients, at k² a round, given b in `RESIDUALS`."""
    standings, residuals = area[STANDINGS], area[RESIDUALS]
    direction, product, size = area[_DIRECTION], area[_PRODUCT], 0.0
    for label in range(labels):
        standings[label], direction[label] = 0, residuals[label]
        size += residuals[label] ** 2
    enough = _TOLERANCE * size
    for _ in range(_MOST_ROUNDS):
        if not size > enough:
            return
        pair, curvature, before, size = 0, 0.0, size, 0.0
        for later in range(labels):
            summed = _RIDGE * direction[later]
            for earlier in range(later):
                flow = confidence(pair_counts[pair]) * (direction[later] - direction[earlier])
                summed, product[earlier], pair = summed + flow, product[earlier] - flow, pair + 1
            product[later] = summed
        for label in range(labels):
            curvature += direction[label] * product[label]
        for label in range(labels):
            standings[label] += before / curvature * direction[label]
            residuals[label] -= before / curvature * product[label]
            size += residuals[label] ** 2
        for label in range(labels):
            direction[label] = residuals[label] + size / before * direction[label]
