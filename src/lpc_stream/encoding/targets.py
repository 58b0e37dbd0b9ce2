"""The labels and weights of a batch, and its answers in the caller's kind of container."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.containers import is_instance, naming_row
from lpc_stream.encoding.labels import MAX_WEIGHT, Labels, check_label, check_weight


def read_column(name: str, column: Any, rows: int) -> list[Any]:
    """One Python value for each row."""
    if isinstance(column, str | bytes | Mapping | Set) or not isinstance(column, Iterable):
        raise TypeError(f"{name} is a {type(column).__name__}; pass one value for each row of X")
    if len(shape := getattr(column, "shape", (rows,))) != 1:
        raise ValueError(f"{name} has shape {shape}; pass one value for each row of X")
    if hasattr(column, "to_list"):
        values = column.to_list()
    elif isinstance(column, np.ndarray) and column.dtype.kind not in "mM":
        values = column.tolist()
    else:
        values = list(column)
    if len(values) != rows:
        raise ValueError(f"X has {rows} rows but {name} has {len(values)} values")
    return values


def read_weights(w: Any, rows: int) -> Array:
    if np.ndim(w) == 0:
        return np.full(rows, check_weight(w))
    values = read_column("w", w, rows)
    weights = np.array(values)
    if weights.dtype.kind not in "biuf" or not ((weights >= 0) & (weights <= MAX_WEIGHT)).all():
        for index, weight in enumerate(values):
            with naming_row(index):
                check_weight(weight)
    return weights.astype(np.float64)


def number_labels(y: list[Any], weights: Array, known: Labels) -> tuple[Array, dict[Any, int]]:
    """Each row's label index, and the new labels in order, each with its first row.

    A row of weight 0 teaches nothing, not even its label, and gets −1.
    """
    try:
        indices = dict.fromkeys(y, -1)
        for label in indices:
            check_label(label)
    except (TypeError, ValueError):
        for index, label in enumerate(y):
            with naming_row(index):
                check_label(label)
        raise
    taught = indices if weights.all() else dict.fromkeys(y[row] for row in np.flatnonzero(weights))
    new = [label for label in taught if label not in known.indices]
    indices.update(known.indices)
    indices.update(zip(new, range(len(known.names), sys.maxsize), strict=False))
    numbered = np.fromiter(map(indices.__getitem__, y), np.int64, len(y))
    numbered[weights == 0] = -1
    firsts = np.searchsorted(np.maximum.accumulate(numbered), [indices[label] for label in new])
    return numbered, dict(zip(new, firsts.tolist(), strict=True))


def labels_like(X: Any, indices: Array, names: Sequence[Any]) -> Any:
    """A Series for a frame, otherwise an array. Index −1 is None."""
    choices = np.fromiter([*names, None], object)
    kinds = set(map(type, names))
    if is_instance(X, "polars", "DataFrame"):
        polars = sys.modules["polars"]
        is_native = len(kinds) < 2 and kinds <= {bool, int, float, str}
        return polars.Series(choices[indices].tolist(), dtype=None if is_native else polars.Object)
    if len(kinds) == 1 and np.dtype(kinds.pop()).kind in "biuf" and indices.min(initial=0) >= 0:
        typed = np.array(names)
        # NumPy turns a mix of huge and negative ints into floats.
        if (typed.astype(object) == choices[:-1]).all():
            choices = typed
    if is_instance(X, "pandas", "DataFrame"):
        return sys.modules["pandas"].Series(choices[indices], X.index, choices.dtype)
    return choices[indices]


def table_like(X: Any, values: Array, names: Sequence[Any]) -> Any:
    """A frame with a column for each label if X is a frame, otherwise the array itself."""
    if is_instance(X, "pandas", "DataFrame"):
        pandas = sys.modules["pandas"]
        return pandas.DataFrame(values, X.index, pandas.Index(names, tupleize_cols=False))
    if is_instance(X, "polars", "DataFrame"):
        # Polars names columns by strings only, and 1 must not collide with "1".
        show = str if len(set(map(str, names))) == len(names) else repr
        return sys.modules["polars"].DataFrame(dict(zip(map(show, names), values.T, strict=True)))
    return values
