"""Each tag's probability, and the cuts that choose tags by it, all learned online.

A tag's strength is the log-odds of its pair with the neutral label. Its probability is
1 / (1 + exp(−logit)), with logit = slope · strength + offset, and for the best few tags, the
correction of `Reranker`. `BaseRates` and the tag's name correct it last. Only tags whose relevance
is known teach anything here.
"""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np

from lpc_stream.aggregation.base_rates import BaseRates
from lpc_stream.aggregation.example_log import Log
from lpc_stream.aggregation.reranker import Reranker
from lpc_stream.aggregation.reviews import Reviews
from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import (
    LANES,
    any_lane,
    clip,
    first_lanes,
    load,
    store,
    total,
    where,
    wide_splat,
)
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import Tables, table
from lpc_stream.learners.linear import change
from lpc_stream.learners.linear.calibration import (
    CERTAIN,
    LONGEST_STEP,
    MEMORY,
    relative_weight,
    rough_chance,
    rough_exp,
)
from lpc_stream.learners.linear.name_evidence import NameEvidence
from lpc_stream.preferences.tags import IRRELEVANT, RELEVANT, UNKNOWN

_SHARED = np.dtype(
    [
        (field, np.float64)
        for field in (
            # These two come first, for `relative_weight`.
            "examples",
            "mean_weight",
            "log_slope",
            "offset",
            # The log loss's curvature in the slope and the offset.
            "by_slope",
            "by_both",
            "by_offset",
            "mean_relevant",
            "cut",
        )
    ]
)
# With more, the first examples move the calibration less.
_PRIOR_CURVATURE = 3.0
_LARGEST_LOG_SLOPE, _LARGEST_OFFSET = 60.0, 200.0
# The slope stops falling when the logits vary so little, unless it is what holds them far from 0.
_LEAST_DEVIATION, _LONG_LEVER = 0.25, 8.0
# The cut's step falls from the first to the least. Longer steps follow sooner, and are noisier.
_FIRST_CUT_STEP, _LEAST_CUT_STEP = 0.3, 0.005
# A tag's own cut starts as if this many of its decisions had had an F1 of one half.
_PRIOR_SIZE, _LARGEST_SIZE = 4.0, 1000.0


