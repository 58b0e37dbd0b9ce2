"""AROW with tied weights: margin(a, b) = (uₐ − u_b)·x."""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table
from lpc_stream.encoding.row import Row
from lpc_stream.learners.calibration import CERTAIN, step_slope
from lpc_stream.learners.label_models import LabelModels
from lpc_stream.learners.second_order import damping
from lpc_stream.preferences.pairs import PreferencePairs

# How many of a winner's most violated preferences are learned.
_RIVALS = 10


@struct
class TiedAROW(LabelModels):
    slopes: Array = table(np.float32, 1, initial=8)
    evidence: Array = table(np.float32, 1, initial=1)

    @method
    def slope(self, first: int, second: int) -> float:
        return self.slopes[0]

    @method
    def learn(self, row: Row, preferences: PreferencePairs, weight: float) -> None:
        """Train each winner against its best-scoring losers, best first. Reorders the losers."""
        start = 0
        while start < preferences.size:
            winner, stop = preferences.winners[start], start + 1
            while stop < preferences.size and preferences.winners[stop] == winner:
                stop += 1
            losers = preferences.losers[start:stop]
            self.calibrate(row, winner, losers, weight)
            for place in range(_best_to_front(losers, self.scores, self.scores[winner] - 1)):
                self.learn_rival(row, winner, losers[place], weight)
            start = stop

    @method
    def calibrate(self, row: Row, winner: int, losers: Array, weight: float) -> None:
        """Fit the one slope to the softmax that coupling makes of these margins."""
        scores, slope = self.scores, self.slopes[0]
        best = scores[winner]
        for loser in losers:
            best = max(best, scores[loser])
        own = float(slope * (scores[winner] - best))
        mass = math.exp(own)
        first_moment, second_moment = mass * own, mass * own * own
        for loser in losers:
            logit = slope * (scores[loser] - best)
            if logit > -CERTAIN:
                odds = math.exp(logit)
                mass += odds
                first_moment += odds * logit
                second_moment += odds * logit * logit
        mean = first_moment / mass
        variance = max(second_moment / mass - mean * mean, 0.0)
        step_slope(self.slopes, self.evidence, 0, weight * (own - mean), weight * variance)

    @method
    def loosen(self, row: Row, label: int) -> None:
        """Before a step, a learner that forgets adds to the variances."""

    @method
    def learn_rival(self, row: Row, winner: int, loser: int, weight: float) -> None:
        """A diagonal AROW step on uₐ − u_b, of variance σₐ + σ_b. Keeps the scores current."""
        margin = self.margin(row, winner, loser)
        if not -math.inf < margin < 1:
            return
        self.loosen(row, winner)
        self.loosen(row, loser)
        winner_spread = self.dense_spread(row, winner) + self.sparse_spread(row, winner)
        loser_spread = self.dense_spread(row, loser) + self.sparse_spread(row, loser)
        beta = 1 / (winner_spread + loser_spread + damping(self.regularization, weight))
        step = (1 - margin) * beta
        for label, own_step in ((winner, step), (loser, -step)):
            self.step_dense(row, label, own_step, beta)
            self.step_sparse(row, label, own_step, beta)
        self.scores[winner] += step * winner_spread
        self.scores[loser] -= step * loser_spread


@kernel
def _best_to_front(labels: Array, scores: Array, floor: float) -> int:
    """Overwrite the front with the best few labels that score above the floor, and count them."""
    kept = 0
    for index in range(len(labels)):
        label = labels[index]
        if scores[label] > floor:
            place = min(kept, _RIVALS - 1)
            while place > 0 and scores[labels[place - 1]] < scores[label]:
                labels[place] = labels[place - 1]
                place -= 1
            labels[place] = label
            kept = min(kept + 1, _RIVALS)
            if kept == _RIVALS:
                floor = scores[labels[kept - 1]]
    return kept
