"""The labels and weights of a batch, and its answers in the caller's kind of container."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.batch.errors import naming_row
from lpc_stream.encoding.batch.frames import is_arrow, is_frame, is_pandas, read_column, unwrapped
from lpc_stream.encoding.labels import MAX_WEIGHT, check_weight

# With fewer, Polars is quicker to build a frame column by column.
_MANY_COLUMNS = 32


def read_weights(w: Any, rows: int, name: str = "w") -> Array:
    if type(w) is float or np.ndim(w) == 0:
        return np.full(rows, check_weight(w))
    values = read_column(name, w, rows)
    weights = np.array(values)
    if weights.dtype.kind not in "biuf" or not ((weights >= 0) & (weights <= MAX_WEIGHT)).all():
        for index, weight in enumerate(values):
            with naming_row(index):
                check_weight(weight)
    return weights.astype(np.float64)


def labels_like(X: Any, indices: Array, names: Sequence[Any]) -> Any:
    """A Series for a frame, otherwise an array. Index −1 is None."""
    X, choices = unwrapped(X), np.fromiter([*names, None], object)
    kinds = set(map(type, names))
    if is_frame(X) and not is_pandas(X):
        return _series(X, choices[indices], _are_plain(names))
    if len(kinds) == 1 and np.dtype(kinds.pop()).kind in "biuf" and indices.min(initial=0) >= 0:
        typed = np.array(names)
        # NumPy turns a mix of huge and negative ints into floats.
        if (typed.astype(object) == choices[:-1]).all():
            choices = typed
    return column_like(X, choices[indices])


def column_like(X: Any, values: Array) -> Any:
    """A Series for a frame, otherwise the array itself."""
    if is_pandas(X := unwrapped(X)):
        return sys.modules["pandas"].Series(values, X.index, values.dtype, copy=False)
    return _series(X, values, values.dtype != object) if is_frame(X) else values


def _are_plain(names: Sequence[Any]) -> bool:
    kinds = set(map(type, names))
    return len(kinds) < 2 and kinds <= {bool, int, float, str}


def _series(X: Any, values: Array, are_plain: bool) -> Any:
    """Arrow has no type for Python's objects, so they stay in NumPy's array."""
    if is_arrow(X):
        return sys.modules["pyarrow"].chunked_array([values.tolist()]) if are_plain else values
    polars = sys.modules["polars"]
    return polars.Series(values.tolist(), dtype=None if are_plain else polars.Object)


def rankings_like(X: Any, indices: Array, names: Sequence[Any]) -> Any:
    """A list of labels for each row, or None. Index −1 is no label."""
    rankings = ([names[index] for index in row if index >= 0] or None for row in indices.tolist())
    X, lists = unwrapped(X), np.fromiter(rankings, object, len(indices))
    return _series(X, lists, _are_plain(names)) if is_arrow(X) else column_like(X, lists)


def table_like(X: Any, values: Array, names: Sequence[Any]) -> Any:
    """A frame with a column for each label if X is a frame, otherwise the array itself."""
    if is_pandas(X := unwrapped(X)):
        pandas = sys.modules["pandas"]
        return pandas.DataFrame(
            values, X.index, pandas.Index(names, tupleize_cols=False), copy=False
        )
    if is_frame(X):
        # The others name columns by strings only, and 1 must not collide with "1".
        show = str if len(set(map(str, names))) == len(names) else repr
        return _frame(X, values, list(map(show, names)))
    return values


def _frame(X: Any, values: Array, names: list[str]) -> Any:
    """The library takes all values in one call, as a call for each column would cost more."""
    if is_arrow(X):
        arrow, rows = sys.modules["pyarrow"], len(values)
        whole = arrow.array(values.T.ravel())
        columns = [whole.slice(place * rows, rows) for place in range(len(names))]
        return arrow.Table.from_arrays(columns, names)
    polars = sys.modules["polars"]
    if len(names) < _MANY_COLUMNS or not values.size:
        return polars.DataFrame(dict(zip(names, values.T, strict=True)))
    return polars.Series(np.ascontiguousarray(values)).arr.to_struct(names).struct.unnest()
