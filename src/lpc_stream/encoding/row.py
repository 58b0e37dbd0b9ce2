"""One example as numbers: a dense block, then sparse entries."""

from __future__ import annotations

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import padded
from lpc_stream.compiled.structs import Array, Struct, array, struct

_SHELL_GAPS = (19930, 8858, 3937, 1750, 701, 301, 132, 57, 23, 10, 4, 1)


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

    # Room for a learner's work: a number for each label, and one for each dense feature.
    scores: Array = array(np.float32)
    projection: Array = array(np.float32)

    def __init__(self, labels: int, dense: int, sparse: int) -> None:
        self.raw_dense = np.zeros(padded(dense))
        self.dense = np.zeros(padded(dense), np.float32)
        self.slots = np.zeros(sparse, np.int32)
        self.raw_sparse = np.zeros(sparse)
        self.sparse = np.zeros(sparse, np.float32)
        self.scores = np.zeros(padded(labels + 1), np.float32)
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
        """Shell sort: in place, and as quick as any on rows of this length."""
        slots, values, size = self.slots, self.raw_sparse, self.sparse_size
        if size < 2:
            return
        for gap in _SHELL_GAPS:
            for start in range(gap, size):
                slot, value, place = slots[start], values[start], start
                while place >= gap and slots[place - gap] > slot:
                    slots[place], values[place] = slots[place - gap], values[place - gap]
                    place -= gap
                slots[place], values[place] = slot, value
