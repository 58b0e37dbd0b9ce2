"""The keys that hold something other than one number: strings, vectors, or nothing of use."""

from __future__ import annotations

import itertools
import zlib
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.compiled.tables import resized
from lpc_stream.encoding.names import (
    MARKERS,
    NUMBER,
    PROSE,
    Element,
    content_bytes,
    in_canonical_order,
    stable_text,
)
from lpc_stream.encoding.profile import strings
from lpc_stream.encoding.profile.strings import CELLS, LARGEST_BAG, is_full
from lpc_stream.encoding.row import Row
from lpc_stream.encoding.text.terms import CELL_DIGEST, CELL_EARLIER, CELL_FIELD, CELL_WORDS, Terms
from lpc_stream.encoding.vocabulary.lexicon import UNSEEN

NO_FIELD, BARE = -1, 0
# The rows of `Fields.facts`: the role; the place in the canonical order, or −1; what the key adds
# to a term's memory; how many categories it has, and whether they are ids; the dense slot of its
# date, or 0; a hash of the key that is the same in every process; and where its vector's codes lie.
ROLE, RANK, KEY_BYTES, CATEGORIES, HAS_IDS, DATE, SALT, START, LENGTH = range(9)

# Beyond so many fields, they are sorted again only at each doubling.
_FEW = 1024


