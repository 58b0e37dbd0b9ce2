"""Taking a few rows out of large arrays, in place, at a cost that depends on those rows alone."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from lpc_stream.compiled.structs import Array

# What undoes each write in place, the earliest first. A checkpoint runs them.
Journal = list[Callable[[], Any]]
GONE = -1


class Eviction:
    """The last rows, the `movers`, fill the `holes` that the `dropped` leave before them."""

    def __init__(self, dropped: Array, size: int, journal: Journal) -> None:
        """Given the ascending rows to drop, of so many in use."""
        self.dropped, self.size, self.journal = dropped, size - len(dropped), journal
        self.tail = slice(self.size, size)
        self.holes = dropped[dropped < self.size]
        self.movers = np.setdiff1d(np.arange(self.size, size), dropped, assume_unique=True)

    @functools.cached_property
    def numbers(self) -> Array:
        """Each row's new number, or `GONE`."""
        numbers = np.arange(self.tail.stop, dtype=np.int32)
        numbers[self.dropped], numbers[self.movers] = GONE, self.holes
        return numbers

    def write(self, values: Array, index: Any, new: Any) -> None:
        self.journal.append(functools.partial(values.__setitem__, index, values[index].copy()))
        values[index] = new

    def apply(self, values: Array, blank: float = 0) -> None:
        self.write(values, self.holes, values[self.movers])
        self.write(values, self.tail, blank)
