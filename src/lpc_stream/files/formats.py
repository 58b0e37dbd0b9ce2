"""Choosing a reader by a file's content."""

from __future__ import annotations

import itertools
from pathlib import Path

from lpc_stream.files.delimited import read_delimited
from lpc_stream.files.libsvm import looks_like_libsvm, read_libsvm
from lpc_stream.files.source import FileError, Source, read_lines

_SAMPLE_LINES = 100


def open_source(path: Path, target: str | None = None) -> Source:
    rest = read_lines(path)
    sample = list(itertools.islice(rest, _SAMPLE_LINES))
    lines = itertools.chain(sample, rest)
    if not looks_like_libsvm(sample):
        return read_delimited(path, sample, lines, target)
    if target is not None:
        raise FileError(path, None, "this is LIBSVM, whose label comes first; leave out --target")
    return read_libsvm(path, lines)
