"""A file or standard input as bytes, decompressed."""

from __future__ import annotations

import bz2
import contextlib
import functools
import gzip
import io
import lzma
import os
import re
import stat
import sys
import tempfile
import types
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

from lpc_stream.files.errors import FileError, reporting

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CHUNK_BYTES = 1 << 20
# Unpacked. A workbook cannot be streamed.
LARGEST_WORKBOOK = 1 << 29
_LARGEST_SIDE_FILE = 1 << 24

_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY|\x17rE)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    rb"\x28\xb5\x2f\xfd|.\x2a\x4d\x18": zstd.open,
}
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile)
_ZIP, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_UNSUPPORTED = {
    rb"PK\x03\x04|7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar[\0 ]": "an archive; unpack it",
    _XLS: "a packed workbook; unpack it",
    rb"\x89LPC": "a model, where a data file is expected",
}


class _Borrowed(io.RawIOBase):
    """It leaves the file open."""

    def __init__(self, file: Any) -> None:
        self.readinto = file.readinto  # type: ignore[method-assign]

    def readable(self) -> bool:
        return True


class Bytes:
    """The content of a path, or of standard input if the path is "-"."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = None if path == "-" else os.fspath(path)
        self.name = "standard input" if self.path is None else self.path
        self.is_compressed, self.closing = False, contextlib.ExitStack()
        # Of a regular file.
        self.size: int | None = None
        # Set by `open`, if it is one.
        self.workbook: str | IO[bytes] | None = None
        cause = "the compressed data is damaged or cut short"
        self._reporting = functools.partial(reporting, self.name, cause, *_DAMAGE)

    def open(self) -> tuple[bytes, Iterator[bytes]]:
        """The first bytes, and all of them in chunks. A pipe's come as soon as they arrive."""
        with self._reporting():
            self.stored = self._open_stored()
            file: Any = io.BufferedReader(_Borrowed(self.stored))
            start = file.peek()
            if start.startswith(_XLS):
                stored: Any = self.seekable(self._chunks(file))
                return self._as_workbook(stored, self.size or stored.tell())
            if start.startswith(_ZIP):
                stored = self.seekable(self._chunks(file))
                archive = self.closing.enter_context(zipfile.ZipFile(stored))
                if {"[Content_Types].xml", "mimetype"}.intersection(archive.namelist()):
                    return self._as_workbook(stored, sum(m.file_size for m in archive.infolist()))
                self.is_compressed, file = True, self._only_member(archive)
            for magic, decompressor in _DECOMPRESSORS.items():
                if re.match(magic, start):
                    # From a pipe, take what there is: `read` would wait to fill a buffer.
                    source = file if self.size else types.SimpleNamespace(read=file.read1)
                    self.is_compressed, file = True, decompressor(source)
            start = file.peek(512)
        for magic, what in _UNSUPPORTED.items():
            if re.match(magic, start):
                raise FileError(self.name, None, f"this is {what}")
        return start, self._chunks(file)

    def seekable(self, chunks: Iterator[bytes]) -> str | IO[bytes]:
        """For a format whose index comes last: its path, or else a temporary copy."""
        if self.path and self.size and not self.is_compressed:
            return self.path
        copy = self.closing.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        copy.writelines(chunks)
        return copy

    def _open_stored(self) -> Any:
        if self.path is None:
            # A thread that waits for input must not hold the lock of Python's own buffer at exit.
            return getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
        file = self.closing.enter_context(io.FileIO(self.path))
        status = os.fstat(file.fileno())
        self.size = status.st_size if stat.S_ISREG(status.st_mode) else None
        return file

    def _as_workbook(self, stored: str | IO[bytes], size: int) -> tuple[bytes, Iterator[bytes]]:
        if size > LARGEST_WORKBOOK:
            cause = f"the workbook unpacks to more than the limit of {LARGEST_WORKBOOK:,} bytes"
            raise FileError(self.name, None, f"{cause}; save its sheet as CSV")
        self.workbook = stored
        return b"", iter(())

    def _only_member(self, archive: zipfile.ZipFile) -> IO[bytes]:
        # macOS adds hidden files.
        names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)\.[^./]", name)]
        if len(names) != 1:
            raise FileError(self.name, None, f"this zip has {len(names)} files; unpack one")
        # Its progress is not that of the stored bytes.
        self.size = None
        try:
            return self.closing.enter_context(archive.open(names[0]))
        except RuntimeError:
            raise FileError(self.name, None, "this zip is locked or unusual; unpack it") from None

    def _chunks(self, file: Any) -> Iterator[bytes]:
        pieces: list[bytes] = []
        size = 0
        try:
            with self._reporting():
                # A decompressor gives little at a time. Fill a chunk, unless it is from a pipe.
                while piece := file.read1(CHUNK_BYTES - size):
                    pieces.append(piece)
                    size += len(piece)
                    if size == CHUNK_BYTES or self.size is None:
                        yield b"".join(pieces)
                        pieces, size = [], 0
        except FileError:
            yield b"".join(pieces)
            raise
        yield b"".join(pieces)


def beside(path: str | None, *endings: str, without: str = "") -> str | None:
    """A file whose name is this one's and an ending. Either may be compressed."""
    stem = re.sub(rf"(?i){without}(\.gz|\.bz2|\.xz|\.zst|\.zip)?$", "", path or "", count=1)
    names = (stem + end + more for end in endings for more in ("", ".gz", ".bz2", ".xz", ".zst"))
    return next(filter(os.path.isfile, names), None) if path else None


def read_whole(path: str | os.PathLike[str]) -> bytes:
    content, data = Bytes(path), b""
    with content.closing:
        for chunk in content.open()[1]:
            if len(data := data + chunk) > _LARGEST_SIDE_FILE:
                cause = f"it is over the limit of {_LARGEST_SIDE_FILE:,} bytes"
                raise FileError(content.name, None, cause)
    return data