@struct
class Fields(Struct):
    """All but `counts` follows from the vocabulary. How fields are numbered affects no result."""

    indices: object
    roles: object
    facts: Array = array(np.int64, 2)
    element_codes: Array = array(np.int64)
    has_roles: bool
    has_vectors: bool
    # The profile of each one's strings, and whether any may call for another role.
    counts: Array = array(np.int64, 2)
    has_news: bool

    def __init__(self, roles: dict[Hashable, int], ids: Collection[Hashable]) -> None:
        # The bare vector's key is not in the dict, which is quickest if all its keys are strings.
        self.keys: list[Hashable] = [Element]
        self.index_of: dict[Hashable, int] = {}
        self.indices, self.has_roles = self.index_of, bool(roles)
        self.roles = self._roles = roles
        self.facts, self._ranked = np.zeros((LENGTH + 1, 1), np.int64), 0
        self._ids, self.counts = ids, np.zeros((1, strings.COUNTS), np.int64)
        self.element_codes = np.zeros(0, np.int64)
        self.add([*roles, *in_canonical_order(ids)])

    def add(self, keys: Iterable[Hashable]) -> None:
        new = list(itertools.filterfalse(self.index_of.__contains__, dict.fromkeys(keys)))
        if not new:
            return
        start, stop = len(self.keys), len(self.keys) + len(new)
        if stop > self.facts.shape[1]:
            self.facts = np.hstack([self.facts, np.zeros((LENGTH + 1, stop), np.int64)])
            self.counts = resized(self.counts, self.facts.shape[1])
        for field, key in enumerate(new, start):
            role = self._roles.get(key, NUMBER)
            is_id, salt = key in self._ids, _salt_of(key)
            self.facts[:, field] = role, -1, content_bytes(key), 0, is_id, 0, salt, 0, 0
        self.keys += new
        self.index_of.update(zip(new, itertools.count(start)))
        self._rank()

    def _rank(self) -> None:
        if (count := len(self.keys)) < _FEW or count >= 2 * self._ranked:
            in_order = [self.index_of[key] for key in in_canonical_order(self.index_of)]
            self.facts[RANK, in_order], self._ranked = np.arange(count - 1), count

    def rename(self, keys: Mapping[Hashable, Hashable]) -> None:
        """Running it twice does no harm."""
        for old in keys.keys() & self.index_of.keys():
            field, new = self.index_of[old], keys[old]
            self.index_of[new] = field
            self.keys[field], self.facts[[RANK, SALT], field] = new, (-1, _salt_of(new))
            del self.index_of[old]
        self._rank()

    def bind_vectors(self, lengths: Mapping[Hashable, int], codes: Mapping[Hashable, int]) -> None:
        """Let kernels read vectors of these lengths, and no others."""
        self.add(lengths.keys() - {Element})
        found: list[int] = []
        facts = self.facts.copy()
        facts[LENGTH] = 0
        for key, length in lengths.items():
            facts[START : LENGTH + 1, self.index_of.get(key, BARE)] = len(found), length
            found += map(codes.get, element_names(key, length), itertools.repeat(UNSEEN))
        self.element_codes, self.has_vectors, self.facts = np.array(found, int), bool(found), facts

    def copy(self) -> Fields:
        twin = self.twin()
        twin.facts, twin.counts = self.facts.copy(), self.counts.copy()
        return twin

    def term_names(self, kinds: Array, fields: Array, ends: Iterable[Any]) -> list[Hashable]:
        """Given each one's text or digest."""
        markers = map(MARKERS.__getitem__, kinds.tolist())
        return list(zip(markers, map(self.keys.__getitem__, fields.tolist()), ends, strict=True))

    def counts_by_key(self) -> dict[Hashable, Array]:
        used = np.flatnonzero(self.counts[: len(self.keys)].any(axis=1)).tolist()
        return {self.keys[field]: self.counts[field] for field in used}

    def take_counts(self, counts: Mapping[Hashable, Array]) -> None:
        """Those of its own keys. It must have just been made."""
        for key in counts.keys() & self.index_of.keys():
            self.counts[self.index_of[key]], self.has_news = counts[key], True

    @method
    def count_cells(self, terms: Terms, takes_phrases: bool) -> None:
        cells, is_changed = terms.cells[: terms.cell_size], False
        for cell in cells:
            field = cell[CELL_FIELD]
            # A text's last window stays as it was.
            if field == NO_FIELD or (self.is_text(field) and is_full(self.counts[field])):
                cell[CELL_FIELD] = NO_FIELD
            else:
                cell[CELL_EARLIER] = self.counts[field, CELLS]
        for cell in cells:
            if cell[CELL_FIELD] != NO_FIELD:
                self.counts[cell[CELL_FIELD], CELLS] += 1
        for cell in cells:
            counts = self.counts[cell[CELL_FIELD]]
            if cell[CELL_FIELD] != NO_FIELD and counts[CELLS] - cell[CELL_EARLIER] <= LARGEST_BAG:
                is_changed |= strings.count(counts, cell[CELL_DIGEST], cell[CELL_WORDS])
        for cell in cells[: len(cells) * is_changed]:
            field = cell[CELL_FIELD]
            if field != NO_FIELD and not self.is_text(field):
                counts, may_be_ids = self.counts[field], not self.facts[HAS_IDS, field]
                is_text = strings.is_text(counts, strings.FEWEST_TEXTS, takes_phrases)
                if is_text or (may_be_ids and strings.are_ids(counts)):
                    self.has_news = True
                elif is_full(counts):
                    strings.start_window(counts)

    @method
    def is_text(self, field: int) -> bool:
        return self.facts[ROLE, field] == PROSE

    @method
    def span_of(self, field: int) -> slice:
        """Where a vector's codes lie."""
        return slice(self.facts[START, field], self.facts[START, field] + self.facts[LENGTH, field])

    @method
    def put_unknown(self, field: int, row: Row) -> None:
        """If the field holds vectors, all their numbers are unknown."""
        if field != NO_FIELD:
            for code in self.element_codes[self.span_of(field)]:
                if code < 0:
                    row.put(code, np.nan)


def _salt_of(key: Hashable) -> int:
    return zlib.crc32(stable_text(key).encode(errors="backslashreplace"))


def element_names(key: Hashable, length: int) -> Iterable[Hashable]:
    if key is Element:
        return range(length)
    return zip(itertools.repeat(Element), itertools.repeat(key), range(length))
