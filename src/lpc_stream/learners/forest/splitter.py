"""Choosing where a node splits: the best of a few random cuts, each between two unlike rows."""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.compiled.draws import mixed
from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import LANES, load, pick, splat, store, where
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import Tables, table, work
from lpc_stream.learners.forest.rows import LISTED, MOST_LABELS, WEIGHT, Rows

# Its methods are long and call each other often, so copies of them are slow to compile.
INLINED = False

# Why a node has no cut: its rows have one target, or those that differ in it have the same values.
PURE, INSEPARABLE, FOUND = -1, -2, 0
_SAMPLE_ROWS, _MOST_ROUNDS, _GUESSES = 256, 4, 8


@struct
class Splitter(Tables):
    """Cuts are scored in rounds, with one in each lane."""

    seed: int
    # The cut that `choose` found: rows with a greater value go right.
    feature: int
    cut: float
    draws: Array = table(np.int64, 1)

    sample: Array = work(np.int32, _SAMPLE_ROWS)
    # For each row of the sample, the next that has another target.
    unlike: Array = work(np.int32, _SAMPLE_ROWS)
    weights: Array = work(np.float32, _SAMPLE_ROWS)
    sides: Array = work(np.float32, _SAMPLE_ROWS, LANES)
    features: Array = work(np.int32, LANES)
    cuts: Array = work(np.float32, LANES)
    purities: Array = work(np.float32, LANES)
    # The sample's targets as one list, in which a label is its place in `present`.
    entries: int
    owners: Array = work(np.uint32, _SAMPLE_ROWS * MOST_LABELS)
    columns: Array = work(np.uint32, _SAMPLE_ROWS * MOST_LABELS)
    shares: Array = work(np.float32, _SAMPLE_ROWS * MOST_LABELS)
    present_size: int
    present: Array = work(np.uint32, "label")
    places: Array = work(np.uint32, "label")
    totals: Array = work(np.float32, "label")
    rights: Array = work(np.float32, "label", LANES)

    @method
    def draw(self) -> int:
        self.draws[0] += 1
        return mixed(self.draws[0] + (self.seed << 44))

    @method
    def choose(self, rows: Rows, members: Array) -> int:
        bits = self.draw()
        one = members[_below(len(members), bits)]
        other = _partner(rows, one, members, _below(len(members), bits >> 31))
        if other < 0:
            return other
        self.cut_between(rows, one, other, 0)
        self.feature, self.cut = self.features[0], self.cuts[0]
        if len(members) == 2:
            return FOUND
        sample, best = self.sample[: min(len(members), _SAMPLE_ROWS)], 0.0
        if len(members) > len(sample):
            sample[0], sample[1] = one, other
            for place in range(2, len(sample)):
                sample[place] = members[_below(len(members), self.draw())]
        else:
            for place in range(len(sample)):
                sample[place] = members[place]
        self.gather(rows, sample)
        wanted = min(2 * math.sqrt(rows.candidates(one, other)), 2.0 * len(sample))
        for _ in range(min(max(int(wanted / LANES + 0.5), 1), _MOST_ROUNDS)):
            self.propose(rows, sample)
            self.score_cuts(rows, sample)
            for lane in range(LANES):
                if self.purities[lane] > best:
                    best = self.purities[lane]
                    self.feature, self.cut = self.features[lane], self.cuts[lane]
        return FOUND

    @method
    def propose(self, rows: Rows, sample: Array) -> None:
        for lane in range(LANES):
            bits = self.draw()
            one, place = sample[_below(len(sample), bits)], _below(len(sample), bits >> 31)
            other, instead = sample[place], self.unlike[place]
            other += (instead - other) * rows.have_same_target(one, other)
            self.cut_between(rows, one, other, lane)

    @method
    def cut_between(self, rows: Rows, one: int, other: int, lane: int) -> None:
        """On a feature in which they differ, if there is one."""
        count, number, feature, low, high = rows.candidates(one, other), 0, 0, 0.0, 0.0
        for attempt in range(_GUESSES + 1):
            if attempt < _GUESSES:
                bits = self.draw()
                number = _below(count, bits)
            else:
                # Rows of categories differ in few features. Each one passed over uses up a draw.
                steps = _steps_to_difference(rows, one, other, number)
                self.draws[0] += steps - 1
                number, bits = (number + steps) % count, self.draw()
            feature = rows.candidate(one, other, number)
            low, high = rows.value(one, feature), rows.value(other, feature)
            if low != high:
                break
        low, high = min(low, high), max(low, high)
        cut = float(np.float32(low + (high - low) * ((bits >> 39) / (1 << 24))))
        self.features[lane], self.cuts[lane] = feature, cut if cut < high else low

    @method
    def gather(self, rows: Rows, sample: Array) -> None:
        self.entries = self.present_size = 0
        for owner in range(len(sample)):
            row = np.uint32(sample[owner])
            if rows.classes[row] >= 0:
                self.weights[owner] = 1
                self.enter(owner, rows.classes[row], 1.0)
                continue
            target = rows.targets[row]
            self.weights[owner] = target[WEIGHT]
            for at in range(LISTED, rows.end(int(row)), 2):
                self.enter(owner, int(target[at]), target[WEIGHT] * target[at + 1])
        following = unlike = sample[0]
        for row in sample:
            if not rows.have_same_target(row, following):
                unlike = row
                break
        for place in range(len(sample) - 1, -1, -1):
            unlike += (following - unlike) * (not rows.have_same_target(sample[place], following))
            self.unlike[np.uint32(place)], following = unlike, sample[np.uint32(place)]

    @method
    def enter(self, owner: int, label: int, share: float) -> None:
        place, entry = self.places[np.uint32(label)], np.uint64(self.entries)
        if not (place < self.present_size and self.present[place] == label):
            place = self.places[label] = np.uint32(self.present_size)
            self.present[place], self.totals[place] = label, 0
            self.present_size += 1
        self.owners[entry], self.columns[entry], self.shares[entry] = owner, place, share
        self.totals[place] += np.float32(share)
        self.entries += 1

    @method
    def score_cuts(self, rows: Rows, sample: Array) -> None:
        """What each cut explains of the targets' squares. For classes that is Gini's criterion."""
        sides, rights, features, is_dense = self.sides, self.rights, self.features, True
        left = right = left_squares = right_squares = splat(0)
        for feature in features:
            is_dense &= feature >= 0
        for place in range(len(sample)):
            if is_dense:
                values = pick(rows.values[np.uint32(sample[place])], features)
            else:
                for lane in range(LANES):
                    sides[place, lane] = rows.value(sample[place], features[lane])
                values = load(sides, (place, 0))
            side = where(values > load(self.cuts, 0), splat(1), 0)
            store(sides, (place, 0), side)
            right += side * self.weights[place]
            left += (1 - side) * self.weights[place]
        for place in range(self.present_size):
            store(rights, (place, 0), 0)
        owners, columns, shares = self.owners, self.columns, self.shares
        for entry in range(self.entries):
            column, added = columns[entry], shares[entry] * load(sides, (owners[entry], 0))
            store(rights, (column, 0), load(rights, (column, 0)) + added)
        for place in range(self.present_size):
            right_lanes = load(rights, (place, 0))
            left_squares += (self.totals[place] - right_lanes) * (self.totals[place] - right_lanes)
            right_squares += right_lanes * right_lanes
        purities = left_squares / left + right_squares / right
        store(self.purities, 0, where((left > 0) & (right > 0), purities, 0))


@kernel
def _below(choices: int, bits: int) -> int:
    """A choice, from the lowest 31 bits."""
    return (bits & 0x7FFFFFFF) * choices >> 31


@kernel
def _steps_to_difference(rows: Rows, one: int, other: int, number: int) -> int:
    """From a candidate to the next in which two rows differ, going round once at most."""
    found = rows.first_difference(one, other, number + 1)
    if found >= 0:
        return found - number
    found, count = rows.first_difference(one, other, 0), rows.candidates(one, other)
    return count + found - number if found >= 0 else count


@kernel
def _partner(rows: Rows, one: int, members: Array, place: int) -> int:
    """The next row that differs from this one in both target and values, or why there is none."""
    outcome = PURE
    for _ in range(len(members)):
        if not rows.have_same_target(one, members[place]):
            if not rows.have_same_values(one, members[place]):
                return members[place]
            outcome = INSEPARABLE
        place = place + 1 if place + 1 < len(members) else 0
    return outcome
