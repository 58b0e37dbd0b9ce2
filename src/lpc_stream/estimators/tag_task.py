"""Tagging as a task: relevant tags beat irrelevant ones, and thresholds choose among the tags."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np

from lpc_stream.aggregation.tag_selection import BY_NEUTRAL, TagRules
from lpc_stream.aggregation.thresholds import Thresholds
from lpc_stream.compiled import cpython
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.encoding.labels import Labels
from lpc_stream.encoding.outcomes import NEEDS_SPACE, NEEDS_TARGET
from lpc_stream.encoding.tag_targets import read_tags
from lpc_stream.encoding.targets import read_column
from lpc_stream.encoding.values import NUMBER_TYPES
from lpc_stream.engine.task import Task
from lpc_stream.engine.workspace import Workspace
from lpc_stream.learners.base import TAGS, LearnerState
from lpc_stream.preferences import tags
from lpc_stream.preferences.pairs import PreferencePairs
from lpc_stream.preferences.tag_codes import TagCodes, code_matrix
from lpc_stream.preferences.tags import IRRELEVANT, NEUTRAL, OTHER_TAG, RELEVANT, UNKNOWN
from lpc_stream.preferences.target_batch import TargetBatch, code_targets


@struct
class TagTask(Task):
    rules: TagRules
    thresholds: Thresholds
    # The relevance of a tag that a target does not list.
    unlisted: int
    compares: bool
    number_types: object
    strengths_name: object

    kind: ClassVar[int] = TAGS
    roles: ClassVar = ("thresholds",)
    # None can stand for the neutral label, as it is never a tag.
    own_labels = (None,)
    ranks_for_scores: ClassVar = 0
    # The benchmarks turn it off, to show what it buys.
    has_second_stage: ClassVar[bool] = True

    def __init__(self, **rules: Any) -> None:
        super().__init__(thresholds=Thresholds(), compares=self.has_second_stage, **rules)
        self.number_types, self.strengths_name = NUMBER_TYPES, "_strengths"

    @classmethod
    def _prefix(cls, role: str) -> str:
        return ""

    @method
    def plan(self, learner: LearnerState, workspace: Workspace, target: Array) -> tuple[int, int]:
        relevance = workspace.preferences.relevance[: learner.labels + 1]
        tags.unpack(target, self.unlisted, relevance)
        relevant, preferences = tags.list_relevant(workspace.preferences, relevance)
        return 1 + relevant * learner.has_all_pairs(), preferences

    @method
    def begin(
        self, learner: LearnerState, workspace: Workspace, target: Array, weight: float
    ) -> None:
        board = workspace.board
        board.score(self.thresholds, learner, workspace.row)
        relevance = workspace.preferences.relevance
        compares = self.compares and not learner.has_all_pairs()
        self.thresholds.learn(relevance, board.logits, target[0], weight, board.shortlist, compares)

    @method
    def prefer(self, preferences: PreferencePairs, target: Array, turn: int, labels: int) -> None:
        relevance = preferences.relevance[: labels + 1]
        if turn == 0:
            tags.prefer_around_neutral(preferences, relevance)
        else:
            tags.prefer_tag(preferences, preferences.marks[turn - 1], relevance)

    @method
    def answer(self, learner: LearnerState, workspace: Workspace, top: int) -> int:
        board, row = workspace.board, workspace.row
        board.score(self.thresholds, learner, row)
        if not (learner.has_all_pairs() or self.rules.threshold == BY_NEUTRAL):
            self.thresholds.compare(board.shortlist, board.logits, learner.labels)
        return board.select(
            self.rules, self, self.thresholds, workspace.tournament, learner, row, top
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
        """Into a `TagPrediction` of all tags."""
        for tag in workspace.tournament.ranking[: workspace.count]:
            if not cpython.put_true(answer, cpython.list_item(self.names, tag)):
                return False
        strengths = workspace.board.logits[1 : workspace.tournament.size]
        packed = cpython.new_bytes(strengths.ctypes.data, 8 * len(strengths))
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
        target[0], size, position = labels, 1, 0
        for _ in range(cpython.dict_size(y)):
            found, position, name, item = cpython.next_item(y, position)
            value = cpython.as_float(item, self.number_types) if found else math.inf
            own = UNKNOWN if math.isnan(value) else RELEVANT if value == 1 else IRRELEVANT
            if own == IRRELEVANT and value != 0:
                return NEEDS_TARGET
            if own != self.unlisted or cpython.is_none(name):
                tag = cpython.get_int(self.indices, name, OTHER_TAG)
                if tag <= NEUTRAL or (tag == OTHER_TAG and own == RELEVANT):
                    return NEEDS_TARGET
                if size == len(target):
                    return NEEDS_SPACE
                target[size], size = tags.code_of(tag, own), size + 1
        return size

    @staticmethod
    def quick_target(labels: Labels, y: Any) -> Any:
        if type(y) is dict:
            return y
        try:
            return dict.fromkeys(y, True) if type(y) in (set, list, frozenset, tuple) else None
        except TypeError:
            return None

    def read_target(self, y: Any) -> TagCodes:
        return TagCodes(read_tags(y), self.unlisted)

    def read_targets(self, y: Any, weights: Array, labels: Labels) -> TargetBatch:
        if len(getattr(y, "shape", ())) == 2:
            return code_matrix(y, weights, labels, self.unlisted)
        targets = read_column("y", y, len(weights))
        return code_targets(targets, weights, labels, self.read_target, are_classes=False)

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
