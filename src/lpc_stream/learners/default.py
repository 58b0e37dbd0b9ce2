"""The default learner: which form of AROW suits a stream, and how to shrink it to the next."""

from __future__ import annotations

import numpy as np

from lpc_stream.compiled.tables import Extent
from lpc_stream.encoding.layout import NARROW, Layout
from lpc_stream.learners.arow import AROW, DiagonalAROW, FullAROW
from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.learners.pair_models import pair_index
from lpc_stream.learners.tied import TiedAROW

# From the largest to the smallest.
FORMS = (AROW("full"), AROW("diagonal"), AROW("tied"))


def choose_learner(layout: Layout) -> Learner:
    if layout.kind == "text":
        return AROW("tied")
    return AROW("full" if len(layout.columns) <= NARROW else "diagonal")


def shrink(state: LearnerState, extent: Extent) -> tuple[Learner, LearnerState]:
    """The next smaller form, with what this one has learned and no spare capacity."""
    if isinstance(state, FullAROW):
        return AROW("diagonal"), _to_diagonal(state, extent)
    assert isinstance(state, DiagonalAROW)
    return AROW("tied"), _to_tied(state, extent)


def _to_diagonal(full: FullAROW, extent: Extent) -> DiagonalAROW:
    diagonal = DiagonalAROW(labels=full.labels, regularization=full.regularization).resize(extent)
    tables = {field.name: getattr(full, field.name) for field in full._tables()}
    tables["dense_variances"] = np.einsum("pij,pij->pi", full.roots, full.roots)
    diagonal.import_tables(tables)
    return diagonal


def _to_tied(pairs: DiagonalAROW, extent: Extent) -> TiedAROW:
    """uᵢ is the mean of wᵢⱼ, with wᵢᵢ = 0: the least-squares fit of uᵢ − uⱼ to wᵢⱼ."""
    tied = TiedAROW(labels=pairs.labels, regularization=pairs.regularization).resize(extent)
    count = pairs.labels + 1
    if count == 1:
        return tied
    dense, sparse = slice(extent.dense), slice(extent.sparse)
    for label in range(count):
        rivals = [rival for rival in range(count) if rival != label]
        own = [pair_index(label, rival) for rival in rivals]
        shares = np.where(label < np.array(rivals), 1, -1).astype(np.float32) / count
        tied.dense_weights[dense, label] = (pairs.dense_weights[own, dense].T * shares).sum(axis=1)
        tied.sparse_weights[:, label] = (pairs.sparse_weights[sparse, own] * shares).sum(axis=1)
        # A pair's variance is the sum of its two labels'.
        tied.dense_variances[dense, label] = pairs.dense_variances[own, dense].mean(axis=0) / 2
        tied.sparse_variances[:, label] = pairs.sparse_variances[sparse, own].mean(axis=1) / 2
    tied.slopes[0] = np.median(pairs.slopes[: pair_index(0, count)])
    return tied
