"""Each label's term frequencies, from which a likely row can be made up.

A label's urn is a fair sample of the sparse entries of all its rows, in random order. It holds no
row: nothing says which entries came together.
"""

from __future__ import annotations

from typing import Self

import numpy as np

from lpc_stream.compiled.draws import mixed
from lpc_stream.compiled.eviction import GONE, Eviction
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import LANES, load, store
from lpc_stream.compiled.structs import Array, array, struct
from lpc_stream.compiled.tables import Shape, check_array, check_range, resized, table
from lpc_stream.encoding.row import Row
from lpc_stream.learners.arow.runs import MOST_ROWS, Runs
from lpc_stream.learners.example_store import ExampleStore

# An urn has so many places for each row's worth that is asked for.
_ROW_ENTRIES = 120
# A made-up row is more typical than a real one, so it must be shorter to teach as much.
_LENGTH, _LONGEST = 0.7, 256
# Of a slot and a value, in the old arrays and the new while they change.
_ENTRY_BYTES = 2 * 8


@struct
class Urns(Runs):
    """At its ceiling, every urn is smaller."""

    # Whether `make_room` has seen the present ceiling.
    is_sized: bool
    slots: Array = array(np.int32, 2)
    values: Array = array(np.float32, 2)

    size: Array = table(np.int32, 1)
    held: Array = table(np.int32, "label")
    # Sums over the label's rows: of their sparse entries, and of their weights.
    entries: Array = table(np.int64, "label")
    weights: Array = table(np.float64, "label")
    dense_means: Array = table(np.float32, "label", "dense", for_learning=True)

    def __init__(self, rows: int) -> None:
        self.row, self.size = Row(1, 0), np.array([rows * _ROW_ENTRIES], np.int32)
        self.slots, self.values = np.zeros((0, 0), np.int32), np.zeros((0, 0), np.float32)

    @method
    def has_room(self, labels: int) -> bool:
        return self.is_sized and labels <= len(self.slots)

    @method
    def offer(self, row: Row, label: int, weight: float) -> None:
        """After `count`."""
        if not self.size[0]:
            return
        means, share = self.dense_means[label], np.float32(1 / max(self.counts[label], 1))
        for slot in range(row.dense_size):
            means[slot] += share * (row.dense[slot] - means[slot])
        self.weights[label] += weight
        slots, values = self.slots[label], self.values[label]
        held, seen, first_draw = self.held[label], self.entries[label], self.draw(1 << 62)
        for entry in range(row.sparse_size):
            seen += 1
            # Without a division, which would cost more than all the rest.
            chance = (mixed(first_draw + entry) >> 10) * 2.0**-53
            if held < len(slots):
                place = int(chance * (held + 1))
                slots[held], values[held], held = slots[place], values[place], held + 1
            else:
                place = int(chance * max(seen, 1))
            if place < len(slots):
                slots[place], values[place] = row.slots[entry], row.sparse[entry]
        self.held[label], self.entries[label] = held, seen

    @method
    def recall(self, label: int, dense_size: int) -> float:
        """Make up a row of the label in `row`. Gives its weight, or 0."""
        row, held, count = self.row, self.held[label], self.counts[label]
        if count < 1 or not self.size[0]:
            return 0.0
        length = int(_LENGTH * self.entries[label] / count + 0.5)
        row.dense_size, row.sparse_size = dense_size, max(min(length, held, _LONGEST), 0)
        for slot in range(0, dense_size, LANES):
            store(row.dense, slot, load(self.dense_means, (label, slot)))
        for entry in range(row.sparse_size):
            place = self.draw(held)
            row.slots[entry], row.sparse[entry] = (
                self.slots[label, place],
                self.values[label, place],
            )
        return self.weights[label] / count

    def make_room(self, labels: int, max_bytes: int) -> None:
        """The size depends on the labels alone, and not on when this is called."""
        room = 1 << (labels - 1).bit_length()
        fitting = max(max_bytes // (room * _ENTRY_BYTES), 1)
        self.size = np.array([min(int(self.size[0]), fitting)], np.int32)
        self.held = np.minimum(self.held, self.size)
        self.slots, self.values = (
            resized(a, room, self.size[0]) for a in (self.slots, self.values)
        )
        self._fit_row(len(self.row.dense), min(int(self.size[0]), _LONGEST))
        self.is_sized = True

    def pour(self, store: ExampleStore, rows: list[Array]) -> None:
        """Fill the urns from a sample of each label's rows, once the labels are counted."""
        random, slots, values = np.random.default_rng(0), [], []
        for label, own in enumerate(rows):
            sample = store.only(np.isin(np.arange(store.size), own))
            share, is_dense = 1 / max(sample.size, 1), sample.codes < 0
            np.add.at(
                self.dense_means[label], ~sample.codes[is_dense], share * sample.values[is_dense]
            )
            entries = random.permutation(np.flatnonzero(~is_dense))
            self.entries[label] = round(len(entries) * share * self.counts[label])
            self.weights[label] = sample.weights.sum() * share * self.counts[label]
            self.held[label] = len(entries := entries[: self.size[0]])
            slots.append(sample.codes[entries])
            values.append(sample.values[entries])
        self._fill(np.concatenate(slots), np.concatenate(values))

    def resize(self, capacity: Shape) -> Self:
        self.is_sized = False
        self._fit_row(capacity.dense, 0)
        return super().resize(capacity)

    def _is_held(self) -> Array:
        return np.arange(self.slots.shape[1]) < resized(self.held, len(self.slots))[:, None]

    def _fill(self, slots: Array, values: Array) -> None:
        """From the urns' entries, one urn after another."""
        shape = len(np.trim_zeros(self.held, "b")), self.held.max(initial=0)
        self.slots, self.values = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        is_held, self.is_sized = self._is_held(), False
        self.slots[is_held], self.values[is_held] = slots, values

    def compact(self, axis: str, kept: Array, capacity: Shape | None = None) -> None:
        is_held, slots = self._is_held(), self.slots
        if axis == "label":
            is_held &= np.isin(np.arange(len(slots)), kept)[:, None]
        elif axis == "sparse":
            is_held &= np.isin(slots, kept)
            self.held = resized(is_held.sum(axis=1, dtype=np.int32), len(self.held))
            slots = np.searchsorted(kept, slots)
        super().compact(axis, kept, capacity)
        self._fill(slots[is_held], self.values[is_held])

    def evict(self, features: Eviction) -> None:
        is_held = self._is_held()
        slots = features.numbers.take(self.slots, mode="clip")
        is_held &= slots != GONE
        self.held = resized(is_held.sum(axis=1, dtype=np.int32), len(self.held))
        self._fill(slots[is_held], self.values[is_held])

    def export_tables(self, shape: Shape) -> dict[str, Array]:
        is_held = self._is_held()
        listed = {"slots": self.slots[is_held], "values": self.values[is_held]}
        return super().export_tables(shape) | listed

    @classmethod
    def check_tables(cls, tables: dict[str, Array], shape: Shape) -> None:
        super().check_tables(tables, shape)
        check_range("size", tables["size"], 0, MOST_ROWS * _ROW_ENTRIES + 1)
        check_range("held", tables["held"], 0, tables["size"] + 1)
        check_array("slots", tables["slots"], np.int32, (tables["held"].sum(),))
        check_array("values", tables["values"], np.float32, tables["slots"].shape)
        check_range("slots", tables["slots"], 0, shape.sparse)

    @classmethod
    def slimmed(cls, tables: dict[str, Array]) -> dict[str, Array]:
        empty = {name: tables[name][:0] for name in ("slots", "values")}
        return super().slimmed(tables) | empty | {"held": np.zeros_like(tables["held"])}

    def import_tables(self, tables: dict[str, Array]) -> None:
        super().import_tables(tables)
        self._fill(tables["slots"], tables["values"])
