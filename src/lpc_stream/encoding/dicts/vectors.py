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
    numbers, outcome = row.sorter.values[: len(codes)], COMPLETE
    if not copy_vector(rules, vector, view, numbers):
        return UNREADABLE
    for place in range(len(codes)):
        if codes[place] != UNSEEN:
            row.put(codes[place], numbers[place])
        elif abs(numbers[place]) > 0:
            outcome = HAS_NEW_NAMES
    return outcome


@kernel
def copy_vector(rules: TextRules, vector: Any, view: Array, numbers: Array) -> bool:
    """Whether it is a list or an array of just so many numbers, none of them infinite."""
    is_read = False
    if cpython.is_list(vector):
        is_read = cpython.list_size(vector) == len(numbers)
        for place in range(len(numbers) * is_read):
            numbers[place] = cpython.as_float(cpython.list_item(vector, place), rules.number_types)
            if math.isinf(numbers[place]):
                return False
    elif cpython.identity(cpython.type_of(vector)) == cpython.identity(rules.array_type):
        if cpython.get_buffer(vector, view.ctypes.data, _RECORDS):
            cpython.clear_error()
            return False
        is_read = _copy_buffer(view, numbers)
        cpython.release_buffer(view.ctypes.data)
        for number in numbers:
            is_read &= not math.isinf(number)
    return is_read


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
