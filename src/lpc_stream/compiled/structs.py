"""Mutable records that Python and compiled code share.

A struct's fields live in one block of C memory, and a kernel receives only its address. Passing
one costs the same however many arrays it holds, and reading a field costs no reference count.
Numba's `structref` pays for both, and must compile a constructor and an accessor for each field.

    @struct
    class Tally(Struct):
        total: int
        counts: Array = array(np.int32, 1)

A field is an `int`, a `float`, a `bool`, an `object`, another struct, or an `array`. Kernels may
assign to the first three and write into arrays. Only Python replaces an array or a struct, and
never while a kernel is using it.
"""

from __future__ import annotations

import ctypes
import inspect
from struct import Struct as Packer
from typing import Any, ClassVar, Self, TypeVar

import numba
import numpy as np
import numpy.typing as npt
from llvmlite import ir
from numba import types
from numba.extending import (
    NativeValue,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)

from lpc_stream.compiled.cpython import borrowed
from lpc_stream.compiled.numba_private import array_at, bound_method, cgutils, type_members

Array = npt.NDArray[Any]
StructClass = TypeVar("StructClass", bound="type[Struct]")

_SCALARS = {
    int: (ctypes.c_int64, types.int64),
    float: (ctypes.c_double, types.float64),
    bool: (ctypes.c_bool, types.boolean),
}


# An array and a ctypes object both hold the address of their data right after their header.
_ADDRESS_OFFSET, _pointer_at = object.__basicsize__, ctypes.c_void_p.from_address
_probes = (_array := np.zeros(1)), ctypes.c_double.from_buffer(_array)  # type: ignore[arg-type]
if any(_pointer_at(id(each) + _ADDRESS_OFFSET).value != _array.ctypes.data for each in _probes):
    raise ImportError("lpc-stream does not know how this Python lays out ctypes objects")


def address_of(values: Array) -> int:
    """In a tenth of the time of `values.ctypes`."""
    return _pointer_at(id(values) + _ADDRESS_OFFSET).value or 0


class Struct(ctypes.Structure):
    """Base of all structs. Decorate each subclass with `@struct`."""

    # Each field's offset in bytes, and its type in a kernel.
    _layout: ClassVar[dict[str, tuple[int, Any]]] = {}

    def twin(self) -> Self:
        """A struct with the same fields, which shares their arrays until it is given others."""
        twin = type(self).from_buffer_copy(self)
        twin.__dict__.update(self.__dict__)
        return twin


class _Reference:
    """A field that points to a Python object, and keeps that object alive.

    It has no `__get__`, so that reading it is a plain lookup in the instance's dict.
    """

    name: str
    offset: int
    c_type: Any = ctypes.c_void_p
    numba_type: Any
    # It writes in place, whereas ctypes would keep an object alive for each field assigned.
    _pack_into: Any = Packer("P").pack_into

    def __set__(self, owner: Struct, value: Any) -> None:
        # Held first, so that no interrupt leaves the pointer dangling.
        (held := owner.__dict__)["_latest"] = value
        self._point(owner, value)
        held[self.name] = value

    def _point(self, owner: Struct, value: Any) -> None:
        raise NotImplementedError


class ArrayField(_Reference):
    """Stored as the address of the data, then the shape."""

    def __init__(self, dtype: npt.DTypeLike, ndim: int) -> None:
        self.dtype = np.dtype(dtype)
        self.ndim = ndim
        self.c_type = ctypes.c_ssize_t * (1 + ndim)
        self.numba_type = types.Array(numba.from_dtype(self.dtype), ndim, "C")
        self._pack_into = Packer(f"P{ndim}n").pack_into

    def _point(self, owner: Struct, value: Array) -> None:
        if value.dtype != self.dtype or value.ndim != self.ndim or not value.flags.c_contiguous:
            raise TypeError(f"{self.name} must be a contiguous {self.ndim}-D array of {self.dtype}")
        self._pack_into(owner, self.offset, address_of(value), *value.shape)


class _StructField(_Reference):
    def __init__(self, struct_class: type[Struct]) -> None:
        self.numba_type = StructType(struct_class)

    def _point(self, owner: Struct, value: Struct) -> None:
        self._pack_into(owner, self.offset, ctypes.addressof(value))


