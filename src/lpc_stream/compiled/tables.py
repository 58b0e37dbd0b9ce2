"""Structs whose arrays grow with a model.

A field declared with `table` names its axes, and from that alone this module sizes, grows,
compacts and stores it. Entries beyond the part in use always hold their initial value, so a new
label or feature only has to raise a count.
"""

from __future__ import annotations

import functools
import math
from typing import Any, NamedTuple, Self

import numpy as np
import numpy.typing as npt

from lpc_stream.compiled.lanes import padded
from lpc_stream.compiled.structs import Array, ArrayField, Struct, address_of

_CACHE_LINE = 64


class Extent(NamedTuple):
    """How many labels, dense features and sparse features a model has, or has room for."""

    labels: int
    dense: int
    sparse: int

    def lengths(self, *, pad: bool) -> dict[str, int]:
        """The length of each axis. Labels and pairs include those of the spare label."""
        labels = self.labels + 1
        return {
            "label": padded(labels) if pad else labels,
            "pair": labels * self.labels // 2,
            "dense": padded(self.dense) if pad else self.dense,
            "sparse": self.sparse,
        }

    def within(self, other: Extent) -> bool:
        return (
            self.labels <= other.labels
            and self.dense <= other.dense
            and self.sparse <= other.sparse
        )


class _Table(ArrayField):
    def __init__(
        self, dtype: npt.DTypeLike, axes: tuple[str | int, ...], initial: float, identity: bool
    ) -> None:
        super().__init__(dtype, len(axes))
        self.axes = axes
        self.initial = initial
        self.identity = identity

    def shape(self, lengths: dict[str, int]) -> tuple[int, ...]:
        return tuple([lengths[axis] if isinstance(axis, str) else axis for axis in self.axes])

    def allocate(self, shape: tuple[int, ...]) -> Array:
        size = math.prod(shape) * self.dtype.itemsize
        block = np.zeros(size + _CACHE_LINE, np.uint8)
        start = -address_of(block) % _CACHE_LINE
        values = block[start : start + size].view(self.dtype).reshape(shape)
        if self.initial:
            values.fill(self.initial)
        self.restore_diagonal(values, 0)
        return values

    def restore_diagonal(self, values: Array, start: int) -> None:
        if self.identity:
            np.einsum("...ii->...i", values)[..., start:] = 1


def table(
    dtype: npt.DTypeLike, *axes: str | int, initial: float = 0, identity: bool = False
) -> Any:
    """Declare an array whose axes are "label", "pair", "dense", "sparse" or a fixed length.

    With `identity`, the last two axes start as identity matrices.
    """
    return _Table(dtype, axes, initial, identity)


class Tables(Struct):
    """A struct with `table` fields."""

    @classmethod
    @functools.cache
    def _tables(cls) -> list[_Table]:
        fields = (getattr(cls, name) for name in cls._layout)
        return [field for field in fields if isinstance(field, _Table)]

    @classmethod
    @functools.lru_cache(256)
    def bytes_for(cls, extent: Extent) -> int:
        lengths = extent.lengths(pad=True)
        return sum(
            math.prod(field.shape(lengths)) * field.dtype.itemsize + _CACHE_LINE
            for field in cls._tables()
        )

    def resize(self, capacity: Extent) -> Self:
        """Give each table this capacity, and keep the entries that still fit."""
        lengths = capacity.lengths(pad=True)
        for field in self._tables():
            shape = field.shape(lengths)
            old = self.__dict__.get(field.name)
            if old is None or old.shape != shape:
                new = field.allocate(shape)
                if old is not None:
                    _copy_overlap(old, new)
                setattr(self, field.name, new)
        return self

    def tables(self) -> dict[str, Array]:
        return {field.name: getattr(self, field.name) for field in self._tables()}

    def twin_with_copies(self) -> Self:
        twin = self.twin()
        for name, values in self.tables().items():
            setattr(twin, name, values.copy())
        return twin

    def copy_spare(self, spare: int) -> None:
        """The spare becomes a label, and a copy of it the spare. The tables must have room."""
        for field in self._tables():
            values = getattr(self, field.name)
            if "label" in field.axes:
                labels = values.swapaxes(0, field.axes.index("label"))
                labels[spare + 1] = labels[spare]
            elif "pair" in field.axes:
                pairs = values.swapaxes(0, field.axes.index("pair"))
                old, new = spare * (spare - 1) // 2, spare * (spare + 1) // 2
                pairs[new : new + spare] = pairs[old : old + spare]

    def compact(self, axis: str, kept: Array) -> None:
        """Move the kept entries of an axis to its front, and reset the others."""
        for field in self._tables():
            values = getattr(self, field.name)
            for position, name in enumerate(field.axes):
                if name == axis:
                    along = np.moveaxis(values, position, 0)
                    along[: len(kept)] = along[kept]
                    along[len(kept) :] = field.initial
            if field.axes[-1] == axis:
                field.restore_diagonal(values, len(kept))

    def tables_in_use(self, extent: Extent) -> dict[str, Array]:
        """Views of the part that is the same whatever the capacity."""
        lengths = extent.lengths(pad=False)
        return {
            field.name: getattr(self, field.name)[_corner(field.shape(lengths))]
            for field in self._tables()
        }

    def export_tables(self, extent: Extent) -> dict[str, Array]:
        return {name: values.copy() for name, values in self.tables_in_use(extent).items()}

    @classmethod
    def check_tables(cls, tables: dict[str, Array], extent: Extent) -> None:
        """Raise ValueError unless a kernel can safely be given what `export_tables` stored."""
        lengths = extent.lengths(pad=False)
        for field in cls._tables():
            check_array(field.name, tables[field.name], field.dtype, field.shape(lengths))

    def import_tables(self, tables: dict[str, Array]) -> None:
        for field in self._tables():
            _copy_overlap(tables[field.name], getattr(self, field.name))


def check_array(name: str, values: Any, dtype: npt.DTypeLike, shape: tuple[int, ...]) -> None:
    if not isinstance(values, np.ndarray) or values.dtype != dtype:
        raise ValueError(f"{name} is not an array of {np.dtype(dtype)}")
    if values.shape != shape:
        raise ValueError(f"{name} has the shape {values.shape}, where {shape} is needed")


def check_range(name: str, values: Array, start: Any, stop: Any) -> None:
    if ((values < start) | (values >= stop)).any():
        raise ValueError(f"{name} has an index out of range")


def _corner(shape: tuple[int, ...]) -> tuple[slice, ...]:
    return tuple(map(slice, shape))


def _copy_overlap(source: Array, target: Array) -> None:
    overlap = _corner(tuple(map(min, source.shape, target.shape)))
    target[overlap] = source[overlap]
