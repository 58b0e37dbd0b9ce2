"""Bytes as characters."""

from __future__ import annotations

import codecs
import itertools
from collections.abc import Iterator

from lpc_stream.files.errors import FileError, warn
from lpc_stream.messages import format_message

# Those in which people save files.
_ENCODINGS = (
    "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be cp1250 cp1251 "
    "cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp1258 cp874 cp932 cp949 gb18030 big5 euc-jp "
    "koi8-r iso8859-2 mac-roman cp850"
)


def decode(name: str, chunks: Iterator[bytes], encoding: str | None) -> Iterator[str]:
    first, line = next(chunks, b""), 1
    if encoding is None:
        import chardet

        size, usual = len(first) + 1, _ENCODINGS.split()
        encoding = chardet.detect(first, max_bytes=size, include_encodings=usual)["encoding"]
        encoding = "utf-8" if encoding in (None, "ascii") else str(encoding)
        if not encoding.lower().startswith("utf"):
            template = "{} is not UTF-8, and is read as {}; pass {--encoding} to settle it"
            warn(template, name, encoding)
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    try:
        for text in codecs.iterdecode(itertools.chain([first], chunks), codec):
            yield text
            line += text.count("\n")
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object.count(b"\n", 0, error.start)
        cause = format_message("the text is not all {}; pass {--encoding}", encoding)
        raise FileError(name, line, cause) from None
