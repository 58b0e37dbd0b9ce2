"""Learners that keep only each tag's pair with the neutral label."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import LANES, any_lane, load, padded, store, where, wide_splat
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import BENT_COLUMNS, Shape, check_array, table, work
from lpc_stream.encoding.row import Row
from lpc_stream.learners.base import Shardable
from lpc_stream.learners.linear import change
from lpc_stream.learners.linear.calibration import chance_of
from lpc_stream.learners.linear.label_models import (
    FIRMNESS,
    FULL_DENSE_LOSS,
    FULL_SPARSE_LOSS,
    LabelScores,
    add_rows,
)
from lpc_stream.learners.linear.rehearsal import LONGEST
from lpc_stream.learners.linear.second_order import damping
from lpc_stream.learners.neutral.bends import Bends
from lpc_stream.learners.neutral.rehearsal import TagRehearsal
from lpc_stream.preferences.pairs import PreferencePairs
from lpc_stream.preferences.tags import IRRELEVANT, NEUTRAL, RELEVANT, UNKNOWN

# A relevant tag that scores below this would not have been near to being chosen.
_MISSED = -0.7
# About those of a margin of 1. A shard does not know the calibrated slope.
_LOG_ODDS = 6.0
# In a run: how many examples are drawn for each real one, and the factor on all their weights.
# More would cost time, and let made-up examples outweigh the earlier real ones.
REHEARSED, _RUN_SHARE = 3, 0.5


@struct
class TagModels(Shardable, LabelScores):
    """The neutral label's weights stay zero.

    Shards take turns at the tags, so that a new tag changes no owner. The columns of a shard's
    tables are the neutral label, its own tags and the template.
    """

    shard: int
    shards: int
    watch: Array = table(np.float32, change.NUMBERS, "label", for_learning=True)
    # Where those groups of `LANES` columns start in which some tag is stepped.
    stepped_size: int
    stepped: Array = work(np.uint32, "label")
    bend_weights: Array = table(np.float32, "bent", "label")
    bend_variances: Array = table(np.float32, "bent", "label", initial=1, for_learning=True)
    # These are the same in every shard.
    bends: Bends
    rehearsal: TagRehearsal

    roles: ClassVar[tuple[str, ...]] = ("bends", "rehearsal")
    # The part of a model's memory that is set aside for rehearsal.
    store_share: ClassVar[float] = 0.03

    def __init__(self, regularization: float) -> None:
        super().__init__(regularization=regularization, bends=Bends(), rehearsal=TagRehearsal())

    @method
    def has_all_pairs(self) -> bool:
        return False

    @method
    def columns(self) -> int:
        return columns_of(self.labels, self.shard, self.shards)

    @method
    def unpack(self, values: Array) -> None:
        """Move numbers from their columns to their tags."""
        template = self.columns() - 1
        values[self.labels] = values[template]
        for column in range(template - 1, 0, -1):
            values[1 + self.shard + (column - 1) * self.shards] = values[column]

    @method
    def pack(self, values: Array) -> None:
        template = self.columns() - 1
        for column in range(1, template):
            values[column] = values[1 + self.shard + (column - 1) * self.shards]
        values[template] = values[self.labels]
        for column in range(template + 1, padded(template + 1)):
            values[column] = 0

    @method
    def prepare(self, row: Row) -> None:
        self.score(row)
        bends = self.bends
        bends.locate(row)
        values = bends.values[: bends.size]
        add_rows(self.scores, self.columns(), self.bend_weights, bends.slots, values)
        if self.shards > 1:
            self.unpack(self.scores)

    @method
    def slope(self, first: int, second: int) -> float:
        return 2.0

    member_slope = slope

    @method
    def overrules(self, first: int, second: int) -> bool:
        return self.rehearsal.is_in_run or self.rehearsal.is_sorted()

    @method
    def prepare_stand_in(
        self, row: Row, preferences: PreferencePairs, labels: int, weight: float
    ) -> bool:
        rehearsal = self.rehearsal
        rehearsal.observe_tags(row, preferences.relevance, labels, weight)
        if not (rehearsal.is_in_run and rehearsal.make_up(rehearsal.draw_set(), row, LONGEST)):
            return False
        self.prepare(rehearsal.row)
        rehearsal.write_tags(preferences.made_up, self.labels, RELEVANT, IRRELEVANT, UNKNOWN)
        return True

    @method
    def learn(self, row: Row, preferences: PreferencePairs, weight: float) -> None:
        """Every preference must involve the neutral label. In a run, made-up examples follow."""
        rehearsal, steps = self.rehearsal, self.steps
        is_in_run, rehearsal.is_in_run = rehearsal.is_in_run, False
        for turn in range(1 + REHEARSED * is_in_run):
            for tag in range(padded(self.labels + 1)):
                steps[tag] = 0
            if turn:
                weight = rehearsal.make_up(rehearsal.draw_set(), row, self.longest_rehearsed())
                rehearsal.write_tags(steps, self.labels, 1, -1, 0)
            else:
                self.write_signs(preferences)
            shown = rehearsal.row if turn else row
            if weight > 0:
                if is_in_run:
                    self.prepare(shown)
                self.step(shown, weight * (_RUN_SHARE if is_in_run else 1.0), turn == 0, is_in_run)
        self.bends.follow(row)

    @method
    def longest_rehearsed(self) -> int:
        return LONGEST

    @method
    def write_signs(self, preferences: PreferencePairs) -> None:
        winners, losers, steps = preferences.winners, preferences.losers, self.steps
        for index in range(preferences.size):
            # The neutral label is 0.
            steps[np.uint32(winners[index] + losers[index])] = 1 if losers[index] == NEUTRAL else -1

    @method
    def step(self, row: Row, weight: float, is_real: bool, is_in_run: bool) -> None:
        """All tags step at once, by the signs in `steps`."""
        steps, rates, spreads, scores = self.steps, self.rates, self.spreads, self.scores
        self.limit_signs()
        if self.shards > 1:
            self.pack(steps)
            self.pack(scores)
        if is_real and not row.is_repeat:
            self.watch_relevant(is_in_run, row.number)
        self.list_stepped()
        stepped, bends = self.stepped[: self.stepped_size], self.bends
        add_spreads(self, self.dense_variances, row.dense_slots, row.dense[: row.dense_size])
        add_spreads(self, self.bend_variances, bends.slots, bends.values[: bends.size])
        self.add_sparse_spreads(row)
        rest = wide_splat(damping(self.regularization, weight))
        for tag in stepped:
            sign, spread = load(steps, tag), load(spreads, tag)
            loss, is_active = wide_splat(1) - sign * load(scores, tag), sign * sign > 0
            store(steps, tag, where(is_active, sign * loss / (spread + rest), 0))
            # The spreads make way for the rates of the sparse features.
            store(rates, tag, where(is_active, _rate(spread, rest, loss, FULL_DENSE_LOSS), 0))
            store(spreads, tag, where(is_active, _rate(spread, rest, loss, FULL_SPARSE_LOSS), 0))
        for slot in range(row.dense_size):
            step_feature(
                self, self.dense_weights, self.dense_variances, rates, slot, row.dense[slot]
            )
        for entry in range(bends.size):
            slot, value = bends.slots[entry], bends.values[entry]
            step_feature(self, self.bend_weights, self.bend_variances, rates, slot, value)
        self.step_sparse_features(row)

    @method
    def watch_relevant(self, is_in_run: bool, example: int) -> None:
        """A tag's mistakes are the examples of its own that it misses."""
        steps, scores = self.steps, self.scores
        for start in range(0, self.columns(), LANES):
            signs = load(steps, start)
            if any_lane((signs > 0) | (signs * load(scores, start) < 0)):
                for column in range(start, start + LANES):
                    if steps[column] > 0:
                        self.watch_column(column, example)
                    if steps[column] * scores[column] < 0 and not is_in_run:
                        self.set_aside(column)

    @method
    def set_aside(self, column: int) -> None:
        """Lessen the loss of what may be a wrong label. Less so if the tag is often missed."""
        watch, sign = self.watch[:, column], self.steps[column]
        if not change.is_mature(watch):
            return
        margin = sign * self.scores[column]
        chance = max(chance_of(_LOG_ODDS * margin), change.error_rate(watch))
        self.scores[column] += sign * (1 - margin) * change.set_aside(watch, chance, 0.5)

    @method
    def watch_column(self, column: int, example: int) -> None:
        found = change.observe(
            self.watch[:, column], self.scores[column] < _MISSED, change.TAG_ALARM, example
        )
        if found != change.STEADY:
            change.follow(found, self.dense_weights[:, column], self.dense_variances[:, column])
            change.follow(found, self.bend_weights[:, column], self.bend_variances[:, column])
            self.follow_sparse(found, column)
            self.scores[column] *= change.kept(found)

    @method
    def follow_sparse(self, found: int, column: int) -> None:
        raise NotImplementedError

    @method
    def limit_signs(self) -> None:
        """`steps` holds +1 for each relevant tag, and −1 for each irrelevant one."""

    @method
    def list_stepped(self) -> None:
        """Clear the signs of the tags that are right by a wide enough margin."""
        size = 0
        for tag in range(0, self.columns(), LANES):
            sign = load(self.steps, tag)
            loss = 1 - sign * load(self.scores, tag)
            is_active = (
                (sign * sign > 0) & (loss > where(sign < 0, self.slack(), 0)) & (loss < math.inf)
            )
            store(self.steps, tag, where(is_active, sign, 0))
            store(self.spreads, tag, 0)
            self.stepped[size] = tag
            size += any_lane(is_active)
        self.stepped_size = size

    @method
    def slack(self) -> float:
        """The loss that an irrelevant tag may have without being stepped."""
        return 0.0

    @method
    def add_sparse_spreads(self, row: Row) -> None:
        raise NotImplementedError

    @method
    def step_sparse_features(self, row: Row) -> None:
        """By `steps`, and the rates in `spreads`."""
        raise NotImplementedError

    @method
    def has_room(self, entries: int, preferences: int) -> bool:
        return self.rehearsal.is_sized

    def make_room(self, entries: int, preferences: int, max_bytes: int) -> bool:
        self.rehearsal.make_room(max_bytes)
        return False

    def parts_of(self, row: Row, first: int, second: int) -> Array:
        parts, bends = super().parts_of(row, first, second), self.bends
        slots, weights = bends.slots[: bends.size], self.bend_weights
        parts[slots] += (weights[slots, first] - weights[slots, second]) * bends.values[
            : bends.size
        ]
        return parts

    def compact(self, axis: str, kept: Array, capacity: Shape | None = None) -> None:
        super().compact(axis, kept, capacity)
        if axis == "dense":
            super().compact("bent", kept[kept < BENT_COLUMNS], capacity)

    def import_tables(self, tables: dict[str, Array]) -> None:
        check_array("counts", tables["rehearsal.counts"], np.int64, (self.labels + 1,))
        super().import_tables(tables)

    def held_shape(self, shape: Shape) -> Shape:
        return shape._replace(labels=columns_of(shape.labels, self.shard, self.shards) - 1)

    def copy_template(self, template: int) -> None:
        if self.shards < 2 or (template - 1) % self.shards == self.shard:
            super().copy_template(self.columns() - 1)

    def shard_tags(self) -> slice:
        """The tags that this shard trains, and no other does."""
        return slice(1 + self.shard, self.labels, self.shards)

    def _by_label(self) -> list[str]:
        return [field.name for field in self._tables() if "label" in field.axes]

    def _labels_of(self, shard: int, shards: int) -> Array:
        return np.array([NEUTRAL, *range(1 + shard, self.labels, shards), self.labels])

    def shard_tables(self, tables: dict[str, Array], shard: int, shards: int) -> dict[str, Array]:
        columns = self._labels_of(shard, shards)
        return tables | {name: tables[name].take(columns, axis=1) for name in self._by_label()}

    def trained_share(self, tables: dict[str, Array]) -> dict[str, Array]:
        return tables

    def joined(self, shares: Sequence[dict[str, Array]]) -> dict[str, Array]:
        whole = dict(shares[0])
        for name in self._by_label():
            whole[name] = np.empty((len(shares[0][name]), self.labels + 1), np.float32)
            for shard, share in enumerate(shares):
                whole[name][:, self._labels_of(shard, len(shares))] = share[name]
        return whole


