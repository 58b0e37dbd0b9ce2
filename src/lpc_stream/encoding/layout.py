"""Inferring from a stream's first rows which features are dense and which sparse."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.names import CATEGORY, NUMBER, PAIR, PIECE, WORD, kind_of
from lpc_stream.encoding.profile.strings import LARGEST_BAG
from lpc_stream.encoding.vocabulary.flattener import FlatRow

# The most features that a full covariance pays for.
NARROW = 100
# It pays for more if they are worth only a few independent ones.
_MOST_CORRELATED, _LOW_RANK = 512, 24
# Words or names that are at most this share of the entries do not decide what kind a model is.
ASIDE = 0.25
# So few features are a table whatever their values.
_FEW = 4
# Places kept in a wide table for columns that arrive later.
_LATE_COLUMNS = 32
# Shares of a table's cells, or of its rows, that are not zero.
_TABLE_DENSITY = 0.15
_COLUMN_FREQUENCY = 0.05
_NUMBER_FREQUENCY = 0.75
# So many words, or columns, in a row on average make a text, or a table beside it.
_FEWEST_WORDS, _FEWEST_COLUMNS = 1.0, 0.5


class Proportions(NamedTuple):
    """How much the parts of a scaled row weigh."""

    constant: float
    # The most that one standardised number may weigh, and all of them together.
    number: float
    numbers: float
    # The length of the sparse block.
    sparse: float = 1.0


TEXT_PROPORTIONS = Proportions(constant=0.1, number=0.2, numbers=0.8)
# A text and its embedding say much the same, so together they must take smaller steps.
EMBEDDED_PROPORTIONS = Proportions(constant=0.06, number=0.1, numbers=0.33, sparse=0.58)


class Layout(NamedTuple):
    """Where a stream's features go.

    kind
        "narrow": a table with every feature dense. "wide": a table with its common features
        dense. "text": words, with only the numbers that accompany most rows dense.
    columns
        The features known to be dense.
    width, rank
        How many numbers a table has, and how many independent ones they are worth; 0 if unknown.
    is_mixed
        Whether it has both a table's columns and text.
    classes
        How many its model has, or 0 if that does not learn classes.
    """

    kind: str
    columns: tuple[Hashable, ...] = ()
    width: int = 0
    rank: float = 0.0
    is_mixed: bool = False
    classes: int = 0

    @property
    def dense_limit(self) -> int:
        """How many features may be dense, those that arrive later included."""
        if self.kind == "text":
            return len(self.columns)
        return max(NARROW, len(self.columns) + _LATE_COLUMNS)

    @property
    def suits_full_covariance(self) -> bool:
        most = _MOST_CORRELATED if 0 < self.rank <= _LOW_RANK else NARROW
        return self.kind != "text" and len(self.columns) <= most


NARROW_TABLE = Layout("narrow")


class FeatureCounts(NamedTuple):
    """What the first rows show of each feature. A zero, an unknown and an absent key are alike.

    Pairs and pieces are left out, so that they do not sway the layout.
    """

    names: list[Hashable]
    uses: Array
    # Whether it has had a value other than 0 or 1.
    has_varied: Array
    # How many independent columns the numbers are worth, or 0 if that is not known.
    rank: float = 0.0

    @classmethod
    def of(cls, rows: Sequence[FlatRow]) -> FeatureCounts:
        entries = [(name, v) for row in rows for name, v in row.items() if abs(v) > 0]
        uses = collections.Counter(name for name, _ in entries)
        names = [name for name in uses if kind_of(name) not in (PAIR, PIECE)]
        varied = {name for name, value in entries if value != 1}
        has_varied = [name in varied and kind_of(name) <= CATEGORY for name in names]
        return cls(
            names, np.array([uses[name] for name in names], float), np.array(has_varied, bool)
        )

    def columns(self, rows: int) -> tuple[Hashable, ...]:
        """The features that are common enough to be a table's."""
        return tuple(self.where(self.uses >= _COLUMN_FREQUENCY * rows))

    def are_numbers(self, rows: int) -> Array:
        return self.has_varied & (self.uses >= _NUMBER_FREQUENCY * rows)

    def only(self, mask: Array) -> FeatureCounts:
        return FeatureCounts(self.where(mask), self.uses[mask], self.has_varied[mask], self.rank)

    def where(self, mask: Array) -> list[Hashable]:
        return list(itertools.compress(self.names, mask.tolist()))


