"""Choosing and ranking tags."""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.aggregation.merges import Merges
from lpc_stream.aggregation.qweighted import Tournament
from lpc_stream.aggregation.reranker import Shortlist
from lpc_stream.aggregation.thresholds import Thresholds
from lpc_stream.aggregation.voting import Voting
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import (
    LANES,
    any_lane,
    clip,
    load,
    near_exp,
    padded,
    store,
    where,
    wide_splat,
)
from lpc_stream.compiled.sorting import is_worse, sort_best
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.row import Named, Row
from lpc_stream.learners.base import LearnerState
from lpc_stream.preferences.tags import NEUTRAL

BY_NEUTRAL, BY_CARDINALITY, BY_TAG_CUT, BY_FIXED_CUT, BY_GIVEN_CUTS = range(5)
# In place of a number of tags to rank: those that the threshold chooses.
CHOSEN = -1
# Beyond it, a probability is within rounding of 0 or 1.
_LARGEST_LOGIT = 40.0


@struct
class TagBoard(Struct):
    """Scratch space: what is known of each label for the example at hand, the template included."""

    strengths: Array = array(np.float64)
    logits: Array = array(np.float64)
    chances: Array = array(np.float64)
    shortlist: Shortlist
    named: Named
    # While an example is learned: the logits before any correction, and a review's relevance;
    # whether it leaves new tags unknown; and whether the tags that it omits may be irrelevant.
    first_logits: Array = array(np.float64)
    reviewed: Array = array(np.int8)
    is_open: bool
    may_be_complete: bool

    def __init__(self, labels: int, named: Named) -> None:
        self.strengths, self.logits, self.chances, self.first_logits = np.zeros(
            (4, padded(labels + 1))
        )
        self.reviewed = np.zeros(len(self.logits), np.int8)
        self.shortlist, self.named = Shortlist(), named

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
    def find_chances(self, labels: int) -> None:
        for tag in range(0, labels, LANES):
            odds = near_exp(0 - clip(load(self.logits, tag), _LARGEST_LOGIT))
            store(self.chances, tag, 1 / (1 + odds))

    @method
    def list_chosen(
        self, tournament: Tournament, values: Array, cut: float, offsets: Array, given: Array
    ) -> int:
        """Put the candidates that pass their cuts in the ranking, and count them.

        A tag's cut is the given one, or where that is NaN, `cut` and its offset. Either array may
        be empty.
        """
        labels, count = tournament.labels, 0
        for start in range(0, tournament.size, LANES):
            stop = min(start + LANES, tournament.size)
            if labels[stop - 1] == stop - 1:
                cuts = wide_splat(cut) + load(offsets, start) if len(offsets) else wide_splat(cut)
                if len(given):
                    cuts = where(load(given, start) < math.inf, load(given, start), cuts)
                if not any_lane(load(values, start) > cuts):
                    continue
            for tag in labels[max(start, 1) : stop]:
                tag_cut = cut + offsets[tag] if len(offsets) else cut
                tournament.ranking[count] = tag
                count += values[tag] > (
                    given[tag] if len(given) and given[tag] < math.inf else tag_cut
                )
        return count

    @method
    def fill(self, tournament: Tournament, merges: Merges, count: int, least: int) -> int:
        """Add the most probable of the other tags to the ranking, until it has so many."""
        ranking = tournament.ranking
        while count < least:
            best = NEUTRAL
            for tag in tournament.labels[1 : tournament.size]:
                is_better = best == NEUTRAL or is_worse(self.logits, best, tag)
                if is_better and not merges.is_listed(ranking[:count], tag):
                    best = tag
            if best == NEUTRAL:
                break
            ranking[count], count = best, count + 1
        return count

    @method
    def select(
        self,
        threshold: int,
        voting: Voting,
        tournament: Tournament,
        learner: LearnerState,
        row: Row,
        top: int,
        listed: int,
    ) -> int:
        """Put the `top` best candidates, or those `listed` as chosen, in order, and count them.

        A vote of all pairs orders the tags, if the learner has them. Under the neutral threshold
        it also decides how many are chosen, and under cardinality which. The other thresholds are
        cuts on a tag's own probability, which no vote can change.
        """
        count, ranking, labels = listed, tournament.ranking, tournament.labels
        if top > 0:
            count = tournament.size - 1
            for place in range(count):
                ranking[place] = labels[place + 1]
        count = min(count, top) if top > 0 and learner.has_all_pairs() else count

        to_neutral = top == CHOSEN and threshold == BY_NEUTRAL
        by_vote = top > 0 or to_neutral or (top == CHOSEN and threshold == BY_CARDINALITY)
        if learner.has_all_pairs() and by_vote:
            most = tournament.size - 1 if to_neutral else count
            return tournament.rank_others(voting, learner, row, most, to_neutral)

        tournament.asked = 0
        for player in range(1, tournament.size if len(tournament.trace) else 0):
            tournament.note(learner, row, labels[player], NEUTRAL)
        tournament.asked = tournament.size - 1
        return sort_best(ranking[:count], top if top > 0 else count, self.logits)
