"""The default tagger's second variant: sparse features have only the weights that examples set."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from lpc_stream.compiled.draws import mixed
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import LANES, fetch, load, padded, store
from lpc_stream.compiled.structs import Array, array, struct
from lpc_stream.compiled.tables import Shape, table, work
from lpc_stream.encoding.row import Row
from lpc_stream.learners.linear import change
from lpc_stream.learners.linear.rehearsal import LONGEST
from lpc_stream.learners.linear.second_order import remaining
from lpc_stream.learners.neutral.dense import DenseTagModels
from lpc_stream.learners.neutral.tag_models import REHEARSED, TagModels
from lpc_stream.learners.neutral.weight_lists import (
    BLOCK_BYTES,
    WeightLists,
    count_blocks,
    features_of,
    in_order,
)

# Tags take turns at so many groups. Of each, an example steps one irrelevant tag at most. That
# bounds its cost, and any number of shards that divides it can own whole groups.
GROUPS = 120
MOST_RELEVANT = 256
_MOST_ACTIVE = GROUPS + MOST_RELEVANT
# The loss that an irrelevant tag may have without its sparse weights being stepped; and the least
# loss, times a feature's value, that gives it a new weight.
_SLACK, _LEAST_NEW_LOSS = 0.1, 0.04
# A feature is common if the share of examples that have it, times the number of tags, exceeds this.
_COMMON, _PRIOR_EXAMPLES = 48, 1000
# The least w²/σ that is taken over from the dense variant.
_USEFUL = 1e-3
# What `found` may take for each block; and how many it can number.
_FOUND_BYTES, _MOST_BLOCKS = 8, 2**29 - 2
_LISTED = "lists.tags", "lists.weights", "lists.variances"


class ShardFullError(Exception):
    """Pruning weighs all tags against each other, which a shard cannot do."""


@struct
class SparseTagModels(TagModels):
    """A weight that is not listed is 0, and its variance 1. The template has none."""

    lists: WeightLists
    examples: Array = table(np.int64, 1)
    uses: Array = table(np.float64, "sparse")
    # The most blocks that fit, or 0 until `make_room` has said.
    limit: int
    # The columns whose sparse weights are stepped; and for each column, its place there plus 1.
    active_size: int
    active: Array = work(np.uint32, _MOST_ACTIVE)
    places: Array = work(np.uint16, "label")
    worst: Array = work(np.uint32, GROUPS)
    # For each feature of the row and each of `places`: where its weight lies, or 0.
    found: Array = array(np.uint32, 2)

    roles: ClassVar = (*TagModels.roles, "lists")
    store_share: ClassVar[float] = 0.6
    when_full: ClassVar[str] = "prunes its least useful weights; {} to keep them"

    def __init__(self, regularization: float) -> None:
        super().__init__(regularization)
        self.lists, self.found = WeightLists(), np.zeros((0, 0), np.uint32)

    @method
    def add_sparse_scores(self, row: Row) -> None:
        lists, scores = self.lists, self.scores[: padded(self.columns())]
        for slot in row.slots[: row.sparse_size]:
            lists.prefetch(lists.starts[slot] or lists.heads[slot])
        for entry in range(row.sparse_size):
            lists.add_weights(row.slots[entry], row.sparse[entry], scores)
        scores[0] = 0

    @method
    def limit_signs(self) -> None:
        relevant = 0
        for tag in range(self.labels):
            if self.steps[tag] > 0:
                relevant += 1
                self.steps[tag] = relevant <= MOST_RELEVANT

    @method
    def list_active(self) -> None:
        """The relevant tags that fall short, and in each group the worst of the irrelevant."""
        steps, scores, worst, size = self.steps, self.scores, self.worst, 0
        groups, template = GROUPS // max(self.shards, 1), self.columns() - 1
        for group in range(groups):
            worst[group] = 0
        for start in self.stepped[: self.stepped_size]:
            for column in range(start, min(start + LANES, template)):
                if steps[column] > 0:
                    self.active[size], size = column, size + 1
                elif (steps[column] < 0) & (scores[column] > _SLACK - 1):
                    group = (column - 1) % groups
                    if not worst[group] or scores[column] > scores[worst[group]]:
                        worst[group] = column
        for group in range(groups):
            if worst[group]:
                self.active[size], size = worst[group], size + 1
        for place in range(size):
            self.places[self.active[place]] = place + 1
        self.active_size = size

    @method
    def add_sparse_spreads(self, row: Row) -> None:
        self.list_active()
        spreads, variances, squares = self.spreads, self.lists.variances, np.float32(0)
        for value in row.sparse[: row.sparse_size]:
            squares += value * value
        for tag in self.stepped[: self.stepped_size]:
            store(spreads, tag, load(spreads, tag) + squares)
        entries = self.stepped_entries(row.sparse_size) if self.active_size else 0
        for entry in range(entries):
            found = self.found[entry, : self.active_size + 1]
            self.lists.find(row.slots[entry], self.active[: self.active_size], self.places, found)
            for at in found[1:]:
                fetch(variances, (at // LANES, 0))
        for entry in range(entries):
            square = row.sparse[entry] * row.sparse[entry]
            for place in range(self.active_size):
                block, lane = divmod(self.found[entry, place + 1], LANES)
                if block:
                    spreads[self.active[place]] -= square * (1 - variances[block, lane])
        for column in self.active[: self.active_size]:
            # Rounding must not leave a spread smaller than its terms.
            spreads[column] = max(spreads[column], 0) + np.float32(1e-5) * squares
            self.places[column] = 0

    @method
    def step_sparse_features(self, row: Row) -> None:
        lists, steps, rates = self.lists, self.steps, self.spreads
        self.examples[0] += 1
        for entry in range(self.stepped_entries(row.sparse_size)):
            value, may_grow = row.sparse[entry], self.admits(row.slots[entry])
            for place in range(self.active_size):
                tag, (block, lane) = self.active[place], divmod(self.found[entry, place + 1], LANES)
                direction = lists.variances[block, lane] * value if block else value
                step, left = steps[tag] * direction, remaining(rates[tag] * direction * value)
                if block:
                    lists.weights[block, lane] += step
                    lists.variances[block, lane] *= left
                elif may_grow and (step * value > 0 or self.earns_weight(tag, value)):
                    lists.append(row.slots[entry], tag, step, left)

    @method
    def earns_weight(self, irrelevant: int, value: float) -> bool:
        return (1 + self.scores[irrelevant]) * abs(value) >= _LEAST_NEW_LOSS

    @method
    def follow_sparse(self, found: int, column: int) -> None:
        lists = self.lists
        for block in range(1, lists.used + lists.freed):
            for lane in range(LANES):
                if lists.tags[block, lane] == column:
                    place = slice(lane, lane + 1)
                    change.follow(found, lists.weights[block, place], lists.variances[block, place])

    @method
    def admits(self, feature: int) -> bool:
        """Count a use, and draw whether it may add to the feature's list.

        A common word would soon have a weight for every tag, mostly by chance, and be slow to
        read. The tags that it does go with have many draws.
        """
        self.uses[feature] += 1
        chance = _COMMON * (self.examples[0] + _PRIOR_EXAMPLES) / (self.uses[feature] * self.labels)
        return mixed((self.examples[0] << 28) + feature) < chance * 2.0**63

    @method
    def blocks_for_feature(self) -> int:
        """The most that one example can add to a list."""
        return min(self.labels, _MOST_ACTIVE) // LANES + 1

    @method
    def stepped_entries(self, entries: int) -> int:
        """How many of an example's features are learned: all, unless it would fill the store."""
        return min(entries, self.limit // (4 * self.blocks_for_feature()))

    @method
    def longest_rehearsed(self) -> int:
        return self.stepped_entries(REHEARSED * LONGEST) // REHEARSED

    @method
    def rehearsed_entries(self) -> int:
        """The most that each made-up example after the next real one may have."""
        return self.longest_rehearsed() if self.rehearsal.is_due() else 0

    @method
    def allowance(self, entries: int) -> int:
        every = self.stepped_entries(entries) + REHEARSED * self.rehearsed_entries()
        return every * self.blocks_for_feature()

    @method
    def is_within_limit(self, entries: int) -> bool:
        """If every shard is, so is the whole."""
        taken = (self.lists.needed() - 1) * max(self.shards, 1)
        return taken + self.allowance(entries) < self.limit

    @method
    def has_blocks(self, entries: int) -> bool:
        lists = self.lists
        is_wide = self.columns() <= LANES * lists.width
        return is_wide and lists.used + self.allowance(entries) <= len(lists.links)

    @method
    def has_room(self, entries: int, preferences: int) -> bool:
        has_rows = max(self.stepped_entries(entries), self.rehearsed_entries()) <= len(self.found)
        is_wide = LANES * self.blocks_for_feature() <= self.found.shape[1]
        has_space = self.has_blocks(entries) and has_rows and is_wide and self.rehearsal.is_sized
        return has_space and self.is_within_limit(entries)

    def make_room(self, entries: int, preferences: int, max_bytes: int) -> bool:
        lists, every = self.lists, np.arange(self.columns())
        self.limit = limit = _limit_for(max_bytes)
        self.rehearsal.make_room(_rehearsal_bytes(max_bytes))
        rows = max(self.stepped_entries(2 * entries), self.rehearsed_entries())
        self.found = np.zeros((rows, LANES * self.blocks_for_feature()), np.uint32)
        if was_full := not self.is_within_limit(entries):
            if self.shards > 1:
                raise ShardFullError
            while lists.needed() - 1 > 0.8 * (limit - self.allowance(entries)):
                lists.repack(min(limit + 1, lists.needed()), every, lists.least_useful_quarter())
        if not self.has_blocks(entries) or len(lists.links) > limit + 1:
            # Often, as lists that are in one piece are quicker to read.
            roomy = lists.needed() * 5 // 4 + 4 * self.allowance(entries)
            lists.regroup(roomy, limit + 1, self.columns() * 9 // 8 + LANES)
        return was_full

    def sparse_weights_of(self, label: int, slots: Array | slice) -> Array:
        return self.lists.column(label, slots)

    def resize(self, capacity: Shape) -> Self:
        # The ceiling may have changed.
        self.limit = 0
        return super().resize(capacity)

    def compact(self, axis: str, kept: Array, capacity: Shape | None = None) -> None:
        super().compact(axis, kept, capacity)
        numbers = np.arange(self.columns())
        if axis == "label":
            numbers[:] = 0
            numbers[kept] = np.arange(len(kept))
        if axis in ("label", "sparse"):
            self.lists.repack(self.lists.needed(), numbers)

    def shard_tables(self, tables: dict[str, Array], shard: int, shards: int) -> dict[str, Array]:
        sizes, (tags, *numbers) = tables["lists.sizes"], map(tables.__getitem__, _LISTED)
        is_kept = (tags - 1) % shards == shard
        columns, features = (tags[is_kept] - 1) // shards + 1, features_of(sizes)[is_kept]
        lists = in_order(features, columns, numbers[0][is_kept], numbers[1][is_kept], len(sizes))
        return super().shard_tables(tables, shard, shards) | _as_member(lists)

    def joined(self, shares: Sequence[dict[str, Array]]) -> dict[str, Array]:
        parts = [
            (
                features_of(share["lists.sizes"]),
                (share["lists.tags"] - 1) * len(shares) + shard + 1,
                *map(share.__getitem__, _LISTED[1:]),
            )
            for shard, share in enumerate(shares)
        ]
        features, tags, weights, variances = map(np.concatenate, zip(*parts, strict=True))
        lists = in_order(features, tags, weights, variances, len(shares[0]["lists.sizes"]))
        return super().joined(shares) | _as_member(lists)


def convert_to_sparse(
    dense: DenseTagModels, sparse: SparseTagModels, shape: Shape, max_bytes: int
) -> None:
    """It takes the useful weights, or as many as leave room to go on."""
    sparse.bends, sparse.rehearsal = dense.bends, dense.rehearsal
    sparse.resize(shape)
    sparse.shard, sparse.shards = dense.shard, dense.shards
    sparse.import_direct_tables(sparse.tables() | dense.tables())
    in_use, floor = slice(shape.sparse), _USEFUL
    tables = dense.sparse_weights[in_use], dense.sparse_variances[in_use], dense.columns() - 1
    while (count_blocks(*tables, floor) - 1) * max(dense.shards, 1) > 0.7 * _limit_for(max_bytes):
        if dense.shards > 1:
            raise ShardFullError
        floor *= 2
    sparse.lists.take_table(*tables, floor)


def _rehearsal_bytes(max_bytes: int) -> int:
    return int(max_bytes * TagModels.store_share / SparseTagModels.store_share)


def _limit_for(max_bytes: int) -> int:
    list_bytes = max_bytes - _rehearsal_bytes(max_bytes)
    return max(min(list_bytes // (BLOCK_BYTES + _FOUND_BYTES), _MOST_BLOCKS), 1)


def _as_member(lists: dict[str, Array]) -> dict[str, Array]:
    return {f"lists.{name}": values for name, values in lists.items()}