class _ObjectField(_Reference):
    numba_type = borrowed

    def _point(self, owner: Struct, value: Any) -> None:
        self._pack_into(owner, self.offset, id(value))


def array(dtype: npt.DTypeLike, ndim: int = 1) -> Any:
    """Declare a field that holds a C-contiguous array."""
    return ArrayField(dtype, ndim)


def struct(cls: StructClass) -> StructClass:
    """Lay out the annotated fields of a `Struct`, after those that it inherits."""
    fields = {}
    for name, annotation in inspect.get_annotations(cls, eval_str=True).items():
        field = cls.__dict__.get(name)
        if inspect.isclass(annotation) and issubclass(annotation, Struct):
            field = _StructField(annotation)
            setattr(cls, name, field)
        elif annotation is object:
            field = _ObjectField()
            setattr(cls, name, field)
        if isinstance(field, _Reference):
            field.name, fields[name] = name, (f"_c_{name}", field.c_type, field.numba_type)
        elif annotation in _SCALARS:
            fields[name] = (name, *_SCALARS[annotation])
    cls._fields_ = [(c_name, c_type) for c_name, c_type, _ in fields.values()]
    cls._layout = cls._layout | {
        name: (getattr(cls, c_name).offset, numba_type)
        for name, (c_name, _, numba_type) in fields.items()
    }
    for name, field in vars(cls).items():
        if isinstance(field, _Reference):
            field.offset = cls._layout[name][0]
    return cls


class StructType(types.Type):
    """What a kernel sees of a struct: a pointer, typed by the struct's class."""

    def __init__(self, struct_class: type[Struct]) -> None:
        self.struct_class = struct_class
        super().__init__(f"{struct_class.__module__}.{struct_class.__qualname__}")

    @property
    def key(self) -> Any:
        return self.struct_class


register_model(StructType)(models.OpaqueModel)


@unbox(StructType)
def _unbox_struct(_type: StructType, value: Any, unboxer: Any) -> Any:
    """The buffer protocol would give the same address, for as much as a small model's work."""
    pointer = _field_pointer(unboxer.builder, value, _ADDRESS_OFFSET, cgutils.voidptr_t)
    return NativeValue(unboxer.builder.load(pointer))


def _member_type(owner: StructType, name: str) -> Any:
    if field := owner.struct_class._layout.get(name):
        return field[1]
    return bound_method(getattr(owner.struct_class, name, None), owner)


type_members(StructType, _member_type)


def _field_pointer(builder: Any, address: Any, offset: int, stored_as: Any) -> Any:
    field = builder.gep(address, [cgutils.intp_t(offset)], inbounds=True)
    return builder.bitcast(field, ir.PointerType(stored_as))


@lower_getattr_generic(StructType)
def _read_field(context: Any, builder: Any, owner: StructType, address: Any, name: str) -> Any:
    offset, field_type = owner.struct_class._layout[name]
    if not isinstance(field_type, types.Array):
        pointer = _field_pointer(builder, address, offset, context.get_data_type(field_type))
        return context.unpack_value(builder, field_type, pointer)

    words = _field_pointer(builder, address, offset, cgutils.intp_t)
    item = context.get_data_type(field_type.dtype)
    data = builder.load(builder.bitcast(words, item.as_pointer().as_pointer()))
    shape = [
        builder.load(builder.gep(words, [cgutils.intp_t(1 + axis)]))
        for axis in range(field_type.ndim)
    ]
    strides = [cgutils.intp_t(context.get_abi_sizeof(item))]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    return array_at(context, builder, field_type, data, shape, strides)


@lower_setattr_generic(StructType)
def _write_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    owner, value_type = signature.args
    address, value = arguments
    offset, field_type = owner.struct_class._layout[name]
    if not isinstance(field_type, types.Number | types.Boolean):
        raise TypeError(f"a kernel cannot replace the field {name}")
    pointer = _field_pointer(builder, address, offset, context.get_data_type(field_type))
    value = context.cast(builder, value, value_type, field_type)
    context.pack_value(builder, field_type, value, pointer)
