"""The keys of the dicts that were lately read, with what they were found to be."""

from __future__ import annotations

from typing import Any

import numpy as np

from lpc_stream.compiled import cpython, dicts
from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.vocabulary.fields import NO_FIELD
from lpc_stream.encoding.vocabulary.lexicon import UNSEEN

_IDENTITY, _HASH, CODE, FIELD = range(4)
# Of a key that is neither a string nor an int. No string has it.
_NO_HASH = -1
# A look-up that failed is thus tried again.
NOT_ASKED = cpython.FAILED
_SPARE_PLACES = 128
# A larger dict is a bag of words, whose keys keep no places.
_MOST_KEYS = 4096
# With fewer, more keys would take each other's cells.
_CELLS_A_KEY = 4
_ODD, _OFFSET = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9)


@kernel
def _hash_of(key: Any) -> int:
    """No two ints share one, as they may under Python's `hash`. It runs no Python code."""
    if cpython.is_str(key):
        return dicts.hash_of(key)
    if not cpython.is_int(key):
        return _NO_HASH
    number = cpython.as_int(key)
    if number == -1:
        # It may have been too large.
        cpython.clear_error()
        return _NO_HASH
    # Offset, as the empty string's is 0.
    return int(np.int64(np.uint64(number) * _ODD + _OFFSET))


@struct
class RecentKeys(Struct):
    """A table's rows mostly have the same keys in the same order, so each place has its last.

    A key is the same if it is that object, or has the same 64 bits of hash. Either is far quicker
    to tell than a look-up. The keys of a bag of words keep no places, and are found in `cells`.
    """

    keys: object
    found: Array = array(np.intp, 2)
    # By the low bits of a known key's hash: the other bits, and in place of those its code plus
    # half the number of cells; or 0.
    cells: Array = array(np.intp)
    # Whether names were added since some keys were noted as unknown.
    has_stale_misses: bool

    def __init__(self) -> None:
        self.keys, self.found, self.cells = [], np.zeros((0, 4), np.intp), np.zeros(1, np.intp)

    def reserve(self, columns: int) -> None:
        if len(self.found) < columns + _SPARE_PLACES // 2:
            places = columns * 5 // 4 + _SPARE_PLACES
            self.found = np.zeros((0, 4), np.intp)
            self.keys, self.found = [None] * places, np.full((places, 4), _NO_HASH, np.intp)

    def reserve_cells(self, keys: int, most: int) -> None:
        """`most` is a power of two."""
        if len(self.cells) < min(_CELLS_A_KEY * keys, most):
            self.cells = np.zeros(min(1 << (_CELLS_A_KEY * keys).bit_length(), most), np.intp)

    def reserve_for(self, x: dict[Any, Any]) -> None:
        """A wide table that is mostly zeros has far more keys than dense features."""
        self.reserve(min(len(x), _MOST_KEYS))

    @method
    def forget_misses(self) -> None:
        if self.has_stale_misses:
            self.has_stale_misses, found = False, self.found
            for place in range(len(found)):
                found[place, FIELD] = NOT_ASKED
                if found[place, CODE] == UNSEEN:
                    found[place, CODE] = NOT_ASKED

    @method
    def forget(self, place: int) -> None:
        if place < len(self.found):
            self.found[place, CODE] = NOT_ASKED

    @method
    def starts_with(self, key: Any) -> bool:
        return len(self.found) > 0 and self.found[0, _IDENTITY] == cpython.identity(key)

    @method
    def has(self, place: int, key: Any) -> bool:
        """Whether this is the key that was last at a place. It runs no Python code."""
        found, at = self.found, np.uint64(place)
        return place < len(found) and (
            found[at, _IDENTITY] == cpython.identity(key)
            or _NO_HASH != _hash_of(key) == found[at, _HASH]
        )

    @method
    def code_at(self, place: int, key: Any) -> int:
        """A key's code if that is known without a look-up, or else `NOT_ASKED`."""
        found, at, is_placed = self.found, np.uint64(place), place < len(self.found)
        if is_placed and found[at, _IDENTITY] == cpython.identity(key):
            return found[at, CODE]
        mark, cells = _hash_of(key), len(self.cells)
        if mark == _NO_HASH:
            return NOT_ASKED
        if is_placed and found[at, _HASH] == mark:
            return found[at, CODE]
        rest = self.cells[np.uint64(mark & cells - 1)] ^ mark & -cells
        return rest - (cells >> 1) if 0 < rest < cells else NOT_ASKED

    @method
    def look_up(self, place: int, key: Any, what: int, known: Any) -> int:
        """The CODE or the FIELD of the key at a place in a dict, or `cpython.FAILED`."""
        found, at, is_placed = self.found, np.uint64(place), place < len(self.found)
        if is_placed and not self.has(place, key):
            cpython.set_item(self.keys, place, key)
            found[at, _IDENTITY], found[at, _HASH] = cpython.identity(key), _hash_of(key)
            found[at, CODE] = found[at, FIELD] = NOT_ASKED
        if is_placed and found[at, what] != NOT_ASKED:
            return found[at, what]
        result = cpython.get_int(known, key, UNSEEN if what == CODE else NO_FIELD)
        if is_placed:
            found[at, what] = result
        cells = len(self.cells)
        if what == CODE and abs(result) < cells >> 1:
            mark = _hash_of(key)
            self.cells[mark & cells - 1] = (mark & -cells) + result + (cells >> 1)
        return result
