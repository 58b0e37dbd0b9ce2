"""One array of a struct that grows: how it is allocated, stretched and compacted."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import numpy.typing as npt

from lpc_stream.compiled.eviction import Journal
from lpc_stream.compiled.packing import Packed
from lpc_stream.compiled.structs import Array, ArrayField, address_of
from lpc_stream.compiled.widening import widen

CACHE_LINE = 64

Axes = tuple[str | int, ...]


class TableField(ArrayField):
    def __init__(
        self,
        dtype: npt.DTypeLike,
        axes: Axes,
        initial: float,
        identity: bool,
        is_stored: bool,
        for_learning: bool = False,
    ) -> None:
        super().__init__(dtype, len(axes))
        self.axes, self.initial, self.identity = axes, initial, identity
        self.is_stored, self.for_learning = is_stored, for_learning

    def shape(self, lengths: dict[str, int]) -> tuple[int, ...]:
        return tuple(map(lengths.get, self.axes, self.axes))  # type: ignore[arg-type]

    def allocate(self, shape: tuple[int, ...], old: Array | None = None, rows: int = 0) -> Array:
        """With as much of an old array as fits, and address space for up to so many rows."""
        size = math.prod((max(shape[0], rows), *shape[1:])) * self.dtype.itemsize
        if not size:
            return np.empty(shape, self.dtype)
        try:
            block = (np.empty if self.initial else np.zeros)(size + CACHE_LINE, np.uint8)
        except MemoryError:
            if rows <= shape[0]:
                raise
            return self.allocate(shape, old, rows // 4)
        values = np.ndarray(shape, self.dtype, block, -address_of(block) % CACHE_LINE)
        if self.initial:
            # Rows that are about to be copied whole need no filling.
            values[len(old) if old is not None and old.shape[1:] == shape[1:] else 0 :] = (
                self.initial
            )
        if self.identity:
            _set_diagonals(values)
        if old is not None and old.size:
            copy_overlap(old, values)
        return values

    def stretched(self, old: Array, shape: tuple[int, ...], journal: Journal) -> Array | None:
        """With more rows or longer ones, or a few less, if they lie within its block."""
        block = old.base
        if block is None or block.ndim > 1 or block.dtype != np.uint8:
            return None
        if old.shape[2:] != shape[2:] or old.shape[1:] > shape[1:] or not old.size:
            return None
        start, size = address_of(old) - address_of(block), math.prod(shape) * self.dtype.itemsize
        # Pages that were once written stay with the process.
        if not min(old.nbytes, len(block) * 4 // 5) <= size <= len(block) - start:
            return None
        values = np.ndarray(shape, self.dtype, block, start)
        if old.shape[1:] != shape[1:]:
            widen(old, values, self.initial, journal)
        values[len(old) :] = self.initial
        if self.identity:
            _set_diagonals(values[len(old) :])
        return values

    def compacted(self, values: Array, axis: str, kept: Array, shape: tuple[int, ...]) -> Array:
        new, first = self.allocate(shape), self.axes.index(axis)
        source: list[Any] = [slice(min(sizes)) for sizes in zip(values.shape, shape, strict=True)]
        target, is_square = source.copy(), self.axes.count(axis) == 2
        if is_square:
            source[first + 1], target[first + 1] = kept, slice(len(kept))
        # In pieces, as NumPy gathers each into an array of its own first.
        for start in range(0, len(kept), step := len(kept) // 16 + 1):
            piece = kept[start : start + step]
            source[first] = piece[:, None] if is_square else piece
            target[first] = slice(start, start + len(piece))
            new[*target] = values[*source]
        return new


def _set_diagonals(matrices: Array) -> None:
    size = matrices.shape[-1]
    matrices.reshape(-1, size * size)[:, :: size + 1] = 1


def corner(shape: Iterable[int]) -> tuple[slice, ...]:
    return tuple(map(slice, shape))


def copy_overlap(source: Array | Packed, target: Array) -> None:
    if isinstance(source, Packed):
        source.copy_into(target)
        return
    overlap = corner(map(min, source.shape, target.shape))
    target[overlap] = source[overlap]
