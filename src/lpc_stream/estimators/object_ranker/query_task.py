"""The task whose examples are the candidates of queries."""

from __future__ import annotations

from typing import Any, ClassVar

from lpc_stream.compiled import cpython
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.encoding.labels import Labels
from lpc_stream.engine.codecs import Codec
from lpc_stream.engine.task import Task
from lpc_stream.engine.workspace import Workspace
from lpc_stream.preferences.pairs import PreferencePairs
from lpc_stream.preferences.queries import HEAD, PAIR_CODES, PLACE, SIZE
from lpc_stream.preferences.target_batch import TargetBatch


@struct
class QueryCodec(Codec):
    kinds: ClassVar = ()

    def read_targets(self, y: Any, weights: Array, labels: Labels) -> TargetBatch:
        """A row's target depends on its whole query, so the estimator has coded them."""
        return y

    @method
    def hand_over(self, workspace: Workspace, answer: Any) -> bool:
        """Append the candidate's score."""
        score = cpython.new_float(workspace.coupling.probabilities[0])
        is_added = cpython.identity(score) != 0 and not cpython.append(answer, score)
        cpython.release(score)
        return is_added

    @method
    def mark(self, target: Array, marks: Array) -> bool:
        """A candidate is only better or worse than the others, and a clock may tell them apart."""
        return False


@struct
class QueryTask(Task):
    codec: QueryCodec
    has_draws: bool

    # It stands for the candidate at hand.
    hidden_labels = (0,)

    @method
    def plan(self, learner: Any, workspace: Workspace, target: Array) -> tuple[int, int]:
        learner.wanted_context = (len(target) - HEAD - target[PAIR_CODES]) // 2
        return 0, target[SIZE]

    @method
    def continues_example(self, target: Array, rows: int) -> bool:
        return target[PLACE] > 0

    @method
    def begin(self, learner: Any, workspace: Workspace, target: Array, weight: float) -> None:
        learner.take(workspace.row, target, weight, self.has_draws)

    @method
    def prefer(self, preferences: PreferencePairs, target: Array, turn: int, labels: int) -> None:
        """There are no rounds."""

    @method
    def answer(self, learner: Any, workspace: Workspace, top: int) -> int:
        workspace.coupling.probabilities[0] = learner.score(workspace.row) if top else 0.0
        return 0

    @method
    def write_strengths(
        self, learner: Any, workspace: Workspace, reference: int, strengths: Array
    ) -> int:
        strengths[0] = learner.score(workspace.row)
        return 0

    @method
    def score(self, learner: Any, workspace: Workspace) -> None:
        """`answer` has left it in its place."""
