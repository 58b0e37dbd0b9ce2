"""Targets from Python to the codes that kernels take, and answers back to Python."""

from __future__ import annotations

from typing import Any, ClassVar

from lpc_stream.aggregation.merges import Merges
from lpc_stream.compiled import cpython
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, Struct, struct
from lpc_stream.encoding.batch.frames import is_frame, read_column, read_frame
from lpc_stream.encoding.labels import Labels
from lpc_stream.encoding.outcomes import NEEDS_SPACE
from lpc_stream.encoding.row import MARKS, Row
from lpc_stream.engine.workspace import NO_LABEL, Workspace
from lpc_stream.learners.base import LearnerState
from lpc_stream.preferences.pairs import NOT, PAIRS, RANKING, TOP_K
from lpc_stream.preferences.target_batch import TargetBatch, code_targets
from lpc_stream.preferences.targets import (
    known_feedback,
    known_ranking,
    orderings_of,
    rankings_of,
    read_class,
    read_feedback,
    read_ranking,
)

# At most a pointer and an int.
_CODE_BYTES = 40
# Those that can be gone through twice.
_COLLECTIONS = frozenset({list, tuple, set, frozenset, dict, range, type({}.keys())})


@struct
class Codec(Struct):
    """For targets that are one class. Other tasks have subclasses."""

    # The labels' names by index, and the reverse.
    names: object
    indices: object
    labels: object
    hidden: int
    has_columns: bool
    # Constants that a kernel needs as Python objects.
    listed_name: object
    collection_types: object
    unhashable: object
    yes: object
    no: object
    unknown: object

    # The kinds of target that it takes, with None for a class.
    kinds: ClassVar[tuple[int | None, ...]] = (None,)

    def __init__(self) -> None:
        self.listed_name, self.collection_types, self.unhashable = "listed", _COLLECTIONS, TypeError
        self.yes, self.no, self.unknown = True, False, None

    def follow_labels(self, labels: Labels) -> None:
        self.names, self.indices, self.labels = labels.names, labels.indices, labels
        self.hidden, self.has_columns = labels.hidden, bool(labels.columns)

    def read_target(self, y: Any) -> Any:
        """Check a target. The result has `labels`, and gives its `code` once they are known."""
        return read_class(y)

    def read_targets(self, y: Any, weights: Array, labels: Labels) -> TargetBatch:
        are_classes = None in self.kinds
        if not are_classes and is_frame(y):
            y = rankings_of(read_frame(y))
        elif not are_classes and getattr(y, "ndim", 1) == 2 and hasattr(y, "tolist"):
            y = orderings_of(y)
        targets = read_column("y", y, len(weights))
        return code_targets(
            targets, weights, labels, self.read_target, self.quick_target, are_classes
        )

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

    @method
    def mark(self, target: Array, marks: Array) -> bool:
        """Set the marks of a target's labels. False if it has none that rows could share.

        A ranking is marked by its first label, unless it is a duel, which mostly tells who played.
        """
        if target[0] >= 0 or (target[0] <= RANKING and len(target) > 3):
            marks[target[int(target[0] < 0)] % MARKS] = 1
        return True

    @method
    def target_bytes(self, codes: Array) -> int:
        return _CODE_BYTES * len(codes)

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
    def choose_parts(self, merges: Merges, learner: LearnerState, row: Row, target: Array) -> None:
        """Point a target at the parts of any merged labels that should learn it."""
        merges.choose_parts(learner, row, target)

    @method
    def hand_over(self, workspace: Workspace, answer: Any) -> bool:
        """After `answer`: fill a Python object. Whether that succeeded."""
        return self.list_answer(workspace, answer)

    @method
    def list_answer(self, workspace: Workspace, answer: Any) -> bool:
        for label in workspace.tournament.ranking[: workspace.count]:
            if label != NO_LABEL and cpython.append(answer, cpython.list_item(self.names, label)):
                return False
        return True


@struct
class FeedbackCodec(Codec):
    kinds: ClassVar = (None, NOT, PAIRS)
    read_target, quick_target = staticmethod(read_feedback), staticmethod(known_feedback)


@struct
class RankingCodec(Codec):
    kinds: ClassVar[tuple[int, ...]] = (RANKING, TOP_K, PAIRS)
    read_target, quick_target = staticmethod(read_ranking), staticmethod(known_ranking)
