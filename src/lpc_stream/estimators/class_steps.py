"""The steps of classification: a class beats the rest, the pairs vote, and coupling follows."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from lpc_stream.aggregation import adaptive
from lpc_stream.aggregation.orderings import rank_by_dag
from lpc_stream.aggregation.voting import logit_of
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table
from lpc_stream.encoding.row import Row
from lpc_stream.estimators.scratch import Scratch
from lpc_stream.estimators.steps import Steps
from lpc_stream.learners.base import LearnerState
from lpc_stream.learners.pair_models import pair_index
from lpc_stream.preferences.classes import prefer_class, prefer_weakly
from lpc_stream.preferences.pairs import PreferencePairs


@struct
class ClassSteps(Steps):
    uses_hastie: bool
    matches_vote: bool
    # How many examples each class has had.
    counts: Array = table(np.float64, "label")

    @method
    def prefer(self, preferences: PreferencePairs, target: Array, turn: int, labels: int) -> None:
        if target[0] >= 0:
            self.counts[target[0]] += 1
            prefer_class(preferences, target[0], labels)
        else:
            prefer_weakly(preferences, target, labels)

    @method
    def score(self, learner: LearnerState, scratch: Scratch) -> None:
        coupling, tournament = scratch.coupling, scratch.tournament
        if learner.is_transitive():
            coupling.softmax(tournament, learner, scratch.row)
        else:
            scratch.relation.ask_all(tournament, learner, scratch.row)
            if self.uses_hastie:
                coupling.hastie(tournament, scratch.relation, self.counts)
            else:
                coupling.wu(tournament, scratch.relation)
        if self.matches_vote:
            coupling.favour(tournament)


@struct
class AdaptiveSteps(ClassSteps):
    reliabilities: Array = table(np.float32, "pair", initial=adaptive.FIRST_RELIABILITY)
    evidence: Array = table(np.float32, "pair", initial=1)

    reads_other_pairs: ClassVar[bool] = True

    @method
    def votes_lost(
        self, learner: LearnerState, row: Row, first: int, second: int
    ) -> tuple[int, int]:
        logit = logit_of(learner, row, first, second)
        return adaptive.adaptive_losses(self.reliabilities[pair_index(first, second)], logit)

    @method
    def observe(self, learner: LearnerState, scratch: Scratch, weight: float) -> None:
        row, preferences = scratch.row, scratch.preferences
        adaptive.learn_reliability(
            self.reliabilities, self.evidence, learner, row, preferences, weight
        )


@struct
class DagSteps(ClassSteps):
    @method
    def rank(self, learner: LearnerState, scratch: Scratch, top: int) -> None:
        rank_by_dag(scratch.tournament, learner, scratch.row, top)
