"""The vocabulary of features."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Container, Hashable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import LANES, any_lane, load
from lpc_stream.compiled.structs import Array, Struct, struct
from lpc_stream.compiled.tables import Shape
from lpc_stream.encoding.layout import ASIDE, FeatureCounts, Layout, Proportions
from lpc_stream.encoding.names import (
    CATEGORY,
    CHARACTER_BYTES,
    PAIR,
    PIECE,
    TERM_BYTES,
    Element,
    bytes_of_all,
    export_name,
    far_flag_of,
    import_name,
    in_canonical_order,
    is_derived,
    is_far,
    is_term,
    kind_of,
)
from lpc_stream.encoding.row import Row
from lpc_stream.encoding.scaling.scaler import Scaler
from lpc_stream.encoding.scaling.standardiser import COUNT, HAS_VARIED, IS_MEASURED, IS_NEVER_ZERO
from lpc_stream.encoding.text.rules import TextRules
from lpc_stream.encoding.text.terms import Terms
from lpc_stream.encoding.values import LONGEST_VECTOR
from lpc_stream.encoding.vocabulary.fields import (
    BARE,
    CATEGORIES,
    KEY_BYTES,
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
from lpc_stream.encoding.vocabulary.lexicon import UNSEEN, Lexicon
from lpc_stream.encoding.vocabulary.recent_keys import RecentKeys
from lpc_stream.settings import check_choice, check_count

# Rows after which a feature that was never zero is expected to stay.
_SETTLED_ROWS = 50
# Counts fade at each drop, so that features of the past give way to those of the present.
_FADING = 0.98

_STORED_SCALARS = ("rows", "typical", "fence")


@struct
class Encoder(Struct):
    """Gives each feature a slot, and owns the statistics that scale it.

    Terms are in the lexicon, and all other names in a dict.
    """

    scaler: Scaler
    rules: TextRules
    lexicon: Lexicon
    fields: Fields
    recent: RecentKeys
    codes: object
    # The name in each sparse slot, unless it is a term.
    sparse_keys: object
    absent: float
    watches_columns: bool
    is_narrow: bool

    # Both sizes count the constant, which has dense slot 0.
    dense_size: int
    dense_limit: int
    sparse_size: int
    name_bytes: int
    # How large `name_bytes` may grow before memory must be planned again.
    name_limit: int

    def __init__(self, flattener: Flattener, layout: Layout, proportions: Proportions) -> None:
        self.kind, self.is_narrow = layout.kind, layout.kind == "narrow"
        self.proportions, self.rules = proportions, flattener.rules
        self._roles: Mapping[Hashable, int] = flattener.roles
        features = flattener.features
        self.absent = 0.0 if features.absent == "zero" else math.nan
        self.watches_columns = features.absent == "zero"
        self.dense_limit = 1 + layout.dense_limit
        self.scaler = scaler = Scaler(enabled=features.scale)
        scaler.constant, scaler.number_length, scaler.dense_length = proportions
        # A bare vector's length is that of the widest array learned, or what the names imply.
        self.lengths: Lengths = {Element: 0}
        self._index([], [])

    def structs(self) -> list[Struct]:
        return [self, *self.scaler.structs(), self.lexicon, self.fields]

    def for_thread(self) -> Self:
        """A twin with copies of all that a kernel writes to."""
        twin = self.twin()
        twin.scaler = self.scaler.for_thread(shares_tables=False)
        twin.lexicon, twin.fields = self.lexicon.copy(), self.fields.copy()
        return twin

    @property
    def size(self) -> int:
        return self.dense_size - 1 + self.sparse_size

    @property
    def width(self) -> int:
        return self.lengths[Element]

    def names(self) -> list[Hashable]:
        """The dense ones, then the sparse."""
        return self.dense_names[1:] + self.sparse_names(np.arange(self.sparse_size))

    def categories(self) -> list[Any]:
        """Their names. The terms of text, which may be millions, are not built."""
        lexicon, used = self.lexicon, slice(self.lexicon.size)
        slots = lexicon.slots[used][lexicon.kinds[used] == CATEGORY]
        dense = [name for name in self.dense_names if kind_of(name) == CATEGORY]
        return dense + self.sparse_names(slots)

    def sparse_names(self, slots: Array) -> list[Hashable]:
        keys, count = self._sparse_keys, len(self._sparse_keys)
        names = [keys[slot] if slot < count else None for slot in slots.tolist()]
        if self.lexicon.size:
            places, terms = self.lexicon.names_at(slots, self.fields.keys)
            for place, term in zip(places.tolist(), terms, strict=True):
                names[place] = term
        return names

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
        steady = np.flatnonzero(self.scaler.statistics[IS_NEVER_ZERO, : self.dense_size])
        return [name for slot in steady if (name := self.dense_names[slot]) not in present]

    def feature_counts(self) -> FeatureCounts:
        scaler = self.scaler
        dense = [slot for slot, name in enumerate(self.dense_names) if slot and not is_far(name)]
        sparse = np.flatnonzero(~self._are_ngrams())
        uses = [scaler.dense_uses[dense], scaler.sparse_uses[sparse]]
        has_varied = [scaler.statistics[HAS_VARIED, dense] > 0, scaler.sparse_has_varied[sparse]]
        names = [self.dense_names[slot] for slot in dense] + self.sparse_names(sparse)
        return FeatureCounts(
            names, np.concatenate(uses), np.concatenate(has_varied), scaler.stream.rank()
        )

    def is_mostly_sparse(self) -> bool:
        """Whether sparse features are more than an aside, such as an id among the columns."""
        sparse = self.scaler.sparse_uses[: self.sparse_size].sum(dtype=float)
        return sparse > ASIDE * (sparse + self.scaler.dense_uses[: self.dense_size].sum())

    def _are_ngrams(self) -> Array:
        kinds = self.scaler.term_kinds[: self.sparse_size]
        return (kinds == PAIR) | (kinds == PIECE)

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
        if not is_wanted or any(isinstance(key, int | np.integer) for key in self._roles):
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
        """The names that enter with this row: a feature does so at its first non-zero value."""
        unseen = itertools.filterfalse(self.code_of.__contains__, row)
        new = [name for name in unseen if (value := row[name]) and value == value]
        if self.lexicon.count and (terms := list(filter(is_term, new))):
            codes = self.lexicon.codes_of(self._as_terms(terms))
            known = {term for term, code in zip(terms, codes, strict=True) if code != UNSEEN}
            new = [name for name in new if name not in known]
        return in_canonical_order(new)

    def _as_terms(self, names: Sequence[Any]) -> Terms:
        return Terms.named(names, [self.fields.index_of.get(name[1], NO_FIELD) for name in names])

    def may_be_dense(self, name: Hashable) -> bool:
        return not self.rules.is_weighted or kind_of(name) <= CATEGORY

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
            scaler, slots = self.scaler, slice(self.dense_size, self.dense_size + len(dense))
            measured = np.array([not (is_term(name) or is_far(name)) for name in dense])
            scaler.statistics[IS_MEASURED, slots] = measured
            scaler.statistics[IS_NEVER_ZERO, slots] = measured & (scaler.rows == 0)
            if self.absent == 0:
                scaler.statistics[COUNT, slots] = measured * scaler.rows
        self.name_bytes += name_bytes
        self._enter(dense, sparse)

    def _enter(self, dense: Sequence[Hashable], sparse: Sequence[Hashable]) -> None:
        names, codes = list(sparse), list(range(self.sparse_size, self.sparse_size + len(sparse)))
        self.sparse_size += len(sparse)
        if dense:
            names += dense
            codes += range(~self.dense_size, ~self.dense_size - len(dense), -1)
            self.dense_names: list[Hashable] = [*self.dense_names, *dense]
            self.dense_size = len(self.dense_names)
        if tuple in set(map(type, names)) and any(are_terms := list(map(is_term, names))):
            terms = list(itertools.compress(names, are_terms))
            self._enter_terms(terms, list(itertools.compress(codes, are_terms)))
            are_others = [not each for each in are_terms]
            names = list(itertools.compress(names, are_others))
            codes = list(itertools.compress(codes, are_others))
        self.name_keys(names, codes)
        if any(map(is_far, dense)):
            flags = [~self.code_of.get(far_flag_of(name), ~0) for name in self.dense_names]
            self.scaler.sentinels.flags = np.maximum(flags, 0, dtype=np.int32)

    def missing_flags(self) -> list[Hashable]:
        slots = np.flatnonzero(np.isfinite(self.scaler.sentinels.codes[: self.dense_size]))
        flags = (far_flag_of(self.dense_names[slot]) for slot in slots.tolist())
        return [flag for flag in flags if flag not in self.code_of]

    def _enter_terms(self, names: list[Any], codes: list[int]) -> None:
        self.fields.add(name[1] for name in names)
        terms = self._as_terms(names)
        terms.codes[:] = codes
        self._add_terms(terms)

    def _add_terms(self, terms: Terms) -> None:
        self.lexicon.add_all(terms)
        np.add.at(self.fields.facts[CATEGORIES], terms.fields, terms.kinds == CATEGORY)
        if self.rules.is_weighted and (is_text := terms.kinds > CATEGORY).any():
            self.scaler.term_kinds[terms.codes[is_text]] = terms.kinds[is_text]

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
        self.recent.reserve(self.dense_size + len(self.fields.keys))
        if not {str}.issuperset(map(type, names)):
            has_numbers = self.widen_for(names)
            if self.fields.has_vectors and (has_numbers or any(map(is_derived, names))):
                self.bind_vectors({})

    def drop_rarest(self) -> tuple[str, Array]:
        """Forget a quarter of the sparse features, or lacking those, of the dense ones.

        Pairs and pieces go first, then the rarest, and among equals the latest. Returns the axis
        and the slots kept.
        """
        scaler, dense = self.scaler, self.dense_names[1:]
        if self.sparse_size:
            by_use = np.lexsort((-scaler.sparse_uses[: self.sparse_size], self._are_ngrams()))
            kept = np.sort(by_use[: 3 * len(by_use) // 4])
            scaler.compact("sparse", kept)
            scaler.sparse_uses[:] *= _FADING
            self._keep(dense, kept)
            return "sparse", kept
        by_use = np.argsort(-scaler.dense_uses[1 : self.dense_size], kind="stable")
        kept = np.append(0, 1 + np.sort(by_use[: 3 * len(by_use) // 4]))
        scaler.compact("dense", kept)
        scaler.dense_uses[:] *= _FADING
        self._index([self.dense_names[slot] for slot in kept[1:]], [])
        return "dense", kept

    def drop_sparse(self, names: Container[Hashable]) -> Array:
        """Gives the slots kept."""
        sparse = self.sparse_names(np.arange(self.sparse_size))
        kept = np.flatnonzero([name not in names for name in sparse])
        self.scaler.compact("sparse", kept)
        self._keep(self.dense_names[1:], kept)
        return kept

    def follow_roles(self, roles: Mapping[Hashable, int]) -> None:
        self._roles = roles
        self._keep(self.dense_names[1:], np.arange(self.sparse_size))

    def forget_abandoned_names(self) -> None:
        """After a checkpoint is restored: names are added in place, beyond its sizes."""
        self.scaler.term_kinds[self.sparse_size :] = 0
        self._keep(self.dense_names[1:], np.arange(self.sparse_size))

    def _keep(self, dense: list[Hashable], kept: Array) -> None:
        """Index these features anew. Terms stay in arrays, as their names take far more memory."""
        terms, field_keys, keys = self.lexicon.terms_at(kept), self.fields.keys, self._sparse_keys
        slots = np.delete(np.arange(len(kept)), terms.codes)
        names = list(map(keys.__getitem__, kept[slots].tolist()))
        self._index(dense, [])
        self.sparse_size, self.name_bytes = len(kept), self.name_bytes + bytes_of_all(names)
        if terms.size:
            used, places = np.unique(terms.fields, return_inverse=True)
            self.fields.add(term_keys := [field_keys[field] for field in used.tolist()])
            terms.fields = np.array([*map(self.fields.index_of.get, term_keys)], np.int32)[places]
            self._add_terms(terms)
            self.name_bytes += (
                TERM_BYTES * terms.size + CHARACTER_BYTES * np.diff(terms.spans).sum()
            )
            self.name_bytes += self.fields.facts[KEY_BYTES, terms.fields].sum()
        self.name_keys(names, slots.tolist())

    def _index(self, dense: list[Hashable], sparse: list[Hashable]) -> None:
        # A new dict, so that whoever holds codes can tell that they are out of date.
        self.code_of: dict[Hashable, int] = {}
        self._sparse_keys: list[Hashable] = []
        self.sparse_keys = self._sparse_keys
        self.codes, self.dense_names, self.dense_size, self.sparse_size = self.code_of, [None], 1, 0
        self.lexicon, self.fields, self.recent = Lexicon(), Fields(self._roles), RecentKeys()
        self.scaler.sentinels.flags = np.zeros(0, np.int32)
        self.name_bytes = bytes_of_all(dense + sparse)
        self._enter(dense, sparse)
        if len(self.lengths) > 1:
            self.bind_vectors({})

    def export(self) -> dict[str, Any]:
        names = list(map(export_name, self.names()))
        return {
            "kind": self.kind,
            "proportions": tuple(self.proportions),
            "splitting": self.rules.splitting,
            "dense_limit": self.dense_limit,
            "dense_names": names[: self.dense_size - 1],
            "sparse_names": names[self.dense_size - 1 :],
            "width": self.width,
            "vectors": [
                (key, self.lengths[key])
                for key in in_canonical_order(self.lengths.keys() - {Element})
            ],
            "scalars": {name: getattr(self.scaler, name) for name in _STORED_SCALARS},
            "tables": self.scaler.export_tables(Shape(0, self.dense_size, self.sparse_size)),
        }

    @classmethod
    def restore(cls, flattener: Flattener, stored: dict[str, Any]) -> Self:
        check_choice("the layout", stored["kind"], "narrow", "wide", "text")
        encoder = cls(flattener, Layout(stored["kind"]), Proportions(*stored["proportions"]))
        dense, sparse = (list(map(import_name, stored[f"{a}_names"])) for a in ("dense", "sparse"))
        encoder.dense_limit, shape = stored["dense_limit"], Shape(0, 1 + len(dense), len(sparse))
        if len({*dense, *sparse}) != len(dense) + len(sparse):
            raise ValueError("a feature is listed twice")
        if not shape.dense <= encoder.dense_limit == stored["dense_limit"]:
            raise ValueError("there are more dense features than places for them")
        if not all(map(encoder.may_be_dense, dense)):
            raise ValueError("a term of text is dense")
        Scaler.check_tables(stored["tables"], shape)
        for name in _STORED_SCALARS:
            setattr(encoder.scaler, name, stored["scalars"][name])
        encoder.scaler.resize(shape)
        encoder.scaler.import_tables(stored["tables"])
        encoder._index(dense, sparse)
        check_count("the width", stored["width"], least=0)
        encoder.widen(stored["width"])
        if lengths := dict(stored["vectors"]):
            if not all(type(n) is int and 0 < n <= LONGEST_VECTOR for n in lengths.values()):
                raise ValueError("a vector has a length that none can have")
            encoder.bind_vectors(lengths)
        return encoder
