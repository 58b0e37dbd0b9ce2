"""The forms in which an example's tags may be given."""

from __future__ import annotations

import itertools
import reprlib
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.batch.frames import has_named_index, is_series
from lpc_stream.encoding.labels import check_label
from lpc_stream.encoding.numeric_dict import NumericDict
from lpc_stream.encoding.values import is_missing

_NUMBERS = (int, float, np.number, np.bool_)
_ROWS: Any = (list, tuple, np.ndarray)


class TagTarget(NamedTuple):
    """The tags that a target lists, by what it says of them."""

    relevant: list[Hashable]
    irrelevant: list[Hashable]
    unknown: list[Hashable]


def _is_relevance(value: Any) -> bool:
    return is_missing(value) or (isinstance(value, _NUMBERS) and value in (0, 1))


def is_multi_hot(tags: Sequence[Any]) -> bool:
    """Whether these are only zeros and ones, and cannot be meant as the tags 0 and 1."""
    if len(tags) < 2 or not all(isinstance(tag, _NUMBERS) and tag in (0, 1) for tag in tags):
        return False
    return len(set(tags)) < len(tags) or isinstance(tags[0], bool | np.bool_)


def refuse_multi_hot(y: Any, known: Iterable[Hashable]) -> None:
    """Unless a known tag is no place in it, which shows that the list only repeats a tag."""
    is_row = isinstance(y, _ROWS) or (is_series(y) and not has_named_index(y))
    if (
        is_row
        and getattr(y, "ndim", 1) == 1
        and is_multi_hot(list(y))
        and set(range(len(y))).issuperset(known)
    ):
        raise ValueError(
            f"the target {reprlib.repr(np.asarray(y).tolist())} is a multi-hot row, but a list "
            "names the relevant tags; pass dict(enumerate(row))"
        )


def as_multi_hot(targets: Sequence[Any]) -> Array | None:
    """A matrix, if that is what these rows are."""
    if targets and all(is_series(row) and not has_named_index(row) for row in targets):
        targets = [row.tolist() for row in targets]
    first = targets[0] if targets else None
    if not (isinstance(first, _ROWS) and len(first) and isinstance(first[0], _NUMBERS)):
        return None
    if not all(isinstance(row, _ROWS) and len(row) == len(first) for row in targets):
        return None
    values = itertools.chain.from_iterable(targets)
    if not all(map(_is_relevance, values)):
        return None
    is_one_hot = len(first) == 2 and set(map(tuple, targets)) == {(0, 1), (1, 0)}
    return np.array(targets) if is_one_hot or any(map(is_multi_hot, targets)) else None


def read_tags(y: Any) -> TagTarget:
    """Read `{tag: bool or None}`, or a collection of the relevant tags."""
    if isinstance(y, str | bytes):
        raise TypeError(f"the target is the string {y!r}; pass a collection of tags: [{y!r}]")
    if not isinstance(y, Iterable):
        raise TypeError(
            f"the target is {reprlib.repr(y)}; pass a set or list of tags, empty if there are "
            "none, or a dict of tags and bools"
        )
    if has_named_index(y) and all(map(_is_relevance, y)):
        y = dict(y.items())  # type: ignore[attr-defined]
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
    if isinstance(value, _NUMBERS) and value in (0, 1):
        return bool(value)
    raise ValueError(
        f"tag {tag!r} has the value {reprlib.repr(value)}; use True or False, 1 or 0, or None if "
        "its relevance is unknown"
    )
