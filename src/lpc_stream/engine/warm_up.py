"""The first examples of a stream, kept until it is clear what kind of stream it is."""

from __future__ import annotations

import copy
import math
from typing import Any, NamedTuple, Self

from lpc_stream.encoding.encoder import Encoder
from lpc_stream.encoding.flattener import FlatRow, Flattener, as_dict
from lpc_stream.encoding.labels import check_weight
from lpc_stream.encoding.layout import Layout, judge_layout
from lpc_stream.encoding.names import NOTHING, export_name, import_name, in_canonical_order
from lpc_stream.engine.task import Task

WARM_UP_EXAMPLES = 256
# A dict and two tuples; and for each entry, its place in the dict, its float and its name.
_EXAMPLE_BYTES, _ENTRY_BYTES = 400, 150


class Example(NamedTuple):
    x: Any
    target: tuple[int, ...]
    weight: float
    size: int
    size_so_far: int


class WarmUp:
    """One example cannot tell a short text from a table row, so each doubling is judged anew."""

    def __init__(self, max_bytes: int, flattener: Flattener, task: Task) -> None:
        self.examples: list[Example] = []
        self.reviewed = 0
        self._max_bytes, self._flattener, self._task = max_bytes, flattener, task
        self._ignored = [key for key, role in flattener.roles.items() if role == NOTHING]

    @property
    def is_over(self) -> bool:
        count = len(self.examples)
        return count >= WARM_UP_EXAMPLES or self.examples[-1].size_so_far >= self._max_bytes

    @property
    def is_due(self) -> bool:
        count = len(self.examples)
        return count > self.reviewed and (not count & (count - 1) or self.is_over)

    def keep(
        self, place: int, x: Any, target: tuple[int, ...], weight: float, entries: int, bulk: int
    ) -> None:
        """Keep what a kernel read as so many entries. `bulk` counts its characters and vectors."""
        x = as_dict(x).copy() if hasattr(x, "items") else copy.copy(x)
        if type(x) is dict:
            for key in self._ignored:
                x.pop(key, None)
            if not {float, int, str}.issuperset(map(type, x.values())):
                x = {key: copy.copy(value) for key, value in x.items()}
        if max(len(x), bulk) > entries:
            x = self._essential(x)
        size = _EXAMPLE_BYTES + entries * _ENTRY_BYTES + self._task.target_bytes(target)
        self._put(place, x, target, weight, size)

    def _put(self, place: int, x: Any, target: tuple[int, ...], weight: float, size: int) -> None:
        before = self.examples[place - 1].size_so_far if place else 0
        self.examples[place:] = [Example(x, target, weight, size, before + size)]

    def _essential(self, x: Any) -> FlatRow:
        """Floats, less those that mean the same as an absent key."""
        is_zero, row = self._flattener.features.absent == "zero", self._flattener.flatten(x)
        return {name: v for name, v in row.items() if (v if is_zero else v == v)}

    def better_layout(self, encoder: Encoder) -> Layout | None:
        """The layout to start again with, if the present one is wrong."""
        rows = (self._flattener.flatten(example.x) for example in self.examples)
        layout = judge_layout(encoder.census(), len(self.examples), lambda: list(rows))
        if layout.kind != encoder.kind:
            return layout
        columns = set(filter(encoder.may_be_dense, layout.columns))
        return (
            None if layout.kind == "narrow" or columns == set(encoder.dense_names[1:]) else layout
        )

    def export(self) -> list[tuple[Any, ...]]:
        stored = []
        for x, target, weight, size, _ in self.examples:
            row = self._essential(x)
            entries = [(export_name(name), row[name]) for name in in_canonical_order(row)]
            stored.append((entries, self._task.export_target(target), weight, size))
        return stored

    def restore(self, stored: list[tuple[Any, ...]], labels: int) -> Self:
        for place, (entries, target, weight, size) in enumerate(stored):
            row = {import_name(name): float(value) for name, value in entries}
            if not check_weight(weight) or any(map(math.isinf, row.values())):
                raise ValueError("a stored example has no weight, or an infinite value")
            if (codes := self._task.import_target(target, labels)) is None:
                raise ValueError("a stored example has a label that the model lacks")
            self._put(place, row, codes, float(weight), int(size))
        self.reviewed = len(stored)
        return self
