"""Targets that are not one class, and the codes of all targets."""

from __future__ import annotations

import collections
import dataclasses
import itertools
import numbers
import operator
import reprlib
from collections.abc import (
    Callable,
    Collection,
    Hashable,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
    Set,
)
from typing import Any, NamedTuple

import numpy as np

from lpc_stream.encoding.batch.errors import at_row
from lpc_stream.encoding.batch.frames import Frame, has_named_index, is_series
from lpc_stream.encoding.labels import Labels, check_label
from lpc_stream.encoding.names import in_canonical_order
from lpc_stream.encoding.values import is_missing
from lpc_stream.preferences.pairs import NOT, PAIRS, RANKING, TOP_K


@dataclasses.dataclass
class Not:
    """Partial feedback for `PairwiseClassifier`: the class is not this label.

    Parameters
    ----------
    label
        The wrong label. The likeliest other labels share the example, by their probabilities.

    Examples
    --------
    >>> from lpc_stream import Not, PairwiseClassifier
    >>> model = PairwiseClassifier()
    >>> for _ in range(20):
    ...     model.learn_one({"kg": 4}, "cat")
    ...     model.learn_one({"kg": 30}, Not("cat"))
    ...     model.learn_one({"kg": 40}, "dog")
    >>> model.predict_one({"kg": 30})
    'dog'
    """

    label: Hashable


@dataclasses.dataclass
class TopK:
    """A ranker's target: these labels come first, and beat all others.

    Parameters
    ----------
    labels
        The top labels, best first. A set among them is a tie.

    Examples
    --------
    >>> from lpc_stream import PairwiseLabelRanker, TopK
    >>> model = PairwiseLabelRanker()
    >>> for _ in range(20):
    ...     model.learn_one({"heat": 30}, ["ice", "juice", "tea"])
    ...     model.learn_one({"heat": 5}, TopK(["tea"]))
    >>> model.rank_one({"heat": 5}, top=1)
    ['tea']
    """

    labels: Sequence[Any]


@dataclasses.dataclass
class Preferences:
    """A target of single preferences, for a pairwise ranker or `PairwiseClassifier`.

    Parameters
    ----------
    pairs
        Each is `(winner, loser)`. They may form cycles.

    Examples
    --------
    >>> from lpc_stream import PairwiseLabelRanker, Preferences
    >>> model = PairwiseLabelRanker()
    >>> for _ in range(20):
    ...     model.learn_one({"heat": 30}, Preferences([("ice", "tea")]))
    ...     model.learn_one({"heat": 5}, Preferences([("tea", "ice")]))
    >>> model.predict_one({"heat": 28})
    ['ice', 'tea']
    """

    pairs: Sequence[tuple[Hashable, Hashable]]


@dataclasses.dataclass
class Reviewed:
    """A tagger's target: what a person said of the model's suggestions.

    The other tags may be relevant too. The model learns how often people add those that are.

    Parameters
    ----------
    accepted
        The tags that were accepted, and any that the person added.
    rejected
        The tags that were rejected.

    Examples
    --------
    >>> from lpc_stream import PairwiseMultiLabelClassifier, Reviewed
    >>> model = PairwiseMultiLabelClassifier()
    >>> for _ in range(20):
    ...     model.learn_one({"kg": 4}, Reviewed(accepted=["small"], rejected=["heavy"]))
    ...     model.learn_one({"kg": 40}, Reviewed(accepted=["heavy"], rejected=["small"]))
    >>> model.predict_tags_one({"kg": 35})
    ['heavy']
    """

    accepted: Collection[Hashable] = ()
    rejected: Collection[Hashable] = ()


