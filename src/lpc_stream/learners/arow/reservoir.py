"""A fair sample of each label's rows, which models of formats 1 and 2 rehearse from."""

from __future__ import annotations

from typing import Self

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import LANES, store
from lpc_stream.compiled.structs import Array, Struct, struct
from lpc_stream.compiled.tables import Shape, check_range, table
from lpc_stream.encoding.row import Row
from lpc_stream.learners.arow.runs import MOST_ROWS, Runs
from lpc_stream.learners.example_store import ENTRY_BYTES, EXAMPLE_BYTES, ExampleStore

# What a row costs beside its entries, and the room that rows take until the replaced are let go.
_ROW_ENTRIES, _SLACK = -(-EXAMPLE_BYTES // ENTRY_BYTES), 2
# A row that would fill more than this share of the room is not kept.
_LARGEST_SHARE = 16
# Row n marks the first n places. A comparison's buffers would strain a small ceiling.
_FIRST = np.tri(MOST_ROWS + 1, MOST_ROWS, -1, bool)


@struct
class Reservoir(Runs):
    """At its ceiling, every label keeps fewer rows."""

    examples: ExampleStore
    # The size of the rows in use, and its limit, which is 0 until `make_room` has set it.
    entries: int
    most_entries: int

    quota: Array = table(np.int32, 1)
    # Each label's rows, as indices of `examples`.
    held: Array = table(np.int32, "label")
    places: Array = table(np.int32, "label", MOST_ROWS)

    def __init__(self, quota: int) -> None:
        self.examples, self.row = ExampleStore(), Row(1, 0)
        self.quota = np.array([quota], np.int32)

    @method
    def is_keepable(self, entries: int) -> bool:
        return self.quota[0] > 0 and (entries + _ROW_ENTRIES) * _LARGEST_SHARE <= self.most_entries

    @method
    def has_room(self, entries: int) -> bool:
        if not self.is_keepable(entries):
            return self.most_entries > 0
        fits = self.entries + entries + _ROW_ENTRIES <= self.most_entries
        return fits and entries <= len(self.row.slots) and self.examples.has_room(entries)

    @method
    def offer(self, row: Row, label: int, weight: float) -> None:
        entries = row.dense_size + row.sparse_size
        if self.is_keepable(entries) and self.has_room(entries):
            self.sample(row, label, weight)

    @method
    def sample(self, row: Row, label: int, weight: float) -> None:
        held, starts = self.held[label], self.examples.starts
        place = held if held < self.quota[0] else self.draw(max(self.counts[label], 1))
        if place < self.quota[0]:
            if place < held:
                replaced = self.places[label, place]
                self.entries -= starts[replaced + 1] - starts[replaced] + _ROW_ENTRIES
            self.held[label], self.places[label, place] = max(held, place + 1), self.examples.size
            self.entries += row.dense_size + row.sparse_size + _ROW_ENTRIES
            self.examples.append(row, weight)

    @method
    def recall(self, label: int, dense_size: int) -> float:
        """Put one of a label's rows in `row`. Gives its weight, or 0 if the label has none."""
        if not self.held[label]:
            return 0.0
        examples, row = self.examples, self.row
        example = self.places[label, self.draw(self.held[label])]
        row.dense_size, row.sparse_size = dense_size, 0
        for slot in range(0, dense_size, LANES):
            store(row.dense, slot, 0)
        for entry in range(examples.starts[example], examples.starts[example + 1]):
            code, value = examples.codes[entry], examples.values[entry]
            if code < 0:
                row.dense[~code] += value
            else:
                row.slots[row.sparse_size], row.sparse[row.sparse_size] = code, value
                row.sparse_size += 1
        return examples.weights[example]

    def make_room(self, entries: int, max_bytes: int) -> None:
        # Letting go takes room for one more copy.
        self.most_entries = most = max(max_bytes // ENTRY_BYTES // (_SLACK + 1), 1)
        if self.has_room(entries):
            return
        self._let_go()
        while self.quota[0] and self.entries + entries + _ROW_ENTRIES > most:
            self.quota = self.quota * 3 // 4
            self.held = np.minimum(self.held, self.quota)
            self._let_go()
        self._fit_row(len(self.row.dense), entries)
        rows, needed = self.examples.size + 1, self.examples.entries + entries
        growth = min(max(4, (1 << 16) / needed), _SLACK * most / (needed + rows * _ROW_ENTRIES))
        self.examples.resize(int(rows * growth), int(needed * growth))

    def _in_use(self) -> tuple[ExampleStore, Array]:
        """The rows that have not been replaced, and the places that then point to them."""
        is_held = _FIRST[self.held]
        is_used = np.zeros(self.examples.size, bool)
        is_used[self.places[is_held]] = True
        places = np.zeros_like(self.places)
        places[is_held] = (np.cumsum(is_used) - 1)[self.places[is_held]]
        return self.examples.only(is_used), places

    def _let_go(self) -> None:
        self.examples, self.places = self._in_use()
        self.entries = self.examples.entries + self.examples.size * _ROW_ENTRIES

    def structs(self) -> list[Struct]:
        return [self, self.examples]

    def resize(self, capacity: Shape) -> Self:
        # The ceiling may have changed.
        self.most_entries = 0
        self._fit_row(capacity.dense, 0)
        return super().resize(capacity)

    def compact(self, axis: str, kept: Array, capacity: Shape | None = None) -> None:
        super().compact(axis, kept, capacity)
        self._let_go()
        if axis in ("dense", "sparse"):
            self.examples.renumber(axis, kept)

    def export_tables(self, shape: Shape) -> dict[str, Array]:
        examples, places = self._in_use()
        return (
            super().export_tables(shape)
            | examples.export()
            | {"places": places[: shape.labels + 1]}
        )

    @classmethod
    def check_tables(cls, tables: dict[str, Array], shape: Shape) -> None:
        super().check_tables(tables, shape)
        rows = ExampleStore.check(tables, shape)
        check_range("quota", tables["quota"], 0, MOST_ROWS + 1)
        check_range("held", tables["held"], 0, tables["quota"] + 1)
        check_range("places", tables["places"][_FIRST[tables["held"]]], 0, rows)

    def import_tables(self, tables: dict[str, Array]) -> None:
        super().import_tables(tables)
        self.examples.restore(tables)
        self._let_go()
        self._fit_row(len(self.row.dense), int(np.diff(self.examples.starts).max(initial=0)))
