"""What one raw value means: a number, an unknown, a category or some words."""

from __future__ import annotations

import decimal
import math
import numbers
import re
import reprlib
from collections.abc import Hashable
from typing import Any

import numpy as np

# Types that a kernel may convert itself: doing so runs no Python code.
NUMBER_TYPES = frozenset(
    {bool, int, float, *(np.dtype(code).type for code in "?bhilqBHILQefd")},
)

_NUMBER_LIKE = (numbers.Real, decimal.Decimal, np.bool_)
_LITERAL = re.compile(r"[+-]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_WORD = re.compile(r"\w+")


class CategoryValue(str):
    """A string that a file declares to be a category, even if it looks like a number."""

    __slots__ = ()


class TextValue(str):
    """A string from a file's column of free text."""

    __slots__ = ()


def is_missing(value: Any) -> bool:
    """Whether this is None, a NaN, or one of pandas' markers for a missing value."""
    if isinstance(value, float | np.floating):
        return bool(value != value)
    if isinstance(value, decimal.Decimal):
        return value.is_nan()
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def to_number(feature: Hashable, value: Any) -> float | None:
    """The finite number that a value stands for; NaN if it is unknown; None for a category."""
    if isinstance(value, str):
        if not value:
            return math.nan
        if _LITERAL.fullmatch(value) and math.isfinite(number := float(value)):
            return number
        return None
    if is_missing(value):
        return math.nan
    # NumPy registers its durations as integers.
    if not isinstance(value, _NUMBER_LIKE) or isinstance(value, np.timedelta64):
        raise TypeError(
            f"feature {feature!r} is a {type(value).__name__} ({reprlib.repr(value)}); convert it "
            f"to a number or a string, or leave it out with Features(ignore=[{feature!r}])"
        )
    try:
        number = float(value)
    except OverflowError:
        number = math.inf
    if math.isinf(number):
        raise ValueError(infinite_message(feature))
    return number


def infinite_message(feature: Hashable) -> str:
    return f"feature {feature!r} is infinite; clip it, or pass None for an unknown value"


def to_text(feature: Hashable, value: Any) -> str:
    """A value as a string, empty if unknown. 7, 7.0 and "7" agree, as containers mix them up."""
    if isinstance(value, str):
        return str.__str__(value)
    number = to_number(feature, value)
    if number is None or math.isnan(number):
        return ""
    return str(int(value)) if number.is_integer() else repr(number)


def to_words(feature: Hashable, value: Any) -> list[str]:
    return _WORD.findall(to_text(feature, value).lower())
