"""The Plackett-Luce likelihood, learned online: each label has the strength exp(uᵢ·x).

A ranking is a series of choices, each by the softmax over the labels still unplaced. A class is
one such choice. So the preferences of one winner are read here as one choice.
"""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import LANES, store
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table, work
from lpc_stream.encoding.row import Row
from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.learners.linear.label_models import SoftmaxModels
from lpc_stream.learners.linear.second_order import damping, project, step_with_root
from lpc_stream.preferences.pairs import PreferencePairs

# A label that is so far behind is not worth an exponential.
_NEGLIGIBLE_LOGIT = -10.0
# The slope settles, so that the strengths come near their maximum likelihood.
_SETTLING = 0.08
# A label with less to learn than this is left alone, and most labels mostly are.
_LEAST_GRADIENT = 0.01
# The curvature of early, unsure scores would stop the weights short of the optimum.
_CURVATURE_SHARE = 0.5
# In a label's score.
_LONGEST_STEP = 5.0


class PlackettLuce(Learner):
    """The settings that the Plackett-Luce estimators choose for themselves."""

    def __init__(self, covariance: str, *, regularization: float) -> None:
        self.covariance = covariance
        self.regularization = regularization

    def _new_state(self) -> LearnerState:
        state = FullStrengths if self.covariance == "full" else Strengths
        return state(regularization=self.regularization)


@struct
class Strengths(SoftmaxModels):
    """Each label takes a Newton step of its own, as in an extended Kalman filter."""

    # Each word is a small part of its row, so its weights must be free to grow larger.
    sparse_variances: Array = table(np.float32, "sparse", "label", initial=10, for_learning=True)
    # That freedom lets them fit noise, so the probabilities have a slope of their own.
    slopes: Array = table(np.float32, 1, initial=1)

    @method
    def begin(self, row: Row) -> None:
        for labels in range(0, self.labels + 1, LANES):
            store(self.steps, labels, 0)
            store(self.rates, labels, 0)

    @method
    def learn(self, row: Row, preferences: PreferencePairs, weight: float) -> None:
        """Add a choice's gradient to `steps`, and its curvature to `rates`."""
        if not preferences.size:
            return
        winner, losers = preferences.winners[0], preferences.losers[: preferences.size]
        scores, strengths = self.scores, self.spreads
        self.fit_slope(winner, losers, weight, _SETTLING)
        best = scores[winner]
        for loser in losers:
            best = max(best, scores[loser])
        mass = strengths[winner] = math.exp(scores[winner] - best)
        for loser in losers:
            logit = scores[loser] - best
            strengths[loser] = math.exp(logit) if logit > _NEGLIGIBLE_LOGIT else 0.0
            mass += strengths[loser]
        for place in range(len(losers) + 1):
            label = losers[place - 1] if place else winner
            p = strengths[label] / mass
            self.steps[label] += preferences.share * ((label == winner) - p)
            self.rates[label] += preferences.share * p * (1 - p)

    @method
    def finish(self, row: Row, weight: float) -> None:
        for label in range(self.labels + 1):
            gradient, curvature = self.steps[label], self.rates[label]
            if abs(gradient) + curvature > _LEAST_GRADIENT:
                self.step_label(
                    row, label, gradient, max(_CURVATURE_SHARE * curvature, 1e-6), weight
                )

    @method
    def step_label(
        self, row: Row, label: int, gradient: float, curvature: float, weight: float
    ) -> None:
        dense_spread, sparse_spread = self.dense_spread(row, label), self.sparse_spread(row, label)
        # A gross error has next to no curvature, so its step needs a bound of its own.
        resistance = max(curvature, abs(gradient) / _LONGEST_STEP) * (dense_spread + sparse_spread)
        step = gradient / (damping(self.regularization, weight) + resistance)
        rest = sparse_spread + damping(self.regularization / curvature, weight)
        beta = 1 / (dense_spread + rest)
        self.step_dense(row, label, step, beta, rest)
        self.step_sparse(row, label, step, beta)


@struct
class FullStrengths(Strengths):
    roots: Array = table(np.float32, "label", "dense", "dense", identity=True, for_learning=True)
    projection: Array = work(np.float32, "dense")

    @method
    def dense_spread(self, row: Row, label: int) -> float:
        return project(self.roots, label, row, self.projection)

    @method
    def step_dense(self, row: Row, label: int, step: float, beta: float, rest: float = 0.0) -> None:
        weights = self.dense_weights[: row.dense_size, label]
        step_with_root(self.roots, label, weights, self.projection, step, beta, rest)

    def diagonals(self) -> Array:
        return np.einsum("lij,lij->il", self.roots, self.roots)
