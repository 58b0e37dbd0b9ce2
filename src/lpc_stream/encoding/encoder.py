"""The vocabulary of features, and the kernel that reads a dict through it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Container, Hashable, Sequence
from typing import Any, Self

import numpy as np

from lpc_stream.compiled import cpython
from lpc_stream.compiled.gate import Gate
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.compiled.tables import Extent
from lpc_stream.encoding.features import Features, FlatRow
from lpc_stream.encoding.layout import Census, Layout, Proportions
from lpc_stream.encoding.names import (
    bytes_of_all,
    export_name,
    import_name,
    in_canonical_order,
    is_indicator,
)
from lpc_stream.encoding.row import Row
from lpc_stream.encoding.scaler import Scaler
from lpc_stream.encoding.standardiser import COUNT, HAS_VARIED, IS_MEASURED, IS_NEVER_ZERO
from lpc_stream.encoding.values import NUMBER_TYPES
from lpc_stream.settings import check_choice

# The code of a name that is not in the vocabulary. A dense feature's code is ~slot, which is
# negative, and a sparse feature's is its slot.
UNSEEN = 2**31 - 1

# What `read_dict` found, from nothing of note to a dict that it could not read.
COMPLETE, HAS_NEW_NAMES, LACKS_COLUMN, UNREADABLE = range(4)

# Rows after which a feature that was never zero is expected to stay.
_SETTLED_ROWS = 50
# Counts fade at each drop, so that features of the past give way to those of the present.
_FADING = 0.98

_RECENT_SPARSE = 128

_STORED_SCALARS = ("rows", "typical", "fence")


@struct
class Encoder(Struct):
    """Gives each feature a slot, and owns the statistics that scale it."""

    scaler: Scaler
    codes: object
    number_types: object
    absent: float
    watches_columns: bool

    # A table's rows tend to have the same key objects in the same order, and any row is often
    # learned right after it is predicted. So for each place in the last row: the key, its id and
    # its code. Comparing ids is far quicker than a lookup.
    recent_keys: object
    recent_codes: Array = array(np.intp, 2)
    recent_sparse_size: int

    # Both sizes count the constant, which has dense slot 0.
    dense_size: int
    dense_limit: int
    sparse_size: int
    name_bytes: int
    # How large `name_bytes` may grow before memory must be planned again.
    name_limit: int

    def __init__(self, features: Features, layout: Layout, proportions: Proportions) -> None:
        self.kind = layout.kind
        self._proportions = proportions
        self.dense_names: list[Hashable] = [None]
        self.sparse_names: list[Hashable] = []
        self.number_types = NUMBER_TYPES
        self.absent = 0.0 if features.absent == "zero" else math.nan
        self.watches_columns = features.absent == "zero"
        self.dense_limit = 1 + layout.dense_limit
        self.scaler = scaler = Scaler(enabled=features.scale)
        scaler.constant, scaler.number_length, scaler.dense_length = proportions
        self._renumber()

    @method
    def read_dict(self, x: Any, row: Row, gate: Gate) -> int:
        """Fill a raw row from a dict of numbers. Names that are not known yet are left out."""
        if not cpython.is_dict(x) or cpython.dict_size(x) > len(row.slots):
            return UNREADABLE
        self.forget_unseen_keys()
        row.clear(self.dense_size, self.absent)
        recent, number_types, dense = self.recent_codes, self.number_types, row.raw_dense
        outcome, position, columns = COMPLETE, 0, 1
        for place in range(cpython.dict_size(x)):
            found, position, name, item = cpython.next_item(x, position)
            value = cpython.as_float(item, number_types) if found else math.inf
            if math.isinf(value):
                return UNREADABLE
            if place < len(recent) and recent[place, 0] == cpython.identity(name):
                code = recent[place, 1]
            elif gate.hold():
                code = cpython.get_int(self.codes, name, UNSEEN)
                if place < len(recent):
                    cpython.set_item(self.recent_keys, place, name)
                    recent[place, 0], recent[place, 1] = cpython.identity(name), code
            else:
                return UNREADABLE
            if code < 0:
                dense[np.uint64(~code)] = value
                columns += 1
            elif code != UNSEEN:
                row.put(code, value)
            elif abs(value) > 0:
                outcome = HAS_NEW_NAMES
        row.sort()

        if columns < self.dense_size and self.watches_columns and self.scaler.rows >= _SETTLED_ROWS:
            for slot in range(self.dense_size):
                if self.scaler.statistics[IS_NEVER_ZERO, slot] and dense[slot] == 0:
                    return LACKS_COLUMN
        return outcome

    @method
    def forget_unseen_keys(self) -> None:
        """They may have got sparse slots since they were noted."""
        if self.recent_sparse_size != self.sparse_size:
            self.recent_sparse_size, recent = self.sparse_size, self.recent_codes
            for place in range(len(recent)):
                if recent[place, 1] == UNSEEN:
                    recent[place, 0] = 0

    def vanished(self, present: Container[Hashable]) -> list[Hashable]:
        """The features that were never absent or zero until now."""
        if not self.watches_columns or self.scaler.rows < _SETTLED_ROWS:
            return []
        steady = np.flatnonzero(self.scaler.statistics[IS_NEVER_ZERO])
        return [name for slot in steady if (name := self.dense_names[slot]) not in present]

    def census(self) -> Census:
        scaler, dense, sparse = self.scaler, slice(1, self.dense_size), slice(self.sparse_size)
        uses = [scaler.dense_uses[dense], scaler.sparse_uses[sparse]]
        has_varied = [scaler.statistics[HAS_VARIED, dense] > 0, scaler.sparse_has_varied[sparse]]
        names = self.dense_names[1:] + self.sparse_names
        return Census(names, np.concatenate(uses), np.concatenate(has_varied))

    def new_names(self, row: FlatRow) -> list[Hashable]:
        """The names that enter with this row: a feature does so at its first non-zero value."""
        unseen = itertools.filterfalse(self.code_of.__contains__, row)
        return in_canonical_order([name for name in unseen if row[name] and row[name] == row[name]])

    def split(self, names: Sequence[Hashable]) -> tuple[list[Hashable], list[Hashable]]:
        """Which of these new features would be dense, and which sparse."""
        places = self.dense_limit - self.dense_size
        if places <= 0:
            return [], list(names)
        dense: list[Hashable] = []
        sparse: list[Hashable] = []
        for name in names:
            fits = len(dense) < places and (self.kind == "narrow" or not is_indicator(name))
            (dense if fits else sparse).append(name)
        return dense, sparse

    def add(self, dense: Sequence[Hashable], sparse: Sequence[Hashable], name_bytes: int) -> None:
        """Give slots to new features. The tables must have room for them."""
        if dense:
            self._add_dense(dense)
        self.name_bytes += name_bytes
        self.sparse_size += len(sparse)
        self.name_sparse(sparse)

    def _add_dense(self, names: Sequence[Hashable]) -> None:
        scaler, slots = self.scaler, slice(self.dense_size, self.dense_size + len(names))
        measured = np.array([not is_indicator(name) for name in names])
        scaler.statistics[IS_MEASURED, slots] = measured
        scaler.statistics[IS_NEVER_ZERO, slots] = measured & (scaler.rows == 0)
        if self.absent == 0:
            scaler.statistics[COUNT, slots] = measured * scaler.rows
        self.code_of.update((name, ~slot) for slot, name in enumerate(names, self.dense_size))
        self.dense_names += names
        self.dense_size = len(self.dense_names)
        self._forget_recent_keys()

    def name_sparse(self, names: Sequence[Hashable]) -> None:
        """Name the sparse slots that were last taken."""
        self.code_of.update(
            zip(names, range(len(self.sparse_names), self.sparse_size), strict=True)
        )
        self.sparse_names += names

    def drop_rarest(self) -> tuple[str, Array]:
        """Forget the rarest quarter of the sparse features, or lacking those, of the dense ones.

        Among equally rare features the latest go first. Returns the axis and the slots kept.
        """
        if self.sparse_size:
            axis, names, uses, first = "sparse", self.sparse_names, self.scaler.sparse_uses, 0
        else:
            axis, names, uses, first = "dense", self.dense_names, self.scaler.dense_uses, 1
        by_use = first + np.argsort(-uses[first : len(names)], kind="stable")
        kept = np.concatenate([np.arange(first), np.sort(by_use[: 3 * len(by_use) // 4])])
        uses *= _FADING
        names[:] = [names[slot] for slot in kept]
        self.scaler.compact(axis, kept)
        self._renumber()
        return axis, kept

    def _renumber(self) -> None:
        # A new dict, so that whoever holds codes can tell that they are out of date.
        codes = {name: ~slot for slot, name in enumerate(self.dense_names) if slot}
        codes.update((name, slot) for slot, name in enumerate(self.sparse_names))
        self.codes = self.code_of = codes
        self.dense_size, self.sparse_size = len(self.dense_names), len(self.sparse_names)
        self.name_bytes = bytes_of_all(codes)
        self._forget_recent_keys()

    def _forget_recent_keys(self) -> None:
        places = self.dense_size * 5 // 4 + _RECENT_SPARSE
        self.recent_codes = np.zeros((places, 2), np.intp)
        self.recent_keys = [None] * places

    def export(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "proportions": tuple(self._proportions),
            "dense_limit": self.dense_limit,
            "dense_names": [export_name(name) for name in self.dense_names[1:]],
            "sparse_names": [export_name(name) for name in self.sparse_names],
            "scalars": {name: getattr(self.scaler, name) for name in _STORED_SCALARS},
            "tables": self.scaler.export_tables(Extent(0, self.dense_size, self.sparse_size)),
        }

    @classmethod
    def restore(cls, features: Features, stored: dict[str, Any]) -> Self:
        encoder = cls(features, Layout(stored["kind"]), Proportions(*stored["proportions"]))
        encoder.dense_limit = stored["dense_limit"]
        encoder.dense_names += map(import_name, stored["dense_names"])
        encoder.sparse_names += map(import_name, stored["sparse_names"])
        encoder._renumber()
        extent = Extent(0, encoder.dense_size, encoder.sparse_size)
        check_choice("the layout", encoder.kind, "narrow", "wide", "text")
        if len(encoder.code_of) != extent.dense + extent.sparse - 1:
            raise ValueError("a feature is listed twice")
        if not extent.dense <= encoder.dense_limit == stored["dense_limit"]:
            raise ValueError("there are more dense features than places for them")
        Scaler.check_tables(stored["tables"], extent)
        for name in _STORED_SCALARS:
            setattr(encoder.scaler, name, stored["scalars"][name])
        encoder.scaler.resize(extent)
        encoder.scaler.import_tables(stored["tables"])
        return encoder
