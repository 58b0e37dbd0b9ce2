"""Structs whose arrays grow with a model.

A field declared with `table` names its axes, and from that alone this module sizes, grows,
compacts and stores it. Entries beyond the part in use always hold their initial value, so a new
label or feature only has to raise a count.
"""

from __future__ import annotations

import collections
import functools
import math
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import numpy.typing as npt

from lpc_stream.compiled.eviction import Eviction, Journal
from lpc_stream.compiled.lanes import padded
from lpc_stream.compiled.packing import Packed
from lpc_stream.compiled.structs import Array, Struct
from lpc_stream.compiled.table_field import CACHE_LINE, TableField, copy_overlap, corner

# No capacity reaches across so many sparse features, so that Python sees the example that does.
CHECKED_FEATURES = 8192
# The axis "joint" has the first so many labels, for a matrix over them.
JOINT_LABELS = 512
# The axis "bent" has the first so many dense features.
BENT_COLUMNS = 128
# These axes do not follow a model's shape. A `SelfSized` struct sets their lengths.
_OWN_AXES = dict.fromkeys(("class", "column", "number", "matrix", "leaf", "node"), 0)


class Shape(NamedTuple):
    """How many labels, dense features and sparse features a model has, or has room for."""

    labels: int
    dense: int
    sparse: int

    def lengths(self, *, pad: bool) -> dict[str, int]:
        """The length of each axis. Labels and pairs include those of the template."""
        labels = self.labels + 1
        return _OWN_AXES | {
            "label": padded(labels) if pad else labels,
            "joint": min(padded(labels) if pad else labels, JOINT_LABELS),
            "pair": labels * self.labels // 2,
            "dense": padded(self.dense) if pad else self.dense,
            "bent": min(padded(self.dense) if pad else self.dense, BENT_COLUMNS),
            "two dense": 2 * padded(self.dense),
            "sparse": self.sparse,
        }

    def within(self, other: Shape) -> bool:
        return (
            self.labels <= other.labels
            and self.dense <= other.dense
            and self.sparse <= other.sparse
        )


@functools.lru_cache(8)
def _padded_lengths(shape: Shape) -> dict[str, int]:
    return shape.lengths(pad=True)


def table(
    dtype: npt.DTypeLike,
    *axes: str | int,
    initial: float = 0,
    identity: bool = False,
    for_learning: bool = False,
) -> Any:
    """Declare an array whose axes are named as in `Shape.lengths`, or have a fixed length.

    With `identity`, the last two axes start as identity matrices. One that is only
    `for_learning` is empty in an export.
    """
    return TableField(dtype, axes, initial, identity, True, for_learning)


def work(dtype: npt.DTypeLike, *axes: str | int) -> Any:
    """Declare an array that grows as a table does, but holds nothing learned."""
    return TableField(dtype, axes, 0, False, is_stored=False)


