"""The first examples of a stream, kept in memory until its kind is clear. They are never stored."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from lpc_stream.compiled import cpython, dicts
from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.compiled.tables import resized
from lpc_stream.encoding.names import NOTHING
from lpc_stream.encoding.row import MOST_NAMED, Row
from lpc_stream.encoding.text.digests import sealed_row
from lpc_stream.encoding.vocabulary.flattener import FlatRow, Flattener
from lpc_stream.engine.task import Task
from lpc_stream.engine.workspace import Workspace

WARM_UP_EXAMPLES = 256
# A dict and two tuples; and for each entry, its place in the dict, its float and its name.
_EXAMPLE_BYTES, _ENTRY_BYTES = 400, 150
_ARRAYS = "weights", "sizes", "starts", "codes", "named", "shares"


@kernel
def _drop_zeros(xs: Any, place: int, number_types: Any) -> bool:
    """Of a private dict of numbers in a list. It may fail."""
    numbers, kept, position = cpython.list_item(xs, place), cpython.new_dict(), 0
    is_whole = cpython.identity(kept) != 0
    for _ in range(cpython.dict_size(numbers)):
        position, key, item = dicts.next_item(numbers, position)
        if is_whole and cpython.as_float(item, number_types) != 0:
            is_whole = not cpython.put(kept, key, item)
    if is_whole:
        cpython.set_item(xs, place, kept)
    cpython.release(kept)
    return is_whole


@struct
class WarmUp(Struct):
    """One example cannot tell a short text from a table row, so selection runs several times.

    The kernel that learns an example also keeps it here, so that the two happen in one step.
    """

    count: int
    # The examples that came before, and are gone, as the model was stored.
    missed: int
    bytes_left: int
    xs: object
    weights: Array = array(np.float64)
    sizes: Array = array(np.int64)
    # Whether an example is far larger than what it says, so that `tidy` must not wait.
    is_bulky: Array = array(np.bool_)
    starts: Array = array(np.int64)
    codes: Array = array(np.int32)
    # The labels that each example named, of those that the model had then.
    named: Array = array(np.int32, 2)
    shares: Array = array(np.float32, 2)

    def __init__(self, max_bytes: int, flattener: Flattener, missed: int) -> None:
        self._xs: list[Any] = [None] * WARM_UP_EXAMPLES
        self.xs, self.missed = self._xs, missed
        self.bytes_left, self.selected_at, self._tidied = max_bytes, 0, 0
        # How many features the model had at the last selection.
        self.features = -1
        self.weights, self.is_bulky = np.zeros(WARM_UP_EXAMPLES), np.zeros(WARM_UP_EXAMPLES, bool)
        self.sizes, self.starts = np.zeros((2, WARM_UP_EXAMPLES + 1), np.int64)
        self.codes, self._flattener = np.zeros(WARM_UP_EXAMPLES, np.int32), flattener
        self.named = np.zeros((WARM_UP_EXAMPLES, MOST_NAMED), np.int32)
        self.shares = np.zeros(self.named.shape, np.float32)
        self._ignored = [key for key, role in flattener.roles.items() if role == NOTHING]

    @method
    def ends_at(self, count: int, bytes_left: int) -> bool:
        return self.missed + count >= WARM_UP_EXAMPLES or bytes_left <= 0

    @method
    def is_selected_at(self, count: int, bytes_left: int) -> bool:
        return self.missed + count in (2, 4, 16, 64) or self.ends_at(count, bytes_left)

    @method
    def note(
        self, task: Task, workspace: Workspace, target: Array, weight: float, bulk: int
    ) -> bool:
        """Describe the next example, which `keep` then counts. False if there is no room.

        `bulk` counts the values that it was given as, of which some may have come to nothing.
        """
        place, start, entries = self.count, self.starts[self.count], workspace.wanted_entries
        if start + len(target) > len(self.codes):
            return False
        for offset in range(len(target)):
            self.codes[start + offset] = target[offset]
        self.starts[place + 1], self.weights[place] = start + len(target), weight
        self.sizes[place] = (
            _EXAMPLE_BYTES
            + entries * _ENTRY_BYTES
            + 4 * workspace.reader.terms.characters
            + task.codec.target_bytes(target)
        )
        self.is_bulky[place] = bulk > 2 * entries
        return True

    @method
    def will_be_due(self) -> bool:
        """After `note`: whether model selection will follow."""
        return self.is_selected_at(self.count + 1, self.bytes_left - self.sizes[self.count])

    @method
    def hold(self, x: Any, number_types: Any, drops_zeros: bool) -> bool:
        """After `note`: take the example itself. Whether that succeeded."""
        if not cpython.is_dict(x):
            cpython.set_item(self.xs, self.count, x)
            return True
        is_held = dicts.hold_copy(self.xs, self.count, x)
        return is_held and (not drops_zeros or _drop_zeros(self.xs, self.count, number_types))

    def hold_latest(self, xs: list[Any]) -> None:
        """For a kernel without the GIL, which could only count them."""
        self._xs[self.count - len(xs) : self.count] = xs

    @method
    def keep(self, row: Row) -> None:
        row.named.write(self.named[self.count], self.shares[self.count])
        self.bytes_left -= self.sizes[self.count]
        self.count += 1

    @method
    def recall_named(self, place: int, row: Row) -> None:
        row.named.read(self.named[place], self.shares[place])
        row.is_matched = True

    def reserve(self, codes: int) -> None:
        if (needed := self.starts[self.count] + codes) > len(self.codes):
            self.codes = resized(self.codes, len(self.codes) + needed)

    def tidy(self, has_vectors: bool) -> None:
        """Let go of what is not needed, and copy what the caller may change."""
        for place in range(self._tidied, self.count):
            x = self._xs[place]
            if self.is_bulky[place]:
                is_zero = self._flattener.features.absent == "zero"
                cells = self._flattener.simplified(x).items()
                self._xs[place] = {name: v for name, v in cells if (v != 0 if is_zero else v == v)}
            elif type(x) is not dict:
                self._xs[place] = copy.copy(x)
            elif self._ignored or has_vectors:
                for key in self._ignored:
                    x.pop(key, None)
                if has_vectors:
                    x.update([(key, copy.copy(value)) for key, value in x.items()])
        self._tidied = self.count

    @property
    def is_due(self) -> bool:
        return self.count > self.selected_at and self.is_selected_at(self.count, self.bytes_left)

    @property
    def has_ended(self) -> bool:
        return self.ends_at(self.count, self.bytes_left)

    @property
    def can_replay(self) -> bool:
        """Whether a model that started again from these examples would lose next to nothing."""
        return 8 * self.missed <= self.count

    def examples(self) -> Iterator[tuple[Any, tuple[int, ...], float]]:
        codes, spans = (
            self.codes.tolist(),
            itertools.pairwise(self.starts[: self.count + 1].tolist()),
        )
        targets = (tuple(codes[start:stop]) for start, stop in spans)
        return zip(self._xs, targets, self.weights.tolist(), strict=False)

    def flat_rows(self, texts: frozenset[Hashable]) -> list[FlatRow]:
        """Their terms are sealed."""
        flattener = self._flattener.with_texts(texts)
        return [sealed_row(flattener.flatten(x)) for x in self._xs[: self.count]]

    def handed_over(self) -> dict[str, Any]:
        """For a copy of the model in memory, or on a worker that has the data anyway."""
        arrays = {name: getattr(self, name).copy() for name in _ARRAYS}
        counts = {"missed": self.missed, "features": self.features}
        return arrays | counts | {"xs": self._xs[: self.count]}

    def take_over(self, kept: dict[str, Any]) -> None:
        for name in _ARRAYS:
            setattr(self, name, kept[name].copy())
        self.selected_at = self._tidied = self.count = len(kept["xs"])
        self._xs[: self.count] = kept["xs"]
        self.missed, self.features = kept["missed"], kept["features"]
        self.bytes_left -= self.sizes[: self.count].sum()
