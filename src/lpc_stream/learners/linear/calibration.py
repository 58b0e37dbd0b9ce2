"""Online calibration: the preference is 1 / (1 + exp(−slope · margin)).

The slope follows Newton steps on the log loss, taken on its logarithm. So it stays positive,
which keeps the sign of every vote, and the steps do not depend on the scale of the margins.
`evidence` sums the information seen so far, and starts at 1.
"""

from __future__ import annotations

import math
from typing import Any

from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.structs import Array

# At these log-odds a correct vote has next to nothing left to teach.
CERTAIN = 16.0

# A few gross errors would flatten a slope, and coupling then adds up that error over all k − 1
# pairs. Bounding their gradient gives class probabilities a better Brier score and calibration.
_LARGEST_GRADIENT = 0.9
# Margins change as a model learns, so old evidence must not freeze the slope.
_MOST_EVIDENCE = 100.0
# Of an offset, or of a slope's logarithm. Early Newton steps overshoot, as curvature is scarce.
LONGEST_STEP = 0.25
# In examples: how far back a running mean looks. With fewer it follows sooner, and is noisier.
MEMORY = 500.0
_LEAST_SLOPE, _GREATEST_SLOPE = 1e-30, 1e30
# So that one heavy example cannot undo a calibration.
_MOST_RELATIVE_WEIGHT = 10.0


@kernel
def calibrate_pair(
    slopes: Array,
    evidence: Array,
    pair: int,
    margin: float,
    weight: float,
    largest_gradient: float = _LARGEST_GRADIENT,
) -> None:
    """Learn from the margin that the true winner had before its pair was updated."""
    if math.isnan(margin):
        return
    # No test for a certain vote: a mispredicted branch costs more than the arithmetic.
    logit = min(max(slopes[pair] * margin, -CERTAIN), CERTAIN)
    miss = 1 / (1 + rough_exp(logit))
    gradient = max(logit * miss, -largest_gradient)
    information = logit * logit * miss * (1 - miss)
    step_slope(slopes, evidence, pair, weight * gradient, weight * information)


@kernel
def rough_exp(exponent: Any) -> Any:
    """exp(x) = exp(x/32)³², by three terms: within 2% up to ±4, where it matters."""
    small = exponent * (1 / 32)
    result = 1 + small * (1 + 0.5 * small)
    for _ in range(5):
        result = result * result
    return result


@kernel
def chance_of(logit: float) -> float:
    return 1 / (1 + math.exp(-min(max(logit, -30.0), 30.0)))


@kernel
def rough_chance(logit: float) -> float:
    return 1 / (1 + rough_exp(-min(max(logit, -CERTAIN), CERTAIN)))


@kernel
def relative_weight(seen: Array, weight: float) -> float:
    """An example's weight over the usual one. `seen` holds a count, and the mean so far."""
    seen[0] += 1
    seen[1] += (weight - seen[1]) / min(seen[0], MEMORY)
    return min(weight / seen[1], _MOST_RELATIVE_WEIGHT) if seen[1] > 0 else 1.0


@kernel
def step_slope(
    slopes: Array,
    evidence: Array,
    index: int,
    gradient: float,
    information: float,
    settling: float = 0.0,
) -> None:
    """One step, given the log-likelihood's gradient and Fisher information in log(slope).

    Once the evidence is at its most, `settling` is the share of new information that still adds.
    """
    if math.isfinite(gradient + information):
        total = evidence[index] + information
        step = min(max(gradient / total, -LONGEST_STEP), LONGEST_STEP)
        slopes[index] = min(max(slopes[index] * (1 + step), _LEAST_SLOPE), _GREATEST_SLOPE)
        most = max(_MOST_EVIDENCE, evidence[index] + settling * information)
        evidence[index] = min(total, most)
