"""A kernel perceptron for each pair, on one store of examples."""

from __future__ import annotations

import math
from typing import ClassVar, Self

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import (
    LANES,
    clip,
    least,
    load,
    near_exp,
    padded,
    splat,
    store,
    total,
    where,
)
from lpc_stream.compiled.structs import Array, array, struct
from lpc_stream.compiled.tables import Shape, resized, table, work
from lpc_stream.encoding.row import Row
from lpc_stream.encoding.scaling.scaler import Scaler
from lpc_stream.encoding.scaling.standardiser import CLIP, INVERSE_DEVIATION, MEAN
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.learners.kernel.store import KernelStore
from lpc_stream.learners.linear.pair_models import IndependentPairs, pair_index

# γ is this over the usual squared distance to the nearest example, within bounds that are in
# terms of a row's squared length.
_SHARPNESS, _WIDEST, _NARROWEST = 0.6, 1.0, 8.0
# The linear term's share of the kernel of a row with itself.
_LINEAR_SHARE = 0.02
# A pair that is right by this much learns nothing. Most examples are then not stored.
_ENOUGH = 0.7
# A feature with heavier tails than this weighs less in a distance.
_USUAL_KURTOSIS = 4.0
# The stored examples are scaled again when a feature's scale has changed by this much.
_DRIFT = 0.02
# An example of less similarity than exp(−this) is passed over.
_FARTHEST = 7.0
# Age takes no similarity below exp(−this), as arithmetic on subnormal numbers is slow.
_LEAST_LOG_SIMILARITY = 60.0
# The slowest and the quickest that "auto" may forget.
_LEAST_LOG_RATE, _MOST_LOG_RATE = math.log(1e-5), math.log(0.1)
# Weighing by age loses some accuracy even when nothing changes, so its successes count more.
_RATE_STEP, _CAUTION = 0.4, 2.5
_NEAR, _LENGTH, _SEEN, _LOG_RATE, _CLOCK = range(5)
_SHORTLIST = 1024


