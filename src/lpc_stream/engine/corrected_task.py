"""A task whose answers get the fast correction, if its learner's weights are slow."""

from __future__ import annotations

from typing import Any, ClassVar

from lpc_stream.aggregation.correction import Correction
from lpc_stream.aggregation.served import IS_GIVEN, LIKELIEST, SLOW_WINNER, WINNER, Note
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.engine.task import Task
from lpc_stream.engine.workspace import Workspace
from lpc_stream.learners.base import LearnerState
from lpc_stream.preferences.pairs import NOT


@struct
class CorrectedTask(Task):
    correction: Correction

    roles: ClassVar[tuple[str, ...]] = ("record", "correction")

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
    def note_answer(self, learner: LearnerState, workspace: Workspace) -> None:
        note, tournament, coupling = workspace.note, workspace.tournament, workspace.coupling
        note.labels[WINNER], note.labels[LIKELIEST] = tournament.ranking[0], -1
        note.labels[IS_GIVEN] = self.is_given(note)
        if self.is_like_softmax() and self.record.wants_chances(workspace.row.fingerprint):
            coupling.softmax(tournament, learner, workspace.row)
            self.merges.gather(tournament, coupling.probabilities)
            tournament.ranking[0] = note.labels[WINNER]
            self.record.note_chances(note, tournament, coupling.probabilities)

    @method
    def is_given(self, note: Note) -> bool:
        return True

    @method
    def is_like_softmax(self) -> bool:
        """Whether the winner's pairs alone give about the probabilities."""
        return True

    @method
    def judge_answer(self, note: Note, target: Array) -> None:
        """A class shows whether it was right. So does a `Not` of that answer."""
        label = self.merges.first_of(target[-1])
        is_named = label == self.merges.first_of(note.labels[WINNER])
        if target[0] >= 0 or (target[0] == NOT and is_named):
            self.record.judge_class(
                note, is_named and target[0] >= 0, label if target[0] >= 0 else -1
            )

    @method
    def judge(
        self, learner: LearnerState, workspace: Workspace, target: Array, weight: float
    ) -> None:
        label, note = self.leader_of(target), workspace.note
        self.correction.count(label, note, weight)
        workspace.row.surprise = self.correction.surprise[0]
        if note.is_found:
            self.judge_answer(note, target)
        if learner.is_slow() and note.is_found and label >= 0:
            self.correction.follow(note.labels[SLOW_WINNER], label, learner.labels)

    @method
    def judge_round(self, learner: LearnerState, workspace: Workspace) -> None:
        note, correction = workspace.note, self.correction
        if learner.is_slow() and note.is_found and correction.has_alternated(learner.labels):
            correction.learn(note, workspace.preferences)
