"""The order in which `fit` teaches the rows of a whole data set."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.batch.frames import NUMERIC_KINDS, Coded, Frame
from lpc_stream.learners import AROW, DualPerceptron, Logistic, Perceptron

# Further passes gain little once a model has taken so many steps.
_ENOUGH_STEPS, _MOST_PASSES = 20_000, 8
# Weights are scaled to a mean in this range. Boosting's sum to 1, and a survey's to millions.
_MEAN_WEIGHTS = 1, 4


def gains_from_passes(model: Any) -> bool:
    """Thresholds and blends test themselves on each row, so a second pass would mislead them."""
    learner = getattr(model, "learner", None)
    is_linear = isinstance(learner, AROW | DualPerceptron | Logistic | Perceptron | None)
    return is_linear and not (hasattr(model, "threshold") or getattr(model, "precision", None))


def shuffled_passes(X: Any, weights: Array, repeats: bool) -> Iterator[tuple[Array, Array]]:
    """For each pass, its rows and their weights. Over all passes, a row counts once.

    A row of weight 3 comes three times, as one large step would undo the others.
    """
    mean = weights[weights > 0].mean()
    weights = weights * (np.clip(mean, *_MEAN_WEIGHTS) / mean)
    copies = np.maximum(weights.round(), weights > 0).astype(int)
    rows = _by_content(X, len(weights))
    rows = rows.repeat(copies[rows])
    passes = min(-(-_ENOUGH_STEPS // len(rows)), _MOST_PASSES) if repeats else 1
    random = np.random.default_rng(0)
    for _ in range(passes):
        order = random.permutation(rows)
        yield order, weights[order] / copies[order] / passes


def _by_content(X: Any, rows: int) -> Array:
    """Sorts rows by their numbers, so that the model depends little on how they were listed."""
    keys = np.zeros(rows)
    if sparse.issparse(X):
        entries = X.tocoo()
        np.add.at(keys, entries.row, _terms(entries.data, entries.col))
    elif not isinstance(X, list):
        for place, column in enumerate(X.columns.values() if isinstance(X, Frame) else X.T):
            if not isinstance(column, Coded) and column.dtype.kind in NUMERIC_KINDS:
                keys += _terms(column, place)
    return np.argsort(keys, kind="stable")


def _terms(values: Array, columns: Any) -> Array:
    """Bounded, so that no sum overflows."""
    return np.arctan(np.nan_to_num(values.astype(float))) * np.sin(columns + 1.0)


def count_rows(table: Any) -> int:
    if isinstance(table, Frame):
        return table.rows
    return len(table) if isinstance(table, list) else table.shape[0]


def take(table: Any, rows: Array) -> Any:
    if isinstance(table, Frame):
        columns = {name: take(column, rows) for name, column in table.columns.items()}
        return table._replace(rows=len(rows), columns=columns)
    if isinstance(table, Coded):
        return type(table)(table.distinct, table.indices[rows])
    return [table[row] for row in rows.tolist()] if isinstance(table, list) else table[rows]
