"""CSV and TSV."""

from __future__ import annotations

import collections
import contextlib
import csv
from collections.abc import Iterable, Iterator

from lpc_stream.files.errors import BadRow, FileError, refusal
from lpc_stream.files.formats import dialect
from lpc_stream.files.formats.dialect import Record
from lpc_stream.files.formats.grid import LONGEST_TITLE, Grid, find_learned
from lpc_stream.files.io.text import LONGEST_LINE, Chunk, Text
from lpc_stream.files.options import FORMAT_NAMES, Options
from lpc_stream.files.schema.columns import Columns
from lpc_stream.files.schema.kinds import FEATURES
from lpc_stream.files.table import Block, ColumnReaders, RawRow
from lpc_stream.messages import flag

_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}


class Delimited(Grid):
    def __init__(self, text: Text, options: Options, learned: Columns | None) -> None:
        self.name, self._text = text.name, text
        # A pipe is asked for no more lines than it takes to find the header.
        for count in range(1, LONGEST_TITLE):
            self._dialect = dialect.infer_dialect(sample := text.sample(count), options.delimiter)
            if learned and len(learned.named(*FEATURES)) == 1 and self._dialect.delimiter == " ":
                self._dialect = dialect.Dialect(options.delimiter or learned.delimiter or ",")
            records = list(dialect.first_records(sample, self._dialect))
            if learned and records and (found := find_learned(records, learned)):
                if len(found[0]) >= len(learned.headers) or count > sample.line_count:
                    break
            elif not count <= sample.line_count < LONGEST_TITLE or (records and not learned):
                break
        is_stated = learned or options.format or options.delimiter
        if records and not (is_stated or dialect.is_table(records)):
            raise _not_a_table(sample, records)
        self.delimiter = delimiter = self._dialect.delimiter
        self.description = f"CSV with {_DELIMITERS.get(delimiter, repr(delimiter))}"
        super().__init__(records, options, learned)
        text.skip_to(self.start)

    def sample_rows(self) -> Iterable[RawRow | BadRow]:
        with contextlib.suppress(FileError):
            yield from self._rows(self._text.sample(0), iter(()))

    def parts(self, readers: ColumnReaders | None) -> Iterator[Block | Iterable[RawRow | BadRow]]:
        for chunk in self._text:
            block = None
            if readers and not self._lists:
                from lpc_stream.files.formats.columnar import parse_delimited

                block = parse_delimited(chunk, self.names, self._dialect, readers)
            yield block or self._rows(chunk, self._text)

    def _rows(self, chunk: Chunk, more: Iterator[Chunk]) -> Iterator[RawRow | BadRow]:
        """The rows of a chunk, and of as many more as a quoted cell runs into."""
        pending = collections.deque(chunk.numbered())
        taken: list[str] = []

        def lines() -> Iterator[str]:
            while pending or (pending.extend(next(more, Chunk(0, 0, "")).numbered()) or pending):  # type: ignore[func-returns-value]
                taken.append(pending.popleft()[1] + "\n")
                yield taken[-1]

        reader = self._dialect.reader(lines())
        while pending:
            line = pending[0][0]
            taken.clear()
            try:
                cells = next(reader)
            except csv.Error:
                cells = None
            if (cells is None or len(taken) > 1) and self._are_whole_rows(taken[:2]):
                # The quote was only text, so the lines that it swallowed are read again.
                pending.extendleft(reversed([*enumerate((t[:-1] for t in taken[1:]), line + 1)]))
                cells, reader = taken[0].split("\t"), self._dialect.reader(lines())
            elif cells is None:
                cells = self._read_leniently(line, taken)
            is_blank_line = len(cells) < 2 and '"' not in taken[0]
            if row := self._row(line, [cell.strip() for cell in cells], is_blank_line):
                yield row

    def _are_whole_rows(self, lines: list[str]) -> bool:
        """Databases write tab-separated text without quoting it."""
        tabs = {line.count("\t") for line in lines}
        return self.delimiter == "\t" and tabs == {len(self._places) - 1} != {0}

    def _read_leniently(self, line: int, taken: list[str]) -> list[str]:
        """Allow text after a closing quote, but not a quote that swallows lines."""
        if len(taken) > 1 or taken[0].count('"') % 2:
            cause = f"a quote opens here and is not closed properly within {LONGEST_LINE:,} "
            raise FileError(self.name, line, cause + 'characters; write one inside a cell as ""')
        return next(self._dialect.reader(taken, strict=False))


def _not_a_table(sample: Chunk, records: list[Record]) -> ValueError:
    lines = [line for _, line in sample.numbered() if line.strip()]
    for mark in " ~^:\x01\x1f":
        if len(counts := {line.count(mark) for line in lines}) == 1 and counts != {0}:
            return refusal("there is one column only; pass {}", flag("--delimiter", repr(mark)))
    found = "one column only" if dialect.usual_width(records)[0] == 1 else "rows of many lengths"
    cause = f"this is in no format that can be read, and as CSV it has {found}"
    return ValueError(f"{cause}; use {FORMAT_NAMES}")
