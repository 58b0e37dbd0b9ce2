"""Examples as names and numbers in Python: to check them, to store them, and to show them."""

from __future__ import annotations

import collections
import copy
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from lpc_stream.compiled.jit import helper
from lpc_stream.encoding.features import Features
from lpc_stream.encoding.names import (
    CATEGORY,
    NOTHING,
    NUMBER,
    PROSE,
    TEXT,
    WORD,
    Category,
    Element,
    kind_of,
)
from lpc_stream.encoding.numeric_dict import NumericDict
from lpc_stream.encoding.records import unfolded
from lpc_stream.encoding.text.digests import spans_of
from lpc_stream.encoding.text.rules import PROFILE, TextRules, rules_for, term_names, to_code_points
from lpc_stream.encoding.text.strings import Strings
from lpc_stream.encoding.text.terms import Terms, room_for
from lpc_stream.encoding.times import seconds_of, time_of
from lpc_stream.encoding.values import (
    LONGEST_TEXT,
    CategoryValue,
    TextValue,
    is_vector,
    to_number,
    to_text,
    to_vector,
    too_long,
)
from lpc_stream.encoding.vocabulary.fields import element_names

# Encoded names and their values, each finite or NaN for unknown. A term of text has its count.
FlatRow = dict[Hashable, float]
# Of the vectors under some keys.
Lengths = dict[Hashable, int]

_ROLE_OF_TYPE: dict[type, int] = {CategoryValue: CATEGORY, TextValue: TEXT}


def as_dict(x: Any) -> dict[Any, Any]:
    if not hasattr(x, "items"):
        raise TypeError(
            f"x is a {type(x).__name__}; pass a dict of feature names and values, "
            "or one row of numbers"
        )
    return x if type(x) is dict else x.in_full() if isinstance(x, NumericDict) else dict(x.items())


def check_lengths(known: Lengths, given: Lengths) -> None:
    for key, length in given.items():
        if length != (known.get(key) or length):
            subject = "x" if key is Element else f"feature {key!r}"
            advice = "" if key is Element else ", or if they are ids, declare it categorical"
            raise ValueError(
                f"{subject} has {length:,} numbers, but earlier ones had {known[key]:,}; give "
                "every vector the same length" + advice
            )


def one_number_error(key: Hashable) -> ValueError:
    return ValueError(
        f"feature {key!r} is a vector in one example and a single number in another; give every "
        "vector the same length, or None if it is unknown"
    )