class Tables(Struct):
    """A struct with `table` fields. The methods here also reach the members that `roles` names.

    A method that changes what is in use replaces the arrays or keeps a journal, so that a
    checkpoint can undo it.
    """

    roles: ClassVar[tuple[str, ...]] = ()
    # Whether it also holds the slots of sparse features in a way that only `compact` can renumber.
    stores_slots: ClassVar[bool] = False
    is_exported = False

    @property
    def members(self) -> list[Any]:
        return [getattr(self, role) for role in self.roles]

    @classmethod
    def _member_classes(cls) -> dict[str, Any]:
        return {role: cls._layout[role][1].struct_class for role in cls.roles}

    @classmethod
    @functools.cache
    def _arrays(cls) -> list[TableField]:
        fields = (getattr(cls, name) for name in cls._layout)
        return [field for field in fields if isinstance(field, TableField)]

    @classmethod
    @functools.cache
    def _tables(cls) -> list[TableField]:
        return [field for field in cls._arrays() if field.is_stored]

    @classmethod
    @functools.cache
    def stored_fields(cls) -> dict[str, TableField]:
        """By key, with those of its members."""
        fields = {field.name: field for field in cls._tables()}
        for role, member in cls._member_classes().items():
            fields |= {f"{role}.{key}": f for key, f in member.stored_fields().items()}
        return fields

    @classmethod
    def keys_along(cls, axis: str) -> dict[str, int]:
        """The stored tables that have an axis, and its place in each."""
        return {key: f.axes.index(axis) for key, f in cls.stored_fields().items() if axis in f.axes}

    @classmethod
    @functools.cache
    def has_axis(cls, axis: str) -> bool:
        return bool(cls.keys_along(axis))

    def structs(self) -> list[Struct]:
        """All that a checkpoint must hold."""
        found: list[Struct] = [self]
        for role in self.roles:
            found += getattr(self, role).structs()
        return found

    def held_shape(self, shape: Shape) -> Shape:
        """As much of a model's shape as its tables hold. Its work area spans the whole."""
        return shape

    def _shapes(self, capacity: Shape) -> dict[TableField, tuple[int, ...]]:
        whole, held = _padded_lengths(capacity), _padded_lengths(self.held_shape(capacity))
        shapes = {f: f.shape(held if f.is_stored else whole) for f in self._arrays()}
        if self.is_exported:
            shapes |= {field: (0,) * field.ndim for field in shapes if field.for_learning}
        return shapes

    def resize(self, capacity: Shape) -> Self:
        """Give each table this capacity, and keep the entries that still fit."""
        self.resize_direct_tables(capacity)
        for member in self.members:
            member.resize(capacity)
        return self

    def resize_direct_tables(self, capacity: Shape) -> None:
        for field, shape in self._shapes(capacity).items():
            old = self.__dict__.get(field.name)
            if old is None or old.shape != shape:
                setattr(self, field.name, field.allocate(shape, old))

    def resize_in_place(self, capacity: Shape, rows: dict[str, int], journal: Journal) -> None:
        """Before `resize`: let tables grow without a copy, up to so many rows on a first axis."""
        for field, shape in self._shapes(capacity).items():
            old, reserved = self.__dict__.get(field.name), rows.get(str(field.axes[0]))
            if reserved and shape[0] and old is not None and old.shape != shape:
                values = field.stretched(old, shape, journal)
                if values is None:
                    values = field.allocate(shape, old, reserved)
                setattr(self, field.name, values)
        for member in self.members:
            member.resize_in_place(capacity, rows, journal)

    def tables(self) -> dict[str, Array]:
        return {field.name: getattr(self, field.name) for field in self._tables()}

    def for_thread(self, *, shares_tables: bool) -> Self:
        """A twin with its own work area, and unless it shares them, its own tables."""
        twin = self.twin()
        for field in self._arrays():
            if not (shares_tables and field.is_stored):
                setattr(twin, field.name, getattr(self, field.name).copy())
        for role, member in zip(self.roles, self.members, strict=True):
            setattr(twin, role, member.for_thread(shares_tables=shares_tables))
        return twin

    @classmethod
    @functools.cache
    def _places_of(cls, axis: str) -> list[tuple[str, tuple[slice, ...]]]:
        """Its own tables that have an axis, each with an index for the axes before that."""
        having = (field for field in cls._tables() if axis in field.axes)
        return [(field.name, (slice(None),) * field.axes.index(axis)) for field in having]

    def copy_template(self, template: int) -> None:
        """The template becomes a label, and is copied to the next place, which must exist."""
        old, new = template * (template - 1) // 2, template * (template + 1) // 2
        for name, before in self._places_of("label"):
            values = getattr(self, name)
            values[*before, template + 1] = values[*before, template]
        for name, before in self._places_of("pair"):
            values = getattr(self, name)
            values[*before, new : new + template] = values[*before, old : old + template]
        for member in self.members:
            member.copy_template(template)

    def compact(self, axis: str, kept: Array, capacity: Shape | None = None) -> None:
        """Move the kept entries of an axis to its front, and reset the others.

        Given the capacity that is to follow, it spares `resize` a second copy.
        """
        for field in self._arrays():
            if axis in field.axes:
                values = getattr(self, field.name)
                shape = self._shapes(capacity)[field] if capacity else values.shape
                setattr(self, field.name, field.compacted(values, axis, kept, shape))
        for member in self.members:
            member.compact(axis, kept, capacity)

    def can_evict(self) -> bool:
        return not self.stores_slots and all(member.can_evict() for member in self.members)

    def evict(self, features: Eviction) -> None:
        for field in self._arrays():
            if field.axes[0] == "sparse":
                features.apply(getattr(self, field.name), field.initial)
        for member in self.members:
            member.evict(features)

    def tables_in_use(self, shape: Shape) -> dict[str, Array]:
        """Views of the part that is the same whatever the capacity."""
        lengths = self.held_shape(shape).lengths(pad=False)
        return {
            field.name: getattr(self, field.name)[corner(field.shape(lengths))]
            for field in self._tables()
        }

    def export_tables(self, shape: Shape) -> dict[str, Array]:
        tables = {name: values.copy() for name, values in self.tables_in_use(shape).items()}
        for role, member in zip(self.roles, self.members, strict=True):
            tables |= {f"{role}.{n}": t for n, t in member.export_tables(shape).items()}
        return tables

    @classmethod
    def own_lengths(cls, tables: dict[str, Array]) -> dict[str, int]:
        """Of the axes that it sizes itself, going by its stored tables."""
        return {
            axis: length
            for field in cls._tables()
            for axis, length in zip(
                field.axes, getattr(tables.get(field.name), "shape", ()), strict=False
            )
            if axis in _OWN_AXES and not field.for_learning
        }

    @classmethod
    def check_tables(cls, tables: dict[str, Array], shape: Shape) -> None:
        """Raise ValueError unless a kernel can safely be given what `export_tables` stored."""
        lengths = shape.lengths(pad=False) | cls.own_lengths(tables)
        for field in cls._tables():
            check_array(field.name, tables[field.name], field.dtype, field.shape(lengths))
        for role, member in cls._member_classes().items():
            member.check_tables(cls._tables_of(role, tables), shape)

    def import_tables(self, tables: dict[str, Array]) -> None:
        self.import_direct_tables(tables)
        for role, member in zip(self.roles, self.members, strict=True):
            member.import_tables(self._tables_of(role, tables))

    def import_direct_tables(self, tables: dict[str, Array]) -> None:
        for field in self._tables():
            copy_overlap(tables[field.name], getattr(self, field.name))

    def mark_exported(self) -> None:
        """Before it is given its capacity."""
        self.is_exported = True
        for member in self.members:
            member.mark_exported()

    @classmethod
    def slimmed(cls, tables: dict[str, Array]) -> dict[str, Array]:
        """Of its stored tables, what a prediction needs."""
        unused = {field.name for field in cls._tables() if field.for_learning}
        starts = tuple(f"{role}." for role in cls.roles)
        kept = {k: t for k, t in tables.items() if k not in unused and not k.startswith(starts)}
        for role, member in cls._member_classes().items():
            slim = member.slimmed(cls._tables_of(role, tables))
            kept |= {f"{role}.{key}": values for key, values in slim.items()}
        return kept

    @classmethod
    def completed(cls, tables: dict[str, Array], shape: Shape) -> dict[str, Array]:
        """With stand-ins, which take no memory, for what `slimmed` has left out."""
        lengths = shape.lengths(pad=False) | cls.own_lengths(tables)
        unused = (field for field in cls._tables() if field.for_learning)
        whole = tables | {f.name: blank(f.dtype, *f.shape(lengths)) for f in unused}
        for role, member in cls._member_classes().items():
            full = member.completed(cls._tables_of(role, tables), shape)
            whole |= {f"{role}.{key}": values for key, values in full.items()}
        return whole

    @classmethod
    def _tables_of(cls, role: str, tables: dict[str, Array]) -> dict[str, Array]:
        start = f"{role}."
        return {name.removeprefix(start): t for name, t in tables.items() if name.startswith(start)}


