"""A record as a dict of one level, whose values are numbers, strings and vectors.

The members of an object are named by dotted paths. A list of strings becomes the names of its
categories, and a list of objects the pool of their members.
"""

from __future__ import annotations

import collections
import datetime
import enum
import math
import reprlib
import uuid
from collections.abc import Hashable, Mapping, Set
from typing import Any

import numpy as np

from lpc_stream.encoding.names import CATEGORY, NOTHING, NUMBER, TEXT, Category, is_term
from lpc_stream.encoding.text.prose import is_prose
from lpc_stream.encoding.times import time_of
from lpc_stream.encoding.values import (
    LONGEST_TEXT,
    LONGEST_VECTOR,
    NUMBER_LIKE,
    NUMBER_TYPES,
    CategoryValue,
    TextValue,
    is_missing,
    is_vector,
    to_number,
    to_text,
    to_vector,
    too_long,
)

DEEPEST = 32
# Of the values within a record's objects and lists; and of the characters in all their paths.
_MOST_VALUES, _LONGEST_PATHS = LONGEST_VECTOR, 16_000_000
# Past so many values, the rest are counted before they are unfolded.
_MANY_VALUES = 4096
# A string up to this length may be a number or a time, which is not counted as text.
_SHORT = 64
_PLAIN = frozenset({*NUMBER_TYPES, str, CategoryValue, TextValue, type(None)})

Roles = Mapping[Hashable, int]


def unfolded(x: dict[Any, Any], roles: Roles) -> dict[Any, Any]:
    """`roles` has what `Features` declares. A dict that is flat already is given back."""
    return x if _PLAIN.issuperset(map(type, x.values())) else Unfolding(roles).unfold(x)


def plain(value: Any) -> Any:
    """As JSON would have it: a time in ISO 8601, a duration in seconds, a UUID as its text."""
    if type(value) in _PLAIN:
        return value
    if hasattr(value, "as_py"):
        value = value.as_py()
    if isinstance(value, np.datetime64 | np.timedelta64):
        return _from_numpy(value)
    if is_missing(value):
        return None
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, datetime.time):
        return 3600.0 * value.hour + 60 * value.minute + value.second
    if isinstance(value, enum.Enum) and not isinstance(value, str | int | float):
        return CategoryValue(value.value if isinstance(value.value, str) else value.name)
    return CategoryValue(value) if isinstance(value, uuid.UUID) else value


def _from_numpy(value: Any) -> Any:
    if np.isnat(value):
        return None
    if isinstance(value, np.datetime64):
        return str(value.astype("datetime64[s]"))
    return float(value.astype("timedelta64[us]").astype(np.int64)) / 1e6


def _items_of(value: Any) -> list[Any] | None:
    """Of a list, or of whatever else holds several values. None for an array of numbers."""
    if isinstance(value, list | tuple | Set):
        return list(value)
    is_listed = is_vector(value) and np.asarray(value).dtype.kind in "OUTMm"
    return list(value) if is_listed or (is_vector(value) and not len(value)) else None


def _least_values(
    path: Hashable, value: Any, ignored: list[Hashable], known: dict[Any, int], depth: int = 0
) -> int:
    """At least how many nested values it has. One that is shared is gone through only once."""
    if not isinstance(value, dict | list | tuple) or path in ignored or depth > DEEPEST:
        return 0
    ignored = ignored and [key for key in ignored if str(key).startswith(f"{path}.")]
    if (mark := (id(value), path if ignored else None)) not in known:
        known[mark], count, is_dict = 0, len(value), isinstance(value, dict)
        for key, item in list(value.items()) if isinstance(value, dict) else enumerate(value):
            if count > _MOST_VALUES:
                break
            if not (is_dict and _is_numbers(item)):
                inner = f"{path}.{key}" if ignored and is_dict else path
                count += _least_values(inner, item, ignored, known, depth + 1)
        known[mark] = count
    return known[mark]


def _is_numbers(value: Any) -> bool:
    """Such a vector counts as one value, unless it is pooled with others."""
    return type(value) is list and len(value) > 0 and NUMBER_TYPES.issuperset(map(type, value))


