"""The keys of the last dict that was read, with what they were found to be."""

from __future__ import annotations

from typing import Any

import numpy as np

from lpc_stream.compiled import cpython, dicts
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.vocabulary.fields import NO_FIELD
from lpc_stream.encoding.vocabulary.lexicon import UNSEEN

_IDENTITY, _HASH, CODE, FIELD = range(4)
# No string has this hash.
_NO_HASH = -1
# A look-up that failed is thus tried again.
NOT_ASKED = cpython.FAILED
_SPARE_PLACES = 128
# A larger dict is a bag of words, whose keys keep no places.
_MOST_KEYS = 4096


@struct
class RecentKeys(Struct):
    """A table's rows mostly have the same keys in the same order, so each place has its last.

    A key is the same if it is that object, or a string with the same 64 bits of hash. Either is
    far quicker to tell than a look-up.
    """

    keys: object
    found: Array = array(np.intp, 2)
    # Whether names were added since some keys were noted as unknown.
    has_stale_misses: bool

    def __init__(self) -> None:
        self.keys, self.found = [], np.zeros((0, 4), np.intp)

    def reserve(self, columns: int) -> None:
        if len(self.found) < columns + _SPARE_PLACES // 2:
            places = columns * 5 // 4 + _SPARE_PLACES
            self.found = np.zeros((0, 4), np.intp)
            self.keys, self.found = [None] * places, np.full((places, 4), _NO_HASH, np.intp)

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
            or (cpython.is_str(key) and found[at, _HASH] == dicts.hash_of(key))
        )

    @method
    def code_at(self, place: int, key: Any) -> int:
        """A key's code if that is known without a look-up, or else `NOT_ASKED`."""
        return self.found[np.uint64(place), CODE] if self.has(place, key) else NOT_ASKED

    @method
    def look_up(self, place: int, key: Any, what: int, known: Any) -> int:
        """The CODE or the FIELD of the key at a place in a dict, or `cpython.FAILED`."""
        found, at, default = self.found, np.uint64(place), UNSEEN if what == CODE else NO_FIELD
        if place >= len(found):
            return cpython.get_int(known, key, default)
        if not self.has(place, key):
            cpython.set_item(self.keys, place, key)
            found[at, _IDENTITY] = cpython.identity(key)
            found[at, _HASH] = dicts.hash_of(key) if cpython.is_str(key) else _NO_HASH
            found[at, CODE] = found[at, FIELD] = NOT_ASKED
        if found[at, what] == NOT_ASKED:
            found[at, what] = cpython.get_int(known, key, default)
        return found[at, what]
