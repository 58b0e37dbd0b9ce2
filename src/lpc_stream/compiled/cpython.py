"""Reading Python objects from a kernel, through CPython's C API.

Copying a dict into an array in Python would cost more than learning from it. Objects here are
borrowed unless it is said otherwise, so a kernel that uses them must hold the GIL, and its caller
the objects. A call that fails leaves its exception set: the kernel must then make no other, and
end with `raise_pending`.

Python code may run in a look-up (a key's `__hash__` or `__eq__`), when a reference is dropped, and
when a container or an exception is made (the garbage collector). That code, or another thread
meanwhile, may change any dict or list of the user's. So nothing borrowed from one may be used after
such a call: borrow from a private copy instead.
"""

from __future__ import annotations

import math
import struct
import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from lpc_stream.compiled.numba_private import cgutils, return_pending_error

# What `get_int` gives if the key's own code raises.
FAILED = -(2**62)

_OBJECT = cgutils.voidptr_t
# Where Py_TYPE and PyFloat_AS_DOUBLE look: each is the last member of its C struct.
_TYPE_OFFSET = object.__basicsize__ - struct.calcsize("P")
_FLOAT_OFFSET = float.__basicsize__ - struct.calcsize("d")
_STRING_HEADER = sys.getsizeof("")


class _BorrowedType(types.Type):
    def __init__(self) -> None:
        super().__init__("borrowed")


borrowed = _BorrowedType()
register_model(_BorrowedType)(models.OpaqueModel)


@unbox(_BorrowedType)
def _unbox_borrowed(_type: Any, value: Any, _unboxer: Any) -> Any:
    return NativeValue(value)


def _function(name: str, result: Any, *parameters: Any) -> Any:
    @intrinsic
    def function(_typing: Any, *given: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, packed: Any) -> Any:
            each = zip(cgutils.unpack_tuple(builder, packed[0]), given, parameters, strict=True)
            arguments = [context.cast(builder, *argument) for argument in each]
            if result != types.void:
                return _call(builder, name, context.get_value_type(result), *arguments)
            _call(builder, name, ir.VoidType(), *arguments)
            return context.get_dummy_value()

        return result(types.StarArgTuple.from_types(given)), generate

    return function


dict_size = _function("PyDict_Size", types.intp, borrowed)
list_size = _function("PyList_Size", types.intp, borrowed)
tuple_size = _function("PyTuple_Size", types.intp, borrowed)
string_size = _function("PyUnicode_GetLength", types.intp, borrowed)
list_item = _function("PyList_GetItem", borrowed, borrowed, types.intp)
tuple_item = _function("PyTuple_GetItem", borrowed, borrowed, types.intp)
append = _function("PyList_Append", types.intc, borrowed, borrowed)
set_attribute = _function("PyObject_SetAttr", types.intc, borrowed, borrowed, borrowed)
hash_of = _function("PyObject_Hash", types.intp, borrowed)
set_contains = _function("PySet_Contains", types.intc, borrowed, borrowed)
dict_item = _function("PyDict_GetItem", borrowed, borrowed, borrowed)
put = _function("PyDict_SetItem", types.intc, borrowed, borrowed, borrowed)
clear_dict = _function("PyDict_Clear", types.void, borrowed)
delete = _function("PyDict_DelItem", types.intc, borrowed, borrowed)
sort = _function("PyList_Sort", types.intc, borrowed)
# (list, 0, its size, 0) empties it.
set_slice = _function("PyList_SetSlice", types.intc, borrowed, types.intp, types.intp, types.intp)
character = _function("PyUnicode_ReadChar", types.uint32, borrowed, types.intp)
as_int = _function("PyLong_AsSsize_t", types.intp, borrowed)
float_value = _function("PyFloat_AsDouble", types.float64, borrowed)
type_flags = _function("PyType_GetFlags", types.ulong, borrowed)
# (string, address, room, 0) copies its code points.
copy_string = _function(
    "PyUnicode_AsUCS4", types.intp, borrowed, types.uintp, types.intp, types.intc
)
# (target, source, bytes), which may overlap.
move_bytes = _function("memmove", types.uintp, types.uintp, types.uintp, types.uintp)
# (object, address of a Py_buffer, flags), and the same address.
get_buffer = _function("PyObject_GetBuffer", types.intc, borrowed, types.uintp, types.intc)
release_buffer = _function("PyBuffer_Release", types.void, types.uintp)
pending_error = _function("PyErr_Occurred", borrowed)
clear_error = _function("PyErr_Clear", types.void)
thread_id = _function("PyThread_get_thread_ident", types.long_)

