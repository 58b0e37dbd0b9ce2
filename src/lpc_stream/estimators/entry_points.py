"""The compiled entry points of one model."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from lpc_stream.compiled.jit import entry_point
from lpc_stream.learners.base import LearnerState


class EntryPoints(dict[Callable[..., Any], Callable[..., Any]]):
    """Maps a function to its compiled form for one model's classes, going by its annotations."""

    def __init__(self, state: LearnerState, aggregator: Any) -> None:
        self._own, self._guard = (type(state), type(aggregator)), state.guard

    def __missing__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        classes = (
            next((own for own in self._own if cls is not object and issubclass(own, cls)), cls)
            for cls in _annotations(function)
        )
        self[function] = self._guard(entry_point(function, *classes))
        return self[function]


@functools.cache
def _annotations(function: Callable[..., Any]) -> list[type]:
    return [p.annotation for p in inspect.signature(function, eval_str=True).parameters.values()]
