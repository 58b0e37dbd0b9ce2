"""The base of learners that keep an independent linear model for each pair."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import LANES, load, splat, store, total
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table
from lpc_stream.encoding.row import Row
from lpc_stream.learners.base import BlendMember, LearnerState, Shardable
from lpc_stream.learners.linear.calibration import calibrate_pair
from lpc_stream.preferences.pairs import PreferencePairs

_MANY_PAIRS = 32


@kernel
def pair_index(first: int, second: int) -> int:
    """Pair i < j is at j(j − 1)/2 + i, so a new label only appends."""
    later = max(first, second)
    return (later * (later - 1) >> 1) + min(first, second)


@kernel
def dot(dense: Array, sparse: Array, pair: int, row: Row) -> float:
    """w·x for one pair's weights."""
    x = row.dense
    products = splat(0.0)
    for slot in range(0, row.dense_size, LANES):
        products += load(dense, (pair, slot)) * load(x, slot)
    result = total(products)
    for entry in range(row.sparse_size):
        result += sparse[row.slots[entry], pair] * row.sparse[entry]
    return result


@kernel
def add_row(dense: Array, sparse: Array, pair: int, row: Row, factor: float) -> None:
    """w += factor · x for one pair's weights."""
    x = row.dense
    for slot in range(0, row.dense_size, LANES):
        store(dense, (pair, slot), load(dense, (pair, slot)) + splat(factor) * load(x, slot))
    for entry in range(row.sparse_size):
        sparse[row.slots[entry], pair] += factor * row.sparse[entry]


@struct
class IndependentPairs(BlendMember, LearnerState):
    """A pair's margin favours its earlier label.

    A subclass supplies a table `slopes` whose start suits its margins, and the three methods
    that handle one pair.
    """

    shard: int
    shards: int
    evidence: Array = table(np.float32, "pair", initial=1)

    @method
    def pair_margin(self, row: Row, pair: int) -> float:
        raise NotImplementedError

    @method
    def learn_pair(self, row: Row, pair: int, sign: float, margin: float, weight: float) -> None:
        """Move a pair towards `sign`. `margin` is sign · pair_margin, so negative if wrong."""
        raise NotImplementedError

    @method
    def margin(self, row: Row, first: int, second: int) -> float:
        margin = self.pair_margin(row, pair_index(first, second))
        return margin if first < second else -margin

    @method
    def slope(self, first: int, second: int) -> float:
        return self.slopes[pair_index(first, second)]

    @method
    def owns(self, earlier: int) -> bool:
        """Whether this shard trains the pairs that have this earlier label."""
        return self.shards < 2 or earlier % self.shards == self.shard

    @method
    def learn(self, row: Row, preferences: PreferencePairs, weight: float) -> None:
        """Each preference updates its own pair and nothing else."""
        if preferences.size >= _MANY_PAIRS:
            self.focus(row, preferences.winners[preferences.size - 1])
        for index in range(preferences.size):
            winner, loser = preferences.winners[index], preferences.losers[index]
            if self.owns(min(winner, loser)):
                pair, margin = pair_index(winner, loser), self.margin(row, winner, loser)
                calibrate_pair(self.slopes, self.evidence, pair, margin, weight)
                self.learn_preference(row, winner, loser, margin, weight)

    @method
    def learn_preference(
        self, row: Row, winner: int, loser: int, margin: float, weight: float
    ) -> None:
        self.learn_pair(
            row, pair_index(winner, loser), 1.0 if winner < loser else -1.0, margin, weight
        )

    def weights_of(self, first: int, second: int, slots: Any = slice(None)) -> tuple[Array, Array]:
        dense, sparse = self._pair_weights(pair_index(first, second))
        return (dense, sparse[slots]) if first < second else (-dense, -sparse[slots])

    def _pair_weights(self, pair: int) -> tuple[Array, Array]:
        raise NotImplementedError


@struct
class PairModels(Shardable, IndependentPairs):
    """Pairs that each have a vector of weights."""

    dense_weights: Array = table(np.float32, "pair", "dense")
    sparse_weights: Array = table(np.float32, "sparse", "pair")

    def _owners(self, shards: int) -> dict[str, Array]:
        """By axis. A pair goes by its earlier label, so the template's copies keep their owners."""
        labels = np.arange(self.labels + 1) % shards
        return {"label": labels, "pair": labels[np.tril_indices(len(labels), -1)[1]]}

    def trained_share(self, tables: dict[str, Array]) -> dict[str, Array]:
        return tables | {
            key: tables[key].compress(owners == self.shard, place)
            for axis, owners in self._owners(self.shards).items()
            for key, place in self.keys_along(axis).items()
        }

    def joined(self, shares: Sequence[dict[str, Array]]) -> dict[str, Array]:
        """What is neither a pair's nor a label's is the same in every shard."""
        whole = dict(shares[0])
        for axis, owners in self._owners(len(shares)).items():
            order = np.argsort(np.argsort(owners, kind="stable"))
            for key, place in self.keys_along(axis).items():
                whole[key] = np.concatenate([s[key] for s in shares], place).take(order, place)
        return whole

    @method
    def pair_margin(self, row: Row, pair: int) -> float:
        return dot(self.dense_weights, self.sparse_weights, pair, row)

    def _pair_weights(self, pair: int) -> tuple[Array, Array]:
        return self.dense_weights[pair], self.sparse_weights[:, pair]
