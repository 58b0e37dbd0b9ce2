"""The user's description of the input, and the flat rows that it turns examples into."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from lpc_stream.encoding.names import Category, Word, in_canonical_order
from lpc_stream.encoding.numeric_dict import NumericDict
from lpc_stream.encoding.values import CategoryValue, TextValue, to_number, to_text, to_words
from lpc_stream.settings import Settings, check_choice

# Encoded names and their values, each finite or NaN for unknown.
FlatRow = dict[Hashable, float]

_OWN_ROLES: dict[type, str] = {CategoryValue: "categorical", TextValue: "text"}


class Features(Settings):
    """How to read the input, where its values alone do not tell.

    Parameters
    ----------
    text
        Features that hold free text. Each distinct word, in lower case, becomes a feature.
    categorical
        Features whose values are categories even when they look like numbers.
    ignore
        Features to leave out, whatever they hold.
    absent
        What a missing key means: `"zero"`, as in River, or `"unknown"`.
    scale
        Whether the model scales its input. Turn it off only for input that is scaled already.

    Examples
    --------
    >>> from lpc_stream import Features, PairwiseClassifier
    >>> model = PairwiseClassifier(features=Features(text=["body"], ignore=["id"]))
    >>> model.learn_one({"id": 1, "body": "My card was declined"}, "cards")
    >>> model.learn_one({"id": 2, "body": "Where is my parcel?"}, "delivery")
    >>> model.predict_one({"id": 3, "body": "Parcel is late"})
    'delivery'
    """

    def __init__(
        self,
        *,
        text: Iterable[Hashable] | None = None,
        categorical: Iterable[Hashable] | None = None,
        ignore: Iterable[Hashable] | None = None,
        absent: str = "zero",
        scale: bool = True,
    ) -> None:
        check_choice("absent", absent, "zero", "unknown")
        check_choice("scale", scale, True, False)
        self.text = _name_list("text", text)
        self.categorical = _name_list("categorical", categorical)
        self.ignore = _name_list("ignore", ignore)
        self.absent = absent
        self.scale = scale
        for first, second in itertools.combinations(("text", "categorical", "ignore"), 2):
            for name in getattr(self, first):
                if name in getattr(self, second):
                    raise ValueError(f"feature {name!r} is in both {first} and {second}; keep one")


def _name_list(argument: str, names: Iterable[Hashable] | None) -> list[Hashable]:
    if names is None:
        return []
    if isinstance(names, str | bytes) or not isinstance(names, Iterable):
        raise TypeError(f"{argument} is {names!r}; pass a list of names: {argument}=[{names!r}]")
    return in_canonical_order(names) if isinstance(names, set | frozenset) else list(names)


class Flattener:
    """Checks examples and turns them into flat rows, as a `Features` says."""

    def __init__(self, features: Features) -> None:
        self.roles = {
            name: role
            for role in ("text", "categorical", "ignore")
            for name in getattr(features, role)
        }

    def flatten(self, x: Mapping[Any, Any]) -> FlatRow:
        if not hasattr(x, "items"):
            raise TypeError(
                f"x is a {type(x).__name__}; pass a dict of feature names and values, "
                "or use a batch method for arrays"
            )
        roles = self.roles
        if isinstance(x, NumericDict):
            x = x.in_full()
        row: FlatRow = {}
        for feature, value in x.items():
            # Only finite floats give 0.
            if type(value) is float and value - value == 0 and feature not in roles:
                row[feature] = value
            else:
                self.add(row, feature, value)
        return row

    def add(self, row: FlatRow, feature: Hashable, value: Any) -> None:
        """Put one raw value into a flat row."""
        role = self.roles.get(feature) or _OWN_ROLES.get(type(value))
        if role is None:
            number = to_number(feature, value)
            if number is None:
                row[Category, feature, to_text(feature, value)] = 1.0
            else:
                row[feature] = number
        elif role == "text":
            for word in to_words(feature, value):
                row[Word, feature, word] = 1.0
        elif role == "categorical" and (category := to_text(feature, value)):
            row[Category, feature, category] = 1.0
