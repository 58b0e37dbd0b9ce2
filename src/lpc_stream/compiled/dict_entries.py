"""Reading a dict's entries where they lie, which spares a call to `PyDict_Next` for each.

CPython does not promise this layout. It is used only on the versions that are known to have it,
and after a check on two dicts.
"""

from __future__ import annotations

import ctypes
import sys
from typing import Any

from llvmlite import ir
from numba.core import cgutils

# In bytes: within a dict, and within the table of keys that it points to.
_KEYS, _SPLIT_VALUES = 32, 40
_LOG2_INDEX_BYTES, _KIND, _ENTRY_COUNT, _INDEX = 9, 10, 24, 32
_WORD = 8


def _first_entry(mapping: dict[Any, Any]) -> tuple[int, int]:
    keys = ctypes.c_size_t.from_address(id(mapping) + _KEYS).value
    header = ctypes.string_at(keys, _INDEX)
    start = keys + _INDEX + (1 << header[_LOG2_INDEX_BYTES]) + (0 if header[_KIND] else _WORD)
    key, value = (ctypes.c_size_t * 2).from_address(start)
    return key, value


IS_READABLE = (
    sys.version_info < (3, 14)
    and dict.__basicsize__ == _SPLIT_VALUES + _WORD
    and all(_first_entry({key: sys}) == (id(key), id(sys)) for key in ("a", 1))
)


def load_at(builder: Any, address: Any, offset: Any, stored_as: Any) -> Any:
    """Emit a load from so many bytes after an address."""
    offset = cgutils.intp_t(offset) if isinstance(offset, int) else offset
    return builder.load(builder.bitcast(builder.gep(address, [offset]), stored_as.as_pointer()))


def read_entry(builder: Any, mapping: Any, position: Any, key: Any, value: Any) -> Any:
    """Emit code that does as `PyDict_Next` does, in the usual case. It gives whether it did.

    It declines at the end, at a deleted entry, and for an object's `__dict__`.
    """
    if not IS_READABLE:
        return cgutils.false_bit
    pointer, word, byte = cgutils.voidptr_t, cgutils.intp_t, ir.IntType(8)
    was_read = cgutils.alloca_once_value(builder, cgutils.false_bit)
    keys, index = load_at(builder, mapping, _KEYS, pointer), builder.load(position)
    is_usual = builder.and_(
        cgutils.is_null(builder, load_at(builder, mapping, _SPLIT_VALUES, pointer)),
        builder.icmp_unsigned("<", index, load_at(builder, keys, _ENTRY_COUNT, word)),
    )
    with builder.if_then(is_usual, likely=True):
        log2_index_bytes = builder.zext(load_at(builder, keys, _LOG2_INDEX_BYTES, byte), word)
        # Unless all keys are strings, each entry starts with a hash.
        has_hashes = cgutils.is_null(builder, load_at(builder, keys, _KIND, byte))
        hash_bytes = builder.select(has_hashes, word(_WORD), word(0))
        start = builder.add(builder.shl(word(1), log2_index_bytes), hash_bytes)
        before = builder.mul(index, builder.add(hash_bytes, word(2 * _WORD)))
        entry = builder.gep(keys, [builder.add(start, before)])
        item = load_at(builder, entry, _INDEX + _WORD, pointer)
        with builder.if_then(cgutils.is_not_null(builder, item), likely=True):
            builder.store(load_at(builder, entry, _INDEX, pointer), key)
            builder.store(item, value)
            builder.store(builder.add(index, word(1)), position)
            builder.store(cgutils.true_bit, was_read)
    return builder.load(was_read)
