"""Bytes as characters."""

from __future__ import annotations

import codecs
import itertools
import re
from collections.abc import Iterator

from lpc_stream.files.errors import FileError, warn
from lpc_stream.messages import format_message

# What "surrogateescape" leaves of a byte that it cannot decode.
UNDECODED = re.compile("[\udc80-\udcff]")
# The other encodings cannot be told apart by a few names in a table.
_TOLD_APART = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
# The start of wide text, or else a line from its first byte beyond ASCII.
_EVIDENCE = re.compile(rb"(?s)\A.{0,3}\0.{0,999}|[\x80-\xff][^\n]{0,99}")


def decode(name: str, chunks: Iterator[bytes], encoding: str | None) -> Iterator[str]:
    """ASCII is the same in most encodings, so the choice waits for the first chunk that is not."""
    line, first = 1, b""
    for chunk in chunks if encoding is None else ():
        if not chunk.isascii() or b"\0" in chunk[:4]:
            while chunk[-1] > 127 and len(chunk) < 1 << 22 and (more := next(chunks, b"")):
                chunk += more
            encoding, first = _encoding_of(name, line, chunk), chunk
            break
        line += chunk.count(b"\n")
        yield chunk.decode()
    rest = itertools.chain([first], chunks)
    try:
        for text in codecs.iterdecode(rest, encoding or "ascii", "surrogateescape"):
            yield text.removeprefix("\ufeff") if line == 1 else text
            line += text.count("\n")
    except UnicodeError:
        cause = format_message("the text from here on is not all {}; pass {--encoding}", encoding)
        raise FileError(name, line, cause) from None


def _encoding_of(name: str, line: int, chunk: bytes) -> str:
    import chardet

    evidence = next(_EVIDENCE.finditer(chunk))
    encoding = chardet.detect(evidence[0], include_encodings=_TOLD_APART)["encoding"] or "utf-8"
    if codecs.lookup(encoding).name == "cp1252" and b"\0" not in chunk:
        runs = list(map(len, re.findall(rb"[\x80-\xff]+", chunk)))
        # Western text seldom has three accented letters in a row; other scripts mostly do.
        if 2 * sum(run for run in runs if run > 2) > sum(runs):
            cause = format_message(
                "the text is neither Unicode nor Windows-1252; pass {--encoding}"
            )
            raise FileError(name, line + chunk.count(b"\n", 0, evidence.start()), cause)
        warn("{} is not UTF-8, and is read as Windows-1252; pass {--encoding} to settle it", name)
    return encoding
