"""What all readers share: opening a file as lines, and reporting a fault in it."""

from __future__ import annotations

import gzip
import io
import zlib
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from lpc_stream.encoding.features import Features

_GZIP_MAGIC = b"\x1f\x8b"
_UTF_16_MARKS = (b"\xff\xfe", b"\xfe\xff")


class FileError(ValueError):
    def __init__(self, path: Path, line: int | None, cause: object) -> None:
        super().__init__(f"{path}, line {line}: {cause}" if line else f"{path}: {cause}")


class Record(NamedTuple):
    line: int
    x: dict[Any, Any]
    y: Hashable


class Source(NamedTuple):
    """A file's examples, and what its reader took the file to be."""

    description: str
    features: Features
    records: Iterator[Record]
    omits_zeros: bool = False


def read_lines(path: Path) -> Iterator[str]:
    """The lines of a text file, gzipped or not, with their endings."""
    try:
        with path.open("rb") as file:
            stream: Any = gzip.GzipFile(fileobj=file) if _starts(file, _GZIP_MAGIC) else file
            encoding = "utf-16" if _starts(stream, _UTF_16_MARKS) else "utf-8-sig"
            with io.TextIOWrapper(stream, encoding, newline="") as text:
                yield from text
    except UnicodeError:
        raise FileError(path, None, "this is not UTF-8 text; save it as UTF-8") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise FileError(path, None, "the gzip data is damaged or cut short") from None
    except OSError as error:
        raise FileError(path, None, error.strerror or error) from None


def _starts(stream: IO[bytes], prefix: bytes | tuple[bytes, ...]) -> bool:
    return stream.peek(2).startswith(prefix)  # type: ignore[attr-defined]
