"""Answering only where a wanted share of the answers is right, by cuts that are tracked online.

A *debt* is the errors made beyond those allowed. It raises the cut until it is paid off, so the
share comes right over time whatever the stream does.
"""

from __future__ import annotations

import bisect
import math

import numpy as np

from lpc_stream.aggregation.served import Note
from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import LANES, any_lane, load, wide_splat
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import Tables, table
from lpc_stream.learners.linear.calibration import chance_of, relative_weight
from lpc_stream.preferences.tags import NEUTRAL, RELEVANT, UNKNOWN

_BINS, _LOWEST, _BIN_WIDTH = 192, -4.0, 0.125
# In allowed errors: how far back the bins look, how soon a debt is due, and the limits of a debt.
_MEMORY, _TERM, _MOST_DEBT, _MOST_CREDIT = 20.0, 20.0, 15.0, 2.0
# The examples in each bin that the model's own probabilities count for.
_PRIOR = 0.5
# However high the debt, this share of the errors stays allowed, or it could never be paid.
_LEAST_ALLOWED = 0.25

# The log-odds by which an error of debt raises a tag's cut, and by which an error moves all cuts.
_GAIN, _SHARED_STEP, _FARTHEST = 0.3, 0.05, 30.0
# After so many choices, a tag has half its weight in the shared cut.
_FEW = 10.0
_MOST_CHOICES = 500.0
# A tag that is never chosen could not pay, so each miss forgives this share of its debt.
_FORGIVEN = 0.005
# Labels that are so many examples late move the cuts half as far, or these would swing.
_HALVING_DELAY = 200.0
# In a run the probabilities are fitted to made-up examples, and are too sure. So the shared cut
# drifts this high, over so many examples, until fair ones bring it down.
_RUN_SHIFT, _RUN_MEMORY = 4.0, 500.0


@struct
class RejectOption(Tables):
    precision: float
    # The examples so far, and their mean weight.
    seen: Array = table(np.float64, 2)

    @method
    def odds(self) -> float:
        return math.log(self.precision / (1 - self.precision))


@struct
class ClassRejectOption(RejectOption):
    """Recent examples, by the log-odds that the model gave its winner."""

    examples: Array = table(np.float64, _BINS)
    errors: Array = table(np.float64, _BINS)
    debt: Array = table(np.float64, 1)

    @method
    def is_sure(self, confidence: float) -> bool:
        """Whether the examples from this confidence up, or from a lower one, were good enough."""
        allowed = (1 - self.precision) * max(1 - self.debt[0] / _TERM, _LEAST_ALLOWED)
        its_bin, surplus, odds = _bin_of(confidence), 0.0, self.odds()
        for place in range(_BINS - 1, -1, -1):
            shortfall = max(odds - _LOWEST - place * _BIN_WIDTH, 0.0)
            surplus += allowed * self.examples[place] - self.errors[place]
            surplus -= _PRIOR * (1 - self.precision) * shortfall
            if surplus >= 0 and place <= its_bin:
                return True
        return False

    def lowest_chance(self) -> float:
        """The least probability at which it answers, or 1 if there is none."""
        edges = _LOWEST + _BIN_WIDTH * np.arange(_BINS)
        place = bisect.bisect_left(edges.tolist(), True, key=self.is_sure)
        return 1.0 if place == _BINS else chance_of(edges[place]) * (place > 0)

    @method
    def learn(
        self, confidence: float, is_given: bool, is_wrong: bool, weight: float, delay: int
    ) -> None:
        """With a `delay`, as many more errors may be under way before any is known."""
        allowed, weight = 1 - self.precision, relative_weight(self.seen, weight)
        if is_given:
            debt = self.debt[0] + weight * (is_wrong - allowed)
            self.debt[0] = min(max(debt, -_MOST_CREDIT), _MOST_DEBT + delay)
        fading = 1 - allowed / _MEMORY
        for place in range(_BINS):
            # The floor spares the slow arithmetic of numbers next to zero.
            self.examples[place] = max(fading * self.examples[place], 1e-30)
            self.errors[place] = max(fading * self.errors[place], 1e-60)
        self.examples[_bin_of(confidence)] += weight
        self.errors[_bin_of(confidence)] += weight * is_wrong


@kernel
def _bin_of(confidence: float) -> int:
    return int(min((confidence - _LOWEST) / _BIN_WIDTH, _BINS - 1)) if confidence > _LOWEST else 0


@struct
class TagRejectOption(RejectOption):
    """A tag's cut is a shared one, which the rare tags lead, and its own offset from that."""

    shift: Array = table(np.float64, 1)
    choices: Array = table(np.float32, "label")
    offsets: Array = table(np.float32, "label")
    silence: Array = table(np.int64, 1)

    @method
    def cut(self) -> float:
        return self.odds() + self.shift[0]

    @method
    def describe(self, note: Note, tags: Array, logits: Array, given: Array, seed: int) -> None:
        """Note those of an answer's tags that passed their cuts here, or a fair sample of them."""
        size = 0
        for place in range(len(tags)):
            tag = tags[(seed + place) % len(tags)]
            if size < LANES and self.is_chosen(tag, self.cut(), logits, given):
                note.labels[size], size = tag, size + 1
        for place in range(size, LANES):
            note.labels[place] = NEUTRAL

    @method
    def is_chosen(self, tag: int, cut: float, logits: Array, given: Array) -> bool:
        """Tags with a given cut take no part."""
        is_given = len(given) > 0 and given[tag] < math.inf
        return not is_given and logits[tag] > cut + self.offsets[tag]

    @method
    def pass_over_run(self) -> None:
        self.shift[0] += max(_RUN_SHIFT - self.shift[0], 0.0) / _RUN_MEMORY

    @method
    def learn_served(self, note: Note, relevance: Array, relevant: Array, weight: float) -> None:
        weight = relative_weight(self.seen, note.weigh(weight)) / (1 + note.delay / _HALVING_DELAY)
        for tag in note.labels:
            if relevance[tag] != UNKNOWN:
                self.note(tag, True, relevance[tag] == RELEVANT, weight)
        for tag in relevant:
            if not any_lane(load(note.labels, 0) == tag):
                self.note(tag, False, True, weight)

    @method
    def learn(
        self, relevance: Array, logits: Array, labels: int, given: Array, weight: float
    ) -> None:
        """From the logits of an example that is about to be learned. The arrays are padded."""
        cut, weight = self.cut(), relative_weight(self.seen, weight)
        for start in range(0, labels, LANES):
            passes = load(logits, start) > wide_splat(cut) + load(self.offsets, start)
            if any_lane(passes | (load(relevance, start) == RELEVANT)):
                for tag in range(start, min(start + LANES, labels)):
                    if relevance[tag] != UNKNOWN:
                        is_chosen = self.is_chosen(tag, cut, logits, given)
                        self.note(tag, is_chosen, relevance[tag] == RELEVANT, weight)

    @method
    def note(self, tag: int, is_chosen: bool, is_relevant: bool, weight: float) -> None:
        offset = float(self.offsets[tag])
        if is_chosen:
            excess = weight * (self.precision - is_relevant)
            shift = self.shift[0] + _SHARED_STEP * excess * _FEW / (_FEW + self.choices[tag])
            self.shift[0] = min(max(shift, -_FARTHEST), _FARTHEST)
            self.choices[tag] = min(self.choices[tag] + 1, _MOST_CHOICES)
            self.offsets[tag] = min(max(offset + _GAIN * excess, -_FARTHEST), _FARTHEST)
        elif is_relevant and offset > 0:
            self.offsets[tag] = offset * (1 - _FORGIVEN)