# These give a new object, which must be released; or if they fail, one whose `identity` is 0.
call_with = _function("PyObject_CallOneArg", borrowed, borrowed, borrowed)
get_attribute = _function("PyObject_GetAttr", borrowed, borrowed, borrowed)
copy_dict = _function("PyDict_Copy", borrowed, borrowed)
new_bytes = _function("PyBytes_FromStringAndSize", borrowed, types.uintp, types.intp)
copy_list = _function("PySequence_List", borrowed, borrowed)
new_float = _function("PyFloat_FromDouble", borrowed, types.float64)
new_dict = _function("PyDict_New", borrowed)
joined = _function("PyUnicode_Concat", borrowed, borrowed, borrowed)
parse_float = _function("PyFloat_FromString", borrowed, borrowed)
release = _function("Py_DecRef", types.void, borrowed)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def call_address(builder: Any, address: Any, arguments: list[Any]) -> Any:
    signature = ir.FunctionType(ir.IntType(64), [argument.type for argument in arguments])
    return builder.call(builder.inttoptr(address, signature.as_pointer()), arguments)


def prefetch_at(builder: Any, pointer: Any) -> None:
    hints = map(cgutils.int32_t, (0, 3, 1))
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), builder.bitcast(pointer, _OBJECT), *hints)


def _load_at(builder: Any, address: Any, offset: int, stored_as: Any) -> Any:
    place = builder.gep(address, [cgutils.intp_t(offset)])
    return builder.load(builder.bitcast(place, stored_as.as_pointer()))


def _has_type(api: Any, builder: Any, value: Any, type_name: str) -> Any:
    expected = api.get_c_object(type_name)
    return builder.icmp_unsigned("==", _load_at(builder, value, _TYPE_OFFSET, _OBJECT), expected)


