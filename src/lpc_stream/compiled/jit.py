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

from numba import config, types
from numba.extending import intrinsic, register_jitable

from lpc_stream.compiled.cpython import borrowed, call_address
from lpc_stream.compiled.notice import announcing_a_wait
from lpc_stream.compiled.numba_private import (
    INNER_OPTIONS,
    bind_in_kernels,
    compile_for_kernels,
    compile_for_python,
)
from lpc_stream.compiled.structs import Struct, StructType

Function = TypeVar("Function", bound=Callable[..., Any])

_SCALARS = {bool: types.boolean, int: types.int64, float: types.float64}


def kernel(function: Function) -> Function:
    """Let compiled code call a function. It is inlined, unless its module sets `INLINED` off."""
    register_jitable(forceinline=function.__globals__.get("INLINED", True), **INNER_OPTIONS)(
        function
    )
    return function


def method(function: Function) -> Function:
    """Let compiled code call a method of a `Struct`. Subclasses may override it."""
    bind_in_kernels(kernel(function), StructType)
    return function


def without_gil(function: Function) -> Function:
    """Let other threads run during a function. It must not touch Python objects."""
    function.releases_gil = True  # type: ignore[attr-defined]
    return function


@functools.cache
@announcing_a_wait()
def entry_point(function: Callable[..., Any], *classes: type) -> Callable[..., Any]:
    """Compile a function for arguments of these classes, or load it from the disk cache.

    The result skips Numba's dispatch, which costs more than a small model's prediction. It does
    not check its arguments' classes either: passing others is undefined behaviour.
    """
    owner, entry = compile_for_python(
        function,
        tuple(map(_numba_type, classes)),
        cache=_is_ours(function, *classes),
        nogil=hasattr(function, "releases_gil"),
    )
    _owners.append(owner)
    return entry


# They keep the machine code alive.
_owners: list[Any] = []


@functools.cache
@announcing_a_wait()
def routine(function: Callable[..., int], *leading: type) -> int:
    """Compile a function by its annotations, and give the address that `run` takes.

    Code that is the same for every task and learner is then compiled once, and only if needed.
    Any classes given take the place of the first annotations.
    """
    classes = [*leading, *parameter_classes(function)[len(leading) :]]
    arguments = tuple(map(_numba_type, classes))
    cache = _is_ours(function, *leading)
    _owners.append(owner := compile_for_kernels(function, arguments, cache=cache))
    return owner.address


@intrinsic
def run(_typing: Any, address: Any, arguments: Any) -> Any:
    """Call a routine from a kernel, with a tuple of arguments whose types are not checked."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        unpacked = [builder.extract_value(values[1], place) for place in range(len(arguments))]
        return call_address(builder, values[0], unpacked)

    return types.int64(types.int64, arguments), generate


@functools.cache
def parameter_classes(function: Callable[..., Any]) -> list[type]:
    return [p.annotation for p in inspect.signature(function, eval_str=True).parameters.values()]


def helper(function: Function) -> Function:
    """Let Python call a function that is compiled by its annotations, on first use."""
    _helpers.append(function)
    return functools.partial(_call_helper, function)  # type: ignore[return-value]


_helpers: list[Callable[..., Any]] = []


def _call_helper(function: Callable[..., Any], *arguments: Any) -> Any:
    return entry_point(function, *parameter_classes(function))(*arguments)


def compile_helpers() -> None:
    for function in _helpers:
        entry_point(function, *parameter_classes(function))


def _numba_type(cls: type) -> Any:
    if config.DISABLE_JIT:
        raise RuntimeError(
            "lpc-stream's kernels cannot run as Python, and NUMBA_DISABLE_JIT is set; unset it"
        )
    return StructType(cls) if issubclass(cls, Struct) else _SCALARS.get(cls, borrowed)


def _is_ours(*definitions: Any) -> bool:
    """The disk cache would not notice an edit to code outside this package."""
    return all(each.__module__.startswith(("lpc_stream.", "builtins")) for each in definitions)
