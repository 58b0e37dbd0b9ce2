"""The names of encoded features: how they are built, ordered, sized, shown and stored.

A number keeps the name that the user gave it. A category or a word is named by a tuple that
starts with a private marker, so that it cannot collide with any name of the user's.
"""

from __future__ import annotations

import numbers
from collections.abc import Collection, Hashable, Iterable
from typing import Any, TypeGuard

import numpy as np


class Category:
    """Marks `(Category, feature, value)`."""


class Word:
    """Marks `(Word, feature, word)`."""


_KINDS: dict[type, str] = {Category: "category", Word: "word"}
_MARKERS = {kind: marker for marker, kind in _KINDS.items()}

# A dict entry with its slack, a list entry, an int and the header of a str.
_ENTRY_BYTES = 160


def is_indicator(name: Hashable) -> TypeGuard[tuple[type, Hashable, str]]:
    """Whether this names a category or a word, whose value is 1 or absent."""
    return type(name) is tuple and len(name) == 3 and name[0] in _KINDS


def is_category(name: Hashable) -> TypeGuard[tuple[type, Hashable, str]]:
    return is_indicator(name) and name[0] is Category


def in_canonical_order(names: Iterable[Hashable]) -> list[Hashable]:
    """Sort names of any types, the same way in every process and for all equal names."""
    ordered: list[Any] = list(names)
    kinds = set(map(type, ordered))
    ordered.sort(key=None if kinds in ({str}, {int}) else _sort_key)
    return ordered


def stable_text(name: Hashable) -> str:
    """The same in every process, and for a number or a string whatever its exact type."""
    if isinstance(name, tuple | frozenset):
        parts = name if isinstance(name, tuple) else in_canonical_order(name)
        return f"({','.join(map(stable_text, parts))})"
    return repr(float(name)) if isinstance(name, numbers.Real | np.bool_) else f"'{name}'"


def _sort_key(name: Any) -> tuple[Any, ...]:
    if isinstance(name, str):
        return (1, name)
    if isinstance(name, tuple):
        return (2, [_sort_key(part) for part in name])
    if isinstance(name, frozenset):
        return (3, sorted(_sort_key(part) for part in name))
    if isinstance(name, type):
        return (4, name.__name__)
    if isinstance(name, numbers.Real):
        return (0, name)
    return (5, repr(name))


def bytes_of(name: Hashable) -> int:
    """What a name is charged against the memory ceiling. Equal names are charged the same."""
    if type(name) is str and name.isascii():
        return _ENTRY_BYTES + len(name)
    return _ENTRY_BYTES + _content_bytes(name)


def bytes_of_all(names: Collection[Any]) -> int:
    if set(map(type, names)) == {str} and (joined := "".join(names)).isascii():
        return _ENTRY_BYTES * len(names) + len(joined)
    return sum(map(bytes_of, names))


def _content_bytes(name: Hashable) -> int:
    if isinstance(name, str):
        return len(name) if name.isascii() else 4 * len(name)
    if isinstance(name, bytes):
        return len(name)
    if isinstance(name, tuple | frozenset):
        return sum(32 + _content_bytes(part) for part in name)
    return 0


def describe(name: Hashable) -> str:
    if not is_indicator(name):
        return str(name)
    marker, feature, value = name
    return f"{feature}={value}" if marker is Category else f"{feature}: {value!r}"


def export_name(name: Hashable) -> tuple[Any, ...]:
    """A form that refers to nothing in this package."""
    return (_KINDS[name[0]], *name[1:]) if is_indicator(name) else ("number", name)


def import_name(stored: tuple[Any, ...]) -> Hashable:
    return stored[1] if stored[0] == "number" else (_MARKERS[stored[0]], *stored[1:])
