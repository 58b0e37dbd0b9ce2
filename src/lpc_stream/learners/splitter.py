"""Choosing where a node splits: the best of a few random cuts, each between two unlike rows."""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.compiled.draws import mixed
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import Tables, table, work
from lpc_stream.learners.forest_rows import LISTED, MOST_LABELS, WEIGHT, Rows

# Why a node has no cut: its rows have one target, or those that differ in it have the same values.
PURE, INSEPARABLE, FOUND = -1, -2, 0
_JUDGED_ROWS, _MOST_CUTS, _GUESSES = 256, 32, 8


@struct
class Splitter(Tables):
    seed: int
    # The cut that `choose` found: rows with a greater value go right.
    feature: int
    cut: float
    draws: Array = table(np.int64, 1)

    sample: Array = work(np.int32, _JUDGED_ROWS)
    weights: Array = work(np.float32, _JUDGED_ROWS)
    sides: Array = work(np.float32, _JUDGED_ROWS)
    # The sample's targets as one list, in which a label is its place in `present`.
    entries: int
    owners: Array = work(np.uint32, _JUDGED_ROWS * MOST_LABELS)
    columns: Array = work(np.uint32, _JUDGED_ROWS * MOST_LABELS)
    shares: Array = work(np.float32, _JUDGED_ROWS * MOST_LABELS)
    present_size: int
    present: Array = work(np.int32, "label")
    places: Array = work(np.int32, "label")
    totals: Array = work(np.float64, "label")
    rights: Array = work(np.float64, "label")

    @method
    def draw(self, choices: int) -> int:
        self.draws[0] += 1
        return (mixed(self.draws[0] + (self.seed << 44)) >> 32) * choices >> 31

    @method
    def choose(self, rows: Rows, members: Array) -> int:
        one = members[self.draw(len(members))]
        other = self.partner(rows, one, members)
        if other < 0:
            return other
        self.feature, self.cut = self.cut_between(rows, one, other)
        if len(members) == 2:
            return FOUND
        sample = self.sample[: min(len(members), _JUDGED_ROWS)]
        for place in range(len(sample)):
            sample[place] = members[
                self.draw(len(members)) if len(members) > len(sample) else place
            ]
        if len(members) > len(sample):
            sample[0], sample[1] = one, other
        self.gather(rows, sample)
        best = self.purity(rows, sample, self.feature, self.cut)
        for _ in range(min(int(2 * math.sqrt(rows.candidates(one, other))), _MOST_CUTS)):
            one = sample[self.draw(len(sample))]
            other = self.partner(rows, one, sample)
            if other >= 0:
                feature, cut = self.cut_between(rows, one, other)
                purity = self.purity(rows, sample, feature, cut)
                if purity > best:
                    best, self.feature, self.cut = purity, feature, cut
        return FOUND

    @method
    def partner(self, rows: Rows, one: int, members: Array) -> int:
        """A row that differs from this one in both target and values, or why there is none."""
        place, outcome = self.draw(len(members)), PURE
        for _ in range(len(members)):
            if not rows.have_same_target(one, members[place]):
                if not rows.have_same_values(one, members[place]):
                    return members[place]
                outcome = INSEPARABLE
            place = place + 1 if place + 1 < len(members) else 0
        return outcome

    @method
    def cut_between(self, rows: Rows, one: int, other: int) -> tuple[int, float]:
        count, number, feature, low, high = rows.candidates(one, other), 0, 0, 0.0, 0.0
        for attempt in range(_GUESSES + count):
            number = self.draw(count) if attempt < _GUESSES else (number + 1) % count
            feature = rows.candidate(one, other, number)
            low, high = rows.value(one, feature), rows.value(other, feature)
            if low != high:
                break
        low, high = min(low, high), max(low, high)
        cut = float(np.float32(low + (high - low) * (self.draw(1 << 24) / (1 << 24))))
        return feature, cut if cut < high else low

    @method
    def gather(self, rows: Rows, sample: Array) -> None:
        entry = size = 0
        for owner in range(len(sample)):
            target = rows.targets[sample[owner]]
            self.weights[owner] = target[WEIGHT]
            for at in range(LISTED, rows.end(sample[owner]), 2):
                label, share = int(target[at]), target[WEIGHT] * target[at + 1]
                place = self.places[label]
                if not (place < size and self.present[place] == label):
                    place = self.places[label] = size
                    self.present[size], self.totals[size], size = label, 0, size + 1
                self.owners[entry], self.columns[entry], self.shares[entry] = owner, place, share
                self.totals[place] += share
                entry += 1
        self.entries, self.present_size = entry, size

    @method
    def purity(self, rows: Rows, sample: Array, feature: int, cut: float) -> float:
        """What a cut explains of the targets' squares. For classes that is Gini's criterion."""
        sides, rights, left, right = self.sides, self.rights, 0.0, 0.0
        for place in range(len(sample)):
            side = sides[place] = np.float32(rows.value(sample[place], feature) > cut)
            right += side * self.weights[place]
            left += (np.float32(1) - side) * self.weights[place]
        for place in range(self.present_size):
            rights[place] = 0
        owners, columns, shares = self.owners, self.columns, self.shares
        for entry in range(self.entries):
            rights[columns[entry]] += shares[entry] * sides[owners[entry]]
        left_squares = right_squares = 0.0
        for place in range(self.present_size):
            left_squares += (self.totals[place] - rights[place]) ** 2
            right_squares += rights[place] ** 2
        return left_squares / left + right_squares / right
