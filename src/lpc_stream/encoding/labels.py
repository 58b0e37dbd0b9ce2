"""Labels and their indices, and the weights of examples."""

from __future__ import annotations

import copy
import itertools
import numbers
import reprlib
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from lpc_stream.encoding.names import bytes_of_all
from lpc_stream.encoding.values import is_missing

# Beyond this a single step could overflow float32.
MAX_WEIGHT = 1e12


class Labels:
    """The labels seen so far, numbered in order of arrival. It never changes once built.

    Labels that were merged live on as *parts* under one name, which `indices` takes to the first
    of them. It takes the names that they had before there too.
    """

    def __init__(
        self,
        names: Iterable[Hashable] = (),
        former: Mapping[Hashable, int] | None = None,
        retired: Iterable[Hashable] = (),
    ) -> None:
        self.names: list[Any] = list(names)
        self.indices: dict[Hashable, int] = {}
        # Each part but a label's first, and that first.
        self.merged: dict[int, int] = {}
        for index, name in enumerate(self.names):
            if (first := self.indices.setdefault(name, index)) != index:
                self.merged[index] = first
        # An answer with a key for each label. Copying it is quicker than building it.
        self.all_false: dict[Any, Any] = {name: False for name in self.indices if name is not None}
        # The part that had each name.
        self.former = {old: at for old, at in (former or {}).items() if old not in self.indices}
        self.indices.update((old, self.merged.get(at, at)) for old, at in self.former.items())
        self.retired = dict.fromkeys(name for name in retired if name not in self.indices)
        self.name_bytes: int = bytes_of_all([*self.names, *self.former, *self.retired])

    def extended(self, new: Sequence[Hashable]) -> Labels:
        """With thousands of labels, this is much quicker than building it anew."""
        more = copy.copy(self)
        more.names, more.all_false = [*self.names, *new], self.all_false | dict.fromkeys(new, False)
        more.indices = self.indices | dict(zip(new, itertools.count(len(self.names))))
        more.retired = {name: None for name in self.retired if name not in more.indices}
        more.name_bytes += bytes_of_all([name for name in new if name not in self.retired])
        return more

    def renamed(self, old: Hashable, new: Hashable) -> Labels:
        """If another label has the new name, the two are merged."""
        parts = self.parts_of(old)
        names = [new if index in parts else name for index, name in enumerate(self.names)]
        return Labels(names, self.former | {self.names[parts[0]]: parts[0]}, self.retired)

    def without(self, label: Hashable) -> Labels:
        parts = self.parts_of(label)
        kept = (index for index in range(len(self.names)) if index not in parts)
        places = {index: place for place, index in enumerate(kept)}
        former = {old: places[at] for old, at in self.former.items() if at in places}
        return Labels(self.at(places), former, [*self.retired, *self.former, self.names[parts[0]]])

    def parts_of(self, label: Hashable) -> list[int]:
        first = self.indices[label]
        return [first, *(part for part, own in self.merged.items() if own == first)]

    def at(self, indices: Iterable[int]) -> list[Any]:
        return list(map(self.names.__getitem__, indices))

    def firsts(self, indices: Sequence[int]) -> Sequence[int]:
        """One for each label."""
        return [index for index in indices if index not in self.merged] if self.merged else indices

    def select(self, among: Iterable[Hashable]) -> list[int]:
        """The ascending indices of those labels that are known, with all their parts."""
        if isinstance(among, str | bytes) or not isinstance(among, Iterable):
            raise TypeError(f"among is {among!r}; pass a collection of labels: among=[{among!r}]")
        wanted = list(among)
        for label in wanted:
            check_label(label)
        firsts = {self.indices[label] for label in wanted if label in self.indices}
        return sorted([*firsts, *(part for part, own in self.merged.items() if own in firsts)])

    def export(self) -> dict[str, Any]:
        changes = {"former_names": dict(self.former), "retired": list(self.retired)}
        return {"labels": list(self.names)} | {key: own for key, own in changes.items() if own}

    @staticmethod
    def restore(stored: dict[str, Any], own: Sequence[Hashable]) -> Labels:
        """`own` are the task's labels, which come first."""
        names, former = stored["labels"], stored.get("former_names", {})
        for label in [*names[len(own) :], *former]:
            check_label(label)
        users = range(len(own), len(names))
        if names[: len(own)] != list(own) or not all(
            type(at) is int and at in users for at in former.values()
        ):
            raise ValueError("the list of labels is not one that this estimator can have")
        return Labels(names, former, stored.get("retired", ()))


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
