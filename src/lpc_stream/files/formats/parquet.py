"""Parquet, a few rows at a time. A row's line is its number, counted from 1."""

from __future__ import annotations

import collections
import contextlib
import functools
import re
import urllib.parse
from collections.abc import Container, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow
from pyarrow import compute, lib, parquet, types

from lpc_stream.encoding.batch.frames import index_columns
from lpc_stream.files.errors import BadRow, FileError, reporting, shown
from lpc_stream.files.formats.columnar import to_block
from lpc_stream.files.io.streams import CHUNK_BYTES, Bytes
from lpc_stream.files.io.text import SAMPLE_LINES
from lpc_stream.files.schema.kinds import CATEGORY, IGNORED, LIST, SPARSE
from lpc_stream.files.table import Block, Cache, ColumnReaders, RawRow, Table

# A batch takes about so many bytes, with each value as a Python object. So does a column's sample.
_BATCH_BYTES, _VALUE_BYTES, _MOST_ROWS = 1 << 23, 64, 4096
_LARGEST_ROW = 1 << 28
_SPARK_VECTOR = ["type", "size", "indices", "values"]
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_KINDS = {lib.Type_DICTIONARY: CATEGORY, lib.Type_STRUCT: SPARSE, lib.Type_MAP: LIST}
_TABLE_LOGS = "_delta_log", ".hoodie"
_FAULTS = pyarrow.ArrowException, OSError, KeyError, ValueError, OverflowError

# A file, and the cells that its folders' names give to all its rows.
Part = tuple[Any, dict[str, Any]]