class Flattener:
    """Reads examples as a `Features` says, and gives the errors for those that cannot be read."""

    def __init__(self, features: Features, splitting: str = PROFILE) -> None:
        self.features, self.rules = features, rules_for(splitting, features.ngrams)
        declared = {TEXT: features.text, CATEGORY: features.categorical, NOTHING: features.ignore}
        self.roles = {key: role for role, keys in declared.items() for key in keys}
        # What the stream has shown: the keys of text and of ids.
        self.texts: frozenset[Hashable] = frozenset()
        self.ids: frozenset[Hashable] = frozenset()

    def all_roles(self) -> dict[Hashable, int]:
        """Those that were declared, and those that the stream has shown."""
        return dict.fromkeys(self.texts, PROSE) | self.roles

    def with_texts(self, keys: frozenset[Hashable]) -> Flattener:
        twin = copy.copy(self)
        twin.texts = keys
        return twin

    def unfolded(self, x: Any) -> dict[Any, Any]:
        return unfolded(as_dict(x), self.roles)

    def is_open(self, key: Hashable, value: Any) -> bool:
        """Whether it is a string that is text or a category by what the key's others are."""
        is_free = isinstance(value, str) and type(value) not in _ROLE_OF_TYPE and self.rules.infers
        return (
            is_free
            and key not in self.roles
            and to_number(key, value) is None
            and not time_of(value, self.rules.profiles)
            and not (self.rules.profiles and seconds_of(value) is not None)
        )

    def with_categorical(self, keys: Iterable[Hashable]) -> Flattener:
        """A twin for which these keys hold categories, unless `Features` says otherwise."""
        twin = copy.copy(self)
        twin.roles = dict.fromkeys(keys, CATEGORY) | self.roles
        return twin

    def flatten(self, x: Mapping[Any, Any] | Any, lengths: Lengths | None = None) -> FlatRow:
        """The lengths of its vectors go into `lengths`."""
        lengths = {} if lengths is None else lengths
        if not hasattr(x, "items") and is_vector(x):
            x = dict(enumerate(to_vector(Element, x).tolist()))
            lengths[Element] = len(x)
        row: FlatRow = {}
        texts, roles, characters = {}, self.roles, 0
        rules: Any = self.rules
        for key, value in self.unfolded(x).items():
            # Only finite floats give 0.
            if type(value) is float and value - value == 0 and key not in roles:
                row[key] = value
                continue
            role = roles.get(key) or _ROLE_OF_TYPE.get(type(value), NUMBER)
            if role != NOTHING and isinstance(value, str) and len(value) > LONGEST_TEXT:
                raise too_long(key)
            is_free = role == NUMBER and rules.infers and isinstance(value, str)
            if is_free and rules.profiles and (seconds := seconds_of(value)) is not None:
                row[key] = seconds
            elif is_free and (time := time_of(value, rules.profiles)):
                row[key], row[Category, key, time[1]], row[Category, key, time[2]] = (
                    time[0],
                    1.0,
                    1.0,
                )
            elif role == TEXT or (is_free and key in self.texts and self.is_open(key, value)):
                texts[key] = rules.fold(rules.normalise(to_text(key, value)))
                characters += len(texts[key])
            elif role == NUMBER and is_vector(value):
                vector = to_vector(key, value).tolist()
                lengths[key] = len(vector)
                row.update(zip(element_names(key, len(vector)), vector, strict=True))
            elif role == NUMBER and (number := to_number(key, value)) is not None:
                row[key] = number
            elif role != NOTHING and (category := to_text(key, value)):
                row[Category, key, category] = 1.0
                characters += len(category)
            if characters > LONGEST_TEXT:
                raise too_long(key)
        if any(texts.values()):
            self._add_texts(row, texts)
        return row

    def simplified(self, x: Any) -> dict[Any, Any]:
        """With only what every kernel can read. Strings stay, as their roles may yet change."""
        if not isinstance(x, dict):
            return self.flatten(x)
        flat = self.unfolded(x)
        strings = {k: v for k, v in flat.items() if isinstance(v, str)}
        rest = self.flatten({key: value for key, value in flat.items() if key not in strings})
        return rest | {k: v for k, v in strings.items() if self.roles.get(k) != NOTHING}

    def _add_texts(self, row: FlatRow, texts: dict[Hashable, str]) -> None:
        """They are normalised and folded."""
        rules, folded = self.rules, list(texts.values())
        rules.load()
        strings = Strings.of_example(len(texts), 0)
        strings.points, strings.spans = to_code_points("".join(folded)), spans_of(folded)
        strings.kinds[:] = TEXT
        terms = Terms(room_for(len(texts), len(strings.points)))
        terms.words = sum(abs(v) for name, v in row.items() if kind_of(name) == WORD and v == v)
        _collect(terms, rules, strings, len(texts))

        found = slice(terms.size)
        keys = list(map(list(texts).__getitem__, terms.fields[found].tolist()))
        names = term_names(terms.kinds[found], keys, terms.spans[found], terms.points)
        for name, count in collections.Counter(names).items():
            row[name] = row.get(name, 0.0) + count if rules.is_weighted else 1.0


@helper
def _collect(terms: Terms, rules: TextRules, strings: Strings, count: int) -> None:
    terms.collect(rules, strings, 0, count)
