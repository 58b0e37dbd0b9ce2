"""A learner for tagging that keeps only each tag's pair with the neutral label."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import LANES, load, padded, store
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.encoding.layout import Layout, Proportions
from lpc_stream.encoding.row import Row
from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.learners.label_models import SPAN, LabelModels
from lpc_stream.learners.second_order import damping
from lpc_stream.preferences.pairs import PreferencePairs
from lpc_stream.preferences.tags import NEUTRAL
from lpc_stream.settings import check_positive


class NeutralAROW(Learner):
    """For tagging only: a diagonal AROW for each tag against the neutral label, and no others.

    It stores 2kd numbers for k tags and d features, and no tag's model depends on another's.

    Parameters
    ----------
    regularization
        The larger, the smaller the steps. An example's weight divides it.
    """

    def __init__(self, *, regularization: float = 1.0) -> None:
        check_positive("regularization", regularization)
        self.regularization = regularization

    def _new_state(self) -> LearnerState:
        return NeutralModels(regularization=self.regularization)

    def _proportions(self, layout: Layout) -> Proportions:
        # Most tags are rare, and the constant must be quick to learn that.
        return Proportions(constant=1, number=0.2 if layout.kind == "text" else 1, numbers=0.5)


@struct
class NeutralModels(LabelModels):
    """The neutral label's weights stay zero."""

    has_all_pairs: ClassVar[bool] = False
    is_shardable: ClassVar[bool] = True

    @method
    def slope(self, first: int, second: int) -> float:
        return 2.0

    @method
    def learn(self, row: Row, preferences: PreferencePairs, weight: float) -> None:
        """All tags step at once. Every preference must involve the neutral label."""
        steps, rates, spreads = row.steps, row.rates, row.spreads
        self.combine(row, self.dense_variances, self.sparse_variances, True, spreads)
        count, rest = padded(self.labels + 1), damping(self.regularization, weight)
        for tag in range(count):
            steps[tag] = rates[tag] = 0
        for index in range(preferences.size):
            winner, loser = preferences.winners[index], preferences.losers[index]
            tag, sign = (winner, 1.0) if loser == NEUTRAL else (loser, -1.0)
            loss = 1 - sign * row.scores[tag]
            if 0 < loss < math.inf:
                beta = 1 / (spreads[tag] + rest)
                steps[tag] = sign * loss * beta
                # Shy of β by more than float32's rounding, so that every variance stays positive.
                rates[tag] = beta * (1 - 1e-6)

        for span in range(self.span_count()):
            tags = self.span(span)
            weights, variances = self.dense_weights, self.dense_variances
            for slot in range(row.dense_size):
                _step_feature(weights, variances, slot, row.dense[slot], row, tags)
            weights, variances = self.sparse_weights, self.sparse_variances
            for entry in range(row.sparse_size):
                _step_feature(weights, variances, row.slots[entry], row.sparse[entry], row, tags)

    def own_spans(self) -> list[slice]:
        """The labels that this shard trains, and no other does."""
        indices = range(self.shard, self.span_count(), self.shards) if self.is_apart else [0]
        return [slice(*self.span(index)) for index in indices]

    def owners(self) -> tuple[str, Array]:
        return "label", np.arange(self.labels + 1) // SPAN


@kernel
def _step_feature(
    weights: Array, variances: Array, slot: int, value: float, row: Row, tags: tuple[int, int]
) -> None:
    """For every tag of a span: u += step · σx, and σ −= β(σx)²."""
    steps, rates = row.steps, row.rates
    for tag in range(tags[0], tags[1], LANES):
        at = (slot, tag)
        direction = load(variances, at) * value
        store(weights, at, load(weights, at) + load(steps, tag) * direction)
        store(variances, at, load(variances, at) - load(rates, tag) * direction * direction)
