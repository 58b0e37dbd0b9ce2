"""Tagging as a task: relevant tags beat irrelevant ones, and thresholds choose among the tags."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, ClassVar

import numpy as np

from lpc_stream.aggregation.qweighted import Tournament
from lpc_stream.aggregation.reject_option import TagRejectOption
from lpc_stream.aggregation.served import count_silence, is_serving
from lpc_stream.aggregation.tag_selection import (
    BY_CARDINALITY,
    BY_GIVEN_CUTS,
    BY_NEUTRAL,
    BY_TAG_CUT,
    TagBoard,
)
from lpc_stream.aggregation.thresholds import Thresholds
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import padded
from lpc_stream.compiled.structs import Array, array, struct
from lpc_stream.compiled.tables import resized
from lpc_stream.encoding.labels import Labels
from lpc_stream.engine.task import ANSWER, Task
from lpc_stream.engine.workspace import Workspace
from lpc_stream.estimators.tagger.codec import TagCodec
from lpc_stream.learners.base import TAGS, LearnerState
from lpc_stream.learners.linear.calibration import chance_of
from lpc_stream.learners.neutral.rehearsal import TagRehearsal
from lpc_stream.preferences import tags
from lpc_stream.preferences.pairs import PreferencePairs

# A review that names under a quarter of the tags has this weight. More would learn faster, but
# would also learn more of the reviewers' omissions.
_FEW_KNOWN, _REVIEW_SHARE = 4, 0.3


@struct
class TagTask(Task):
    threshold: int
    # In log-odds: one for all tags, which is 0 unless it was given; and each tag's, or NaN.
    fixed_cut: float
    given_cuts: Array = array(np.float64)
    min_tags: int
    thresholds: Thresholds
    codec: TagCodec

    kind: ClassVar[int] = TAGS
    roles: ClassVar[tuple[str, ...]] = ("record", "thresholds")
    # None can stand for the neutral label, as it is never a tag.
    hidden_labels = (None,)
    reads_names: ClassVar = True

    def __init__(self, cuts: dict[Hashable, float], unlisted: int, **rules: Any) -> None:
        super().__init__(thresholds=Thresholds(), **rules)
        self._cuts, self.codec.unlisted = cuts, unlisted

    def follow_labels(self, labels: Labels) -> None:
        """A cut that was given under a former name holds until there is one for the new name."""
        super().follow_labels(labels)
        cuts = np.full(padded(len(labels.names)) if self._cuts else 0, np.nan)
        for tag in self._cuts.keys() & labels.former.keys():
            cuts[labels.former[tag]] = self._cuts[tag]
        for tag in (self._cuts.keys() & labels.indices.keys()) - labels.former.keys():
            cuts[labels.parts_of(tag)] = self._cuts[tag]
        self.given_cuts = cuts

    def why_unshardable(self) -> str:
        return ""

    def label_counts(self, learner: LearnerState) -> Array | None:
        """The reranker's leave out copies and runs."""
        exact = (each.counts for each in learner.structs() if isinstance(each, TagRehearsal))
        counts = self.thresholds.reranker.counts[: learner.labels]
        return np.maximum(counts, resized(next(exact, counts), len(counts)))

    def cut_in_use(self) -> float | None:
        if self.threshold in (BY_NEUTRAL, BY_TAG_CUT):
            return None
        is_learned = self.threshold in (BY_CARDINALITY, BY_GIVEN_CUTS)
        return chance_of(self.thresholds.shared[0]["cut"] if is_learned else self.fixed_cut)

    @method
    def notes_answers(self, learner: LearnerState) -> bool:
        return True

    @method
    def is_answer(self, top: int) -> bool:
        return top == ANSWER

    @method
    def note_answer(self, learner: LearnerState, workspace: Workspace) -> None:
        self.record.note_tags(workspace.note, workspace.tournament.ranking[: workspace.count])

    @method
    def judge(
        self, learner: LearnerState, workspace: Workspace, target: Array, weight: float
    ) -> None:
        if workspace.note.is_found:
            relevant = 0
            for code in target[1:]:
                relevant += code == tags.code_of(code >> 2, tags.RELEVANT)
            self.record.judge_tags(workspace.note, workspace.preferences.relevance, relevant)

    @method
    def write_strengths(
        self, learner: LearnerState, workspace: Workspace, reference: int, strengths: Array
    ) -> int:
        workspace.board.score(self.thresholds, learner, workspace.row)
        for tag in range(learner.labels):
            strengths[tag] = workspace.board.logits[tag]
        return 0

    @method
    def labels_at(self, learner: LearnerState, target: Array) -> int:
        """The count when the target came. A thread's copy also has the batch's later tags."""
        return target[0]

    @method
    def plan(self, learner: LearnerState, workspace: Workspace, target: Array) -> tuple[int, int]:
        relevance = workspace.preferences.relevance[: learner.labels + 1]
        tags.unpack(target, self.codec.unlisted, relevance)
        self.merges.share_relevance(relevance)
        relevant, preferences = tags.list_relevant(workspace.preferences, relevance)
        if self.may_be_complete(relevance, target):
            preferences = (relevant + 1) * len(relevance)
        return 1 + relevant * learner.has_all_pairs(), preferences

    @method
    def may_be_complete(self, relevance: Array, target: Array) -> bool:
        """Whether it is a review, and the model was not told that unlisted tags are unknown."""
        return relevance[target[0]] == tags.UNKNOWN and self.codec.unlisted == tags.IRRELEVANT

    @method
    def begin(
        self, learner: LearnerState, workspace: Workspace, target: Array, weight: float
    ) -> None:
        board, row, labels = workspace.board, workspace.row, target[0]
        preferences, named = workspace.preferences, row.named.size
        relevance = preferences.relevance
        is_in_run = learner.prepare_stand_in(row, preferences, labels, weight)
        if is_in_run:
            relevance, row.named.size = preferences.made_up, 0
        board.score(self.thresholds, learner, row)
        compares, board.is_open = self.reranks(learner), relevance[labels] == tags.UNKNOWN
        board.may_be_complete = self.may_be_complete(relevance, target)
        if not (self.is_repeating or row.is_repeat):
            self.thresholds.learn(board, relevance, labels, weight, compares)
            self.track_precision(workspace, labels, weight, is_in_run)
        row.named.size = named

    @method
    def reranks(self, learner: LearnerState) -> bool:
        """A learner with all pairs has compared the tags with each other already."""
        return not learner.has_all_pairs()

    @method
    def track_precision(
        self, workspace: Workspace, labels: int, weight: float, is_in_run: bool
    ) -> None:
        """See the logits and the relevance of an example's tags."""

    @method
    def prefer(self, preferences: PreferencePairs, target: Array, turn: int, labels: int) -> None:
        relevance = preferences.relevance[: labels + 1]
        if turn == 0:
            is_open = relevance[target[0]] == tags.UNKNOWN
            is_filled = (
                self.may_be_complete(relevance, target)
                and self.thresholds.reviews.accept_enough()
                and tags.fill_in(relevance)
            )
            tags.prefer_around_neutral(preferences, relevance)
            # A review's few tags are borderline cases, and those filled in may be wrong.
            if is_filled or (is_open and _FEW_KNOWN * preferences.size < target[0]):
                preferences.share = _REVIEW_SHARE
        else:
            tags.prefer_tag(preferences, preferences.marks[turn - 1], relevance)

    @method
    def answer(self, learner: LearnerState, workspace: Workspace, top: int) -> int:
        board, row, tournament = workspace.board, workspace.row, workspace.tournament
        board.score(self.thresholds, learner, row)
        if self.threshold != BY_NEUTRAL:
            self.thresholds.correct(board, learner.labels, self.reranks(learner))
        count = self.list_chosen(board, tournament) if top == ANSWER else 0
        self.merges.share_highest(board.logits)
        wanted = self.merges.widened(top)
        count = board.select(self.threshold, self, tournament, learner, row, wanted, count)
        count = self.merges.keep_best(tournament.ranking, count)
        if top == ANSWER:
            return board.fill(tournament, self.merges, count, self.min_tags)
        return min(count, top)

    @method
    def list_chosen(self, board: TagBoard, tournament: Tournament) -> int:
        rule, thresholds = self.threshold, self.thresholds
        is_learned = rule in (BY_CARDINALITY, BY_GIVEN_CUTS)
        return board.list_chosen(
            tournament,
            board.strengths if rule == BY_NEUTRAL else board.logits,
            thresholds.shared[0].cut if is_learned else self.fixed_cut,
            thresholds.tag_cuts[: len(thresholds.tag_cuts) * (rule == BY_TAG_CUT)],
            self.given_cuts,
        )

    @method
    def score(self, learner: LearnerState, workspace: Workspace) -> None:
        workspace.board.find_chances(learner.labels)
        for player, label in enumerate(workspace.tournament.labels[: workspace.tournament.size]):
            workspace.coupling.probabilities[player] = workspace.board.chances[label]

    @method
    def needs_relation(self, learner: LearnerState, scoring: bool) -> bool:
        return False


