"""Using a model from a kernel without taking its lock, which costs as much as a small prediction.

A kernel that holds the GIL only has to see that no one else is in. It may run Python code, such as
a key's `__hash__`, and so lose the GIL. It therefore leaves its thread's id while it is in, and
whoever takes the lock waits for it to go.
"""

from __future__ import annotations

from lpc_stream.compiled import cpython
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Struct, struct


@struct
class Gate(Struct):
    # True while Python has the model, and for good once the parts passed with the gate are stale.
    is_shut: bool
    visitor: int

    @method
    def enter(self) -> bool:
        """Whether the model may be used. If so, `leave` must follow."""
        if self.is_shut or self.visitor:
            return False
        self.visitor = cpython.thread_id()
        return True

    @method
    def leave(self) -> None:
        self.visitor = 0
