"""AROW (Crammer, Kulesza and Dredze) with a model for each pair."""

from __future__ import annotations

import math
from typing import Literal

from lpc_stream.encoding.layout import Layout, Proportions
from lpc_stream.learners.arow.calibrated import CalibratedAROW
from lpc_stream.learners.arow.pairs import FULL_LOSSES, DiagonalAROW, FullAROW
from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.learners.linear.name_evidence import NameEvidence
from lpc_stream.learners.linear.rehearsal import Rehearsal
from lpc_stream.settings import (
    Forgetting,
    check_choice,
    check_count,
    check_forgetting,
    check_positive,
)

# What the numbers weigh together, with those that repeat each other counted as one.
_INDEPENDENT_LENGTH = 1.75
# The default of `rehearsal`, and the terms that one of its rows stands for.
_MOST_ROWS, _ROW_TERMS = 50, 120
_STATES = {"full": FullAROW, "diagonal": DiagonalAROW}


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
        `"auto"`: whichever of them suits the stream and fits in memory.
    regularization
        The larger, the smaller the steps. An example's weight divides it.
    forgetting
        For streams that change: a rate q, added to each variance before a step. `"auto"` runs three
        rates side by side, at three times the cost, and follows the best of late.
    rehearsal
        While one label comes in a run, tied weights rehearse the others from a sample of their
        terms. This is its size for each label, in rows of 120 terms: from 0, for no rehearsal,
        to 50, the default. It has at most 131,072 terms in all. `forgetting` does not rehearse.

    References
    ----------
    - Crammer, Kulesza and Dredze (2009). Adaptive regularization of weight vectors. NIPS.

    Examples
    --------
    >>> from lpc_stream import PairwiseClassifier, learners
    >>> model = PairwiseClassifier(learner=learners.AROW(covariance="diagonal"))
    >>> for _ in range(20):
    ...     model.learn_one({"legs": 4, "kg": 30}, "dog")
    ...     model.learn_one({"legs": 4, "kg": 4}, "cat")
    ...     model.learn_one({"legs": 2, "kg": 2}, "hen")
    >>> model.predict_one({"legs": 4, "kg": 5})
    'cat'
    """

    def __init__(
        self,
        covariance: Literal["full", "diagonal", "tied", "auto"] = "full",
        *,
        regularization: float = 1.0,
        forgetting: Forgetting = None,
        rehearsal: int | None = None,
    ) -> None:
        check_choice("covariance", covariance, "full", "diagonal", "tied", "auto")
        check_positive("regularization", regularization)
        check_forgetting(forgetting)
        if rehearsal is not None:
            check_count("rehearsal", rehearsal, least=0, most=_MOST_ROWS)
        self.covariance = covariance
        self.regularization = regularization
        self.forgetting = forgetting
        self.rehearsal = rehearsal

    def _new_state(self) -> LearnerState:
        fields = {"regularization": self.regularization}
        if self.covariance != "tied":
            fields["full_loss"] = FULL_LOSSES[self.covariance]
        if self.forgetting:
            from lpc_stream.learners.arow.forgetting import forgetful_state

            return forgetful_state(self.covariance, self.forgetting, **fields)
        if self.covariance == "tied":
            rows = _MOST_ROWS if self.rehearsal is None else self.rehearsal
            rehearsal = Rehearsal(rows * _ROW_TERMS)
            return CalibratedAROW(rehearsal=rehearsal, names=NameEvidence(), **fields)
        return _STATES[self.covariance](**fields)

    def _proportions(self, layout: Layout) -> Proportions:
        """A full covariance can tell correlated columns apart, if they weigh enough."""
        proportions = super()._proportions(layout)
        if self.covariance != "full" or not layout.rank:
            return proportions
        numbers = _INDEPENDENT_LENGTH * math.sqrt(layout.width / layout.rank)
        return proportions._replace(numbers=max(numbers, proportions.numbers))