class Parquet(Table):
    format, description = "parquet", "Parquet"
    reads_in_order, has_nulls = False, True

    def __init__(self, content: Bytes, parts: Sequence[Part], known: Container[Any]) -> None:
        self.name, self._parts = content.name, parts
        cause = "the Parquet data cannot be read ({})"
        self._reporting = functools.partial(reporting, self.name, cause, *_FAULTS)
        self._open: tuple[Any, Any] = (None, None)
        # By a stored column's name, the numbers of its leaves in the open file.
        self._leaves: dict[str, list[int]] = {}
        content.closing.callback(lambda: self._open[1] and self._open[1].close())
        with self._reporting():
            schema = self._file(parts[0][0]).schema_arrow
            index = index_columns(schema.names, schema.pandas_metadata)
        # The stored column that each is, or is within.
        leaves = [(*leaf, field.name) for field in schema for leaf in _leaves(field, known)]
        self._stored = {name: stored for name, _, stored in leaves}
        self.names = [k for k in parts[0][1] if k not in self._stored] + [n for n, _, _ in leaves]
        self.check_names(None)
        declared = {name: _KINDS[kind.id] for name, kind, _ in leaves if kind.id in _KINDS}
        self.kinds = declared | {name: IGNORED for name, _, stored in leaves if stored in index}
        self.sample = Cache(self._first_cells)

    @classmethod
    def of_folder(cls, content: Bytes, known: Container[Any]) -> Parquet:
        """Its files in the order of their numbers. A folder named `key=value` gives a column."""
        folder, parts = Path(content.name), []
        for path in sorted(folder.rglob("*"), key=_in_number_order):
            steps = path.relative_to(folder).parts
            if path.name in _TABLE_LOGS:
                cause = f"this table has a log, {path.name}, so it may keep files whose rows were"
                raise ValueError(f"{cause} removed; export the table as plain Parquet")
            if path.is_file() and not any(step.startswith((".", "_")) for step in steps):
                pairs = (urllib.parse.unquote(step).partition("=") for step in steps[:-1])
                cells = {k: None if v == _NO_PARTITION else v for k, equals, v in pairs if equals}
                parts.append((path, cells))
        if not parts:
            raise ValueError("this folder has no Parquet files")
        return cls(content, parts, known)

    def parts(self, readers: ColumnReaders | None) -> Iterator[Block | Iterable[RawRow | BadRow]]:
        names = [name for name in self.names if name not in self.unneeded]
        for lines, columns in self._batches(names, _MOST_ROWS):
            block = None
            if readers and all(_is_plain(columns[name].type) for name in readers.numbers):
                with contextlib.suppress(pyarrow.ArrowException, OverflowError):
                    block = to_block(lines, columns, readers)
            yield block or self._rows(lines, columns)

    def _first_cells(self, name: Any) -> list[Any]:
        if name not in self._stored:
            # The first rows are all in one folder.
            return [cells.get(name) for _, cells in self._parts[:SAMPLE_LINES]]
        cells: list[Any] = []
        size = 0
        for lines, columns in self._batches([name], SAMPLE_LINES):
            cells += [row[name] for _, row in self._rows(lines, columns)]
            if len(cells) >= SAMPLE_LINES or (size := size + columns[name].nbytes) >= _BATCH_BYTES:
                break
        return cells[:SAMPLE_LINES]

    def _file(self, place: Any) -> Any:
        if self._open[0] is not place:
            self._open = (place, file := _opened(place))
            self._leaves = collections.defaultdict(list)
            for leaf, path in enumerate(file.reader.column_paths):
                self._leaves[path[0]].append(leaf)
        return self._open[1]

    def _batches(self, names: list[Any], most: int) -> Iterator[tuple[range, dict[Any, Any]]]:
        stored = list(dict.fromkeys(self._stored[name] for name in names if name in self._stored))
        line = 1
        for place, cells in self._parts:
            with self._reporting():
                file = self._file(place)
                for group in range(file.num_row_groups):
                    size = sum(_row_bytes(place, file, group, n, self._leaves[n]) for n in stored)
                    if size > _LARGEST_ROW:
                        cause = f"a row may unpack to more than the limit of {_LARGEST_ROW:,} bytes"
                        raise FileError(self.name, line, cause)
                    rows = max(min(_BATCH_BYTES // (size + 1), most), 1)
                    for batch in file.iter_batches(rows, [group], stored, use_threads=False):
                        batch.validate(full=True)
                        if lines := range(line, line + batch.num_rows):
                            yield lines, self._columns(names, batch, cells, place)
                        line += batch.num_rows

    def _columns(self, names: list[Any], batch: Any, cells: Any, place: Any) -> dict[Any, Any]:
        found = {key: pyarrow.repeat(cell, batch.num_rows) for key, cell in cells.items()}
        table = pyarrow.Table.from_batches([batch])
        while any(types.is_struct(field.type) for field in table.schema):
            table = table.flatten()
        found |= zip(map(str.strip, table.column_names), table.columns, strict=True)
        for name in set(names).difference(found):
            members = [found.get(f"{name}.{member}") for member in _SPARK_VECTOR[2:]]
            if any(member is None for member in members):
                raise FileError(self.name, None, f"{place} lacks the column {shown(name)}")
            found[name] = pyarrow.StructArray.from_arrays(map(_plain, members), _SPARK_VECTOR[2:])
        return {name: _plain(found[name]) for name in names}

    def _rows(self, lines: range, columns: dict[Any, Any]) -> list[RawRow]:
        with self._reporting():
            cells = [_as_list(column) for column in columns.values()]
        rows = zip(lines, *cells, strict=True)
        return [(line, dict(zip(columns, row, strict=True))) for line, *row in rows]


def _opened(place: Any, **options: Any) -> Any:
    return parquet.ParquetFile(place, buffer_size=CHUNK_BYTES, pre_buffer=False, **options)


def _row_bytes(place: Any, file: Any, group: int, name: str, leaves: list[int]) -> int:
    """What one row of a column may take. A string that is stored once may be in every row."""
    facts = file.metadata.row_group(group)
    chunks, rows = list(map(facts.column, leaves)), max(facts.num_rows, 1)
    size = sum(c.total_uncompressed_size + _VALUE_BYTES * c.num_values for c in chunks) // rows
    strings = [c for c in chunks if c.physical_type.endswith("BYTE_ARRAY")]
    values = -(-max((c.num_values for c in strings), default=0) // rows)
    longest = sum(c.total_uncompressed_size for c in strings)
    if values * longest > _BATCH_BYTES // _MOST_ROWS and size <= _LARGEST_ROW:
        # The first row comes with the whole dictionary.
        coded = [c.path_in_schema for c in strings if c.has_dictionary_page]
        probe = _opened(place, metadata=file.metadata, read_dictionary=coded)
        first = next(probe.iter_batches(1, [group], [name], use_threads=False), None)
        longest = sum(map(_longest, first.columns)) if first else 0
    return size + values * longest


def _longest(column: Any) -> int:
    """The bytes of its longest value."""
    if types.is_dictionary(column.type):
        return compute.max(compute.binary_length(column.dictionary)).as_py() or 0
    if types.is_struct(column.type):
        return sum(map(_longest, column.flatten()))
    if types.is_nested(column.type):
        return _longest(column.values)
    return column.nbytes // max(len(column), 1)


def _in_number_order(path: Path) -> list[Any]:
    parts = re.split(r"([0-9]+)", str(path))
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def _leaves(field: Any, known: Container[Any]) -> Iterator[tuple[str, Any]]:
    """The members of a struct are named `outer.inner`, as in JSON.

    A vector of Spark's is one column, unless a stored model has its members among those `known`.
    """
    members = set(field.type.names) if types.is_struct(field.type) else None
    if members is not None and (members != set(_SPARK_VECTOR) or f"{field.name}.values" in known):
        for inner in field.flatten():
            yield from _leaves(inner, known)
    else:
        yield field.name.strip(), field.type


def _plain(column: Any) -> Any:
    """Without a dictionary, and without nanoseconds, which only pandas can hold."""
    column = column.chunk(0) if isinstance(column, pyarrow.ChunkedArray) else column
    column = column.dictionary_decode() if types.is_dictionary(column.type) else column
    if getattr(kind := column.type, "unit", None) != "ns":
        return column
    if types.is_timestamp(kind):
        return column.cast(pyarrow.timestamp("us", kind.tz), safe=False)
    coarser = pyarrow.time64 if types.is_time(kind) else pyarrow.duration
    return column.cast(coarser("us"), safe=False)


def _as_list(column: Any) -> list[Any]:
    """Arrow is slower if it is asked for dicts."""
    return column.to_pylist(maps_as_pydicts="strict" if "map<" in str(column.type) else None)


def _is_plain(kind: Any) -> bool:
    return types.is_floating(kind) or types.is_integer(kind) or types.is_boolean(kind)
