"""The bytes of a model file: a prefix, a JSON document, raw arrays and a checksum."""

from __future__ import annotations

import hashlib
import json
import os
import struct
from collections.abc import Sequence
from typing import IO, Any

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.engine.formats import FORMAT_VERSION, newer_format

MAGIC = b"\x89LPC\r\n\x1a\n"
LARGEST_DOCUMENT = 1 << 30
LARGEST_DATA = 1 << 37

# The magic, the format version, and the lengths of the document and of the data.
_PREFIX = struct.Struct("<8sIQQ")
_CHECKSUM_BYTES = 32


def write(file: IO[bytes], document: Any, arrays: Sequence[Array]) -> None:
    text = json.dumps(document, separators=(",", ":"), allow_nan=False).encode()
    data: list[Any] = [array.reshape(-1).view(np.uint8).data for array in arrays]
    _check_limits(len(text), data_bytes := sum(map(len, data)))
    checksum = hashlib.sha256()
    for part in (_PREFIX.pack(MAGIC, FORMAT_VERSION, len(text), data_bytes), text, *data):
        checksum.update(part)
        file.write(part)
    file.write(checksum.digest())


def read(file: IO[bytes]) -> tuple[int, Any, bytes]:
    """The format version, the document and the data. Raises ValueError with the reason."""
    prefix = file.read(_PREFIX.size)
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
    size, expected = file.seek(0, os.SEEK_END), len(prefix) + text_bytes + data_bytes
    expected += _CHECKSUM_BYTES
    if size != expected:
        fault = "is cut short" if size < expected else "was altered"
        raise ValueError(f"it {fault}: it has {size:,} bytes, and should have {expected:,}")
    file.seek(len(prefix))
    text, data = file.read(text_bytes), file.read(data_bytes)
    checksum = hashlib.sha256(prefix + text)
    checksum.update(data)
    if checksum.digest() != file.read():
        raise ValueError("it was altered or damaged: its checksum does not match")
    return version, json.loads(text), data


def _check_limits(text_bytes: int, data_bytes: int) -> None:
    if text_bytes > LARGEST_DOCUMENT or data_bytes > LARGEST_DATA:
        raise ValueError(
            f"it is over the limits of {LARGEST_DOCUMENT >> 30} GiB of names and "
            f"{LARGEST_DATA >> 30} GiB of arrays"
        )
