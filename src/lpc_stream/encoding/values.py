"""What one raw value means: a number, an unknown, a category or a vector."""

from __future__ import annotations

import decimal
import math
import numbers
import re
import reprlib
import sys
from collections.abc import Hashable
from typing import Any

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.names import Element
from lpc_stream.messages import declare, format_message

# Types that a kernel may convert itself: doing so runs no Python code.
NUMBER_TYPES = frozenset(
    {bool, int, float, *(np.dtype(code).type for code in "?bhilqBHILQefd")},
)

# An infinity is read as this, and so becomes a far value.
LARGEST = sys.float_info.max
LONGEST_VECTOR = 1_000_000
# Characters in all the texts and categories of an example. Reading takes some 200 bytes for each.
LONGEST_TEXT = 2_000_000

NUMBER_LIKE = (numbers.Real, decimal.Decimal, np.bool_)
_LITERAL = re.compile(r"[+-]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")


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
    if not isinstance(value, NUMBER_LIKE) or isinstance(value, np.timedelta64):
        raise _refusal(feature, value)
    try:
        number = float(value)
    except OverflowError:
        number = -math.inf if value < 0 else math.inf
    return math.copysign(LARGEST, number) if math.isinf(number) else number


def looks_numeric(value: Any) -> bool:
    """Whether it would be read as a number, unless it is declared a category."""
    if isinstance(value, str):
        return _LITERAL.fullmatch(value) is not None
    return isinstance(value, NUMBER_LIKE) and not is_missing(value)


def _refusal(feature: Hashable, value: Any) -> TypeError:
    found = f"feature {feature!r} is a {type(value).__name__} ({reprlib.repr(value)})"
    remedy = "convert it to a number or a string, or leave it out with"
    return TypeError(format_message("{}; {} {}", found, remedy, declare("ignore", feature)))


def too_long(feature: Hashable) -> ValueError:
    cause = (
        f"feature {reprlib.repr(feature)} takes the example's strings over the limit of "
        f"{LONGEST_TEXT:,} characters, as given or once normalised (NFKC)"
    )
    remedy = declare("ignore", feature)
    return ValueError(format_message("{}; shorten it, or leave it out with {}", cause, remedy))


def to_text(feature: Hashable, value: Any) -> str:
    """A value as a string, empty if unknown. 7, 7.0 and "7" agree, as containers mix them up."""
    if isinstance(value, str):
        return str.__str__(value)
    number = to_number(feature, value)
    if number is None or math.isnan(number):
        return ""
    was_cut = abs(number) == LARGEST and not (isinstance(value, float) and value == number)
    return str(int(value)) if number.is_integer() and not was_cut else repr(number)


def is_vector(value: Any) -> bool:
    return isinstance(value, list | tuple) or (
        hasattr(value, "__array__") and len(getattr(value, "shape", ())) > 0
    )


def to_vector(feature: Hashable, value: Any) -> Array:
    """Finite numbers, with NaN for unknown ones. `Element` stands for x itself."""

    def name_of(place: int) -> Hashable:
        return place if feature is Element else f"{feature}[{place}]"

    subject = "x" if feature is Element else f"feature {feature!r}"
    is_listed = isinstance(value, list | tuple) or hasattr(value, "mask")
    cells = np.fromiter(value, object) if isinstance(value, list | tuple) else np.asarray(value)
    if cells.ndim != 1 or not len(cells):
        raise ValueError(f"{subject} has the shape {cells.shape}; pass one row of numbers")
    if len(cells) > LONGEST_VECTOR:
        raise ValueError(
            f"{subject} has {len(cells):,} numbers, over the limit of {LONGEST_VECTOR:,}; pass "
            "those that are not zero, in a dict"
        )
    if is_listed or cells.dtype.kind not in "biuf":
        listed = value.tolist() if isinstance(value, np.ndarray) else cells.tolist()
        for cell in listed:
            if not (is_missing(cell) or isinstance(cell, NUMBER_LIKE)) or cells.dtype.kind in "mM":
                if feature is not Element:
                    raise _refusal(feature, value)
                raise TypeError(
                    f"x is a {type(value).__name__} that holds a {type(cell).__name__}; pass a "
                    "dict of feature names and values, or one row of numbers"
                )
        cells = np.array([to_number(name_of(n), cell) for n, cell in enumerate(listed)], float)
    return cells.astype(float).clip(-LARGEST, LARGEST)
