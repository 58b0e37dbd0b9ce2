"""Telling a review of the model's own suggestions from a fair sample of the tags.

A review says much of the best tags and nothing of the rest. What is fitted to all tags must not
learn from it, or it would take the best for the usual. But where people add about as many tags as
the model expects to have missed, their reviews are complete examples.
"""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import LANES, any_lane, first_lanes, load, store, where
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import Tables, table
from lpc_stream.learners.linear.calibration import CERTAIN, rough_chance
from lpc_stream.preferences.tags import IRRELEVANT, RELEVANT, UNKNOWN

# Fading sums over partial examples: of the chosen tags and of those known, of the other tags and
# of those known to be irrelevant; of the examples, and of their relevant tags.
_CHOSEN, _CHOSEN_KNOWN, _OTHERS, _OTHERS_KNOWN, _EXAMPLES, _ACCEPTED = range(6)
_ADDED, _MISSED = range(2)
_FADING = 1 - 1 / 100
# An example that tells of this share of the tags is as good as complete. Among only a few
# tags a review often does, but just when many are relevant.
_MOST, _MANY = 0.75, 16
# A sample is fair if an unchosen tag is at least so likely to be known as a chosen one.
_FAIR = 0.4
# With only a few fair examples to go by, so many tags are taken to be relevant for each accepted.
_FEW_FAIR, _ASSUMED = 30.0, 1.25
# Reviews are complete while they add this share of the tags that seem missing. With less, patchy
# reviews would lower the probabilities; with more, complete ones would often fail by chance.
_ENOUGH_ADDED = 0.7
# In examples, how far back completeness is judged. Additions are few, but the calibration must be
# the slower to follow when they stop.
_MEMORY = 300
# The learner fills in reviews that accept this share of a complete example's tags. With less, it
# would learn more of the missed tags as irrelevant; with more, it would go short of negatives.
_ENOUGH_ACCEPTED = 0.8
# The steepening's step, which if longer would make it swing; its range; and the drop that each
# unit of it adds just below the cut.
_HOLDING_STEP, _FLATTEST, _STEEPEST, _DROP = 0.01, -0.5, 10.0, 0.5


