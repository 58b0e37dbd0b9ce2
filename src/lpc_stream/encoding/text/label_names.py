"""Finding the labels whose names, or descriptions, are in a text."""

from __future__ import annotations

import re
from collections.abc import Hashable
from typing import Any

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import bit_count
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.labels import Labels
from lpc_stream.encoding.names import WORD
from lpc_stream.encoding.row import MOST_NAMED, Named
from lpc_stream.encoding.text.rules import words_of
from lpc_stream.encoding.text.terms import Terms

MOST_WORDS = 32
# A word that is in more names than this says nothing of any.
_MOST_SHARING = 64
# A description is a list of hints, so a part of it is as good as the whole.
_DESCRIPTION_PARTS = 3
_LEAST_SHARE, _LONGEST_STEM = 0.3, 6
_FILTER_SIZE = 1 << 14
_S, _E, _D, _I, _N, _G, _Y = map(ord, "sedingy")
_BREAKS = re.compile(r"_|(?<=[a-z])(?=[A-Z])")


@kernel
def stem_of(points: Any, start: int, stop: int) -> int:
    """A word's hash, without its English endings. Other languages have only the cut at the end."""
    if stop - start > 3 and points[stop - 1] == _S and points[stop - 2] != _S:
        stop -= 1
    if stop - start > 5 and points[stop - 1] == _G:
        stop -= 3 * (points[stop - 2] == _N and points[stop - 3] == _I)
    elif stop - start > 4 and points[stop - 1] == _D:
        stop -= 2 * (points[stop - 2] == _E)
    stop -= stop - start > 3 and points[stop - 1] == _E
    stop -= stop - start > 3 and (points[stop - 1] == _Y or points[stop - 1] == _I)
    mark = 0
    for place in range(start, min(stop, start + _LONGEST_STEM)):
        mark = (mark * 1_000_003 + points[place]) & (1 << 42) - 1
    return mark


@kernel
def start_of(points: Any, start: int, stop: int) -> int:
    """A hash of a word's first three characters, which its stem always has."""
    second, third = points[min(start + 1, stop - 1)], points[min(start + 2, stop - 1)]
    return (points[start] * 1369 + second * 37 + third) & (_FILTER_SIZE - 1)


def stems_of(text: Hashable) -> dict[int, int]:
    """Each with the hash of its start. Numbers have none, be they labels or words."""
    words = words_of(_BREAKS.sub(" ", text)) if isinstance(text, str) else ()
    spans = [([*map(ord, word)], 0, len(word)) for word in words if not word.isdigit()]
    return {stem_of(*span): start_of(*span) for span in spans}


@struct
class NameIndex(Struct):
    """The stems of all labels' words, sorted. It follows from the labels, and never changes."""

    stems: Array = array(np.int64)
    # Beside each: MOST_WORDS · label + the word's place in it.
    owners: Array = array(np.int64)
    # For each label, how many words make a full match.
    needed: Array = array(np.float32)
    # By the hash of a word's start, whether it may be here. Most words are turned away by that.
    may_be_here: Array = array(np.bool_)

    def __init__(self) -> None:
        self.stems, self.owners = np.zeros((2, 0), np.int64)
        self.needed, self.may_be_here = np.zeros(0, np.float32), np.zeros(0, bool)
        self._labels = Labels()

    def following(self, labels: Labels) -> NameIndex:
        """With thousands of labels, only the new ones are read."""
        known = self._labels.names
        is_extended = labels.words == self._labels.words and labels.names[: len(known)] == known
        old = self if is_extended else NameIndex()
        new = old.twin()
        entries, needed, starts = [], [], list[int]()
        for label in range(len(old.needed), len(labels.names)):
            text, is_description = labels.words.get(label, (labels.names[label], False))
            starts += (found := stems_of(text)).values()
            own = list(found)[:MOST_WORDS]
            entries += [(stem, MOST_WORDS * label + place) for place, stem in enumerate(own)]
            needed.append(max(len(own) / (_DESCRIPTION_PARTS if is_description else 1), 1))
        stems, owners = np.array(entries, np.int64).reshape(-1, 2).T
        stems, owners = np.concatenate([old.stems, stems]), np.concatenate([old.owners, owners])
        # Sorting what is nearly sorted takes one pass.
        order = stems.argsort(kind="stable")
        new.stems, new.owners = stems[order], owners[order]
        new.needed, new._labels = np.concatenate([old.needed, needed], dtype=np.float32), labels
        if starts:
            if not len(old.stems):
                new.may_be_here = np.zeros(_FILTER_SIZE, bool)
            # Shared with the old index, to which more bits do no harm.
            new.may_be_here[starts] = True
        return new

    @method
    def match(self, terms: Terms, labels: int, named: Named, found: Array) -> None:
        """List the best-matched of the first labels, in the order of their indices."""
        touched = 0
        for term in range(terms.size):
            start, stop = terms.spans[term, 0], terms.spans[term, 1]
            is_word = terms.kinds[term] == WORD and start < stop and not terms.is_sealed(term)
            if is_word and self.may_be_here[start_of(terms.points, start, stop)]:
                touched = self.mark(
                    stem_of(terms.points, start, stop), labels, named, found, touched
                )
        if touched > len(named.touched):
            for label in range(labels):
                self.offer(label, named, found)
        else:
            for label in named.touched[:touched]:
                self.offer(label, named, found)
        for last in range(1, named.size):
            for place in range(last, 0, -1):
                if named.labels[place - 1] > named.labels[place]:
                    named.swap(place - 1, place)

    @method
    def mark(self, stem: int, labels: int, named: Named, found: Array, touched: int) -> int:
        stems, owners, first, last = self.stems, self.owners, 0, len(self.stems)
        while first < last:
            middle = (first + last) >> 1
            first, last = (middle + 1, last) if stems[middle] < stem else (first, middle)
        while last < len(stems) and stems[last] == stem and owners[last] < MOST_WORDS * labels:
            last += 1
            if last - first > _MOST_SHARING:
                return touched
        for owner in owners[first:last]:
            label = owner // MOST_WORDS
            if not found[label]:
                named.touched[min(touched, len(named.touched) - 1)] = label
                touched += 1
            found[label] |= 1 << owner % MOST_WORDS
        return touched

    @method
    def offer(self, label: int, named: Named, found: Array) -> None:
        """Ties go to the earlier label, so that the order of the words does not matter."""
        share = float(np.float32(min(bit_count(np.int64(found[label])) / self.needed[label], 1.0)))
        found[label], place = 0, named.size
        if share < _LEAST_SHARE:
            return
        if place == MOST_NAMED:
            place = 0
            for other in range(1, MOST_NAMED):
                if named.is_weaker(other, named.shares[place], named.labels[place]):
                    place = other
            if not named.is_weaker(place, share, label):
                return
        named.labels[place], named.shares[place], named.boosts[place] = label, share, 0
        named.size = max(named.size, place + 1)
