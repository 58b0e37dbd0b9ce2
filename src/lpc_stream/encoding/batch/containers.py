"""Reading NumPy arrays, SciPy sparse matrices, frames, and lists of dicts.

None of those libraries is imported before the user passes one of its objects.
"""

from __future__ import annotations

import copy
import itertools
import sys
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.batch.batch import Batch
from lpc_stream.encoding.batch.cells import Cells
from lpc_stream.encoding.batch.errors import naming_row
from lpc_stream.encoding.batch.frames import (
    NUMERIC_KINDS,
    Categorical,
    Coded,
    Frame,
    cells_of,
    column_names,
    is_frame,
    is_instance,
    is_pandas,
    is_series,
    read_frame,
    unwrapped,
)
from lpc_stream.encoding.batch.header import Header, Matcher
from lpc_stream.encoding.features import Features
from lpc_stream.encoding.names import NOTHING
from lpc_stream.encoding.values import looks_numeric
from lpc_stream.encoding.vocabulary.flattener import Flattener, as_dict


def read_batch(X: Any, matcher: Matcher | None = None) -> Batch:
    """Check and encode all of X, under a model's names for its columns.

    Those of an array are otherwise named 0, 1, 2 and so on.
    """
    return _read(X, matcher, matcher.flattener if matcher else Flattener(Features()))


def read_ahead(X: Frame | list[dict[Any, Any]], flattener: Flattener) -> Batch:
    """Of named columns, which need nothing else of a model. So that may be learning meanwhile."""
    return _read(X, None, copy.copy(flattener))