@struct
class RejectingTagTask(TagTask):
    """Each tag's cut is tracked, so that a wanted share of its choices is right."""

    reject_option: TagRejectOption

    roles: ClassVar = ("record", "thresholds", "reject_option")

    def __init__(self, precision: float, **rules: Any) -> None:
        super().__init__(reject_option=TagRejectOption(precision=precision), **rules)

    def why_unshardable(self) -> str:
        return "a precision is tracked from every tag"

    def cut_in_use(self) -> float | None:
        return chance_of(self.reject_option.cut())

    @method
    def correct(self, learner: LearnerState, workspace: Workspace) -> bool:
        chosen, logits = workspace.tournament.ranking[: workspace.count], workspace.board.logits
        seed = workspace.row.fingerprint
        self.reject_option.describe(workspace.note, chosen, logits, self.given_cuts, seed)
        return False

    @method
    def track_precision(
        self, workspace: Workspace, labels: int, weight: float, is_in_run: bool
    ) -> None:
        """An example that was not served counts only while the model serves none."""
        option, note, preferences = self.reject_option, workspace.note, workspace.preferences
        relevance = preferences.relevance
        count_silence(option.silence, note)
        if is_in_run:
            option.pass_over_run()
        elif note.is_found:
            relevant = preferences.marks[: tags.list_relevant(preferences, relevance[:labels])[0]]
            option.learn_served(note, relevance, relevant, weight)
        elif not is_serving(option.silence):
            option.learn(relevance, workspace.board.logits, labels, self.given_cuts, weight)

    @method
    def list_chosen(self, board: TagBoard, tournament: Tournament) -> int:
        cut, offsets = self.reject_option.cut(), self.reject_option.offsets
        return board.list_chosen(tournament, board.logits, cut, offsets, self.given_cuts)
