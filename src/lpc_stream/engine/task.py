"""A task: how its targets become preferences, and how margins become its answers."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, ClassVar

from lpc_stream.aggregation.merges import Merges
from lpc_stream.aggregation.served import ServedAnswers
from lpc_stream.aggregation.track_record import TrackRecord
from lpc_stream.aggregation.voting import Voting, logit_of
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, Struct, struct
from lpc_stream.encoding.labels import Labels
from lpc_stream.encoding.scaling.scaler import Scaler
from lpc_stream.encoding.text.label_names import NameIndex
from lpc_stream.engine.codecs import Codec
from lpc_stream.engine.workspace import Workspace
from lpc_stream.learners.base import CLASSES, LearnerState
from lpc_stream.preferences.pairs import PreferencePairs

# In place of a number of labels to rank: as many as the task's own answer has.
ANSWER = -1
# More than any model has.
ALL = 1 << 40


@struct
class Task(Voting):
    """Its rules, and whatever it learns besides the pairs. A kernel gets a target as its codes."""

    codec: Codec
    merges: Merges
    name_index: NameIndex
    served: ServedAnswers
    record: TrackRecord
    # While a data set is passed over again, the pairs know its answers already.
    is_repeating: bool

    kind: ClassVar[int] = CLASSES
    roles: ClassVar[tuple[str, ...]] = ("record",)
    # Labels that it adds before any of the user's. They take part in every vote.
    hidden_labels: Sequence[Hashable] = ()
    # Whether the words of its labels' names are evidence.
    reads_names: ClassVar[bool] = False
    # The argument that names its labels, if there is one. They then cannot be renamed.
    fixed_names: ClassVar[str] = ""

    def __init__(self, **rules: Any) -> None:
        codec = self._layout["codec"][1].struct_class()
        super().__init__(codec=codec, merges=Merges({}), name_index=NameIndex(), **rules)
        self.record = TrackRecord()

    def structs(self) -> list[Struct]:
        return [*super().structs(), self.codec]

    def first_labels(self) -> Labels:
        """Those of a model that has learned nothing."""
        return Labels(self.hidden_labels, hidden=len(self.hidden_labels))

    def why_unshardable(self) -> str:
        """Shards cannot be trained apart if it learns from the margins of each other's pairs."""
        return "a merged label is taught by its best part" if self.merges.size else ""

    def why_opaque(self) -> str:
        """Why `write_strengths` does not suit it, if so."""
        return ""

    def label_counts(self, learner: LearnerState) -> Array | None:
        """By index, if it counts them."""
        return None

    def cut_in_use(self) -> float | None:
        """The probability that an answer must reach."""
        return None

    def pairs_between(self, winner: int, loser: int) -> list[tuple[int, int]]:
        """The pairs whose margins tell two labels apart."""
        return [(winner, loser)]

    def check_labels(self, new: Sequence[Hashable]) -> None:
        """Raise an error if the task cannot take these new labels."""

    def follow_labels(self, labels: Labels) -> None:
        """Derive whatever depends on what the labels are. It is called whenever they change."""
        self.codec.follow_labels(labels)
        if labels.merged or self.merges.size:
            self.merges = Merges(labels.merged)
        if self.reads_names:
            self.name_index = self.name_index.following(labels)

    def note_description(self) -> None:
        """A label has been described."""

    @method
    def limits_descriptions(self) -> bool:
        """Whether a described label takes its texts from the others."""
        return False

    @method
    def match_names(self, workspace: Workspace, scaler: Scaler, labels: int) -> None:
        """Note in the row which of the first labels its text names, before the scaler counts it."""
        row, index = workspace.row, self.name_index
        # A row that is learned right after its prediction has been matched already.
        if row.has_text and len(index.entries) and not row.is_matched:
            terms, found = workspace.reader.terms, workspace.found_words
            index.match(terms, scaler, labels, row.named, found, self.limits_descriptions())
            row.is_matched = True

    @method
    def labels_at(self, learner: LearnerState, target: Array) -> int:
        """How many labels the model has as it learns a target."""
        return learner.labels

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
    def notes_answers(self, learner: LearnerState) -> bool:
        """Whether it keeps the workspace's note of each answer, to have it back with the label."""
        return False

    @method
    def is_answer(self, top: int) -> bool:
        """Whether to rank so many labels is to serve an answer."""
        return top != 0

    @method
    def correct(self, learner: LearnerState, workspace: Workspace) -> bool:
        """After `answer`: whether it has corrected the row's margins, and must answer again."""
        return False

    @method
    def note_answer(self, learner: LearnerState, workspace: Workspace) -> None:
        """Complete the note of an answer that is served."""

    @method
    def judge(
        self, learner: LearnerState, workspace: Workspace, target: Array, weight: float
    ) -> None:
        """See an example, and the note of its answer if one was found."""

    @method
    def judge_round(self, learner: LearnerState, workspace: Workspace) -> None:
        """The same, for a round's preferences."""

    @method
    def continues_example(self, target: Array, rows: int) -> bool:
        """Whether the row that comes after so many belongs to the same example as the last."""
        return False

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
    def observe(self, learner: LearnerState, workspace: Workspace, weight: float) -> None:
        """See a round's preferences, before the learner does."""

    @method
    def answer(self, learner: LearnerState, workspace: Workspace, top: int) -> int:
        """Step 3: put the best of the candidates in the tournament's ranking, and count them."""
        return self.rank_candidates(learner, workspace, top)

    @method
    def rank_candidates(self, learner: LearnerState, workspace: Workspace, top: int) -> int:
        candidates = workspace.tournament.size
        top = self.answer_size(candidates) if top == ANSWER else top
        wanted = self.merges.widened(top)
        self.rank(learner, workspace, wanted)
        return min(
            top, self.merges.keep_best(workspace.tournament.ranking, min(wanted, candidates))
        )

    @method
    def answer_size(self, candidates: int) -> int:
        return 1

    @method
    def rank(self, learner: LearnerState, workspace: Workspace, top: int) -> None:
        workspace.tournament.rank(self, learner, workspace.row, top)

    @method
    def score(self, learner: LearnerState, workspace: Workspace) -> None:
        """After `answer`: put a number for each candidate in the coupling's probabilities."""
        raise NotImplementedError

    @method
    def write_strengths(
        self, learner: LearnerState, workspace: Workspace, reference: int, strengths: Array
    ) -> int:
        """Each label's log-odds against a reference, which it gives. By default, the winner."""
        if reference < 0:
            reference = 0
            for label in range(1, learner.labels):
                if logit_of(learner, workspace.row, label, reference) > 0:
                    reference = label
        for label in range(learner.labels):
            if label != reference:
                strengths[label] = logit_of(learner, workspace.row, label, reference)
        return reference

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
