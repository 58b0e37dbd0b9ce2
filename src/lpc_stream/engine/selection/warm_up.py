"""The first examples of a stream, or after it has changed, kept until its kind is clear."""

from __future__ import annotations

import copy
import itertools
import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from lpc_stream.compiled import cpython
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.compiled.tables import resized
from lpc_stream.encoding.labels import check_weight
from lpc_stream.encoding.names import NOTHING, export_name, import_name, in_canonical_order
from lpc_stream.encoding.vocabulary.flattener import FlatRow, Flattener
from lpc_stream.engine.task import Task
from lpc_stream.engine.workspace import Workspace

WARM_UP_EXAMPLES = 256
# A dict and two tuples; and for each entry, its place in the dict, its float and its name.
_EXAMPLE_BYTES, _ENTRY_BYTES = 400, 150


@struct
class WarmUp(Struct):
    """One example cannot tell a short text from a table row, so selection runs at each doubling.

    The kernel that learns an example also keeps it here, so that the two happen in one step.
    """

    count: int
    bytes_left: int
    xs: object
    weights: Array = array(np.float64)
    sizes: Array = array(np.int64)
    # Whether an example is far larger than what it says, so that `tidy` must not wait.
    is_bulky: Array = array(np.bool_)
    starts: Array = array(np.int64)
    codes: Array = array(np.int32)

    def __init__(self, max_bytes: int, flattener: Flattener) -> None:
        self._xs: list[Any] = [None] * WARM_UP_EXAMPLES
        self.xs = self._xs
        self.bytes_left, self.selected_at, self._tidied = max_bytes, 0, 0
        self.weights, self.is_bulky = np.zeros(WARM_UP_EXAMPLES), np.zeros(WARM_UP_EXAMPLES, bool)
        self.sizes, self.starts = np.zeros((2, WARM_UP_EXAMPLES + 1), np.int64)
        self.codes, self._flattener = np.zeros(WARM_UP_EXAMPLES, np.int32), flattener
        self._ignored = [key for key, role in flattener.roles.items() if role == NOTHING]

    @method
    def ends_at(self, count: int, bytes_left: int) -> bool:
        return count >= WARM_UP_EXAMPLES or bytes_left <= 0

    @method
    def is_selected_at(self, count: int, bytes_left: int) -> bool:
        return not count & (count - 1) or self.ends_at(count, bytes_left)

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
            _EXAMPLE_BYTES + entries * _ENTRY_BYTES + task.codec.target_bytes(target)
        )
        terms = workspace.reader.terms
        for term in range(terms.size):
            length = terms.spans[term, 1] - terms.spans[term, 0]
            self.sizes[place] += 4 * length * (length > _ENTRY_BYTES)
        self.is_bulky[place] = bulk > 2 * entries
        return True

    @method
    def will_be_due(self) -> bool:
        """After `note`: whether model selection will follow."""
        return self.is_selected_at(self.count + 1, self.bytes_left - self.sizes[self.count])

    @method
    def hold(self, x: Any) -> bool:
        """After `note`: take the example itself. Whether that succeeded."""
        if not cpython.is_dict(x):
            cpython.set_item(self.xs, self.count, x)
            return True
        private = cpython.copy_dict(x)
        if cpython.identity(private):
            cpython.set_item(self.xs, self.count, private)
            cpython.release(private)
        return cpython.identity(private) != 0

    def hold_latest(self, xs: list[Any]) -> None:
        """For a kernel without the GIL, which could only count them."""
        self._xs[self.count - len(xs) : self.count] = xs

    @method
    def keep(self) -> None:
        self.bytes_left -= self.sizes[self.count]
        self.count += 1

    def reserve(self, codes: int) -> None:
        if (needed := self.starts[self.count] + codes) > len(self.codes):
            self.codes = resized(self.codes, len(self.codes) + needed)

    def tidy(self, has_vectors: bool) -> None:
        """Let go of what is not needed, and copy what the caller may change."""
        for place in range(self._tidied, self.count):
            x = self._xs[place]
            if self.is_bulky[place]:
                self._xs[place] = self._essential(x)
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

    def examples(self) -> Iterator[tuple[Any, tuple[int, ...], float]]:
        codes, spans = (
            self.codes.tolist(),
            itertools.pairwise(self.starts[: self.count + 1].tolist()),
        )
        targets = (tuple(codes[start:stop]) for start, stop in spans)
        return zip(self._xs, targets, self.weights.tolist(), strict=False)

    def _essential(self, x: Any) -> FlatRow:
        """Floats, less those that mean the same as an absent key."""
        is_zero, row = self._flattener.features.absent == "zero", self._flattener.flatten(x)
        return {name: v for name, v in row.items() if (v if is_zero else v == v)}

    def flat_rows(self) -> list[FlatRow]:
        return list(map(self._flattener.flatten, self._xs[: self.count]))

    def export(self, task: Task) -> list[tuple[Any, ...]]:
        stored = []
        for (x, target, weight), size in zip(self.examples(), self.sizes.tolist(), strict=False):
            row = self._essential(x)
            entries = [(export_name(name), row[name]) for name in in_canonical_order(row)]
            stored.append((entries, task.codec.export_target(target), weight, size))
        return stored

    def restore(self, stored: list[tuple[Any, ...]], task: Task, labels: int) -> Self:
        for entries, target, weight, size in stored:
            row = {import_name(name): float(value) for name, value in entries}
            if not check_weight(weight) or any(map(math.isinf, row.values())):
                raise ValueError("a stored example has no weight, or an infinite value")
            if (codes := task.codec.import_target(target, labels)) is None:
                raise ValueError("a stored example has a label that the model lacks")
            if self.count + 1 >= WARM_UP_EXAMPLES:
                raise ValueError("there are more stored examples than a model keeps")
            self.reserve(len(codes))
            place, start = self.count, self.starts[self.count]
            self._xs[place], self.weights[place], self.sizes[place] = row, weight, size
            self.codes[start : start + len(codes)], self.starts[place + 1] = (
                codes,
                start + len(codes),
            )
            self.keep()
        self.selected_at = self._tidied = self.count
        return self
