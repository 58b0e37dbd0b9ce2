"""Every name of Numba's that it does not promise to keep.

The helpers for writing intrinsics are needed with any version. The rest replaces Numba's own
methods, so a version that it has not been tested with takes the public, slower way.
"""

from __future__ import annotations

import contextlib
import inspect
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate
from numba.extending import infer_getattr, lower_builtin

from lpc_stream.compiled.cache import EntryFiles, with_unique_name

__all__ = ["cgutils"]

IS_TESTED = numba.version_info.short <= (0, 68)

# Without Numba's runtime, kernels neither allocate nor count references.
OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
INNER_OPTIONS = dict(OPTIONS)


def return_pending_error(context: Any, builder: Any) -> None:
    """Emit a return that raises the exception which a call to CPython has set."""
    context.call_conv.return_exc(builder)


def array_at(
    context: Any, builder: Any, array_type: Any, data: Any, *shape_and_strides: Any
) -> Any:
    """Emit an array that borrows its data."""
    view, (shape, strides) = context.make_array(array_type)(context, builder), shape_and_strides
    context.populate_array(
        view, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
    )
    return view._getvalue()


def item_pointer(
    context: Any, builder: Any, array_type: Any, array: Any, index: list[Any], *, checks: bool
) -> Any:
    """Emit the address of an array's item, which it `checks` to be within bounds."""
    view = context.make_array(array_type)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, array_type, view, index, boundscheck=checks)


def bind_in_kernels(method: Any, owner_type: type) -> None:
    """Make `owner.method(...)` call a function that kernels can already call.

    With Numba's `overload_method`, each use of a field would search the methods of all structs.
    """
    key = f"{method.__module__}.{method.__qualname__}"

    def callee(typing: Any) -> Any:
        return typing.resolve_value_type(method)

    def generic(template: Any, arguments: Any, keywords: Any) -> Any:
        typing = template.context
        signature = callee(typing).get_call_type(typing, (template.this, *arguments), keywords)
        return signature.replace(pysig=inspect.signature(method)).as_method()

    @lower_builtin(key, owner_type, numba.types.VarArg(numba.types.Any))
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        typing = context.typing_context
        unbound = callee(typing).get_call_type(typing, signature.args, {})
        function = context.get_function(callee(typing), unbound)
        context.add_linking_libs(function.libs)
        return function(builder, arguments)

    _templates[method] = type(key, (AbstractTemplate,), {"key": key, "generic": generic})


_templates: dict[Any, type] = {}


def bound_method(member: Any, owner: Any) -> Any:
    """Its type in a kernel, or None unless it was given to `bind_in_kernels`."""
    is_bound = inspect.isfunction(member) and member in _templates
    return numba.types.BoundFunction(_templates[member], owner) if is_bound else None


def type_members(owner_type: type, resolve: Callable[[Any, str], Any]) -> None:
    """Let `resolve(owner, name)` give the types of attributes."""
    body = {"key": owner_type, "generic_resolve": staticmethod(resolve)}
    infer_getattr(type("Members", (AttributeTemplate,), body))


def compile_for_python(
    function: Any, arguments: tuple[Any, ...], *, cache: bool, nogil: bool
) -> tuple[Any, Callable[..., Any]]:
    """The owner of the machine code, and a callable that skips Numba's dispatch."""
    if IS_TESTED:
        owner = numba.njit(nogil=nogil, no_cfunc_wrapper=True, **OPTIONS)(function)
        _attach_cache(owner, function, cache)
    else:
        owner = _publicly(
            lambda **options: numba.njit(nogil=nogil, **options, **OPTIONS),
            function,
            arguments,
            cache,
        )
    return owner, owner.compile(arguments)


def compile_for_kernels(function: Any, arguments: tuple[Any, ...], *, cache: bool) -> Any:
    """A C function that gives an int64. It has an `address`, and owns its machine code."""
    if not IS_TESTED:
        signature = numba.int64(*arguments)
        return _publicly(
            lambda **options: numba.cfunc(signature, **options, **OPTIONS),
            function,
            arguments,
            cache,
        )
    owner = CFunc(function, (arguments, numba.int64), {}, OPTIONS)
    _attach_cache(owner, function, cache)
    owner.compile()
    return owner


def _publicly(decorator: Any, function: Any, arguments: tuple[Any, ...], cache: bool) -> Any:
    # Numba raises this if it finds no folder to write to.
    with contextlib.suppress(RuntimeError):
        return decorator(cache=cache)(with_unique_name(function, arguments))
    return decorator()(function)


def _attach_cache(owner: Any, function: Any, cache: bool) -> None:
    if cache:
        owner._cache = _SourceKeyedCache(function)


if IS_TESTED:
    from numba.core import caching
    from numba.core.ccallback import CFunc
    from numba.core.codegen import JITCodeLibrary
    from numba.core.compiler import Compiler, CompileResult, DefaultPassBuilder
    from numba.core.serialize import dumps
    from numba.core.typed_passes import NopythonRewrites
    from numba.core.untyped_passes import InlineClosureLikes

    class _SourceKeyedCache(caching.FunctionCache):
        """Numba's own would pass over a folder that it cannot write to."""

        def __init__(self, function: Any) -> None:
            is_given = numba.config.CACHE_DIR
            preferred = caching.UserProvidedCacheLocator if is_given else caching.InTreeCacheLocator
            folders = [
                Path(locator(function, inspect.getfile(function)).get_cache_path())
                for locator in (preferred, caching.UserWideCacheLocator)
            ]
            self._py_func, self._cache_path = function, folders[0]
            self._files = EntryFiles(folders, function, dumps)

        def load_overload(self, signature: Any, context: Any) -> Any:
            # Numba would first import all that it can compile, and SciPy, for half a second.
            stored = self._files.load(self._index_key(signature, context.codegen()))
            return stored and CompileResult._rebuild(context, *stored)

        def save_overload(self, signature: Any, compiled: Any) -> None:
            # Such code holds addresses of this process.
            if not compiled.library.has_dynamic_globals:
                self._files.save(self._index_key(signature, compiled.codegen), compiled._reduce())

    class _UncompiledLibrary(JITCodeLibrary):
        def _optimize_final_module(self) -> None:
            pass

        def _finalize_final_module(self) -> None:
            self._finalize_dynamic_globals()
            self._finalized = True

        def get_pointer_to_function(self, name: str) -> int:
            self._ensure_finalized()
            return 0

        @property
        def codegen(self) -> Any:
            """Once it is final, Numba would write the function's environment into machine code."""
            idle = types.SimpleNamespace(set_env=lambda *_: None)
            return idle if self._finalized else self._codegen

    class _InnerCompiler(Compiler):
        """Leaves optimising to the entry point. Numba would do it at each level of calls."""

        def compile_extra(self, function: Any) -> Any:
            codegen = self.state.targetctx.codegen()
            self.state.library = _UncompiledLibrary(codegen, function.__qualname__)
            return super().compile_extra(function)

        def define_pipelines(self) -> list[Any]:
            """Kernels have no closures, and no expressions over whole arrays."""
            pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
            unneeded = InlineClosureLikes, NopythonRewrites
            pipeline.passes = [each for each in pipeline.passes if each[0] not in unneeded]
            pipeline.finalize()
            return [pipeline]

    INNER_OPTIONS |= {
        "pipeline_class": _InnerCompiler,
        "no_cpython_wrapper": True,
        "no_cfunc_wrapper": True,
    }
