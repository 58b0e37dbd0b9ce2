"""The fast correction: what the latest labels add to the slow weights' log-odds.

A pair's corrected log-odds is gain · its own + the difference of its two labels' shifts. A shift is
θ · the label's traces: fading means of how often it came of late, and of how often it was missed.
The traces follow a change within a few rows, and forget it as quickly.

θ and the gain are a logistic regression on pairs, with each one's traces as they were when its
answer was served. So with late labels it learns that they are stale. It is used only while it has
done better than the slow weights on those answers. The weights never see it.
"""

from __future__ import annotations

import numpy as np

from lpc_stream.aggregation.qweighted import Tournament
from lpc_stream.aggregation.served import (
    CHALLENGER,
    CHALLENGERS,
    LOGITS,
    SLOW_WINNER,
    Note,
    count_silence,
    is_serving,
)
from lpc_stream.aggregation.voting import logit_of
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import LANES, load, store, total
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import Shape, Tables, check_range, table, work
from lpc_stream.encoding.row import Row
from lpc_stream.learners.base import LearnerState
from lpc_stream.learners.linear import kalman, runs
from lpc_stream.learners.linear.calibration import CERTAIN, relative_weight, rough_chance
from lpc_stream.preferences.pairs import PreferencePairs

# A pair's inputs: its slow log-odds; three traces of labels and three of misses; and whether one of
# its labels has taken the other's place.
_SLOW, _FIRST_MISS, _REPLACED = 0, 4, 7
_RATES = np.array([0, 1, 1 / 8, 1 / 256, 1 / 4, 1 / 32, 1 / 256, 0], np.float32)
# The sizes of two inputs. The larger, the sooner their weights move, and the noisier they are.
_SLOW_SIZE, _REPLACED_SIZE = 0.25, 8.0
_STEPS = _RATES * np.array([0, 1, 2, 2, 2, 4, 8, 0], np.float32)
# θ's prior variance, and what each step adds to it. More of either would follow a change sooner,
# but swing when labels are late.
_VARIANCE, _PROCESS_NOISE = 0.2, 1e-6
# It is used while it leads the slow weights by so much in summed Brier score. The lead is bounded,
# so that it soon turns off again. One pair adds at most so much, so that ten odd rows cannot turn
# it on; and each pair takes a little off, so that chance cannot either.
_TRUSTED_LEAD, _MOST_LEAD, _MOST_GAINED, _ALLOWANCE = 3.0, 30.0, 0.25, 0.002
# Below this lead, one answer in so many is tested. That is quicker, and notices a change later.
_SAMPLED_BELOW, _SAMPLING = 0.5, 4
# A label has replaced a winner once it has come so many times more often in its place.
_REPLACING, _MOST_REPLACING = 12, 18
# The columns of `counts`. Labels are counted from 1, so that 0 is none.
_LATEST, _BEFORE, _RUN, _SWITCHES = range(4)
# So that the slow log-odds keep their sign.
_LEAST_GAIN = 0.05
# The share of a run's surprise that each later row inherits. The start of the next run is no fair
# test either. With more, a run that came by chance would cost more tests.
_LINGERING = 0.8


