"""Judging from a stream's first rows which features are dense and which sparse."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.flattener import FlatRow
from lpc_stream.encoding.names import CATEGORY, PAIR, PIECE, form_of, in_canonical_order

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


class Census(NamedTuple):
    """What the first rows show of each feature. A zero, an unknown and an absent key are alike.

    Pairs and pieces are left out, so that they do not sway the layout.
    """

    names: list[Hashable]
    uses: Array
    # Whether it has had a value other than 0 or 1.
    has_varied: Array

    @classmethod
    def of(cls, row: FlatRow) -> Census:
        values = np.fromiter(row.values(), float, len(row))
        forms = np.fromiter(map(form_of, row), int, len(row))
        present = (np.abs(values) > 0) & (forms != PAIR) & (forms != PIECE)
        names = list(itertools.compress(row, present.tolist()))
        return cls(names, np.ones(len(names)), ((values != 1) & (forms <= CATEGORY))[present])

    def where(self, mask: Array) -> list[Hashable]:
        return list(itertools.compress(self.names, mask.tolist()))


def judge_layout(census: Census, rows: int, flatten: Callable[[], Sequence[FlatRow]]) -> Layout:
    """`flatten` gives the rows themselves, which are seldom needed."""
    names, uses, has_varied = census
    features, entries, varied = len(names), uses.sum(), int(has_varied.sum())
    is_number = has_varied & (uses >= _NUMBER_FREQUENCY * rows)
    is_table = (
        features <= _FEW
        # Each feature's first use is left out: with those, any few rows would look dense.
        or entries - features > _TABLE_DENSITY * (rows - 1) * features
        or 2 * (uses[is_number].sum() + _category_uses(census)) > entries
        # A few columns of measurements, however often they are zero.
        or features <= min(NARROW, 2 * varied)
    )
    if not is_table:
        numbers = census.where(is_number)
        if numbers and 2 * varied > features:
            numbers = _larger_than_words(numbers, flatten())
        return Layout("text", tuple(in_canonical_order(numbers)))
    if features <= NARROW:
        return NARROW_TABLE
    common = census.where(uses >= _COLUMN_FREQUENCY * rows)
    return Layout("wide", tuple(in_canonical_order(common)))


def _category_uses(census: Census) -> float:
    if tuple not in set(map(type, census.names)):
        return 0
    return census.uses[[form_of(name) == CATEGORY for name in census.names]].sum()


def _larger_than_words(names: list[Hashable], rows: Sequence[FlatRow]) -> list[Hashable]:
    """Among weighted words, as with tf-idf, a common feature with small values is a stop word."""

    def sizes(values: Iterable[float | None]) -> Array:
        found = np.abs(np.array(list(values), float))
        return found[found > 0]

    filled = (found for row in reversed(rows) if len(found := sizes(row.values())))
    word = np.median(np.concatenate(list(itertools.islice(filled, 32))))
    return [name for name in names if np.median(sizes(row.get(name) for row in rows)) > 2 * word]
