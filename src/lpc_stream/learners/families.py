"""The default learner: which variant suits a stream, and how to shrink it to the next."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lpc_stream.compiled.tables import Shape
from lpc_stream.encoding.layout import NARROW, Layout
from lpc_stream.learners.additive import AdditiveLogistic
from lpc_stream.learners.additive.pairs import TERMS, LogisticFilter
from lpc_stream.learners.arow import AROW
from lpc_stream.learners.arow.tied import TiedAROW
from lpc_stream.learners.base import Composite, Learner
from lpc_stream.learners.linear.pair_models import pair_index
from lpc_stream.learners.table_and_text import TableAndText, TableAndTextState


class Family(NamedTuple):
    """The variants among which a model chooses for itself, from the largest to the smallest."""

    variants: tuple[Learner, ...]
    choose: Callable[[Layout], Learner]
    # `(state, next variant's fresh state, shape, its store's bytes)` carries over what was learned.
    # The fresh state has no tables yet, so that none is made where the old one can be kept.
    convert: Callable[[Any, Any, Shape, int], None] | None = None
    # Whether the last variant is taken only if it leaves more room than the one before.
    last_may_be_larger: bool = False
    # Whether a state that grows to some shape should take it well before the ceiling.
    prefers_last: Callable[[Shape, Any], bool] = lambda _shape, _state: False
    # The most labels for which a table keeps its layout beside a text; and the variants for the
    # two together, which no other shrinks to.
    labels_beside_text: float = 2
    for_mixed: tuple[Learner, ...] = ()

    def starting_at(self, variant: Learner) -> tuple[Learner, ...]:
        """A variant, and those that it may shrink to."""
        later = self.variants[self.variants.index(variant) + 1 :]
        return variant, *(each for each in later if each not in self.for_mixed)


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
    smaller.resize_direct_tables(shape)
    if isinstance(state, TableAndTextState):
        smaller.resize(shape).import_tables(state.text.export_tables(shape))
    elif isinstance(smaller, TableAndTextState):
        _to_mixed(state, smaller.resize(shape), shape)
    elif isinstance(state, Composite):
        smaller.import_direct_tables(state.tables())
        for member, smaller_member in zip(state.members, smaller.members, strict=True):
            _convert(member, smaller_member, shape, max_bytes)
    elif isinstance(smaller, TiedAROW):
        _to_tied(state, smaller.resize(shape), shape)
    else:
        smaller.import_direct_tables(state.tables() | {"dense_variances": state.diagonals()})
        if isinstance(state, LogisticFilter):
            smaller.frame, smaller.shared = state.frame, state.shared
            smaller.curves = state.curves if smaller.curves.roles else smaller.curves


def _to_mixed(state: Any, mixed: TableAndTextState, shape: Shape) -> None:
    """A model of a text or of a table becomes that half of one for both."""
    if isinstance(state, TiedAROW):
        mixed.text.import_tables(state.export_tables(shape))
        return
    _to_tied(state, mixed.text, shape)
    mixed.text.dense_weights[:] = 0
    mixed.columns.import_tables(state.export_tables(shape))
    mixed.columns.gains[:, TERMS] = 1


def _to_tied(pairs: Any, tied: TiedAROW, shape: Shape) -> None:
    """uᵢ is the mean of wᵢⱼ, with wᵢᵢ = 0: the least-squares fit of uᵢ − uⱼ to wᵢⱼ."""
    count = pairs.labels + 1
    if count == 1:
        return
    dense, sparse = slice(shape.dense), slice(shape.sparse)
    if isinstance(pairs, LogisticFilter):
        # Its margins are log-odds, and those of tied weights become so through their slope.
        sizes, line, terms = pairs.row_sizes() / tied.slopes[0], *pairs.linear_gains()
        terms, variances = terms / tied.slopes[0], pairs.diagonals()
    else:
        sizes, line, terms = 1, *np.ones((2, len(pairs.slopes)), np.float32)
        tied.slopes[0] = np.median(pairs.slopes[: pair_index(0, count)])
        variances = pairs.dense_variances
    for label in range(count):
        rivals = [rival for rival in range(count) if rival != label]
        its_pairs = [pair_index(label, rival) for rival in rivals]
        shares = np.where(label < np.array(rivals), 1, -1).astype(np.float32) / count
        weights = pairs.dense_weights[its_pairs, dense].T * (shares * line[its_pairs])
        tied.dense_weights[dense, label] = weights.sum(axis=1) * sizes
        weights = pairs.sparse_weights[sparse, its_pairs] * (shares * terms[its_pairs])
        tied.sparse_weights[:, label] = weights.sum(axis=1)
        # A pair's variance is the sum of its two labels'.
        tied.dense_variances[dense, label] = variances[its_pairs, dense].mean(axis=0) / 2
        tied.sparse_variances[:, label] = pairs.sparse_variances[sparse, its_pairs].mean(axis=1) / 2


_FULL, _CURVED = AdditiveLogistic("full"), AdditiveLogistic("diagonal")
_STRAIGHT, _TIED = AdditiveLogistic("diagonal", curves=False), AROW("tied")
_MIXED = TableAndText()
# A full covariance costs an example some k·d² products. Beyond so many, the pooled Gaussian learns
# how the numbers go together about as well, in a fraction of the time.
_MOST_PRODUCTS = 150_000


def _choose_default(layout: Layout) -> Learner:
    if layout.kind == "text":
        return _TIED
    return _MIXED if layout.is_mixed else _choose_pairs(layout)


def _choose_pairs(layout: Layout) -> Learner:
    if layout.kind == "text" or layout.classes * layout.width**2 > _MOST_PRODUCTS:
        return _STRAIGHT
    if layout.suits_full_covariance:
        return _FULL
    # Of many numbers, each says too little for its curve to be worth the memory.
    return _CURVED if layout.width <= NARROW else _STRAIGHT


# For tasks that need each pair to be free of the others.
PAIRS_FAMILY = Family(
    (_FULL, _CURVED, _STRAIGHT), _choose_pairs, _convert, labels_beside_text=math.inf
)
DEFAULT_FAMILY = Family(
    (_FULL, _CURVED, _STRAIGHT, _MIXED, _TIED),
    _choose_default,
    _convert,
    labels_beside_text=128,
    for_mixed=(_MIXED,),
)
