"""Finding the labels whose names, or descriptions, are in a text."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable
from typing import Any

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import bit_count
from lpc_stream.compiled.sorting import is_less, sort
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.compiled.tables import resized
from lpc_stream.encoding.labels import Labels
from lpc_stream.encoding.names import WORD
from lpc_stream.encoding.row import MOST_NAMED, Named
from lpc_stream.encoding.scaling.scaler import Scaler
from lpc_stream.encoding.text.rules import words_of
from lpc_stream.encoding.text.terms import Terms

MOST_WORDS = 32
# A word that is in more names than this says nothing of any.
_MOST_SHARING = 64
# A description is a list of hints, so a part of it is as good as the whole.
_DESCRIPTION_PARTS = 3
_LEAST_SHARE, _LONGEST_STEM = 0.3, 6
# Rarities are summed as whole numbers, so that the order of the words does not matter.
_STEPS_PER_NAT = 256
# Added to the count of texts, as in the weights of terms, so that no word is common at first.
_PRIOR_TEXTS = 20
# The columns of a workspace's `found_words`: a bit for each of a label's words, and their rarity.
_BITS, _RARITY = range(2)
_STEM, _OWNER = range(2)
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
    """The stems of all labels' words, sorted. It follows from the labels, and never changes.

    An index for more labels shares the last three arrays, and writes only what does this no harm.
    """

    # Each a stem, and its owner: MOST_WORDS · label + the word's place in it.
    entries: Array = array(np.int64, 2)
    # For each label, how many words make a full match.
    needed: Array = array(np.float32)
    # For each label, whether its words are a description.
    is_described: Array = array(np.bool_)
    # By the hash of a word's start, whether it may be here. Most words are turned away by that.
    may_be_here: Array = array(np.bool_)

    def __init__(self) -> None:
        self.entries, self.may_be_here = np.zeros((0, 2), np.int64), np.zeros(0, bool)
        self.needed, self.is_described = np.zeros(0, np.float32), np.zeros(0, bool)
        self._labels = Labels()

    def following(self, labels: Labels) -> NameIndex:
        """With thousands of labels, only the new ones are read."""
        known = self._labels.names
        is_extended = labels.words == self._labels.words and labels.names[: len(known)] == known
        new = self.twin() if is_extended else NameIndex()
        new._extend(labels)
        return new

    def _extend(self, labels: Labels) -> None:
        start, stop = len(self._labels.names), len(labels.names)
        self._labels, added = labels, []
        if stop > len(self.needed):
            self.needed = resized(self.needed, 2 * stop + 16)
            self.is_described = resized(self.is_described, len(self.needed))
        for label in range(start, stop):
            text, is_description = labels.words.get(label, (labels.names[label], False))
            words = list(stems_of(text).items())[:MOST_WORDS]
            self.needed[label] = max(len(words) / (_DESCRIPTION_PARTS if is_description else 1), 1)
            self.is_described[label] = is_description
            if words and not len(self.may_be_here):
                self.may_be_here = np.zeros(_FILTER_SIZE, bool)
            for owner, (stem, beginning) in enumerate(words, MOST_WORDS * label):
                self.may_be_here[beginning] = True
                added.append((stem, owner))
        if added:
            entries = np.concatenate([self.entries, added])
            # Sorting what is nearly sorted takes one pass.
            self.entries = entries.take(entries[:, _STEM].argsort(kind="stable"), 0)

    @method
    def match(
        self, terms: Terms, scaler: Scaler, labels: int, named: Named, found: Array, limits: bool
    ) -> None:
        """List the best-matched of the first labels, in the order of their indices.

        With `limits`, it also notes how rare the words of each description are.
        """
        touched = 0
        for term in range(terms.size):
            stem = self.stem_at(terms, term)
            if stem < 0:
                continue
            (first, last), rarity = self.span_of(stem, labels), -1
            for owner in self.entries[first:last, _OWNER]:
                label, bit = owner // MOST_WORDS, 1 << owner % MOST_WORDS
                if not found[label, _BITS]:
                    named.touched[min(touched, len(named.touched) - 1)] = label
                    touched += 1
                if limits and self.is_described[label] and not found[label, _BITS] & bit:
                    if rarity < 0:
                        rarity = self.rarity_of(stem, terms, scaler, last - first, labels)
                    found[label, _RARITY] += rarity
                found[label, _BITS] |= bit
        if touched > len(named.touched):
            for label in range(labels):
                self.offer(label, named, found, limits)
        else:
            sort(named.touched[:touched], is_less, 0)
            for label in named.touched[:touched]:
                self.offer(label, named, found, limits)

    @method
    def stem_at(self, terms: Terms, term: int) -> int:
        """−1 unless the term is a word that a label may have."""
        start, stop = terms.spans[term, 0], terms.spans[term, 1]
        is_word = terms.kinds[term] == WORD and start < stop
        if is_word and self.may_be_here[start_of(terms.points, start, stop)]:
            return stem_of(terms.points, start, stop)
        return -1

    @method
    def span_of(self, stem: int, labels: int) -> tuple[int, int]:
        """Where its owners among the first labels lie."""
        stems, owners = self.entries[:, _STEM], self.entries[:, _OWNER]
        first, last = 0, len(stems)
        while first < last:
            middle = (first + last) >> 1
            first, last = (middle + 1, last) if stems[middle] < stem else (first, middle)
        while last < len(stems) and stems[last] == stem and owners[last] < MOST_WORDS * labels:
            last += 1
            if last - first > _MOST_SHARING:
                return first, first
        return first, last

    @method
    def rarity_of(self, stem: int, terms: Terms, scaler: Scaler, sharing: int, labels: int) -> int:
        """The inverse document frequency of its commonest form here. Names count as texts."""
        uses = 0.0
        for term in range(terms.size):
            slot = terms.codes[term]
            if 0 <= slot < len(scaler.sparse_uses) and self.stem_at(terms, term) == stem:
                uses = max(uses, scaler.sparse_uses[slot])
        texts = scaler.rows + labels + _PRIOR_TEXTS
        return int(_STEPS_PER_NAT * max(math.log(texts / (uses + sharing)), 0.0))

    @method
    def offer(self, label: int, named: Named, found: Array, limits: bool) -> None:
        needed, place, rarity = self.needed[label], named.size, math.inf
        share = float(np.float32(min(bit_count(np.int64(found[label, _BITS])) / needed, 1.0)))
        if limits and self.is_described[label]:
            rarity = found[label, _RARITY] / (_STEPS_PER_NAT * float(needed))
        found[label, _BITS] = found[label, _RARITY] = 0
        if share < _LEAST_SHARE:
            return
        if place == MOST_NAMED:
            place = 0
            for other in range(1, MOST_NAMED):
                if named.strength(other) < named.strength(place):
                    place = other
            if named.strength(place) > (share, rarity, -int(label)):
                return
            named.remove(place)
            place = named.size
        named.labels[place], named.shares[place], named.rarities[place] = label, share, rarity
        named.boosts[place], named.size = 0, place + 1
