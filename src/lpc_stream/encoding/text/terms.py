"""The terms of one example: its categories, and the words, pairs and pieces of its texts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.names import CATEGORY, KINDS, PAIR, PIECE, TEXT, WORD
from lpc_stream.encoding.text.rules import TextRules, to_code_points
from lpc_stream.encoding.text.strings import Strings
from lpc_stream.encoding.text.weighting import LONG_TEXT

_PIECE = 4
# A longer word is a code or a link, and gives no pieces.
_LONGEST_WORD = 32
_MIXER = np.uint64(0x9E3779B97F4A7C15)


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
    # 64 bits that stand for the kind, the field and the string. They are never 0.
    fingerprints: Array = array(np.uint64)
    codes: Array = array(np.int64)

    words: float
    has_text: bool
    word_starts: Array = array(np.int64)
    # For a word of a text, where its pair with the word before starts; otherwise −1.
    pair_starts: Array = array(np.int64)
    # The terms that the lexicon lacks.
    new_size: int
    new: Array = array(np.int32)

    def __init__(self, room: int) -> None:
        self.kinds, self.values = np.zeros(room, np.int8), np.zeros(room)
        self.fields, self.new = np.zeros((2, room), np.int32)
        self.spans, self.points = np.zeros((room, 2), np.int64), np.zeros(2 * room + 2, np.uint32)
        self.fingerprints = np.zeros(room, np.uint64)
        self.codes, self.word_starts, self.pair_starts = np.zeros((3, room + 1), np.int64)

    @classmethod
    def of(cls, kinds: Array, fields: Array, spans: Array, points: Array) -> Terms:
        """With only what the lexicon needs."""
        terms = cls.__new__(cls)
        terms.size, terms.kinds, terms.fields = len(kinds), kinds, fields
        terms.spans, terms.points = spans, points
        terms.fingerprints, terms.codes = np.zeros(len(kinds), np.uint64), np.zeros(len(kinds), int)
        return terms

    @classmethod
    def named(cls, names: Sequence[Any], fields: Sequence[int]) -> Terms:
        markers, _, strings = zip(*names, strict=True)
        kinds = np.fromiter(map(KINDS.__getitem__, markers), np.int8)
        points = to_code_points("".join(strings))
        return cls.of(kinds, np.array(fields, np.int32), spans_of(strings), points)

    @method
    def collect(self, rules: TextRules, strings: Strings, first: int, last: int) -> None:
        """From some strings. The caller sets `words` first."""
        self.size, self.has_text, end, points = 0, False, 0, self.points
        for place in range(np.uint64(first), np.uint64(last)):
            kind, field = strings.kinds[place], strings.fields[strings.columns[place]]
            text = strings.points[strings.spans[place, 0] : strings.spans[place, 1]]
            self.has_text |= kind != CATEGORY
            if kind == TEXT:
                starts, before = self.word_starts, end
                end, count = rules.split(text, points, end, starts)
                for word in range(count):
                    self.add(WORD, field, starts[word], starts[word + 1] - 1, 1.0, before)
                    before = starts[word]
                self.words += count
            elif abs(strings.values[place]) > 0:
                for offset in range(len(text)):
                    points[np.uint64(end + offset)] = text[offset]
                self.add(kind, field, end, end + len(text), strings.values[place], -1)
                self.words += abs(strings.values[place]) * (kind == WORD)
                end += len(text)
        if self.has_text and rules.has_ngrams and self.words < LONG_TEXT:
            for word in range(self.size):
                if self.pair_starts[word] >= 0:
                    self.add_ngrams(word)

    @method
    def add_ngrams(self, word: int) -> None:
        field, start, stop = self.fields[word], self.spans[word, 0], self.spans[word, 1]
        self.add(PAIR, field, self.pair_starts[word], stop, 1.0, -1)
        if stop - start <= _LONGEST_WORD:
            for first in range(start - 1, stop + 2 - _PIECE):
                self.add(PIECE, field, first, first + _PIECE, 1.0, -1)

    @method
    def add(self, kind: int, field: int, start: int, stop: int, value: float, before: int) -> None:
        term = np.uint64(self.size)
        self.kinds[term], self.fields[term], self.values[term] = kind, field, value
        self.spans[term, 0], self.spans[term, 1], self.pair_starts[term] = start, stop, before
        self.fingerprints[term] = fingerprint(kind, field, self.points, start, stop)
        self.size += 1

    @method
    def precedes(self, one: int, other: int, ranks: Array) -> bool:
        """In the canonical order of names, given that of the fields."""
        if self.kinds[one] != self.kinds[other]:
            return self.kinds[one] < self.kinds[other]
        if self.fields[one] != self.fields[other]:
            return ranks[self.fields[one]] < ranks[self.fields[other]]
        first = self.points[self.spans[one, 0] : self.spans[one, 1]]
        second = self.points[self.spans[other, 0] : self.spans[other, 1]]
        for place in range(min(len(first), len(second))):
            if first[place] != second[place]:
                return first[place] < second[place]
        return len(first) < len(second)

    @method
    def sort_new(self, ranks: Array) -> None:
        """Shell's sort, which needs no room and stays quick on a long text."""
        new, gap = self.new, 1
        while 9 * gap < self.new_size:
            gap = 3 * gap + 1
        while gap:
            for start in range(gap, self.new_size):
                term, place = new[start], start
                while place >= gap and self.precedes(term, new[place - gap], ranks):
                    new[place] = new[place - gap]
                    place -= gap
                new[place] = term
            gap //= 3


@kernel
def fingerprint(kind: int, field: int, points: Array, start: int, stop: int) -> Any:
    state = np.uint64(8 * field + kind) * _MIXER
    for place in range(np.uint64(start), np.uint64(stop)):
        state = ((state << np.uint64(27) | state >> np.uint64(37)) ^ points[place]) * _MIXER
    return max(state, np.uint64(1))


def spans_of(strings: Sequence[str]) -> Array:
    """Where each lies, once they are joined."""
    spans = np.zeros((len(strings), 2), np.int64)
    np.cumsum(np.fromiter(map(len, strings), np.int64), out=spans[:, 1])
    spans[1:, 0] = spans[:-1, 1]
    return spans
