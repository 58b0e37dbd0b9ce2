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
import types
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numba

_DIGEST_BYTES = 32
# The entries that came in the wheel.
BUILT = Path(__file__).with_name("built")
# These hold no kernel, and no constant that a kernel reads, so an edit there recompiles nothing.
WITHOUT_KERNELS = ("cli", "distributed", "files", "metrics", "persistence", "sklearn")


class EntryFiles:
    """It reads from `BUILT` and from all the `folders`, and writes to the first that lets it."""

    def __init__(
        self, folders: Sequence[Path], function: Any, dumps: Callable[[Any], bytes]
    ) -> None:
        self._folders = folders
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._dumps = dumps

    def load(self, key: Any) -> Any:
        for folder in (BUILT, *self._folders):
            with contextlib.suppress(OSError):
                content = (folder / self._file_name(key)).read_bytes()
                checksum, payload = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
                if checksum == _checksum(key, payload):
                    return pickle.loads(payload)
        return None

    def save(self, key: Any, compiled: Any) -> None:
        payload = self._dumps(compiled)
        for folder in self._folders:
            draft = folder / f"{uuid.uuid4().hex}.tmp"
            # A full disk only costs the next process a compilation.
            with contextlib.suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                try:
                    draft.write_bytes(_checksum(key, payload) + payload)
                    os.replace(draft, folder / self._file_name(key))
                finally:
                    draft.unlink(missing_ok=True)
                return

    def _file_name(self, key: Any) -> str:
        # The source is not part of the name, so a new version replaces the old one's files.
        signature, machine, _bytecode = key
        digest = _variant(self._name, signature, machine)
        return f"{self._name.rpartition('.')[2]}-{digest}.nbc"


def with_unique_name(function: Any, arguments: tuple[Any, ...]) -> Any:
    """A copy for Numba's own cache, whose index then has one entry, for one source."""
    copy = types.FunctionType(function.__code__, function.__globals__)
    copy.__qualname__ = f"{function.__qualname__}_{_variant(arguments, _source_digest())}"
    return copy


def _variant(*parts: Any) -> str:
    described = repr((*parts, sys.version, bool(numba.config.BOUNDSCHECK)))
    return hashlib.sha256(described.encode()).hexdigest()[:20]


def _checksum(key: Any, payload: bytes) -> bytes:
    return hashlib.sha256(_source_digest() + repr(key).encode() + payload).digest()


@functools.cache
def _source_digest() -> bytes:
    digest = hashlib.sha256(numba.__version__.encode())
    package = Path(__file__).parents[1]
    for path in sorted(package.rglob("*.py")):
        if path.relative_to(package).parts[0].removesuffix(".py") not in WITHOUT_KERNELS:
            digest.update(path.read_bytes())
    return digest.digest()