class Target(NamedTuple):
    """A checked target. Its kind is None for a class."""

    kind: int | None
    labels: list[Hashable]
    # The places of the labels that are tied with the one before.
    ties: Sequence[int] = ()

    def without(self, is_retired: Callable[[Hashable], bool]) -> Target | None:
        """A retired label does not come back by losing. None if nothing is left to teach."""
        if self.kind == PAIRS:
            kept = [pair for pair in pairs_of(self, ()) if not is_retired(pair[1])]
            return Target(PAIRS, [*itertools.chain(*kept)]) if kept or not self.labels else None
        return None if self.kind == NOT and is_retired(self.labels[0]) else self

    def code(self, indices: Mapping[Hashable, int], _labels: int) -> tuple[int, ...]:
        """Two names may be one label's. It then has its better place, and no pair with itself."""
        codes = [indices[label] for label in self.labels]
        if self.kind == PAIRS:
            pairs = zip(codes[::2], codes[1::2], strict=True)
            codes = [code for pair in pairs if pair[0] != pair[1] for code in pair]
        elif self.ties or len(set(codes)) < len(codes):
            levels: dict[int, int] = {}
            for code, level in zip(codes, levels_of(self, ()).values(), strict=True):
                levels.setdefault(code, level)
            before = zip(levels.items(), [-1, *levels.values()], strict=False)
            codes = [~code if level == last else code for (code, level), last in before]
        return tuple(codes) if self.kind is None else (self.kind, *codes)


def levels_of(ranking: Target, others: Iterable[Hashable]) -> dict[Hashable, int]:
    """Each label's place, from 0, the same for a tie. A top-k list has the others tied last."""
    ties = set(ranking.ties)
    places = itertools.accumulate(
        (place not in ties for place in range(len(ranking.labels))), initial=-1
    )
    levels = dict(zip(ranking.labels, itertools.islice(places, 1, None), strict=True))
    if ranking.kind == TOP_K:
        levels |= dict.fromkeys([label for label in others if label not in levels], len(levels))
    return levels


def pairs_of(ranking: Target, others: Iterable[Hashable]) -> Iterator[tuple[Hashable, Hashable]]:
    """Every (winner, loser) that a ranker's target holds."""
    if ranking.kind == PAIRS:
        return zip(ranking.labels[::2], ranking.labels[1::2], strict=True)
    levels = levels_of(ranking, others)
    return ((a, b) for a, b in itertools.combinations(levels, 2) if levels[a] < levels[b])


def read_class(y: Any) -> Target:
    check_label(y)
    return Target(None, [y])


def read_feedback(y: Any) -> Target:
    """A class, `Not` or `Preferences`."""
    if isinstance(y, Not):
        check_label(y.label)
        return Target(NOT, [y.label])
    return _read_pairs(y) if isinstance(y, Preferences) else read_class(y)


def read_ranking(y: Any) -> Target:
    """A list, `TopK` or `Preferences`."""
    if isinstance(y, Preferences):
        return _read_pairs(y)
    if has_named_index(y) and y.infer_objects().dtype.kind in "iuf":
        y = from_ranks({label: None if is_missing(place) else place for label, place in y.items()})
    elif is_series(y):
        _check_not_places(
            [y.tolist()],
            "pass y.tolist() if it lists the labels, best first, or name its index by the "
            "labels if it gives their places",
        )
    kind, places = (TOP_K, y.labels) if isinstance(y, TopK) else (RANKING, y)
    labels: list[Hashable] = []
    ties: list[int] = []
    for place in _as_list(places, "a ranking is a list of labels, best first"):
        tied = in_canonical_order(place) if isinstance(place, Set) else [place]
        ties += range(len(labels) + 1, len(labels) + len(tied))
        labels += tied
    seen = set()
    for label in labels:
        check_label(label)
        if label in seen:
            raise ValueError(f"the label {label!r} is in the ranking twice; list it once")
        seen.add(label)
    return Target(kind, labels, ties)


def as_ranking(places: Iterable[list[Hashable]]) -> list[Any]:
    return [labels[0] if len(labels) == 1 else set(labels) for labels in places]


def from_ranks(ranks: Mapping[Hashable, float | None]) -> list[Any]:
    """Labels of equal rank are tied, and those of unknown rank are left out."""
    places = collections.defaultdict(list)
    for label, rank in ranks.items():
        if rank is not None:
            places[rank].append(label)
    return as_ranking(places[rank] for rank in sorted(places))


