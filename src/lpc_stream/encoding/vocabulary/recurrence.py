"""When a term may enter the vocabulary, and when it gets its caption.

A word or a category enters at once, and an id when it comes again. The rest would give away what
one example said, so they wait for distinct examples:

- a long number, which could be found by trying all, until it is frequent. If it is in groups, one
  short group enters, always the same, as a text may also be a list of numbers that stand for words;
- a piece, which can be chained to its neighbours, until its word has come again, or is frequent
  if it has a digit;
- a pair until both its words would give pieces, and it has come twice since.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.lanes import bit_count, fetch
from lpc_stream.encoding.names import CATEGORY, PAIR, PIECE, WORD
from lpc_stream.encoding.row import Row
from lpc_stream.encoding.scaling.sightings import FREQUENT
from lpc_stream.encoding.text.digests import STAND_IN, fingerprint
from lpc_stream.encoding.text.terms import NO_WORD, Terms
from lpc_stream.encoding.vocabulary.doorkeeper import shortened
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.encoding.vocabulary.fields import HAS_IDS, NO_FIELD, SALT
from lpc_stream.encoding.vocabulary.lexicon import UNSEEN

_ENTERS, _WAITS, _STAYS_OUT = range(3)
# The digits of a long number, whose groups may be several words; and how far those are followed.
_LONG, _LONGEST = 7, 20
# A long number enters after so many copies too, as the code in a line of a log must be learned.
_MANY_COPIES = 32


@kernel
def prefetch_unseen(encoder: Encoder, terms: Terms, term: int) -> None:
    """Before `sort_unseen`: start to fetch the term's cell in the doorkeeper."""
    if terms.fields[term] != NO_FIELD:
        doorkeeper = encoder.doorkeeper
        fetch(doorkeeper.cells, doorkeeper.locate(_mark_of(encoder, terms, term))[0])


@kernel
def _mark_of(encoder: Encoder, terms: Terms, term: int) -> Any:
    """The salt stands for the field, whose number may change."""
    salt = encoder.fields.facts[SALT, terms.fields[term]]
    return fingerprint(terms.kinds[term], salt, terms.digests[term])


@kernel
def sort_unseen(encoder: Encoder, terms: Terms, row: Row) -> None:
    """List the terms that the lexicon lacks as new or as waiting."""
    bit = encoder.scaler.sightings.expected_text_bit(row)
    terms.new_size = terms.waiting_size = 0
    for kind in range(WORD + 1):
        row.unseen[kind] = 0
    for term in range(terms.size):
        if terms.codes[term] == UNSEEN:
            verdict = _verdict(encoder, terms, term, bit)
            count_unseen(encoder, terms, term, row)
            if verdict == _ENTERS:
                terms.new[terms.new_size], terms.new_size = term, terms.new_size + 1
            elif verdict == _WAITS:
                terms.waiting[terms.waiting_size], terms.waiting_size = term, terms.waiting_size + 1


@kernel
def count_unseen(encoder: Encoder, terms: Terms, term: int, row: Row) -> None:
    kind = terms.kinds[term]
    row.unseen[kind] += abs(terms.values[term]) * (kind == WORD or not encoder.rules.infers)


@kernel
def _verdict(encoder: Encoder, terms: Terms, term: int, bit: int) -> int:
    """One that waits gets its mark in the doorkeeper."""
    kind, field, word = terms.kinds[term], terms.fields[term], terms.sources[term]
    if word != NO_WORD:
        for each in range(word - (kind == PAIR and terms.follows_word(word)), word + 1):
            if not _has_recurred(encoder, terms, each, bit):
                return _STAYS_OUT
        if kind == PIECE:
            return _ENTERS
    is_ngram = kind in (PAIR, PIECE)
    if not is_ngram and _mark_long_number(terms, term):
        if kind == CATEGORY and field == NO_FIELD:
            # A key is known, and profiled, only once it has a term.
            terms.digests[term] = STAND_IN
            return _ENTERS
        mask, count = encoder.doorkeeper.look_up(terms.marks[term])
        return _ENTERS if bit_count(mask) >= FREQUENT or count >= _MANY_COPIES else _WAITS
    if field == NO_FIELD:
        return _STAYS_OUT if is_ngram else _ENTERS
    if not (is_ngram or (kind == CATEGORY and encoder.fields.facts[HAS_IDS, field])):
        return _ENTERS
    terms.marks[term] = _mark_of(encoder, terms, term)
    mask, count = encoder.doorkeeper.look_up(terms.marks[term])
    return _ENTERS if (bit_count(mask | bit) > 1 if is_ngram else count > 0) else _WAITS


@kernel
def _has_recurred(encoder: Encoder, terms: Terms, word: int, bit: int) -> bool:
    if terms.codes[word] == UNSEEN:
        return False
    examples = encoder.scaler.sightings.count(terms.codes[word], bit)
    return examples >= FREQUENT or (examples > 1 and not terms.count_digits(word))


@kernel
def _mark_long_number(terms: Terms, term: Any) -> bool:
    """Gives whether it must wait. The mark is of the whole number, and the same under any key."""
    digits = group_digits = terms.count_digits(term)
    first = last = np.int64(term)
    total = terms.digests[term]
    if terms.is_number(term):
        while digits < _LONGEST and terms.follows_word(first) and terms.is_number(first - 1):
            first -= 1
            digits, total = digits + terms.count_digits(first), total + terms.digests[first]
        while digits < _LONGEST and terms.follows_word(last + 1) and terms.is_number(last + 1):
            last += 1
            digits, total = digits + terms.count_digits(last), total + terms.digests[last]
    terms.marks[term] = shortened(fingerprint(terms.kinds[term], 0, total + terms.digests[term]))
    is_short = group_digits < _LONG and 2 * group_digits <= digits
    return digits >= _LONG and not (is_short and term == first + total % (last + 1 - first))


def note_terms(encoder: Encoder, terms: Terms, row: Row, is_new_example: int) -> int:
    """Of an example whose features have been sighted. It overwrites the lists of terms."""
    sightings, doorkeeper, lexicon = encoder.scaler.sightings, encoder.doorkeeper, encoder.lexicon
    bit = sightings.text_bit if row.has_text else sightings.bit
    waiting, cells = terms.waiting[: terms.waiting_size], terms.codes
    for term in waiting:
        cells[term] = doorkeeper.after_sighting(terms.marks[term], bit)
    for term in waiting:
        doorkeeper.clear(terms.marks[term])
    for term in waiting:
        doorkeeper.offer(terms.marks[term], cells[term])

    due = 0
    for term in range(terms.size):
        if terms.kinds[term] in (WORD, CATEGORY):
            entry = lexicon.entry_of(terms.fingerprints[term])
            if entry < 0 or lexicon.lengths[entry]:
                continue
            examples = sightings.count(lexicon.codes[entry], 0)
            if examples >= FREQUENT:
                terms.new[due], terms.waiting[due], due = term, entry, due + 1
            # Its cell would let in the next number that has the same few bits.
            elif _mark_long_number(terms, term) and doorkeeper.look_up(terms.marks[term])[1]:
                doorkeeper.clear(terms.marks[term])
    lexicon.caption(terms, terms.new[:due], terms.waiting[:due])
    if is_new_example and encoder.rules.infers:
        encoder.fields.count_cells(terms, encoder.rules.profiles)
    return 0
