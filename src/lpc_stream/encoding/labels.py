"""Labels and their indices, and the weights of examples."""

from __future__ import annotations

import contextlib
import copy
import functools
import itertools
import numbers
import reprlib
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

from lpc_stream.encoding.names import bytes_of, bytes_of_all
from lpc_stream.encoding.values import is_missing

# Beyond this a single step could overflow float32.
MAX_WEIGHT = 1e12
_PARTS = "names", "former", "retired", "columns", "words"


class Labels:
    """The labels seen so far, numbered in order of arrival. It never changes once built.

    Labels that were merged live on as *parts* under one name, which `indices` takes to the first
    of them. It takes the names that they had before there too.

    The first `hidden` names are the task's, and users see the others as `listed`. `columns` are
    those of the tag matrices that were learned, and need not have an index.

    A label's words are those of its name, unless `words` has a text for it, and whether that is a
    description. A renamed label has its first name there.
    """

    def __init__(
        self,
        names: Iterable[Hashable] = (),
        former: Mapping[Hashable, int] | None = None,
        retired: Iterable[Hashable] = (),
        columns: Iterable[Hashable] = (),
        words: Mapping[int, tuple[str, bool]] | None = None,
        *,
        hidden: int = 0,
        sort_key: Callable[[Any], Any] | None = None,
    ) -> None:
        self.names: list[Any] = list(names)
        self.hidden, self._sort_key = hidden, sort_key
        self.indices: dict[Hashable, int] = {}
        # Each part but a label's first, and that first.
        self.merged: dict[int, int] = {}
        for index, name in enumerate(self.names):
            if (first := self.indices.setdefault(name, index)) != index:
                self.merged[index] = first
        # The part that had each name.
        self.former = {old: at for old, at in (former or {}).items() if old not in self.indices}
        self.indices.update((old, self.merged.get(at, at)) for old, at in self.former.items())
        self.retired = dict.fromkeys(name for name in retired if name not in self.indices)
        self.columns = dict.fromkeys(map(self.present_name, columns))
        self.words = dict(sorted((words or {}).items()))
        texts = (text for text, _ in self.words.values() if text)
        self.name_bytes: int = bytes_of_all([*self.names, *self.former, *self.retired, *texts])

    def _with(self, **changes: Any) -> Labels:
        parts = {name: getattr(self, name) for name in _PARTS}
        return Labels(**parts | changes, hidden=self.hidden, sort_key=self._sort_key)

    @functools.cached_property
    def _others(self) -> list[Any]:
        """The labels that are not columns, sorted if they can be."""
        others = [n for n in dict.fromkeys(self.names[self.hidden :]) if n not in self.columns]
        with contextlib.suppress(TypeError, ValueError):
            return sorted(others, key=self._sort_key)
        return others

    @functools.cached_property
    def listed(self) -> dict[Any, int]:
        """Each label's place for users: any columns first, then the others."""
        return dict(zip([*self.columns, *self._others], itertools.count()))

    @functools.cached_property
    def all_false(self) -> dict[Any, Any]:
        """An answer with a key for each label. Copying it is quicker than building it."""
        return dict.fromkeys([*self.columns, *self._others], False)

    @functools.cached_property
    def idle(self) -> list[Any]:
        """The columns that were never relevant, and so have no index."""
        return [name for name in self.columns if name not in self.indices]

    def listed_among(self, among: Iterable[Hashable] | None) -> list[Any]:
        """After `select` has checked them."""
        if among is None:
            return list(self.listed)
        return sorted(self.listed.keys() & map(self.present_name, among), key=self.listed.get)  # type: ignore[arg-type]

    def present_name(self, label: Hashable) -> Hashable:
        return self.names[self.indices[label]] if label in self.indices else label

    def extended(self, new: Sequence[Hashable]) -> Labels:
        """With thousands of labels, this is much quicker than building it anew."""
        more = copy.copy(self)
        for cached in ("listed", "all_false", "idle"):
            vars(more).pop(cached, None)
        others = vars(more).pop("_others", None)
        if others and type(others[0]) in (str, int):
            # Sorting what is nearly sorted takes one pass.
            with contextlib.suppress(TypeError, ValueError):
                added = (name for name in new if name not in self.columns)
                more._others = sorted([*others, *added], key=self._sort_key)
        more.names = [*self.names, *new]
        more.indices = self.indices | dict(zip(new, itertools.count(len(self.names))))
        more.retired = {name: None for name in self.retired if name not in more.indices}
        more.name_bytes += bytes_of_all([name for name in new if name not in self.retired])
        return more

    def match_columns(self, names: Sequence[Hashable]) -> Sequence[Hashable]:
        """The tags that a matrix's columns stand for: by place, if only one side has names."""
        if not names or any(name in self.indices or name in self.columns for name in names):
            return names
        known = self.listed
        are_places = all(type(name) is int for name in known)
        if not known or isinstance(names, range) == are_places or (are_places and not self.columns):
            return names
        if len(names) != len(self.columns):
            raise ValueError(
                f"there are {len(names):,} columns of tags, {reprlib.repr(list(names[:7]))}, which "
                f"match the model's, {reprlib.repr(list(known))}, neither by name nor by place"
            )
        return list(self.columns)

    def with_columns(self, columns: Iterable[Hashable]) -> Labels:
        """Itself, unless some are new. A matrix that has all earlier columns too sets the order."""
        given = dict.fromkeys(map(self.present_name, columns))
        if given.keys() <= self.columns.keys():
            return self
        return self._with(
            columns=given if given.keys() > self.columns.keys() else self.columns | given
        )

    def renamed(self, old: Hashable, new: Hashable) -> Labels:
        """If another label has the new name, the two are merged."""
        parts = self.parts_of(old)
        names = [new if index in parts else name for index, name in enumerate(self.names)]
        is_joined = new != old and new in self.columns
        columns = [name for name in self.columns if not (is_joined and name == old)]
        former = self.former | {self.names[parts[0]]: parts[0]}
        first = self.names[parts[0]]
        words = dict.fromkeys(parts, (first if isinstance(first, str) else "", False)) | self.words
        return self._with(names=names, former=former, columns=columns, words=words)

    def described(self, label: Hashable, text: str) -> Labels:
        return self._with(words=self.words | dict.fromkeys(self.parts_of(label), (text, True)))

    def without(self, label: Hashable) -> Labels:
        parts = self.parts_of(label)
        kept = (index for index in range(len(self.names)) if index not in parts)
        places = {index: place for place, index in enumerate(kept)}
        return self._with(
            names=self.at(places),
            former={old: places[at] for old, at in self.former.items() if at in places},
            retired=[*self.retired, *self.former, self.names[parts[0]]],
            columns=[name for name in self.columns if name != label],
            words={places[at]: words for at, words in self.words.items() if at in places},
        )

    def with_history_in(self, most_bytes: int) -> Labels:
        """Forget the oldest retired and former names. Each label keeps its latest former name."""
        latest = {at: old for old, at in self.former.items()}
        history = [*self.retired, *(old for old, at in self.former.items() if latest[at] != old)]
        if bytes_of_all(history) <= most_bytes:
            return self
        sizes = zip(history[::-1], itertools.accumulate(map(bytes_of, history[::-1])), strict=True)
        forgotten = {name for name, size in sizes if size > most_bytes}
        return self._with(
            former={old: at for old, at in self.former.items() if old not in forgotten},
            retired=[name for name in self.retired if name not in forgotten],
        )

    def parts_of(self, label: Hashable) -> list[int]:
        first = self.indices[label]
        return [first, *(part for part, head in self.merged.items() if head == first)]

    def at(self, indices: Iterable[int]) -> list[Any]:
        return list(map(self.names.__getitem__, indices))

    def select(self, among: Iterable[Hashable]) -> list[int]:
        """The ascending indices of those labels that are known, with all their parts."""
        if isinstance(among, str | bytes) or not isinstance(among, Iterable):
            raise TypeError(f"among is {among!r}; pass a collection of labels: among=[{among!r}]")
        wanted = list(among)
        for label in wanted:
            check_label(label)
        firsts = {self.indices[label] for label in wanted if label in self.indices}
        return sorted([*firsts, *(part for part, head in self.merged.items() if head in firsts)])

    def export(self) -> dict[str, Any]:
        changes = {
            "former_names": dict(self.former),
            "retired": list(self.retired),
            "words": dict(self.words),
        }
        return {"labels": list(self.names)} | {
            key: names for key, names in changes.items() if names
        }

    def restored(self, stored: dict[str, Any], columns: list[Hashable]) -> Labels:
        """Given an untrained model's labels, which are its task's own."""
        names, former = stored["labels"], stored.get("former_names", {})
        for label in [*names[self.hidden :], *former, *columns]:
            check_label(label)
        users = range(self.hidden, len(names))
        if names[: self.hidden] != self.names or not all(
            type(at) is int and at in users for at in former.values()
        ):
            raise ValueError("the list of labels is not one that this estimator can have")
        retired, words = stored.get("retired", ()), stored.get("words", {})
        if any([*map(type, (at, *each))] != [int, str, bool] for at, each in words.items()):
            raise ValueError("the words of a label are not a text")
        return self._with(names=names, former=former, retired=retired, columns=columns, words=words)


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
            "hashable; pass one label, such as a string or a number. A tuple is one label too, "
            "whose members are not rated"
        ) from None


def check_weight(weight: Any) -> float:
    if not isinstance(weight, float | int | numbers.Real):
        raise TypeError(f"the weight is {reprlib.repr(weight)}; pass a number")
    if weight < 0:
        raise ValueError(f"the weight {weight} is negative; pass 0 to skip an example")
    if not weight <= MAX_WEIGHT:
        raise ValueError(f"the weight is {weight}; pass a finite number, at most {MAX_WEIGHT:g}")
    return float(weight)
