"""Reading NumPy arrays, SciPy sparse matrices, pandas and Polars frames, and lists of dicts.

None of those libraries is imported before the user passes one of its objects.
"""

from __future__ import annotations

import collections
import contextlib
import sys
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.batch import Batch
from lpc_stream.encoding.features import FlatRow, Flattener
from lpc_stream.encoding.names import in_canonical_order
from lpc_stream.encoding.values import infinite_message

_NUMERIC_KINDS = "biuf"


def is_instance(value: Any, module: str, class_name: str) -> bool:
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], class_name))


def at_row(index: int, error: Exception) -> Exception:
    """The same error, naming the row, counted from 0."""
    return type(error)(f"row {index}: {error}")


@contextlib.contextmanager
def naming_row(index: int) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise at_row(index, error) from None


def read_batch(X: Any, flattener: Flattener) -> Batch:
    """Check and encode all of X. The columns of an array are named 0, 1, 2 and so on."""
    batch = _read(X, flattener)
    infinite = np.isinf(batch.values)
    if infinite.any():
        index, name = batch.locate(int(infinite.argmax()))
        raise at_row(index, ValueError(infinite_message(name)))
    return batch


def _read(X: Any, flattener: Flattener) -> Batch:
    if isinstance(X, Batch):
        return X
    if is_instance(X, "pandas", "DataFrame"):
        return _from_pandas(X, flattener)
    if is_instance(X, "polars", "DataFrame"):
        return _from_columns(len(X), {c.name: _polars_column(c) for c in X}, flattener)
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X):
        _check_shape(X)
        return _from_sparse(X, range(X.shape[1]), flattener)
    if isinstance(X, Sequence) and not isinstance(X, str | bytes):
        if not X or isinstance(X[0], Mapping):
            return from_flat_rows(_flatten_rows(X, flattener), len(X))
        X = np.array(X, dtype=object)
    if not isinstance(X, np.ndarray):
        raise TypeError(
            f"X is a {type(X).__name__}; pass a NumPy array, a SciPy sparse matrix, "
            "a pandas or Polars DataFrame, or a list of dicts"
        )
    _check_shape(X)
    if is_instance(X, "numpy.ma", "MaskedArray"):
        X = np.array(X.tolist(), object).reshape(X.shape)
    X = np.asarray(X)
    if X.dtype.kind in _NUMERIC_KINDS and not flattener.roles:
        return _full(list(range(X.shape[1])), X)
    return _from_columns(len(X), dict(enumerate(X.T)), flattener)


def _check_shape(X: Any) -> None:
    if X.ndim != 2:
        raise ValueError(
            f"X has shape {X.shape}; it needs a row for each example, all of the same length"
        )


def _full(names: list[Hashable], matrix: Array) -> Batch:
    return Batch(names, np.arange(len(matrix) + 1) * len(names), None, matrix)


def _from_pandas(frame: Any, flattener: Flattener) -> Batch:
    names = frame.columns.tolist()
    if not frame.columns.is_unique:
        name, _ = collections.Counter(names).most_common(1)[0]
        raise ValueError(f"feature {name!r} names more than one column of X; rename the others")
    if names and all(_is_sparse_column(dtype) for dtype in frame.dtypes):
        return _from_sparse(frame.sparse.to_coo(), names, flattener)
    columns = {name: _pandas_column(column) for name, column in frame.items()}
    return _from_columns(len(frame), columns, flattener)


def _is_sparse_column(dtype: Any) -> bool:
    return (
        is_instance(dtype, "pandas", "SparseDtype")
        and dtype.kind in _NUMERIC_KINDS
        and dtype.fill_value == 0
    )


def _pandas_column(column: Any) -> Array:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in _NUMERIC_KINDS:
        return column.to_numpy()
    return column.to_numpy(dtype=object)


def _polars_column(column: Any) -> Array:
    if column.dtype.is_float() or (column.dtype.is_integer() and not column.has_nulls()):
        return column.to_numpy()
    return np.fromiter(column.to_list(), object, len(column))


def _from_columns(rows: int, columns: Mapping[Any, Array], flattener: Flattener) -> Batch:
    numeric = in_canonical_order(
        name
        for name, column in columns.items()
        if column.dtype.kind in _NUMERIC_KINDS and name not in flattener.roles
    )
    matrix = np.empty((rows, len(numeric)))
    for place, name in enumerate(numeric):
        matrix[:, place] = columns[name]
    others = {name: columns[name] for name in _to_flatten(columns, set(numeric), flattener)}
    if not others:
        return _full(numeric, matrix)
    entries = _Entries(rows)
    row_of, place_of = np.indices(matrix.shape).reshape(2, -1)
    entries.add_numbers(numeric, row_of, place_of, matrix.reshape(-1))
    entries.add_rows(_flatten_columns(others, flattener))
    return entries.to_batch()


