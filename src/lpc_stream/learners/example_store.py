"""The examples that a dual learner keeps, and their products with a row."""

from __future__ import annotations

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.compiled.tables import Shape, check_array, check_range, resized
from lpc_stream.encoding.row import Row

EXAMPLE_BYTES, ENTRY_BYTES = 12, 8


@struct
class ExampleStore(Struct):
    """Scaled rows, compressed, oldest first. A feature's code is ~slot if dense, else its slot."""

    size: int
    keeps_dense: bool
    starts: Array = array(np.int64)
    weights: Array = array(np.float32)
    codes: Array = array(np.int32)
    values: Array = array(np.float32)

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

    def resize(self, examples: int, entries: int) -> None:
        self.starts = resized(self.starts, examples + 1)
        self.weights = resized(self.weights, examples)
        self.codes = resized(self.codes, entries)
        self.values = resized(self.values, entries)

    def only(self, is_kept: Array) -> ExampleStore:
        store, lengths = ExampleStore(self.keeps_dense), np.diff(self.starts[: self.size + 1])
        entries = np.repeat(is_kept, lengths)
        store.codes, store.values = (
            each[: len(entries)][entries] for each in (self.codes, self.values)
        )
        store.starts = np.append(0, np.cumsum(lengths[is_kept]))
        store.weights = self.weights[: self.size][is_kept]
        store.size = len(store.weights)
        return store

    def drop_oldest(self, count: int) -> None:
        """`resize` must follow."""
        first, last = self.starts[count], self.entries
        self.codes, self.values = self.codes[first:last].copy(), self.values[first:last].copy()
        self.weights = self.weights[count : self.size].copy()
        self.starts = self.starts[count : self.size + 1] - first
        self.size -= count

    def renumber(self, axis: str, kept: Array) -> None:
        """Follow a drop of features. A dropped one's entries stay, as zeros."""
        self.codes, self.values = self.codes.copy(), self.values.copy()
        codes, values = self.codes[: self.entries], self.values[: self.entries]
        is_dense = axis == "dense"
        affected = codes < 0 if is_dense else codes >= 0
        slots = ~codes[affected] if is_dense else codes[affected]
        new_codes = np.full(max(slots.max(initial=0), kept.max(initial=0)) + 1, ~0, np.int32)
        new_codes[kept] = ~np.arange(len(kept)) if is_dense else np.arange(len(kept))
        codes[affected] = new_codes[slots]
        values[affected] *= np.isin(np.arange(len(new_codes)), kept)[slots]

    def export(self) -> dict[str, Array]:
        return {
            "example_starts": self.starts[: self.size + 1].copy(),
            "example_weights": self.weights[: self.size].copy(),
            "example_codes": self.codes[: self.entries].copy(),
            "example_values": self.values[: self.entries].copy(),
        }

    @staticmethod
    def check(stored: dict[str, Array], shape: Shape) -> int:
        """Returns the number of examples."""
        size, entries = len(stored["example_weights"]), len(stored["example_codes"])
        check_array("example_weights", stored["example_weights"], np.float32, (size,))
        check_array("example_starts", starts := stored["example_starts"], np.int64, (size + 1,))
        check_array("example_codes", codes := stored["example_codes"], np.int32, (entries,))
        check_array("example_values", stored["example_values"], np.float32, (entries,))
        check_range("example_codes", codes, -shape.dense, shape.sparse)
        check_range("example_starts", starts, np.append(0, starts[:-1]), entries + 1)
        if starts[-1] != entries:
            raise ValueError("example_starts does not end with the entries")
        return size

    def restore(self, stored: dict[str, Array]) -> None:
        for name in ("starts", "weights", "codes", "values"):
            setattr(self, name, stored[f"example_{name}"].copy())
        self.size = len(self.weights)
