"""A Numba pipeline for kernels that only other kernels call.

Numba optimises every function and makes machine code of it, and again inside each of its callers.
Here that is left to the entry point, into which they are all inlined.
"""

from __future__ import annotations

import types
from typing import Any

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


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
        """Once it is final, Numba would write the function's environment into its machine code."""
        return types.SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen


class _InnerCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        codegen = self.state.targetctx.codegen()
        self.state.library = _UncompiledLibrary(codegen, function.__qualname__)
        return super().compile_extra(function)


# It replaces private methods, so a Numba that it has not been tested with compiles as usual.
PIPELINE = _InnerCompiler if numba.version_info.short <= (0, 68) else Compiler
