"""The terms that wait to come again before they may enter: ids, pairs and long numbers.

Most never do, and so take no memory. The name is from Einziger, Friedman and Manes's TinyLFU.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.compiled.tables import check_array, check_range
from lpc_stream.encoding.scaling.sightings import ALL_BITS, BITS
from lpc_stream.settings import check_count

_FEWEST_BITS, _MOST_BITS = 6, 17
# It takes at most a 256th of the memory.
_SHARE_BITS = 11
# From the lowest bit, a cell has a mask of sightings, a count that includes copies, and a tag.
_COUNT_BITS, _TAG_BITS = 6, 10
_TAG_SHIFT, _MOST_COUNTED = BITS + _COUNT_BITS, (1 << _COUNT_BITS) - 1
# A long number leaves half a tag: with its cell's place, too few bits to find it by trying all.
_SHORT_TAG = (1 << _TAG_BITS // 2) - 1


@kernel
def shortened(mark: Any) -> Any:
    return mark & ~np.uint64(((1 << _TAG_BITS) - 1 - _SHORT_TAG) << 24)


@struct
class Doorkeeper(Struct):
    """A term has one cell, chosen by its fingerprint, until another term takes it."""

    bits: int
    cells: Array = array(np.uint32)

    def __init__(self, bits: int) -> None:
        self.bits, self.cells = bits, np.zeros(1 << bits, np.uint32)

    @classmethod
    def within(cls, max_memory: int) -> Doorkeeper:
        return cls(min(max(max_memory.bit_length() - _SHARE_BITS, _FEWEST_BITS), _MOST_BITS))

    @method
    def locate(self, mark: Any) -> tuple[Any, Any]:
        tag = np.int64(mark >> np.uint64(24)) & (1 << _TAG_BITS) - 1
        return mark >> np.uint64(64 - self.bits), tag

    @method
    def look_up(self, mark: Any) -> tuple[int, int]:
        """A term's mask of sightings, and how often it has come."""
        place, tag = self.locate(mark)
        cell = np.int64(self.cells[place])
        cell *= cell >> _TAG_SHIFT == tag
        return cell & ALL_BITS, cell >> BITS & _MOST_COUNTED

    @method
    def after_sighting(self, mark: Any, bit: int) -> int:
        """What its cell would become."""
        mask, count = self.look_up(mark)
        return (
            self.locate(mark)[1] << _TAG_SHIFT | min(count + 1, _MOST_COUNTED) << BITS | mask | bit
        )

    @method
    def clear(self, mark: Any) -> None:
        self.cells[self.locate(mark)[0]] = 0

    @method
    def offer(self, mark: Any, cell: int) -> None:
        """After `clear`. Of one example's terms that share a cell, the same stays in any order."""
        place = self.locate(mark)[0]
        self.cells[place] = max(self.cells[place], cell)

    def copy(self) -> Doorkeeper:
        twin = self.twin()
        twin.cells = self.cells.copy()
        return twin

    def export(self) -> dict[str, Any]:
        used = np.flatnonzero(self.cells).astype(np.int32)
        return {"bits": self.bits, "used": used, "cells": self.cells[used]}

    @classmethod
    def restore(cls, stored: dict[str, Any]) -> Doorkeeper:
        check_count("bits", stored["bits"], least=_FEWEST_BITS, most=_MOST_BITS)
        restored, shape = cls(stored["bits"]), (len(stored["used"]),)
        check_array("used", stored["used"], np.int32, shape)
        check_array("cells", stored["cells"], np.uint32, shape)
        check_range("used", stored["used"], 0, len(restored.cells))
        restored.cells[stored["used"]] = stored["cells"]
        return restored
