"""Each tag's probability, and the cuts that choose tags by it, all learned online.

A tag's strength is the log-odds of its pair with the neutral label. Its probability is
1 / (1 + exp(−logit)), with logit = slope · strength + offset, and for the best few tags, the
correction of `Reranker`. `BaseRates` corrects it last. Only tags whose relevance is known teach
anything here.
"""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from lpc_stream.aggregation.base_rates import BaseRates
from lpc_stream.aggregation.reranker import Reranker, Shortlist
from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import (
    LANES,
    any_lane,
    clip,
    first_lanes,
    load,
    padded,
    total,
    where,
    wide_splat,
)
from lpc_stream.compiled.structs import Array, array, struct
from lpc_stream.compiled.tables import Tables, table
from lpc_stream.learners.calibration import CERTAIN, rough_exp
from lpc_stream.preferences.tags import RELEVANT, UNKNOWN

_SHARED = np.dtype(
    [
        (field, np.float64)
        for field in (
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
# In examples: how far back the calibration and the running means look.
_MEMORY = 500.0
_PRIOR_CURVATURE = 3.0
_LONGEST_STEP = 0.3
_LARGEST_LOG_SLOPE, _LARGEST_OFFSET = 60.0, 200.0
# The slope stops falling when the logits vary so little, unless it is what holds them far from 0.
_LEAST_DEVIATION, _LONG_LEVER = 0.25, 8.0
_FIRST_CUT_STEP, _LEAST_CUT_STEP = 0.3, 0.005
# A tag's own cut starts as if this many of its decisions had had an F1 of one half.
_PRIOR_SIZE, _LARGEST_SIZE = 4.0, 1000.0


@struct
class Thresholds(Tables):
    reranker: Reranker
    base_rates: BaseRates
    shared: Array = table(_SHARED, 1)
    # The numerator (halved) and the denominator of each tag's F1, under its own cut.
    hits: Array = table(np.float32, "label", initial=_PRIOR_SIZE / 4)
    sizes: Array = table(np.float32, "label", initial=_PRIOR_SIZE)
    tag_cuts: Array = table(np.float32, "label", initial=-math.log(3), key="own_cuts")

    # A shard knows only its own tags' strengths. Given room here, it logs each example for
    # `replay` in place of learning from it.
    logged: int
    logged_strengths: Array = array(np.float32, 2)
    logged_relevance: Array = array(np.int8, 2)
    logged_weights: Array = array(np.float64)

    roles: ClassVar = ("reranker", "base_rates")
    prefixes: ClassVar = {"reranker": "rivals."}

    def __init__(self) -> None:
        self.reranker, self.base_rates = Reranker(), BaseRates()

    def start_log(self, rows: int, labels: int) -> None:
        """For thresholds that have learned nothing, so that logits are strengths.

        A tag that is yet to come has no chance.
        """
        self.logged = 0
        self.logged_strengths = np.full((rows, labels), -np.inf, np.float32)
        self.logged_relevance = np.full((rows, padded(labels)), UNKNOWN, np.int8)
        self.logged_weights = np.zeros(rows)

    @method
    def calibrate(self, strengths: Array, logits: Array) -> None:
        slope, offset = math.exp(self.shared[0].log_slope), self.shared[0].offset
        for tag in range(len(strengths)):
            logits[tag] = slope * strengths[tag] + offset

    @method
    def compare(self, shortlist: Shortlist, logits: Array, labels: int, compares: bool) -> None:
        """After `calibrate`: the reranker, if it is wanted."""
        shortlist.size = 0
        if compares:
            self.reranker.correct(shortlist, logits, labels, self.shared[0].mean_relevant)

    @method
    def learn(
        self,
        board_relevance: Array,
        logits: Array,
        labels: int,
        weight: float,
        shortlist: Shortlist,
        compares: bool,
    ) -> None:
        """After `calibrate`, and before the learner sees the example. The arrays are padded."""
        relevance = board_relevance[:labels]
        if len(self.logged_weights):
            strengths, known = (
                self.logged_strengths[self.logged],
                self.logged_relevance[self.logged],
            )
            for tag in range(labels):
                strengths[tag], known[tag] = logits[tag], relevance[tag]
            self.logged_weights[self.logged] = weight
            self.logged += 1
            return
        shared = self.shared[0]
        shared.examples += 1
        share = 1 / min(shared.examples, _MEMORY)
        shared.mean_weight += share * (weight - shared.mean_weight)
        weight = min(weight / shared.mean_weight, 10.0) if shared.mean_weight > 0 else 1.0
        self.fit(board_relevance, logits, labels, weight)
        self.compare(shortlist, logits, labels, compares)
        if compares:
            self.reranker.learn(shortlist, relevance, logits, weight)
        self.base_rates.correct(shortlist, logits, labels)
        self.base_rates.learn(shortlist, board_relevance, logits, labels, weight)
        relevant = passed = 0
        for start in range(0, labels, LANES):
            # Of thousands of tags, few are relevant or pass a cut.
            lanes = load(logits, start)
            passes = (lanes > shared.cut) | (lanes > load(self.tag_cuts, start))
            if any_lane(passes | (load(board_relevance, start) == RELEVANT)):
                for tag in range(start, min(start + LANES, labels)):
                    relevant += relevance[tag] == RELEVANT
                    passed += (relevance[tag] != UNKNOWN) & (logits[tag] > shared.cut)
                    self.move_tag_cut(tag, relevance[tag], logits[tag], weight)
                    if compares and relevance[tag] == RELEVANT:
                        self.reranker.count(tag)
        self.move_cut(relevant, passed, weight, share)

    @method
    def move_cut(self, relevant: int, passed: int, weight: float, share: float) -> None:
        """Raise the cut when it passes too many tags, so that the surplus cannot add up."""
        shared = self.shared[0]
        shared.mean_relevant += share * (relevant - shared.mean_relevant)
        surplus = _clip((passed - relevant) / max(shared.mean_relevant, 1.0), 8.0)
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
        slope_pull = offset_pull = by_slope = by_both = by_offset = wide_splat(0)
        for tag in range(0, labels, LANES):
            truth = load(relevance, tag)
            is_known = (truth > UNKNOWN) & first_lanes(labels - tag)
            logit = where(is_known, clip(load(logits, tag), CERTAIN), 0)
            probability = 1 / (1 + rough_exp(0 - logit))
            error = where(is_known, truth - probability, 0)
            curvature = where(is_known, probability * (1 - probability), 0)
            lever = logit - shared.offset
            slope_pull += error * lever
            offset_pull += error
            by_slope += curvature * lever * lever
            by_both += curvature * lever
            by_offset += curvature
        fading = 1 - 1 / _MEMORY
        shared.by_slope = fading * shared.by_slope + weight * total(by_slope)
        shared.by_both = fading * shared.by_both + weight * total(by_both)
        shared.by_offset = fading * shared.by_offset + weight * total(by_offset)
        self.step(weight * total(slope_pull), weight * total(offset_pull))

    @method
    def step(self, slope_pull: float, offset_pull: float) -> None:
        """The slope's pull and curvature are in units of the present slope."""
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
        change = (by_offset * slope_pull - by_both * offset_pull) / (
            by_slope * by_offset - by_both**2
        )
        change = min(max(change, 0.0 if is_flat else -_LONGEST_STEP), _LONGEST_STEP)
        # The second term keeps the logits' mean where it was as the slope changes.
        offset_step = _clip(offset_pull / by_offset, _LONGEST_STEP) - change * by_both / by_offset
        shared.offset = _clip(shared.offset + offset_step, _LARGEST_OFFSET)
        log_slope = shared.log_slope + math.log(1 + change)
        if abs(log_slope) < _LARGEST_LOG_SLOPE:
            shared.log_slope = log_slope
            shared.by_slope *= (1 + change) ** 2
            shared.by_both *= 1 + change


@kernel
def _clip(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)