@struct
class Correction(Tables):
    counts: Array = table(np.int64, 4)
    silence: Array = table(np.int64, 1)
    mean_weight: Array = table(np.float64, 2)
    # By how much it leads the slow weights in Brier score, within bounds.
    lead: Array = table(np.float64, 1)
    weights: Array = table(np.float64, LANES)
    covariance: Array = table(np.float64, LANES, LANES, identity=True)
    traces: Array = table(np.float32, "label", LANES)
    # How many examples have had each label, and any.
    examples: Array = table(np.float64, "label")
    all_examples: Array = table(np.float64, 1)
    # Of the present run, by its label's share before it; or what is left of an earlier run's.
    surprise: Array = table(np.float64, 1)
    # For each slow winner: the label that most often came in its place, and by how many it leads.
    rivals: Array = table(np.int32, "label", 2)
    direction: Array = work(np.float64, LANES)
    # Of the example at hand, relative to the usual.
    weight: float

    @method
    def has_alternated(self, labels: int) -> bool:
        """A sorted file's labels never do, even in two passes. Its order foretells nothing."""
        return self.counts[_SWITCHES] > 2 * labels

    @method
    def run(self) -> int:
        """How many examples in a row have had the latest label."""
        return self.counts[_RUN]

    @method
    def is_trusted(self) -> bool:
        return self.lead[0] > _TRUSTED_LEAD and is_serving(self.silence)

    @method
    def replacement(self, winner: int) -> int:
        return self.rivals[winner, 0] - 1 if self.rivals[winner, 1] > _REPLACING else -1

    @method
    def describe(self, note: Note, tournament: Tournament, learner: LearnerState, row: Row) -> None:
        """After the slow vote: note the pairs of its winner that are likeliest to be upset."""
        winner = note.labels[SLOW_WINNER] = tournament.ranking[0]
        challengers = note.labels[CHALLENGER:]
        challengers[0] = challengers[1] = -1
        turn = row.fingerprint + self.counts[_SWITCHES] + self.counts[_RUN]
        if self.lead[0] < _SAMPLED_BELOW and turn % _SAMPLING and self.replacement(winner) < 0:
            return
        recent = self.counts[_BEFORE if self.counts[_LATEST] == winner + 1 else _LATEST] - 1
        if tournament.size == 2:
            recent = tournament.labels[0] + tournament.labels[1] - winner
        rival = self.rivals[winner, 0] - 1
        for place in range(CHALLENGERS):
            other = challengers[place] = (-1 if rival == recent else rival) if place else recent
            if other >= 0:
                slow = min(max(logit_of(learner, row, winner, other), -CERTAIN), CERTAIN)
                inputs = note.numbers[place]
                store(inputs, 0, load(self.traces, (winner, 0)) - load(self.traces, (other, 0)))
                inputs[_SLOW] = _SLOW_SIZE * slow
                inputs[_REPLACED] = -_REPLACED_SIZE * (other == self.replacement(winner))
                note.numbers[LOGITS, place] = self.logit(inputs)

    @method
    def logit(self, inputs: Array) -> float:
        return inputs[_SLOW] / _SLOW_SIZE + total(load(self.weights, 0) * load(inputs, 0))

    @method
    def apply(self, row: Row, winner: int, labels: int) -> None:
        for label in range(labels):
            row.shifts[label] = total(load(self.weights, 0) * load(self.traces, (label, 0)))
        if self.replacement(winner) >= 0:
            row.shifts[self.replacement(winner)] += _REPLACED_SIZE * self.weights[_REPLACED]
        row.gain = max(1 + _SLOW_SIZE * self.weights[_SLOW], _LEAST_GAIN)
        row.is_corrected = True

    @method
    def count(self, label: int, note: Note, weight: float) -> None:
        """Every example, with its label or −1."""
        counts = self.counts
        if note.is_found:
            self.weight = relative_weight(self.mean_weight, note.weigh(weight))
        count_silence(self.silence, note)
        # The floor spares the slow arithmetic of numbers next to zero.
        self.surprise[0] = _LINGERING * self.surprise[0] + 1e-20
        if label >= 0:
            if label + 1 != counts[_LATEST]:
                counts[_BEFORE], counts[_LATEST], counts[_RUN] = counts[_LATEST], label + 1, 0
                counts[_SWITCHES] += 1
            counts[_RUN] += 1
            self.examples[label] += 1
            self.all_examples[0] += 1
            before = max(self.examples[label] - counts[_RUN], 0) + 1
            share = before / (max(self.all_examples[0] - counts[_RUN], 0) + 2)
            self.surprise[0] = max(self.surprise[0], runs.surprise(counts[_RUN], share))

    @method
    def follow(self, winner: int, label: int, labels: int) -> None:
        """The label of a served row has come."""
        traces, kept = self.traces, 1 - load(_RATES, 0)
        for other in range(labels):
            # The floor spares the slow arithmetic of numbers next to zero.
            store(traces, (other, 0), load(traces, (other, 0)) * kept + 1e-20)
        store(traces, (label, 0), load(traces, (label, 0)) + load(_STEPS, 0))
        for lane in range(_FIRST_MISS, _REPLACED):
            traces[winner, lane] -= _STEPS[lane]
        rival, lead = self.rivals[winner, 0] - 1, self.rivals[winner, 1]
        if label == winner:
            lead -= 2
        elif label == rival:
            lead += 1
        elif lead > 1:
            lead -= 1
        else:
            rival, lead = label, 1
        self.rivals[winner, 0], self.rivals[winner, 1] = (
            rival + 1,
            min(max(lead, 0), _MOST_REPLACING),
        )

    @method
    def learn(self, note: Note, preferences: PreferencePairs) -> None:
        """From those of a round's preferences that are about a noted pair."""
        winner, recent, rival = (
            note.labels[SLOW_WINNER],
            note.labels[CHALLENGER],
            note.labels[CHALLENGER + 1],
        )
        for index in range(preferences.size if max(recent, rival) >= 0 else 0):
            first, second = preferences.winners[index], preferences.losers[index]
            other = second if first == winner else first if second == winner else -2
            if other in (recent, rival):
                self.step(
                    note, int(other == rival), first == winner, self.weight * preferences.share
                )

    @method
    def step(self, note: Note, place: int, truth: bool, weight: float) -> None:
        inputs = note.numbers[place]
        slow, served = inputs[_SLOW] / _SLOW_SIZE, note.numbers[LOGITS, place]
        gained = (truth - rough_chance(slow)) ** 2 - (truth - rough_chance(served)) ** 2
        lead = self.lead[0] + min(weight * gained, _MOST_GAINED) - _ALLOWANCE
        self.lead[0], chance = min(max(lead, 0.0), _MOST_LEAD), rough_chance(self.logit(inputs))
        if abs(truth - chance) > kalman.LEAST_ERROR:
            belief = self.weights, self.covariance, _VARIANCE
            kalman.newton_step(belief, inputs, self.direction, truth, chance, weight)
            kalman.add_noise(self.covariance, _PROCESS_NOISE)

    def compact(self, axis: str, kept: Array, capacity: Shape | None = None) -> None:
        super().compact(axis, kept, capacity)
        if axis == "label":
            self.all_examples = self.examples.sum(keepdims=True)
            self.rivals = np.zeros_like(self.rivals)
            self.counts = self.counts * (np.arange(len(self.counts)) > _RUN)

    @classmethod
    def slimmed(cls, tables: dict[str, Array]) -> dict[str, Array]:
        """An export learns no labels, so its traces could never fade."""
        return {key: np.zeros_like(values) for key, values in tables.items()}

    @classmethod
    def check_tables(cls, tables: dict[str, Array], shape: Shape) -> None:
        super().check_tables(tables, shape)
        check_range("counts", tables["counts"][: _BEFORE + 1], 0, shape.labels + 1)
        check_range("rivals", tables["rivals"][:, 0], 0, shape.labels + 1)
