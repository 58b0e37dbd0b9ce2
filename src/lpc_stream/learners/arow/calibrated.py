"""The default on text: tied weights under a softmax with an offset for each label.

The hinge finds good directions, but knows nothing of how common a label is. So a label's logit is
slope · score + offset, and both follow Newton steps on the log loss.
"""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import LANES, load, store
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table, work
from lpc_stream.encoding.row import Row
from lpc_stream.learners.arow.rehearsal import RehearsingAROW
from lpc_stream.learners.base import TAGS
from lpc_stream.learners.linear import change, kalman
from lpc_stream.learners.linear.calibration import chance_of
from lpc_stream.learners.linear.name_evidence import NameEvidence

# The prior variances of all labels' offsets together; and what a unit of information adds to one.
_OFFSETS_VARIANCE, _LOOSENING = 1.5, 3e-4
_SETTLING = 0.1
_HEAVIEST = 1e6


@struct
class CalibratedAROW(RehearsingAROW):
    names: NameEvidence
    offsets: Array = table(np.float32, "label")
    offset_variances: Array = table(np.float32, "label", initial=1, for_learning=True)
    watch: Array = table(np.float32, "label", change.NUMBERS, for_learning=True)
    # For the row at hand: each label's offset, and the evidence of its name.
    shifts: Array = work(np.float32, "label")
    is_tagging: bool

    roles: ClassVar = ("memory", "names")

    def expect(self, kind: int) -> None:
        # A tagger weighs names itself.
        self.is_tagging = kind == TAGS

    @method
    def is_slow(self) -> bool:
        return True

    @method
    def prepare(self, row: Row) -> None:
        self.score(row)
        for label in range(0, self.labels + 1, LANES):
            store(self.shifts, label, load(self.offsets, label))
        if row.named.size and not self.is_tagging:
            named, best = row.named, -math.inf
            for label in range(self.labels):
                best = max(best, self.logit(label))
            for place in range(named.size):
                label = named.labels[place]
                examples, behind = self.memory.counts[label], self.logit(label) - best
                slope = float(self.slopes[0])
                self.shifts[label] += self.names.boost(named, place, examples, behind, slope)

    @method
    def margin(self, row: Row, first: int, second: int) -> float:
        offset = (self.shifts[first] - self.shifts[second]) / self.slopes[0]
        return self.scores[first] - self.scores[second] + offset

    @method
    def logit(self, label: int) -> float:
        return float(self.slopes[0]) * self.scores[label] + self.shifts[label]

    @method
    def calibrate(self, row: Row, winner: int, losers: Array, weight: float) -> None:
        """A run says nothing of how common its label is, nor does the template's losing."""
        mass, chances = self.fit_slope(winner, losers, weight, _SETTLING), self.chances
        if not mass:
            return
        if not self.is_in_run:
            self.step_offset(winner, 1, chances[winner] / mass, weight)
            for loser in losers:
                if chances[loser] and loser < self.labels:
                    self.step_offset(loser, 0, chances[loser] / mass, weight)
        if row.named.size and not self.is_tagging and len(losers) == self.labels:
            for place in range(row.named.size):
                label = row.named.labels[place]
                chance = chances[label] / mass
                self.names.learn(row.named, place, label == winner, chance, min(weight, _HEAVIEST))

    @method
    def step_offset(self, label: int, truth: int, chance: float, weight: float) -> None:
        prior = _OFFSETS_VARIANCE / self.labels
        variance = prior * self.offset_variances[label]
        step, shrink = kalman.step_sizes(truth, chance, min(weight, _HEAVIEST), variance)
        self.offsets[label] += step * variance
        variance += shrink * (_LOOSENING - variance * variance)
        self.offset_variances[label] = min(variance / prior, 1)

    @method
    def watch_leader(self, row: Row) -> tuple[float, float]:
        label, best = self.leader, -math.inf
        for other in range(self.labels):
            best = max(best, self.logit(other))
        watch, log_odds = self.watch[label], self.logit(label) - best
        is_test = not (self.is_in_run or row.is_repeat)
        found = (
            change.observe(watch, log_odds < 0, change.LABEL_ALARM) if is_test else change.STEADY
        )
        if found != change.STEADY:
            change.follow(found, self.dense_weights[:, label], self.dense_variances[:, label])
            change.follow(found, self.sparse_weights[:, label], self.sparse_variances[:, label])
            self.scores[label] *= change.kept(found)
        belief = 1 - change.set_aside(watch, chance_of(log_odds), 1 / self.labels)
        # Probabilities must allow for the usual upsets, be their labels right or wrong.
        return belief, belief if self.is_in_run or change.is_unusual(watch) else 1.0
