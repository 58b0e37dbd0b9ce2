"""Ratings that depend on the example: each label's standing, and a linear model of the rest."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import LANES, load, store
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table, work
from lpc_stream.encoding.row import Row
from lpc_stream.learners.linear import kalman
from lpc_stream.learners.linear.calibration import chance_of
from lpc_stream.learners.linear.label_models import LabelModels
from lpc_stream.learners.ratings.standings import (
    Standings,
    filter_step,
    moderation,
)
from lpc_stream.preferences.rankings import pair_share

# The prior of the features' stacking weight. It is wide, as they may say nothing.
_FIRST_TRUST, _FIRST_TRUST_VARIANCE = 0.8, 0.25
# A stacking weight never settles quite, as the model that it weighs goes on learning.
_LEAST_TRUST_VARIANCE = 1e-4


@kernel
def step_trust(
    trusts: Array, variances: Array, at: int, logit: float, lever: float, outcome: float, w: float
) -> None:
    """A Newton step on the weight, from 0 to 1, with which `lever` is part of `logit`."""
    variance = float(variances[at])
    if math.isfinite(w * lever * lever):
        step, shrink = kalman.step_sizes(outcome, chance_of(logit), w, variance * lever * lever)
        trusts[at] = min(max(trusts[at] + step * variance * lever, 0.0), 1.0)
        variances[at] = max(variance - shrink * (variance * lever) ** 2, _LEAST_TRUST_VARIANCE)


@struct
class Ratings(LabelModels):
    """A rating is standing + trust · u·x. The trust is learned, so idle features do no harm."""

    standings: Standings
    # An export needs them too, for its probabilities.
    dense_variances: Array = table(np.float32, "dense", "label", initial=0.25)
    sparse_variances: Array = table(np.float32, "sparse", "label", initial=4)
    trusts: Array = table(np.float64, 1, initial=_FIRST_TRUST)
    trust_variances: Array = table(np.float64, 1, initial=_FIRST_TRUST_VARIANCE, for_learning=True)

    # For the row at hand, as they were before it was learned.
    has_features: bool
    trust: float
    ratings: Array = work(np.float64, "label")

    roles: ClassVar = ("standings",)

    def __init__(self) -> None:
        self.standings = Standings()

    @method
    def prepare(self, row: Row) -> None:
        """`scores` and `spreads` are the mean and the variance of each label's u·x."""
        self.has_features, self.trust = row.dense_size > 1 or row.sparse_size > 0, self.trusts[0]
        for at in range(0, self.columns(), LANES):
            store(self.scores, at, 0)
            store(self.spreads, at, 0)
        if self.has_features:
            self.score(row)
            for slot in range(row.dense_size):
                self.add_spreads(self.dense_variances[slot], row.dense[slot])
            for entry in range(row.sparse_size):
                self.add_spreads(self.sparse_variances[row.slots[entry]], row.sparse[entry])
        for label in range(self.columns()):
            shift = self.trust * self.scores[label]
            self.ratings[label] = self.standings.means[label] + (shift if shift == shift else 0.0)

    @method
    def add_spreads(self, variances: Array, value: float) -> None:
        for at in range(0, self.columns() if value else 0, LANES):
            store(self.spreads, at, load(self.spreads, at) + value * value * load(variances, at))

    @method
    def pair_moderation(self, first: int, second: int) -> float:
        spread = self.trust**2 * (self.spreads[first] + self.spreads[second])
        return moderation(self.standings.variance(first, second, self.labels) + spread)

    @method
    def label_moderation(self, label: int) -> float:
        """As if its rival were as uncertain as it is."""
        spread = self.trust**2 * self.spreads[label]
        return moderation(2 * (self.standings.relative_variance(label, self.labels) + spread))

    @method
    def begin(self, row: Row) -> None:
        """`steps` and `rates` gather how far each u·x has moved, and the variance it has lost."""
        self.standings.begin(self.labels)
        for at in range(0, self.columns() if self.has_features else 0, LANES):
            store(self.steps, at, 0)
            store(self.rates, at, 0)

    @method
    def observe(
        self, first: int, second: int, outcome: float, weight: float, compared: int
    ) -> None:
        if self.has_features:
            self.observe_features(first, second, outcome, weight * pair_share(compared))
        self.standings.observe(first, second, outcome, weight, compared, self.labels)

    @method
    def observe_features(self, first: int, second: int, outcome: float, weight: float) -> None:
        scores, spreads, moves, lost = self.scores, self.spreads, self.steps, self.rates
        lever, rated = scores[first] - scores[second], self.ratings[first] - self.ratings[second]
        one, other = spreads[first] - lost[first], spreads[second] - lost[second]
        margin = rated + (1 - self.trust) * lever + moves[first] - moves[second]
        if not math.isfinite(margin + one + other):
            return
        step_trust(self.trusts, self.trust_variances, 0, rated, lever, outcome, weight)
        _, step, information = filter_step(margin, one + other, outcome, weight)
        shrink = information / (1 + information * (one + other))
        moves[first], moves[second] = moves[first] + step * one, moves[second] - step * other
        lost[first] += shrink * one * one
        lost[second] += shrink * other * other

    @method
    def finish(self, row: Row, weight: float) -> None:
        for label in range(self.labels if self.has_features else 0):
            if self.steps[label] or self.rates[label]:
                spread = float(self.spreads[label])
                step, shrink = self.steps[label] / spread, self.rates[label] / spread**2
                self.step_dense(row, label, step, shrink)
                self.step_sparse(row, label, step, shrink)
