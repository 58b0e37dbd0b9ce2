"""A learner for tagging that keeps only each tag's pair with the neutral label."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import LANES, load, magnitude, padded, store, where, wide_splat
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.encoding.layout import Layout, Proportions
from lpc_stream.encoding.row import Row
from lpc_stream.learners.base import Learner, LearnerState, Share
from lpc_stream.learners.label_models import FIRMNESS, FULL_SPARSE_LOSS, LabelModels
from lpc_stream.learners.second_order import damping
from lpc_stream.preferences.pairs import PreferencePairs
from lpc_stream.preferences.tags import NEUTRAL
from lpc_stream.settings import check_positive

_FULL_DENSE_LOSS = 0.3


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
    """The neutral label's weights stay zero.

    Shards take turns at the tags, so that a new tag changes no owner. Each packs its own tags and
    the spare into its first columns, as memory is twice as slow to read in pieces.
    """

    is_shardable: ClassVar[bool] = True

    @method
    def has_all_pairs(self) -> bool:
        return False

    @method
    def columns(self) -> int:
        if self.shards < 2:
            return self.labels + 1
        return 2 + (self.labels - 2 - self.shard + self.shards) // self.shards

    @method
    def unpack(self, values: Array) -> None:
        """Move numbers from their packed columns to their tags."""
        spare = self.columns() - 1
        values[self.labels] = values[spare]
        for column in range(spare - 1, 0, -1):
            values[1 + self.shard + (column - 1) * self.shards] = values[column]

    @method
    def pack(self, values: Array) -> None:
        spare = self.columns() - 1
        for column in range(1, spare):
            values[column] = values[1 + self.shard + (column - 1) * self.shards]
        values[spare] = values[self.labels]
        for column in range(spare + 1, padded(spare + 1)):
            values[column] = 0

    @method
    def prepare(self, row: Row) -> None:
        self.combine(row, self.dense_weights, self.sparse_weights, False, self.scores)
        if self.shards > 1:
            self.unpack(self.scores)

    @method
    def slope(self, first: int, second: int) -> float:
        return 2.0

    opinion_slope = slope

    @method
    def learn(self, row: Row, preferences: PreferencePairs, weight: float) -> None:
        """All tags step at once. Every preference must involve the neutral label."""
        steps, rates, spreads = self.steps, self.rates, self.spreads
        self.combine(row, self.dense_variances, self.sparse_variances, True, spreads)
        for tag in range(padded(self.labels + 1)):
            steps[tag] = 0
        winners, losers = preferences.winners, preferences.losers
        for index in range(preferences.size):
            # The neutral label is 0.
            steps[np.uint32(winners[index] + losers[index])] = 1 if losers[index] == NEUTRAL else -1
        scores, columns = self.scores, self.columns()
        if self.shards > 1:
            self.pack(steps)
            self.pack(scores)
        rest = wide_splat(damping(self.regularization, weight))
        for tag in range(0, columns, LANES):
            sign = load(steps, tag)
            loss = wide_splat(1) - sign * load(scores, tag)
            is_active = (magnitude(sign) > 0) & (loss > 0) & (loss < math.inf)
            spread = load(spreads, tag)
            store(steps, tag, where(is_active, sign * loss / (spread + rest), 0))
            # The spreads make way for the rates of the sparse features.
            store(rates, tag, where(is_active, _rate(spread, rest, loss, _FULL_DENSE_LOSS), 0))
            store(spreads, tag, where(is_active, _rate(spread, rest, loss, FULL_SPARSE_LOSS), 0))

        dense = self.dense_weights, self.dense_variances, steps, rates
        for slot in range(row.dense_size):
            _step_feature(*dense, slot, row.dense[slot], columns)
        sparse = self.sparse_weights, self.sparse_variances, steps, spreads
        for entry in range(row.sparse_size):
            _step_feature(*sparse, row.slots[entry], row.sparse[entry], columns)

    def copy_spare(self, spare: int) -> None:
        if self.shards < 2:
            super().copy_spare(spare)
        elif (spare - 1) % self.shards == self.shard:
            super().copy_spare(self.columns() - 1)

    def own_tags(self) -> slice:
        """The tags that this shard trains, and no other does."""
        return slice(1 + self.shard, self.labels, self.shards)

    def share(self, shard: int, shards: int) -> Share:
        places = np.array([NEUTRAL, *range(1 + shard, self.labels, shards), self.labels])
        return Share("label", places, np.arange(len(places)))

    def packed(self, shard: int, shards: int, labels: int) -> NeutralModels:
        """A shard with copies of its own columns, in which the tags still to come are the spare."""
        own = self.twin()
        own.shard, own.shards = shard, shards
        present, own.labels = own.own_tags(), labels
        first_absent = 1 + len(range(self.labels)[present])
        for field in self._arrays():
            if field.is_stored:
                table = getattr(self, field.name)
                values = field.allocate((len(table), padded(own.columns())))
                values[:, 1:first_absent] = table[:, present]
                values[:, first_absent : own.columns()] = table[:, self.labels, None]
            else:
                values = field.allocate((padded(labels + 1),))
            setattr(own, field.name, values)
        return own

    def put_columns(self, whole: LearnerState) -> None:
        """Copy back the tags that the whole model has, and the spare."""
        tags, spare = range(whole.labels)[self.own_tags()], self.columns() - 1
        for table, own in zip(whole.tables().values(), self.tables().values(), strict=True):
            rows = slice(min(len(table), len(own)))
            table[rows, tags.start : tags.stop : tags.step] = own[rows, 1 : 1 + len(tags)]
            table[rows, whole.labels] = own[rows, spare]


@kernel
def _rate(spread: Any, noise: Any, loss: Any, full_loss: float) -> Any:
    """β under `shrinking_noise`, less more than float32's rounding, so variances stay positive."""
    counted = where(loss < full_loss, loss, full_loss)
    return (1 - 1e-6) * counted / (spread * counted + FIRMNESS * full_loss * noise)


@kernel
def _step_feature(
    weights: Array,
    variances: Array,
    steps: Array,
    rates: Array,
    slot: int,
    value: float,
    columns: int,
) -> None:
    """For the first so many columns: u += step · σx, and σ −= β(σx)²."""
    for tag in range(0, columns, LANES):
        at = (slot, tag)
        direction = load(variances, at) * value
        store(weights, at, load(weights, at) + load(steps, tag) * direction)
        store(variances, at, load(variances, at) - load(rates, tag) * direction * direction)
