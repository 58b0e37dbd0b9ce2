"""Using a model from a kernel without taking its lock, which costs as much as a small prediction.

A kernel that holds the GIL and runs no Python code cannot be interrupted. So it only has to see
that the lock is free. It does take the lock before it looks a key up, as that may call `__hash__`.
"""

from __future__ import annotations

from typing import Any, Self

from lpc_stream.compiled import cpython
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Struct, struct


@struct
class Gate(Struct):
    # False for good once the parts that are passed with the gate are out of date.
    is_open: bool
    caller_holds_lock: bool
    kernel_holds_lock: bool
    # The lock's methods.
    locked: object
    acquire: object
    release: object

    @classmethod
    def of(cls, lock: Any) -> Self:
        return cls(is_open=True, locked=lock.locked, acquire=lock.acquire, release=lock.release)

    @method
    def enter(self) -> bool:
        """Whether the model may be used."""
        return self.caller_holds_lock or (self.is_open and not cpython.ask(self.locked))

    @method
    def hold(self) -> bool:
        """Whether Python code may run. It never waits, and `leave` must follow."""
        if self.caller_holds_lock or self.kernel_holds_lock:
            return True
        self.kernel_holds_lock = cpython.ask_with_false(self.acquire)
        return self.kernel_holds_lock

    @method
    def leave(self) -> None:
        if self.kernel_holds_lock:
            self.kernel_holds_lock = False
            cpython.ask(self.release)


LOCK_IS_HELD = Gate(caller_holds_lock=True)
