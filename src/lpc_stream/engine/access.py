"""Who may use a model: one call at a time, under the lock or through a fast path."""

from __future__ import annotations

import os
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any

from lpc_stream.compiled.gate import Gate
from lpc_stream.encoding.labels import Labels
from lpc_stream.encoding.outcomes import IN_USE

# A kernel that is bound to a model's parts, and the labels that go with it.
FastPath = tuple[Callable[..., int], Labels]
CLOSED: FastPath = (lambda *_: IN_USE, Labels())


class ModelInUseError(RuntimeError):
    def __init__(self) -> None:
        super().__init__(
            "the model is in the middle of another call in this thread, as when a signal handler "
            "uses it; set a flag in the handler, and use the model after that call"
        )

    def __reduce__(self) -> Any:
        return type(self), ()


class Access:
    """The fast paths are called without the lock. They decline unless the gate is open."""

    def __init__(self) -> None:
        self.to_learn = self.to_predict = self.to_score = self.to_compare = CLOSED
        self.gate = Gate()
        # It knows its owner, so a handler can tell whether to release it.
        self.lock: Any = threading.RLock()
        self._parts: tuple[Any, ...] = ()
        _EVERY.add(self)

    def is_mine(self) -> bool:
        return self.lock._is_owned() or self.gate.visitor == threading.get_ident()

    def shut(self) -> None:
        """With the lock held, wait for any kernel that came through a fast path."""
        self.gate.is_shut = True
        while self.gate.visitor:
            time.sleep(1e-5)

    def follow(self, *parts: Any) -> None:
        """If these are not the parts that the fast paths have, leave those shut for good."""
        if parts != self._parts:
            self.to_learn = self.to_predict = self.to_score = self.to_compare = CLOSED
            self.gate, self._parts = Gate(is_shut=True), parts


_EVERY: weakref.WeakSet[Access] = weakref.WeakSet()
_forking = threading.local()


def _before_fork() -> None:
    """The child has only this thread, so no other may be in the middle of a call."""
    taken: list[Access] = []
    _forking.taken = taken
    waiting = [each for reference in _EVERY.data.copy() if (each := reference())]  # type: ignore[attr-defined]
    # A model that is another's learner is locked second, so waiting with any lock held could hang.
    while busy := next((each for each in waiting if not _try_to_take(each, taken)), None):
        _after_fork()
        busy.lock.acquire()
        taken.append(busy)
        busy.shut()


def _try_to_take(access: Access, taken: list[Access]) -> bool:
    if access.is_mine():
        return True
    if not access.lock.acquire(blocking=False):
        return False
    taken.append(access)
    # The next call under the lock opens it again.
    access.gate.is_shut = True
    return not access.gate.visitor


def _after_fork() -> None:
    while _forking.taken:
        _forking.taken.pop().lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
