"""The user's order of grades, and tree of labels."""

from __future__ import annotations

import numbers
import reprlib
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from typing import Any

from lpc_stream.encoding.labels import check_label


class Order:
    """Grades from the lowest to the highest: as listed, or with no list, numbers."""

    def __init__(self, order: Iterable[Hashable] | None) -> None:
        if isinstance(order, str | bytes | Set | Mapping) or not isinstance(order, Iterable | None):
            raise TypeError(f"order is {reprlib.repr(order)}; pass a list of grades, lowest first")
        self.listed = None if order is None else list(order)
        self._places: dict[Hashable, int] = {}
        for grade in self.listed or ():
            check_label(grade)
            if grade in self._places:
                raise ValueError(f"the grade {grade!r} is in order twice; list it once")
            self._places[grade] = len(self._places)

    def value(self, grade: Any) -> Any:
        """A grade's place in the list, or with no list, the number itself."""
        if self.listed is None:
            if not isinstance(grade, numbers.Real) or grade != grade:
                raise ValueError(
                    f"the grade {grade!r} is not a number; pass order=[lowest, ..., highest]"
                )
            return grade
        if grade not in self._places:
            raise ValueError(f"the grade {grade!r} is not in order, {reprlib.repr(self.listed)}")
        return self._places[grade]

    def ranks(self, grades: Sequence[Hashable]) -> list[int]:
        places = {grade: place for place, grade in enumerate(sorted(grades, key=self.value))}
        return [places[grade] for grade in grades]


class Tree:
    """From `{child: parent}`. A node with no parent, or with None for one, is at the top."""

    def __init__(self, parents: Mapping[Hashable, Hashable]) -> None:
        if not isinstance(parents, Mapping):
            raise TypeError(f"parents is {reprlib.repr(parents)}; pass a dict {{child: parent}}")
        self.parents = dict(parents)
        # Each node's ancestors from the top down, and then the node itself.
        self._paths: dict[Hashable, tuple[Hashable, ...]] = {}
        for child in self.parents:
            check_label(child)
            self._add(child)

    def _add(self, node: Hashable) -> None:
        climbed: dict[Hashable, None] = {}
        while node is not None and node not in self._paths:
            if node in climbed:
                raise ValueError(f"parents has a cycle: {node!r} is its own ancestor")
            climbed[node] = None
            node = self.parents.get(node)
            if node is not None:
                check_label(node)
        path = self._paths.get(node, ())
        for each in reversed(climbed):
            self._paths[each] = path = (*path, each)

    def path(self, node: Hashable) -> tuple[Hashable, ...]:
        if node not in self._paths:
            raise ValueError(f"the label {node!r} is not in parents; add it, with None at the top")
        return self._paths[node]

    def distance(self, first: Hashable, second: Hashable) -> int:
        """In edges. None stands for a root above the top nodes."""
        paths = (() if node is None else self.path(node) for node in (first, second))
        return len(set(next(paths)).symmetric_difference(next(paths)))
