"""The weights of products of a context's features with a candidate's, in a table of hashes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.compiled.tables import check_array, check_range
from lpc_stream.settings import check_count

# The columns of a weight's belief, and of what a query's step gathers for it.
WEIGHT, PRECISION = range(2)
GRADIENT, FIRST_MOMENT, SECOND_MOMENT = range(3)
_COUNT, _MEAN, _SQUARES, _HAS_VARIED = range(4)
_FEWEST_BITS, _MOST_BITS, _CELL_BYTES = 6, 20, 44
# A context's numbers have an eighth as many cells for their moments.
_FEWER_BITS = 3
_LINEAR_RANGE = 4.0


@kernel
def softened(deviations: float) -> float:
    """An outlier keeps its order, and loses its size."""
    beyond = abs(deviations) - _LINEAR_RANGE
    if not beyond > 0:
        return deviations if deviations == deviations else 0.0
    return math.copysign(_LINEAR_RANGE + math.log1p(min(beyond, 1e30)), deviations)


@kernel
def _cell(key: int, bits: int) -> int:
    mixed = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xC2B2AE3D27D4EB4F)
    return int(mixed >> np.uint64(64 - bits))


@struct
class Products(Struct):
    """It has no cells until the first context is learned."""

    bits: int
    beliefs: Array = array(np.float64, 2)
    sums: Array = array(np.float64, 2)
    moments: Array = array(np.float64, 2)
    # The context at hand, scaled.
    size: int
    keys: Array = array(np.int64)
    values: Array = array(np.float64)

    def __init__(self, bits: int = 0) -> None:
        self.bits, cells = bits, (1 << bits) * (bits > 0)
        self.beliefs, self.sums = np.zeros((cells, 2)), np.zeros((cells, 3))
        self.moments = np.zeros((cells >> _FEWER_BITS, 4))
        self.reserve(0)

    @classmethod
    def within(cls, max_bytes: int) -> Products:
        return cls(min(max((max_bytes // _CELL_BYTES).bit_length() - 1, _FEWEST_BITS), _MOST_BITS))

    def reserve(self, size: int) -> None:
        if not size or size > len(self.keys):
            self.keys, self.values = np.zeros(size, np.int64), np.zeros(size)

    @method
    def read(self, codes: Array, learns: bool) -> None:
        """Numbers are standardised, unless they have only ever been 1, as in a bag of words."""
        self.size, numbers = len(codes) // 2 if self.bits else 0, 0
        for entry in range(self.size):
            numbers += codes[2 * entry] & 1
        for entry in range(self.size):
            key, value = codes[2 * entry], float(np.int32(codes[2 * entry + 1]).view(np.float32))
            if key & 1:
                moments = self.moments[_cell(key, self.bits - _FEWER_BITS)]
                if learns:
                    offset = value - moments[_MEAN]
                    moments[_COUNT] += 1
                    moments[_MEAN] += offset / moments[_COUNT]
                    moments[_SQUARES] += offset * (value - moments[_MEAN])
                    moments[_HAS_VARIED] = moments[_HAS_VARIED] or value != 1
                if moments[_HAS_VARIED]:
                    deviation = math.sqrt(moments[_SQUARES] / moments[_COUNT])
                    value = (value - moments[_MEAN]) / deviation if deviation else 0.0
                value = softened(value) / math.sqrt(numbers)
            self.keys[entry], self.values[entry] = key, value

    @method
    def cell_of(self, entry: int, serial: int) -> int:
        return _cell(self.keys[entry] << 32 | serial, self.bits)

    def export(self) -> dict[str, Array]:
        stored = {"bits": np.array([self.bits])}
        for name in ("beliefs", "moments"):
            used = np.flatnonzero(getattr(self, name).any(axis=1))
            stored |= {name: getattr(self, name)[used], f"{name}_used": used}
        return stored

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Products:
        check_array("bits", stored["bits"], np.int64, (1,))
        if bits := int(stored["bits"][0]):
            check_count("bits", bits, least=_FEWEST_BITS, most=_MOST_BITS)
        products = cls(bits)
        for name in ("beliefs", "moments"):
            table, used = getattr(products, name), stored[f"{name}_used"]
            check_array(f"{name}_used", used, np.int64, (len(used),))
            check_array(name, stored[name], np.float64, (len(used), table.shape[1]))
            check_range(f"{name}_used", used, 0, len(table))
            table[used] = stored[name]
        return products
