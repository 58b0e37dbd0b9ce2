"""The bytes of a model file: a prefix, a JSON document, raw arrays and a checksum."""

from __future__ import annotations

import hashlib
import json
import struct
from collections.abc import Sequence
from typing import IO, Any

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.engine.storing import FORMAT_VERSION, newer_format

MAGIC = b"\x89LPC\r\n\x1a\n"
LARGEST_DOCUMENT = 1 << 30
LARGEST_DATA = 1 << 37

# The magic, the format version, and the lengths of the document and of the data.
_PREFIX = struct.Struct("<8sIQQ")
_CHECKSUM_BYTES = 32
_PIECE_BYTES = 1 << 20


def write(file: IO[bytes], document: Any, arrays: Sequence[Array]) -> None:
    text = json.dumps(document, separators=(",", ":"), allow_nan=False).encode()
    data: list[Any] = [array.reshape(-1).view(np.uint8).data for array in arrays]
    _check_limits(len(text), data_bytes := sum(map(len, data)))
    checksum = hashlib.sha256()
    for part in (_PREFIX.pack(MAGIC, FORMAT_VERSION, len(text), data_bytes), text, *data):
        checksum.update(part)
        _write_all(file, part)
    _write_all(file, checksum.digest())


def _write_all(file: IO[bytes], part: Any) -> None:
    """An unbuffered file may take less than it is given. Others may not say how much."""
    rest = memoryview(part)
    while rest:
        piece = bytes(rest[:_PIECE_BYTES])
        rest = rest[file.write(piece) or len(piece) :]


def _read_up_to(file: IO[bytes], size: int) -> bytearray:
    """In pieces, so that a false length takes no memory."""
    content = bytearray()
    while len(content) < size and (piece := file.read(min(size - len(content), _PIECE_BYTES))):
        content += piece
    return content


def read(file: IO[bytes]) -> tuple[int, Any, bytearray]:
    """The format version, the document and the data. Raises ValueError with the reason."""
    prefix = bytes(_read_up_to(file, _PREFIX.size))
    if not prefix:
        raise ValueError("it is empty")
    if not MAGIC.startswith(prefix[: len(MAGIC)]):
        hint = "; a pickle opens with pickle.load" if prefix.startswith(b"\x80") else ""
        raise ValueError(f"it is not an lpc-stream model{hint}")
    if len(prefix) < _PREFIX.size:
        raise ValueError("it is cut short")
    _, version, text_bytes, data_bytes = _PREFIX.unpack(prefix)
    if version > FORMAT_VERSION:
        raise ValueError(newer_format(version))
    _check_limits(text_bytes, data_bytes)
    sizes = text_bytes, data_bytes, _CHECKSUM_BYTES
    text, data, digest = parts = [_read_up_to(file, size) for size in sizes]
    size, expected = len(prefix) + sum(map(len, parts)), len(prefix) + sum(sizes)
    if size < expected:
        raise ValueError(f"it is cut short: it has {size:,} bytes, and should have {expected:,}")
    if file.read(1):
        raise ValueError(f"it was altered: it goes on after its {expected:,} bytes")
    checksum = hashlib.sha256(prefix + text)
    checksum.update(data)
    if checksum.digest() != digest:
        raise ValueError("it was altered or damaged: its checksum does not match")
    return version, json.loads(text), data


def _check_limits(text_bytes: int, data_bytes: int) -> None:
    if text_bytes > LARGEST_DOCUMENT or data_bytes > LARGEST_DATA:
        raise ValueError(
            f"it is over the limits of {LARGEST_DOCUMENT >> 30} GiB of names and "
            f"{LARGEST_DATA >> 30} GiB of arrays"
        )
