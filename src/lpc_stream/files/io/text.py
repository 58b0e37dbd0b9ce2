"""A text as numbered lines, whatever their endings."""

from __future__ import annotations

import collections
import io
import itertools
import threading
from collections.abc import Iterator
from concurrent import futures
from typing import NamedTuple

from lpc_stream.files.errors import FileError
from lpc_stream.files.io.streams import Bytes

LONGEST_LINE = 1 << 24
SAMPLE_LINES = 1000
_SAMPLE_CHARACTERS = 1 << 22
_PATIENCE = 2.0


class Chunk(NamedTuple):
    """Whole lines, each with its "\\n"."""

    first_line: int
    line_count: int
    text: str

    def numbered(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.text.split("\n")[:-1], self.first_line)


class Text:
    """An iterator of chunks that can look ahead.

    A `patient` one waits for a full sample unless the input falls silent, so that what is inferred
    from it does not depend on how a pipe cuts it up.
    """

    def __init__(self, content: Bytes, pieces: Iterator[str], patient: bool) -> None:
        self.name, self.content, self._patient = content.name, content, patient
        self._ahead: collections.deque[Chunk] = collections.deque()
        self._fault: FileError | None = None
        self._chunks = self._cut(pieces)
        self._awaited: futures.Future[Chunk] | None = None

    def __iter__(self) -> Text:
        return self

    def __next__(self) -> Chunk:
        if self._ahead:
            return self._ahead.popleft()
        if self._fault:
            raise self._fault
        return self._next_chunk()

    def _next_chunk(self) -> Chunk:
        awaited, self._awaited = self._awaited, None
        return awaited.result() if awaited else next(self._chunks)

    def _falls_silent(self) -> bool:
        """Wait a little for a pipe to have more. Only a thread can do that on every system."""

        def read(awaited: futures.Future[Chunk]) -> None:
            try:
                awaited.set_result(next(self._chunks))
            except Exception as error:
                awaited.set_exception(error)

        if self.content.size:
            return False
        if self._awaited is None:
            self._awaited = futures.Future()
            threading.Thread(target=read, args=[self._awaited], daemon=True).start()
        return not futures.wait([self._awaited], _PATIENCE).done

    def sample(self, at_least: int = 1) -> Chunk:
        """The next lines, which are not consumed."""
        ahead = self._ahead
        while not self._fault and sum(len(chunk.text) for chunk in ahead) < _SAMPLE_CHARACTERS:
            lines_ahead = sum(chunk.line_count for chunk in ahead)
            if lines_ahead >= (SAMPLE_LINES if self._patient else at_least):
                break
            # A header alone is too little to infer from.
            if lines_ahead >= max(at_least, 2) and self._falls_silent():
                self._patient = False
                break
            try:
                ahead.append(self._next_chunk())
            except StopIteration:
                break
            except FileError as fault:
                # It is raised after the lines before it have been read.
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

    def _cut(self, pieces: Iterator[str]) -> Iterator[Chunk]:
        endings = io.IncrementalNewlineDecoder(None, translate=True)
        line, rest = 1, ""
        for piece in itertools.chain(pieces, [None]):
            text = rest + endings.decode(piece or "", final=piece is None)
            if len(text) > LONGEST_LINE and "\n" not in text[: LONGEST_LINE + 1]:
                cause = f"the line is longer than the limit of {LONGEST_LINE:,} characters"
                raise FileError(self.name, line, cause)
            if piece is None and text and not text.endswith("\n"):
                text += "\n"
            if "\0" in text:
                line += text.count("\n", 0, text.index("\0"))
                raise FileError(self.name, line, "this is not text, Parquet or a workbook")
            end = text.rfind("\n") + 1
            text, rest = text[:end], text[end:]
            if text:
                yield (chunk := Chunk(line, text.count("\n"), text))
                line += chunk.line_count
