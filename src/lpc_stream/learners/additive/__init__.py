"""The default learner on tables: each pair is a logistic filter over a curve for each number."""

from __future__ import annotations

from typing import Literal

from lpc_stream.encoding.layout import Layout, Proportions
from lpc_stream.learners.additive.covariances import DiagonalFilter, FullFilter, StraightFilter
from lpc_stream.learners.additive.curves import Curves, Lines
from lpc_stream.learners.additive.frame import Frame
from lpc_stream.learners.arow import AROW
from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.settings import check_choice


class AdditiveLogistic(Learner):
    """A pair's log-odds is the sum of a curve for each number and a weight for all else.

    It keeps a Gaussian belief about its weights, so it needs no learning rate. A pair's
    mistakes make it less sure again, so it follows a change. While its labels come in long runs,
    it learns by least squares, which depends less on their order.

    Parameters
    ----------
    covariance
        `"full"` or `"diagonal"`, as for `AROW`.
    curves
        Whether numbers get curves, or only straight lines. A curve takes 128 bytes for each pair.
        A full covariance always has them, as it is larger still.

    References
    ----------
    - Hastie and Tibshirani (1986). Generalized additive models. Statistical Science 1(3), 297-310.
    - The test for a change: Page (1954). Continuous inspection schemes. Biometrika 41, 100-115.

    Examples
    --------
    >>> from lpc_stream import PairwiseClassifier, learners
    >>> model = PairwiseClassifier(learner=learners.AdditiveLogistic())
    >>> for _ in range(40):
    ...     model.learn_one({"heat": 0}, "indoors")
    ...     model.learn_one({"heat": 20}, "outdoors")
    ...     model.learn_one({"heat": 40}, "indoors")
    >>> [model.predict_one({"heat": heat}) for heat in (0, 20, 40)]
    ['indoors', 'outdoors', 'indoors']
    """

    def __init__(
        self, covariance: Literal["full", "diagonal"] = "full", *, curves: bool = True
    ) -> None:
        check_choice("covariance", covariance, "full", "diagonal")
        check_choice("curves", curves, True, False)
        if covariance == "full" and not curves:
            raise ValueError("a full covariance always has curves; for lines alone, use Logistic()")
        self.covariance = covariance
        self.curves = curves

    def _new_state(self) -> LearnerState:
        if self.covariance == "full":
            return FullFilter(frame=Frame(number=2.7, category=1), curves=Curves())
        # A diagonal covariance counts columns that repeat each other as new evidence.
        frame = Frame(number=2, category=0.5)
        if self.curves:
            return DiagonalFilter(frame=frame, curves=Curves())
        return StraightFilter(frame=frame, curves=Lines())

    def _proportions(self, layout: Layout) -> Proportions:
        """The frame multiplies them, so a blend's other members get rows that suit them too."""
        return AROW(self.covariance)._proportions(layout)
