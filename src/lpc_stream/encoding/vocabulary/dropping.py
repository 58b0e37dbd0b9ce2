"""Forgetting features: the rarest at the memory ceiling, or those that are named."""

from __future__ import annotations

import functools
from collections.abc import Container, Hashable, Iterable
from typing import Any, cast

import numpy as np

from lpc_stream.compiled.eviction import Eviction, Journal
from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.names import CATEGORY, NUMBER, TERM_BYTES, bytes_of_all
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.encoding.vocabulary.fields import CATEGORIES, KEY_BYTES, ROLE
from lpc_stream.encoding.vocabulary.rebuilding import keep
from lpc_stream.encoding.vocabulary.usage import are_ngrams

# Counts fade at each drop, so that features of the past give way to those of the present.
_FADING = 0.98
# Slots lie close together, and NumPy would often sort them instead.
_is_among = functools.partial(np.isin, kind="table")


def _rarest_quarter(encoder: Encoder, slots: Array) -> Array:
    """Of some ascending sparse slots: pairs and pieces, the rarest, and among equals the last."""
    by_use = np.lexsort((-encoder.scaler.sparse_uses[slots], are_ngrams(encoder, slots)))
    return np.sort(slots[by_use[3 * len(slots) // 4 :]])


def drop_sparse(encoder: Encoder, names: Container[Hashable]) -> Array:
    """Gives the slots kept."""
    sparse = encoder.sparse_names(np.arange(encoder.sparse_size))
    kept = np.flatnonzero([name not in names for name in sparse])
    encoder.scaler.compact("sparse", kept)
    keep(encoder, np.arange(encoder.dense_size), kept)
    return kept


def drop_rarest(encoder: Encoder) -> tuple[str, Array]:
    """A quarter of the sparse features, or else of the dense. Gives the axis and the slots kept."""
    scaler = encoder.scaler
    if encoder.sparse_size:
        every = np.arange(encoder.sparse_size)
        kept = np.delete(every, _rarest_quarter(encoder, every))
        scaler.compact("sparse", kept)
        scaler.sparse_uses[:] *= _FADING
        keep(encoder, np.arange(encoder.dense_size), kept)
        return "sparse", kept
    by_use = np.argsort(-scaler.dense_uses[1 : encoder.dense_size], kind="stable")
    kept = np.append(0, 1 + np.sort(by_use[: 3 * len(by_use) // 4]))
    scaler.compact("dense", kept)
    scaler.dense_uses[:] *= _FADING
    keep(encoder, kept, np.arange(0))
    return "dense", kept


def evict_rarest(encoder: Encoder, sample_size: int, journal: Journal) -> Eviction | None:
    """A quarter of an even sample of the sparse features, in place; or None if too few can go."""
    scaler, lexicon, stride = encoder.scaler, encoder.lexicon, encoder.sparse_size // sample_size
    first = np.random.default_rng([scaler.rows, encoder.sparse_size]).integers(stride)
    sample = np.arange(first, encoder.sparse_size, stride)
    dropped = _rarest_quarter(encoder, sample)
    # All that are dropped, and all that may move.
    is_touched = np.zeros(encoder.sparse_size, bool)
    is_touched[dropped] = is_touched[-len(dropped) :] = True
    codes = lexicon.codes[: lexicon.size]
    touched = np.flatnonzero(is_touched.take(codes, mode="clip"))
    touched = touched[codes[touched] >= 0]
    gone = touched[_is_among(codes[touched], dropped)]
    is_needed = _are_needed(encoder, gone)
    dropped, gone = np.setdiff1d(dropped, codes[gone[is_needed]], True), gone[~is_needed]
    if 8 * len(dropped) < len(sample):
        return None

    features, fields = Eviction(dropped, encoder.sparse_size, journal), lexicon.fields[gone]
    facts = encoder.fields.facts = encoder.fields.facts.copy()
    np.subtract.at(facts[CATEGORIES], fields[lexicon.kinds[gone] == CATEGORY], 1)
    encoder.name_bytes -= TERM_BYTES * len(gone) + facts[KEY_BYTES, fields].sum()
    _evict_keys(encoder, features, codes[touched])
    moved = touched[_is_among(codes[touched], features.movers)]
    lexicon.evict(gone, moved, features.numbers[codes[moved]], journal)
    features.write(scaler.sparse_uses, sample, scaler.sparse_uses[sample] * _FADING)
    scaler.evict(features)
    encoder.sparse_size = features.size
    encoder.follow_slots()
    return features


def _are_needed(encoder: Encoder, entries: Array) -> Array:
    """A key without a role is known by its terms. So a time keeps all, and any other some."""
    fields, every = encoder.fields, encoder.lexicon.fields[: encoder.lexicon.size]
    chosen = every[entries]
    is_needed = fields.facts[ROLE, chosen] == NUMBER
    if is_needed.any():
        is_needed &= np.bincount(every)[chosen] == np.bincount(chosen)[chosen]
    return is_needed | np.isin(chosen, [fields.index_of[key] for key in encoder.time_keys])


def _evict_keys(encoder: Encoder, features: Eviction, terms: Array) -> None:
    """The features that are no terms, given the slots of those that are."""
    keys, code_of = cast("list[Hashable]", encoder.sparse_keys), encoder.code_of
    dropped = features.dropped[~_is_among(features.dropped, terms)].tolist()
    is_key = ~_is_among(features.movers, terms)
    movers, holes = features.movers[is_key].tolist(), features.holes[is_key].tolist()
    places = [*dropped, *movers, *holes]
    held = list(map(keys.__getitem__, places))
    features.journal.append(functools.partial(_put, keys, places, held))
    names, moving = held[: len(dropped)], held[len(dropped) :][: len(movers)]
    encoder.name_bytes -= bytes_of_all(names)
    for name in names:
        del code_of[name]
    code_of.update(zip(moving, holes, strict=True))
    _put(keys, places, [None] * (len(dropped) + len(movers)) + moving)


def _put(values: list[Any], places: Iterable[int], new: Iterable[Any]) -> None:
    for place, value in zip(places, new, strict=True):
        values[place] = value
