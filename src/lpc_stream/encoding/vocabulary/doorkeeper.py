"""The terms that came once, of late. An id, a pair or a piece enters only if it comes again.

Most never do, and so take no memory. The name is from Einziger, Friedman and Manes's TinyLFU.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.compiled.tables import check_array, check_range
from lpc_stream.settings import check_count

_FEWEST_BITS, _MOST_BITS = 6, 17
# It takes at most a 256th of the memory.
_SHARE_BITS = 10


@struct
class Doorkeeper(Struct):
    """A term has one cell, which holds 16 bits of its fingerprint until another term takes it."""

    bits: int
    cells: Array = array(np.uint16)
    # While a data set is passed over again, its examples are no new sightings.
    is_repeating: bool

    def __init__(self, bits: int) -> None:
        self.bits, self.cells = bits, np.zeros(1 << bits, np.uint16)

    @classmethod
    def within(cls, max_memory: int) -> Doorkeeper:
        return cls(min(max(max_memory.bit_length() - _SHARE_BITS, _FEWEST_BITS), _MOST_BITS))

    @method
    def locate(self, mark: Any) -> tuple[Any, Any]:
        """A fingerprint's cell, and what it leaves there. It takes arrays too."""
        return mark >> np.uint64(64 - self.bits), np.uint16(mark >> np.uint64(24) | np.uint64(1))

    @method
    def has_seen(self, mark: Any) -> Any:
        cell, tag = self.locate(mark)
        return self.cells[cell] == tag

    @method
    def forget(self, mark: Any) -> None:
        self.cells[self.locate(mark)[0]] = 0

    @method
    def note(self, mark: Any) -> None:
        """After `forget`. Of one example's terms that share a cell, the same stays in any order."""
        cell, tag = self.locate(mark)
        self.cells[cell] = max(self.cells[cell], tag)

    def copy(self) -> Doorkeeper:
        twin = self.twin()
        twin.cells = self.cells.copy()
        return twin

    def export(self) -> dict[str, Any]:
        used = np.flatnonzero(self.cells).astype(np.int32)
        return {"bits": self.bits, "used": used, "tags": self.cells[used]}

    @classmethod
    def restore(cls, stored: dict[str, Any]) -> Doorkeeper:
        check_count("bits", stored["bits"], least=_FEWEST_BITS, most=_MOST_BITS)
        restored, shape = cls(stored["bits"]), (len(stored["used"]),)
        check_array("used", stored["used"], np.int32, shape)
        check_array("tags", stored["tags"], np.uint16, shape)
        check_range("used", stored["used"], 0, len(restored.cells))
        restored.cells[stored["used"]] = stored["tags"]
        return restored
