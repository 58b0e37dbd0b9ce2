"""Compiling ahead all that a model may come to need."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from lpc_stream.compiled.jit import compile_helpers
from lpc_stream.encoding import dicts
from lpc_stream.engine.entry_points import EntryPoints
from lpc_stream.engine.model import Setup


def compile_ahead(setup: Setup, kernels: Iterable[Callable[..., Any]]) -> None:
    dicts.load_string_routines()
    dicts.load_key_routine()
    compile_helpers()
    for learner in [setup.learner] if setup.learner else setup.family.forms:
        entry_points = EntryPoints(learner._new_state(), setup.new_task())
        for kernel in kernels:
            entry_points[kernel]
