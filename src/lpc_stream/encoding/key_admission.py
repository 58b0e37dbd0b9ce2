"""Adding a dict's new keys to the vocabulary in a kernel, as `Encoder.add` would.

It serves bags of words, in which many examples bring a new string as a key.
"""

from __future__ import annotations

from lpc_stream.compiled import cpython
from lpc_stream.compiled.jit import kernel
from lpc_stream.encoding.encoder import Encoder
from lpc_stream.encoding.lexicon import UNSEEN
from lpc_stream.encoding.names import ENTRY_BYTES
from lpc_stream.encoding.row import Row


def admit_keys(encoder: Encoder, row: Row, x: object, new: object, adds: int) -> int:
    """List them in `new`, or add those listed. Gives their count, or −1 to leave it to Python."""
    count = _add(encoder, row, x, new) if adds else _list(encoder, row, x, new)
    cpython.clear_error()
    return count


@kernel
def _list(encoder: Encoder, row: Row, x: object, new: object) -> int:
    if encoder.dense_size < encoder.dense_limit or cpython.set_slice(
        new, 0, cpython.list_size(new), 0
    ):
        return -1
    position, name_bytes = 0, encoder.name_bytes
    for _ in range(cpython.dict_size(x)):
        _, position, key, value = cpython.next_item(x, position)
        if not cpython.is_str(key):
            return -1
        code = cpython.get_int(encoder.codes, key, UNSEEN)
        if code == UNSEEN and abs(cpython.as_float(value, encoder.rules.number_types)) > 0:
            if cpython.append(new, key):
                return -1
            name_bytes += _bytes_of(key)
        elif code == cpython.FAILED:
            return -1
    count = cpython.list_size(new)
    slots = min(len(encoder.scaler.peaks), cpython.list_size(encoder.sparse_keys))
    fits = encoder.sparse_size + count <= slots and row.sparse_size + count <= len(row.slots)
    return count if fits and name_bytes <= encoder.name_limit and not cpython.sort(new) else -1


@kernel
def _add(encoder: Encoder, row: Row, x: object, new: object) -> int:
    count = cpython.list_size(new)
    for place in range(count):
        if not cpython.put_number(
            encoder.codes, cpython.list_item(new, place), encoder.sparse_size + place
        ):
            cpython.clear_error()
            for earlier in range(place):
                cpython.delete(encoder.codes, cpython.list_item(new, earlier))
            return -1
    for place in range(count):
        key = cpython.list_item(new, place)
        value = cpython.as_float(cpython.dict_item(x, key), encoder.rules.number_types)
        cpython.set_item(encoder.sparse_keys, encoder.sparse_size, key)
        row.put(encoder.sparse_size, value)
        encoder.name_bytes += _bytes_of(key)
        encoder.sparse_size += 1
    encoder.recent.has_stale_misses = True
    return count


@kernel
def _bytes_of(key: object) -> int:
    length = cpython.string_size(key)
    for place in range(length):
        if cpython.character(key, place) > 127:
            return ENTRY_BYTES + 4 * length
    return ENTRY_BYTES + length
