"""A table of a fixed number of hashed cells, which holds only those that are in use."""

from __future__ import annotations

from typing import Any

import numpy as np

from lpc_stream.compiled.jit import helper, method
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.compiled.tables import check_array, check_range


@struct
class HashedRows(Struct):
    """Open addressing, at most half full, until there is a row for every cell.

    Which keys share a cell depends on `bits` alone, so the number of rows changes no result.
    """

    bits: int
    used: int
    # Each row's cell plus 1, or 0 if it is free. Empty once each cell has the row of its number.
    cells: Array = array(np.int32)
    rows: Array = array(np.float64, 2)

    def __init__(self, bits: int, width: int, room: int = 0) -> None:
        size = 1 << min((2 * room).bit_length(), bits)
        self.bits, self.rows = bits, np.zeros((size, width))
        self.cells = np.zeros(size * (size < 1 << bits), np.int32)

    @method
    def row_of(self, key: int, claims: bool) -> int:
        """A row that is not claimed may be a free one, and must stay all zeros."""
        mixed = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xC2B2AE3D27D4EB4F)
        return self.place_of(int(np.int64(mixed >> np.uint64(64 - self.bits))), claims)

    @method
    def place_of(self, cell: int, claims: bool) -> int:
        cells, place = self.cells, cell & len(self.rows) - 1
        if len(cells):
            while cells[place] != 0 and cells[place] != cell + 1:
                place = place + 1 & len(cells) - 1
            if claims and not cells[place]:
                cells[place], self.used = cell + 1, self.used + 1
        return place

    @method
    def has_room(self, more: int) -> bool:
        return not len(self.cells) or 2 * (self.used + more) < len(self.cells)

    def with_room(self, more: int) -> HashedRows:
        """Itself, or a larger copy."""
        return self if self.has_room(more) else self.filled(*self.entries(), more)

    def entries(self) -> tuple[Array, Array]:
        """The ascending cells that are not all zeros, and their rows."""
        places = np.flatnonzero(self.rows.any(axis=1))
        cells = self.cells[places].astype(np.int64) - 1 if len(self.cells) else places
        order = cells.argsort()
        return cells[order], self.rows[places[order]]

    def filled(self, cells: Array, rows: Array, more: int = 0) -> HashedRows:
        """Another like it, with these first columns of these cells."""
        new = HashedRows(self.bits, self.rows.shape[1], max(self.used, len(cells)) + more)
        _claim(new, claimed := _Cells(cells=cells.copy()))
        new.rows[claimed.cells, : rows.shape[1]] = rows
        return new

    def export(self, name: str, width: int) -> dict[str, Array]:
        cells, rows = self.entries()
        return {name: rows[:, :width].copy(), f"{name}_used": cells}

    def restored(self, stored: dict[str, Any], name: str, width: int) -> HashedRows:
        cells = stored[f"{name}_used"]
        check_array(f"{name}_used", cells, np.int64, (len(cells),))
        check_array(name, stored[name], np.float64, (len(cells), width))
        check_range(f"{name}_used", cells, 0, 1 << self.bits)
        return self.filled(cells, stored[name])


@struct
class _Cells(Struct):
    cells: Array = array(np.int64)


@helper
def _claim(table: HashedRows, wanted: _Cells) -> None:
    """Replace each cell by its row's place."""
    for at in range(len(wanted.cells)):
        wanted.cells[at] = table.place_of(wanted.cells[at], True)
