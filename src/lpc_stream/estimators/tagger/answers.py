"""A tagger's answers: a dict for an example, and for a batch a column for each tag."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Hashable, Iterable, Sequence, Set
from typing import Any

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.batch.answers import table_like
from lpc_stream.encoding.batch.frames import column_names, is_frame
from lpc_stream.encoding.labels import Labels, check_label
from lpc_stream.engine.batch.passes import Chosen
from lpc_stream.preferences.tags import NEUTRAL


class TagPrediction(dict[Any, bool]):
    """`{tag: bool}`, in which a tag that the model has never seen reads False.

    River's metrics look up every tag of the truth, and compare it with the prediction as a whole.
    """

    # The model's labels, with None for the neutral one, and their logits. River's
    # validation gives a metric only the result of `predict_one`, and ranking metrics need these.
    __slots__ = ("_strengths", "_tags")
    _tags: list[Any]
    _strengths: bytes

    def __missing__(self, tag: Hashable) -> bool:
        return False

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, dict) or isinstance(other, TagPrediction):
            return super().__eq__(other)
        return self.keys() <= other.keys() and all(self[tag] == other[tag] for tag in other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def _scores(self) -> dict[Hashable, float]:
        # A pickle of format 2 has a logit for each key.
        tags, logits = getattr(self, "_tags", self), memoryview(self._strengths).cast("d")
        scores = dict(zip(tags, logits, strict=True))
        for tag in scores.keys() - self.keys():
            del scores[tag]
        return scores


def read_columns(columns: Any, labels: Labels) -> list[Hashable] | None:
    """From a list of tags, or from a frame or matrix of them."""
    if columns is None:
        return None
    if is_frame(columns):
        columns = labels.match_columns(column_names(columns))
    elif len(getattr(columns, "shape", ())) == 2:
        columns = labels.match_columns(range(columns.shape[1]))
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


def _indices(labels: Labels, columns: Sequence[Hashable]) -> Array:
    """Each column's tag. For one that was never relevant, it is the neutral label."""
    return np.fromiter(
        map(labels.indices.get, columns, itertools.repeat(NEUTRAL)), int, len(columns)
    )


def chosen_table(
    X: Any, chosen: Chosen, labels: Labels, columns: Sequence[Hashable], sparse: bool
) -> Any:
    shape, tags = (len(chosen.counts), len(labels.names)), chosen.labels
    rows, indices = np.arange(shape[0]).repeat(chosen.counts), _indices(labels, columns)
    if labels.merged:
        firsts = np.arange(shape[1])
        firsts[list(labels.merged)] = list(labels.merged.values())
        tags = firsts[tags]
    if sparse:
        from scipy.sparse import csr_array

        return csr_array((np.ones(len(rows), bool), (rows, tags)), shape)[
            :, indices
        ].sorted_indices()
    # Place 0 takes the tags that have no column. Two columns may be names of one tag.
    places, values = np.zeros(shape[1], int), np.zeros((shape[0], 1 + len(indices)), bool)
    places[indices] = np.arange(1, 1 + len(indices))
    values[rows, places[tags]] = True
    return table_like(X, values.take(places[indices], axis=1), columns)
