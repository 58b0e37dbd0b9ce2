"""The compiled entry points of one model, and compiling them ahead."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from lpc_stream.compiled.jit import compile_helpers, entry_point, parameter_classes
from lpc_stream.encoding.dicts import reading
from lpc_stream.encoding.dicts.reading import load_routines
from lpc_stream.engine.task import Task
from lpc_stream.learners.base import LearnerState


class EntryPoints(dict[Callable[..., Any], Callable[..., Any]]):
    """Maps a function to its compiled form for one model's classes, going by its annotations."""

    def __init__(self, state: LearnerState, task: Task) -> None:
        self._own: dict[type, type] = {LearnerState: state.compiled_as(), Task: type(task)}
        self._guard = state.guard

    def __missing__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        load_routines()
        classes = (self._own.get(cls, cls) for cls in parameter_classes(function))
        self[function] = self._guard(entry_point(function, *classes))
        return self[function]


def compile_ahead(setup: Any, kernels: Iterable[Callable[..., Any]]) -> None:
    reading.load_string_routines()
    reading.load_key_routine()
    compile_helpers()
    for learner in [setup.learner] if setup.learner else setup.family.forms:
        entry_points = EntryPoints(learner._new_state(), setup.new_task())
        for kernel in kernels:
            entry_points[kernel]
