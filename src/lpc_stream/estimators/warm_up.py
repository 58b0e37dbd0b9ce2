"""The first examples of a stream, kept until it is clear what kind of stream it is."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from lpc_stream.encoding.encoder import Encoder
from lpc_stream.encoding.features import FlatRow
from lpc_stream.encoding.labels import check_weight
from lpc_stream.encoding.layout import Layout, is_plainly_narrow, judge_layout
from lpc_stream.encoding.names import export_name, import_name, in_canonical_order

_EXAMPLES = 256
# A dict and a tuple; then for each entry, its place in the dict, its float and its name.
_EXAMPLE_BYTES, _ENTRY_BYTES = 400, 150


class Example(NamedTuple):
    row: FlatRow
    target: Any
    weight: float


class WarmUp:
    """One example cannot tell a short text from a table row, so each doubling is judged anew."""

    def __init__(self, max_bytes: int, absent: str) -> None:
        self.examples: list[Example] = []
        self._max_bytes = max_bytes
        self._absent_is_zero = absent == "zero"
        self._entries = self._tags = 0

    @property
    def is_over(self) -> bool:
        count = len(self.examples)
        used = count * _EXAMPLE_BYTES + (self._entries + self._tags) * _ENTRY_BYTES
        return count >= _EXAMPLES or used >= self._max_bytes

    def keep(self, row: FlatRow, target: Any, weight: float) -> None:
        """Keep a copy, less the values that mean the same as an absent key."""
        if self._absent_is_zero:
            row = {name: value for name, value in row.items() if value}
        else:
            row = {name: value for name, value in row.items() if value == value}
        self.examples.append(Example(row, target, weight))
        self._entries += len(row)
        self._tags += len(target) if isinstance(target, dict) else 0

    def better_layout(self, encoder: Encoder) -> Layout | None:
        """The layout to start again with, if a review is due and finds the present one wrong."""
        count = len(self.examples)
        if count & (count - 1) and not self.is_over:
            return None
        features = len(encoder.code_of)
        if encoder.kind == "narrow" and is_plainly_narrow(count, features, self._entries):
            return None
        layout = judge_layout([example.row for example in self.examples])
        if layout.kind != encoder.kind:
            return layout
        is_same = layout.kind == "narrow" or set(layout.columns) == set(encoder.dense_names[1:])
        return None if is_same else layout

    def export(self) -> list[tuple[Any, ...]]:
        return [
            ([(export_name(name), row[name]) for name in in_canonical_order(row)], target, weight)
            for row, target, weight in self.examples
        ]

    def restore(self, stored: list[tuple[Any, ...]]) -> None:
        for entries, target, weight in stored:
            row = {import_name(name): float(value) for name, value in entries}
            if not check_weight(weight) or any(map(math.isinf, row.values())):
                raise ValueError("a stored example has no weight, or an infinite value")
            self.keep(row, target, float(weight))
