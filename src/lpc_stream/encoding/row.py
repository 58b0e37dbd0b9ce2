"""One example as numbers: a dense block, then sparse entries."""

from __future__ import annotations

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import padded
from lpc_stream.compiled.structs import Array, Struct, array, struct

# Longer rows are sorted by radix.
_SHORT_ROW = 32
_DIGITS = 256


@struct
class Row(Struct):
    """Scratch space for the example at hand.

    The dense block has a place for each dense feature, after the constant in place 0, and is
    padded with zeros to whole lanes. Sparse entries ascend by slot, so that sums over them do
    not depend on the order of a dict.
    """

    dense_size: int
    raw_dense: Array = array(np.float64)
    dense: Array = array(np.float32)

    sparse_size: int
    slots: Array = array(np.int32)
    raw_sparse: Array = array(np.float64)
    sparse: Array = array(np.float32)

    # Room for sorting.
    spare_slots: Array = array(np.int32)
    spare_values: Array = array(np.float64)
    digit_starts: Array = array(np.uint32)

    # Room for a learner's work: four numbers for each label, one for each dense feature, and as
    # many more as it asks for.
    scores: Array = array(np.float32)
    spreads: Array = array(np.float32)
    steps: Array = array(np.float32)
    rates: Array = array(np.float32)
    projection: Array = array(np.float32)
    work: Array = array(np.float32)
    is_stored: bool

    def __init__(self, labels: int, dense: int, sparse: int) -> None:
        self.raw_dense = np.zeros(padded(dense))
        self.dense = np.zeros(padded(dense), np.float32)
        self.slots = np.zeros(sparse, np.int32)
        self.raw_sparse = np.zeros(sparse)
        self.sparse = np.zeros(sparse, np.float32)
        self.spare_slots = np.zeros(sparse, np.int32)
        self.spare_values = np.zeros(sparse)
        self.digit_starts = np.zeros(_DIGITS, np.uint32)
        by_label = np.zeros((4, padded(labels + 1)), np.float32)
        self.scores, self.spreads, self.steps, self.rates = by_label
        self.work = np.zeros(0, np.float32)
        self.projection = np.zeros(padded(dense), np.float32)

    @method
    def clear(self, dense_size: int, absent: float) -> None:
        self.dense_size = dense_size
        self.sparse_size = 0
        raw = self.raw_dense
        for slot in range(dense_size):
            raw[slot] = absent

    @method
    def put(self, code: int, value: float) -> None:
        """Set the feature that has this code in the vocabulary."""
        if code < 0:
            self.raw_dense[~code] = value
        elif abs(value) > 0:
            self.slots[self.sparse_size] = code
            self.raw_sparse[self.sparse_size] = value
            self.sparse_size += 1

    @method
    def sort(self) -> None:
        slots, values, size = self.slots, self.raw_sparse, self.sparse_size
        if size <= _SHORT_ROW:
            _insertion_sort(slots, values, size)
            return
        bits = shift = 0
        for entry in range(size):
            bits |= slots[entry]
        spare_slots, spare_values = self.spare_slots, self.spare_values
        while bits >> shift:
            _sort_by_byte(slots, values, spare_slots, spare_values, self, shift)
            _sort_by_byte(spare_slots, spare_values, slots, values, self, shift + 8)
            shift += 16


@kernel
def _insertion_sort(slots: Array, values: Array, size: int) -> None:
    for start in range(1, size):
        slot, value, place = slots[start], values[start], start
        while place > 0 and slots[place - 1] > slot:
            slots[place], values[place] = slots[place - 1], values[place - 1]
            place -= 1
        slots[place], values[place] = slot, value


@kernel
def _sort_by_byte(
    slots: Array, values: Array, to_slots: Array, to_values: Array, row: Row, shift: int
) -> None:
    """One stable pass of a radix sort."""
    starts = row.digit_starts
    for digit in range(_DIGITS):
        starts[digit] = 0
    for entry in range(row.sparse_size):
        starts[(slots[entry] >> shift) % _DIGITS] += 1
    before = 0
    for digit in range(_DIGITS):
        before, starts[digit] = before + starts[digit], before
    for entry in range(row.sparse_size):
        digit = (slots[entry] >> shift) % _DIGITS
        to_slots[starts[digit]], to_values[starts[digit]] = slots[entry], values[entry]
        starts[digit] += 1
