"""A task: how its targets become preferences, and how margins become its answers."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, ClassVar

from lpc_stream.aggregation.merges import Merges
from lpc_stream.aggregation.voting import Voting
from lpc_stream.compiled import cpython
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.encoding.batch.frames import is_frame, read_column, read_frame
from lpc_stream.encoding.labels import Labels
from lpc_stream.encoding.outcomes import NEEDS_SPACE
from lpc_stream.engine.workspace import Workspace
from lpc_stream.learners.base import CLASSES, LearnerState
from lpc_stream.preferences.pairs import PreferencePairs
from lpc_stream.preferences.target_batch import TargetBatch, code_targets
from lpc_stream.preferences.targets import is_code, orderings_of, rankings_of, read_class

# In place of a number of labels to rank: as many as the task's own answer has.
ANSWER = -1
# At most a pointer and an int.
_CODE_BYTES = 40


@struct
class Task(Voting):
    """Its rules, and whatever it learns besides the pairs. A kernel gets a target as its codes."""

    names: object
    indices: object
    merges: Merges

    kind: ClassVar[int] = CLASSES
    # The forms of target that it takes, with None for a class.
    forms: ClassVar[tuple[int | None, ...]] = (None,)
    # Labels that it adds before any of the user's. They take part in every vote.
    own_labels: Sequence[Hashable] = ()
    # How many labels `score` needs ranked.
    ranks_for_scores: ClassVar[int] = 1
    # The argument that names its labels, if there is one. They then cannot be renamed.
    fixed_names: ClassVar[str] = ""

    def first_labels(self) -> Labels:
        """Those of a model that has learned nothing."""
        return Labels(self.own_labels, own=len(self.own_labels))

    def why_unshardable(self) -> str:
        """Shards cannot be trained apart if it learns from the margins of each other's pairs."""
        return "a merged label is taught by its best part" if self.merges.size else ""

    def pairs_between(self, winner: int, loser: int) -> list[tuple[int, int]]:
        """The pairs whose margins tell two labels apart."""
        return [(winner, loser)]

    def read_target(self, y: Any) -> Any:
        """Check a target. The result has `labels`, and gives its `code` once they are known."""
        return read_class(y)

    def read_targets(self, y: Any, weights: Array, labels: Labels) -> TargetBatch:
        are_classes = None in self.forms
        if not are_classes and is_frame(y):
            y = rankings_of(read_frame(y))
        elif not are_classes and getattr(y, "ndim", 1) == 2 and hasattr(y, "tolist"):
            y = orderings_of(y)
        targets = read_column("y", y, len(weights))
        return code_targets(targets, weights, labels, self.read_target, are_classes)

    @staticmethod
    def quick_target(labels: Labels, y: Any) -> Any:
        """A target in its usual form as `take_target` takes it, or None if it needs checking."""
        try:
            return labels.indices.get(y)
        except TypeError:
            return None

    def updated(self, codes: tuple[int, ...], labels: int) -> tuple[int, ...]:
        """An earlier target, to be learned again now that there are so many labels."""
        return codes

    def export_target(self, codes: tuple[int, ...]) -> Any:
        """In the one form that is the same however the target was given."""
        return codes

    def import_target(self, stored: Any, labels: int) -> tuple[int, ...] | None:
        """None unless a kernel can be given it."""
        return stored if is_code(stored, labels, self.forms) else None

    @method
    def target_bytes(self, codes: Array) -> int:
        return _CODE_BYTES * len(codes)

    def check_labels(self, new: Sequence[Hashable]) -> None:
        """Raise an error if the task cannot take these new labels."""

    def follow_labels(self, labels: Labels) -> None:
        """Derive whatever depends on what the labels are. It is called whenever they change."""
        self.names, self.indices = labels.names, labels.indices
        self.merges = Merges(labels.merged)

    @method
    def take_target(self, y: Any, target: Array, labels: int) -> int:
        """Copy the codes into `target`. Gives their count, or an outcome."""
        return self.take_codes(y, target)

    @method
    def take_codes(self, codes: Any, target: Array) -> int:
        """From a tuple of ints, or a class's one int."""
        if not cpython.is_tuple(codes):
            target[0] = cpython.as_int(codes)
            return 1
        size = cpython.tuple_size(codes)
        if size > len(target):
            return NEEDS_SPACE
        for place in range(size):
            target[place] = cpython.as_int(cpython.tuple_item(codes, place))
        return size

    @method
    def plan(self, learner: LearnerState, workspace: Workspace, target: Array) -> tuple[int, int]:
        """How many rounds a target has, and at most how many preferences."""
        rounds = self.rounds(target, learner.labels)
        return rounds, rounds * max(learner.labels, len(target))

    @method
    def rounds(self, target: Array, labels: int) -> int:
        """Preferences come in rounds, so that the workspace need not hold k² of them."""
        return 1

    @method
    def choose_parts(self, learner: LearnerState, workspace: Workspace, target: Array) -> None:
        """If labels were merged."""
        self.merges.choose_parts(learner, workspace.row, target)

    @method
    def begin(
        self, learner: LearnerState, workspace: Workspace, target: Array, weight: float
    ) -> None:
        """See an example, before the learner does."""

    @method
    def prefer(self, preferences: PreferencePairs, target: Array, turn: int, labels: int) -> None:
        """Step 1: the preferences of one round."""
        raise NotImplementedError

    @method
    def share(self, target: Array, turn: int) -> float:
        """Of the example's weight, for one round."""
        return 1.0

    @method
    def observe(self, learner: LearnerState, workspace: Workspace, weight: float) -> None:
        """See a round's preferences, before the learner does."""

    @method
    def answer(self, learner: LearnerState, workspace: Workspace, top: int) -> int:
        """Step 3: put the best of the seated labels in the tournament's ranking, and count them."""
        return self.rank_seated(learner, workspace, top)

    @method
    def rank_seated(self, learner: LearnerState, workspace: Workspace, top: int) -> int:
        seated = workspace.tournament.size
        top = self.answer_size(seated) if top == ANSWER else top
        wanted = self.merges.widened(top)
        self.rank(learner, workspace, wanted)
        return min(top, self.merges.keep_best(workspace.tournament.ranking, min(wanted, seated)))

    @method
    def answer_size(self, seated: int) -> int:
        return 1

    @method
    def rank(self, learner: LearnerState, workspace: Workspace, top: int) -> None:
        workspace.tournament.rank(self, learner, workspace.row, top)

    @method
    def hand_over(self, workspace: Workspace, answer: Any) -> bool:
        """After `answer`: fill a Python object. Whether that succeeded."""
        return self.list_answer(workspace, answer)

    @method
    def list_answer(self, workspace: Workspace, answer: Any) -> bool:
        for label in workspace.tournament.ranking[: workspace.count]:
            if cpython.append(answer, cpython.list_item(self.names, label)):
                return False
        return True

    @method
    def score(self, learner: LearnerState, workspace: Workspace) -> None:
        """After `answer`: put a number for each seated label in the coupling's probabilities."""
        raise NotImplementedError

    @method
    def settle_probabilities(self, workspace: Workspace, matches_vote: bool) -> None:
        """The end of `score`, for probabilities that sum to 1."""
        tournament, coupling = workspace.tournament, workspace.coupling
        self.merges.gather(tournament, coupling.probabilities)
        if matches_vote:
            coupling.favour(tournament)
        self.merges.spread(tournament, coupling.probabilities)

    @method
    def needs_relation(self, learner: LearnerState, scoring: bool) -> bool:
        """Whether an answer asks every pair, into the workspace's relation."""
        return scoring and not learner.is_transitive()
