"""The default learner: which variant of AROW suits a stream, and how to shrink it to the next."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lpc_stream.compiled.tables import Shape
from lpc_stream.encoding.layout import Layout
from lpc_stream.learners.arow import AROW
from lpc_stream.learners.arow.pairs import DiagonalAROW
from lpc_stream.learners.arow.tied import TiedAROW
from lpc_stream.learners.base import Composite, Learner
from lpc_stream.learners.linear.pair_models import pair_index


class Family(NamedTuple):
    """The variants among which a model chooses for itself, from the largest to the smallest."""

    variants: tuple[Learner, ...]
    choose: Callable[[Layout], Learner]
    # `(state, next variant's fresh state, shape, its store's bytes)` carries over what was learned.
    convert: Callable[[Any, Any, Shape, int], None] | None = None
    # Whether the last variant is taken only if it leaves more room than the one before.
    last_may_be_larger: bool = False


def arow_family(**settings: Any) -> Family:
    full, diagonal, tied = map(functools.partial(AROW, **settings), ("full", "diagonal", "tied"))

    def choose(layout: Layout) -> Learner:
        if layout.kind == "text":
            return tied
        # A model that forgets steps on most examples, which on a wide table costs too much.
        layout = layout._replace(rank=0) if settings.get("forgetting") else layout
        return full if layout.suits_full_covariance else diagonal

    return Family((full, diagonal, tied), choose, _convert)


def untied_family(learner: Callable[..., Learner], **settings: Any) -> Family:
    full, diagonal = (learner(variant, **settings) for variant in ("full", "diagonal"))

    def choose(layout: Layout) -> Learner:
        return full if layout.suits_full_covariance else diagonal

    return Family((full, diagonal), choose, _convert)


def _convert(state: Any, smaller: Any, shape: Shape, max_bytes: int) -> None:
    if isinstance(state, Composite):
        smaller.import_direct_tables(state.tables())
        for member, smaller_member in zip(state.members, smaller.members, strict=True):
            _convert(member, smaller_member, shape, max_bytes)
    elif isinstance(smaller, TiedAROW):
        _to_tied(state, smaller, shape)
    else:
        smaller.import_tables(state.tables() | {"dense_variances": state.diagonals()})


def _to_tied(pairs: DiagonalAROW, tied: TiedAROW, shape: Shape) -> None:
    """uᵢ is the mean of wᵢⱼ, with wᵢᵢ = 0: the least-squares fit of uᵢ − uⱼ to wᵢⱼ."""
    count = pairs.labels + 1
    if count == 1:
        return
    dense, sparse = slice(shape.dense), slice(shape.sparse)
    for label in range(count):
        rivals = [rival for rival in range(count) if rival != label]
        its_pairs = [pair_index(label, rival) for rival in rivals]
        shares = np.where(label < np.array(rivals), 1, -1).astype(np.float32) / count
        tied.dense_weights[dense, label] = (pairs.dense_weights[its_pairs, dense].T * shares).sum(
            axis=1
        )
        tied.sparse_weights[:, label] = (pairs.sparse_weights[sparse, its_pairs] * shares).sum(
            axis=1
        )
        # A pair's variance is the sum of its two labels'.
        tied.dense_variances[dense, label] = (
            pairs.dense_variances[its_pairs, dense].mean(axis=0) / 2
        )
        tied.sparse_variances[:, label] = pairs.sparse_variances[sparse, its_pairs].mean(axis=1) / 2
    tied.slopes[0] = np.median(pairs.slopes[: pair_index(0, count)])


AROW_FAMILY = arow_family()
