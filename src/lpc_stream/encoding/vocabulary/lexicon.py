"""The terms that a model knows, in a table that a kernel can read and add to without Python."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from lpc_stream.compiled.jit import helper, method
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.compiled.tables import resized
from lpc_stream.encoding.text.rules import term_names
from lpc_stream.encoding.text.terms import Terms, fingerprint

# The code of a name that is not in the vocabulary. A dense feature's code is ~slot, which is
# negative, and a sparse feature's is its slot.
UNSEEN = 2**31 - 1

_ARRAYS = ("slots", "kinds", "fields", "ends")


@struct
class Lexicon(Struct):
    """Finds a term by its fingerprint alone, so a look-up touches one place in memory.

    Among a million terms, the odds that any two share one, and so a weight, are 1 in 30 million.
    """

    # Open addressing, at most half full: a fingerprint or 0, and its code.
    count: int
    shift: int
    places: Array = array(np.int64, 2)

    # The names of the sparse terms, by ascending slot. Term n lies from `ends[n]` to the next.
    size: int
    slots: Array = array(np.int32)
    kinds: Array = array(np.int8)
    fields: Array = array(np.int32)
    ends: Array = array(np.int64)
    points: Array = array(np.uint32)

    def __init__(self) -> None:
        self.shift, self.places = 63, np.zeros((2, 2), np.int64)
        self.slots, self.fields = np.zeros((2, 1), np.int32)
        self.kinds, self.ends = np.zeros(1, np.int8), np.zeros(1, np.int64)
        self.points = np.zeros(0, np.uint32)

    @method
    def place_of(self, mark: Any) -> Any:
        """Where a fingerprint is, or would go."""
        places, place = self.places, np.uint64(mark) >> np.uint64(self.shift)
        while (places[place, 0] != np.int64(mark)) & (places[place, 0] != 0):
            place = (place + np.uint64(1)) & np.uint64(len(places) - 1)
        return place

    @method
    def find(self, mark: Any) -> int:
        place = self.place_of(mark)
        return self.places[place, 1] if self.places[place, 0] else UNSEEN

    @method
    def has_room(self, terms: int, points: int) -> bool:
        return (
            2 * (self.count + terms) <= len(self.places)
            and self.size + terms < len(self.ends)
            and self.ends[self.size] + points <= len(self.points)
        )

    @method
    def add(self, terms: Terms, term: int, code: int) -> None:
        place = self.place_of(terms.fingerprints[term])
        self.places[place, 0], self.places[place, 1] = np.int64(terms.fingerprints[term]), code
        self.count += 1
        if code >= 0:
            size, text = self.size, terms.points[terms.spans[term, 0] : terms.spans[term, 1]]
            for offset in range(len(text)):
                self.points[self.ends[size] + offset] = text[offset]
            self.slots[size], self.kinds[size] = code, terms.kinds[term]
            self.fields[size], self.ends[size + 1] = terms.fields[term], self.ends[size] + len(text)
            self.size += 1

    def codes_of(self, terms: Terms) -> list[int]:
        _find_or_add(self, terms, self, False)
        return terms.codes.tolist()

    def add_all(self, terms: Terms) -> None:
        """With the codes that they have."""
        before = self.twin()
        points = int(np.diff(terms.spans).sum())
        if not self.has_room(terms.size, points):
            self._reserve(self.count + terms.size, self.ends[self.size] + points)
        _find_or_add(self, terms, before, True)

    def _reserve(self, terms: int, points: int) -> None:
        if terms >= len(self.ends):
            bits = max((2 * terms).bit_length(), 6)
            self.shift, self.places = 64 - bits, np.zeros((1 << bits, 2), np.int64)
            for name in _ARRAYS:
                setattr(self, name, resized(getattr(self, name), len(self.places) // 2 + 1))
        if points > len(self.points):
            self.points = resized(self.points, 2 * points)

    def copy(self) -> Lexicon:
        twin = self.twin()
        for name in (*_ARRAYS, "places", "points"):
            setattr(twin, name, getattr(self, name).copy())
        return twin

    def terms_at(self, slots: Array) -> Terms:
        """Those in some sparse slots. Each one's code is its place among the slots."""
        found = np.searchsorted(self.slots[: self.size], slots.astype(np.int32))
        places = np.flatnonzero((found < self.size) & (self.slots[found] == slots))
        found = found[places]
        spans = np.stack([self.ends[found], self.ends[found + 1]], axis=1)
        terms = Terms.of(self.kinds[found], self.fields[found], spans, self.points)
        terms.codes = places
        return terms

    def names_at(self, slots: Array, keys: Sequence[Hashable]) -> tuple[Array, list[Any]]:
        """Which of some sparse slots hold terms, and their names, given the fields' keys."""
        terms = self.terms_at(slots)
        lengths = np.diff(terms.spans)[:, 0]
        stops = np.cumsum(lengths)
        points = self.points[
            np.repeat(terms.spans[:, 1] - stops, lengths) + np.arange(lengths.sum())
        ]
        term_keys = list(map(keys.__getitem__, terms.fields.tolist()))
        spans = np.stack([stops - lengths, stops], axis=1)
        return terms.codes, term_names(terms.kinds, term_keys, spans, points)


@helper
def _find_or_add(lexicon: Lexicon, terms: Terms, before: Lexicon, adds: bool) -> None:
    if len(before.places) < len(lexicon.places):
        for old in range(len(before.places)):
            mark = before.places[old, 0]
            if mark:
                place = lexicon.place_of(mark)
                lexicon.places[place, 0], lexicon.places[place, 1] = mark, before.places[old, 1]
    for term in range(terms.size):
        start, stop = terms.spans[term, 0], terms.spans[term, 1]
        mark = fingerprint(terms.kinds[term], terms.fields[term], terms.points, start, stop)
        terms.fingerprints[term] = mark
        if adds:
            lexicon.add(terms, term, terms.codes[term])
        else:
            terms.codes[term] = lexicon.find(mark)
