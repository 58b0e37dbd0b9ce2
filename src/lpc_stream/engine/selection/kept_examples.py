"""A warm-up's examples without their text, and which of their keys hold text.

An undeclared string may yet turn out to be a category or a text, so it is sealed both ways.
"""

from __future__ import annotations

import collections
import itertools
from collections.abc import Container, Hashable, Iterable
from typing import Any, NamedTuple

from lpc_stream.encoding.names import CATEGORY, PAIR, PIECE, WORD, Category, kind_of
from lpc_stream.encoding.text.digests import digests_of, sealed_row
from lpc_stream.encoding.text.prose import is_prose, is_text
from lpc_stream.encoding.text.weighting import LONG_TEXT
from lpc_stream.encoding.values import TextValue
from lpc_stream.encoding.vocabulary.flattener import FlatRow, Flattener

# A key is no text if none of so many first strings is prose.
_FIRST_STRINGS = 8

# For each key of an example that may be text: its string's digest, and whether that is prose.
Cells = dict[Hashable, tuple[int, bool]]


class SealedExample(NamedTuple):
    row: FlatRow
    # The keys that it has both as a category and as text.
    open_keys: Container[Hashable]

    def read(self, texts: Container[Hashable]) -> FlatRow:
        """As if the example itself were read, with these keys for text."""
        if not self.open_keys:
            return self.row
        row = {
            name: value
            for name, value in self.row.items()
            if not (kind := kind_of(name))
            or (key := name[1]) not in self.open_keys  # type: ignore[index]
            or (kind != CATEGORY) == (key in texts)
        }
        if sum(abs(value) for name, value in row.items() if kind_of(name) == WORD) < LONG_TEXT:
            return row
        return {name: value for name, value in row.items() if kind_of(name) not in (PAIR, PIECE)}


def seal(flattener: Flattener, x: Any, cells: Cells, longest: int | None = None) -> SealedExample:
    """Of a string that is a category for now, only `longest` characters are read as text."""
    row = flattener.flatten({k: v for k, v in x.items() if k not in cells} if cells else x)
    for key in cells:
        text = x[key] if key in flattener.texts else x[key][:longest]
        row |= flattener.flatten({key: TextValue(text)}) | {(Category, key, x[key]): 1.0}
    is_zero = flattener.features.absent == "zero"
    return SealedExample(
        sealed_row({n: v for n, v in row.items() if (v if is_zero else v == v)}), cells
    )


class StringColumns:
    """The cells of the examples so far. `add` leaves its effect in one step."""

    def __init__(self) -> None:
        self.examples: list[Cells] = []

    def _by_key(self) -> dict[Hashable, list[tuple[int, bool]]]:
        columns = collections.defaultdict(list)
        for cells in self.examples:
            for key, cell in cells.items():
                columns[key].append(cell)
        return columns

    def add(self, flattener: Flattener, xs: Iterable[Any]) -> None:
        columns, added = self._by_key(), list[Cells]()
        closed = {key for key, cells in columns.items() if _is_closed(key, cells, flattener)}
        for x in xs:
            if not (isinstance(x, dict) and _has_strings(x, closed)):
                added.append({})
                continue
            strings = {k: v for k, v in x.items() if isinstance(v, str) and k not in closed}
            strings = {k: v for k, v in strings.items() if flattener.is_open(k, v)}
            texts = list(strings.values())
            found = zip(digests_of(texts), map(is_prose, texts), strict=True)
            added.append(cells := dict(zip(strings, found, strict=True)))
            for key, cell in cells.items():
                columns[key].append(cell)
                closed |= {key} if _is_closed(key, columns[key], flattener) else set()
        self.examples += added

    def texts(self, before: frozenset[Hashable]) -> frozenset[Hashable]:
        found = set(before)
        for key, cells in self._by_key().items():
            if _may_be_text(cells):
                prose = {digest for digest, is_own_prose in cells if is_own_prose}
                (found.add if is_text(len(prose), len(cells)) else found.discard)(key)
        return frozenset(found)


def _has_strings(x: dict[Any, Any], closed: set[Hashable]) -> bool:
    """Under any key that is not closed. Most examples have none, and this is quick to tell."""
    values = map(x.get, itertools.filterfalse(closed.__contains__, x)) if closed else x.values()
    return any(issubclass(kind, str) for kind in set(map(type, values)))


def _may_be_text(cells: list[tuple[int, bool]]) -> bool:
    return any(prose for _, prose in cells[:_FIRST_STRINGS])


def _is_closed(key: Hashable, cells: list[tuple[int, bool]], flattener: Flattener) -> bool:
    return len(cells) >= _FIRST_STRINGS and not (_may_be_text(cells) or key in flattener.texts)
