"""Building a batch from cells of any Python values."""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.batch.batch import Batch, counted_lengths
from lpc_stream.encoding.batch.frames import Coded
from lpc_stream.encoding.names import (
    NOTHING,
    NUMBER,
    PROSE,
    TEXT,
    TIME,
    in_canonical_order,
    kind_of,
)
from lpc_stream.encoding.records import Unfolding, two_values
from lpc_stream.encoding.text.digests import spans_of
from lpc_stream.encoding.text.rules import to_code_points
from lpc_stream.encoding.text.strings import TOO_LONG, UNREAD, Strings, read_cells
from lpc_stream.encoding.values import (
    LONGEST_TEXT,
    is_vector,
    to_number,
    to_text,
    to_vector,
    too_long,
)
from lpc_stream.encoding.vocabulary.fields import element_names
from lpc_stream.encoding.vocabulary.flattener import Flattener, Lengths, check_lengths
from lpc_stream.messages import format_message


def at_row(index: int, error: Exception) -> Exception:
    """The same error, naming the row, counted from 0. `row` and `cause` are its two parts."""
    named: Any = type(error)(format_message("row {}: {}", index, error))
    named.row, named.cause = index, error
    return named


@contextlib.contextmanager
def naming_row(index: int) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise at_row(index, error) from None


class _Numbers(NamedTuple):
    rows: Array
    columns: Array
    values: Array


class _Strings(NamedTuple):
    rows: Array
    columns: Array
    values: Array
    kinds: Array
    spans: Array
    # Each one's place among the values that the caller gave.
    sources: Array


