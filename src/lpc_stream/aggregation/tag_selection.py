"""Choosing and ranking tags."""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.aggregation.qweighted import Tournament
from lpc_stream.aggregation.thresholds import Thresholds
from lpc_stream.aggregation.voting import Voting
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import padded
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.row import Row
from lpc_stream.learners.base import LearnerState
from lpc_stream.preferences.tags import NEUTRAL

BY_NEUTRAL, BY_CARDINALITY, BY_OWN_CUT, BY_FIXED_CUT = range(4)
# In place of a number of tags to rank: those that the threshold chooses.
CHOSEN = -1


@struct
class TagRules(Struct):
    threshold: int
    fixed_cut: float


@struct
class TagBoard(Struct):
    """Scratch space: what is known of each label for the example at hand, the spare included."""

    strengths: Array = array(np.float64)
    logits: Array = array(np.float64)

    def __init__(self, labels: int) -> None:
        self.strengths = np.zeros(labels + 1)
        self.logits = np.zeros(padded(labels + 1))

    @method
    def score(self, thresholds: Thresholds, learner: LearnerState, row: Row) -> None:
        """Ask each tag's pair with the neutral label."""
        count, strengths = learner.labels + 1, self.strengths
        strengths[NEUTRAL] = 0
        learner.focus(row, NEUTRAL)
        for tag in range(1, count):
            strength = float(learner.margin(row, tag, NEUTRAL)) * learner.slope(tag, NEUTRAL)
            strengths[tag] = strength if math.isfinite(strength) else 0.0
        thresholds.calibrate(strengths[:count], self.logits)

    @method
    def passes(self, rules: TagRules, thresholds: Thresholds, tag: int) -> bool:
        if rules.threshold == BY_NEUTRAL:
            return self.strengths[tag] > 0
        if rules.threshold == BY_CARDINALITY:
            return self.logits[tag] > thresholds.shared[0].cut
        if rules.threshold == BY_OWN_CUT:
            return self.logits[tag] > thresholds.own_cuts[tag]
        return self.logits[tag] > rules.fixed_cut

    @method
    def select(
        self,
        rules: TagRules,
        voting: Voting,
        thresholds: Thresholds,
        tournament: Tournament,
        learner: LearnerState,
        row: Row,
        top: int,
    ) -> int:
        """Put the `top` best seated tags in the tournament's ranking, and count them.

        A vote of all pairs orders the tags, if the learner has them. Under the neutral threshold
        it also decides how many are chosen, and under cardinality which. The other thresholds are
        cuts on a tag's own probability, which no vote can change.
        """
        count, ranking, labels = 0, tournament.ranking, tournament.labels
        for player in range(1, tournament.size):
            if top > 0 or (top == CHOSEN and self.passes(rules, thresholds, labels[player])):
                ranking[count] = labels[player]
                count += 1
        count = min(count, top) if top > 0 and learner.has_all_pairs() else count

        to_neutral = top == CHOSEN and rules.threshold == BY_NEUTRAL
        by_vote = top > 0 or to_neutral or (top == CHOSEN and rules.threshold == BY_CARDINALITY)
        if learner.has_all_pairs() and by_vote:
            most = tournament.size - 1 if to_neutral else count
            return tournament.rank_others(voting, learner, row, most, to_neutral)

        tournament.asked = 0
        for player in range(1, tournament.size):
            tournament.note(learner, row, labels[player], NEUTRAL)
        return self.sort_best(ranking[:count], top if top > 0 else count)

    @method
    def sort_best(self, tags: Array, top: int) -> int:
        """Bring the strongest few to the front, in order. Ties keep theirs."""
        strengths, kept = self.strengths, 0
        for index in range(len(tags)):
            tag = tags[index]
            if kept < top or strengths[tag] > strengths[tags[top - 1]]:
                place = min(kept, top - 1)
                while place > 0 and strengths[tags[place - 1]] < strengths[tag]:
                    tags[place] = tags[place - 1]
                    place -= 1
                tags[place] = tag
                kept = min(kept + 1, top)
        return kept
