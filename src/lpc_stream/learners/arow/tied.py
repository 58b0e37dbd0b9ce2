"""AROW with tied weights: margin(a, b) = (uₐ − u_b)·x."""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.sorting import keep_best
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table
from lpc_stream.encoding.row import Row
from lpc_stream.learners.linear.label_models import (
    FIRMNESS,
    FULL_DENSE_LOSS,
    FULL_SPARSE_LOSS,
    SoftmaxModels,
)
from lpc_stream.learners.linear.second_order import damping, shrinking_noise
from lpc_stream.preferences.pairs import PreferencePairs

# How many of a winner's most violated preferences are learned.
_RIVALS = 10


@struct
class TiedAROW(SoftmaxModels):
    slopes: Array = table(np.float32, 1, initial=8)

    @method
    def learn(self, row: Row, preferences: PreferencePairs, weight: float) -> None:
        self.learn_winners(row, preferences, weight, weight)

    @method
    def learn_winners(
        self, row: Row, preferences: PreferencePairs, weight: float, calibration_weight: float
    ) -> None:
        start = 0
        while start < preferences.size:
            winner, stop = preferences.winners[start], start + 1
            while stop < preferences.size and preferences.winners[stop] == winner:
                stop += 1
            losers = preferences.losers[start:stop]
            if preferences.share > 0.5 and not row.is_repeat:
                self.calibrate(row, winner, losers, calibration_weight)
            self.learn_rivals(row, winner, losers, weight)
            start = stop

    @method
    def calibrate(self, row: Row, winner: int, losers: Array, weight: float) -> None:
        self.fit_slope(winner, losers, weight)

    @method
    def learn_rivals(self, row: Row, winner: int, losers: Array, weight: float) -> None:
        """Train a winner against its best-scoring losers, best first. Reorders the losers."""
        for place in range(_best_to_front(losers, self.scores, self.scores[winner] - 1)):
            self.learn_rival(row, winner, losers[place], weight)

    @method
    def inflate_variances(self, row: Row, label: int) -> None:
        """Before a step, a learner that forgets adds to the variances."""

    @method
    def learn_rival(self, row: Row, winner: int, loser: int, weight: float) -> None:
        """A diagonal AROW step on uₐ − u_b, of variance σₐ + σ_b. Keeps the scores current."""
        margin = self.scores[winner] - self.scores[loser]
        if not -math.inf < margin < 1:
            return
        self.inflate_variances(row, winner)
        self.inflate_variances(row, loser)
        winner_spread = self.dense_spread(row, winner) + self.sparse_spread(row, winner)
        loser_spread = self.dense_spread(row, loser) + self.sparse_spread(row, loser)
        spread, noise = winner_spread + loser_spread, damping(self.regularization, weight)
        step = (1 - margin) / (spread + noise / FIRMNESS)
        dense_rate = 1 / (spread + shrinking_noise(noise, 1 - margin, FULL_DENSE_LOSS))
        sparse_rate = 1 / (spread + shrinking_noise(noise, 1 - margin, FULL_SPARSE_LOSS))
        for is_winner in (True, False):
            label, signed_step = winner if is_winner else loser, step if is_winner else -step
            self.step_dense(row, label, signed_step, dense_rate)
            self.step_sparse(row, label, signed_step, sparse_rate)
        self.scores[winner] += step * winner_spread
        self.scores[loser] -= step * loser_spread


@kernel
def _best_to_front(labels: Array, scores: Array, floor: float) -> int:
    """Overwrite the front with the best few labels that score above the floor, and count them."""
    kept = 0
    for index in range(len(labels)):
        kept, floor = keep_best(labels, kept, _RIVALS, floor, labels[index], scores)
    return kept
