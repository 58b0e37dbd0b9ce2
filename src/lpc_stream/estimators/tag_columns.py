"""A tagger's answers to a batch, in the columns that the caller asks for."""

from __future__ import annotations

import collections
from collections.abc import Hashable, Iterable, Sequence, Set
from typing import Any

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.labels import check_label
from lpc_stream.encoding.targets import table_like
from lpc_stream.engine.passes import Chosen


def read_columns(columns: Any) -> list[Hashable] | None:
    """From a list of tags, or from a frame or matrix of them."""
    if columns is None:
        return None
    if len(getattr(columns, "shape", ())) == 2:
        columns = getattr(columns, "columns", range(columns.shape[1]))
    if isinstance(columns, str | bytes | Set) or not isinstance(columns, Iterable):
        raise TypeError(
            f"columns is a {type(columns).__name__}; pass a list of tags, or a frame or matrix "
            "whose columns to copy"
        )
    tags = list(columns)
    for tag in tags:
        check_label(tag)
    for tag, count in collections.Counter(tags).most_common(1):
        if count > 1:
            raise ValueError(f"columns names the tag {tag!r} {count} times")
    return tags


def _places(tags: Sequence[Hashable], columns: Sequence[Hashable]) -> Array:
    """Each tag's column, or −1."""
    place_of = {tag: place for place, tag in enumerate(columns)}
    return np.array([place_of.get(tag, -1) for tag in tags], np.int64)


def chosen_table(
    X: Any, chosen: Chosen, labels: Sequence[Hashable], columns: Sequence[Hashable], sparse: bool
) -> Any:
    places, shape = _places(labels, columns)[chosen.labels], (len(chosen.counts), len(columns))
    cells = np.repeat(np.arange(shape[0]), chosen.counts)[places >= 0], places[places >= 0]
    if sparse:
        from scipy.sparse import csr_array

        return csr_array((np.ones(len(cells[0]), bool), cells), shape)
    values = np.zeros(shape, bool)
    values[cells] = True
    return table_like(X, values, columns)


def probability_table(
    X: Any, values: Array, tags: Sequence[Hashable], columns: Sequence[Hashable] | None
) -> Any:
    if columns is None:
        return table_like(X, values, tags)
    places, arranged = _places(tags, columns), np.zeros((len(values), len(columns)))
    arranged[:, places[places >= 0]] = values[:, places >= 0]
    return table_like(X, arranged, columns)
