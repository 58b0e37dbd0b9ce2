"""The targets of a batch for tagging, and its answers in the caller's kind of container."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.batch import Batch
from lpc_stream.encoding.containers import naming_row, read_batch
from lpc_stream.encoding.features import Features, Flattener
from lpc_stream.encoding.labels import Labels, check_label
from lpc_stream.encoding.names import is_category
from lpc_stream.encoding.tag_targets import read_relevance, read_tags
from lpc_stream.encoding.targets import read_column


def read_tag_batch(Y: Any, rows: int) -> Batch:
    """A matrix with a column for each tag: 1 if relevant, 0 if not, and NaN if unknown."""
    if isinstance(Y, Batch):
        return Y
    if len(getattr(Y, "shape", ())) != 2:
        Y = [_as_numbers(index, y) for index, y in enumerate(read_column("y", Y, rows))]
    try:
        batch = read_batch(Y, Flattener(Features()))
    except (TypeError, ValueError) as error:
        cause = str(error).partition(";")[0].replace("feature", "tag", 1).replace(" X", " y")
        raise type(error)(f"{cause}; y needs a column of bools for each tag") from None
    if batch.rows != rows:
        raise ValueError(f"X has {rows} rows but y has {batch.rows}")

    values = batch.values
    is_wrong = (values != 0) & (values != 1) & ~np.isnan(values)
    if categories := [column for column, name in enumerate(batch.names) if is_category(name)]:
        is_wrong |= np.isin(batch.columns, categories)
    if is_wrong.any():
        index, tag = batch.locate(entry := int(is_wrong.argmax()))
        with naming_row(index):
            read_relevance(*(tag[1:] if is_category(tag) else (tag, float(values[entry]))))
    for tag in batch.names:
        check_label(tag)
    return batch


def _as_numbers(index: int, y: Any) -> Mapping[Hashable, float]:
    with naming_row(index):
        relevant, irrelevant, unknown = read_tags(y)
    listed = dict.fromkeys(irrelevant, 0.0) | dict.fromkeys(unknown, math.nan)
    return listed | dict.fromkeys(relevant, 1.0)


def new_tags(batch: Batch, weights: Array, known: Labels) -> dict[Hashable, int]:
    """The tags that the batch makes relevant for the first time, in order, with their rows."""
    entries = np.flatnonzero(batch.values == 1)
    rows = np.searchsorted(batch.starts, entries, side="right") - 1
    columns = batch.columns[entries] if len(batch.columns) else entries - batch.starts[rows]
    taught = weights[rows] > 0
    rows, columns = rows[taught], columns[taught]
    firsts = np.sort(np.unique(columns, return_index=True)[1])
    tags: Sequence[Hashable] = [batch.names[column] for column in columns[firsts]]
    first_rows = zip(tags, rows[firsts].tolist(), strict=True)
    return {tag: row for tag, row in first_rows if tag not in known.indices}
