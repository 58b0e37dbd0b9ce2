"""The decorators that mark compiled code, and the one way to call it from Python.

Kernels are built without Numba's runtime, so they can neither allocate nor count references.
No fast-math flag is set: a kernel rounds the same way wherever it is inlined, which keeps the
one-example and batch methods equal bit for bit. Loops that must vectorise use `lanes`.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core import types
from numba.extending import overload_method, register_jitable

from lpc_stream.compiled.cache import attach_cache
from lpc_stream.compiled.cpython import borrowed
from lpc_stream.compiled.inner import PIPELINE
from lpc_stream.compiled.structs import Struct, StructType, compiled_name

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INNER_OPTIONS = {
    **_OPTIONS,
    "no_cpython_wrapper": True,
    "forceinline": True,
    "pipeline_class": PIPELINE,
}
_SCALARS = {bool: types.boolean, int: types.int64, float: types.float64}


def kernel(function: Function) -> Function:
    """Let compiled code call a function."""
    register_jitable(**_INNER_OPTIONS)(function)
    return function


def method(function: Function) -> Function:
    """Let compiled code call a method of a `Struct`. Subclasses may override it."""

    def implementation(*_arguments: Any) -> Any:
        return function

    implementation.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
    overload_method(StructType, compiled_name(function), jit_options=_INNER_OPTIONS)(implementation)
    return function


def without_gil(function: Function) -> Function:
    """Let other threads run during a function. It must not touch Python objects."""
    function.releases_gil = True  # type: ignore[attr-defined]
    return function


@functools.cache
def entry_point(function: Callable[..., Any], *classes: type) -> Callable[..., Any]:
    """Compile a function for arguments of these classes, or load it from the disk cache.

    The result skips Numba's dispatch, which costs more than a small model's prediction. It does
    not check its arguments' classes either: passing others is undefined behaviour.
    """
    dispatcher = numba.njit(nogil=hasattr(function, "releases_gil"), **_OPTIONS)(function)
    attach_cache(dispatcher)
    _dispatchers.append(dispatcher)
    return dispatcher.compile(tuple(map(_numba_type, classes)))


# A dispatcher owns its machine code.
_dispatchers: list[Any] = []


def call(function: Callable[..., Any], *arguments: Any) -> Any:
    """Run the compiled form of a function."""
    return entry_point(function, *map(type, arguments))(*arguments)


def _numba_type(cls: type) -> Any:
    return StructType(cls) if issubclass(cls, Struct) else _SCALARS.get(cls, borrowed)