def _read(X: Any, matcher: Matcher | None, flattener: Flattener) -> Batch:
    if isinstance(X, Batch):
        return X
    if not (is_native := is_frame(X := unwrapped(X))):
        check_not_texts(X)
        if isinstance(X, Sequence) and not isinstance(X, str | bytes | Frame):
            if not X or (hasattr(X[0], "items") and not _are_aligned_series(X)):
                return from_dicts(X, flattener)
            _check_depth(X)
            is_native = hasattr(X[0], "items")
            X = sys.modules["pandas"].DataFrame(X) if is_native else np.array(X, object)
        elif isinstance(X, Frame) and not X.is_ordered:
            return _from_frame(X, flattener)

    knows, is_named = matcher.knows if matcher else None, is_native or isinstance(X, Frame)
    given = column_names(X, knows) if is_native else names_of(X)
    names = matcher.match(given) if matcher else given
    # A declared column's whole numbers may be too long for a float.
    as_floats = not flattener.roles or flattener.roles.keys().isdisjoint(names)
    cells = cells_of(X, len(names), as_floats) if is_native else None
    if isinstance(X, np.ndarray):
        is_masked = is_instance(X, "numpy.ma", "MaskedArray")
        X = np.array(X.tolist(), object).reshape(X.shape) if is_masked else np.asarray(X)
        cells = X if X.dtype.kind in NUMERIC_KINDS and as_floats else None
        X = Frame(len(X), dict(enumerate(X.T))) if cells is None else X
    if isinstance(cells, list):
        batch: Batch = Cells(flattener, len(cells) // len(names), names, table=cells)
    elif cells is not None:
        batch = _full(list(names), cells)
    elif isinstance(X, Frame) or (is_named and not _is_sparse_frame(X)):
        batch = _from_columns(
            X if isinstance(X, Frame) else read_frame(X, knows), names, matcher, flattener
        )
    else:
        batch = _from_sparse(X.sparse.to_coo() if is_named else X, names, flattener)
    batch.width = len(names) if isinstance(names, range) else 0
    if matcher and not batch.omits_zeros:
        if isinstance(names, range):
            matcher.check_width(len(names), batch.has_number)
        if is_named:
            batch.header = Header.of(matcher.header_names(given, names), batch.header.categorical)
    return batch


def check_not_texts(X: Any) -> None:
    is_column = isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1
    if is_column and not isinstance(X, Frame) and isinstance(next(iter(X), None), str):
        raise ValueError(
            'X is a list of strings; pass [{"text": text} for text in X], or a frame with that '
            "column"
        )


def _check_depth(rows: Any) -> None:
    """NumPy would go through every level before the shape could be refused."""
    for _ in range(4):
        if not (isinstance(rows, list | tuple) and rows):
            return
        rows = rows[0]
    raise ValueError("X has lists nested four deep; it needs a row of values for each example")


def _are_aligned_series(rows: Sequence[Any]) -> bool:
    return all(is_series(x) and x.index.equals(rows[0].index) for x in rows)


def names_of(X: Any) -> Sequence[Hashable]:
    if isinstance(X, Frame):
        return list(X.columns)
    if is_frame(X):
        return column_names(X)
    is_sparse = "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X)
    if not (is_sparse or isinstance(X, np.ndarray)):
        raise TypeError(
            f"X is a {type(X).__name__}; pass a NumPy array, a SciPy sparse matrix, "
            "a pandas or Polars DataFrame, a pyarrow Table, or a list of dicts"
        )
    _check_shape(X)
    return range(X.shape[1])


def _from_columns(
    X: Frame, names: Sequence[Hashable], matcher: Matcher | None, flattener: Flattener
) -> Batch:
    columns = dict(zip(names, X.columns.values(), strict=True))
    # A column that the model has as numbers stays so.
    categorical = tuple(
        name
        for name, column in columns.items()
        if matcher
        and isinstance(column, Categorical)
        and name not in flattener.roles
        and name not in matcher.encoder.code_of
        and any(map(looks_numeric, column.distinct))
    )
    batch = _from_frame(Frame(X.rows, columns), flattener.with_categorical(categorical))
    batch.header = Header((), categorical)
    return batch


def _check_shape(X: Any) -> None:
    if X.ndim != 2:
        raise ValueError(
            f"X has shape {X.shape}; it needs a row for each example, all of the same length"
        )


def _full(names: list[Hashable], matrix: Array) -> Batch:
    return Batch(names, np.arange(len(matrix) + 1) * len(names), None, matrix)


def _is_sparse_frame(frame: Any) -> bool:
    return bool(is_pandas(frame) and len(frame.columns)) and all(
        map(_is_sparse_column, frame.dtypes)
    )


def _is_sparse_column(dtype: Any) -> bool:
    return (
        is_instance(dtype, "pandas", "SparseDtype")
        and dtype.kind in NUMERIC_KINDS
        and dtype.fill_value == 0
    )


def _from_frame(frame: Frame, flattener: Flattener) -> Batch:
    (rows, given, _), roles = frame, flattener.roles
    columns: dict[Any, Any] = {k: c for k, c in given.items() if roles.get(k) != NOTHING}
    numeric = [
        name
        for name, column in columns.items()
        if not isinstance(column, Coded)
        and column.dtype.kind in NUMERIC_KINDS
        and name not in roles
    ]
    matrix = np.empty((rows, len(numeric)))
    for place, name in enumerate(numeric):
        matrix[:, place] = columns.pop(name)
    if not columns:
        return _full(numeric, matrix)
    coded = [at for at, c in enumerate(columns.values(), len(numeric)) if isinstance(c, Coded)]
    table = _table(rows, list(columns.values()))
    return Cells(flattener, rows, [*numeric, *columns], matrix=matrix, table=table, coded=coded)


def _table(rows: int, columns: list[Any]) -> list[Any]:
    """Their values, row after row."""
    table: list[Any] = [None] * (rows * len(columns))
    for place, column in enumerate(columns):
        values = column.distinct[column.indices] if isinstance(column, Coded) else column
        # NumPy would turn some times into numbers.
        table[place :: len(columns)] = values if values.dtype.kind in "mM" else values.tolist()
    return table


def from_dicts(X: Sequence[Any], flattener: Flattener) -> Batch:
    records = list(X)
    if not {dict}.issuperset(map(type, records)):
        for index, x in enumerate(records):
            with naming_row(index):
                records[index] = as_dict(x)
    return Cells(flattener, len(records), records=records)


def records_of(matrix: Any, names: Sequence[Hashable]) -> list[dict[Any, Any]]:
    """The rows of a compressed sparse matrix."""
    entries = zip(
        map(names.__getitem__, matrix.indices.tolist()), matrix.data.tolist(), strict=True
    )
    return [dict(itertools.islice(entries, size)) for size in np.diff(matrix.indptr).tolist()]


def _from_sparse(matrix: Any, names: Sequence[Hashable], flattener: Flattener) -> Batch:
    if matrix.dtype.kind not in NUMERIC_KINDS:
        raise TypeError(f"X holds {matrix.dtype} values; convert it to real numbers")
    matrix = matrix.tocsr(copy=True)
    matrix.sum_duplicates()
    if declared := [name for name in flattener.roles if name in names]:
        # A declared column's zero is a value like any other.
        zeros = dict.fromkeys(declared, 0)
        batch = from_dicts([zeros | x for x in records_of(matrix, names)], flattener)
    else:
        used, places = _in_use(matrix.indices)
        batch = Batch(list(map(names.__getitem__, used)), matrix.indptr, places, matrix.data)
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
