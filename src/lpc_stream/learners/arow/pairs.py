"""AROW's step for pairs that each have a model: pull = 1 − margin, and noise = ρ.

While a pair's two labels come in long runs, as in a sorted file, Σ is all that remembers the label
that is away, and every step shrinks it in full. Once they are mixed, a step shrinks it by its loss.
"""

from __future__ import annotations

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table
from lpc_stream.learners.base import LearnerState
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
# `runs` holds the weight of a pair's present run, with its winner's sign, or else this.
_MIXED = 2.0**100
# In a mixed pair, a smaller loss is not worth its step.
_SURE_MARGIN = 0.9
_LONG_RUN, _STALE_COUNT = 12, 64


@method
def follow_runs(self: SecondOrderPairs, pair: int, sign: float, weight: float) -> float:
    run, pair_counts = self.runs[pair], self.pair_counts[pair]
    if run == _MIXED:
        return _SURE_MARGIN
    if run * sign >= 0:
        self.runs[pair] += sign * weight
    elif abs(run) >= min(_LONG_RUN, pair_counts):
        self.runs[pair] = sign * weight
    else:
        self.runs[pair] = _MIXED
        if pair_counts >= _STALE_COUNT:
            # The long runs have left too little of Σ for a rare or late label to move the model.
            self.reset_dense(pair)
            for slot in range(len(self.sparse_variances)):
                self.sparse_variances[slot, pair] = 1
        return _SURE_MARGIN
    return 1.0


@method
def hinge_pull(
    self: SecondOrderPairs, pair: int, margin: float, spread: float, weight: float
) -> tuple[float, float]:
    """The noise is Σ's, and the pull makes up for it, so that the mean takes its whole step."""
    noise = damping(self.regularization, weight)
    more = shrinking_noise(noise, 1 - margin, self.full_loss * (self.runs[pair] == _MIXED))
    return (1 - margin) * (spread + more) / (spread + noise), more


@method
def steady_slope(self: LearnerState, first: int, second: int) -> float:
    """A blend does better with AROW's own scale than with a pair's noisy calibration."""
    return 2.0


@struct
class DiagonalAROW(DiagonalPairs):
    slopes: Array = table(np.float32, "pair", initial=FIRST_SLOPE)
    runs: Array = table(np.float32, "pair")
    count_example, pull, member_slope = follow_runs, hinge_pull, steady_slope


@struct
class FullAROW(FullPairs):
    slopes: Array = table(np.float32, "pair", initial=FIRST_SLOPE)
    runs: Array = table(np.float32, "pair")
    count_example, pull, member_slope = follow_runs, hinge_pull, steady_slope
