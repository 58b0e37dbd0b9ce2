"""How a task wires the three steps together."""

from __future__ import annotations

from lpc_stream.aggregation.voting import Voting
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.estimators.scratch import Scratch
from lpc_stream.learners.base import LearnerState
from lpc_stream.preferences.pairs import PreferencePairs


@struct
class Steps(Voting):
    """A task's rules, and whatever it learns besides the pairs. A target is its codes."""

    @method
    def rounds(self, target: Array, labels: int) -> int:
        """Preferences come in rounds, so that scratch space need not hold k² of them."""
        return 1

    @method
    def prefer(self, preferences: PreferencePairs, target: Array, turn: int, labels: int) -> None:
        """Step 1: the preferences of one round."""
        raise NotImplementedError

    @method
    def observe(self, learner: LearnerState, scratch: Scratch, weight: float) -> None:
        """See a round's preferences, before the learner does."""

    @method
    def rank(self, learner: LearnerState, scratch: Scratch, top: int) -> None:
        """Step 3: put the best of the seated labels in the tournament's ranking."""
        scratch.tournament.rank(self, learner, scratch.row, top)

    @method
    def score(self, learner: LearnerState, scratch: Scratch) -> None:
        """After `rank`: put a number for each seated label in the coupling's probabilities."""
        raise NotImplementedError

    @method
    def needs_relation(self, learner: LearnerState, scoring: bool) -> bool:
        """Whether an answer asks every pair, into the scratch space's relation."""
        return scoring and not learner.is_transitive()
