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
from lpc_stream.learners.linear.calibration import MEMORY, chance_of

MOST_SCORES = LANES
# δ's prior variance. With more, pairs differ sooner, and those with few examples are noisier.
FIRST_PAIR_VARIANCE = 0.02
# α's prior variance, which is the unit of `covariance`; and what each example adds to that. With
# more, the blend turns sooner to a member that has become better, and is noisier.
_FIRST_VARIANCE, _PROCESS_NOISE = 0.05, 1e-4
# A pair that is right by these log-odds is not worth the time of a step.
_CERTAIN = 6.0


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
        logit, said = self.mix(winner, loser), load(self.member_scores, 0)
        if not -math.inf < logit < _CERTAIN:
            return
        covariance, direction = self.covariance, self.direction
        shared = kalman.project(covariance, self.member_scores, _FIRST_VARIANCE, direction)
        spread = total((shared + self.pair_variances_of(winner, loser) * said) * said)
        step, shrink = kalman.step_sizes(1, chance_of(logit), weight, spread)

        influence = magnitude(said) * self.stacking_weights(winner, loser)
        usual = load(self.influences, 0)
        store(self.influences, 0, usual + (influence - usual) * (1 / MEMORY))
        weights = self.shared_weights
        kalman.step_shared(weights, covariance, direction, step, shrink / _FIRST_VARIANCE)
        self.step_pair(winner, loser, step, shrink)

    @method
    def inflate_variances(self) -> None:
        kalman.add_noise(self.covariance, _PROCESS_NOISE)
