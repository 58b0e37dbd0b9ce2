"""Reading Python dicts and numbers from a kernel, through CPython's C API.

Copying a dict into an array in Python would cost more than learning from it. Every object here
is borrowed, so a kernel that uses them must hold the GIL, and its caller the objects.
"""

from __future__ import annotations

import math
import struct
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from lpc_stream.compiled.dict_entries import load_at, read_entry

_OBJECT = cgutils.voidptr_t
# Where Py_TYPE and PyFloat_AS_DOUBLE look: each is the last member of its C struct.
_TYPE_OFFSET = object.__basicsize__ - struct.calcsize("P")
_FLOAT_OFFSET = float.__basicsize__ - struct.calcsize("d")


class _BorrowedType(types.Type):
    def __init__(self) -> None:
        super().__init__("borrowed")


borrowed = _BorrowedType()
register_model(_BorrowedType)(models.OpaqueModel)


@unbox(_BorrowedType)
def _unbox_borrowed(_type: Any, value: Any, _unboxer: Any) -> Any:
    return NativeValue(value)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _has_type(context: Any, builder: Any, value: Any, type_name: str) -> Any:
    expected = context.get_python_api(builder).get_c_object(type_name)
    return builder.icmp_unsigned("==", load_at(builder, value, _TYPE_OFFSET, _OBJECT), expected)


@intrinsic
def is_dict(_typing: Any, value: Any) -> Any:
    """`type(value) is dict`"""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _has_type(context, builder, arguments[0], "PyDict_Type")

    return types.boolean(borrowed), generate


@intrinsic
def dict_size(_typing: Any, mapping: Any) -> Any:
    """`len(mapping)`"""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _call(builder, "PyDict_Size", cgutils.intp_t, *arguments)

    return types.intp(borrowed), generate


@intrinsic
def next_item(_typing: Any, mapping: Any, position: Any) -> Any:
    """Step through a dict from position 0. Gives (found, next position, key, value)."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        position = cgutils.alloca_once_value(builder, arguments[1])
        entry = [cgutils.alloca_once(builder, _OBJECT) for _ in range(2)]
        found = cgutils.alloca_once_value(builder, cgutils.true_bit)
        with builder.if_then(
            builder.not_(read_entry(builder, arguments[0], position, *entry)), False
        ):
            # Outputs of its own, so that the others can stay in registers.
            outputs = [
                cgutils.alloca_once_value(builder, builder.load(o)) for o in (position, *entry)
            ]
            result = _call(builder, "PyDict_Next", cgutils.int32_t, arguments[0], *outputs)
            builder.store(cgutils.is_not_null(builder, result), found)
            for output, place in zip(outputs, (position, *entry), strict=True):
                builder.store(builder.load(output), place)
        members = [builder.load(place) for place in (found, position, *entry)]
        return context.make_tuple(builder, signature.return_type, members)

    item = types.Tuple((types.boolean, types.intp, borrowed, borrowed))
    return item(borrowed, types.intp), generate


@intrinsic
def get_int(_typing: Any, mapping: Any, key: Any, default: Any) -> Any:
    """`mapping.get(key, default)`, for a dict whose values are all small ints."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        result = cgutils.alloca_once_value(builder, arguments[2])
        found = _call(builder, "PyDict_GetItem", _OBJECT, *arguments[:2])
        with builder.if_then(cgutils.is_not_null(builder, found), likely=True):
            builder.store(_call(builder, "PyLong_AsSsize_t", cgutils.intp_t, found), result)
        return builder.load(result)

    return types.intp(borrowed, borrowed, types.intp), generate


def _convert_number(api: Any, builder: Any, value: Any, number_types: Any, result: Any) -> None:
    listed = _call(builder, "PySet_Contains", cgutils.int32_t, number_types, api.get_type(value))
    with builder.if_then(builder.icmp_signed("==", listed, listed.type(1))):
        builder.store(api.float_as_double(value), result)
    with builder.if_then(cgutils.is_not_null(builder, api.err_occurred()), False):
        api.err_clear()  # An int too large for a float.
        builder.store(ir.DoubleType()(math.inf), result)


@intrinsic
def as_float(_typing: Any, value: Any, number_types: Any) -> Any:
    """`float(value)` if its type is in the frozenset; NaN for None; otherwise infinity."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        value, number_types = arguments
        api = context.get_python_api(builder)
        double = ir.DoubleType()
        result = cgutils.alloca_once(builder, double)
        with builder.if_else(_has_type(context, builder, value, "PyFloat_Type"), True) as branches:
            with branches[0]:
                builder.store(load_at(builder, value, _FLOAT_OFFSET, double), result)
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
def get_item(_typing: Any, items: Any, index: Any) -> Any:
    """`items[index]`, for a list and an index within it."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _call(builder, "PyList_GetItem", _OBJECT, *arguments)

    return borrowed(borrowed, types.intp), generate


@intrinsic
def put_float(_typing: Any, mapping: Any, key: Any, value: Any) -> Any:
    """`mapping[key] = value`, for a dict."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        api = context.get_python_api(builder)
        number = api.float_from_double(arguments[2])
        with builder.if_then(cgutils.is_not_null(builder, number), likely=True):
            api.dict_setitem(*arguments[:2], number)
            api.decref(number)
        return context.get_dummy_value()

    return types.none(borrowed, borrowed, types.float64), generate


@intrinsic
def put_true(_typing: Any, mapping: Any, key: Any) -> Any:
    """`mapping[key] = True`, for a dict."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        api = context.get_python_api(builder)
        api.dict_setitem(*arguments, api.get_c_object("_Py_TrueStruct"))
        return context.get_dummy_value()

    return types.none(borrowed, borrowed), generate


@intrinsic
def is_none(_typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        none = context.get_python_api(builder).borrow_none()
        return builder.icmp_unsigned("==", arguments[0], none)

    return types.boolean(borrowed), generate


@intrinsic
def count_ints(_typing: Any, ints: Any) -> Any:
    """The length of a tuple of ints. One int counts as a tuple of itself."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        count = cgutils.alloca_once_value(builder, cgutils.intp_t(1))
        with builder.if_then(_has_type(context, builder, arguments[0], "PyTuple_Type")):
            builder.store(_call(builder, "PyTuple_Size", cgutils.intp_t, *arguments), count)
        return builder.load(count)

    return types.intp(borrowed), generate


@intrinsic
def int_at(_typing: Any, ints: Any, index: Any) -> Any:
    """One of those that `count_ints` counts."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        item = cgutils.alloca_once_value(builder, arguments[0])
        with builder.if_then(_has_type(context, builder, arguments[0], "PyTuple_Type")):
            builder.store(_call(builder, "PyTuple_GetItem", _OBJECT, *arguments), item)
        return _call(builder, "PyLong_AsSsize_t", cgutils.intp_t, builder.load(item))

    return types.intp(borrowed, types.intp), generate


def _define_question(*constants: str) -> Any:
    @intrinsic
    def question(_typing: Any, function: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            api = context.get_python_api(builder)
            name = "PyObject_CallOneArg" if constants else "PyObject_CallNoArgs"
            answer = _call(builder, name, _OBJECT, *arguments, *map(api.get_c_object, constants))
            with builder.if_then(cgutils.is_null(builder, answer), False):
                api.err_write_unraisable(arguments[0])
            api.decref(answer)
            return builder.icmp_unsigned("==", answer, api.get_c_object("_Py_TrueStruct"))

        return types.boolean(borrowed), generate

    return question


# `function() is True` and `function(False) is True`, for a function that is written in C.
ask, ask_with_false = _define_question(), _define_question("_Py_FalseStruct")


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
