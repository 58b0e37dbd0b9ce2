"""Making a table's rows longer where they lie, so that a large one is never there twice."""

from __future__ import annotations

from lpc_stream.compiled import cpython
from lpc_stream.compiled.eviction import Journal
from lpc_stream.compiled.jit import helper
from lpc_stream.compiled.structs import Array, Struct, address_of, struct


@struct
class _Rows(Struct):
    address: int
    size: int
    # In bytes, from one to the next.
    stride: int


def widen(old: Array, new: Array, blank: float, journal: Journal) -> None:
    """Given two views from one address on. Any rows that `new` lacks must be blank."""
    rows = _Rows(address=address_of(old), size=min(len(old), len(new)), stride=old.strides[0])

    def undo() -> None:
        _move(rows, old.strides[0])
        old[rows.size :] = blank

    # Compiling may fail, and undoing must not.
    _move(rows, old.strides[0])
    journal.append(undo)
    _move(rows, new.strides[0])
    new[: rows.size, old.shape[1] :] = blank


@helper
def _move(rows: _Rows, stride: int) -> None:
    """In one step, which no exception can interrupt. Running it twice does no harm."""
    for turn in range(rows.size if stride != rows.stride else 0):
        row = rows.size - 1 - turn if stride > rows.stride else turn
        source, target = rows.address + row * rows.stride, rows.address + row * stride
        cpython.move_bytes(target, source, min(stride, rows.stride))
    rows.stride = stride
