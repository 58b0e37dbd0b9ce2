"""Reading a table a column at a time, with Arrow, which runs without the GIL.

Each function gives None if it meets anything unusual. The rows are then read one by one, which
gives the same examples or says what is wrong.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow
from pyarrow import csv

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.batch.batch import Batch
from lpc_stream.encoding.batch.frames import Coded, Frame
from lpc_stream.encoding.names import in_canonical_order
from lpc_stream.files.formats.dialect import Dialect
from lpc_stream.files.io.text import Chunk
from lpc_stream.files.table import Block, ColumnReaders

_STRINGS = pyarrow.dictionary(pyarrow.int32(), pyarrow.string())
_ONE_PER_LINE = bytes.maketrans(b" \t", b"\n\n")


def _read_csv(data: bytes, width: int, parse: Any, convert: Any) -> Any:
    names = list(map(str, range(width)))
    options = csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1)
    return csv.read_csv(pyarrow.BufferReader(data), options, parse, convert)


def _values(column: Any, dtype: Any) -> Array:
    """Nulls become NaN. Arrow's own conversion would import pandas, which takes a while."""
    column = column.chunk(0) if isinstance(column, pyarrow.ChunkedArray) else column
    (valid, data), span = column.buffers(), slice(column.offset, column.offset + len(column))
    values = np.frombuffer(data, dtype, span.stop)[span]
    if column.null_count:
        is_valid = np.unpackbits(np.frombuffer(valid, np.uint8), bitorder="little")
        return np.where(is_valid[span], values, np.nan)
    return values


def parse_delimited(
    chunk: Chunk, names: Sequence[Any], dialect: Dialect, readers: ColumnReaders
) -> Block | None:
    delimiter, quote = dialect
    if not delimiter.isascii() or delimiter == " ":
        return None
    places = {name: str(place) for place, name in enumerate(names)}
    types = {places[name]: pyarrow.float64() for name in readers.numbers}
    types |= {places[name]: _STRINGS for name in readers.strings}
    types |= {} if readers.target is None else {places[readers.target]: _STRINGS}
    convert = csv.ConvertOptions(
        column_types=types,
        include_columns=list(types),
        null_values=["", *readers.unknown],
        decimal_point=readers.decimal,
    )
    parse = csv.ParseOptions(delimiter=delimiter, quote_char=quote or False)
    try:
        data = chunk.text.encode()
        if quote and not _is_plainly_quoted(data, delimiter):
            return None
        table = _read_csv(data, len(names), parse, convert)
    except ValueError:
        return None
    if table.num_rows != chunk.line_count:
        return None
    columns = {name: table.column(place) for name, place in places.items() if place in types}
    for column in map(columns.__getitem__, readers.numbers):
        # Arrow reads more spellings of NaN than are known.
        if np.isnan(_values(column, np.float64)).sum() > column.null_count:
            return None
    return to_block(range(chunk.first_line, chunk.first_line + table.num_rows), columns, readers)


def _is_plainly_quoted(data: bytes, delimiter: str) -> bool:
    """Whether each quote opens or closes a whole cell, or is doubled within one."""
    if b'"' not in data:
        return True
    codes = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    # Before the first byte comes the last, which ends a line.
    beside = codes[np.concatenate([quotes[::2] - 1, quotes[1::2] + 1])]
    return len(quotes) % 2 == 0 and bool(np.isin(beside, [*f'{delimiter}"\n'.encode()]).all())


def to_block(lines: range, columns: dict[Any, Any], readers: ColumnReaders) -> Block | None:
    """From Arrow's columns, by the file's names for them. A dictionary must be the CSV reader's."""
    file_names = {feature: name for name, feature in readers.numbers.items()}
    names = in_canonical_order(file_names)
    matrix = np.empty((len(names), len(lines)))
    for values, name in zip(matrix, names, strict=True):
        column = columns[file_names[name]]
        if column.type != pyarrow.float64():
            column = column.cast(pyarrow.float64(), safe=False)
        values[:] = _values(column, np.float64)
    try:
        strings = {key: _coded(columns[n], read) for n, (key, read) in readers.strings.items()}
        y = [None] * len(lines)
        if readers.target is not None:
            labels = _coded(columns[readers.target], functools.partial(map, readers.read_label))
            y = labels.distinct[labels.indices].tolist()
    except ValueError:
        return None
    # A row of nothing but delimiters is a blank line.
    is_blank = np.isnan(matrix).all(0)
    for distinct, indices in strings.values():
        is_blank &= ~distinct.astype(bool)[indices]
    if is_blank.any():
        return None
    if strings:
        return Block(lines, Frame(len(lines), dict(zip(names, matrix, strict=True)) | strings), y)
    starts = np.arange(len(lines) + 1) * len(names)
    return Block(lines, Batch(names, starts, None, matrix.T), y)


def _coded(column: Any, read: Callable[[list[Any]], Iterable[Any]]) -> Coded:
    """Each distinct cell is read once."""
    column = column.chunk(0) if isinstance(column, pyarrow.ChunkedArray) else column
    if not pyarrow.types.is_dictionary(column.type):
        column = column.dictionary_encode("encode")
    distinct = np.fromiter(read(column.dictionary.to_pylist()), object)
    return Coded(distinct, _values(column.indices, np.int32))


def parse_libsvm(chunk: Chunk, readers: ColumnReaders) -> Block | None:
    """Read each index:value as a row of two cells, and each label as one of index −1."""
    if not chunk.text.isascii() or "x" in chunk.text or "X" in chunk.text:
        return None
    data = (b"-1:" + chunk.text.encode().replace(b"\n", b"\n-1:"))[:-3].translate(_ONE_PER_LINE)
    types = {"0": pyarrow.int32(), "1": pyarrow.float64()}
    convert = csv.ConvertOptions(column_types=types, null_values=[])
    try:
        table = _read_csv(data, 2, csv.ParseOptions(delimiter=":", quote_char=False), convert)
    except ValueError:
        return None
    indices, values = _values(table.column(0), np.int32), _values(table.column(1), np.float64)
    is_feature = indices >= 0
    label_places = np.flatnonzero(~is_feature)
    ascends = (indices[1:] > indices[:-1]) | ~is_feature[1:]
    is_usual = ascends.all() and is_feature.any() and np.isfinite(values).all()
    if len(label_places) != chunk.line_count or not is_usual:
        return None

    y = [None] * chunk.line_count
    if readers.target is not None:
        distinct, places = np.unique(values[label_places], return_inverse=True)
        if np.abs(distinct).max() >= 2**53:
            return None
        labels = [int(n) if n.is_integer() else n for n in distinct.tolist()]
        try:
            y = np.fromiter(map(readers.read_label, labels), object)[places].tolist()
        except ValueError:
            return None
    indices, values = indices[is_feature], values[is_feature]
    columns: Array
    if indices.max() < len(indices):
        is_used = np.bincount(indices) > 0
        used, columns = np.flatnonzero(is_used), (np.cumsum(is_used, dtype=np.int32) - 1)[indices]
    else:
        used, columns = np.unique(indices, return_inverse=True)
    starts = np.append(label_places - np.arange(chunk.line_count), len(indices))
    batch = Batch([*used.tolist()], starts, columns, values)
    batch.omits_zeros = True
    return Block(range(chunk.first_line, chunk.first_line + chunk.line_count), batch, y)
