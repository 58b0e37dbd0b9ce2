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


def decode(name: str, chunks: Iterator[bytes], encoding: str | None) -> Iterator[str]:
    first, line = next(chunks, b""), 1
    if encoding is None:
        import chardet

        found = chardet.detect(first, max_bytes=max(len(first), 1))["encoding"]
        encoding = "utf-8" if found is None or found == "ascii" else found
        if not encoding.lower().startswith("utf"):
            warn("{} is not UTF-8, and is read as {}; pass {--encoding} to settle it", name, found)
    try:
        for text in codecs.iterdecode(
            itertools.chain([first], chunks), encoding, "surrogateescape"
        ):
            yield text.removeprefix("\ufeff") if line == 1 else text
            line += text.count("\n")
    except UnicodeError:
        cause = format_message("the text from here on is not all {}; pass {--encoding}", encoding)
        raise FileError(name, line, cause) from None
