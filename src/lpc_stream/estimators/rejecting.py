"""A classifier's task that gives no answer where it is too unsure."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np

from lpc_stream.aggregation.reject_option import ClassRejectOption
from lpc_stream.aggregation.served import CONFIDENCE, IS_GIVEN, WINNER, Note, is_serving
from lpc_stream.aggregation.voting import logit_of
from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.structs import Array
from lpc_stream.engine.task import ANSWER, Task
from lpc_stream.engine.workspace import Workspace
from lpc_stream.learners.base import LearnerState
from lpc_stream.learners.linear import runs
from lpc_stream.preferences.pairs import NOT

_LARGEST_LOGIT = 30.0


@kernel
def _confidence(task: Task, learner: LearnerState, workspace: Workspace) -> float:
    """The winner's log-odds against all the others, from its own pairs."""
    tournament, merges = workspace.tournament, task.merges
    winner, mass, others = tournament.ranking[0], 1.0, math.exp(-_LARGEST_LOGIT)
    for label in tournament.labels[: tournament.size]:
        if label != winner:
            odds = math.exp(min(logit_of(learner, workspace.row, label, winner), _LARGEST_LOGIT))
            is_merged = merges.first_of(label) == merges.first_of(winner)
            mass, others = mass + odds * is_merged, others + odds * (not is_merged)
    return math.log(mass / others)


class Rejecting:
    """Put it before a task among the bases, and declare the field `reject_option`."""

    reject_option: ClassRejectOption
    roles: ClassVar[tuple[str, ...]] = ("record", "correction", "reject_option")

    def __init__(self, precision: float, **rules: Any) -> None:
        super().__init__(reject_option=ClassRejectOption(precision=precision), **rules)  # type: ignore[call-arg]

    def why_unshardable(self) -> str:
        return "a precision is tracked from every pair"

    def cut_in_use(self) -> float | None:
        return self.reject_option.lowest_chance()

    @method
    def is_given(self, note: Note) -> bool:
        return note.labels[IS_GIVEN] > 0

    @method
    def notes_answers(self, learner: LearnerState) -> bool:
        return True

    @method
    def answer(self: Any, learner: LearnerState, workspace: Workspace, top: int) -> int:
        count, note = self.rank_candidates(learner, workspace, top), workspace.note
        if top:
            self.decide(learner, workspace)
        return count * note.labels[IS_GIVEN] if top == ANSWER else count

    @method
    def decide(self: Any, learner: LearnerState, workspace: Workspace) -> None:
        """After a vote: note its winner, and whether that is sure enough to be given."""
        note, confidence = workspace.note, np.float32(_confidence(self, learner, workspace))
        note.labels[WINNER] = workspace.tournament.ranking[0]
        note.numbers[CONFIDENCE] = confidence
        # A model that knows one label has no reason to be sure.
        note.labels[IS_GIVEN] = learner.labels > 1 and self.reject_option.is_sure(confidence)

    @method
    def is_fair_test(self: Any, learner: LearnerState, workspace: Workspace, label: int) -> bool:
        """An example that was not served counts only if none are, and not in a run or as a copy."""
        correction = self.correction
        has_alternated = label < 0 or correction.has_alternated(learner.labels)
        if workspace.note.is_found or not has_alternated:
            return has_alternated
        is_in_run = workspace.row.surprise > runs.UNFAIR_SURPRISE
        is_copy = workspace.row.is_repeat and correction.run() > 1
        return not (is_serving(correction.silence) or is_copy or is_in_run)

    @method
    def begin(
        self: Any, learner: LearnerState, workspace: Workspace, target: Array, weight: float
    ) -> None:
        """A class shows whether the model's answer was right. So does a `Not` of that answer."""
        note, says_enough = workspace.note, learner.labels > 1 and target[0] >= NOT
        if says_enough and self.is_fair_test(learner, workspace, target[0]):
            if not note.is_found:
                workspace.tournament.admit_all(learner.labels)
                self.rank(learner, workspace, 1)
                self.decide(learner, workspace)
            winner = self.merges.first_of(note.labels[WINNER])
            is_named = winner == self.merges.first_of(target[-1])
            if is_named or target[0] != NOT:
                confidence, is_given = note.numbers[CONFIDENCE], note.labels[IS_GIVEN] > 0
                is_wrong, delay = target[0] == NOT or not is_named, note.delay * note.is_found
                self.reject_option.learn(confidence, is_given, is_wrong, note.weigh(weight), delay)
        self.weigh_others(learner, workspace, target, weight)
