"""The first examples of a stream, or after it has changed, kept until its kind is clear."""

from __future__ import annotations

import copy
import itertools
import math
from collections.abc import Hashable, Iterator
from typing import Any, Self

import numpy as np

from lpc_stream.compiled import cpython
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.compiled.tables import resized
from lpc_stream.encoding.labels import check_weight
from lpc_stream.encoding.names import NOTHING, export_name, import_name, in_canonical_order
from lpc_stream.encoding.row import MOST_NAMED, Row
from lpc_stream.encoding.text.digests import sealed_row
from lpc_stream.encoding.vocabulary.flattener import FlatRow, Flattener
from lpc_stream.engine.selection.kept_examples import Cells, SealedExample, StringColumns, seal
from lpc_stream.engine.task import Task
from lpc_stream.engine.workspace import Workspace

WARM_UP_EXAMPLES = 256
# A dict and two tuples; and for each entry, its place in the dict, its float and its name.
_EXAMPLE_BYTES, _ENTRY_BYTES = 400, 150
# So much of a long category is kept as words too, in case it proves to be text.
_LONGEST_GUESS = 1000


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
    # The labels that each example named, which its digests could not show again.
    named: Array = array(np.int32, 2)
    shares: Array = array(np.float32, 2)

    def __init__(self, max_bytes: int, flattener: Flattener) -> None:
        self._xs: list[Any] = [None] * WARM_UP_EXAMPLES
        self.xs = self._xs
        self.bytes_left, self.selected_at, self._tidied = max_bytes, 0, 0
        self.weights, self.is_bulky = np.zeros(WARM_UP_EXAMPLES), np.zeros(WARM_UP_EXAMPLES, bool)
        self.sizes, self.starts = np.zeros((2, WARM_UP_EXAMPLES + 1), np.int64)
        self.codes, self._flattener = np.zeros(WARM_UP_EXAMPLES, np.int32), flattener
        self.named = np.zeros((WARM_UP_EXAMPLES, MOST_NAMED), np.int32)
        self.shares, self._strings = np.zeros(self.named.shape, np.float32), StringColumns()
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
                self._xs[place] = self._sealed(place, _LONGEST_GUESS)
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
        return zip(self._read(self._flattener.texts), targets, self.weights.tolist(), strict=False)

    def _read(self, texts: frozenset[Hashable]) -> list[Any]:
        return [x.read(texts) if type(x) is SealedExample else x for x in self._xs[: self.count]]

    def _cells(self) -> list[Cells]:
        if (done := len(self._strings.examples)) < self.count:
            self._strings.add(self._flattener, self._xs[done : self.count])
        return self._strings.examples

    def _sealed(self, place: int, longest: int | None = None) -> SealedExample:
        x, cells = self._xs[place], self._cells()[place]
        return x if type(x) is SealedExample else seal(self._flattener, x, cells, longest)

    def find_texts(self) -> frozenset[Hashable]:
        """The keys of text, as these examples show them."""
        self._cells()
        return self._strings.texts(self._flattener.texts)

    def flat_rows(self, texts: frozenset[Hashable]) -> list[FlatRow]:
        """Their terms are sealed."""
        flattener = self._flattener.with_texts(texts)
        return [sealed_row(flattener.flatten(x)) for x in self._read(texts)]

    def export(self, task: Task) -> list[tuple[Any, ...]]:
        stored = []
        for place, (_, target, weight) in enumerate(self.examples()):
            row, cells, shares = self._sealed(place).row, self._cells()[place], self.shares[place]
            entries = [(export_name(name), row[name]) for name in in_canonical_order(row)]
            strings = [(key, *cells[key]) for key in in_canonical_order(cells)]
            named = zip(self.named[place].tolist(), shares[shares > 0].tolist(), strict=False)
            coded, size = task.codec.export_target(target), int(self.sizes[place])
            stored.append((entries, coded, weight, size, strings, list(named)))
        return stored

    def restore(self, stored: list[tuple[Any, ...]], task: Task, labels: int) -> Self:
        for place, (entries, target, weight, size, strings, named) in enumerate(stored):
            row = {import_name(name): float(value) for name, value in entries}
            if not check_weight(weight) or any(map(math.isinf, row.values())):
                raise ValueError("a stored example has no weight, or an infinite value")
            codes = task.codec.import_target(target, labels)
            if codes is None or not all(0 <= at < labels and 0 < share <= 1 for at, share in named):
                raise ValueError("a stored example has a label that the model lacks")
            if place + 1 >= WARM_UP_EXAMPLES:
                raise ValueError("there are more stored examples than a model keeps")
            self.reserve(len(codes))
            cells = {key: (int(digest), bool(prose)) for key, digest, prose in strings}
            self._strings.examples.append(cells)
            self._xs[place], self.weights[place] = SealedExample(row, cells), weight
            self.sizes[place], self.starts[place + 1] = size, self.starts[place] + len(codes)
            self.codes[self.starts[place] : self.starts[place + 1]] = codes
            for at, match in enumerate(named):
                self.named[place, at], self.shares[place, at] = match
            self.count, self.bytes_left = place + 1, self.bytes_left - size
        self.selected_at = self._tidied = self.count
        return self
