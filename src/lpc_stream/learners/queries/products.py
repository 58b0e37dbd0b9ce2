"""The weights of products of a context's features with a candidate's, in a table of hashes."""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.structs import Array, array, struct
from lpc_stream.compiled.tables import Shape, Tables, check_array
from lpc_stream.encoding.scaling.rounding import rounded
from lpc_stream.learners.queries.hashed_rows import HashedRows
from lpc_stream.settings import check_count

# The columns of a weight's belief, and of what a query's step gathers for it.
WEIGHT, PRECISION, SUMS = range(3)
GRADIENT, FIRST_MOMENT, SECOND_MOMENT = range(3)
_COUNT, _MEAN, _SQUARES, _HAS_VARIED, _MOMENTS = range(5)
_FEWEST_BITS, _MOST_BITS, _CELL_BYTES = 6, 20, 44
# A context's numbers have an eighth as many cells for their moments.
_FEWER_BITS = 3
# In deviations. With more, outliers would sway the weights; with less, the tails would be lost.
LINEAR_RANGE = 4.0


@kernel
def softened(deviations: float) -> float:
    """An outlier keeps its order, and loses its size."""
    beyond = abs(deviations) - LINEAR_RANGE
    if not beyond > 0:
        return deviations if deviations == deviations else 0.0
    return math.copysign(LINEAR_RANGE + math.log1p(min(beyond, 1e30)), deviations)


@struct
class Products(Tables):
    """It has no cells until the first context is learned."""

    bits: int
    # Each row has a belief, and from `SUMS` on what is gathered.
    weights: HashedRows
    moments: HashedRows
    # The context at hand, scaled.
    size: int
    keys: Array = array(np.int64)
    values: Array = array(np.float64)

    def __init__(self, bits: int = 0) -> None:
        self.bits, self.weights = bits, HashedRows(bits, SUMS + 3)
        self.moments = HashedRows(max(bits - _FEWER_BITS, 0), _MOMENTS)
        self.reserve(0)

    @classmethod
    def within(cls, max_bytes: int) -> Products:
        return cls(min(max((max_bytes // _CELL_BYTES).bit_length() - 1, _FEWEST_BITS), _MOST_BITS))

    def reserve(self, size: int) -> None:
        if not size or size > len(self.keys):
            self.keys, self.values = np.zeros(size, np.int64), np.zeros(size)

    @method
    def has_room(self, context: int, features: int) -> bool:
        """To learn a context of this size, with so many features of all its candidates."""
        has_cells = self.weights.has_room(context * features) and self.moments.has_room(context)
        return not context or (self.bits > 0 and context <= len(self.keys) and has_cells)

    def make_room(self, context: int, features: int) -> None:
        self.weights = self.weights.with_room(context * features)
        self.moments = self.moments.with_room(context)
        self.reserve(context)

    @method
    def read(self, codes: Array, learns: bool) -> None:
        """Numbers are standardised, unless they have only ever been 1, as in a bag of words."""
        self.size, numbers = len(codes) // 2 if self.bits else 0, 0
        for entry in range(self.size):
            numbers += codes[2 * entry] & 1
        for entry in range(self.size):
            key, value = codes[2 * entry], float(np.int32(codes[2 * entry + 1]).view(np.float32))
            if key & 1:
                moments = self.moments.rows[self.moments.row_of(key, learns)]
                if learns:
                    value = rounded(value)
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
    def row_of(self, entry: int, serial: int, claims: bool) -> int:
        return self.weights.row_of(self.keys[entry] << 32 | serial, claims)

    def export_tables(self, shape: Shape) -> dict[str, Array]:
        stored = self.weights.export("beliefs", SUMS) | self.moments.export("moments", _MOMENTS)
        return {"bits": np.array([self.bits])} | stored

    @classmethod
    def check_tables(cls, tables: dict[str, Array], shape: Shape) -> None:
        cls().import_tables(tables)

    def import_tables(self, tables: dict[str, Array]) -> None:
        check_array("bits", tables["bits"], np.int64, (1,))
        if bits := int(tables["bits"][0]):
            check_count("bits", bits, least=_FEWEST_BITS, most=_MOST_BITS)
        empty = Products(bits)
        self.bits, self.weights = bits, empty.weights.restored(tables, "beliefs", SUMS)
        self.moments = empty.moments.restored(tables, "moments", _MOMENTS)
