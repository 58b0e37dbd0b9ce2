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
from lpc_stream.encoding.batch.cells import Cells, naming_row
from lpc_stream.encoding.batch.frames import (
    NUMERIC_KINDS,
    Categorical,
    Coded,
    Frame,
    column_names,
    is_frame,
    is_instance,
    is_series,
    read_frame,
    unwrapped,
)
from lpc_stream.encoding.batch.header import Header, Matcher
from lpc_stream.encoding.features import Features
from lpc_stream.encoding.names import NOTHING, in_canonical_order
from lpc_stream.encoding.values import LARGEST, looks_numeric
from lpc_stream.encoding.vocabulary.flattener import Flattener, as_dict


def read_batch(X: Any, matcher: Matcher | None = None) -> Batch:
    """Check and encode all of X, under a model's names for its columns.

    Those of an array are otherwise named 0, 1, 2 and so on.
    """
    batch = _read(X, matcher, matcher.flattener if matcher else Flattener(Features()))
    if np.isinf(batch.values).any():
        batch.values = batch.values.clip(-LARGEST, LARGEST)
    return batch


def read_ahead(X: Frame | list[dict[Any, Any]], flattener: Flattener) -> Batch:
    """Of named columns, which need nothing else of a model. So that may be learning meanwhile."""
    return _read(X, None, copy.copy(flattener))


def _read(X: Any, matcher: Matcher | None, flattener: Flattener) -> Batch:
    if isinstance(X, Batch):
        return X
    check_not_texts(X := unwrapped(X))
    if isinstance(X, Sequence) and not isinstance(X, str | bytes | Frame):
        if not X or (hasattr(X[0], "items") and not _are_aligned_series(X)):
            return _from_dicts(X, flattener)
        _check_depth(X)
        X = sys.modules["pandas"].DataFrame(X) if hasattr(X[0], "items") else np.array(X, object)
    if is_frame(X) and not _is_sparse_frame(X):
        X = read_frame(X, matcher.knows if matcher else None)
    if isinstance(X, Frame) and not X.is_ordered:
        return _from_frame(X, flattener)

    given = names_of(X)
    names = matcher.match(given) if matcher else given
    if isinstance(X, Frame | np.ndarray):
        batch = _from_dense(X, names, matcher, flattener)
        if matcher and isinstance(names, range):
            matcher.check_width(len(names), batch.has_number)
        if matcher and isinstance(X, Frame):
            batch.header = Header.of(matcher.header_names(given, names), batch.header.categorical)
    else:
        batch = _from_sparse(X.sparse.to_coo() if is_frame(X) else X, names, flattener)
    batch.width = len(names) if isinstance(names, range) else 0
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


def _from_dense(
    X: Frame | Array, names: Sequence[Hashable], matcher: Matcher | None, flattener: Flattener
) -> Batch:
    if not isinstance(X, Frame):
        is_masked = is_instance(X, "numpy.ma", "MaskedArray")
        X = np.array(X.tolist(), object).reshape(X.shape) if is_masked else np.asarray(X)
        if X.dtype.kind in NUMERIC_KINDS and isinstance(names, range) and not flattener.roles:
            return _full(list(names), X)
        X = Frame(len(X), dict(enumerate(X.T)))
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
    is_pandas = is_instance(frame, "pandas", "DataFrame")
    return bool(is_pandas and len(frame.columns)) and all(map(_is_sparse_column, frame.dtypes))


def _is_sparse_column(dtype: Any) -> bool:
    return (
        is_instance(dtype, "pandas", "SparseDtype")
        and dtype.kind in NUMERIC_KINDS
        and dtype.fill_value == 0
    )


def _from_frame(frame: Frame, flattener: Flattener) -> Batch:
    (rows, given, _), roles = frame, flattener.roles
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
        # NumPy would turn some times into numbers.
        values = np.fromiter(column, object) if column.dtype.kind in "mM" else column.astype(object)
        cells.add_objects([name], np.arange(len(column)), np.zeros(len(column), int), values)


def _from_dicts(X: Sequence[Any], flattener: Flattener) -> Batch:
    if not {dict}.issuperset(map(type, X)):
        X = list(X)
        for index, x in enumerate(X):
            with naming_row(index):
                X[index] = as_dict(x)
    # A key's `__hash__`, or another thread, may change the user's own.
    X = list(map(dict.copy, X))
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
