"""Labels and their indices, and the weights of examples."""

from __future__ import annotations

import functools
import itertools
import numbers
import reprlib
from collections.abc import Hashable, Iterable
from typing import Any

from lpc_stream.encoding.names import bytes_of_all
from lpc_stream.encoding.values import is_missing

# Beyond this a single step could overflow float32.
MAX_WEIGHT = 1e12


class Labels:
    """The labels seen so far, numbered in order of arrival. It never changes once built."""

    def __init__(self, names: Iterable[Hashable] = (), earlier: Labels | None = None) -> None:
        new = list(names)
        self.names: list[Any] = earlier.names + new if earlier else new
        self.indices: dict[Hashable, int] = earlier.indices.copy() if earlier else {}
        self.indices.update(zip(new, itertools.count(len(self.indices))))
        self.name_bytes: int = bytes_of_all(new) + (earlier.name_bytes if earlier else 0)

    @functools.cached_property
    def all_false(self) -> dict[Hashable, Any]:
        """An answer with a key for each label. Copying it is quicker than building it."""
        return dict.fromkeys((label for label in self.names if label is not None), False)

    def at(self, indices: Iterable[int]) -> list[Any]:
        return list(map(self.names.__getitem__, indices))

    def select(self, among: Iterable[Hashable]) -> list[int]:
        """The ascending indices of those labels that are known."""
        if isinstance(among, str | bytes) or not isinstance(among, Iterable):
            raise TypeError(f"among is {among!r}; pass a collection of labels: among=[{among!r}]")
        wanted = list(among)
        for label in wanted:
            check_label(label)
        return sorted({self.indices[label] for label in wanted if label in self.indices})


def check_label(label: Any) -> None:
    if type(label) in (str, int):
        return
    if is_missing(label):
        raise ValueError(f"the label is {label!r}; skip examples whose label is unknown")
    try:
        hash(label)
    except TypeError:
        raise TypeError(
            f"the label {reprlib.repr(label)} is a {type(label).__name__}, which is not "
            "hashable; pass one label, such as a string, a number or a tuple"
        ) from None


def check_weight(weight: Any) -> float:
    if not isinstance(weight, float | int | numbers.Real):
        raise TypeError(f"the weight is {reprlib.repr(weight)}; pass a number")
    if weight < 0:
        raise ValueError(f"the weight {weight} is negative; pass 0 to skip an example")
    if not weight <= MAX_WEIGHT:
        raise ValueError(f"the weight is {weight}; pass a finite number, at most {MAX_WEIGHT:g}")
    return float(weight)
