"""How much each feature has been used."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.layout import ASIDE, FeatureCounts
from lpc_stream.encoding.names import CATEGORY, PAIR, PIECE, is_far
from lpc_stream.encoding.scaling.standardiser import HAS_VARIED
from lpc_stream.encoding.vocabulary.encoder import Encoder


def category_uses(encoder: Encoder, key: Hashable) -> float:
    """How many cells of a key have held the categories that it has."""
    lexicon, scaler, used = encoder.lexicon, encoder.scaler, slice(encoder.lexicon.size)
    is_own = (lexicon.fields[used] == encoder.fields.index_of[key]) & (
        lexicon.kinds[used] == CATEGORY
    )
    codes = lexicon.codes[used][is_own]
    uses = np.append(scaler.sparse_uses[codes[codes >= 0]], scaler.dense_uses[~codes[codes < 0]])
    return float(np.maximum(uses, 1).sum())


def count_features(encoder: Encoder) -> FeatureCounts:
    scaler = encoder.scaler
    named = enumerate(encoder.dense_names)
    dense = [slot for slot, name in named if slot and not (is_far(name) or encoder.is_id(name))]
    sparse = np.flatnonzero(
        ~(are_ngrams(encoder, slice(encoder.sparse_size)) | scaler.is_id[: encoder.sparse_size])
    )
    uses = [scaler.dense_uses[dense], scaler.sparse_uses[sparse]]
    has_varied = [scaler.statistics[HAS_VARIED, dense] > 0, scaler.sparse_has_varied[sparse]]
    names = [encoder.dense_names[slot] for slot in dense] + encoder.sparse_names(sparse)
    return FeatureCounts(
        names, np.concatenate(uses), np.concatenate(has_varied), scaler.stream.rank()
    )


def is_mostly_sparse(encoder: Encoder) -> bool:
    """Whether sparse features are more than an aside, such as an id among the columns."""
    sparse = encoder.scaler.sparse_uses[: encoder.sparse_size].sum(dtype=float)
    return sparse > ASIDE * (sparse + encoder.scaler.dense_uses[: encoder.dense_size].sum())


def are_ngrams(encoder: Encoder, slots: Array | slice) -> Array:
    kinds = encoder.scaler.term_kinds[slots]
    return (kinds == PAIR) | (kinds == PIECE)