def _to_flatten(names: Iterable[Any], done: set[Hashable], flattener: Flattener) -> list[Any]:
    return [name for name in names if name not in done and flattener.roles.get(name) != "ignore"]


def _from_sparse(matrix: Any, names: Sequence[Hashable], flattener: Flattener) -> Batch:
    if matrix.dtype.kind not in _NUMERIC_KINDS:
        raise TypeError(f"X holds {matrix.dtype} values; convert it to real numbers")
    matrix = matrix.tocsr(copy=True)
    matrix.sum_duplicates()
    declared = {name: names.index(name) for name in flattener.roles if name in names}
    if not declared and isinstance(names, range):
        used, places = _in_use(matrix.indices)
        batch = Batch(used, matrix.indptr, places, matrix.data)
        batch.omits_zeros = True
        return batch
    cells = matrix.tocoo()
    plain = ~np.isin(cells.col, list(declared.values()))
    used, places = _in_use(cells.col[plain])
    entries = _Entries(matrix.shape[0])
    entries.add_numbers([names[c] for c in used], cells.row[plain], places, cells.data[plain])
    others = {
        name: matrix[:, [declared[name]]].toarray()[:, 0]
        for name in _to_flatten(declared, set(), flattener)
    }
    entries.add_rows(_flatten_columns(others, flattener))
    batch = entries.to_batch()
    batch.omits_zeros = True
    return batch


def _in_use(columns: Array) -> tuple[list[Any], Array]:
    """The columns that occur, in order, and each entry's place among them."""
    # Hashed features make matrices far wider than their entries are many.
    if columns.max(initial=0) > len(columns):
        used, places = np.unique(columns, return_inverse=True)
        return used.tolist(), places
    occurs = np.bincount(columns) > 0
    return np.flatnonzero(occurs).tolist(), (np.cumsum(occurs, dtype=np.int32) - 1)[columns]


def from_flat_rows(rows: Iterable[FlatRow], count: int) -> Batch:
    entries = _Entries(count)
    entries.add_rows(rows)
    return entries.to_batch()


def _flatten_columns(columns: Mapping[Any, Array], flattener: Flattener) -> Iterator[FlatRow]:
    cells = zip(*columns.values(), strict=True)
    return _flatten_rows((dict(zip(columns, row, strict=True)) for row in cells), flattener)


def _flatten_rows(examples: Iterable[Any], flattener: Flattener) -> Iterator[FlatRow]:
    for index, x in enumerate(examples):
        try:
            yield flattener.flatten(x)
        except (TypeError, ValueError) as error:
            raise at_row(index, error) from None


class _Entries:
    """Collects (row, column, value) from several sources."""

    def __init__(self, rows: int) -> None:
        self._rows = rows
        self._columns: dict[Hashable, int] = {}
        self._parts: list[tuple[Array, Array, Array]] = []

    def add_numbers(self, names: list[Hashable], rows: Array, places: Array, values: Array) -> None:
        self._parts.append((rows, np.array(self._number(names), np.int64)[places], values))

    def add_rows(self, flat_rows: Iterable[FlatRow]) -> None:
        lengths, columns = [], []
        values: list[float] = []
        for row in flat_rows:
            lengths.append(len(row))
            columns.extend(self._number(row))
            values.extend(row.values())
        rows = np.repeat(np.arange(len(lengths)), np.array(lengths, np.int64))
        self._parts.append((rows, np.array(columns, np.int64), np.array(values, np.float64)))

    def _number(self, names: Iterable[Hashable]) -> list[int]:
        columns = self._columns
        return [columns.setdefault(name, len(columns)) for name in names]

    def to_batch(self) -> Batch:
        from scipy import sparse

        names = in_canonical_order(self._columns)
        ranks = np.argsort(np.array(self._number(names), np.int64))
        rows, columns, values = map(np.concatenate, zip(*self._parts, strict=True))
        matrix = sparse.csr_array((values, (rows, ranks[columns])), (self._rows, len(names)))
        matrix.sort_indices()
        return Batch(names, matrix.indptr, matrix.indices, matrix.data)
