"""The examples that a dual learner keeps, and their products with a row."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, array, struct
from lpc_stream.compiled.tables import Shape, Tables, check_array, check_range, resized
from lpc_stream.encoding.row import Row

EXAMPLE_BYTES, ENTRY_BYTES = 12, 8
_KEYS = "starts", "weights", "codes", "values"


@struct
class ExampleStore(Tables):
    """Scaled rows, compressed, oldest first. A feature's code is ~slot if dense, else its slot."""

    size: int
    keeps_dense: bool
    starts: Array = array(np.int64)
    weights: Array = array(np.float32)
    codes: Array = array(np.int32)
    values: Array = array(np.float32)

    stores_slots: ClassVar = True

    def __init__(self, keeps_dense: bool = True) -> None:
        self.keeps_dense = keeps_dense
        self.starts = np.zeros(1, np.int64)
        self.weights = np.zeros(0, np.float32)
        self.codes = np.zeros(0, np.int32)
        self.values = np.zeros(0, np.float32)

    @property
    def entries(self) -> int:
        return int(self.starts[self.size])

    @method
    def has_room(self, entries: int) -> bool:
        return self.size < len(self.weights) and self.starts[self.size] + entries <= len(self.codes)

    @method
    def append(self, row: Row, weight: float) -> None:
        end = self.starts[self.size]
        for slot in range(row.dense_size * self.keeps_dense):
            self.codes[end], self.values[end] = ~slot, row.dense[slot]
            end += 1
        for entry in range(row.sparse_size):
            self.codes[end], self.values[end] = row.slots[entry], row.sparse[entry]
            end += 1
        self.weights[self.size] = weight
        self.size += 1
        self.starts[self.size] = end

    @method
    def multiply(self, row: Row, products: Array, by_code: Array, first: int) -> None:
        """products[t] = weight of t · (xₜ·x), for t ≥ first. `by_code` spans all features."""
        for place in range(len(by_code)):
            by_code[place] = 0
        zero = row.dense_size
        for slot in range(row.dense_size):
            by_code[zero + ~slot] = row.dense[slot]
        for entry in range(row.sparse_size):
            by_code[zero + row.slots[entry]] = row.sparse[entry]

        starts, codes, values = self.starts, self.codes, self.values
        for example in range(first, self.size):
            # Unsigned indices spare a test for negative ones.
            total = np.float32(0)
            for entry in range(np.uint64(starts[example]), np.uint64(starts[example + 1])):
                total += values[entry] * by_code[np.uint64(zero + codes[entry])]
            products[example] = self.weights[example] * total

    def reserve(self, examples: int, entries: int) -> None:
        self.starts = resized(self.starts, examples + 1)
        self.weights = resized(self.weights, examples)
        self.codes = resized(self.codes, entries)
        self.values = resized(self.values, entries)

    def drop_oldest(self, count: int) -> None:
        """`reserve` must follow."""
        first, last = self.starts[count], self.entries
        self.codes, self.values = self.codes[first:last].copy(), self.values[first:last].copy()
        self.weights = self.weights[count : self.size].copy()
        self.starts = self.starts[count : self.size + 1] - first
        self.size -= count

    def compact(self, axis: str, kept: Array, capacity: Shape | None = None) -> None:
        """A dropped feature's entries stay, as zeros."""
        if axis not in ("dense", "sparse"):
            return
        self.codes, self.values = self.codes.copy(), self.values.copy()
        codes, values = self.codes[: self.entries], self.values[: self.entries]
        is_dense = axis == "dense"
        affected = codes < 0 if is_dense else codes >= 0
        slots = ~codes[affected] if is_dense else codes[affected]
        new_codes = np.full(max(slots.max(initial=0), kept.max(initial=0)) + 1, ~0, np.int32)
        new_codes[kept] = ~np.arange(len(kept)) if is_dense else np.arange(len(kept))
        codes[affected] = new_codes[slots]
        values[affected] *= np.isin(np.arange(len(new_codes)), kept)[slots]

    def export_tables(self, shape: Shape) -> dict[str, Array]:
        lengths = self.size + 1, self.size, self.entries, self.entries
        return {key: getattr(self, key)[:n].copy() for key, n in zip(_KEYS, lengths, strict=True)}

    @classmethod
    def check_tables(cls, tables: dict[str, Array], shape: Shape) -> None:
        starts, weights, codes, values = (tables[key] for key in _KEYS)
        check_array("weights", weights, np.float32, (len(weights),))
        check_array("starts", starts, np.int64, (len(weights) + 1,))
        check_array("codes", codes, np.int32, (len(codes),))
        check_array("values", values, np.float32, codes.shape)
        check_range("codes", codes, -shape.dense, shape.sparse)
        check_range("starts", starts, np.append(0, starts[:-1]), len(codes) + 1)
        if starts[-1] != len(codes):
            raise ValueError("starts does not end with the entries")

    def import_tables(self, tables: dict[str, Array]) -> None:
        self.starts, self.weights, self.codes, self.values = (tables[key].copy() for key in _KEYS)
        self.size = len(self.weights)
