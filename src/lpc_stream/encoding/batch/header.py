"""Matching the columns of a frame or an array with those that a model has learned."""

from __future__ import annotations

import itertools
import reprlib
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from lpc_stream.encoding.batch.frames import is_series, read_column
from lpc_stream.encoding.names import NOTHING, is_derived
from lpc_stream.encoding.values import is_vector
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.encoding.vocabulary.flattener import Flattener, as_dict

# Dicts show a feature to be a table's column if this share of so many examples have it.
_COLUMN_SHARE, _LEAST_ROWS = 0.75, 16


class Header(NamedTuple):
    """What frames say beside their values."""

    # In order. Empty if there were none, and None once two have disagreed on the order.
    names: tuple[Hashable, ...] | None = ()
    # The columns of a categorical dtype whose categories look like numbers.
    categorical: tuple[Hashable, ...] = ()

    @classmethod
    def of(cls, names: Sequence[Hashable], categorical: Sequence[Hashable]) -> Header:
        """Columns that are named 0, 1, 2 and so on are an array's, in whatever order."""
        is_numbered = 0 in names and set(names) == set(range(len(names)))
        return cls(() if is_numbered else tuple(names), tuple(categorical))

    def joined(self, other: Header) -> Header:
        categorical = tuple(dict.fromkeys(self.categorical + other.categorical))
        if self.names is None or not other.names or self.names == other.names:
            return Header(self.names, categorical)
        fewer, more = sorted((self.names, other.names), key=len)
        agree = tuple(filter(set(fewer).__contains__, more)) == fewer
        return Header(more if agree else None, categorical)