@functools.cache
def _byte_terms(classes: tuple[type[Tables], ...]) -> list[tuple[tuple[str, ...], int]]:
    """Their size as a polynomial: the bytes that go with each product of axes."""
    terms: collections.Counter[tuple[str, ...]] = collections.Counter()
    for cls in classes:
        for field in cls.stored_fields().values():
            fixed = math.prod(axis for axis in field.axes if isinstance(axis, int))
            named = tuple(sorted(axis for axis in field.axes if isinstance(axis, str)))
            terms[named] += fixed * field.dtype.itemsize
            terms[()] += CACHE_LINE
    return [term for term in terms.items() if _OWN_AXES.keys().isdisjoint(term[0])]


@functools.lru_cache(32)
def bytes_for(shape: Shape, *classes: type[Tables]) -> int:
    length = _padded_lengths(shape).__getitem__
    return sum([size * math.prod(map(length, axes)) for axes, size in _byte_terms(classes)])


class SelfSized(Tables):
    """Its tables have only axes of their own, and so are no part of a model's `bytes_for`."""

    # Until it first has tables, this is None.
    lengths: Any = None

    def stretch(self, lengths: dict[str, int]) -> None:
        """Give some axes these lengths, and keep the entries that still fit."""
        before = self.lengths
        self.lengths = (before or _OWN_AXES) | lengths
        if self.lengths != before:
            self.resize_direct_tables(Shape(0, 0, 0))

    def clear(self) -> None:
        """Be as new."""
        if any(self.lengths.values()):
            self.lengths = _OWN_AXES
            for field, shape in self._shapes(Shape(0, 0, 0)).items():
                setattr(self, field.name, field.allocate(shape))

    def _shapes(self, capacity: Shape) -> dict[TableField, tuple[int, ...]]:
        return {
            f: (0,) * f.ndim if f.for_learning and self.is_exported else f.shape(self.lengths)
            for f in self._arrays()
        }

    def resize(self, capacity: Shape) -> Self:
        if not self.lengths:
            for each in (self, *self.members):
                each.stretch({})
        return self

    def resize_in_place(self, capacity: Shape, rows: dict[str, int], journal: Journal) -> None:
        pass

    def tables_in_use(self, shape: Shape) -> dict[str, Array]:
        return self.tables()

    def import_direct_tables(self, tables: dict[str, Array]) -> None:
        self.stretch(self.own_lengths(tables))
        super().import_direct_tables(tables)


def check_array(name: str, values: Any, dtype: npt.DTypeLike, shape: tuple[int, ...]) -> None:
    found = np.float32 if type(values) is Packed else getattr(values, "dtype", None)
    if not isinstance(values, np.ndarray | Packed) or found != np.dtype(dtype):
        raise ValueError(f"{name} is not an array of {np.dtype(dtype)}")
    if values.shape != shape:
        raise ValueError(f"{name} has the shape {values.shape}, where {shape} is needed")


def check_range(name: str, values: Array, start: Any, stop: Any) -> None:
    if ((values < start) | (values >= stop)).any():
        raise ValueError(f"{name} has an index out of range")


def blank(dtype: npt.DTypeLike, *shape: int) -> Array:
    return np.broadcast_to(np.zeros((), dtype), shape)


def resized(values: Array, *shape: int) -> Array:
    """With other lengths on its first axes: cut short, or filled up with zeros."""
    if values.shape[: len(shape)] == shape and values.flags.c_contiguous:
        return values
    new = np.zeros(shape + values.shape[len(shape) :], values.dtype)
    copy_overlap(values, new)
    return new
