"""How much each feature has been used."""

from __future__ import annotations

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.layout import ASIDE, FeatureCounts
from lpc_stream.encoding.names import PAIR, PIECE, is_far
from lpc_stream.encoding.scaling.standardiser import HAS_VARIED
from lpc_stream.encoding.vocabulary.encoder import Encoder


def count_features(
    encoder: Encoder, dense_uses: Array | None = None, sparse_uses: Array | None = None
) -> FeatureCounts:
    """By the uses in all rows, unless others are given."""
    scaler, dense_names = encoder.scaler, encoder.dense_names
    if dense_uses is None or sparse_uses is None:
        dense_uses, sparse_uses = scaler.dense_uses, scaler.sparse_uses
    dense = [
        slot
        for slot, name in enumerate(dense_names[1:], 1)
        if type(name) is not tuple or not (is_far(name) or (scaler.has_ids and encoder.is_id(name)))
    ]
    sparse = np.flatnonzero(
        ~(are_ngrams(encoder, slice(encoder.sparse_size)) | scaler.is_id[: encoder.sparse_size])
    )
    uses = [dense_uses[dense], sparse_uses[sparse]]
    has_varied = [scaler.statistics[HAS_VARIED, dense] > 0, scaler.sparse_has_varied[sparse]]
    names = [dense_names[slot] for slot in dense] + encoder.sparse_names(sparse)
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
