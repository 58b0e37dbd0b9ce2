"""Judging from a stream's first rows which features are dense and which sparse."""

from __future__ import annotations

import collections
import statistics
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from lpc_stream.encoding.features import FlatRow
from lpc_stream.encoding.names import in_canonical_order, is_category

# The most features that a full covariance pays for.
NARROW = 100
# So few features are a table whatever their values.
_FEW = 4
# Places kept in a wide table for columns that arrive later.
_LATE_COLUMNS = 32
# Shares of a table's cells, or of its rows, that are not zero.
_TABLE_DENSITY = 0.15
_COLUMN_FREQUENCY = 0.05
_NUMBER_FREQUENCY = 0.75


class Proportions(NamedTuple):
    """How much the parts of a scaled row weigh, where its sparse block has length 1."""

    constant: float
    # The most that one standardised number may weigh, and all of them together.
    number: float
    numbers: float


class Layout(NamedTuple):
    """Where a stream's features go.

    kind
        "narrow": a table with every feature dense. "wide": a table with its common features
        dense. "text": words, with only the numbers that accompany most rows dense.
    columns
        The features known to be dense, in canonical order.
    """

    kind: str
    columns: tuple[Hashable, ...] = ()

    @property
    def dense_limit(self) -> int:
        """How many features may be dense, those that arrive later included."""
        if self.kind == "text":
            return len(self.columns)
        return max(NARROW, len(self.columns) + _LATE_COLUMNS)


NARROW_TABLE = Layout("narrow")


def is_plainly_narrow(rows: int, features: int, entries: int) -> bool:
    """A shortcut that spares most tables a call of `judge_layout`."""
    return features <= NARROW and _is_dense(rows, features, entries)


def _is_dense(rows: int, features: int, entries: int) -> bool:
    # Each feature's first use is left out: with those, any few rows would look dense.
    return features <= _FEW or entries - features > _TABLE_DENSITY * (rows - 1) * features


def judge_layout(rows: Sequence[FlatRow]) -> Layout:
    """Only values count: a zero, an unknown and an absent key all look the same here."""
    uses: collections.Counter[Hashable] = collections.Counter()
    varied: set[Hashable] = set()
    for row in rows:
        present = [name for name, value in row.items() if abs(value) > 0]
        uses.update(present)
        varied.update([name for name in present if row[name] != 1])
    entries = uses.total()
    numbers = [name for name in varied if uses[name] >= _NUMBER_FREQUENCY * len(rows)]
    categories = [name for name in uses if is_category(name)]
    is_table = (
        _is_dense(len(rows), len(uses), entries)
        or 2 * sum(uses[name] for name in numbers + categories) > entries
        # A few columns of measurements, however often they are zero.
        or len(uses) <= min(NARROW, 2 * len(varied))
    )
    if not is_table:
        if 2 * len(varied) > len(uses):
            numbers = _larger_than_words(numbers, rows)
        return Layout("text", tuple(in_canonical_order(numbers)))
    if len(uses) <= NARROW:
        return NARROW_TABLE
    common = (name for name, count in uses.items() if count >= _COLUMN_FREQUENCY * len(rows))
    return Layout("wide", tuple(in_canonical_order(common)))


def _larger_than_words(names: list[Hashable], rows: Sequence[FlatRow]) -> list[Hashable]:
    """Among weighted words, as with tf-idf, a common feature with small values is a stop word."""

    def median_size(values: Iterable[float]) -> float:
        return statistics.median(abs(value) for value in values if abs(value) > 0)

    filled = [row for row in rows if any(abs(value) > 0 for value in row.values())]
    word = median_size(value for row in filled[-32:] for value in row.values())
    return [name for name in names if median_size(row.get(name, 0) for row in rows) > 2 * word]
