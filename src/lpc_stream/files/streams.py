"""A file or standard input as bytes, decompressed."""

from __future__ import annotations

import bz2
import contextlib
import gzip
import io
import itertools
import lzma
import os
import re
import select
import stat
import sys
import zlib
from collections.abc import Callable, Iterator
from typing import Any

from lpc_stream.files.errors import FileError

CHUNK_BYTES = 1 << 20

_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY|\x17rE)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_UNSUPPORTED = {
    b"PK\x03\x04": "a zip archive or a workbook; unpack it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "a workbook; save it as CSV",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it, or use gzip, bz2 or xz",
    b"\x89LPC": "a model, where a data file is expected",
}
_LONGEST_MAGIC = 7
_PATIENCE = 2.0


class Bytes:
    """The content of a path, or of standard input if the path is "-"."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = None if path == "-" else os.fspath(path)
        self.name = "standard input" if self.path is None else self.path
        self.bytes_read = 0
        self.is_compressed = False
        self.closing = contextlib.ExitStack()
        self.size = None
        if self.path is None:
            # Unbuffered, so that a thread that waits for input holds no lock at exit.
            self._file: Any = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
            return
        with self._reporting():
            self._file = self.closing.enter_context(io.FileIO(self.path))
            status = os.fstat(self._file.fileno())
        self.size = status.st_size if stat.S_ISREG(status.st_mode) else None

    def open(self) -> tuple[bytes, Iterator[bytes]]:
        """The first few bytes, and all of them in chunks. A pipe's come as soon as they arrive."""
        start, chunks = _peek(self._stored())
        for magic, decompressor in _DECOMPRESSORS.items():
            if re.match(magic, start):
                self.is_compressed = True
                start, chunks = _peek(self._unpacked(decompressor(_Readable(chunks))))
        for magic, what in _UNSUPPORTED.items():
            if start.startswith(magic):
                raise FileError(self.name, None, f"this is {what}")
        return start, chunks

    def falls_silent(self) -> bool:
        """Wait a little for a pipe to have more."""
        try:
            return self.size is None and not select.select([self._file], [], [], _PATIENCE)[0]
        except (OSError, TypeError, ValueError):
            return False

    def _stored(self) -> Iterator[bytes]:
        with self._reporting():
            while chunk := self._file.read(CHUNK_BYTES):
                self.bytes_read += len(chunk)
                yield chunk

    def _unpacked(self, stream: Any) -> Iterator[bytes]:
        pieces: list[bytes] = []
        size = 0
        try:
            # A decompressor gives little at a time. Only a pipe's reader is in a hurry for it.
            while piece := stream.read1(CHUNK_BYTES):
                pieces.append(piece)
                size += len(piece)
                if size >= CHUNK_BYTES or self.size is None:
                    yield b"".join(pieces)
                    pieces, size = [], 0
        except (EOFError, OSError, zlib.error, lzma.LZMAError):
            yield b"".join(pieces)
            raise FileError(
                self.name, None, "the compressed data is damaged or cut short"
            ) from None
        yield b"".join(pieces)

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise FileError(self.name, None, error.strerror or error) from None


def _peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    start = b""
    while len(start) < _LONGEST_MAGIC and not start.endswith(b"\n"):
        if (chunk := next(chunks, None)) is None:
            break
        start += chunk
    return start[:4096], itertools.chain([start], chunks)


class _Readable(io.RawIOBase):
    """Chunks as a file."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._rest = memoryview(b"")

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        count = min(len(buffer), len(self._rest))
        buffer[:count], self._rest = self._rest[:count], self._rest[count:]
        return count
