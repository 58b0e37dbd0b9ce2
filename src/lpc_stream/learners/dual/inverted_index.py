"""For each feature, the stored examples that have it."""

from __future__ import annotations

import numpy as np

from lpc_stream.compiled.jit import helper, method
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.row import Row
from lpc_stream.learners.example_store import ExampleStore


@struct
class InvertedIndex(Struct):
    """Of a store's first `size` examples. Its products are those of the store, bit for bit."""

    size: int
    # A feature's place is its code plus this.
    zero: int
    starts: Array = array(np.int64)
    examples: Array = array(np.uint32)
    values: Array = array(np.float32)

    def __init__(self, store: ExampleStore) -> None:
        codes = store.codes[: store.entries]
        self.size, self.zero = store.size, -int(codes.min(initial=0))
        self.starts = np.zeros(self.zero + int(codes.max(initial=0)) + 3, np.int64)
        self.examples, self.values = (
            np.empty(len(codes), np.uint32),
            np.empty(len(codes), np.float32),
        )
        if store.size:
            _fill(self, store)

    @method
    def multiply(self, row: Row, weights: Array, products: Array) -> None:
        for example in range(self.size):
            products[example] = 0
        for slot in range(row.dense_size):
            self.add_feature(~slot, row.dense[slot], products)
        for entry in range(row.sparse_size):
            self.add_feature(row.slots[entry], row.sparse[entry], products)
        for example in range(self.size):
            products[example] *= weights[example]

    @method
    def add_feature(self, code: int, value: float, products: Array) -> None:
        place, examples, values = code + self.zero, self.examples, self.values
        if value and 0 <= place < len(self.starts) - 1:
            for entry in range(np.uint64(self.starts[place]), np.uint64(self.starts[place + 1])):
                products[examples[entry]] += values[entry] * value


@helper
def _fill(index: InvertedIndex, store: ExampleStore) -> None:
    """A counting sort, in which each start ends up one place earlier."""
    starts = index.starts
    for code in store.codes[: store.starts[store.size]]:
        starts[code + index.zero + 2] += 1
    for place in range(2, len(starts)):
        starts[place] += starts[place - 1]
    for example in range(store.size):
        for entry in range(store.starts[example], store.starts[example + 1]):
            place = store.codes[entry] + index.zero + 1
            index.examples[starts[place]], index.values[starts[place]] = (
                example,
                store.values[entry],
            )
            starts[place] += 1
