"""AROW (Crammer, Kulesza and Dredze) with a model for each pair."""

from __future__ import annotations

from lpc_stream.learners.arow_pairs import DiagonalAROW, FullAROW
from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.learners.tied import TiedAROW
from lpc_stream.settings import check_choice, check_forgetting, check_positive

_STATES = {"full": FullAROW, "diagonal": DiagonalAROW, "tied": TiedAROW}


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
        `"auto"`: chosen as the default learner does, which is how to give that the other arguments.
    regularization
        The larger, the smaller the steps. An example's weight divides it.
    forgetting
        For streams that change: a rate q, added to each variance before a step. `"auto"` runs three
        rates side by side, at three times the cost, and follows the best of late.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> from lpc_stream import PairwiseClassifier, learners
    >>> model = PairwiseClassifier(learner=learners.AROW(covariance="diagonal"))
    >>> evaluate.progressive_val_score(datasets.ImageSegments(), model, metrics.Accuracy())
    Accuracy: 88.96%
    """

    def __init__(
        self,
        covariance: str = "full",
        *,
        regularization: float = 1.0,
        forgetting: float | str | None = None,
    ) -> None:
        check_choice("covariance", covariance, "full", "diagonal", "tied", "auto")
        check_positive("regularization", regularization)
        check_forgetting(forgetting)
        self.covariance = covariance
        self.regularization = regularization
        self.forgetting = forgetting

    def _new_state(self) -> LearnerState:
        fields = {"regularization": self.regularization}
        fields |= {} if self.covariance == "tied" else {"sure_margin": 1}
        if self.forgetting:
            from lpc_stream.learners.forgetting import forgetful_state

            return forgetful_state(self.covariance, self.forgetting, **fields)
        return _STATES[self.covariance](**fields)
