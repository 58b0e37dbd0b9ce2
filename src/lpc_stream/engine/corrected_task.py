"""A task whose answers get the fast correction, if its learner's weights are slow."""

from __future__ import annotations

from typing import Any, ClassVar

from lpc_stream.aggregation.correction import Correction
from lpc_stream.aggregation.served import SLOW_WINNER
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.engine.task import Task
from lpc_stream.engine.workspace import Workspace
from lpc_stream.learners.base import LearnerState


@struct
class CorrectedTask(Task):
    correction: Correction

    roles: ClassVar[tuple[str, ...]] = ("correction",)

    def __init__(self, **rules: Any) -> None:
        super().__init__(correction=Correction(), **rules)

    @method
    def notes_answers(self, learner: LearnerState) -> bool:
        return learner.is_slow()

    @method
    def leader_of(self, target: Array) -> int:
        """The label that a target puts first, or a negative number."""
        return target[0]

    @method
    def correct(self, learner: LearnerState, workspace: Workspace) -> bool:
        if not learner.is_slow():
            return False
        correction, note = self.correction, workspace.note
        correction.describe(note, workspace.tournament, learner, workspace.row)
        if correction.is_trusted():
            correction.apply(workspace.row, note.labels[SLOW_WINNER], learner.labels)
        return workspace.row.is_corrected

    @method
    def judge(
        self, learner: LearnerState, workspace: Workspace, target: Array, weight: float
    ) -> None:
        label, note = self.leader_of(target), workspace.note
        self.correction.count(label, note, weight)
        if learner.is_slow() and note.is_found and label >= 0:
            self.correction.follow(note.labels[SLOW_WINNER], label, learner.labels)

    @method
    def judge_round(self, learner: LearnerState, workspace: Workspace) -> None:
        note, correction = workspace.note, self.correction
        if learner.is_slow() and note.is_found and correction.has_alternated(learner.labels):
            correction.learn(note, workspace.preferences)
