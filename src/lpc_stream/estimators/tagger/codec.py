"""A tagger's targets as codes, and its answers as Python objects."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Hashable
from typing import Any, cast

from lpc_stream.aggregation.merges import Merges
from lpc_stream.compiled import cpython, dicts
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.encoding.batch.frames import Frame, read_column
from lpc_stream.encoding.labels import Labels
from lpc_stream.encoding.outcomes import NEEDS_SPACE, NEEDS_TARGET
from lpc_stream.encoding.row import MARKS, Row
from lpc_stream.encoding.tag_targets import as_multi_hot, is_multi_hot, read_tags, refuse_multi_hot
from lpc_stream.encoding.values import NUMBER_TYPES
from lpc_stream.engine.codecs import Codec
from lpc_stream.engine.workspace import Workspace
from lpc_stream.learners.base import LearnerState
from lpc_stream.preferences import tags
from lpc_stream.preferences.tag_codes import (
    TAG_LISTS,
    TagCodes,
    code_matrix,
    known_review,
    known_tags,
    read_review,
)
from lpc_stream.preferences.tags import IRRELEVANT, NEUTRAL, OTHER_TAG, RELEVANT, UNKNOWN
from lpc_stream.preferences.target_batch import TargetBatch, code_targets
from lpc_stream.preferences.targets import Reviewed


@struct
class TagCodec(Codec):
    # The relevance of a tag that a target does not list.
    unlisted: int
    number_types: object
    # Scratch space for the tags of a target.
    listed_names: object
    # The attributes of a `TagPrediction`.
    tags_name: object
    strengths_name: object

    def __init__(self) -> None:
        super().__init__()
        self.number_types, self.listed_names = NUMBER_TYPES, []
        self.tags_name, self.strengths_name = "_tags", "_strengths"

    @method
    def choose_parts(self, merges: Merges, learner: LearnerState, row: Row, target: Array) -> None:
        """Every part of a merged tag learns every example."""

    @method
    def hand_over(self, workspace: Workspace, answer: Any) -> bool:
        """Into a list, a dict of probabilities, or a `TagPrediction`."""
        if cpython.is_list(answer):
            return self.list_answer(workspace, answer)
        if cpython.is_dict(answer):
            return self.put_chances(workspace, answer)
        for tag in workspace.tournament.ranking[: workspace.count]:
            if cpython.put(answer, cpython.list_item(self.names, tag), self.yes):
                return False
        if cpython.set_attribute(answer, self.tags_name, self.names):
            return False
        size = 8 * cpython.list_size(self.names)
        packed = cpython.new_bytes(workspace.board.logits.ctypes.data, size)
        if not cpython.identity(packed):
            return False
        status = cpython.set_attribute(answer, self.strengths_name, packed)
        cpython.release(packed)
        return status == 0

    @method
    def put_chances(self, workspace: Workspace, answer: Any) -> bool:
        workspace.board.find_chances(cpython.list_size(self.names))
        chances = workspace.board.chances
        for tag in workspace.tournament.labels[1 : workspace.tournament.size]:
            both = cpython.new_dict()
            is_put = (
                cpython.identity(both) != 0
                and cpython.put_number(both, self.no, 1 - chances[tag])
                and cpython.put_number(both, self.yes, chances[tag])
                and not cpython.put(answer, cpython.list_item(self.names, tag), both)
            )
            cpython.release(both)
            if not is_put:
                return False
        return True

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
            position, name, item = dicts.next_item(y, position)
            value = cpython.as_float(item, self.number_types)
            relevance = UNKNOWN if math.isnan(value) else RELEVANT if value == 1 else IRRELEVANT
            if relevance == IRRELEVANT and value != 0:
                return NEEDS_TARGET
            if relevance != self.unlisted or cpython.is_none(name):
                if size == len(target):
                    return NEEDS_SPACE
                if cpython.append(names, name):
                    return NEEDS_TARGET
                target[size], size = relevance, size + 1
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
            if type(y) is Reviewed:
                return known_review(labels, y)
            target = dict.fromkeys(y, True) if type(y) in TAG_LISTS else None
        except (KeyError, TypeError):
            return None
        may_be_hot = target and len(target) < 3 and (0 in target or 1 in target)
        return None if may_be_hot and is_multi_hot([*y]) else target

    def read_target(self, y: Any) -> TagCodes:
        refuse_multi_hot(y, itertools.islice(cast("list[Hashable]", self.names), 1, None))
        return self._read_tags(y)

    def _read_tags(self, y: Any) -> TagCodes:
        return read_review(y) if isinstance(y, Reviewed) else TagCodes(read_tags(y), self.unlisted)

    def read_targets(self, y: Any, weights: Array, labels: Labels) -> TargetBatch:
        if isinstance(y, Frame) or len(getattr(y, "shape", ())) == 2:
            return code_matrix(y, weights, labels, self.unlisted)
        targets = read_column("y", y, len(weights))
        if (matrix := as_multi_hot(targets)) is not None:
            return code_matrix(matrix, weights, labels, self.unlisted)
        quick = functools.partial(known_tags, self.unlisted)
        return code_targets(targets, weights, labels, self._read_tags, quick, are_classes=False)

    def updated(self, codes: tuple[int, ...], labels: int) -> tuple[int, ...]:
        """Tags that came later get the relevance that this target gave to the template."""
        seen, *listed = codes
        known = [code for code in listed if code < tags.code_of(seen, UNKNOWN)]
        if any(code % 4 == tags.code_of(0, IRRELEVANT) for code in set(listed) - set(known)):
            known += [tags.code_of(tag, IRRELEVANT) for tag in range(seen, labels + 1)]
        return labels, *known

    @method
    def mark(self, target: Array, marks: Array) -> bool:
        for code in target[1:]:
            if code == tags.code_of(code >> 2, RELEVANT):
                marks[(code >> 2) % MARKS] = 1
        return True

    @method
    def target_bytes(self, codes: Array) -> int:
        return codes[0] + 1
