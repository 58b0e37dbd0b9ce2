"""Bytes as numbered lines of text, whatever their encoding and line endings."""

from __future__ import annotations

import codecs
import collections
import io
import itertools
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from lpc_stream.files.errors import FileError
from lpc_stream.files.streams import Bytes

LONGEST_LINE = 1 << 24
SAMPLE_LINES = 1000
_SAMPLE_CHARACTERS = 1 << 22

# What "surrogateescape" leaves of a byte that it cannot decode.
UNDECODED = re.compile("[\udc80-\udcff]")
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}


class Chunk(NamedTuple):
    """Whole lines, each with its "\\n"."""

    first_line: int
    line_count: int
    text: str

    def numbered(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.text.split("\n")[:-1], self.first_line)


class Text:
    """An iterator of chunks that can look ahead.

    A `patient` one waits for a full sample unless the input falls silent, so that what is judged
    from it does not depend on how a pipe cuts it up.
    """

    def __init__(
        self,
        content: Bytes,
        start: bytes,
        data: Iterator[bytes],
        encoding: str | None,
        patient: bool,
    ) -> None:
        self.name, self._content = content.name, content
        self._patient = patient
        self._ahead: collections.deque[Chunk] = collections.deque()
        self._fault: FileError | None = None
        encoding = encoding or _evident_encoding(start)
        self._chunks = self._cut(data, encoding or "utf-8")
        if encoding is None:
            self._chunks = self._or_windows(self._chunks)

    def __iter__(self) -> Text:
        return self

    def __next__(self) -> Chunk:
        if self._ahead:
            return self._ahead.popleft()
        if self._fault:
            raise self._fault
        return next(self._chunks)

    def sample(self, at_least: int = 1) -> Chunk:
        """The next lines, which are not consumed."""
        ahead = self._ahead
        while not self._fault and sum(len(chunk.text) for chunk in ahead) < _SAMPLE_CHARACTERS:
            lines_ahead = sum(chunk.line_count for chunk in ahead)
            if lines_ahead >= (SAMPLE_LINES if self._patient else at_least):
                break
            # A header alone is too little to judge from.
            if lines_ahead >= max(at_least, 2) and self._content.falls_silent():
                self._patient = False
                break
            try:
                ahead.append(next(self._chunks))
            except StopIteration:
                break
            except FileError as fault:
                # It is raised in its turn, after the lines before it.
                self._fault = fault
        if self._fault and not ahead:
            raise self._fault
        text = "".join(chunk.text for chunk in ahead)
        text = text[: text.find("\n", _SAMPLE_CHARACTERS) + 1 or None]
        lines = text.split("\n", SAMPLE_LINES)[:-1]
        return Chunk(ahead[0].first_line if ahead else 1, len(lines), "\n".join([*lines, ""]))

    def skip_to(self, line: int) -> None:
        """Consume the lines before this one."""
        for chunk in self:
            if (count := line - chunk.first_line) < chunk.line_count:
                rest = chunk.text.split("\n", count)[-1]
                self._ahead.appendleft(Chunk(line, chunk.line_count - count, rest))
            if count <= chunk.line_count:
                return

    def _cut(self, data: Iterator[bytes], encoding: str) -> Iterator[Chunk]:
        characters = codecs.getincrementaldecoder(encoding)("surrogateescape")
        decoder = io.IncrementalNewlineDecoder(characters, translate=True)
        line, rest = 1, ""
        for piece in itertools.chain(data, [None]):
            try:
                text = rest + decoder.decode(piece or b"", final=piece is None)
            except UnicodeError:
                cause = f"the text from here on is not all {encoding}; pass --encoding"
                raise FileError(self.name, line, cause) from None
            if line == 1:
                text = text.removeprefix("\ufeff")
            if len(text) > LONGEST_LINE and "\n" not in text[: LONGEST_LINE + 1]:
                cause = f"the line is longer than the limit of {LONGEST_LINE:,} characters"
                raise FileError(self.name, line, cause)
            if piece is None and text and not text.endswith("\n"):
                text += "\n"
            end = text.rfind("\n") + 1
            text, rest = text[:end], text[end:]
            if "\0" in text:
                line += text.count("\n", 0, text.index("\0"))
                raise FileError(self.name, line, "this is not text; if it is, pass --encoding")
            if text:
                yield (chunk := Chunk(line, text.count("\n"), text))
                line += chunk.line_count

    def _or_windows(self, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        """The first line that is not ASCII tells UTF-8 from Windows-1252."""
        is_windows = None
        for chunk in chunks:
            if is_windows is None and not chunk.text.isascii():
                lines = [(number, line) for number, line in chunk.numbered() if not line.isascii()]
                if is_windows := bool(UNDECODED.search(lines[0][1])):
                    self._check_windows(lines[0][0], "\n".join(line for _, line in lines[:200]))
            if is_windows:
                data = chunk.text.encode("utf-8", "surrogateescape")
                chunk = chunk._replace(text=data.decode("cp1252", "surrogateescape"))
            yield chunk

    def _check_windows(self, line: int, sample: str) -> None:
        import charset_normalizer

        data = sample.encode("utf-8", "surrogateescape")
        # Western text seldom has three accented letters in a row; other scripts mostly do.
        if 2 * sum(map(len, re.findall(rb"[\x80-\xff]{3,}", data))) > len(
            UNDECODED.findall(sample)
        ):
            guess = charset_normalizer.from_bytes(data).best()
            hint = f" (it may be {guess.encoding})" if guess else ""
            cause = f"the text is neither UTF-8 nor Windows-1252; pass --encoding{hint}"
            raise FileError(self.name, line, cause)
        warnings.warn(
            f"{self.name} is not UTF-8, and is read as Windows-1252; pass --encoding to settle it",
            stacklevel=1,
        )


def _evident_encoding(start: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    even, odd = start[::2].count(0), start[1::2].count(0)
    if 4 * abs(even - odd) > len(start):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None
