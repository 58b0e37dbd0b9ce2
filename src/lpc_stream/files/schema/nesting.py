"""A target that is no column: an object of tags, or a path through lists of objects."""

from __future__ import annotations

import collections
from collections.abc import Iterator, Sequence
from typing import Any

from lpc_stream.encoding.records import DEEPEST
from lpc_stream.encoding.vocabulary.objects import parents_of
from lpc_stream.files.errors import refusal, shown
from lpc_stream.files.schema.selectors import listing
from lpc_stream.files.table import Cells, Table
from lpc_stream.messages import flag


class NestedTarget:
    """It adds itself to the table's columns. `sources` are those that it is made from."""

    def __init__(self, table: Table, name: str, root: str | None) -> None:
        self.name, self._root = name, root
        if root is None:
            self.sources = members_of(table.names, name)
            table.sample[name] = [[member] for member in self.sources]
        else:
            self.sources = [root]
            reached = (self._reach(cell) for cell in table.sample[root])
            table.sample[name] = [cell for cell in reached if cell is not None]
        table.names += [name] * (name not in table.names)

    @classmethod
    def find(cls, table: Table, name: Any) -> NestedTarget | None:
        if not isinstance(name, str):
            return None
        # A null object is a column too, but has no value.
        if name in table.names and any(cell is not None for cell in table.sample[name]):
            return None
        if members_of(table.names, name):
            return cls(table, name, None)
        for root in parents_of(name):
            if root in table.names and name in _values_by_path(root, table.sample[root]):
                return cls(table, name, root)
        return None

    def gather(self, cells: Cells) -> None:
        if self._root is None:
            start = len(self.name) + 1
            found = {key[start:]: cells.pop(key) for key in members_of([*cells], self.name)}
            cells.setdefault(self.name, found)
        elif (reached := self._reach(cells.get(self._root))) is not None:
            cells[self.name] = reached

    def _reach(self, cell: Any) -> Any:
        """A list, unless the path leads to one value that is in none."""
        found = [leaf for path, leaf in _leaves(str(self._root), cell) if path == self.name]
        items = [item for leaf in found for item in _items(leaf)]
        is_one = items and list not in map(type, found) and items.count(items[0]) == len(items)
        return items[0] if is_one else items or None


def members_of(names: Sequence[Any], path: str) -> list[str]:
    return [name for name in names if isinstance(name, str) and name.startswith(f"{path}.")]


def holds_objects(cells: Sequence[Any]) -> bool:
    return any(dict in map(type, cell) for cell in cells if isinstance(cell, list))


def offer_paths(name: Any, cells: Sequence[Any]) -> ValueError:
    """Names come before numbers, and a few values before many, but one value is no target."""

    def unlikeness(path: str) -> tuple[bool, bool, int]:
        count = len(set(map(str, values[path])))
        return count < 2, not all(isinstance(value, str) for value in values[path]), count

    values = _values_by_path(str(name), cells)
    best, *others = sorted(values, key=unlikeness) or [str(name)]
    template = "column {} holds lists of objects; name the target within them, as in {}"
    template += "; there are also {}" * bool(others)
    return refusal(template, shown(name), flag("--target", repr(best)), listing(others))


def _values_by_path(root: str, cells: Sequence[Any]) -> dict[str, list[Any]]:
    values: dict[str, list[Any]] = collections.defaultdict(list)
    for path, leaf in _leaves(root, list(cells)):
        values[path] += _items(leaf)
    return values


def _items(leaf: Any) -> list[Any]:
    return leaf if isinstance(leaf, list) else [leaf]


def _leaves(path: str, cell: Any, depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Each value, or list of plain values, with its path."""
    if depth > 2 * DEEPEST:
        raise ValueError(f"is nested deeper than the limit of {DEEPEST} levels")
    if isinstance(cell, dict):
        for key, member in cell.items():
            yield from _leaves(f"{path}.{key}", member, depth + 1)
    elif isinstance(cell, list) and any(isinstance(item, list | dict) for item in cell):
        for item in cell:
            yield from _leaves(path, item, depth + 1)
    elif cell is not None:
        yield path, cell
