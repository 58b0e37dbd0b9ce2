"""A classifier's task that gives no answer where it is too unsure."""

from __future__ import annotations

import math
from typing import Any, ClassVar

from lpc_stream.aggregation.reject_option import ClassRejectOption
from lpc_stream.aggregation.voting import logit_of
from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.structs import Array
from lpc_stream.engine.task import ANSWER, Task
from lpc_stream.engine.workspace import Workspace
from lpc_stream.learners.base import LearnerState
from lpc_stream.preferences.pairs import NOT

_SUREST = 30.0


@kernel
def _confidence(task: Task, learner: LearnerState, workspace: Workspace) -> float:
    """The winner's log-odds against all the others, from its own pairs."""
    tournament, merges = workspace.tournament, task.merges
    winner, mass, others = tournament.ranking[0], 1.0, math.exp(-_SUREST)
    for label in tournament.labels[: tournament.size]:
        if label != winner:
            odds = math.exp(min(logit_of(learner, workspace.row, label, winner), _SUREST))
            is_own = merges.first_of(label) == merges.first_of(winner)
            mass, others = mass + odds * is_own, others + odds * (not is_own)
    return math.log(mass / others)


class Rejecting:
    """Put it before a task among the bases, and declare the field `reject_option`."""

    reject_option: ClassRejectOption
    roles: ClassVar[tuple[str, ...]] = ("reject_option",)
    prefixes: ClassVar[dict[str, str]] = {"reject_option": "caution."}

    def __init__(self, precision: float, **rules: Any) -> None:
        super().__init__(reject_option=ClassRejectOption(precision=precision), **rules)  # type: ignore[call-arg]

    def why_unshardable(self) -> str:
        return "a precision is tracked from every pair"

    @method
    def answer(self: Any, learner: LearnerState, workspace: Workspace, top: int) -> int:
        count = self.rank_candidates(learner, workspace, top)
        if top != ANSWER:
            return count
        # A model that knows one label has no reason to be sure.
        return count * (
            learner.labels > 1 and self.reject_option.is_sure(_confidence(self, learner, workspace))
        )

    @method
    def begin(
        self: Any, learner: LearnerState, workspace: Workspace, target: Array, weight: float
    ) -> None:
        """A class shows whether the model's answer was right. So does a `Not` of that answer."""
        if learner.labels > 1 and target[0] >= NOT:
            workspace.tournament.admit_all(learner.labels)
            self.rank(learner, workspace, 1)
            winner = self.merges.first_of(workspace.tournament.ranking[0])
            is_named = winner == self.merges.first_of(target[-1])
            if is_named or target[0] != NOT:
                is_wrong = target[0] == NOT or not is_named
                self.reject_option.learn(_confidence(self, learner, workspace), is_wrong, weight)
        self.weigh_others(learner, workspace, target, weight)