def infer_layout(
    feature_counts: FeatureCounts,
    rows: int,
    flatten: Callable[[], Sequence[FlatRow]],
    has_few_labels: bool = True,
) -> Layout:
    """`flatten` gives the rows themselves, which are seldom needed.

    Beside a text, a table keeps its layout only if the labels are few enough for their pairs.
    """
    kinds = _kinds_of(feature_counts, rows)
    is_word, categories = kinds == WORD, feature_counts.uses[kinds == CATEGORY].sum()
    words, others = feature_counts.uses[is_word].sum(), feature_counts.only(~is_word)
    layout = _without_words(others, categories, rows, flatten)
    if layout.kind == "text" or words < min(_FEWEST_WORDS * rows, ASIDE * others.uses.sum() + 1):
        return layout
    is_mixed = len(layout.columns) <= NARROW and bool(others.uses.sum() >= _FEWEST_COLUMNS * rows)
    if is_mixed and has_few_labels:
        return layout._replace(is_mixed=True)
    numbers = others.where(others.are_numbers(rows))
    return Layout("text", tuple(numbers), is_mixed=is_mixed)


def _without_words(
    feature_counts: FeatureCounts,
    categories: float,
    rows: int,
    flatten: Callable[[], Sequence[FlatRow]],
) -> Layout:
    """Given the uses of all categories. Keys may be words too."""
    names, uses, has_varied, rank = feature_counts
    features, entries, varied = len(names), uses.sum(), int(has_varied.sum())
    is_number = feature_counts.are_numbers(rows)
    is_table = (
        features <= _FEW
        # Each feature's first use is left out: with those, any few rows would look dense.
        or entries - features > _TABLE_DENSITY * (rows - 1) * features
        or 2 * (uses[is_number].sum() + categories) > entries
        # A few columns of measurements, however often they are zero.
        or features <= min(NARROW, 2 * varied)
    )
    if not is_table:
        numbers = feature_counts.where(is_number)
        if numbers and 2 * varied > features:
            numbers = _larger_than_words(numbers, flatten())
        return Layout("text", tuple(numbers))
    if features <= NARROW:
        return Layout("narrow", (), varied, rank)
    return Layout("wide", feature_counts.columns(rows), varied, rank)


def _kinds_of(feature_counts: FeatureCounts, rows: int) -> Array:
    """The categories of large bags count as words."""
    names: list[Any] = feature_counts.names
    if tuple not in set(map(type, names)):
        return np.full(len(names), NUMBER)
    kinds, numbers = np.array([*map(kind_of, names)]), dict[Hashable, int]()
    categories = np.flatnonzero(kinds == CATEGORY)
    if keys := [numbers.setdefault(names[at][1], len(numbers)) for at in categories.tolist()]:
        cells = np.bincount(keys, feature_counts.uses[categories])
        kinds[categories[cells[keys] > LARGEST_BAG * rows]] = WORD
    return kinds


def _larger_than_words(names: list[Hashable], rows: Sequence[FlatRow]) -> list[Hashable]:
    """Among weighted words, as with tf-idf, a common feature with small values is a stop word."""

    def sizes(values: Iterable[float | None]) -> Array:
        found = np.abs(np.array(list(values), float))
        return found[found > 0]

    def median(found: Array) -> float:
        return float(np.median(found)) if len(found) else 0.0

    filled = (found for row in reversed(rows) if len(found := sizes(row.values())))
    word = median(np.concatenate([np.zeros(0), *itertools.islice(filled, 32)]))
    return [name for name in names if median(sizes(row.get(name) for row in rows)) > 2 * word]
