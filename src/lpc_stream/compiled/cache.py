"""A disk cache for compiled entry points that is safe to share, to damage and to lack.

Numba's own cache misses an edit to a kernel in another file, and its shared index can mix up the
entries of processes that start together. Here each entry is one checksummed file, written
atomically and valid only for the source that it was compiled from.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import pickle
import sys
import uuid
from pathlib import Path
from typing import Any

import numba
from numba.core import config
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

_DIGEST_BYTES = 32


def attach_cache(dispatcher: Any) -> None:
    """Cache a dispatcher on disk, unless Numba finds no folder that it can write to."""
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = _SourceKeyedCache(dispatcher.py_func)


class _SourceKeyedCache(FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _EntryFiles(Path(self.cache_path), function)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # A full disk only costs the next process a compilation.
        with contextlib.suppress(OSError):
            super().save_overload(signature, compiled)


class _EntryFiles:
    def __init__(self, folder: Path, function: Any) -> None:
        self._folder = folder
        self._name = f"{function.__module__}.{function.__qualname__}"

    def load(self, key: Any) -> Any:
        try:
            content = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, payload = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
        return pickle.loads(payload) if checksum == _checksum(key, payload) else None

    def save(self, key: Any, compiled: Any) -> None:
        payload = dumps(compiled)
        draft = self._folder / f"{uuid.uuid4().hex}.tmp"
        try:
            draft.write_bytes(_checksum(key, payload) + payload)
            os.replace(draft, self._path(key))
        finally:
            draft.unlink(missing_ok=True)

    def _path(self, key: Any) -> Path:
        # The source is not part of the name, so a new version replaces the old one's files.
        signature, machine, _bytecode = key
        variant = repr((self._name, signature, machine, sys.version, bool(config.BOUNDSCHECK)))
        digest = hashlib.sha256(variant.encode()).hexdigest()[:20]
        return self._folder / f"{self._name.rpartition('.')[2]}-{digest}.nbc"


def _checksum(key: Any, payload: bytes) -> bytes:
    return hashlib.sha256(_source_digest() + repr(key).encode() + payload).digest()


@functools.cache
def _source_digest() -> bytes:
    digest = hashlib.sha256(numba.__version__.encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()