@struct
class Reviews(Tables):
    count: Array = table(np.int64, 1)
    sums: Array = table(np.float64, 6)
    # Fading sums over the tags that were not suggested: of those added, and of the probabilities.
    additions: Array = table(np.float64, 2)
    # Of complete examples and of reviews: how many, and their mean number of relevant tags. It
    # follows from the targets alone, so each shard keeps it too.
    tally: Array = table(np.float64, 2, 2)
    # How much faster than they otherwise would the logits fall below the cut.
    steepening: Array = table(np.float64, 1)
    # Of the last review: the tags that passed the cut, and how many should be relevant.
    passed: int
    expected: float

    @method
    def count_relevant(self, relevance: Array, labels: int, is_open: bool) -> int:
        tally, relevant = self.tally[int(is_open)], 0
        for tag in range(labels):
            relevant += relevance[tag] == RELEVANT
        tally[0] = min(tally[0] + 1, _MEMORY)
        tally[1] += (relevant - tally[1]) / tally[0]
        return relevant

    @method
    def accept_enough(self) -> bool:
        return self.tally[1, 1] >= _ENOUGH_ACCEPTED * self.tally[0, 1]

    @method
    def is_partial(self, relevance: Array, logits: Array, labels: int, is_open: bool) -> bool:
        """`is_open` if it says nothing of new tags. One with a logit of −∞ is yet to come."""
        has_unknown = is_open
        for tag in range(LANES, labels, LANES):
            has_unknown |= any_lane((load(relevance, tag) < 0) & first_lanes(labels - tag))
        for tag in range(1, min(labels, LANES)):
            has_unknown |= relevance[tag] == UNKNOWN
        known = present = 0
        for tag in range(1, labels * has_unknown):
            known += relevance[tag] != UNKNOWN
            present += logits[tag] > -math.inf
        return known < _MOST * present or (is_open and present < _MANY)

    @method
    def is_review(self, relevance: Array, logits: Array, labels: int, cut: float) -> bool:
        """Count a partial example, given its final logits."""
        sums, self.passed, self.expected = self.sums, 0, 0.0
        for place in range(len(sums)):
            sums[place] *= _FADING
        others = others_known = 0
        for tag in range(1, labels):
            said, logit = relevance[tag], logits[tag]
            if logit > cut:
                self.passed += 1
                sums[_CHOSEN_KNOWN] += said != UNKNOWN
            elif logit > -math.inf:
                others, others_known = others + 1, others_known + (said == IRRELEVANT)
            if logit > -CERTAIN:
                self.expected += rough_chance(logit)
            if said == RELEVANT:
                sums[_ACCEPTED] += 1
        sums[_CHOSEN] += self.passed
        sums[_OTHERS] += others
        sums[_OTHERS_KNOWN] += others_known
        sums[_EXAMPLES] += 1
        of_chosen = (sums[_CHOSEN_KNOWN] + 1) / (sums[_CHOSEN] + 1)
        return sums[_OTHERS_KNOWN] <= _FAIR * of_chosen * sums[_OTHERS]

    @method
    def cardinality(self, fair_mean: float, fair_examples: float) -> float:
        accepted = self.sums[_ACCEPTED] / self.sums[_EXAMPLES]
        trust = fair_examples**2 / (fair_examples**2 + _FEW_FAIR**2)
        return trust * max(fair_mean, accepted) + (1 - trust) * _ASSUMED * accepted

    @method
    def steepen(self, logits: Array, labels: int, cut: float) -> None:
        """It changes no order, and nothing above the cut."""
        steepening = self.steepening[0]
        # Tags that are seldom suggested gather just below the cut.
        drop = _DROP * max(steepening, 0.0)
        for tag in range(0, labels if steepening else 0, LANES):
            lanes = load(logits, tag)
            below = (lanes < cut) & (lanes > -math.inf)
            store(logits, tag, where(below, lanes + steepening * (lanes - cut) - drop, lanes))

    @method
    def hold(self, cardinality: float, weight: float) -> None:
        """Nothing else checks the tags below the cut, so their probabilities keep to the count."""
        surplus = min((self.expected - cardinality) / max(cardinality, 1.0), 8.0)
        steepening = self.steepening[0] + weight * _HOLDING_STEP * surplus
        self.steepening[0] = min(max(steepening, _FLATTEST), _STEEPEST)

    @method
    def release(self) -> None:
        """At a fair example."""
        self.steepening[0] *= _FADING * (abs(self.steepening[0]) > 1e-6)

    @method
    def keep_reviewed(
        self, relevance: Array, logits: Array, labels: int, cut: float, kept: Array
    ) -> None:
        """Copy the relevance, less the tags that a person added: their rivals are not known."""
        lowest, additions = cut, self.additions
        for tag in range(1, labels):
            if relevance[tag] == IRRELEVANT:
                lowest = min(lowest, logits[tag])
        additions[_ADDED] *= 1 - 1 / _MEMORY
        additions[_MISSED] *= 1 - 1 / _MEMORY
        # Flattened logits show only the count that was assumed.
        flattening = 1 + min(self.steepening[0], 0.0)
        for tag in range(labels):
            kept[tag] = relevance[tag] if logits[tag] >= lowest else UNKNOWN
            if tag and logits[tag] < lowest:
                additions[_ADDED] += relevance[tag] == RELEVANT
                logit = cut + (logits[tag] - cut) / flattening
                if logit > -CERTAIN:
                    additions[_MISSED] += rough_chance(logit)

    @method
    def complete(self, relevance: Array, logits: Array, labels: int, kept: Array) -> bool:
        """If people add enough, copy the relevance with the unknown tags as irrelevant."""
        if self.additions[_ADDED] <= _ENOUGH_ADDED * self.additions[_MISSED]:
            return False
        for tag in range(1, labels):
            kept[tag] = max(relevance[tag], IRRELEVANT) if logits[tag] > -math.inf else UNKNOWN
        return True
