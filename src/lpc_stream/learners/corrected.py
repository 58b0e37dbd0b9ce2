"""Pairs with correcting classifiers: a second model for each learns whether the class is in it."""

from __future__ import annotations

from typing import Any, Literal

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.encoding.row import Row
from lpc_stream.learners.base import Composite, Learner, LearnerState, composed
from lpc_stream.learners.linear.pair_models import pair_index
from lpc_stream.learners.logistic import Logistic
from lpc_stream.preferences.pairs import PreferencePairs


class CorrectedLogistic(Learner):
    """The settings that `CompetenceClassifier` chooses for itself."""

    def __init__(self, covariance: Literal["full", "diagonal"], *, regularization: float) -> None:
        self.covariance = covariance
        self.regularization = regularization

    def _new_state(self) -> LearnerState:
        each = Logistic(self.covariance, regularization=self.regularization)
        return composed(Corrected, voter=each._new_state(), corrector=each._new_state())


@struct
class Corrected(Composite):
    """Its members are a `voter` and a `corrector`."""

    @method
    def margin(self, row: Row, first: int, second: int) -> float:
        return self.voter.margin(row, first, second)

    @method
    def slope(self, first: int, second: int) -> float:
        return 1.0

    @method
    def competence(self, row: Row, first: int, second: int) -> float:
        """The log-odds that the class is one of these two."""
        return self.corrector.pair_margin(row, pair_index(first, second))

    @method
    def learn(self, row: Row, preferences: PreferencePairs, weight: float) -> None:
        """The preferences must be those of a class. Every corrector learns from it, at k²."""
        truth, corrector = preferences.winners[0], self.corrector
        self.voter.learn(row, preferences, weight)
        for later in range(self.labels + 1):
            for earlier in range(later):
                pair, sign = pair_index(earlier, later), 1.0 if truth in (earlier, later) else -1.0
                corrector.learn_pair(
                    row, pair, sign, sign * corrector.pair_margin(row, pair), weight
                )

    def weights_of(self, first: int, second: int, slots: Any = slice(None)) -> tuple[Array, Array]:
        voter: Any = self.voter
        return voter.weights_of(first, second, slots)
