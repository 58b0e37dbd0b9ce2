"""Logistic regression for each pair, with second-order steps."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table
from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.learners.linear.second_order import DiagonalPairs, FullPairs, damping
from lpc_stream.settings import check_choice, check_positive

# Beyond this margin a step is too small to matter.
_SURE = 9.0


class Logistic(Learner):
    """A pair's preference is σ(w·x), and it learns by the log loss.

    It keeps a Gaussian belief about w, so it needs no learning rate, and a few passes come near
    the batch optimum.

    Parameters
    ----------
    covariance
        `"full"` or `"diagonal"`, as for `AROW`.
    regularization
        The strength of the L2 penalty: the inverse of the variance that weights have at first.

    Examples
    --------
    >>> from lpc_stream import PairwiseClassifier, learners
    >>> model = PairwiseClassifier(learner=learners.Logistic())
    >>> for _ in range(20):
    ...     model.learn_one({"legs": 4, "kg": 30}, "dog")
    ...     model.learn_one({"legs": 4, "kg": 4}, "cat")
    ...     model.learn_one({"legs": 2, "kg": 2}, "hen")
    >>> model.predict_one({"legs": 4, "kg": 5})
    'cat'
    """

    def __init__(
        self, covariance: Literal["full", "diagonal"] = "full", *, regularization: float = 0.1
    ) -> None:
        check_choice("covariance", covariance, "full", "diagonal")
        check_positive("regularization", regularization)
        self.covariance = covariance
        self.regularization = regularization

    def _new_state(self) -> LearnerState:
        state = FullLogistic if self.covariance == "full" else DiagonalLogistic
        return state(regularization=self.regularization)


@method
def logistic_residual(
    self: FullPairs, pair: int, margin: float, spread: float, weight: float
) -> tuple[float, float]:
    """Match the moments of the belief times σ(margin), by the probit approximation.

    With v the margin's variance, κ = 1/√(1 + πv/8) and p = σ(κ · margin), the mean moves by
    κ(1 − p)Σx, and Σ loses κ²p(1 − p)(Σx)(Σx)ᵀ.
    """
    variance = spread / self.regularization
    inverse_square = 1 + math.pi / 8 * variance
    p = 1 / (1 + math.exp(-max(margin / math.sqrt(inverse_square), -_SURE)))
    noise = self.regularization * (inverse_square / (p * (1 - p)) - variance)
    return math.sqrt(inverse_square) / p, damping(noise, weight)


@method
def sure_margin(self: FullPairs, pair: int, sign: float, weight: float) -> float:
    return _SURE


@method
def unit_slope(self: FullPairs, first: int, second: int) -> float:
    return 1.0


@struct
class FullLogistic(FullPairs):
    slopes: Array = table(np.float32, "pair", initial=1)
    count_example, residual, slope = sure_margin, logistic_residual, unit_slope


@struct
class DiagonalLogistic(DiagonalPairs):
    slopes: Array = table(np.float32, "pair", initial=1)
    count_example, residual, slope = sure_margin, logistic_residual, unit_slope
