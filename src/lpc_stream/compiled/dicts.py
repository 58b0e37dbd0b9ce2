"""Stepping through a dict in a kernel. A call into CPython for each item costs more than the rest.

CPython does not promise how it lays out a dict. So entries are read in place only on the versions
that this was checked against, and whatever is unusual is left to `PyDict_Next`.
"""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from lpc_stream.compiled import cpython
from lpc_stream.compiled.cpython import identity, object_at, peek
from lpc_stream.compiled.jit import kernel

_WORD = np.dtype(np.intp).itemsize
_IS_KNOWN = sys.version_info < (3, 16) and _WORD == 8
# Offsets: of a dict's table, and of the hash that a string keeps.
_TABLE, _HASH = dict.__basicsize__ - 2 * _WORD, object.__basicsize__ + _WORD
# In a table: the log of its index's bytes, its kind, its number of entries, and the index.
_LOG_INDEX, _KIND, _ENTRIES, _INDEX = 9, 10, 24, 32
# The entries follow the index. Each ends in a key and a value, unless the table is split.
_WITH_HASHES, _OF_STRINGS = range(2)


@kernel
def next_item(mapping: Any, position: int) -> tuple[int, Any, Any]:
    """From position 0, for as many steps as it has items. Gives (next position, key, value)."""
    if _IS_KNOWN:
        table = peek(identity(mapping) + _TABLE, np.intp)
        kind = peek(table + _KIND, np.int8)
        if kind <= _OF_STRINGS and position < peek(table + _ENTRIES, np.intp):
            first = table + _INDEX + (1 << peek(table + _LOG_INDEX, np.int8))
            end = first + (position + 1) * _WORD * (2 + (kind == _WITH_HASHES))
            key, value = object_at(end - 2 * _WORD), object_at(end - _WORD)
            # An entry that was deleted has no value.
            if identity(value):
                return position + 1, key, value
    return cpython.dict_next(mapping, position)


@kernel
def hold_copy(items: Any, place: int, mapping: Any) -> bool:
    """Put a copy in a list, as a key's `__hash__` or another thread may change the user's own."""
    private = cpython.copy_dict(mapping)
    if cpython.identity(private):
        cpython.set_item(items, place, private)
        cpython.release(private)
    return cpython.identity(private) != 0


@kernel
def hash_of(string: Any) -> int:
    """A string that has been a key has it at hand."""
    kept = peek(identity(string) + _HASH, np.intp) if _IS_KNOWN else -1
    return kept if kept != -1 else cpython.hash_of(string)