class Unfolding:
    """One example, which may come in parts. It is refused as soon as it passes a limit."""

    def __init__(self, roles: Roles) -> None:
        self._roles = roles
        self._values = self._path_characters = self._bag_characters = self._characters = 0

    def unfold(self, x: dict[Any, Any]) -> dict[Any, Any]:
        flat: dict[Any, Any] = {}
        self._open, self._uncounted, self._earlier = [id(x)], list(x.items()), self._values
        self._pools = 0
        for key, value in self._uncounted:
            self.add(flat, key, value, NUMBER)
        return flat

    def add(self, flat: dict[Any, Any], path: Hashable, value: Any, inherited: int) -> None:
        """What is declared of an object holds for its members too."""
        role = self._roles.get(path, inherited)
        if role == NOTHING:
            return
        value = plain(value)
        if type(value) not in _PLAIN and isinstance(value, Mapping):
            self._enter(path, value, len(value))
            for key, item in list(value.items()):
                self._path_characters += len(inner := f"{path}.{key}")
                if self._path_characters > _LONGEST_PATHS:
                    raise _too_many(path)
                self.add(flat, inner, item, role)
            self._open.pop()
        elif type(value) not in _PLAIN and (items := self._listed(value, role)) is not None:
            self._enter(path, value, len(items))
            self._add_list(flat, path, items, role, is_ordered=not isinstance(value, Set))
            self._open.pop()
        else:
            if isinstance(value, str) and len(value) > _SHORT:
                self._count_characters(path, [value])
            elif self._pools and type(value) not in _PLAIN and is_vector(value):
                self._count_values(path, len(value))
            if role != NUMBER and path not in self._roles:
                value = (TextValue if role == TEXT else CategoryValue)(to_text(path, value))
            _put(flat, path, value)

    def _listed(self, value: Any, role: int) -> list[Any] | None:
        """None if it is no list, or plainly a vector."""
        if role != NUMBER and is_vector(value):
            return list(value)
        return None if _is_numbers(value) else _items_of(value)

    def _enter(self, path: Hashable, container: Any, size: int) -> None:
        if id(container) in self._open:
            raise _refusal(path, "contains itself; pass a record without cycles")
        if len(self._open) > DEEPEST:
            raise _refusal(path, f"is nested deeper than the limit of {DEEPEST} levels")
        self._count_values(path, size)
        self._open.append(id(container))

    def _count_values(self, path: Hashable, size: int) -> None:
        self._values += size
        if self._values > _MOST_VALUES:
            raise _too_many(path)
        if self._values > _MANY_VALUES and self._uncounted:
            ignored = [key for key, role in self._roles.items() if role == NOTHING]
            count, known = self._earlier, dict[Any, int]()
            for key, value in self._uncounted:
                count += 0 if _is_numbers(value) else _least_values(key, value, ignored, known)
                if count > _MOST_VALUES:
                    raise _too_many(key)
            self._uncounted = []

    def _count_characters(self, path: Hashable, items: list[Any]) -> None:
        """Before strings are copied or joined."""
        self._characters += sum(len(item) for item in items if isinstance(item, str))
        if self._characters > LONGEST_TEXT:
            raise too_long(path)

    def _add_list(
        self, flat: dict[Any, Any], path: Hashable, items: list[Any], role: int, is_ordered: bool
    ) -> None:
        items = list(map(plain, items))
        known = [item for item in items if not is_missing(item)]
        if not known:
            _put(flat, path, None)
        elif any(isinstance(item, Mapping | Set) or is_vector(item) for item in known):
            members = collections.defaultdict(list)
            self._pools += 1
            for item in known:
                unfolded_item: dict[Any, Any] = {}
                self.add(unfolded_item, path, item, role)
                for name, value in unfolded_item.items():
                    members[name].append(value)
            self._pools -= 1
            for name, values in members.items():
                self._pool(flat, name, values)
        elif role == TEXT:
            self._count_characters(path, known)
            words = [to_text(path, item) for item in known]
            _put(flat, path, TextValue(" ".join(words if is_ordered else sorted(words))))
        elif role == NUMBER and is_ordered and all(isinstance(i, NUMBER_LIKE) for i in known):
            _put(flat, path, items)
        else:
            self._add_bag(flat, path, known)

    def _add_bag(self, flat: dict[Any, Any], path: Hashable, items: list[Any]) -> None:
        for text in filter(None, (to_text(path, item) for item in items)):
            flat[Category, path, text] = 1.0
            self._bag_characters += len(text)
            if self._bag_characters > LONGEST_TEXT:
                raise too_long(path)

    def _pool(self, flat: dict[Any, Any], name: Hashable, values: list[Any]) -> None:
        """Numbers add up, texts are joined, the latest time stands, and categories make a bag."""
        if is_term(name):
            flat[name] = 1.0
            return
        kinds: dict[str, list[Any]] = collections.defaultdict(list)
        for value in values:
            kinds[_kind_in_pool(name, value, self._roles.get(name, NUMBER))].append(value)
        self._add_bag(flat, name, kinds.pop("category", []))
        has_unknown = kinds.pop("unknown", None)
        if len(kinds) > 1 or "text" in kinds:
            texts = (to_text(name, value) for each in kinds.values() for value in each)
            _put(flat, name, TextValue(" ".join(texts)))
        elif "time" in kinds:
            _put(flat, name, max(kinds["time"], key=lambda text: time_of(text) or ()))
        elif "vector" in kinds:
            vectors = [to_vector(name, value) for value in kinds["vector"]]
            if len(set(map(len, vectors))) > 1:
                raise ValueError(f"feature {name!r} has vectors of different lengths in one list")
            _put(flat, name, np.sum(vectors, axis=0))
        elif "number" in kinds:
            _put(flat, name, sum(sorted(to_number(name, v) or 0.0 for v in kinds["number"])))
        elif has_unknown:
            _put(flat, name, None)


def _kind_in_pool(name: Hashable, value: Any, role: int) -> str:
    if role == TEXT or type(value) is TextValue:
        return "text"
    if role == CATEGORY or type(value) is CategoryValue:
        return "category"
    if is_vector(value):
        return "vector"
    if (number := to_number(name, value)) is not None:
        return "unknown" if math.isnan(number) else "number"
    return "time" if time_of(value) else "text" if is_prose(value) else "category"


def _put(flat: dict[Any, Any], path: Hashable, value: Any) -> None:
    if path in flat:
        raise two_values(path)
    flat[path] = value


def two_values(path: Hashable) -> ValueError:
    return _refusal(path, "is both a key and a nested path; rename one")


def _too_many(path: Hashable) -> ValueError:
    return _refusal(
        path,
        f"takes the example over the limit of {_MOST_VALUES:,} nested values, with paths of "
        f"{_LONGEST_PATHS:,} characters in all; leave some out",
    )


def _refusal(path: Hashable, cause: str) -> ValueError:
    return ValueError(f"feature {reprlib.repr(path)} {cause}")