@struct
class Thresholds(Tables):
    reranker: Reranker
    base_rates: BaseRates
    names: NameEvidence
    reviews: Reviews
    shared: Array = table(_SHARED, 1)
    # The numerator (halved) and the denominator of each tag's F1, under its own cut.
    hits: Array = table(np.float32, "label", initial=_PRIOR_SIZE / 4)
    sizes: Array = table(np.float32, "label", initial=_PRIOR_SIZE)
    tag_cuts: Array = table(np.float32, "label", initial=-math.log(3))

    # On the best tag of each example.
    watch: Array = table(np.float32, change.NUMBERS)

    # A shard knows only its own tags' strengths. Given room here, it logs each example for
    # `replay` in place of learning from it.
    log: Log

    roles: ClassVar = ("reranker", "base_rates", "names", "reviews")

    def __init__(self) -> None:
        self.reranker, self.base_rates, self.names = Reranker(), BaseRates(), NameEvidence()
        self.reviews, self.log = Reviews(), Log(0, 0)

    @method
    def calibrate(self, strengths: Array, logits: Array) -> None:
        slope, offset = math.exp(self.shared[0].log_slope), self.shared[0].offset
        for tag in range(len(strengths)):
            logits[tag] = slope * strengths[tag] + offset

    @method
    def correct(self, board: Any, labels: int, compares: bool) -> None:
        """After `calibrate`: the reranker if it is wanted, the base rates, and the tags' names."""
        shortlist, logits, named = board.shortlist, board.logits, board.named
        shortlist.size = 0
        if compares:
            self.reranker.correct(shortlist, logits, labels, self.shared[0].mean_relevant)
        self.base_rates.correct(shortlist, logits, labels)
        for place in range(named.size):
            tag = named.labels[place]
            examples = self.reranker.counts[tag]
            logits[tag] += self.names.boost(named, place, examples, logits[tag], 1.0)
        self.reviews.steepen(logits, labels, self.shared[0].cut)

    @method
    def learn(
        self, board: Any, relevance: Array, labels: int, weight: float, compares: bool
    ) -> None:
        """After `calibrate`, and before the learner sees the example. The arrays are padded."""
        relevant = self.reviews.count_relevant(relevance, labels, board.is_open)
        if len(self.log.weights):
            self.log.append(board, relevance, labels, weight)
            return
        shared, logits, reviews = self.shared[0], board.logits, self.reviews
        weight = relative_weight(self.shared.view(np.float64), weight)
        for tag in range(0, labels, LANES):
            store(board.first_logits, tag, load(logits, tag))
        self.correct(board, labels, compares)
        if board.shortlist.size:
            weight *= self.belief(board.shortlist.tags[0], relevance, logits)
        is_review = reviews.is_partial(relevance, logits, labels, board.is_open)
        is_review = is_review and reviews.is_review(relevance, logits, labels, shared.cut)
        judged = board.reviewed if is_review else relevance
        if is_review:
            reviews.keep_reviewed(relevance, logits, labels, shared.cut, judged)
            if board.may_be_complete and reviews.complete(relevance, logits, labels, judged):
                is_review, relevance = False, judged
        if is_review:
            reviews.count[0] += 1
            self.hold_cardinality(weight)
        else:
            reviews.release()
            self.fit(relevance, board.first_logits, labels, weight)
        if compares:
            self.reranker.learn(board.shortlist, judged, weight)
        self.base_rates.learn(board, judged, self.reranker.counts, labels, weight)
        self.weigh_names(board, judged, weight)

        passed = 0
        for start in range(0, labels, LANES):
            # Of thousands of tags, few are relevant or pass a cut.
            lanes = load(logits, start)
            passes = (lanes > shared.cut) | (lanes > load(self.tag_cuts, start))
            if any_lane(passes | (load(relevance, start) == RELEVANT)):
                for tag in range(start, min(start + LANES, labels)):
                    passed += (relevance[tag] != UNKNOWN) & (logits[tag] > shared.cut)
                    if not is_review:
                        self.move_tag_cut(tag, relevance[tag], logits[tag], weight)
                    if relevance[tag] == RELEVANT:
                        self.reranker.count(tag)
        if not is_review:
            fair_examples = min(shared.examples - reviews.count[0], MEMORY)
            shared.mean_relevant += 1 / max(fair_examples, 1) * (relevant - shared.mean_relevant)
            self.move_cut(passed - relevant, weight)

    @method
    def belief(self, best: int, relevance: Array, logits: Array) -> float:
        """The chance that an example's tags are right. Mistakes at the usual rate count in full."""
        is_upset = relevance[best] == IRRELEVANT
        change.observe(self.watch, is_upset, change.TAG_ALARM)
        if not (is_upset and change.is_mature(self.watch) and change.is_unusual(self.watch)):
            return 1.0
        chance = max(rough_chance(-logits[best]), change.error_rate(self.watch))
        return 1 - change.set_aside(self.watch, chance, 0.5)

    @method
    def weigh_names(self, board: Any, relevance: Array, weight: float) -> None:
        named = board.named
        for place in range(named.size):
            tag = named.labels[place]
            if relevance[tag] != UNKNOWN:
                self.names.learn(
                    named, place, relevance[tag], rough_chance(board.logits[tag]), weight
                )

    @method
    def hold_cardinality(self, weight: float) -> None:
        """A review cannot say how many tags are relevant, so probabilities and cut keep to that."""
        shared, reviews = self.shared[0], self.reviews
        cardinality = reviews.cardinality(shared.mean_relevant, shared.examples - reviews.count[0])
        reviews.hold(cardinality, weight)
        before = shared.cut
        self.move_cut(reviews.passed - cardinality, weight)
        # A tag that is probably relevant is always worth suggesting.
        shared.cut = min(shared.cut, max(before, 0.0))

    @method
    def move_cut(self, surplus: float, weight: float) -> None:
        """Raise the cut when it passes too many tags, so that the surplus cannot add up."""
        shared = self.shared[0]
        surplus = _clip(surplus / max(shared.mean_relevant, 1.0), 8.0)
        shared.cut += (
            weight * surplus * max(_FIRST_CUT_STEP * shared.examples**-0.7, _LEAST_CUT_STEP)
        )

    @method
    def move_tag_cut(self, tag: int, relevance: int, logit: float, weight: float) -> None:
        """A tag's F1 is highest when it is chosen at probabilities above half that F1."""
        hits, sizes, cuts = self.hits, self.sizes, self.tag_cuts
        is_relevant, is_chosen = relevance == RELEVANT, logit > cuts[tag]
        if is_relevant or (is_chosen and relevance != UNKNOWN):
            fading = min(_LARGEST_SIZE / sizes[tag], 1.0)
            hits[tag] = max(fading * hits[tag] + weight * (is_relevant and is_chosen), 1e-3)
            sizes[tag] = fading * sizes[tag] + weight * (int(is_relevant) + int(is_chosen))
            cuts[tag] = math.log(hits[tag] / (sizes[tag] - hits[tag]))

    @method
    def fit(self, relevance: Array, logits: Array, labels: int, weight: float) -> None:
        """A Newton step on the log loss, in the offset and the slope."""
        shared = self.shared[0]
        slope_gradient = offset_gradient = by_slope = by_both = by_offset = wide_splat(0)
        for tag in range(0, labels, LANES):
            truth = load(relevance, tag)
            is_known = (truth > UNKNOWN) & first_lanes(labels - tag)
            logit = where(is_known, clip(load(logits, tag), CERTAIN), 0)
            probability = 1 / (1 + rough_exp(0 - logit))
            error = where(is_known, truth - probability, 0)
            curvature = where(is_known, probability * (1 - probability), 0)
            lever = logit - shared.offset
            slope_gradient += error * lever
            offset_gradient += error
            by_slope += curvature * lever * lever
            by_both += curvature * lever
            by_offset += curvature
        fading = 1 - 1 / MEMORY
        shared.by_slope = fading * shared.by_slope + weight * total(by_slope)
        shared.by_both = fading * shared.by_both + weight * total(by_both)
        shared.by_offset = fading * shared.by_offset + weight * total(by_offset)
        self.step(weight * total(slope_gradient), weight * total(offset_gradient))

    @method
    def step(self, slope_gradient: float, offset_gradient: float) -> None:
        """The slope's gradient and curvature are in units of the present slope."""
        shared = self.shared[0]
        by_slope, by_both, by_offset = shared.by_slope, shared.by_both, shared.by_offset
        # With thousands of tags, those that are relevant at first are mostly new, and so weak.
        # A slope that followed them down to 0 would leave the cuts nothing to tell tags apart by.
        is_flat = (
            by_slope * by_offset - by_both**2 < (_LEAST_DEVIATION * by_offset) ** 2
            and by_slope < _LONG_LEVER**2 * by_offset
        )
        by_slope += _PRIOR_CURVATURE * math.exp(2 * min(shared.log_slope, 0.0))
        by_offset += _PRIOR_CURVATURE
        growth = (by_offset * slope_gradient - by_both * offset_gradient) / (
            by_slope * by_offset - by_both**2
        )
        growth = min(max(growth, 0.0 if is_flat else -LONGEST_STEP), LONGEST_STEP)
        # The second term keeps the logits' mean where it was as the slope changes.
        offset_step = (
            _clip(offset_gradient / by_offset, LONGEST_STEP) - growth * by_both / by_offset
        )
        shared.offset = _clip(shared.offset + offset_step, _LARGEST_OFFSET)
        log_slope = shared.log_slope + math.log(1 + growth)
        if abs(log_slope) < _LARGEST_LOG_SLOPE:
            shared.log_slope = log_slope
            shared.by_slope *= (1 + growth) ** 2
            shared.by_both *= 1 + growth


@kernel
def _clip(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)
