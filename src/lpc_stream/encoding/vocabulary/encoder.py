"""The vocabulary of features."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Container, Hashable, Iterable, Sequence
from typing import Any, Self

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import LANES, any_lane, load
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.layout import Layout, Proportions
from lpc_stream.encoding.names import (
    CATEGORY,
    KINDS,
    Element,
    far_flag_of,
    in_canonical_order,
    is_derived,
    is_far,
    is_term,
    kind_of,
)
from lpc_stream.encoding.row import Row
from lpc_stream.encoding.scaling.scaler import Scaler
from lpc_stream.encoding.scaling.standardiser import COUNT, IS_NEVER_ZERO
from lpc_stream.encoding.text.digests import digests_of
from lpc_stream.encoding.text.rules import TextRules
from lpc_stream.encoding.text.terms import ID_ROOM
from lpc_stream.encoding.times import TIME_PARTS
from lpc_stream.encoding.vocabulary.doorkeeper import Doorkeeper
from lpc_stream.encoding.vocabulary.fields import (
    BARE,
    CATEGORIES,
    DATE,
    HAS_IDS,
    LENGTH,
    NO_FIELD,
    Fields,
)
from lpc_stream.encoding.vocabulary.flattener import (
    FlatRow,
    Flattener,
    Lengths,
    check_lengths,
    one_number_error,
)
from lpc_stream.encoding.vocabulary.lexicon import Entries, Lexicon
from lpc_stream.encoding.vocabulary.objects import Objects, parents_of
from lpc_stream.encoding.vocabulary.recent_keys import RecentKeys
from lpc_stream.encoding.vocabulary.sealed_keys import SealedKeys

# Rows after which a feature that was never zero is expected to stay.
_SETTLED_ROWS = 50
# The test for numbered ids takes a quarter of the memory that the doorkeeper does.
_MARKS_A_CELL = 64


@struct
class Encoder(Struct):
    """Gives each feature a slot, and owns the statistics that scale it.

    Terms are in the lexicon, and all other names in a dict. The terms that it gives are sealed,
    and so must be those that it is given to add.
    """

    scaler: Scaler
    rules: TextRules
    lexicon: Lexicon
    doorkeeper: Doorkeeper
    fields: Fields
    objects: Objects
    sealed_keys: SealedKeys
    # The dense slot and the field of each column of whole numbers that are ids too.
    numbered: Array = array(np.int64, 2)
    # It is replaced whenever codes change, by which others can tell that theirs are out of date.
    recent: RecentKeys
    # `Flattener.unfolded`, for the records that a kernel cannot unfold itself.
    unfold: object
    codes: object
    # The name in each sparse slot, unless it is a term.
    sparse_keys: object
    absent: float
    watches_columns: bool
    is_narrow: bool
    # Whether the learner must make room for each dense feature, so that no kernel may add one.
    widens_in_python: bool

    # Both sizes count the constant, which has dense slot 0.
    dense_size: int
    dense_limit: int
    sparse_size: int
    name_bytes: int
    # How large `name_bytes` may grow before memory must be planned again.
    name_limit: int

    def __init__(
        self, flattener: Flattener, layout: Layout, proportions: Proportions, doorkeeper: Doorkeeper
    ) -> None:
        self.rules = flattener.rules
        self.flattener, self.unfold, self.doorkeeper = flattener, flattener.unfolded, doorkeeper
        features = flattener.features
        self.absent = 0.0 if features.absent == "zero" else math.nan
        self.watches_columns = features.absent == "zero"
        self.scaler = Scaler(features.scale, len(doorkeeper.cells) // _MARKS_A_CELL)
        self.take_layout(layout, proportions)
        # A bare vector's length is that of the widest array learned, or what the names imply.
        self.lengths: Lengths = {Element: 0}
        self.clear()

    def take_layout(self, layout: Layout, proportions: Proportions) -> None:
        """For the features to come."""
        self.kind, self.is_narrow, scaler = layout.kind, layout.kind == "narrow", self.scaler
        self.dense_limit = max(1 + layout.dense_limit, self.dense_size)
        self.proportions = proportions
        scaler.constant, scaler.number_length, scaler.dense_length, scaler.sparse_length = (
            proportions
        )

    def structs(self) -> list[Struct]:
        return [self, *self.scaler.structs(), self.lexicon, self.fields]

    def for_thread(self) -> Self:
        """A twin with copies of all that a kernel writes to."""
        twin = self.twin()
        twin.scaler = self.scaler.for_thread(shares_tables=False)
        twin.lexicon, twin.fields = self.lexicon.copy(), self.fields.copy()
        twin.doorkeeper = self.doorkeeper.copy()
        return twin

    @property
    def size(self) -> int:
        return self.dense_size - 1 + self.sparse_size

    @property
    def width(self) -> int:
        return self.lengths[Element]

    @property
    def dense_names(self) -> list[Hashable]:
        """The constant's is None. Categories that a kernel has admitted are named on demand."""
        if len(self._dense_names) < self.dense_size:
            codes = self.lexicon.codes[: self.lexicon.size]
            new = np.flatnonzero(codes <= ~len(self._dense_names))
            entries = self.lexicon.take(new[np.argsort(~codes[new])])
            self._dense_names: list[Hashable] = [*self._dense_names, *self.names_of(entries)]
        return self._dense_names

    def names(self) -> list[Hashable]:
        """The dense ones, then the sparse."""
        return self.dense_names[1:] + self.sparse_names(np.arange(self.sparse_size))

    def sparse_names(self, slots: Array) -> list[Hashable]:
        keys, count = self._sparse_keys, len(self._sparse_keys)
        if not (self.lexicon.size and len(slots)):
            return list(map(keys.__getitem__, slots.tolist()))
        entries = self.lexicon.take(self.lexicon.with_codes(slots))
        terms = dict(zip(entries.codes.tolist(), self.names_of(entries), strict=True))
        return [
            terms.get(slot) or (keys[slot] if slot < count else None) for slot in slots.tolist()
        ]

    def names_of(self, entries: Entries) -> list[Hashable]:
        return self.fields.term_names(entries.kinds, entries.fields, entries.digests.tolist())

    @method
    def has_news(self) -> bool:
        """Whether the profile may call for another reading of a column."""
        return self.fields.has_news or self.scaler.numbering.news[0]

    @method
    def room_for_ids(self) -> int:
        return len(self.numbered) * ID_ROOM

    @method
    def may_lack_column(self, row: Row) -> bool:
        if self.watches_columns and self.scaler.rows >= _SETTLED_ROWS:
            for slot in range(0, self.dense_size, LANES):
                is_steady = load(self.scaler.statistics, (IS_NEVER_ZERO, slot)) > 0
                if any_lane(is_steady & (load(row.raw_dense, slot) == 0)):
                    return True
        return False

    def vanished(self, present: Container[Hashable]) -> list[Hashable]:
        """The features that were never absent or zero until now."""
        if not self.watches_columns or self.scaler.rows < _SETTLED_ROWS:
            return []
        are_steady = self.scaler.statistics[IS_NEVER_ZERO, : self.dense_size].tolist()
        steady = itertools.compress(self.dense_names, are_steady)
        absent = itertools.filterfalse(present.__contains__, steady)
        return [name for name in absent if not any(map(present.__contains__, parents_of(name)))]

    def check_vectors(self, lengths: Lengths, has_number: Callable[[Hashable], bool]) -> None:
        """Given the vectors of an example or a batch, and a test for a single number in it."""
        check_lengths(self.lengths, lengths)
        for key in self.lengths | lengths:
            if has_number(key) or (key not in self.lengths and key in self.code_of):
                raise one_number_error(key)

    def bind_vectors(self, lengths: Lengths) -> None:
        """Take note of vectors, and let kernels read them. A bare one may be longer than before."""
        self.lengths = self.lengths | {
            k: max(n, self.lengths.get(k, 0)) for k, n in lengths.items()
        }
        bound = dict(self.lengths)
        # Numbered keys may be hashes, so the codes for a bare vector are listed only on demand.
        is_wanted = lengths.get(Element, self.fields.facts[LENGTH, BARE]) == bound[Element]
        if not is_wanted or any(isinstance(key, int | np.integer) for key in self.flattener.roles):
            del bound[Element]
        self.fields.bind_vectors(bound, self.code_of)
        self.recent.has_stale_misses = True

    def widen(self, columns: int) -> None:
        if columns > self.width:
            self.lengths = self.lengths | {Element: columns}
            if self.fields.has_vectors:
                self.bind_vectors({})

    def widen_for(self, names: Iterable[Hashable]) -> bool:
        """Gives whether any of the names is a column's number."""
        numbers = [int(name) for name in names if isinstance(name, int | np.integer)]
        self.widen(1 + max(numbers, default=-1))
        return bool(numbers)

    def new_names(self, row: FlatRow) -> list[Hashable]:
        """Of a sealed row. A feature enters at its first non-zero value."""
        unseen = itertools.filterfalse(self.code_of.__contains__, row)
        new = [name for name in unseen if (value := row[name]) and value == value]
        if terms := list(filter(is_term, new)):
            is_new = self.lexicon.entries_of(*self._columns_of(terms)) < 0
            new = [*itertools.filterfalse(is_term, new), *itertools.compress(terms, is_new)]
        return in_canonical_order(new)

    def _columns_of(self, terms: Sequence[Any]) -> tuple[Array, Array, Array]:
        markers, keys, digests = zip(*terms, strict=True)
        fields = map(self.fields.index_of.get, keys, itertools.repeat(NO_FIELD))
        kinds = np.fromiter(map(KINDS.__getitem__, markers), np.int64)
        return kinds, np.fromiter(fields, np.int64), np.array(digests, np.int64)

    def is_id(self, name: Any) -> bool:
        ids = self.flattener.ids
        return bool(ids) and kind_of(name) == CATEGORY and name[1] in ids

    def may_be_dense(self, name: Hashable) -> bool:
        return not self.rules.is_weighted or (kind_of(name) <= CATEGORY and not self.is_id(name))

    def likely_dense_size(self, size: int, new: Sequence[Hashable]) -> int:
        """Once a narrow table has categories, more will follow."""
        has_categories = self.is_narrow and (self.lexicon.size > 0 or any(map(is_term, new)))
        return min(3 * size, self.dense_limit) if has_categories else size

    def split(self, names: Sequence[Hashable]) -> tuple[list[Hashable], list[Hashable]]:
        """Which of these new features would be dense, and which sparse."""
        places = self.dense_limit - self.dense_size
        if places <= 0:
            return [], list(names)
        dense: list[Hashable] = []
        sparse: list[Hashable] = []
        for name in names:
            suits = self.may_be_dense(name) if self.is_narrow else not is_term(name)
            (dense if suits and len(dense) < places else sparse).append(name)
        return dense, sparse

    def add(self, dense: Sequence[Hashable], sparse: Sequence[Hashable], name_bytes: int) -> None:
        """Give slots to new features. The tables must have room for them."""
        if dense:
            measured = np.array([not (is_term(name) or is_far(name)) for name in dense])
            self.scaler.open(self.dense_size, measured, were_zero=self.absent == 0)
        self.name_bytes += name_bytes
        first = self.dense_size
        self._enter(dense, sparse)
        # An absent time is no zero.
        for slot in self.scaler.clocks.dates[self.scaler.clocks.dates >= first]:
            self.scaler.statistics[[IS_NEVER_ZERO, COUNT], slot] = 0

    def _enter(self, dense: Sequence[Hashable], sparse: Sequence[Hashable]) -> None:
        names, codes = list(sparse), list(range(self.sparse_size, self.sparse_size + len(sparse)))
        self.sparse_size += len(sparse)
        if dense:
            names += dense
            codes += range(~self.dense_size, ~self.dense_size - len(dense), -1)
            self._dense_names = [*self.dense_names, *dense]
            self.dense_size = len(self._dense_names)
        if tuple in set(map(type, names)) and any(are_terms := list(map(is_term, names))):
            terms = list(itertools.compress(names, are_terms))
            self._enter_terms(terms, list(itertools.compress(codes, are_terms)))
            are_others = [not each for each in are_terms]
            names = list(itertools.compress(names, are_others))
            codes = list(itertools.compress(codes, are_others))
        self.name_keys(names, codes)
        self._follow_dense(dense)

    def name_dense(self, names: Sequence[Hashable]) -> None:
        """Name all dense slots but the constant's, which are taken already."""
        self._dense_names = [None, *names]
        self._reserve_recent()
        self._follow_dense(self._dense_names)

    def _follow_dense(self, dense: Sequence[Hashable]) -> None:
        """Derive what depends on the dense names, given the new ones."""
        clocks, index_of = self.scaler.clocks, self.fields.index_of
        dense = list(itertools.filterfalse(is_term, dense))
        if self.time_keys:
            dates = {key: ~code for key in self.time_keys if (code := self.code_of.get(key, 0)) < 0}
            clocks.dates = np.array([*dates.values()], np.int64)
            self.fields.facts[DATE, [index_of[key] for key in dates]] = clocks.dates
        if self.rules.profiles and (self.time_keys or dense):
            slots = [
                slot
                for slot, name in enumerate(self.dense_names[1:], 1)
                if not (type(name) is tuple and (is_term(name) or is_far(name)))
                and name not in self.time_keys
            ]
            clocks.numbers = np.array(slots, np.int64)
            codes = sorted((self.code_of.get(k, 0), index_of[k]) for k in self.flattener.ids)
            numbered = [(~code, at) for code, at in codes if code < 0 and ~code in slots]
            self.numbered = np.array(numbered, np.int64).reshape(-1, 2)
        if self.rules.infers and any(any(parents_of(name)) for name in dense):
            self.objects = Objects(self.dense_names, self.flattener.roles)
        if any(map(is_far, dense)):
            flags = [~self.code_of.get(far_flag_of(name), ~0) for name in self.dense_names]
            self.scaler.sentinels.flags = np.maximum(flags, 0, dtype=np.int32)

    def missing_flags(self) -> list[Hashable]:
        slots = np.flatnonzero(np.isfinite(self.scaler.sentinels.codes[: self.dense_size]))
        flags = (far_flag_of(self.dense_names[slot]) for slot in slots.tolist())
        return [flag for flag in flags if flag not in self.code_of]

    def _enter_terms(self, names: list[Any], codes: list[int]) -> None:
        self.fields.add(name[1] for name in names)
        blank = np.zeros(len(names), np.uint8)
        columns = np.array(codes), *self._columns_of(names), blank
        self.add_terms(Entries(*columns, np.zeros(0, np.uint32)))

    def add_terms(self, terms: Entries) -> None:
        self.lexicon.add_all(terms)
        facts, is_category, is_sparse = self.fields.facts, terms.kinds == CATEGORY, terms.codes >= 0
        if self.rules.is_weighted:
            self.scaler.term_kinds[terms.codes[~is_category]] = terms.kinds[~is_category]
        is_id = is_category & (facts[HAS_IDS, terms.fields] > 0)
        self.scaler.is_id[terms.codes[is_sparse]] = is_id[is_sparse]
        if is_category.any():
            np.add.at(facts[CATEGORIES], terms.fields[is_category], 1)
            is_time = list(map(_time_digests().__contains__, terms.digests[is_category].tolist()))
            self.time_keys |= {self.fields.keys[at] for at in terms.fields[is_category][is_time]}

    def name_keys(self, names: Sequence[Any], codes: Iterable[int]) -> None:
        """Name slots that are taken already. Running it twice does no harm."""
        keys, code_of = self._sparse_keys, self.code_of
        if len(keys) < self.sparse_size and names:
            # With places to spare, for a kernel to fill.
            keys += [None] * (self.sparse_size * 9 // 8 + 64 - len(keys))
        for name, code in zip(names, codes, strict=True):
            code_of[name] = code
            if code >= 0:
                keys[code] = name
        self.recent.has_stale_misses = True
        self._reserve_recent()
        if not {str}.issuperset(map(type, names)):
            has_numbers = self.widen_for(names)
            if self.fields.has_vectors and (has_numbers or any(map(is_derived, names))):
                self.bind_vectors({})

    def _reserve_recent(self) -> None:
        self.recent.reserve(self.dense_size + len(self.fields.keys))
        self.recent.reserve_cells(len(self.code_of), len(self.doorkeeper.cells) // 2)

    def follow_slots(self) -> None:
        """After sparse features have moved in place."""
        self.recent = RecentKeys()
        self._reserve_recent()
        if self.fields.has_vectors:
            self.bind_vectors({})

    def clear(self) -> None:
        self.code_of: dict[Hashable, int] = {}
        self._sparse_keys: list[Hashable] = []
        self.sparse_keys, self.name_bytes = self._sparse_keys, 0
        self.codes, self._dense_names = self.code_of, [None]
        self.dense_size, self.sparse_size = 1, 0
        flattener, scaler = self.flattener, self.scaler
        self.fields = Fields(flattener.all_roles(), flattener.ids)
        self.lexicon, self.recent, self.objects = Lexicon(), RecentKeys(), Objects((), ())
        self.time_keys: frozenset[Hashable] = frozenset()
        self.sealed_keys = SealedKeys()
        scaler.has_ids, self.numbered = bool(flattener.ids), np.zeros((0, 2), np.int64)
        scaler.clocks.dates = scaler.clocks.numbers = np.zeros(0, np.int64)
        scaler.sentinels.flags = np.zeros(0, np.int32)

    def is_time(self, key: Hashable) -> bool:
        return key in self.time_keys


@functools.cache
def _time_digests() -> frozenset[int]:
    return frozenset(digests_of(list(TIME_PARTS)))
