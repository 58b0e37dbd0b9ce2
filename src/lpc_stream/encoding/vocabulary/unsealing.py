"""Sealing an encoder's rare keys for storing, and giving them back as they come again."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import Any

import numpy as np

from lpc_stream.encoding.names import far_flag_of, is_derived, key_of, with_key
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.encoding.vocabulary.fields import element_names
from lpc_stream.encoding.vocabulary.sealed_keys import SealedKeys, sealed_forms


def seal_keys(encoder: Encoder, columns: Collection[Hashable]) -> dict[Any, str]:
    """The stored forms of its rare keys. Those of `columns` and of `Features` stay readable."""
    sightings, lexicon, fields = encoder.scaler.sightings, encoder.lexicon, encoder.fields
    by_field = np.zeros(len(fields.keys), np.int32)
    terms = slice(lexicon.size)
    np.bitwise_or.at(by_field, lexicon.fields[terms], sightings.masks_of(lexicon.codes[terms]))
    masks = collections.Counter[Any](dict.fromkeys(_keys_with_roles(encoder), 0))
    masks.update(dict(zip(fields.keys, by_field.tolist(), strict=True)))
    codes = np.fromiter(encoder.code_of.values(), np.int64)
    for name, mask in zip(encoder.code_of, sightings.masks_of(codes).tolist(), strict=True):
        masks[key_of(name)] |= mask
    # Many examples gave a key of ids its values, though few of those have entered.
    ids = () if sightings.has_long_examples[0] else encoder.flattener.ids
    return sealed_forms(masks, {*columns, *encoder.flattener.roles, *ids})


def _keys_with_roles(encoder: Encoder) -> list[Hashable]:
    return [*encoder.flattener.texts, *encoder.flattener.ids, *encoder.lengths]


def index_sealed_keys(encoder: Encoder) -> None:
    derived = map(key_of, filter(is_derived, encoder.code_of))
    others = itertools.chain(derived, encoder.fields.keys, _keys_with_roles(encoder))
    encoder.sealed_keys = SealedKeys(encoder.code_of, others)


def unsealing(encoder: Encoder, names: Iterable[Hashable]) -> Callable[[], None] | None:
    """The step that gives features their keys back, if any of these are such. It may run twice."""
    sealed_keys, flattener = encoder.sealed_keys, encoder.flattener
    unknown = list(itertools.filterfalse(encoder.code_of.__contains__, names))
    if unknown == sealed_keys.idle:
        return None
    keys = (key for key in map(key_of, unknown) if isinstance(key, str))
    forms, places = sealed_keys.renaming(itertools.filterfalse(encoder.code_of.__contains__, keys))
    if not len(places):
        sealed_keys.idle = unknown
        return None
    new_keys: dict[Any, Any] = {
        old: new for holder, new in forms.items() if (old := sealed_keys.present(holder)) != new
    }
    numbers = [
        n for key in new_keys for n in (key, *element_names(key, encoder.lengths.get(key, 0)))
    ]
    codes = {
        n: encoder.code_of[n]
        for n in (*numbers, *map(far_flag_of, numbers))
        if n in encoder.code_of
    }

    def renamed(held: Iterable[Hashable]) -> list[Hashable]:
        return [with_key(name, new_keys) for name in held]

    def unseal() -> None:
        dense = encoder.dense_names[1:]
        flattener.texts, flattener.ids, encoder.time_keys = (
            frozenset(renamed(each)) for each in (flattener.texts, flattener.ids, encoder.time_keys)
        )
        encoder.lengths = dict(zip(renamed(encoder.lengths), encoder.lengths.values(), strict=True))
        encoder.fields.rename(new_keys)
        encoder.name_keys(renamed(codes), codes.values())
        for name in codes:
            encoder.code_of.pop(name, None)
        encoder.name_dense(renamed(dense))
        if len(encoder.lengths) > 1:
            encoder.bind_vectors({})
        sealed_keys.note(forms, places)

    return unseal
