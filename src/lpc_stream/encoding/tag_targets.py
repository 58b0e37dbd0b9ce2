"""The forms in which an example's tags may be given."""

from __future__ import annotations

import reprlib
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from lpc_stream.encoding.labels import check_label
from lpc_stream.encoding.numeric_dict import NumericDict
from lpc_stream.encoding.values import is_missing


class TagTarget(NamedTuple):
    """The tags that a target lists, by what it says of them."""

    relevant: list[Hashable]
    irrelevant: list[Hashable]
    unknown: list[Hashable]


def read_tags(y: Any) -> TagTarget:
    """Read `{tag: bool or None}`, or a collection of the relevant tags."""
    if isinstance(y, str | bytes):
        raise TypeError(f"the target is the string {y!r}; pass a collection of tags: [{y!r}]")
    if not isinstance(y, Iterable):
        raise TypeError(
            f"the target is {reprlib.repr(y)}; pass a set or list of tags, empty if there are "
            "none, or a dict of tags and bools"
        )
    if not isinstance(y, Mapping):
        tags = y.tolist() if isinstance(y, np.ndarray) else list(y)
        for tag in tags:
            check_label(tag)
        return TagTarget(list(dict.fromkeys(tags)), [], [])

    target = TagTarget([], [], [])
    for tag, value in (y.in_full() if isinstance(y, NumericDict) else y).items():
        check_label(tag)
        relevance = value if type(value) is bool else read_relevance(tag, value)
        target[2 if relevance is None else 0 if relevance else 1].append(tag)
    return target


def read_relevance(tag: Hashable, value: Any) -> bool | None:
    if is_missing(value):
        return None
    # Strings are refused because "0" is truthy.
    if isinstance(value, int | float | np.number | np.bool_) and value in (0, 1):
        return bool(value)
    raise ValueError(
        f"tag {tag!r} has the value {reprlib.repr(value)}; use True or False, 1 or 0, or None if "
        "its relevance is unknown"
    )