@struct
class KernelPerceptrons(IndependentPairs):
    scaler: Scaler
    store: KernelStore
    rate: float
    tunes_rate: bool
    slopes: Array = table(np.float32, "pair", initial=4)
    linear_weights: Array = table(np.float32, "pair", "dense")
    # The mean and the factor by which each feature of the stored examples is scaled.
    scalings: Array = table(np.float64, 2, "dense")
    # Each feature's mean fourth power in deviations, and the weight in a distance that follows.
    kurtoses: Array = table(np.float64, "dense")
    emphases: Array = table(np.float32, "dense", initial=1)
    # Among others, running means: of log(nearest squared distance), and of squared length.
    running: Array = table(np.float64, 5)

    # A distance for each example, the sums of `tally`, and a place for each feature.
    area: Array = array(np.float32)
    shortlist: Array = work(np.uint32, _SHORTLIST)
    shortlist_values: Array = work(np.float32, _SHORTLIST)
    is_stored: bool

    store_share: ClassVar[float] = 0.4
    needs_rows: ClassVar = True
    roles: ClassVar = ("store",)

    @method
    def sums_at(self, winner: int) -> int:
        """Where `area` says how far the examples that a label won put it above each other."""
        return len(self.store.lengths) + winner * padded(self.labels + 1)

    @method
    def prepare(self, row: Row) -> None:
        distances, running = self.area[: len(self.store.lengths)], self.running
        self.store.measure(
            row,
            self.emphases,
            distances,
            self.area[self.sums_at(2 * self.labels + 2) :],
        )
        length = max(running[_LENGTH], 1e-30)
        gamma = min(
            max(_SHARPNESS / math.exp(running[_NEAR]), _WIDEST / length), _NARROWEST / length
        )
        self.tally(distances, gamma)
        self.is_stored = False

    @method
    def tally(self, distances: Array, gamma: float) -> None:
        """Sum the near examples' coefficients; to tune the rate, also times their ages."""
        kept, sums, count = self.store, self.area, self.labels + 1
        for place in range(self.sums_at(0), self.sums_at(count * (1 + self.tunes_rate)), LANES):
            store(sums, place, 0)
        rate, near, similarities = self.current_rate(), self.shortlist, self.shortlist_values
        for first in range(0, kept.records, len(near)):
            found = kept.list_near(first, distances, _FARTHEST / gamma, near, similarities)
            for place in range(found if rate else 0):
                similarities[place] += rate / gamma * self.age_of(near[place])
            for place in range(0, found, LANES):
                exponents = clip(load(similarities, place) * -gamma, _LEAST_LOG_SIMILARITY)
                store(similarities, place, near_exp(exponents))
            self.add_records(found, 0)
            if self.tunes_rate:
                for place in range(found):
                    similarities[place] *= rate * self.age_of(near[place])
                self.add_records(found, count)

    @method
    def age_of(self, record: int) -> float:
        return self.running[_CLOCK] - self.store.births[self.store.record_examples[record]]

    @method
    def add_records(self, found: int, first_sum: int) -> None:
        """Add the coefficients of the shortlist's records, times its values, to their winners'."""
        winners, coefficients, sums = self.store.record_winners, self.store.coefficients, self.area
        records, factors = self.shortlist, self.shortlist_values
        origin, width = self.sums_at(first_sum), padded(self.labels + 1)
        for place in range(found):
            record, factor = records[place], splat(factors[place])
            start = origin + winners[record] * width
            for label in range(0, width, LANES):
                added = factor * load(coefficients, (record, label))
                store(sums, start + label, load(sums, start + label) + added)

    @method
    def current_rate(self) -> float:
        return math.exp(_LEAST_LOG_RATE + self.running[_LOG_RATE]) if self.tunes_rate else self.rate

    @method
    def margin(self, row: Row, first: int, second: int) -> float:
        pair, products = pair_index(first, second), splat(0.0)
        for slot in range(0, row.dense_size, LANES):
            products += load(self.linear_weights, (pair, slot)) * load(row.dense, slot)
        curved = self.area[self.sums_at(first) + second] - self.area[self.sums_at(second) + first]
        return curved + (total(products) if first < second else -total(products))

    @method
    def begin(self, row: Row) -> None:
        running, nearest = self.running, _smallest(self.area[: self.store.examples.size])
        if self.scaler.enabled:
            self.follow_scaler(row)
        running[_CLOCK] += 1
        running[_LENGTH] += (row.squared_length() - running[_LENGTH]) / min(running[_CLOCK], 1000)
        # A duplicate says nothing of the scale.
        if 1e-6 * running[_LENGTH] < nearest < math.inf:
            running[_SEEN] = min(running[_SEEN] + 0.2, 200)
            running[_NEAR] += (math.log(nearest) - running[_NEAR]) / (0.8 + running[_SEEN])

    @method
    def follow_scaler(self, row: Row) -> None:
        """Examples from the noisy start of a stream would otherwise lie in the wrong place."""
        statistics, gain = self.scaler.statistics, self.scaler.gain(row.dense_size)
        share = 1 / min(self.running[_CLOCK] + 50, 2000)
        for slot in range(1, row.dense_size):
            self.kurtoses[slot] += share * ((row.dense[slot] / gain) ** 4 - self.kurtoses[slot])
            emphasis = min(_USUAL_KURTOSIS / max(self.kurtoses[slot], 1.0), 1.0)
            mean = statistics[MEAN, slot]
            factor = emphasis * gain * statistics[INVERSE_DEVIATION, slot]
            old_mean, old_factor = self.scalings[0, slot], self.scalings[1, slot]
            ratio, shift = factor / old_factor if old_factor else 0.0, (old_mean - mean) * factor
            if factor and abs(ratio - 1) + abs(shift) > _DRIFT:
                self.store.rescale(slot, ratio, shift, CLIP * gain * emphasis)
                self.emphases[slot] = emphasis
            if not factor or abs(ratio - 1) + abs(shift) > _DRIFT:
                self.scalings[0, slot], self.scalings[1, slot] = mean, factor

    @method
    def learn_preference(
        self, row: Row, winner: int, loser: int, margin: float, weight: float
    ) -> None:
        if self.tunes_rate:
            self.tune_rate(winner, loser)
        if not -math.inf < margin < _ENOUGH:
            return
        share = _LINEAR_SHARE / max(self.running[_LENGTH], 1e-30)
        step = min((1 - margin) / (1 + share * row.squared_length()), weight)
        if not self.is_stored:
            self.store.append(row, self.emphases, self.running[_CLOCK])
            self.is_stored = True
        self.store.raise_coefficient(winner, loser, step)
        pair, weights = pair_index(winner, loser), self.linear_weights
        factor = share * step if winner < loser else -share * step
        for slot in range(0, row.dense_size, LANES):
            store(
                weights, (pair, slot), load(weights, (pair, slot)) + factor * load(row.dense, slot)
            )

    @method
    def tune_rate(self, winner: int, loser: int) -> None:
        """Forget more quickly if weighing the examples by their age makes a right pair wrong."""
        count, sums = self.labels + 1, self.area
        is_right = sums[self.sums_at(winner) + loser] > sums[self.sums_at(loser) + winner]
        old_are_right = (
            sums[self.sums_at(count + winner) + loser] > sums[self.sums_at(count + loser) + winner]
        )
        if is_right != old_are_right:
            step = (_RATE_STEP if is_right else -_CAUTION * _RATE_STEP) / self.labels
            self.running[_LOG_RATE] = min(
                max(self.running[_LOG_RATE] + step, 0), _MOST_LOG_RATE - _LEAST_LOG_RATE
            )

    @method
    def has_room(self, entries: int, preferences: int) -> bool:
        return self.store.has_room(entries, min(preferences, self.labels + 1), self.labels)

    def make_room(self, entries: int, preferences: int, max_bytes: int) -> bool:
        was_full = self.store.make_room(
            entries, min(preferences, self.labels + 1), self.labels, max_bytes
        )
        self._plan_work()
        return was_full

    def attach(self, encoder: Encoder) -> None:
        self.scaler = encoder.scaler

    def _plan_work(self) -> None:
        labels, dense, sparse = self._shape
        sums = 2 * (labels + 1) * padded(labels + 1)
        self.area = resized(self.area, len(self.store.lengths) + sums + dense + sparse)

    def for_thread(self, *, shares_tables: bool) -> Self:
        twin = super().for_thread(shares_tables=shares_tables)
        twin.area = self.area.copy()
        return twin

    def resize(self, capacity: Shape) -> Self:
        self._shape = capacity
        super().resize(capacity)._plan_work()
        return self

    def import_tables(self, tables: dict[str, Array]) -> None:
        super().import_tables(tables)
        self._plan_work()

    def _pair_weights(self, pair: int) -> tuple[Array, Array]:
        """Only the linear term has weights to show."""
        return self.linear_weights[pair], np.zeros(self._shape.sparse)


@kernel
def _smallest(values: Array) -> float:
    whole, lanes = len(values) & -LANES, splat(math.inf)
    for start in range(0, whole, LANES):
        lanes = where(load(values, start) < lanes, load(values, start), lanes)
    smallest = least(lanes)
    for value in values[whole:]:
        smallest = min(smallest, value)
    return smallest
