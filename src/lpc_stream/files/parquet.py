"""Parquet, a few rows at a time. A row's line is its number, counted from 1."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow
from pyarrow import parquet, types

from lpc_stream.files.columnar import to_block
from lpc_stream.files.errors import BadRow, FileError
from lpc_stream.files.judging import CATEGORY, IGNORED
from lpc_stream.files.streams import CHUNK_BYTES, Bytes
from lpc_stream.files.table import Block, RawRow, Shortcut, Table
from lpc_stream.files.text import SAMPLE_LINES

_CELLS_AT_A_TIME = 1 << 17


class Parquet(Table):
    description = "Parquet"
    reads_in_order = False

    def __init__(self, content: Bytes, data: Iterator[bytes]) -> None:
        self.name = content.name
        with self._reporting():
            place: Any = content.path
            if content.size is None or content.is_compressed:
                # Its index comes last, so it cannot be read as it arrives.
                place = content.closing.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                place.writelines(data)
            self._file = parquet.ParquetFile(place, buffer_size=CHUNK_BYTES, pre_buffer=False)
            content.closing.callback(self._file.close)
            self._schema = self._file.schema_arrow
            self.names = [name.strip() for name in self._schema.names]
        self.check_names(None)

    def declared_kinds(self) -> dict[Any, str]:
        kinds = {}
        for name, field in zip(self.names, self._schema, strict=True):
            if name.startswith("__index_level_"):
                kinds[name] = IGNORED
            elif types.is_dictionary(field.type):
                kinds[name] = CATEGORY
        return kinds

    def sample_rows(self) -> Iterable[RawRow | BadRow]:
        for lines, batch in self._batches():
            yield from self._rows(lines, batch.slice(0, SAMPLE_LINES + 1 - lines[0]))
            if lines[-1] >= SAMPLE_LINES:
                return

    def parts(self, shortcut: Shortcut | None) -> Iterator[Block | Iterable[RawRow | BadRow]]:
        for lines, batch in self._batches():
            columns, block = dict(zip(self.names, batch.columns, strict=True)), None
            if shortcut and all(_is_plain(columns[name].type) for name in shortcut.numbers):
                with contextlib.suppress(pyarrow.ArrowException):
                    block = to_block(lines, columns, shortcut)
            yield block or self._rows(lines, batch)

    def _batches(self) -> Iterator[tuple[range, Any]]:
        line, rows = 1, max(_CELLS_AT_A_TIME // max(len(self.names), 32), 1)
        with self._reporting():
            for group in range(self._file.num_row_groups):
                for batch in self._file.iter_batches(rows, [group], use_threads=False):
                    batch.validate(full=True)
                    if batch.num_rows:
                        yield range(line, line + batch.num_rows), batch
                    line += batch.num_rows

    def _rows(self, lines: range, batch: Any) -> list[RawRow]:
        with self._reporting():
            rows = zip(*(column.to_pylist() for column in batch.columns), strict=True)
        cells = (dict(zip(self.names, row, strict=True)) for row in rows)
        return list(zip(lines, cells, strict=False))

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except FileError:
            raise
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
            cause = f"the Parquet data cannot be read ({' '.join(str(error).split())})"
            raise FileError(self.name, None, cause) from None


def _is_plain(kind: Any) -> bool:
    return types.is_floating(kind) or types.is_integer(kind) or types.is_boolean(kind)
