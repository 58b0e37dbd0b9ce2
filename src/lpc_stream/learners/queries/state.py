"""Learning from a query: its candidates wait for the last one, and then take one step together.

The step follows the gradient of the pairs' log loss, scaled by each weight's variance. Its length
is Newton's along that direction, so features that repeat each other do not overshoot.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lpc_stream.compiled.eviction import Eviction
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, array, struct
from lpc_stream.compiled.tables import Shape, resized
from lpc_stream.encoding.context import NO_CONTEXT
from lpc_stream.encoding.row import Row
from lpc_stream.learners.linear.calibration import chance_of
from lpc_stream.learners.linear.kalman import HEAVIEST
from lpc_stream.learners.queries.products import Products
from lpc_stream.learners.queries.scorer import DIRECTION, GATHER, SCORE, STEP, Scorer
from lpc_stream.preferences.pairs import PreferencePairs
from lpc_stream.preferences.queries import HEAD, LEVEL, PAIR_CODES, PLACE, SIZE, UNRANKED

# The columns of `facts`.
_LEVEL, _WEIGHT, _SCORE, _GRADIENT, _CURVATURE, _MOVE, _DISCOUNT = range(7)
# No query moves one candidate's score further against another's.
_LONGEST_STEP = 8.0
# So that a pair counts even if its two candidates share a place.
_LEAST_STAKE = 0.005


@struct
class QueryState(Scorer):
    """The candidates that wait are not stored: between two calls there are none."""

    waiting: int
    facts: Array = array(np.float64, 2)
    # Where each candidate starts in `raw`, and in `slots` and `values`.
    starts: Array = array(np.int64, 2)
    raw: Array = array(np.float64)
    slots: Array = array(np.int32)
    values: Array = array(np.float32)
    # The size of the context that is about to be learned, and the codes of one that is asked about.
    wanted_context: int
    asked: Array = array(np.int32)

    def __init__(self) -> None:
        self.products, self.asked = Products(), NO_CONTEXT
        self.facts, self.starts = np.zeros((0, 7)), np.zeros((1, 2), np.int64)
        self.raw, self.slots = np.zeros(0), np.zeros(0, np.int32)
        self.values = np.zeros(0, np.float32)

    @method
    def margin(self, row: Row, first: int, second: int) -> float:
        """It has no labels to compare."""
        return 0.0

    @method
    def slope(self, first: int, second: int) -> float:
        return 1.0

    @method
    def learn(self, row: Row, preferences: PreferencePairs, weight: float) -> None:
        """Its task calls `take`."""

    def ask_with(self, context: Array) -> None:
        self.products.reserve(len(context) // 2)
        self.asked = context

    @method
    def score(self, row: Row) -> float:
        self.products.read(self.asked, False)
        size, entries = row.dense_size, row.sparse_size
        job = SCORE, 0.0, 0.0
        return self.walk(size, row.raw_dense[:size], row.slots[:entries], row.sparse[:entries], job)

    @method
    def has_room(self, entries: int, preferences: int) -> bool:
        dense, sparse = self.starts[self.waiting, 0], self.starts[self.waiting, 1]
        return (
            preferences <= len(self.facts)
            and max(dense, sparse) + entries <= len(self.raw)
            and self.products.has_room(self.wanted_context, dense + sparse + entries)
        )

    def make_room(self, entries: int, preferences: int, max_bytes: int) -> bool:
        size = max(preferences, len(self.facts))
        self.facts, self.starts = resized(self.facts, size), resized(self.starts, size + 1)
        if (needed := int(self.starts[self.waiting].max()) + entries) > len(self.raw):
            for name in ("raw", "slots", "values"):
                setattr(self, name, resized(getattr(self, name), 2 * needed))
        if self.wanted_context:
            if not self.products.bits:
                self.products = Products.within(max_bytes)
            features = int(self.starts[self.waiting].sum()) + entries
            self.products.make_room(self.wanted_context, features)
        return False

    def compact(self, axis: str, kept: Array, capacity: Shape | None = None) -> None:
        """The slots of any candidates that wait would be wrong, so their query is passed over."""
        super().compact(axis, kept, capacity)
        self.waiting = 0

    def evict(self, features: Eviction) -> None:
        super().evict(features)
        self.waiting = 0

    @method
    def take(self, row: Row, target: Array, weight: float, has_draws: bool) -> None:
        self.follow_moments(row)
        place = target[PLACE]
        if place and place != self.waiting:
            return
        dense, sparse = self.starts[place, 0], self.starts[place, 1]
        for slot in range(row.dense_size):
            self.raw[dense + slot] = row.raw_dense[slot]
        for entry in range(row.sparse_size):
            self.slots[sparse + entry] = row.slots[entry]
            self.values[sparse + entry] = row.sparse[entry]
        self.starts[place + 1, 0] = dense + row.dense_size
        self.starts[place + 1, 1] = sparse + row.sparse_size
        self.facts[place, _LEVEL], self.facts[place, _WEIGHT] = (
            target[LEVEL],
            min(weight, HEAVIEST),
        )
        self.waiting = place + 1
        if self.waiting == target[SIZE]:
            end = HEAD + target[PAIR_CODES]
            self.products.read(target[end:], True)
            self.step(row.dense_size, target[HEAD:end], has_draws)
            self.waiting = 0

    @method
    def walk_candidate(self, size: int, place: int, job: Any) -> float:
        start, stop = self.starts[place], self.starts[place + 1]
        slots, values = self.slots[start[1] : stop[1]], self.values[start[1] : stop[1]]
        return self.walk(size, self.raw[start[0] : stop[0]], slots, values, job)

    @method
    def step(self, size: int, pairs: Array, has_draws: bool) -> None:
        facts, curvature, slope, longest = self.facts[: self.waiting], 0.0, 0.0, 0.0
        for place, candidate in enumerate(facts):
            candidate[_SCORE] = self.walk_candidate(size, place, (SCORE, 0.0, 0.0))
        for candidate in facts:
            ahead = 0
            for other in facts:
                ahead += other[_SCORE] > candidate[_SCORE]
            candidate[_GRADIENT], candidate[_CURVATURE], candidate[_DISCOUNT] = (
                0,
                0,
                1 / math.log2(2 + ahead),
            )
        # A query's pairs repeat each other, so together they count as half its candidates.
        share = len(facts) / 2 / self.compare_all(pairs, has_draws, GATHER)
        for candidate in facts:
            curvature += share * candidate[_CURVATURE]
        if not 0 < curvature < math.inf:
            return
        for place, candidate in enumerate(facts):
            job = GATHER, share * candidate[_GRADIENT], share * candidate[_CURVATURE]
            self.walk_candidate(size, place, job)
        self.step_dense(size, (DIRECTION, 0.0, 0.0))
        for place, candidate in enumerate(facts):
            candidate[_MOVE] = self.walk_candidate(size, place, (DIRECTION, 0.0, 0.0))
            slope += share * candidate[_GRADIENT] * candidate[_MOVE]
            longest = max(longest, abs(candidate[_MOVE] - facts[0, _MOVE]))
        length = slope / (slope + share * self.compare_all(pairs, has_draws, DIRECTION))
        length = min(length, _LONGEST_STEP / longest) if slope > 0 and length > 0 else 0.0
        self.step_dense(size, (STEP, length, curvature))
        for place in range(len(facts)):
            self.walk_candidate(size, place, (STEP, length, curvature))

    @method
    def compare_all(self, pairs: Array, has_draws: bool, stage: int) -> float:
        summed, facts = 0.0, self.facts
        for at in range(0, len(pairs), 2):
            summed += self.compare(pairs[at], pairs[at + 1], 1.0, stage)
        for first in range(self.waiting):
            for second in range(first):
                gap = facts[first, _LEVEL] - facts[second, _LEVEL]
                if gap or (has_draws and facts[first, _LEVEL] != UNRANKED):
                    summed += self.compare(first, second, 0.5 + 0.5 * np.sign(gap), stage)
        return summed

    @method
    def compare(self, first: int, second: int, outcome: float, stage: int) -> float:
        """To GATHER, it gives the pair's stake; otherwise, its curvature along the direction.

        The stake grows with what swapping the two would do to a discounted gain, as in LambdaRank.
        """
        one, other = self.facts[first], self.facts[second]
        stake = math.sqrt(abs(one[_DISCOUNT] - other[_DISCOUNT]) + _LEAST_STAKE)
        weight = stake * math.sqrt(one[_WEIGHT] * other[_WEIGHT])
        chance = chance_of(one[_SCORE] - other[_SCORE])
        curvature = weight * chance * (1 - chance)
        if stage != GATHER:
            return curvature * (one[_MOVE] - other[_MOVE]) ** 2
        one[_GRADIENT] += weight * (outcome - chance)
        other[_GRADIENT] -= weight * (outcome - chance)
        one[_CURVATURE] += curvature
        other[_CURVATURE] += curvature
        return stake
