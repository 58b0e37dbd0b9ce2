"""Splitting text into words, in any script.

A text is normalised (NFKC) and its case folded. A word is then a run of letters, digits, marks and
underscores, with any `+` or `#` that trails it. In scripts without spaces, each character with its
marks is a word, and so are `?`, `!`, currency signs and emoji.
"""

from __future__ import annotations

import collections
import functools
import re
import sys
from typing import Any

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.names import KINDS, MARKERS, Category
from lpc_stream.encoding.text.normalising import normalised
from lpc_stream.encoding.values import NUMBER_TYPES, CategoryValue, TextValue

# "regex" is `\w+` in lower case, each word once and unweighted. Models of format 1 have it.
# "unicode" is that of format 2. "records" splits alike, but also finds times, text and ids among
# strings, and admits pairs and pieces only at their second sighting. "profile" also finds phrases,
# numbers that are clocks or ids, and more forms of time.
SPLITTINGS = PROFILE, RECORDS, UNICODE, REGEX = "profile", "records", "unicode", "regex"
SPACE = ord(" ")

# The classes of characters. Each is also the state after a word that ends in it.
_GAP, _LETTER, _SUFFIX, _ALONE, _FLAG, _MARK, _INVISIBLE = range(7)
# The later pattern wins.
_PATTERNS = {
    _LETTER: r"[\p{L}\p{N}_]",
    _ALONE: r"[[[\p{Han}\p{lb=ID}\p{lb=CJ}\p{lb=SA}]&&[\p{L}\p{Nl}]]?!¿¡؟\p{Sc}\p{ExtPict}]",
    _SUFFIX: r"[+#]",
    _FLAG: r"\p{Regional_Indicator}",
    _MARK: r"\p{M}",
    # A space of no width still parts words.
    _INVISIBLE: r"[[\p{Default_Ignorable_Code_Point}\p{Emoji_Modifier}]--\u200b]",
}
_KEEPS, _OPENS = 8, 16
_CLASSES: dict[str, Array] = {}


def _move(state: int, kind: int) -> int:
    """The next state, and whether the character is kept, and whether it opens a word."""
    if kind == _INVISIBLE:
        return state
    if (state, kind) in ((_LETTER, _MARK), (_ALONE, _MARK), (_LETTER, _LETTER)):
        return state | _KEEPS
    if kind == _SUFFIX:
        return kind | _KEEPS if state in (_LETTER, _SUFFIX) else _GAP
    if state == kind == _FLAG:
        return _GAP | _KEEPS
    return kind and (_LETTER if kind == _MARK else kind) | _KEEPS | _OPENS


@struct
class TextRules(Struct):
    """How a model reads strings, and the Python objects that a kernel needs for it."""

    has_ngrams: bool
    is_weighted: bool
    infers: bool
    profiles: bool
    # Each code point's class. It is empty until `load`, which takes a tenth of a second.
    classes: Array = array(np.uint8)
    moves: Array = array(np.uint8, 2)
    # For text that is not ASCII.
    normalise: object
    fold: object

    number_types: object
    dict_types: object
    category_type: object
    text_type: object
    array_type: object
    kinds: object
    to_int: object
    to_float: object
    to_str: object
    # For unfolding a record.
    category: object
    dot: object
    one: object

    def __init__(self, splitting: str, ngrams: bool) -> None:
        self.splitting, self.is_weighted = splitting, splitting != REGEX
        self.infers, self.profiles = splitting in (PROFILE, RECORDS), splitting == PROFILE
        self.has_ngrams = ngrams and self.is_weighted
        self.normalise, self.fold = normalised, str.casefold
        if splitting == REGEX:
            self.normalise, self.fold = str.__str__, str.lower
        self.moves = np.array([[_move(s, kind) for kind in range(8)] for s in range(8)], np.uint8)
        self.number_types, self.array_type, self.kinds = NUMBER_TYPES, np.ndarray, KINDS
        self.dict_types = frozenset({collections.Counter, collections.defaultdict})
        self.category_type, self.text_type = CategoryValue, TextValue
        self.to_int, self.to_float, self.to_str = int, float, str
        self.category, self.dot, self.one = Category, ".", 1.0

    def load(self) -> None:
        if "classes" not in vars(self):
            # Of two threads that find them at once, both take the first one's.
            self.classes = _CLASSES.setdefault(self.splitting, _classes(self.splitting))

    @method
    def split(self, text: Array, words: Array, end: int, starts: Array) -> tuple[int, int]:
        """Write " one two " into `words` from `end` on. Gives the new end, and the count of words.

        `starts` gets where each word starts, and then where one more would.
        """
        classes, moves = self.classes, self.moves
        at, count, state = np.uint64(end), np.uint64(0), np.uint8(_GAP)
        # Without a branch, which would be mispredicted at every word.
        for place in range(len(text)):
            character = text[place]
            move = moves[state, classes[character]]
            state, opens = np.uint8(move & 7), np.uint64(move >> 4)
            words[at] = SPACE
            at += opens
            starts[count] = at
            count += opens
            words[at] = character + 32 * (np.uint32(character - 65) < 26)
            at += np.uint64(move >> 3 & 1)
        words[at], starts[count] = SPACE, at + np.uint64(1)
        return int(at) + 1, int(count)


@functools.cache
def rules_for(splitting: str, ngrams: bool) -> TextRules:
    return TextRules(splitting, ngrams)


def words_of(text: str) -> list[str]:
    """What `split` gives, for the few short texts that do not pay for loading its table."""
    invisible, word = _word_patterns()
    return word.findall(invisible.sub("", normalised(text).casefold()))


@functools.cache
def _word_patterns() -> tuple[Any, Any]:
    import regex

    letter, alone, suffix, flag, mark, invisible = _PATTERNS.values()
    word = f"{alone}{mark}*|{flag}{{1,2}}|(?:[{letter}--{alone}]|{mark})+{suffix}*"
    return regex.compile(invisible, regex.V1), regex.compile(word, regex.V1)


def to_code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.uint32)


def from_code_points(points: Array) -> str:
    return points.astype("<u4", copy=False).tobytes().decode("utf-32-le", "surrogatepass")


def term_names(kinds: Array, keys: list[Any], spans: Array, points: Array) -> list[Any]:
    text, markers = from_code_points(points), map(MARKERS.__getitem__, kinds.tolist())
    strings = map(text.__getitem__, map(slice, *spans.T.tolist()))
    return list(zip(markers, keys, strings, strict=True))


@functools.cache
def _classes(splitting: str) -> Array:
    import regex

    classes = np.zeros(sys.maxunicode + 1, np.uint8)
    everything = from_code_points(np.arange(len(classes)))
    patterns: dict[int, Any] = {_LETTER: re.compile(r"\w+")}
    if splitting != REGEX:
        patterns = {
            kind: regex.compile(f"{source}+", regex.V1) for kind, source in _PATTERNS.items()
        }
    for kind, pattern in patterns.items():
        for match in pattern.finditer(everything):
            classes[match.start() : match.end()] = kind
    return classes
