"""The keys that hold something other than one number: strings, vectors, or nothing of use."""

from __future__ import annotations

import itertools
import zlib
from collections.abc import Container, Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.names import (
    MARKERS,
    NUMBER,
    Element,
    content_bytes,
    in_canonical_order,
    stable_text,
)
from lpc_stream.encoding.row import Row
from lpc_stream.encoding.vocabulary.lexicon import UNSEEN

NO_FIELD, BARE = -1, 0
# The rows of `Fields.facts`: the role; the place in the canonical order, or −1; what the key adds
# to a term's memory; how many categories it has, whether they are ids, and whether any was prose; a
# hash of the key that is the same in every process; and where its vector's codes lie.
ROLE, RANK, KEY_BYTES, CATEGORIES, HAS_IDS, HAS_PROSE, SALT, START, LENGTH = range(9)

# So many of a key's first categories are looked at for prose. Fewer are never taken for ids.
SAMPLED_CATEGORIES = 32
# Beyond so many fields, they are sorted again only at each doubling.
_FEW = 1024


@struct
class Fields(Struct):
    """It follows from the vocabulary, and how its fields are numbered affects no result."""

    indices: object
    facts: Array = array(np.int64, 2)
    element_codes: Array = array(np.int64)
    has_roles: bool
    has_vectors: bool

    def __init__(
        self, roles: Mapping[Hashable, int], ids: Container[Hashable], prose: Container[Hashable]
    ) -> None:
        # The bare vector's key is not in the dict, which is quickest if all its keys are strings.
        self.keys: list[Hashable] = [Element]
        self.index_of: dict[Hashable, int] = {}
        self.indices, self.has_roles, self._roles = self.index_of, bool(roles), roles
        self.facts, self._ranked = np.zeros((LENGTH + 1, 1), np.int64), 0
        self._ids, self._prose = ids, prose
        self.element_codes = np.zeros(0, np.int64)
        self.add(roles)

    def add(self, keys: Iterable[Hashable]) -> None:
        new = list(itertools.filterfalse(self.index_of.__contains__, dict.fromkeys(keys)))
        if not new:
            return
        start, stop = len(self.keys), len(self.keys) + len(new)
        if stop > self.facts.shape[1]:
            self.facts = np.hstack([self.facts, np.zeros((LENGTH + 1, stop), np.int64)])
        for field, key in enumerate(new, start):
            role = self._roles.get(key, NUMBER)
            salt = zlib.crc32(stable_text(key).encode(errors="backslashreplace"))
            has_ids, has_prose = key in self._ids, key in self._prose
            self.facts[:, field] = role, -1, content_bytes(key), 0, has_ids, has_prose, salt, 0, 0
        self.keys += new
        self.index_of.update(zip(new, itertools.count(start)))
        if stop < _FEW or stop >= 2 * self._ranked:
            in_order = [self.index_of[key] for key in in_canonical_order(self.index_of)]
            self.facts[RANK, in_order], self._ranked = np.arange(stop - 1), stop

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
        twin.facts = self.facts.copy()
        return twin

    def term_names(self, kinds: Array, fields: Array, ends: Iterable[Any]) -> list[Hashable]:
        """Given each one's text or digest."""
        markers = map(MARKERS.__getitem__, kinds.tolist())
        return list(zip(markers, map(self.keys.__getitem__, fields.tolist()), ends, strict=True))

    def count_categories(self, key: Hashable) -> int:
        return int(self.facts[CATEGORIES, self.index_of[key]]) if key in self.index_of else 0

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


@kernel
def passes_check(categories: int, more: int) -> bool:
    """Whether a key's role is looked at: at each of its first categories, and at doublings."""
    return categories < SAMPLED_CATEGORIES or (categories + more) ^ categories > categories


def element_names(key: Hashable, length: int) -> Iterable[Hashable]:
    if key is Element:
        return range(length)
    return zip(itertools.repeat(Element), itertools.repeat(key), range(length))
