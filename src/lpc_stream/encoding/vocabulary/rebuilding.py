"""An encoder's features listed in order, and indexed anew from such a list."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple, cast

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.compiled.tables import Shape
from lpc_stream.encoding.names import TERM_BYTES, bytes_of_all, in_canonical_order, with_key
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.encoding.vocabulary.fields import KEY_BYTES
from lpc_stream.encoding.vocabulary.lexicon import Entries
from lpc_stream.encoding.vocabulary.unsealing import index_sealed_keys


class Vocabulary(NamedTuple):
    """The names other than terms fill, in order, the slots that the terms leave."""

    dense: list[Hashable]
    sparse: list[Hashable]
    # What the terms' fields stand for.
    keys: list[Hashable]
    terms: Entries

    @property
    def shape(self) -> Shape:
        dense_terms = int(np.count_nonzero(self.terms.codes < 0))
        sparse_terms = len(self.terms.codes) - dense_terms
        return Shape(0, 1 + len(self.dense) + dense_terms, len(self.sparse) + sparse_terms)


def vocabulary_of(
    encoder: Encoder, dense: Array, sparse: Array, new_keys: Mapping[Any, Any]
) -> Vocabulary:
    """Of the features in these ascending slots, which are numbered anew."""
    lexicon, codes = encoder.lexicon, np.concatenate([~dense[::-1], sparse])
    chosen = lexicon.with_codes(codes)
    terms = lexicon.take(chosen[np.argsort(lexicon.codes[chosen])])
    places = np.searchsorted(codes, terms.codes)
    used, fields = np.unique(terms.fields, return_inverse=True)
    field_of = {with_key(encoder.fields.keys[at], new_keys): at for at in used.tolist()}
    keys = in_canonical_order(field_of)
    ranks = np.argsort([field_of[key] for key in keys]).astype(np.int32)
    sparse_keys = cast("list[Hashable]", encoder.sparse_keys)
    others = np.delete(codes, places).tolist()
    return Vocabulary(
        [with_key(encoder.dense_names[~code], new_keys) for code in reversed(others) if code < ~0],
        [with_key(sparse_keys[code], new_keys) for code in others if code >= 0],
        keys,
        terms._replace(codes=(places - len(dense)).astype(np.int32), fields=ranks[fields]),
    )


def rebuild(encoder: Encoder, vocabulary: Vocabulary) -> None:
    """Index these features anew. Terms stay in arrays, as their names take far more memory."""
    dense, sparse, keys, terms = vocabulary
    encoder.clear()
    _, encoder.dense_size, encoder.sparse_size = vocabulary.shape
    every = np.arange(-encoder.dense_size, encoder.sparse_size)
    codes: list[int] = np.delete(every, np.append(terms.codes, ~0) + encoder.dense_size).tolist()
    named = dict(zip(codes, [*reversed(dense), *sparse], strict=True))
    encoder.name_bytes = bytes_of_all(dense + sparse)
    encoder.name_keys(list(named.values()), codes)
    if len(terms.codes):
        encoder.fields.add(keys)
        fields = np.array([*map(encoder.fields.index_of.get, keys)], np.int32)[terms.fields]
        encoder.add_terms(terms._replace(fields=fields))
        encoder.name_bytes += (TERM_BYTES + encoder.fields.facts[KEY_BYTES, fields]).sum()
        entries = encoder.lexicon.take(np.flatnonzero(terms.codes < 0))
        named |= zip(entries.codes.tolist(), encoder.names_of(entries), strict=True)
    encoder.name_dense([named[~slot] for slot in range(1, encoder.dense_size)])
    if len(encoder.lengths) > 1:
        encoder.bind_vectors({})
    index_sealed_keys(encoder)


def keep(encoder: Encoder, dense: Array, sparse: Array) -> None:
    counts = encoder.fields.counts_by_key()
    rebuild(encoder, vocabulary_of(encoder, dense, sparse, {}))
    encoder.fields.take_counts(counts)


def follow_roles(encoder: Encoder) -> None:
    """After the flattener's have changed."""
    encoder.scaler.is_id = encoder.scaler.is_id.copy()
    keep(encoder, np.arange(encoder.dense_size), np.arange(encoder.sparse_size))


def forget_abandoned_names(encoder: Encoder) -> None:
    """After a checkpoint is restored: names are added in place, beyond its sizes."""
    scaler, beyond = encoder.scaler, slice(encoder.sparse_size, None)
    scaler.term_kinds[beyond] = scaler.is_id[beyond] = 0
    follow_roles(encoder)
