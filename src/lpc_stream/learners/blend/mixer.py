"""Stacking: a pair's margin is Σ (α + δ) · member score.

The shared α and a pair's own δ follow Newton steps on the log loss, as in a Kalman filter, from
what the members said before they learned the example.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import LANES, load, magnitude, splat, store, total
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table, work
from lpc_stream.learners.base import Composite
from lpc_stream.learners.linear import kalman

MOST_SCORES = LANES
FIRST_PAIR_VARIANCE = 0.02
# α's variance at first, which is the unit of `covariance`; and what each example adds to that.
_FIRST_VARIANCE, _LOOSENING = 0.05, 1e-4
_CERTAIN = 6.0
_HEAVIEST = 1000.0
# In steps: how far back a score's influence is remembered.
_MEMORY = 500.0


@struct
class Mixer(Composite):
    # α is the sum of these two.
    priors: Array = work(np.float64, MOST_SCORES)
    shared_weights: Array = table(np.float64, MOST_SCORES)
    covariance: Array = table(np.float64, MOST_SCORES, MOST_SCORES, identity=True)
    # The mean of |score| · stacking weight, over the pairs that were not certain.
    influences: Array = table(np.float64, MOST_SCORES)
    member_scores: Array = work(np.float32, MOST_SCORES)
    direction: Array = work(np.float64, MOST_SCORES)

    @method
    def pair_weights_of(self, first: int, second: int) -> Any:
        return splat(0)

    @method
    def pair_variances_of(self, first: int, second: int) -> Any:
        return splat(0)

    @method
    def step_pair(self, first: int, second: int, step: float, shrink: float) -> None:
        pass

    @method
    def stacking_weights(self, first: int, second: int) -> Any:
        return (
            load(self.priors, 0)
            + load(self.shared_weights, 0)
            + self.pair_weights_of(first, second)
        )

    @method
    def mix(self, first: int, second: int) -> float:
        return total(self.stacking_weights(first, second) * load(self.member_scores, 0))

    @method
    def learn_stacking(self, winner: int, loser: int, weight: float) -> None:
        logit, member_scores, covariance = (
            self.mix(winner, loser),
            self.member_scores,
            self.covariance,
        )
        if not -math.inf < logit < _CERTAIN:
            return
        doubt, said, weight = (
            1 / (1 + math.exp(logit)),
            load(member_scores, 0),
            min(weight, _HEAVIEST),
        )
        direction = kalman.project(covariance, member_scores, _FIRST_VARIANCE, self.direction)
        spread = total((direction + self.pair_variances_of(winner, loser) * said) * said)
        # A gross error has next to no curvature, so its step needs a bound of its own.
        curvature = weight * doubt * max(1 - doubt, 0.25)
        step, shrink = (
            weight * doubt / (1 + curvature * spread),
            curvature / (1 + curvature * spread),
        )

        influence = magnitude(said) * self.stacking_weights(winner, loser) - load(
            self.influences, 0
        )
        store(self.influences, 0, load(self.influences, 0) + influence * (1 / _MEMORY))
        kalman.step_shared(
            self.shared_weights, covariance, self.direction, step, shrink / _FIRST_VARIANCE
        )
        self.step_pair(winner, loser, step, shrink)

    @method
    def loosen(self) -> None:
        kalman.add_noise(self.covariance, _LOOSENING)