def _define_type_test(type_name: str) -> Any:
    @intrinsic
    def has_type(_typing: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return _has_type(context.get_python_api(builder), builder, arguments[0], type_name)

        return types.boolean(borrowed), generate

    return has_type


# `type(value) is dict`, and so on.
is_dict, is_list, is_tuple, is_str, is_int = (
    _define_type_test(f"Py{name}_Type") for name in ("Dict", "List", "Tuple", "Unicode", "Long")
)


@intrinsic
def new_tuple(_typing: Any, items: Any) -> Any:
    """A new tuple, which must be released; or if that fails, an object whose `identity` is 0."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return context.get_python_api(builder).tuple_pack(
            cgutils.unpack_tuple(builder, arguments[0])
        )

    return borrowed(items), generate


@intrinsic
def nothing(_typing: Any) -> Any:
    """An object whose `identity` is 0."""
    return borrowed(), lambda *_: _OBJECT(None)


@intrinsic
def type_of(_typing: Any, value: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _load_at(builder, arguments[0], _TYPE_OFFSET, _OBJECT)

    return borrowed(borrowed), generate


@intrinsic
def prefetch(_typing: Any, value: Any) -> Any:
    """Have the start of an object fetched into the cache, without waiting for it."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        for offset in (0, _STRING_HEADER):
            prefetch_at(builder, builder.gep(arguments[0], [cgutils.intp_t(offset)]))
        return context.get_dummy_value()

    return types.none(borrowed), generate


@intrinsic
def peek(_typing: Any, address: Any, number_class: Any) -> Any:
    """The number of this NumPy type that lies at an address."""
    number = number_class.instance_type

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        pointer = builder.inttoptr(arguments[0], context.get_data_type(number).as_pointer())
        return builder.load(pointer, align=1)

    return number(types.intp, number_class), generate


@intrinsic
def object_at(_typing: Any, address: Any) -> Any:
    """The object that the pointer at an address points to."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.load(builder.inttoptr(arguments[0], _OBJECT.as_pointer()))

    return borrowed(types.intp), generate


@intrinsic
def dict_next(_typing: Any, mapping: Any, position: Any) -> Any:
    """`PyDict_Next`, for `dicts.next_item`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        outputs = [cgutils.alloca_once_value(builder, arguments[1])]
        outputs += [cgutils.alloca_once(builder, _OBJECT, zfill=False) for _ in range(2)]
        _call(builder, "PyDict_Next", cgutils.int32_t, arguments[0], *outputs)
        return context.make_tuple(builder, signature.return_type, [*map(builder.load, outputs)])

    return types.Tuple((types.intp, borrowed, borrowed))(borrowed, types.intp), generate


@intrinsic
def get_int(_typing: Any, mapping: Any, key: Any, default: Any) -> Any:
    """`mapping.get(key, default)`, for a dict whose values are all small ints; or `FAILED`."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        result = cgutils.alloca_once(builder, cgutils.intp_t)
        found = _call(builder, "PyDict_GetItemWithError", _OBJECT, *arguments[:2])
        with builder.if_else(cgutils.is_not_null(builder, found), likely=True) as (hit, miss):
            with hit:
                builder.store(_call(builder, "PyLong_AsSsize_t", cgutils.intp_t, found), result)
            with miss:
                error = context.get_python_api(builder).err_occurred()
                failed = cgutils.is_not_null(builder, error)
                builder.store(builder.select(failed, cgutils.intp_t(FAILED), arguments[2]), result)
        return builder.load(result)

    return types.intp(borrowed, borrowed, types.intp), generate


@intrinsic
def raise_pending(_typing: Any) -> Any:
    """Leave the entry point with the exception that a failed call has set, if there is one."""

    def generate(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        error = context.get_python_api(builder).err_occurred()
        with builder.if_then(cgutils.is_not_null(builder, error), likely=False):
            return_pending_error(context, builder)
        return context.get_dummy_value()

    return types.none(), generate


def _convert_number(api: Any, builder: Any, value: Any, number_types: Any, result: Any) -> None:
    kind = _load_at(builder, value, _TYPE_OFFSET, _OBJECT)
    is_int, is_string = (
        _has_type(api, builder, value, name) for name in ("PyLong_Type", "PyUnicode_Type")
    )
    is_listed = cgutils.alloca_once_value(builder, is_int)
    # A metaclass may hash in Python.
    may_be_listed = builder.and_(
        builder.not_(builder.or_(is_int, is_string)), _has_type(api, builder, kind, "PyType_Type")
    )
    with builder.if_then(may_be_listed):
        listed = _call(builder, "PySet_Contains", cgutils.int32_t, number_types, kind)
        builder.store(builder.icmp_signed("!=", listed, listed.type(0)), is_listed)
    with builder.if_then(builder.load(is_listed)):
        # The general function would first make a float of an int.
        with builder.if_else(is_int) as branches:
            for branch, name in zip(branches, ("PyLong_AsDouble", "PyFloat_AsDouble"), strict=True):
                with branch:
                    builder.store(_call(builder, name, ir.DoubleType(), value), result)
        may_have_failed = builder.fcmp_ordered("==", builder.load(result), ir.DoubleType()(-1))
        with (
            builder.if_then(may_have_failed, False),
            builder.if_then(cgutils.is_not_null(builder, api.err_occurred())),
        ):
            api.err_clear()  # An int too large for a float.
            builder.store(ir.DoubleType()(math.inf), result)


@intrinsic
def as_float(_typing: Any, value: Any, number_types: Any) -> Any:
    """`float(value)` if its type is in the frozenset; NaN for None; otherwise infinity.

    Python code can have run only if it gives infinity.
    """

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        value, number_types = arguments
        api = context.get_python_api(builder)
        double = ir.DoubleType()
        result = cgutils.alloca_once(builder, double)
        with builder.if_else(_has_type(api, builder, value, "PyFloat_Type"), True) as branches:
            with branches[0]:
                builder.store(_load_at(builder, value, _FLOAT_OFFSET, double), result)
            with branches[1]:
                number = double(math.inf)
                constants = {"_Py_NoneStruct": math.nan, "_Py_FalseStruct": 0, "_Py_TrueStruct": 1}
                for name, meaning in constants.items():
                    is_it = builder.icmp_unsigned("==", value, api.get_c_object(name))
                    number = builder.select(is_it, double(meaning), number)
                builder.store(number, result)
                with builder.if_then(builder.fcmp_ordered("==", number, double(math.inf))):
                    _convert_number(api, builder, value, number_types, result)
        return builder.load(result)

    return types.float64(borrowed, borrowed), generate


@intrinsic
def identity(_typing: Any, value: Any) -> Any:
    """`id(value)`"""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ptrtoint(arguments[0], cgutils.intp_t)

    return types.intp(borrowed), generate


@intrinsic
def set_item(_typing: Any, items: Any, index: Any, value: Any) -> Any:
    """`items[index] = value`, for a list and an index within it."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        context.get_python_api(builder).incref(arguments[2])
        _call(builder, "PyList_SetItem", cgutils.int32_t, *arguments)
        return context.get_dummy_value()

    return types.none(borrowed, types.intp, borrowed), generate


@intrinsic
def put_number(_typing: Any, mapping: Any, key: Any, value: Any) -> Any:
    """`mapping[key] = value`, for a dict, and a float or an int. Whether it succeeded."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        api = context.get_python_api(builder)
        box = api.float_from_double if value == types.float64 else api.long_from_ssize_t
        number = box(arguments[2])
        status = cgutils.alloca_once_value(builder, cgutils.int32_t(-1))
        with builder.if_then(cgutils.is_not_null(builder, number), likely=True):
            builder.store(api.dict_setitem(*arguments[:2], number), status)
            api.decref(number)
        return cgutils.is_null(builder, builder.load(status))

    return types.boolean(borrowed, borrowed, value), generate


@intrinsic
def is_none(_typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        none = context.get_python_api(builder).borrow_none()
        return builder.icmp_unsigned("==", arguments[0], none)

    return types.boolean(borrowed), generate


@intrinsic
def call_back(_typing: Any, function: Any, item: Any, first: Any, second: Any, value: Any) -> Any:
    """`function(item, first, second, value)`, which gives a float. It takes the GIL if need be."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        api = context.get_python_api(builder)
        gil, result = api.gil_ensure(), cgutils.alloca_once_value(builder, ir.DoubleType()(0))
        boxed = [*map(api.long_from_ssize_t, arguments[2:4]), api.float_from_double(arguments[4])]
        answer = api.call_function_objargs(arguments[0], [arguments[1], *boxed])
        with builder.if_else(cgutils.is_not_null(builder, answer)) as (succeeded, failed):
            with succeeded:
                builder.store(api.float_as_double(answer), result)
            with failed:
                api.err_write_unraisable(arguments[0])
        for each in (answer, *boxed):
            api.decref(each)
        api.gil_release(gil)
        return builder.load(result)

    return types.float64(borrowed, borrowed, types.intp, types.intp, types.float64), generate
