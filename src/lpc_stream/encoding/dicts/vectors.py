"""Reading an array or a list of numbers in a kernel."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lpc_stream.compiled import cpython
from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.outcomes import COMPLETE, HAS_NEW_NAMES, NEEDS_SPACE, UNREADABLE
from lpc_stream.encoding.row import Row
from lpc_stream.encoding.text.rules import TextRules
from lpc_stream.encoding.vocabulary.lexicon import UNSEEN

# A Py_buffer, in words; and what to ask for: strides and a format, to read only.
BUFFER_WORDS = 10
_DATA, _ITEM_BYTES, _DIMENSIONS, _FORMAT, _SHAPE, _STRIDES = 0, 3, 4, 5, 6, 7
_RECORDS = 0x1C
_DOUBLE, _FLOAT, _LONG, _LONG_LONG = map(ord, "dflq")


@kernel
def read_vector(rules: TextRules, vector: Any, codes: Array, view: Array, row: Row) -> int:
    """Put a number into the row for each of the codes."""
    if not len(codes):
        return UNREADABLE
    if row.sparse_size + len(codes) > len(row.slots):
        return NEEDS_SPACE
    # The row is sorted only later, so the room for that is free.
    numbers, is_read = row.sorter.values[: len(codes)], False
    if cpython.is_list(vector):
        is_read = cpython.list_size(vector) == len(codes)
        for place in range(len(codes) * is_read):
            item = cpython.list_item(vector, place)
            numbers[place] = cpython.as_float(item, rules.number_types)
            if math.isinf(numbers[place]):
                return UNREADABLE
    elif cpython.identity(cpython.type_of(vector)) == cpython.identity(rules.array_type):
        if cpython.get_buffer(vector, view.ctypes.data, _RECORDS):
            cpython.clear_error()
            return UNREADABLE
        is_read = _copy_buffer(view, numbers)
        cpython.release_buffer(view.ctypes.data)
    outcome = COMPLETE
    for place in range(len(codes) * is_read):
        is_read &= not math.isinf(numbers[place])
        if codes[place] != UNSEEN:
            row.put(codes[place], numbers[place])
        elif abs(numbers[place]) > 0:
            outcome = HAS_NEW_NAMES
    return outcome if is_read else UNREADABLE


@kernel
def _copy_buffer(view: Array, numbers: Array) -> bool:
    dimensions = cpython.peek(np.intp(view.ctypes.data) + 8 * _DIMENSIONS + 4, np.int32)
    if dimensions != 1 or cpython.peek(view[_SHAPE], np.intp) != len(numbers):
        return False
    start, stride = view[_DATA], cpython.peek(view[_STRIDES], np.intp)
    kind = cpython.peek(view[_FORMAT], np.uint8)
    if kind == _DOUBLE:
        for place in range(len(numbers)):
            numbers[place] = cpython.peek(start + place * stride, np.float64)
    elif kind == _FLOAT:
        for place in range(len(numbers)):
            numbers[place] = cpython.peek(start + place * stride, np.float32)
    elif kind in (_LONG, _LONG_LONG) and view[_ITEM_BYTES] == 8:
        for place in range(len(numbers)):
            numbers[place] = cpython.peek(start + place * stride, np.int64)
    else:
        return False
    return True
