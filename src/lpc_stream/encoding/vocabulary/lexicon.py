"""The terms that a model knows, in a table that a kernel can read and add to without Python.

A term is known by its digest. Only a frequent word or category gets its text too, as a *caption*,
for people to read.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from lpc_stream.compiled.eviction import Eviction, Journal
from lpc_stream.compiled.jit import helper, kernel, method
from lpc_stream.compiled.lanes import fetch
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.compiled.tables import resized
from lpc_stream.encoding.text.digests import fingerprint
from lpc_stream.encoding.text.rules import from_code_points
from lpc_stream.encoding.text.terms import Terms

# The code of a name that is not in the vocabulary. A dense feature's code is ~slot, which is
# negative, and a sparse feature's is its slot.
UNSEEN = 2**31 - 1
LONGEST_CAPTION = 80
COLUMN_TYPES: dict[str, Any] = {
    "codes": np.int32,
    "kinds": np.int8,
    "fields": np.int32,
    "digests": np.int64,
    "lengths": np.uint8,
}


class Entries(NamedTuple):
    """Some terms of a lexicon."""

    codes: Array
    kinds: Array
    fields: Array
    digests: Array
    # Of their captions, which follow each other in `points`.
    lengths: Array
    points: Array

    def captions(self) -> list[str]:
        text, stops = from_code_points(self.points), np.cumsum(self.lengths, dtype=int)
        return list(map(text.__getitem__, map(slice, stops - self.lengths, stops)))


@kernel
def _caption_room(terms: int) -> int:
    """In characters. It follows from what is in use, so that spare capacity changes nothing."""
    return 4096 + 12 * terms


@struct
class Lexicon(Struct):
    """Finds a term by its fingerprint alone, so a look-up touches one place in memory.

    Among a million terms of one kind and key, 1 in 4,000 shares its digest, and so its weight.
    """

    # Open addressing, at most half full: a fingerprint or 0; and 2³² · its code + its entry.
    shift: int
    places: Array = array(np.int64, 2)

    # As in `Entries`, in no order.
    size: int
    codes: Array = array(np.int32)
    kinds: Array = array(np.int8)
    fields: Array = array(np.int32)
    digests: Array = array(np.int64)
    lengths: Array = array(np.uint8)
    starts: Array = array(np.int64)
    used: int
    points: Array = array(np.uint32)

    def __init__(self) -> None:
        self.shift, self.places = 63, np.zeros((2, 2), np.int64)
        for name, dtype in COLUMN_TYPES.items():
            setattr(self, name, np.zeros(0, dtype))
        self.starts, self.points = np.zeros(0, np.int64), np.zeros(0, np.uint32)

    @method
    def place_of(self, mark: Any) -> Any:
        """Where a fingerprint is, or would go."""
        places, place = self.places, np.uint64(mark) >> np.uint64(self.shift)
        while (places[place, 0] != np.int64(mark)) & (places[place, 0] != 0):
            place = (place + np.uint64(1)) & np.uint64(len(places) - 1)
        return place

    @method
    def prefetch(self, mark: Any) -> None:
        """Before `find`, so that the waits for memory of an example's terms overlap."""
        fetch(self.places, (np.uint64(mark) >> np.uint64(self.shift), 0))

    @method
    def find(self, mark: Any) -> int:
        place = self.place_of(mark)
        return self.places[place, 1] >> 32 if self.places[place, 0] else UNSEEN

    @method
    def entry_of(self, mark: Any) -> int:
        """Or −1."""
        place = self.place_of(mark)
        return self.places[place, 1] & 0xFFFFFFFF if self.places[place, 0] else -1

    @method
    def has_room(self, terms: int) -> bool:
        return self.size + terms <= len(self.codes)

    @method
    def add(self, terms: Terms, term: int, code: int) -> None:
        entry = self.size
        self.codes[entry], self.kinds[entry] = code, terms.kinds[term]
        self.fields[entry], self.digests[entry] = terms.fields[term], terms.digests[term]
        self.lengths[entry] = 0
        self.index(entry)
        self.size += 1

    @method
    def index(self, entry: int) -> None:
        mark = fingerprint(self.kinds[entry], self.fields[entry], self.digests[entry])
        place = self.place_of(mark)
        self.places[place, 0] = np.int64(mark)
        self.places[place, 1] = np.int64(self.codes[entry]) << 32 | entry

    @method
    def unindex(self, entry: int) -> None:
        """Those that were pushed past its place move up, so that no search ends early."""
        places, mask = self.places, len(self.places) - 1
        mark = fingerprint(self.kinds[entry], self.fields[entry], self.digests[entry])
        hole = np.int64(self.place_of(mark))
        place = (hole + 1) & mask
        while places[place, 0]:
            home = np.int64(np.uint64(places[place, 0]) >> np.uint64(self.shift))
            if (place - home) & mask >= (place - hole) & mask:
                places[hole, 0], places[hole, 1], hole = places[place, 0], places[place, 1], place
            place = (place + 1) & mask
        places[hole, 0] = 0

    @method
    def caption(self, terms: Terms, chosen: Array, entries: Array) -> None:
        """All or none, so that the order of a dict does not matter."""
        wanted = self.used
        for term in chosen:
            length = terms.spans[term, 1] - terms.spans[term, 0]
            wanted += length * (length <= LONGEST_CAPTION)
        for place in range(len(chosen) * (wanted <= _caption_room(self.size))):
            entry, term = entries[place], chosen[place]
            text = terms.points[terms.spans[term, 0] : terms.spans[term, 1]]
            if len(text) <= LONGEST_CAPTION and not self.lengths[entry]:
                for offset in range(len(text)):
                    self.points[self.used + offset] = text[offset]
                self.starts[entry], self.lengths[entry] = self.used, len(text)
                self.used += len(text)

    def entries_of(self, kinds: Array, fields: Array, digests: Array) -> Array:
        """Where these terms are, or −1."""
        query = _Query(marks=fingerprint(kinds, fields, digests).view(np.int64))
        if self.size:
            _look_up(self, query, self.size)
            return query.marks
        return np.full(len(kinds), -1)

    def add_all(self, entries: Entries) -> None:
        first, size = self.size, self.size + len(entries.codes)
        new, used = slice(first, size), self.used + len(entries.points)
        if size > len(self.codes):
            bits, first = max((2 * size).bit_length(), 6), 0
            self.shift, self.places = 64 - bits, np.zeros((1 << bits, 2), np.int64)
            for name in (*COLUMN_TYPES, "starts"):
                setattr(self, name, resized(getattr(self, name), len(self.places) // 2))
        if (room := max(_caption_room(len(self.codes)), used)) > len(self.points):
            points, self.points = self.points[: self.used], np.zeros(room, np.uint32)
            self.points[: self.used] = points
        for name in COLUMN_TYPES:
            getattr(self, name)[new] = getattr(entries, name)
        self.starts[new] = self.used + np.cumsum(entries.lengths, dtype=int) - entries.lengths
        self.points[self.used : used] = entries.points
        self.size, self.used = size, used
        _look_up(self, _Query(), first)

    def evict(self, gone: Array, moved: Array, codes: Array, journal: Journal) -> None:
        """Drop some ascending entries in place, and give others new codes.

        The journal restores the entries, but not their index.
        """
        entries, had_captions = Eviction(gone, self.size, journal), self.lengths[gone].any()
        entries.write(self.codes, moved, codes)
        _index(self, _Query(marks=gone), False)
        for name in (*COLUMN_TYPES, "starts"):
            entries.apply(getattr(self, name))
        self.size, changed = entries.size, np.append(entries.holes, moved[moved < entries.size])
        _index(self, _Query(marks=changed), True)
        if had_captions:
            captioned = np.flatnonzero(self.lengths[: self.size])
            kept, points = self.take(captioned), np.zeros(len(self.points), np.uint32)
            points[: len(kept.points)] = kept.points
            entries.write(self.starts, captioned, np.cumsum(kept.lengths, dtype=int) - kept.lengths)
            self.points, self.used = points, len(kept.points)

    def copy(self) -> Lexicon:
        twin = self.twin()
        for name in (*COLUMN_TYPES, "starts", "places", "points"):
            setattr(twin, name, getattr(self, name).copy())
        return twin

    def take(self, chosen: Array) -> Entries:
        """Given the indices of some entries."""
        lengths = self.lengths[chosen].astype(int)
        shifts = np.repeat(self.starts[chosen] - (np.cumsum(lengths) - lengths), lengths)
        points = self.points[shifts + np.arange(len(shifts))]
        return Entries(*[getattr(self, name)[chosen] for name in COLUMN_TYPES], points)  # type: ignore[call-arg]

    def with_codes(self, codes: Array) -> Array:
        """The entries that have any of these codes."""
        return np.flatnonzero(np.isin(self.codes[: self.size], codes))


@struct
class _Query(Struct):
    marks: Array = array(np.int64)


@helper
def _look_up(lexicon: Lexicon, query: _Query, first_new: int) -> None:
    """Index the entries from one on. Then replace each of the query's marks by its entry."""
    for entry in range(first_new, lexicon.size):
        lexicon.index(entry)
    for place in range(len(query.marks)):
        query.marks[place] = lexicon.entry_of(query.marks[place])


@helper
def _index(lexicon: Lexicon, entries: _Query, adds: bool) -> None:
    for entry in entries.marks:
        if adds:
            lexicon.index(entry)
        else:
            lexicon.unindex(entry)
