"""How far to trust each opinion of a pair: margin = Σ (α + δ) · opinion.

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

MOST_OPINIONS = LANES
FIRST_PAIR_VARIANCE = 0.02
# α's variance at first, which is the unit of `covariance`; and what each example adds to that.
_FIRST_VARIANCE, _LOOSENING = 0.05, 1e-4
_CERTAIN = 6.0
_HEAVIEST = 1000.0
# In steps: how far back an opinion's influence is remembered.
_MEMORY = 500.0


@struct
class Mixer(Composite):
    # α is the sum of these two.
    priors: Array = work(np.float64, MOST_OPINIONS)
    trusts: Array = table(np.float64, MOST_OPINIONS)
    covariance: Array = table(np.float64, MOST_OPINIONS, MOST_OPINIONS, identity=True)
    # The mean of |opinion| · trust, over the pairs that were not certain.
    influences: Array = table(np.float64, MOST_OPINIONS)
    opinions: Array = work(np.float32, MOST_OPINIONS)
    direction: Array = work(np.float64, MOST_OPINIONS)

    @method
    def own_trusts(self, first: int, second: int) -> Any:
        return splat(0)

    @method
    def own_variances(self, first: int, second: int) -> Any:
        return splat(0)

    @method
    def step_own(self, first: int, second: int, step: float, shrink: float) -> None:
        pass

    @method
    def trusts_of(self, first: int, second: int) -> Any:
        return load(self.priors, 0) + load(self.trusts, 0) + self.own_trusts(first, second)

    @method
    def mix(self, first: int, second: int) -> float:
        return total(self.trusts_of(first, second) * load(self.opinions, 0))

    @method
    def learn_trust(self, winner: int, loser: int, weight: float) -> None:
        logit, opinions, covariance = self.mix(winner, loser), self.opinions, self.covariance
        if not -math.inf < logit < _CERTAIN:
            return
        doubt, said, weight = 1 / (1 + math.exp(logit)), load(opinions, 0), min(weight, _HEAVIEST)
        direction = kalman.project(covariance, opinions, _FIRST_VARIANCE, self.direction)
        spread = total((direction + self.own_variances(winner, loser) * said) * said)
        # A gross error has next to no curvature, so its step needs a bound of its own.
        curvature = weight * doubt * max(1 - doubt, 0.25)
        step, shrink = (
            weight * doubt / (1 + curvature * spread),
            curvature / (1 + curvature * spread),
        )

        influence = magnitude(said) * self.trusts_of(winner, loser) - load(self.influences, 0)
        store(self.influences, 0, load(self.influences, 0) + influence * (1 / _MEMORY))
        kalman.step_shared(self.trusts, covariance, self.direction, step, shrink / _FIRST_VARIANCE)
        self.step_own(winner, loser, step, shrink)

    @method
    def loosen(self) -> None:
        kalman.add_noise(self.covariance, _LOOSENING)
