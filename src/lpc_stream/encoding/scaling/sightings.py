"""How many distinct examples have had each feature. A rare feature's name is never stored.

An example sets one of 16 bits, chosen by its content. So copies count once, and the number of bits
set is never more than the number of distinct examples. Five bits take six examples, on average.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from lpc_stream.compiled.draws import mixed
from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import LANES, any_lane, bit_count, load, magnitude
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import Tables, table
from lpc_stream.encoding.row import Row

FREQUENT, BITS = 5, 16
ALL_BITS = (1 << BITS) - 1


@kernel
def bit_of(content: int) -> int:
    return 1 << mixed(content) % BITS


def are_frequent(masks: Array) -> Any:
    return sum(masks >> bit & 1 for bit in range(BITS)) >= FREQUENT


@struct
class Sightings(Tables):
    # All bits are set once a dense feature is frequent, so that it is then passed over.
    dense: Array = table(np.int32, "dense")
    sparse: Array = table(np.uint16, "sparse")
    # The bits of the example at hand, and of its words alone.
    bit: int
    text_bit: int
    # Whether examples have several rows, as queries do. The bit must be chosen at the first row, so
    # the hash of the others goes into the next example's.
    has_long_examples: Array = table(np.bool_, 1)
    carried: Array = table(np.int64, 1)

    @method
    def begin(self, row: Row, is_id: Array) -> None:
        """Ids and n-grams are left out, as they may have entered between two copies."""
        content = row.dense_hash + row.terms_hash
        for entry in range(row.sparse_size * (not row.has_text)):
            content += row.entry_hash(entry) * (not is_id[row.slots[entry]])
        carried = self.carried[0]
        if row.continues_example:
            self.has_long_examples[0], self.carried[0] = True, mixed(carried + content) % 256
        else:
            self.bit, self.text_bit = bit_of(content + carried), bit_of(row.terms_hash + carried)
            self.carried[0] = 0

    @method
    def observe_dense(self, row: Row) -> None:
        for first in range(0, row.dense_size, LANES):
            is_given = magnitude(load(row.raw_dense, first)) > 0
            if any_lane(is_given & (load(self.dense, first) < ALL_BITS)):
                for slot in range(first, first + LANES):
                    self.add_dense(slot, row.raw_dense[slot])
        for slot in row.withheld_slots[: row.withheld_size]:
            self.add_dense(slot, row.withheld[slot])

    @method
    def add_dense(self, slot: int, value: float) -> None:
        if abs(value) > 0:
            mask = self.dense[slot] | self.bit
            self.dense[slot] = ALL_BITS if bit_count(mask) >= FREQUENT else mask

    @method
    def count(self, code: int, bit: int) -> int:
        """Of the feature with this code, if an example with this bit, or 0, had it too."""
        return bit_count((self.dense[~code] if code < 0 else self.sparse[code]) | np.int64(bit))

    @method
    def expected_text_bit(self, row: Row) -> int:
        """Before the row is learned. It is 0 if that cannot be told."""
        return 0 if self.has_long_examples[0] else bit_of(row.terms_hash)

    def masks_of(self, codes: Array) -> Array:
        masks = np.zeros(len(codes), np.int32)
        masks[codes < 0], masks[codes >= 0] = (
            self.dense[~codes[codes < 0]],
            self.sparse[codes[codes >= 0]],
        )
        return masks

    @classmethod
    def slimmed(cls, tables: dict[str, Array]) -> dict[str, Array]:
        """An export says which features are frequent, but not which came together."""
        masks = {name: tables[name] for name in ("dense", "sparse")}
        return tables | {k: (are_frequent(m) * ALL_BITS).astype(m.dtype) for k, m in masks.items()}