class Cells:
    """Collects cells, each with its row, and its place in a list of names."""

    def __init__(self, rows: int, flattener: Flattener) -> None:
        self._rows, self._flattener = rows, flattener
        self._columns: dict[Hashable, int] = {}
        self._numbers = [_Numbers(*np.zeros((3, 0), int))]
        self._strings: list[_Strings] = []
        self._points: list[Array] = []
        self._given: list[Array] = []
        self._lengths: Lengths = {}
        self._has_paths = False
        # The limits are on a whole row, whose cells may come one column at a time.
        self._characters = np.zeros(rows)
        self._unfoldings: dict[int, Unfolding] = collections.defaultdict(
            lambda: Unfolding(flattener.roles)
        )

    def add_numbers(self, names: Sequence[Any], rows: Array, places: Array, values: Array) -> None:
        columns = self._number(names)[places]
        if tuple in set(map(type, names)) and (kinds := np.array([*map(kind_of, names)])).any():
            strings = [name[2] if kind else "" for name, kind in zip(names, kinds, strict=True)]
            are_terms = kinds[places] != NUMBER
            term_places, counts = places[are_terms], values[are_terms]
            cells = (
                rows[are_terms],
                columns[are_terms],
                counts,
                kinds[term_places],
                spans_of(strings)[term_places],
            )
            points = to_code_points("".join(strings))
            self._add_strings(
                _Strings(*cells, np.arange(len(term_places))), points, counts.astype(object)
            )
            rows, columns, values = rows[~are_terms], columns[~are_terms], values[~are_terms]
        self._numbers.append(_Numbers(rows, columns, values))

    def add_objects(self, names: Sequence[Any], rows: Array, places: Array, values: Array) -> None:
        roles = np.array([*map(self._flattener.role_of, names)], np.int8)
        read = read_cells(self._flattener.rules, values, roles[places], rows)
        self._add_read(names, rows, places, np.arange(len(values)), read, values)

    def add_coded(self, name: Hashable, distinct: Array, indices: Array) -> None:
        """A column, as each row's index into its distinct values."""
        roles = np.full(len(distinct), NOTHING, np.int8)
        roles[indices] = self._flattener.role_of(name)
        read = read_cells(self._flattener.rules, distinct, roles)
        rows, places = np.arange(self._rows), np.zeros(self._rows, int)
        self._add_read([name], rows, places, np.arange(len(distinct))[indices], read, distinct)

    def _add_read(
        self,
        names: Sequence[Any],
        rows: Array,
        places: Array,
        sources: Array,
        read: Strings,
        given: Array,
    ) -> None:
        """`sources` has each cell's place in `read` and in `given`."""
        kinds = read.kinds.take(sources)
        for cell in np.flatnonzero(kinds == TOO_LONG)[:1]:
            raise at_row(int(rows[cell]), too_long(names[places[cell]]))
        if len(chosen := np.flatnonzero((kinds == NUMBER) | (kinds == TIME))):
            self.add_numbers(names, rows[chosen], places[chosen], read.values[sources[chosen]])
        if len(chosen := np.flatnonzero((kinds > NUMBER) & (kinds < NOTHING))):
            cells = (
                rows[chosen],
                self._number(names)[places[chosen]],
                np.ones(len(chosen)),
                kinds[chosen],
            )
            strings = _Strings(*cells, read.spans.take(sources[chosen], 0), sources[chosen])
            self._add_strings(strings, read.points[: read.used], given)
        if len(chosen := np.flatnonzero(kinds == UNREAD)):
            self._add_unusual(names, rows[chosen], places[chosen], given[sources[chosen]])

    def _add_unusual(self, names: Sequence[Any], rows: Array, places: Array, given: Array) -> None:
        """Python converts these or refuses them."""
        vectors: dict[Hashable, dict[int, Array]] = {}
        paths: dict[Hashable, int] = {}
        converted: list[tuple[int, int, Any]] = []
        roles = self._flattener.roles
        for row, place, cell in zip(rows.tolist(), places.tolist(), given, strict=True):
            try:
                for key, value in self._unfoldings[row].unfold({names[place]: cell}).items():
                    self._has_paths |= key is not names[place]
                    if key not in roles and is_vector(value):
                        vectors.setdefault(key, {})[row] = vector = to_vector(key, value)
                        check_lengths(self._lengths, {key: len(vector)})
                        self._lengths[key] = len(vector)
                        continue
                    if not isinstance(value, str):
                        value = (to_text if key in roles else to_number)(key, value)
                    converted.append((row, paths.setdefault(key, len(paths)), value))
            except (TypeError, ValueError) as error:
                raise at_row(row, error) from None
        if converted:
            its_rows, its_places, plain = zip(*converted, strict=True)
            self.add_objects(
                list(paths), np.array(its_rows), np.array(its_places), np.fromiter(plain, object)
            )
        for key, by_row in vectors.items():
            length, values = self._lengths[key], np.concatenate(list(by_row.values()))
            cells = np.repeat(list(by_row), length), np.tile(np.arange(length), len(by_row))
            self.add_numbers(list(element_names(key, length)), *cells, values)

    def _add_strings(self, strings: _Strings, points: Array, given: Array) -> None:
        self._count_characters(strings)
        strings.spans[:] += sum(map(len, self._points))
        strings.sources[:] += sum(map(len, self._given))
        self._strings.append(strings)
        self._points.append(points)
        self._given.append(given)

    def _number(self, names: Sequence[Hashable]) -> Array:
        columns = self._columns
        return np.array([columns.setdefault(name, len(columns)) for name in names], int)

    def _check_distinct(self) -> None:
        """A path may be another column's name, or come from two columns."""
        cells = [(each.rows, each.columns) for each in self._numbers]
        cells += [(s.rows[s.kinds != TIME], s.columns[s.kinds != TIME]) for s in self._strings]
        places = np.sort(np.concatenate([rows * len(self._columns) + at for rows, at in cells]))
        for place in places[1:][places[1:] == places[:-1]][:1].tolist():
            row, column = divmod(place, len(self._columns))
            raise at_row(row, two_values(list(self._columns)[column]))

    def to_batch(self) -> Batch:
        if self._has_paths:
            self._check_distinct()
        names = in_canonical_order(self._columns)
        ranks = np.argsort(self._number(names))
        rows, columns, values = map(np.concatenate, zip(*self._numbers, strict=True))
        order = np.argsort(rows * len(names) + ranks[columns], kind="stable")
        batch = Batch(names, self._starts(rows), ranks[columns[order]], values[order])
        batch.lengths, batch.texts = self._lengths, self._flattener.texts
        if self._strings:
            cells = _Strings(*map(np.concatenate, zip(*self._strings, strict=True)))
            order = np.argsort(cells.rows, kind="stable")
            strings = Strings(
                size=len(order),
                kinds=cells.kinds.astype(np.int8, copy=False)[order],
                columns=ranks.astype(np.int32)[cells.columns][order],
                values=cells.values.astype(float, copy=False)[order],
                spans=cells.spans.take(order, 0),
                points=np.concatenate(self._points),
            )
            if np.isin(strings.kinds, (TEXT, PROSE)).any():
                self._flattener.rules.load()
            if strings.size:
                given = Coded(np.concatenate(self._given), cells.sources[order])
                batch.add_strings(self._starts(cells.rows), strings, given)
        return batch

    def _count_characters(self, cells: _Strings) -> None:
        lengths = counted_lengths(cells.kinds, cells.spans)
        self._characters += np.bincount(cells.rows, lengths, self._rows)
        for row in np.flatnonzero(self._characters > LONGEST_TEXT)[:1]:
            column = cells.columns[np.argmax(lengths * (cells.rows == row))]
            raise at_row(int(row), too_long(list(self._columns)[column]))

    def _starts(self, rows: Array) -> Array:
        return np.append(0, np.cumsum(np.bincount(rows, minlength=self._rows)))
