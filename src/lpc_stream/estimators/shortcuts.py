"""The quickest way from `learn_one` and `predict_one` to their kernels."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from lpc_stream.compiled.gate import Gate
from lpc_stream.encoding.labels import Labels
from lpc_stream.estimators.scratch import DECLINED

Shortcut = tuple[Callable[..., int], Labels]


def _decline(*_arguments: Any) -> int:
    return DECLINED


CLOSED: Shortcut = (_decline, Labels())


class Shortcuts:
    """Each is a kernel that is bound to a model's parts, and the labels that go with it.

    They are called without the lock. They decline if the model is in use, or if it has changed
    its parts or its labels since they were read from here.
    """

    def __init__(self) -> None:
        self.to_learn = self.to_predict = CLOSED
        self._gate: Gate | None = None

    def bind(self, entry: Callable[..., int], lock: Any, labels: Labels, *parts: Any) -> Shortcut:
        if self._gate is None:
            self._gate = Gate.of(lock)
        return functools.partial(entry, self._gate, *parts), labels

    def close(self) -> None:
        if self._gate is not None:
            self._gate.is_open = False
            self.to_learn = self.to_predict = CLOSED
            self._gate = None
