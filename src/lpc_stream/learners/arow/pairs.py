"""AROW's step for pairs that each have a model: residual = 1 − margin, and noise = ρ.

While a pair's two labels come in long runs, as in a sorted file, Σ is all that remembers the label
that is away, and every step shrinks it in full. Once they are mixed, a step shrinks it by its loss.
"""

from __future__ import annotations

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table
from lpc_stream.learners.base import LearnerState
from lpc_stream.learners.linear.runs import MIXED, is_long
from lpc_stream.learners.linear.second_order import (
    DiagonalPairs,
    FullPairs,
    SecondOrderPairs,
    damping,
    shrinking_noise,
)

# AROW's margins are about 1 where it is sure.
FIRST_SLOPE = 11
# A diagonal Σ loses more by a step, as it cannot tell directions apart.
FULL_LOSSES = {"full": 0.6, "diagonal": 1.0}
# In a mixed pair, a smaller loss is not worth its step.
_SURE_MARGIN = 0.9
# A pair that was sorted for so many examples has its Σ reset when its labels mix.
_STALE_COUNT = 64


@method
def follow_runs(self: SecondOrderPairs, pair: int, sign: float, weight: float) -> float:
    """`runs` holds the weight of a pair's present run, with its winner's sign, or `MIXED`."""
    run, pair_counts = self.runs[pair], self.pair_counts[pair]
    if run == MIXED:
        return _SURE_MARGIN
    if run * sign >= 0:
        self.runs[pair] += sign * weight
    elif is_long(abs(run), pair_counts):
        self.runs[pair] = sign * weight
    else:
        self.runs[pair] = MIXED
        if pair_counts >= _STALE_COUNT:
            self.reset_variances(pair)
        return _SURE_MARGIN
    return 1.0


@method
def hinge_residual(
    self: SecondOrderPairs, pair: int, margin: float, spread: float, weight: float
) -> tuple[float, float]:
    """Σ shrinks under more noise, and the residual is scaled up so that w takes its whole step."""
    noise = damping(self.regularization, weight)
    more = shrinking_noise(noise, 1 - margin, self.full_loss * (self.runs[pair] == MIXED))
    return (1 - margin) * (spread + more) / (spread + noise), more


@method
def steady_slope(self: LearnerState, first: int, second: int) -> float:
    """A blend does better with AROW's own scale than with a pair's noisy calibration."""
    return 2.0


@struct
class DiagonalAROW(DiagonalPairs):
    slopes: Array = table(np.float32, "pair", initial=FIRST_SLOPE)
    runs: Array = table(np.float32, "pair")
    count_example, residual, member_slope = follow_runs, hinge_residual, steady_slope


@struct
class FullAROW(FullPairs):
    slopes: Array = table(np.float32, "pair", initial=FIRST_SLOPE)
    runs: Array = table(np.float32, "pair")
    count_example, residual, member_slope = follow_runs, hinge_residual, steady_slope
