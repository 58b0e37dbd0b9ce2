"""The names of encoded features: how they are built, ordered, sized, shown and stored.

A number keeps the name that the user gave it. Any other feature is named by a tuple that starts
with a private marker, so that it cannot collide with any name of the user's. Categories, words,
pairs and pieces are *terms*. A model holds them *sealed*, with a digest in place of the text.
"""

from __future__ import annotations

import numbers
import re
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any, TypeGuard

import numpy as np

from lpc_stream.encoding.times import TIME_PARTS


class Category:
    """Marks `(Category, key, value)`."""


class Word:
    """Marks `(Word, key, word)`."""


class Pair:
    """Marks `(Pair, key, "one two")`. Before a text's first word stands an empty one."""


class Piece:
    """Marks `(Piece, key, four characters)`, of a word with a space at each end."""


class Element:
    """Marks `(Element, key, index)`, one number of a vector. Alone, it is a bare vector's key."""


class Far:
    """Marks `(Far, key, index)`, the flag of a far value. Outside a vector the index is −1."""


# What a value may turn out to be. The kinds of term are in the order in which they sort. An
# undeclared string that is no number or time is `PROSE` if its key was found to hold text, and else
# `OPEN`: a category for now. `PROSE` is that key's role too.
NUMBER, CATEGORY, PAIR, PIECE, WORD, TEXT, TIME, PROSE, OPEN, NOTHING = range(10)
# The strings that count towards the limit on an example's characters.
WRITTEN = CATEGORY, OPEN, TEXT, PROSE
MARKERS: dict[int, type] = {CATEGORY: Category, PAIR: Pair, PIECE: Piece, WORD: Word}
KINDS = {marker: kind for kind, marker in MARKERS.items()}

_KINDS = {marker: marker.__name__.lower() for marker in (*KINDS, Element, Far)}
_OF_KIND = {kind: marker for marker, kind in _KINDS.items()}

# A dict entry with its slack, a list entry, an int and the header of a str.
ENTRY_BYTES = 160
# A term's places in the lexicon and its share of the captions, with their slack.
TERM_BYTES = 176

# In place of a rare step of a key: a mark that no text has, a digest, and what the step is charged.
SEAL = "\ufdef"
TOKEN = re.compile(SEAL + r"([0-9a-f]{1,15}):([0-9]{1,8})(\+?)")

Derived = tuple[type, Hashable, Any]


def is_derived(name: Hashable) -> TypeGuard[Derived]:
    return type(name) is tuple and len(name) == 3 and name[0] in _KINDS


def is_term(name: Hashable) -> TypeGuard[Derived]:
    return type(name) is tuple and len(name) == 3 and name[0] in KINDS


def is_far(name: Hashable) -> TypeGuard[Derived]:
    return type(name) is tuple and len(name) == 3 and name[0] is Far


def key_of(name: Hashable) -> Hashable:
    return name[1] if is_derived(name) else name


def with_key(name: Hashable, keys: Mapping[Any, Any]) -> Hashable:
    """Under the new key for its own, if there is one."""
    if is_derived(name):
        return name[0], keys.get(name[1], name[1]), name[2]
    return keys.get(name, name)


def far_flag_of(name: Hashable) -> Derived:
    return (Far, *name[1:]) if is_derived(name) else (Far, name, -1)


def kind_of(name: Any) -> int:
    return KINDS.get(name[0], NUMBER) if type(name) is tuple and len(name) == 3 else NUMBER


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
    if is_derived(name):
        # Terms come last, which lets a kernel admit them after the rest.
        return (6, kind_of(name), _sort_key(name[1]), name[2])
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
    base, key = (TERM_BYTES, name[1]) if is_term(name) else (ENTRY_BYTES, name)
    return base + (len(key) if type(key) is str and key.isascii() else content_bytes(key))


def bytes_of_all(names: Collection[Any]) -> int:
    if len(names) > 1 and set(map(type, names)) == {str} and (joined := "".join(names)).isascii():
        return ENTRY_BYTES * len(names) + len(joined)
    return sum(map(bytes_of, names))


def token_of(digest: int, step: str) -> str:
    return f"{SEAL}{digest:x}:{len(step)}{'' if step.isascii() else '+'}"


def content_bytes(name: Hashable) -> int:
    if isinstance(name, str) and SEAL in name:
        tokens, rest = TOKEN.findall(name), TOKEN.sub("", name)
        is_ascii = rest.isascii() and not any(plus for *_, plus in tokens)
        return (len(rest) + sum(int(length) for _, length, _ in tokens)) * (1 if is_ascii else 4)
    if isinstance(name, str):
        return len(name) if name.isascii() else 4 * len(name)
    if isinstance(name, bytes):
        return len(name)
    if isinstance(name, tuple | frozenset):
        return sum(32 + content_bytes(part) for part in name)
    return 0


def describe(name: Hashable) -> str:
    """A term must have its text."""
    text = _describe(name)
    return TOKEN.sub("(a rare key)", text) if SEAL in text else text


def _describe(name: Hashable) -> str:
    if not is_derived(name):
        return str(name)
    marker, key, value = name
    if marker is Element:
        return f"{key}[{value}]"
    if marker is Far:
        return f"{key if value < 0 else f'{key}[{value}]'}: its far value"
    if marker is Category:
        return f"{key}: {'='.join(TIME_PARTS[value])}" if value in TIME_PARTS else f"{key}={value}"
    if marker is Piece:
        before, after = ("…" * (end != " ") for end in (value[:1], value[-1:]))
        return f"{key}: piece {before + value.strip(' ') + after!r}"
    if marker is Pair and value.startswith(" "):
        return f"{key}: starts with {value[1:]!r}"
    return f"{key}: {value!r}"


def export_name(name: Hashable) -> tuple[Any, ...]:
    """A form that refers to nothing in this package."""
    return (_KINDS[name[0]], *name[1:]) if is_derived(name) else ("number", name)


def import_name(stored: tuple[Any, ...]) -> Hashable:
    if stored[0] == "number":
        return stored[1]
    kind, key, value = stored
    if type(value) is not int or not -(2**63) <= value < 2**63:
        raise ValueError(f"a feature is named by a {type(value).__name__} that none can have")
    return _OF_KIND[kind], key, value
