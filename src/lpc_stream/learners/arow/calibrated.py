"""The default on text: tied weights under a softmax with an offset for each label.

The hinge finds good directions, but knows nothing of how common a label is. So a label's logit is
slope · score + offset, and both follow Newton steps on the log loss. During a run of one label,
which would push all the others aside, it rehearses those.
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
from lpc_stream.learners.arow.tied import TiedAROW
from lpc_stream.learners.base import TAGS
from lpc_stream.learners.linear import change, kalman
from lpc_stream.learners.linear.calibration import chance_of
from lpc_stream.learners.linear.name_evidence import NameEvidence
from lpc_stream.learners.linear.rehearsal import LONGEST, Rehearsal
from lpc_stream.learners.linear.second_order import remaining
from lpc_stream.preferences.pairs import PreferencePairs

# The prior variance of all labels' offsets together. With more, a few examples would sway them.
_OFFSETS_VARIANCE = 1.5
# What a unit of information adds to an offset's variance. With none, it could not follow a swap.
_PROCESS_NOISE = 3e-4
# The share of new information that adds to the slope's evidence once that is full. With none, ten
# wrong labels would flatten the slope, and then no longer be set aside.
_SETTLING = 0.1
# How many examples are drawn after each one of a run. More would cost time.
_REHEARSED = 4
# Every other one is the best of so many draws, as a run takes most from its label's near rivals.
_RIVAL_DRAWS = 16


@struct
class CalibratedAROW(TiedAROW):
    rehearsal: Rehearsal
    names: NameEvidence
    offsets: Array = table(np.float32, "label")
    offset_variances: Array = table(np.float32, "label", initial=1, for_learning=True)
    watch: Array = table(np.float32, "label", change.NUMBERS, for_learning=True)
    # For the row at hand: each label's offset, and the evidence of its name.
    shifts: Array = work(np.float32, "label")
    is_tagging: bool
    # Whether a label has beaten all others in the example at hand, the template included.
    has_class: bool
    others: Array = work(np.int32, "label")
    drawn: Array = work(np.int64, _REHEARSED)

    roles: ClassVar = ("rehearsal", "names")
    store_share: ClassVar[float] = 1 / 10

    def set_kind(self, kind: int) -> None:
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
                examples, behind = self.rehearsal.counts[label], self.logit(label) - best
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
    def begin(self, row: Row) -> None:
        self.has_class = self.rehearsal.is_in_run = False

    @method
    def learn(self, row: Row, preferences: PreferencePairs, weight: float) -> None:
        winners, size, shares = preferences.winners, preferences.size, (1.0, 1.0)
        beats_all = size == self.labels and winners[0] == winners[size - 1]
        if beats_all and not self.has_class and preferences.losers[size - 1] == self.labels:
            self.has_class, self.rehearsal.tags[0], self.rehearsal.tag_count = True, winners[0], 1
            self.rehearsal.observe(row, self.labels, weight)
            shares = self.watch_class(row, winners[0])
        self.learn_winners(row, preferences, weight * shares[0], weight * shares[1])

    @method
    def finish(self, row: Row, weight: float) -> None:
        rehearsal = self.rehearsal
        drawn = self.drawn[: _REHEARSED * (rehearsal.is_in_run and len(rehearsal.sets) > 0)]
        for turn in range(len(drawn)):
            drawn[turn] = self.draw_rival(_RIVAL_DRAWS if turn % 2 else 1)
        for chosen in drawn:
            weight = rehearsal.make_up(chosen, row, LONGEST)
            if weight > 0:
                label, others = rehearsal.tags[0], self.others[: self.labels]
                for place in range(self.labels):
                    others[place] = place + (place >= label)
                self.score(rehearsal.row)
                self.learn_rivals(rehearsal.row, label, others, weight)

    @method
    def draw_rival(self, draws: int) -> int:
        """Of so many sampled examples, the one whose label scores best on the row at hand."""
        rehearsal, chosen, best = self.rehearsal, 0, -math.inf
        for turn in range(draws):
            drawn = rehearsal.draw_set()
            label = rehearsal.sets[drawn, 0]
            score = -math.inf if label < 0 or label == rehearsal.leader else self.scores[label]
            if score > best or not turn:
                chosen, best = drawn, score
        return chosen

    @method
    def calibrate(self, row: Row, winner: int, losers: Array, weight: float) -> None:
        """A run says nothing of how common its label is, nor does the template's losing."""
        mass, chances = self.fit_slope(winner, losers, weight, _SETTLING), self.chances
        if not mass:
            return
        if not self.rehearsal.is_in_run:
            self.step_offset(winner, 1, chances[winner] / mass, weight)
            for loser in losers:
                if chances[loser] and loser < self.labels:
                    self.step_offset(loser, 0, chances[loser] / mass, weight)
        if row.named.size and not self.is_tagging and len(losers) == self.labels:
            for place in range(row.named.size):
                label = row.named.labels[place]
                chance = chances[label] / mass
                self.names.learn(row.named, place, label == winner, chance, weight)

    @method
    def step_offset(self, label: int, truth: int, chance: float, weight: float) -> None:
        variance = _OFFSETS_VARIANCE / self.labels * self.offset_variances[label]
        step, shrink = kalman.step_sizes(truth, chance, weight, variance)
        self.offsets[label] += step * variance
        noise = _PROCESS_NOISE * shrink * self.labels / _OFFSETS_VARIANCE
        share = self.offset_variances[label] * remaining(shrink * variance)
        self.offset_variances[label] = min(share + noise, 1)

    @method
    def watch_class(self, row: Row, label: int) -> tuple[float, float]:
        """Before its example is learned. Gives its shares for the weights and the calibration."""
        best = -math.inf
        for other in range(self.labels):
            best = max(best, self.logit(other))
        watch, log_odds = self.watch[label], self.logit(label) - best
        is_test = not (self.rehearsal.is_in_run or row.is_repeat)
        found = (
            change.observe(watch, log_odds < 0, change.LABEL_ALARM, row.number)
            if is_test
            else change.STEADY
        )
        if found != change.STEADY:
            change.follow(found, self.dense_weights[:, label], self.dense_variances[:, label])
            change.follow(found, self.sparse_weights[:, label], self.sparse_variances[:, label])
            self.scores[label] *= change.kept(found)
        belief = 1 - change.set_aside(watch, chance_of(log_odds), 1 / self.labels)
        # Probabilities must allow for the usual rate of mistakes, wrong labels included.
        return belief, belief if self.rehearsal.is_in_run or change.is_unusual(watch) else 1.0

    @method
    def has_room(self, entries: int, preferences: int) -> bool:
        return self.rehearsal.is_sized

    def make_room(self, entries: int, preferences: int, max_bytes: int) -> bool:
        self.rehearsal.make_room(max_bytes)
        return False
