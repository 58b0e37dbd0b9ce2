"""The first examples of a stream, kept until it is clear what kind of stream it is."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from lpc_stream.encoding.encoder import Encoder
from lpc_stream.encoding.features import FlatRow
from lpc_stream.encoding.labels import check_weight
from lpc_stream.encoding.layout import Layout, judge_layout
from lpc_stream.encoding.names import export_name, import_name, in_canonical_order

WARM_UP_EXAMPLES = 256
# A dict and two tuples; for each entry, its place in the dict, its float and its name; and for
# each part of the target, at most a pointer and an int.
_EXAMPLE_BYTES, _ENTRY_BYTES, _CODE_BYTES = 400, 150, 40


class Example(NamedTuple):
    row: FlatRow
    target: Any
    weight: float
    size: int


class WarmUp:
    """One example cannot tell a short text from a table row, so each doubling is judged anew."""

    def __init__(self, max_bytes: int, absent: str) -> None:
        self.examples: list[Example] = []
        self.is_over = False
        self._bytes_left = max_bytes
        self._absent_is_zero = absent == "zero"

    def keep(self, row: FlatRow, target: Any, weight: float, entries: int) -> bool:
        """Keep a dict that a kernel read as so many entries. Returns whether a review is due."""
        row = row.copy() if len(row) <= entries else self._essential(row)
        target_bytes = len(target) * (1 if isinstance(target, bytes) else _CODE_BYTES)
        size = _EXAMPLE_BYTES + entries * _ENTRY_BYTES + target_bytes
        return self._append(Example(row, target, weight, size))

    def _append(self, example: Example) -> bool:
        self.examples.append(example)
        self._bytes_left -= example.size
        count = len(self.examples)
        self.is_over = count >= WARM_UP_EXAMPLES or self._bytes_left <= 0
        return self.is_over or not count & (count - 1)

    def _essential(self, row: FlatRow) -> FlatRow:
        """Floats, less those that mean the same as an absent key."""
        floats = ((name, math.nan if v is None else float(v)) for name, v in row.items())
        return {name: v for name, v in floats if (v if self._absent_is_zero else v == v)}

    def better_layout(self, encoder: Encoder) -> Layout | None:
        """The layout to start again with, if the present one is wrong."""
        layout = judge_layout(encoder.census(), [example.row for example in self.examples])
        if layout.kind != encoder.kind:
            return layout
        is_same = layout.kind == "narrow" or set(layout.columns) == set(encoder.dense_names[1:])
        return None if is_same else layout

    def export(self) -> list[tuple[Any, ...]]:
        stored = []
        for row, *rest in self.examples:
            row = self._essential(row)
            stored.append(([(export_name(n), row[n]) for n in in_canonical_order(row)], *rest))
        return stored

    def restore(self, stored: list[tuple[Any, ...]]) -> None:
        for entries, target, weight, size in stored:
            row = {import_name(name): float(value) for name, value in entries}
            if not check_weight(weight) or any(map(math.isinf, row.values())):
                raise ValueError("a stored example has no weight, or an infinite value")
            self._append(Example(row, target, float(weight), int(size)))
