"""AROW (Crammer, Kulesza and Dredze) with a model for each pair."""

from __future__ import annotations

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table
from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.learners.second_order import DiagonalPairs, FullPairs, SecondOrderPairs, damping
from lpc_stream.learners.tied import TiedAROW
from lpc_stream.settings import check_choice, check_positive

# AROW's margins are about 1 where it is sure.
_FIRST_SLOPE = 8


class AROW(Learner):
    """Adaptive regularisation of weights: large steps where unsure, small ones where sure.

    Parameters
    ----------
    covariance
        `"full"`: each pair knows how its dense features vary together. The most accurate on
        tables, at k²d²/2 numbers for k labels and d features. Sparse features get a variance only.
        `"diagonal"`: each pair has a variance for each feature, at k²d numbers.
        `"tied"`: each label has weights and variances, and a pair uses their difference, at 2kd
        numbers. The most accurate on text. An example then moves pairs of other labels too.
    regularization
        The larger, the smaller the steps. An example's weight divides it.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> from lpc_stream import PairwiseClassifier, learners
    >>> model = PairwiseClassifier(learner=learners.AROW(covariance="diagonal"))
    >>> evaluate.progressive_val_score(datasets.ImageSegments(), model, metrics.Accuracy())
    Accuracy: 88.96%
    """

    def __init__(self, covariance: str = "full", *, regularization: float = 1.0) -> None:
        check_choice("covariance", covariance, "full", "diagonal", "tied")
        check_positive("regularization", regularization)
        self.covariance = covariance
        self.regularization = regularization

    def _new_state(self) -> LearnerState:
        if self.covariance == "tied":
            return TiedAROW(regularization=self.regularization)
        state = FullAROW if self.covariance == "full" else DiagonalAROW
        return state(regularization=self.regularization, sure_margin=1)


@method
def hinge_pull(
    self: SecondOrderPairs, margin: float, spread: float, weight: float
) -> tuple[float, float]:
    return 1 - margin, damping(self.regularization, weight)


@struct
class DiagonalAROW(DiagonalPairs):
    slopes: Array = table(np.float32, "pair", initial=_FIRST_SLOPE)
    pull = hinge_pull


@struct
class FullAROW(FullPairs):
    slopes: Array = table(np.float32, "pair", initial=_FIRST_SLOPE)
    pull = hinge_pull
