"""The compiled entry points of one model."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from lpc_stream.compiled.jit import entry_point, parameter_classes
from lpc_stream.encoding.dicts import load_routines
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