def rankings_of(frame: Frame) -> list[list[Any]]:
    """From a column of places for each label."""
    rankings = []
    for index, row in enumerate(frame.examples()):
        places = {label: None if is_missing(place) else place for label, place in row.items()}
        for label, place in places.items():
            if not isinstance(place, numbers.Real | None):
                cause = f"label {label!r} has the place {reprlib.repr(place)}; a frame given as y "
                raise at_row(index, TypeError(f"{cause}needs a column of numbers for each label"))
        rankings.append(from_ranks(places))
    return rankings


def orderings_of(matrix: Any) -> list[list[Any]]:
    """From an array with the labels of each row, best first, unless those could be places."""
    rows = matrix.tolist()
    _check_not_places(
        rows,
        "pass y.tolist() if a row lists the labels, best first, or pandas.DataFrame(y) if it "
        "gives each label's place",
    )
    return rows


def _check_not_places(rows: list[list[Any]], remedy: str) -> None:
    cells = [cell for cell in itertools.chain.from_iterable(rows) if not is_missing(cell)]
    are_numbers = cells and all(issubclass(kind, numbers.Real) for kind in set(map(type, cells)))
    if are_numbers and (max(cells) <= len(rows[0]) or any(cell % 1 for cell in cells)):
        raise ValueError(
            f"y has {reprlib.repr(rows[0])}, which could be labels or places; {remedy}"
        )


def _read_pairs(y: Preferences) -> Target:
    labels = []
    for pair in _as_list(y.pairs, "Preferences takes a list of (winner, loser)"):
        if len(pair := _as_list(pair, "a preference is (winner, loser)")) != 2:
            raise ValueError(f"found {reprlib.repr(pair)}, but a preference is (winner, loser)")
        for label in pair:
            check_label(label)
        if pair[0] == pair[1]:
            raise ValueError(f"the label {pair[0]!r} is preferred to itself; leave that pair out")
        labels += pair
    return Target(PAIRS, labels)


def _as_list(items: Any, expected: str) -> list[Any]:
    if isinstance(items, str | bytes | Mapping | Set) or not isinstance(items, Iterable):
        raise TypeError(f"found {reprlib.repr(items)}, but {expected}")
    return items.tolist() if isinstance(items, np.ndarray) else list(items)


def known_feedback(labels: Labels, y: Any) -> Any:
    """The codes of a class, a `Not` or plain `Preferences`, if their labels are all known."""
    try:
        if type(y) is Not:
            return NOT, labels.indices[y.label]
        return _known_pairs(labels, y.pairs) if type(y) is Preferences else labels.indices.get(y)
    except (KeyError, TypeError):
        return None


def known_ranking(labels: Labels, y: Any) -> tuple[int, ...] | None:
    """The same for a plain list of labels, its `TopK`, `Preferences`, or a draw between two."""
    try:
        kind = RANKING
        if type(y) is not list:
            if type(y) is Preferences:
                return _known_pairs(labels, y.pairs)
            if type(y) is not TopK or type(y.labels) is not list:
                return None
            kind, y = TOP_K, y.labels
        if len(y) == 1 and type(y[0]) is set and len(y[0]) == 2:
            first, second = map(labels.indices.__getitem__, in_canonical_order(y[0]))
            return (kind, first, ~second) if first != second else None
        codes = (kind, *map(labels.indices.__getitem__, y))
    except (KeyError, TypeError):
        return None
    return codes if len(set(codes)) == len(codes) else None


def _known_pairs(labels: Labels, pairs: Any) -> tuple[int, ...] | None:
    if type(pairs) is not list or not all(type(p) is tuple and len(p) == 2 for p in pairs):
        return None
    codes = (PAIRS, *map(labels.indices.__getitem__, itertools.chain(*pairs)))
    return None if any(map(operator.eq, codes[1::2], codes[2::2])) else codes
