"""One rating for each label, whatever the features: a Bradley-Terry model under a Kalman filter."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import LANES, load, store
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import JOINT_LABELS, Shape, Tables, table, work
from lpc_stream.learners.linear.calibration import chance_of
from lpc_stream.preferences.rankings import pair_share

# The variances that a game may add to a rating, and the loss in nats that each starts with.
_DRIFTS, _HANDICAPS = (0.0, 0.0005, 0.002, 0.008), (0.0, 3.0, 3.0, 3.0)
# A rate that is so far behind can still catch up when the stream changes.
_FURTHEST_BEHIND = 20.0
# No one result moves a log-odds by more.
_LONGEST_STEP = 8.0


@kernel
def moderation(variance: float) -> float:
    """σ(moderation · m) is about the mean of σ over a Gaussian of mean m."""
    return 1 / math.sqrt(1 + math.pi / 8 * max(variance, 0.0))


@kernel
def filter_step(
    margin: float, variance: float, outcome: float, weight: float
) -> tuple[float, float, float]:
    """The predicted chance, the factor of Σx in the mean's step, and the result's information."""
    factor = moderation(variance)
    chance = chance_of(factor * margin)
    error, information = weight * (outcome - chance), weight * factor * chance * (1 - chance)
    resistance = max(information, abs(error) / _LONGEST_STEP)
    return chance, error / (1 + resistance * variance), information


@struct
class Drift(Tables):
    """How fast skills move. A small filter runs at each rate, and their losses weigh the rates."""

    means: Array = table(np.float64, "label", len(_DRIFTS), for_learning=True)
    variances: Array = table(np.float64, "label", len(_DRIFTS), initial=1, for_learning=True)
    losses: Array = table(np.float64, len(_DRIFTS), for_learning=True)

    @method
    def rate(self) -> float:
        summed = mass = 0.0
        for at in range(len(_DRIFTS)):
            odds = math.exp(-self.losses[at] - _HANDICAPS[at])
            summed, mass = summed + odds * _DRIFTS[at], mass + odds
        return summed / mass

    @method
    def observe(self, first: int, second: int, outcome: float, weight: float) -> None:
        means, variances, losses, least = self.means, self.variances, self.losses, math.inf
        for at in range(len(_DRIFTS)):
            one, other = variances[first, at] + _DRIFTS[at], variances[second, at] + _DRIFTS[at]
            margin = means[first, at] - means[second, at]
            chance, step, information = filter_step(margin, one + other, outcome, weight)
            shrink = information / (1 + information * (one + other))
            means[first, at] += step * one
            means[second, at] -= step * other
            variances[first, at] = one - shrink * one * one
            variances[second, at] = other - shrink * other * other
            fit = outcome * math.log(chance) + (1 - outcome) * math.log(1 - chance)
            losses[at] -= min(weight, 1.0) * fit
            least = min(least, losses[at])
        for at in range(len(_DRIFTS)):
            losses[at] = min(losses[at] - least, _FURTHEST_BEHIND)


@struct
class Standings(Tables):
    """It has a full covariance until the labels reach `JOINT_LABELS`, and then variances alone."""

    drift: Drift
    means: Array = table(np.float64, "label")
    variances: Array = table(np.float64, "label", initial=1)
    covariance: Array = table(np.float64, "joint", "joint", identity=True)
    is_diagonal: Array = table(np.bool_, 1)
    comparisons: Array = table(np.int64, "label")
    examples: Array = table(np.int64, 1)
    latest_examples: Array = table(np.int64, "label", for_learning=True)
    direction: Array = work(np.float64, "joint")

    roles: ClassVar = ("drift",)

    def __init__(self) -> None:
        self.drift = Drift()

    @method
    def is_joint(self, labels: int) -> bool:
        return labels < JOINT_LABELS and not self.is_diagonal[0]

    @method
    def variance(self, first: int, second: int, labels: int) -> float:
        """Of the difference of two ratings."""
        shared = self.covariance[first, second] if self.is_joint(labels) else 0.0
        return max(self.variances[first] + self.variances[second] - 2 * shared, 0.0)

    @method
    def relative_variance(self, label: int, labels: int) -> float:
        """Less the part that all ratings share, which no comparison can tell."""
        return self.variances[label] - (1 / max(labels, 1) if self.is_joint(labels) else 0.0)

    @method
    def begin(self, labels: int) -> None:
        self.examples[0] += 1
        self.is_diagonal[0] = not self.is_joint(labels)

    @method
    def enter(self, label: int, labels: int) -> None:
        self.comparisons[label] += 1
        if self.latest_examples[label] != self.examples[0]:
            self.latest_examples[label] = self.examples[0]
            self.variances[label] += self.drift.rate()
            if self.is_joint(labels):
                self.covariance[label, label] = self.variances[label]

    @method
    def observe(
        self, first: int, second: int, outcome: float, weight: float, compared: int, labels: int
    ) -> None:
        """One pair of an example that compares so many labels."""
        self.enter(first, labels)
        self.enter(second, labels)
        # The pairs of a long ranking take turns at the costly parts.
        turn, turns = first + second + self.examples[0], max(compared // 3, 1)
        if turn % (compared - 1) == 0:
            self.drift.observe(first, second, outcome, weight)
        means, variances, covariance = self.means, self.variances, self.covariance
        variance = self.variance(first, second, labels)
        _, step, information = filter_step(
            means[first] - means[second], variance, outcome, weight * pair_share(compared)
        )
        information *= turns if turn % turns == 0 else 0
        shrink, direction = information / (1 + information * variance), self.direction
        if not self.is_joint(labels):
            for label, sign in ((first, 1), (second, -1)):
                means[label] += sign * step * variances[label]
                variances[label] -= shrink * variances[label] ** 2
            return
        for at in range(0, labels, LANES):
            store(direction, at, load(covariance, (first, at)) - load(covariance, (second, at)))
            store(means, at, load(means, at) + step * load(direction, at))
        for label in range(labels if shrink else 0):
            for at in range(0, labels, LANES):
                # In this order the matrix stays exactly symmetric.
                explained = load(direction, at) * direction[label] * shrink
                store(covariance, (label, at), load(covariance, (label, at)) - explained)
            variances[label] = covariance[label, label]

    def compact(self, axis: str, kept: Array, capacity: Shape | None = None) -> None:
        super().compact(axis, kept, capacity)
        if axis == "label":
            self.is_diagonal = self.is_diagonal | (len(kept) >= JOINT_LABELS)
            super().compact("joint", kept[kept < JOINT_LABELS], capacity)

    def covariances(self, first: Array, second: Array, labels: int) -> Array:
        if self.is_joint(labels):
            return self.covariance[first, second]
        return self.variances[first] * (first == second)

    def centred_variances(self, among: Array, labels: int) -> Array:
        """Of each of these ratings less their mean."""
        if self.is_joint(labels):
            with_mean = self.covariance[np.ix_(among, among)].mean(axis=1)
        else:
            with_mean = self.variances[among] / len(among)
        return np.maximum(self.variances[among] - 2 * with_mean + with_mean.mean(), 0)