@kernel
def columns_of(labels: int, shard: int, shards: int) -> int:
    return labels + 1 if shards < 2 else 2 + (labels - 2 - shard + shards) // shards


@kernel
def _rate(spread: Any, noise: Any, loss: Any, full_loss: float) -> Any:
    """β under `shrinking_noise`, less more than float32's rounding, so variances stay positive."""
    counted = where(loss < full_loss, loss, full_loss)
    return (1 - 1e-6) * counted / (spread * counted + FIRMNESS * full_loss * noise)


@kernel
def add_spreads(models: TagModels, variances: Array, slots: Array, values: Array) -> None:
    """Σ σx², for the stepped columns."""
    spreads, stepped = models.spreads, models.stepped[: models.stepped_size]
    for entry in range(len(values)):
        slot, square = np.uint32(slots[entry]), values[entry] * values[entry]
        for tag in stepped:
            store(spreads, tag, load(spreads, tag) + square * load(variances, (slot, tag)))


@kernel
def step_feature(
    models: TagModels, weights: Array, variances: Array, rates: Array, slot: int, value: float
) -> None:
    """For the stepped columns: u += step · σx, and σ −= β(σx)²."""
    steps = models.steps
    for tag in models.stepped[: models.stepped_size]:
        at = (slot, tag)
        direction = load(variances, at) * value
        store(weights, at, load(weights, at) + load(steps, tag) * direction)
        store(variances, at, load(variances, at) - load(rates, tag) * direction * direction)
