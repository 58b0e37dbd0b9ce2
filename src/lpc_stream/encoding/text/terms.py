"""The terms of one example: its categories, and the words, pairs and pieces of its texts."""

from __future__ import annotations

from typing import Any

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.sorting import sort
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.names import CATEGORY, OPEN, PAIR, PIECE, PROSE, TEXT, TIME, WORD
from lpc_stream.encoding.text.digests import digest_of, fingerprint
from lpc_stream.encoding.text.rules import SPACE, TextRules
from lpc_stream.encoding.text.strings import Strings
from lpc_stream.encoding.text.weighting import LONG_TEXT

_PIECE = 4
# A longer word is a code or a link, and gives no pieces.
_LONGEST_WORD = 32
CELL_FIELD, CELL_DIGEST, CELL_PLACE, CELL_EARLIER, CELL_WORDS = range(5)
# The sign and the digits of a whole number that a float holds exactly.
_LONGEST_ID = 17
ID_ROOM = 1 + _LONGEST_ID
_MINUS, _ZERO = map(ord, "-0")
NO_WORD = -1


@kernel
def room_for(strings: int, points: int) -> int:
    """The most terms that so many strings, of so many code points in all, can give."""
    return strings + points + min(2 * points, LONG_TEXT * _LONGEST_WORD)