class Matcher(NamedTuple):
    """Columns are matched by name. If one side has no names, they are matched by place."""

    header: Header
    encoder: Encoder
    flattener: Flattener

    def knows(self, key: Hashable) -> bool:
        """Whether it names a feature, or is declared to."""
        key = key[1] if is_derived(key) else key
        is_known = key in self.encoder.code_of or key in self.encoder.fields.index_of
        return is_known and self.flattener.roles.get(key) != NOTHING

    def match(self, names: Sequence[Hashable]) -> Sequence[Hashable]:
        """The model's names for some columns. Those of an array are given as a `range`."""
        width, learned = len(names), self.header.names
        if not width or (not isinstance(names, range) and any(map(self.knows, names))):
            self._check_declared(names)
            return names
        if not _are_places(names):
            if any(map(_is_number, names)) or not self._is_numbered():
                self._check_declared(names)
                return names
            if learned and set(names) == set(learned):
                return list(map(dict(zip(learned, itertools.count())).get, names))
            if width != self.encoder.width:
                raise self._mismatch("the input", names, self._same_width())
            return range(width)
        if learned and len(learned) == width and not self._has_aliases():
            return learned
        if not self.encoder.width:
            self._check_unnamed(width)
        return range(width)

    def header_names(self, given: Sequence[Any], matched: Sequence[Any]) -> Sequence[Hashable]:
        """What to remember of a frame. A model of numbered features keeps the first names given."""
        is_alias = given is not matched and not _are_places(given)
        return (self.header.names or given) if is_alias else matched

    def check_width(self, width: int, is_used: Callable[[Hashable], bool]) -> None:
        """A table's array must have the width that was learned, but for further zeros."""
        learned = self.encoder.width
        if width == learned or self.encoder.kind == "text" or not self._is_numbered():
            return
        if width < learned or any(map(is_used, range(learned, width))):
            raise ValueError(
                f"X has {width:,} columns, but the model has learned {learned:,}; pass the same "
                "ones, or a sparse matrix if columns come and go"
            )

    def named(self, x: Any) -> Any:
        """One example under the model's names, in a dict of its own unless it is a bare vector."""
        if type(x) is dict:
            return x.copy()
        if hasattr(x, "items"):
            items = as_dict(x)
            is_ordered = is_series(x)
            return (
                dict(zip(self.match(list(items)), items.values(), strict=True))
                if is_ordered
                else items
            )
        names = self.match(range(len(x) if is_vector(x) and getattr(x, "ndim", 1) == 1 else 0))
        if isinstance(names, range):
            return x
        return dict(zip(names, read_column("x", x, len(x)), strict=True))

    @property
    def needs_known_key(self) -> bool:
        """Whether `check_known` applies to single examples too."""
        return self.header.names != () or (self.encoder.width > 0 and self.encoder.kind != "text")

    def check_known(
        self, keys: Collection[Hashable], subject: str, *, may_be_new: bool, is_frame: bool = False
    ) -> None:
        """Refuse input that has none of the model's columns, unless it may be a bag of words.

        With `may_be_new`, only names in place of numbers are refused.
        """
        if not keys or any(map(self.knows, keys)):
            return
        keys = list(dict.fromkeys(key[1] if is_derived(key) else key for key in keys))
        is_settled = self.header.names != () or self.encoder.scaler.rows >= _LEAST_ROWS
        if not is_settled or (
            not set(keys).isdisjoint(self.header.names or ()) and not self._has_aliases()
        ):
            return
        if self._is_numbered() and not any(map(_is_number, keys)):
            raise self._mismatch(subject, keys, self._same_width())
        if not may_be_new and self._has_columns(is_frame):
            raise self._mismatch(subject, keys, "rename them to match")

    def _same_width(self) -> str:
        return f"pass an array or a frame of {self.encoder.width:,} columns"

    def _mismatch(self, subject: str, keys: Sequence[Hashable], remedy: str) -> ValueError:
        return ValueError(
            f"{subject} has {reprlib.repr(list(keys))}, and none of the model's features, "
            f"{self._shown()}; {remedy}"
        )

    def _keys(self) -> Any:
        keys = itertools.chain(self.encoder.fields.index_of, self.encoder.code_of)
        return (key for key in keys if not is_derived(key) and self.knows(key))

    def _shown(self) -> str:
        return reprlib.repr(list(itertools.islice(self.header.names or self._keys(), 7)))

    def _is_numbered(self) -> bool:
        return self.encoder.width > 0 and all(map(_is_number, self._keys()))

    def _has_aliases(self) -> bool:
        """Whether the header only names the places of numbered features."""
        names = self.header.names
        return bool(names) and not any(map(_is_number, names or ())) and self._is_numbered()

    def _check_declared(self, names: Sequence[Hashable]) -> None:
        """A new model's first frame may lack a declared name, but not have it in disguise."""
        for key in self.flattener.roles.keys() - names if not self.encoder.size else ():
            renamed = [name for name in names if str(name).endswith(f"__{key}")]
            if renamed or (_is_number(key) and names and not any(map(_is_number, names))):
                found = reprlib.repr(renamed or names)
                raise ValueError(
                    f"Features names {key!r}, but the input has {found}; use "
                    "its names. A ColumnTransformer keeps them with verbose_feature_names_out=False"
                )

    def _has_columns(self, is_frame: bool) -> bool:
        encoder = self.encoder
        if any(map(self.knows, encoder.fields.index_of)):
            return True
        uses = encoder.scaler.dense_uses[1 : encoder.dense_size].max(initial=0)
        has_common = is_frame or uses >= _COLUMN_SHARE * encoder.scaler.rows
        return encoder.kind != "text" and bool(has_common)

    def _check_unnamed(self, width: int) -> None:
        found, names = f"the input has {width:,} columns without names", self.header.names
        if names or self.encoder.size:
            learned = "dicts or sparse frames, which give no order"
            if names != ():
                learned = f"{len(names):,} columns" if names else "frames in different orders"
            raise ValueError(
                f"{found}, but the model has learned {learned}; pass a frame or dicts with its "
                f"names, {self._shown()}"
            )
        for key in self.flattener.roles:
            if not (isinstance(key, int | np.integer) and 0 <= key < width):
                raise ValueError(
                    f"Features names {key!r}, but {found}; pass a frame, or name columns by number "
                    'from 0. In a scikit-learn pipeline, set_output(transform="pandas") keeps names'
                )


def _is_number(key: Any) -> Any:
    return isinstance(key, int | np.integer)


def _are_places(names: Sequence[Hashable]) -> bool:
    return isinstance(names, range) or all(
        _is_number(name) and name == place for place, name in enumerate(names)
    )
