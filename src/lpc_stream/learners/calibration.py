"""Online calibration: the preference is 1 / (1 + exp(−slope · margin)).

The slope follows Newton steps on the log loss, taken on its logarithm. So it stays positive,
which keeps the sign of every vote, and the steps do not depend on the scale of the margins.
"""

from __future__ import annotations

import math

from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.structs import Array

# The columns of a calibration table. Both start at 1.
SLOPE, EVIDENCE = range(2)
# At these log-odds a correct vote has next to nothing left to teach.
CERTAIN = 10.0

# Margins change as a model learns, so old evidence must not freeze the slope.
_MOST_EVIDENCE = 100.0
_LONGEST_STEP = 0.25
_LEAST_SLOPE, _GREATEST_SLOPE = 1e-30, 1e30


@kernel
def calibrate_pair(calibration: Array, pair: int, margin: float, weight: float) -> None:
    """Learn from the margin that the true winner had before its pair was updated."""
    logit = calibration[pair, SLOPE] * margin
    if logit < CERTAIN:
        doubt = 1 / (1 + math.exp(logit))
        information = logit * logit * doubt * (1 - doubt)
        step_slope(calibration, pair, weight * logit * doubt, weight * information)


@kernel
def step_slope(calibration: Array, index: int, gradient: float, information: float) -> None:
    """One step, given the log-likelihood's gradient and Fisher information in log(slope)."""
    if math.isfinite(gradient + information):
        evidence = calibration[index, EVIDENCE] + information
        step = min(max(gradient / evidence, -_LONGEST_STEP), _LONGEST_STEP)
        slope = calibration[index, SLOPE] * (1 + step)
        calibration[index, SLOPE] = min(max(slope, _LEAST_SLOPE), _GREATEST_SLOPE)
        calibration[index, EVIDENCE] = min(evidence, _MOST_EVIDENCE)
