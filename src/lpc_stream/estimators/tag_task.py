"""Tagging as a task: relevant tags beat irrelevant ones, and thresholds choose among the tags."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable
from typing import Any, ClassVar, cast

import numpy as np

from lpc_stream.aggregation.qweighted import Tournament
from lpc_stream.aggregation.reject_option import TagCaution
from lpc_stream.aggregation.tag_selection import (
    BY_CARDINALITY,
    BY_GIVEN_CUTS,
    BY_NEUTRAL,
    BY_OWN_CUT,
    TagBoard,
)
from lpc_stream.aggregation.thresholds import Thresholds
from lpc_stream.compiled import cpython
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import padded
from lpc_stream.compiled.structs import Array, array, struct
from lpc_stream.encoding.batch.frames import Frame, read_column
from lpc_stream.encoding.labels import Labels
from lpc_stream.encoding.outcomes import NEEDS_SPACE, NEEDS_TARGET
from lpc_stream.encoding.tag_targets import as_multi_hot, is_multi_hot, read_tags, refuse_multi_hot
from lpc_stream.encoding.values import NUMBER_TYPES
from lpc_stream.engine.task import ANSWER, Task
from lpc_stream.engine.workspace import Workspace
from lpc_stream.learners.base import TAGS, LearnerState
from lpc_stream.preferences import tags
from lpc_stream.preferences.pairs import PreferencePairs
from lpc_stream.preferences.tag_codes import TagCodes, code_matrix
from lpc_stream.preferences.tags import IRRELEVANT, NEUTRAL, OTHER_TAG, RELEVANT, UNKNOWN
from lpc_stream.preferences.target_batch import TargetBatch, code_targets


@struct
class TagTask(Task):
    threshold: int
    # In log-odds: one for all tags, which is 0 unless it was given; and each tag's, or NaN.
    fixed_cut: float
    given_cuts: Array = array(np.float64)
    min_tags: int
    thresholds: Thresholds
    # The relevance of a tag that a target does not list.
    unlisted: int
    compares: bool
    number_types: object
    # Scratch space for the tags of a target.
    listed_names: object
    # The attributes of a `TagPrediction`.
    tags_name: object
    strengths_name: object

    kind: ClassVar[int] = TAGS
    roles: ClassVar[tuple[str, ...]] = ("thresholds",)
    # None can stand for the neutral label, as it is never a tag.
    own_labels = (None,)
    ranks_for_scores: ClassVar = 0
    # The benchmarks turn it off, to show what it buys.
    has_second_stage: ClassVar[bool] = True

    def __init__(self, cuts: dict[Hashable, float], **rules: Any) -> None:
        super().__init__(thresholds=Thresholds(), compares=self.has_second_stage, **rules)
        self.number_types, self.tags_name, self.strengths_name = NUMBER_TYPES, "_tags", "_strengths"
        self._cuts, self.listed_names = cuts, []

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

    @classmethod
    def _prefix(cls, role: str) -> str:
        return "" if role == "thresholds" else f"{role}."

    @method
    def plan(self, learner: LearnerState, workspace: Workspace, target: Array) -> tuple[int, int]:
        relevance = workspace.preferences.relevance[: learner.labels + 1]
        tags.unpack(target, self.unlisted, relevance)
        self.merges.share_relevance(relevance)
        relevant, preferences = tags.list_relevant(workspace.preferences, relevance)
        return 1 + relevant * learner.has_all_pairs(), preferences

    @method
    def choose_parts(self, learner: LearnerState, workspace: Workspace, target: Array) -> None:
        """Every part of a merged tag learns every example."""

    @method
    def begin(
        self, learner: LearnerState, workspace: Workspace, target: Array, weight: float
    ) -> None:
        board = workspace.board
        board.score(self.thresholds, learner, workspace.row)
        relevance = workspace.preferences.relevance
        compares = self.compares and not learner.has_all_pairs()
        self.thresholds.learn(relevance, board.logits, target[0], weight, board.shortlist, compares)
        self.judge_choices(workspace, target[0], weight)

    @method
    def judge_choices(self, workspace: Workspace, labels: int, weight: float) -> None:
        """See the logits and the relevance of an example's tags."""

    @method
    def prefer(self, preferences: PreferencePairs, target: Array, turn: int, labels: int) -> None:
        relevance = preferences.relevance[: labels + 1]
        if turn == 0:
            tags.prefer_around_neutral(preferences, relevance)
        else:
            tags.prefer_tag(preferences, preferences.marks[turn - 1], relevance)

    @method
    def answer(self, learner: LearnerState, workspace: Workspace, top: int) -> int:
        board, row, tournament = workspace.board, workspace.row, workspace.tournament
        board.score(self.thresholds, learner, row)
        if not (learner.has_all_pairs() or self.threshold == BY_NEUTRAL):
            self.thresholds.compare(board.shortlist, board.logits, learner.labels)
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
            thresholds.own_cuts[: len(thresholds.own_cuts) * (rule == BY_OWN_CUT)],
            self.given_cuts,
        )

    @method
    def score(self, learner: LearnerState, workspace: Workspace) -> None:
        """Their logits."""
        for player, label in enumerate(workspace.tournament.labels[: workspace.tournament.size]):
            workspace.coupling.probabilities[player] = workspace.board.logits[label]

    @method
    def needs_relation(self, learner: LearnerState, scoring: bool) -> bool:
        return False

    @method
    def hand_over(self, workspace: Workspace, answer: Any) -> bool:
        """Into a list, or a `TagPrediction` of all tags."""
        if cpython.is_list(answer):
            return self.list_answer(workspace, answer)
        for tag in workspace.tournament.ranking[: workspace.count]:
            if not cpython.put_true(answer, cpython.list_item(self.names, tag)):
                return False
        if cpython.set_attribute(answer, self.tags_name, self.names):
            return False
        packed = cpython.new_bytes(
            workspace.board.logits.ctypes.data, 8 * workspace.tournament.size
        )
        if not cpython.identity(packed):
            return False
        status = cpython.set_attribute(answer, self.strengths_name, packed)
        cpython.release(packed)
        return status == 0

    @method
    def take_target(self, y: Any, target: Array, labels: int) -> int:
        """From its codes, or from a dict that makes no new tag relevant."""
        if not cpython.is_dict(y):
            return self.take_codes(y, target)
        # A look-up may run Python code that changes y, so the names are first set aside.
        names, size, position = self.listed_names, 1, 0
        if cpython.set_slice(names, 0, cpython.list_size(names), 0):
            return NEEDS_TARGET
        for _ in range(cpython.dict_size(y)):
            _, position, name, item = cpython.next_item(y, position)
            value = cpython.as_float(item, self.number_types)
            own = UNKNOWN if math.isnan(value) else RELEVANT if value == 1 else IRRELEVANT
            if own == IRRELEVANT and value != 0:
                return NEEDS_TARGET
            if own != self.unlisted or cpython.is_none(name):
                if size == len(target):
                    return NEEDS_SPACE
                if cpython.append(names, name):
                    return NEEDS_TARGET
                target[size], size = own, size + 1
        target[0] = labels
        for place in range(1, size):
            tag = cpython.get_int(self.indices, cpython.list_item(names, place - 1), OTHER_TAG)
            if tag <= NEUTRAL or (tag == OTHER_TAG and target[place] == RELEVANT):
                return NEEDS_TARGET
            target[place] = tags.code_of(tag, target[place])
        return size

    @staticmethod
    def quick_target(labels: Labels, y: Any) -> Any:
        if type(y) is dict:
            return y
        try:
            target = dict.fromkeys(y, True) if type(y) in (set, list, frozenset, tuple) else None
        except TypeError:
            return None
        may_be_hot = target and len(target) < 3 and (0 in target or 1 in target)
        return None if may_be_hot and is_multi_hot([*y]) else target

    def read_target(self, y: Any) -> TagCodes:
        names = cast("list[Hashable]", self.names)
        refuse_multi_hot(y, itertools.islice(names, len(self.own_labels), None))
        return self._read_tags(y)

    def _read_tags(self, y: Any) -> TagCodes:
        return TagCodes(read_tags(y), self.unlisted)

    def read_targets(self, y: Any, weights: Array, labels: Labels) -> TargetBatch:
        if isinstance(y, Frame) or len(getattr(y, "shape", ())) == 2:
            return code_matrix(y, weights, labels, self.unlisted)
        targets = read_column("y", y, len(weights))
        if (matrix := as_multi_hot(targets)) is not None:
            return code_matrix(matrix, weights, labels, self.unlisted)
        return code_targets(targets, weights, labels, self._read_tags, are_classes=False)

    def updated(self, codes: tuple[int, ...], labels: int) -> tuple[int, ...]:
        """The tags that came later were the spare then."""
        seen, *listed = codes
        known = [code for code in listed if code < tags.code_of(seen, UNKNOWN)]
        if any(code % 4 == tags.code_of(0, IRRELEVANT) for code in set(listed) - set(known)):
            known += [tags.code_of(tag, IRRELEVANT) for tag in range(seen, labels + 1)]
        return labels, *known

    def export_target(self, codes: tuple[int, ...]) -> bytes:
        """What the example said of each label and of the spare."""
        tags.unpack(np.array(codes), self.unlisted, relevance := np.zeros(codes[0] + 1, np.int8))
        return relevance.tobytes()

    def import_target(self, stored: Any, labels: int) -> tuple[int, ...] | None:
        if type(stored) is not bytes or not 2 <= len(stored) <= labels + 1:
            return None
        neutral, *relevance = np.frombuffer(stored, np.int8).tolist()
        is_known = {UNKNOWN, IRRELEVANT, RELEVANT}.issuperset(relevance)
        if not is_known or neutral != UNKNOWN or relevance[-1] == RELEVANT:
            return None
        listed = ((tag, own) for tag, own in enumerate(relevance, 1) if own != self.unlisted)
        return len(relevance), *(tags.code_of(tag, own) for tag, own in listed)

    @method
    def target_bytes(self, codes: Array) -> int:
        return codes[0] + 1


@struct
class CautiousTagTask(TagTask):
    """Each tag's cut is tracked, so that a wanted share of its choices is right."""

    caution: TagCaution

    roles: ClassVar = ("thresholds", "caution")

    def __init__(self, precision: float, **rules: Any) -> None:
        super().__init__(caution=TagCaution(precision=precision), **rules)

    def why_unshardable(self) -> str:
        return "a precision is tracked from every tag"

    @method
    def judge_choices(self, workspace: Workspace, labels: int, weight: float) -> None:
        relevance, logits = workspace.preferences.relevance, workspace.board.logits
        self.caution.learn(relevance, logits, labels, self.given_cuts, weight)

    @method
    def list_chosen(self, board: TagBoard, tournament: Tournament) -> int:
        cut, offsets = self.caution.cut(), self.caution.offsets
        return board.list_chosen(tournament, board.logits, cut, offsets, self.given_cuts)