@struct
class Terms(Struct):
    """Scratch space. A term stands here once for each time that it occurs."""

    size: int
    kinds: Array = array(np.int8)
    fields: Array = array(np.int32)
    values: Array = array(np.float64)
    spans: Array = array(np.int64, 2)
    points: Array = array(np.uint32)
    digests: Array = array(np.int64)
    fingerprints: Array = array(np.uint64)
    codes: Array = array(np.int64)

    # Each category or undeclared text, for the profile: its field, its digest, its place among
    # the strings, and its words if it is distinct.
    cell_size: int
    cells: Array = array(np.int64, 2)
    characters: int

    words: float
    has_text: bool
    word_starts: Array = array(np.int64)
    # For a word of a text, where its pair with the word before starts; otherwise −1.
    pair_starts: Array = array(np.int64)
    # For a piece of a text, the term that is its word; for a pair, its second word.
    sources: Array = array(np.int32)
    # The terms that the lexicon lacks: those that may enter, and those that must come again first.
    new_size: int
    new: Array = array(np.int32)
    waiting_size: int
    waiting: Array = array(np.int32)
    # What the doorkeeper knows each by.
    marks: Array = array(np.uint64)

    def __init__(self, room: int) -> None:
        self.kinds, self.values = np.zeros(room, np.int8), np.zeros(room)
        self.fields, self.sources, self.new, self.waiting = np.zeros((4, room), np.int32)
        self.marks = np.zeros(room, np.uint64)
        self.spans, self.points = np.zeros((room, 2), np.int64), np.zeros(2 * room + 2, np.uint32)
        self.digests, self.fingerprints = np.zeros(room, np.int64), np.zeros(room, np.uint64)
        self.cells = np.zeros((room, CELL_WORDS + 1), np.int64)
        self.codes, self.word_starts, self.pair_starts = np.zeros((3, room + 1), np.int64)

    @method
    def clear(self) -> None:
        self.size = self.new_size = self.waiting_size = self.cell_size = self.characters = 0

    @method
    def collect(self, rules: TextRules, strings: Strings, first: int, last: int) -> int:
        """From some strings. The caller sets `words` first. Gives the end of their `points`."""
        self.clear()
        self.has_text, end, points = False, 0, self.points
        for place in range(np.uint64(first), np.uint64(last)):
            kind, field = strings.kinds[place], strings.fields[strings.columns[place]]
            text = strings.points[strings.spans[place, 0] : strings.spans[place, 1]]
            self.has_text |= kind not in (CATEGORY, OPEN, TIME)
            self.characters += len(text)
            if kind == PROSE:
                self.add_cell(field, digest_of(text, 0, len(text)), place)
            if kind in (TEXT, PROSE):
                starts, before = self.word_starts, end
                end, count = rules.split(text, points, end, starts)
                for word in range(count):
                    self.add(WORD, field, starts[word], starts[word + 1] - 1, 1.0, before)
                    before = starts[word]
                self.words += count
            elif abs(strings.values[place]) > 0:
                for offset in range(len(text)):
                    points[np.uint64(end + offset)] = text[offset]
                if kind == TIME:
                    self.add(CATEGORY, field, end, end + 1, 1.0, -1)
                    self.add(CATEGORY, field, end + 1, end + 2, 1.0, -1)
                else:
                    kind = CATEGORY if kind == OPEN else kind
                    self.add(kind, field, end, end + len(text), strings.values[place], -1)
                if kind == CATEGORY:
                    self.add_cell(field, self.digests[self.size - 1], place)
                self.words += abs(strings.values[place]) * (kind == WORD)
                end += len(text)
        if self.has_text and rules.has_ngrams and self.words < LONG_TEXT:
            for word in range(self.size):
                if self.pair_starts[word] >= 0:
                    self.add_ngrams(word)
        return end

    @method
    def add_cell(self, field: int, digest: int, place: Any) -> None:
        cell, self.cell_size = self.cells[np.uint64(self.cell_size)], self.cell_size + 1
        cell[CELL_FIELD], cell[CELL_DIGEST], cell[CELL_PLACE] = field, digest, place

    @method
    def add_id(self, field: int, number: int, end: int) -> int:
        """The category that a whole number would be as a string. Gives the new end of `points`."""
        start = stop = end + _LONGEST_ID
        rest = abs(number)
        while rest:
            start -= 1
            self.points[start], rest = _ZERO + rest % 10, rest // 10
        if number < 0:
            start -= 1
            self.points[start] = _MINUS
        self.add(CATEGORY, field, start, stop, 1.0, -1)
        return stop

    @method
    def add_ngrams(self, word: int) -> None:
        field, start, stop = self.fields[word], self.spans[word, 0], self.spans[word, 1]
        first_ngram = self.size
        self.add(PAIR, field, self.pair_starts[word], stop, 1.0, -1)
        if stop - start <= _LONGEST_WORD:
            for first in range(start - 1, stop + 2 - _PIECE):
                self.add(PIECE, field, first, first + _PIECE, 1.0, -1)
        for term in range(np.uint64(first_ngram), np.uint64(self.size)):
            self.sources[term] = word

    @method
    def add(self, kind: int, field: int, start: int, stop: int, value: float, before: int) -> None:
        term = np.uint64(self.size)
        self.kinds[term], self.fields[term], self.values[term] = kind, field, value
        self.spans[term, 0], self.spans[term, 1], self.pair_starts[term] = start, stop, before
        digest, self.sources[term] = digest_of(self.points, start, stop), NO_WORD
        self.digests[term], self.fingerprints[term] = digest, fingerprint(kind, field, digest)
        self.size += 1

    @method
    def hash_words(self) -> int:
        """Of the words and categories, in any order and under any keys."""
        total = 0
        for term in range(np.uint64(self.size)):
            total += self.digests[term] * (self.sources[term] == NO_WORD)
        return total

    @method
    def follows_word(self, term: Any) -> bool:
        """Whether it is a word of a text, and not the first."""
        start = self.pair_starts[term] if term < self.size else -1
        return start >= 0 and self.points[start] != SPACE

    @method
    def count_digits(self, term: Any) -> int:
        digits = 0
        for point in self.points[self.spans[term, 0] : self.spans[term, 1]]:
            digits += _ZERO <= point < _ZERO + 10
        return digits

    @method
    def is_number(self, term: Any) -> bool:
        return self.count_digits(term) == self.spans[term, 1] - self.spans[term, 0]

    @method
    def sort_new(self, ranks: Array) -> None:
        sort(self.new[: self.new_size], _precedes, (self, ranks))


@kernel
def _precedes(facts: tuple[Terms, Array], one: int, other: int) -> bool:
    """In the canonical order of names, given that of the fields."""
    terms, ranks = facts
    if terms.kinds[one] != terms.kinds[other]:
        return terms.kinds[one] < terms.kinds[other]
    if terms.fields[one] != terms.fields[other]:
        return ranks[terms.fields[one]] < ranks[terms.fields[other]]
    return terms.digests[one] < terms.digests[other]
