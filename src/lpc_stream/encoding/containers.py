"""Reading NumPy arrays, SciPy sparse matrices, frames, and lists of dicts.

None of those libraries is imported before the user passes one of its objects.
"""

from __future__ import annotations

import itertools
import sys
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.batch import Batch
from lpc_stream.encoding.cells import Cells, at_row, naming_row
from lpc_stream.encoding.flattener import Flattener, as_dict
from lpc_stream.encoding.frames import (
    NUMERIC_KINDS,
    Coded,
    Frame,
    column_names,
    is_frame,
    is_instance,
    read_frame,
)
from lpc_stream.encoding.names import NOTHING, in_canonical_order
from lpc_stream.encoding.values import infinite_message


def read_batch(X: Any, flattener: Flattener) -> Batch:
    """Check and encode all of X. The columns of an array are named 0, 1, 2 and so on."""
    batch = _read(X, flattener)
    if hasattr(X, "shape") and not hasattr(X, "columns"):
        batch.width = X.shape[1]
    infinite = np.isinf(batch.values)
    if infinite.any():
        index, name = batch.locate(int(infinite.argmax()))
        raise at_row(index, ValueError(infinite_message(name)))
    return batch


def _read(X: Any, flattener: Flattener) -> Batch:
    if isinstance(X, Batch):
        return X
    if isinstance(X, Frame):
        return _from_frame(X, flattener)
    if is_frame(X):
        return _from_users_frame(X, flattener)
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X):
        _check_shape(X)
        return _from_sparse(X, range(X.shape[1]), flattener)
    if isinstance(X, Sequence) and not isinstance(X, str | bytes):
        if not X or isinstance(X[0], Mapping):
            return _from_dicts(X, flattener)
        X = np.array(X, dtype=object)
    if not isinstance(X, np.ndarray):
        raise TypeError(
            f"X is a {type(X).__name__}; pass a NumPy array, a SciPy sparse matrix, "
            "a pandas or Polars DataFrame, a pyarrow Table, or a list of dicts"
        )
    _check_shape(X)
    if is_instance(X, "numpy.ma", "MaskedArray"):
        X = np.array(X.tolist(), object).reshape(X.shape)
    X = np.asarray(X)
    if X.dtype.kind in NUMERIC_KINDS and not flattener.roles:
        return _full(list(range(X.shape[1])), X)
    return _from_frame(Frame(len(X), dict(enumerate(X.T))), flattener)


def _check_shape(X: Any) -> None:
    if X.ndim != 2:
        raise ValueError(
            f"X has shape {X.shape}; it needs a row for each example, all of the same length"
        )


def _full(names: list[Hashable], matrix: Array) -> Batch:
    return Batch(names, np.arange(len(matrix) + 1) * len(names), None, matrix)


def _from_users_frame(frame: Any, flattener: Flattener) -> Batch:
    is_pandas = is_instance(frame, "pandas", "DataFrame")
    if is_pandas and len(frame.columns) and all(map(_is_sparse_column, frame.dtypes)):
        return _from_sparse(frame.sparse.to_coo(), column_names(frame), flattener)
    return _from_frame(read_frame(frame), flattener)


def _is_sparse_column(dtype: Any) -> bool:
    return (
        is_instance(dtype, "pandas", "SparseDtype")
        and dtype.kind in NUMERIC_KINDS
        and dtype.fill_value == 0
    )


def _from_frame(frame: Frame, flattener: Flattener) -> Batch:
    (rows, given), roles = frame, flattener.roles
    columns: dict[Any, Any] = {k: c for k, c in given.items() if roles.get(k) != NOTHING}
    numeric = in_canonical_order(
        name
        for name, column in columns.items()
        if not isinstance(column, Coded)
        and column.dtype.kind in NUMERIC_KINDS
        and name not in roles
    )
    matrix = np.empty((rows, len(numeric)))
    for place, name in enumerate(numeric):
        matrix[:, place] = columns.pop(name)
    if not columns:
        return _full(numeric, matrix)
    cells = Cells(rows, flattener)
    row_of, place_of = np.indices(matrix.shape).reshape(2, -1)
    cells.add_numbers(numeric, row_of, place_of, matrix.reshape(-1))
    for name, column in columns.items():
        _add_column(cells, name, column)
    return cells.to_batch()


def _add_column(cells: Cells, name: Hashable, column: Array | Coded) -> None:
    if isinstance(column, Coded):
        cells.add_coded(name, *column)
    else:
        # NumPy would turn some dates into numbers.
        values = np.fromiter(column, object) if column.dtype.kind in "mM" else column.astype(object)
        cells.add_objects([name], np.arange(len(column)), np.zeros(len(column), int), values)


def _from_dicts(X: Sequence[Any], flattener: Flattener) -> Batch:
    if not {dict}.issuperset(map(type, X)):
        X = list(X)
        for index, x in enumerate(X):
            with naming_row(index):
                X[index] = as_dict(x)
    keys = list(itertools.chain.from_iterable(X))
    places = dict(zip(dict.fromkeys(keys), itertools.count()))
    cells = Cells(len(X), flattener)
    cells.add_objects(
        list(places),
        np.repeat(np.arange(len(X)), np.fromiter(map(len, X), int)),
        np.fromiter(map(places.__getitem__, keys), int, len(keys)),
        np.fromiter(itertools.chain.from_iterable(map(dict.values, X)), object, len(keys)),
    )
    return cells.to_batch()


def _from_sparse(matrix: Any, names: Sequence[Hashable], flattener: Flattener) -> Batch:
    if matrix.dtype.kind not in NUMERIC_KINDS:
        raise TypeError(f"X holds {matrix.dtype} values; convert it to real numbers")
    matrix = matrix.tocsr(copy=True)
    matrix.sum_duplicates()
    declared = {name: names.index(name) for name in flattener.roles if name in names}
    if not declared and isinstance(names, range):
        used, places = _in_use(matrix.indices)
        batch = Batch(used, matrix.indptr, places, matrix.data)
    else:
        entries, cells = matrix.tocoo(), Cells(matrix.shape[0], flattener)
        plain = ~np.isin(entries.col, list(declared.values()))
        used, places = _in_use(entries.col[plain])
        cells.add_numbers([names[c] for c in used], entries.row[plain], places, entries.data[plain])
        for name, column in declared.items():
            _add_column(cells, name, matrix[:, [column]].toarray()[:, 0])
        batch = cells.to_batch()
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
