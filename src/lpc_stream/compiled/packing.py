"""A table in a stored model, without the entries that were never set."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from lpc_stream.compiled.structs import Array

_FEWEST_ENTRIES, _ENTRIES_AT_ONCE = 1024, 1 << 18


class Packed(NamedTuple):
    """It stands in for an array of float32, and is unpacked straight into a model's table."""

    shape: tuple[int, ...]
    # A row of bits for each index of the first axis. An entry whose bit is 0 has the value `unset`.
    bits: Array
    values: Array
    unset: float

    @classmethod
    def checked(cls, stored: dict[str, Any]) -> Packed:
        shape, bits, values, unset = packed = cls(**stored)
        is_sound = len(shape) > 1 and {int}.issuperset(map(type, shape)) and type(unset) is float
        is_sound = is_sound and bits.shape == (shape[0], -(-math.prod(shape[1:]) // 8))
        if not (is_sound and bits.dtype == np.uint8 and values.dtype in (np.float16, np.float32)):
            raise ValueError("a packed table has a shape or a type that none can have")
        if values.shape != (sum(np.count_nonzero(is_set) for _, is_set in packed._pieces()),):
            raise ValueError("a packed table has not as many values as it says")
        return packed

    def _pieces(self) -> Any:
        width = math.prod(self.shape[1:])
        for start in range(0, len(self.bits), step := _ENTRIES_AT_ONCE // max(width, 1) + 1):
            bits = np.unpackbits(self.bits[start : start + step], axis=1, count=width)
            yield start, bits.view(bool).reshape(len(bits), *self.shape[1:])

    def copy_into(self, table: Array) -> None:
        used = 0
        for start, is_set in self._pieces():
            piece = table[start:][tuple(map(slice, is_set.shape))]
            piece[...], stop = self.unset, used + int(np.count_nonzero(is_set))
            piece[is_set], used = self.values[used:stop], stop


def packed(table: Array, unset: float, dtype: Any = np.float32) -> Array | dict[str, Any]:
    """As plain data. A small or a full table stays as it is."""
    if table.size < _FEWEST_ENTRIES:
        return table
    is_set = table.view(np.int32) != np.float32(unset).view(np.int32)
    if dtype == np.float32 and np.count_nonzero(is_set) > 0.9 * table.size:
        return table
    bits = np.packbits(is_set.reshape(len(table), -1), axis=1)
    return Packed(
        table.shape, bits, table[is_set].astype(dtype, copy=False), float(unset)
    )._asdict()
