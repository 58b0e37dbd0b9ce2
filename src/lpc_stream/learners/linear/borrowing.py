"""What pairs that have seldom met can borrow from those that have.

Each label gets a standing s, by least squares of sᵢ − sⱼ on the pairs' log-odds, with a pair
weighed by its meetings. That is the system Ls = b, with L the Laplacian of the meetings.
"""

from __future__ import annotations

import math

from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.structs import Array
from lpc_stream.learners.calibration import CERTAIN

# A pair that has met so often speaks for itself alone.
ENOUGH_MEETINGS = 8.0
# It holds a label that has met nobody in the middle.
_RIDGE = 0.01
_MOST_ROUNDS, _TOLERANCE = 50, 1e-8
# The rows of the work area.
STANDINGS, RESIDUALS, _DIRECTION, _PRODUCT = range(4)
ROWS = 4


@kernel
def trust(meetings: float) -> float:
    return min(meetings, 4 * ENOUGH_MEETINGS)


@kernel
def pull(meetings: float, logit: float) -> float:
    """A pair's part of b."""
    return 0.0 if math.isnan(logit) else trust(meetings) * min(max(logit, -CERTAIN), CERTAIN)


@kernel
def has_strangers(meetings: Array, labels: int) -> bool:
    strangers = 0
    for pair in range(labels * (labels - 1) // 2):
        strangers += meetings[pair] < ENOUGH_MEETINGS
    return strangers > 0


@kernel
def solve_standings(meetings: Array, labels: int, area: Array) -> None:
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
            own = _RIDGE * direction[later]
            for earlier in range(later):
                flow = trust(meetings[pair]) * (direction[later] - direction[earlier])
                own, product[earlier], pair = own + flow, product[earlier] - flow, pair + 1
            product[later] = own
        for label in range(labels):
            curvature += direction[label] * product[label]
        for label in range(labels):
            standings[label] += before / curvature * direction[label]
            residuals[label] -= before / curvature * product[label]
            size += residuals[label] ** 2
        for label in range(labels):
            direction[label] = residuals[label] + size / before * direction[label]
