"""A pair as a logistic filter: its margin is a log-odds, and it knows how sure each weight is.

The margin has three parts: the dense block's line, the curves and the sparse features. Each has a
learned gain, which finds how far that part can be trusted for this pair.

Among many classes a pair has too few examples to find its gains, and coupling adds up the errors of
all pairs. So those with the same earlier label also share a slope. One shard trains them all.

A sorted pair learns by least squares. Once mixed, it counts examples deep in a run for less.
"""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import LANES, load, splat, total
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table
from lpc_stream.encoding.labels import MAX_WEIGHT
from lpc_stream.encoding.row import Row
from lpc_stream.learners.additive.curves import Lines
from lpc_stream.learners.additive.frame import Frame
from lpc_stream.learners.additive.mixing import MixedPairs
from lpc_stream.learners.linear import change, runs
from lpc_stream.learners.linear.calibration import (
    CERTAIN,
    LONGEST_STEP,
    calibrate_pair,
    chance_of,
    rough_exp,
)
from lpc_stream.learners.linear.kalman import LEAST_ERROR
from lpc_stream.learners.linear.pair_models import pair_index
from lpc_stream.learners.linear.runs import EXAMPLES, MIXED, RUN, SAVED
from lpc_stream.learners.linear.second_order import (
    damping,
    diagonal_spread,
    diagonal_step,
    remaining,
)
from lpc_stream.learners.parts import credit
from lpc_stream.learners.parts.shared import SharedParts
from lpc_stream.preferences.pairs import PreferencePairs
from lpc_stream.preferences.rankings import pair_share

# The prior deviation of the sparse weights.
SPARSE = 3.0
LINE, CURVES, TERMS = range(3)
# The prior variances of the gains' logarithms. With more, they adapt sooner and are noisier; the
# line's would then follow labels that come late.
_GAIN_VARIANCES = 0.05, 0.2, 0.2
# Curves start once the knots mean something, and come in over a pair's first examples. Sooner, they
# would fit the wrong labels and the repeats of a small table.
_FIRST_CURVED_ROW, _FADE = 32, 40.0
_LEAST_GAIN, _GREATEST_GAIN = 1e-3, 1e3
# The bound on one pair's gradient in a shared slope is the first, plus the second over the number
# of rivals. A stray example loses to many classes at once, and would flatten the slope; but among
# few classes, a tight bound would leave a rare one too improbable.
_TIGHTEST_BOUND, _WIDENING = 2.2, 6.0
# Least squares aims at this margin, with this noise, so that its margins are roughly log-odds.
_TARGET, _NOISE = 3.0, 3.0
# In a run it steps on every second row after so many, every third after twice as many, and so on.
# Among mixed labels the template's pairs thin sooner: a new label then starts a little worse.
_THINNING, _SPARE_THINNING = 256, 32
# The knots see every row, after so many one in two, and so on up to one in four. With fewer rows,
# they would be slower to follow values that leave their range.
_SETTLING, _MOST_THINNED = 128, 4
# Its multiples pick rows evenly, and fall in step with no cycle of the stream.
_GOLDEN = (math.sqrt(5) - 1) / 2
# Among runs, curves learn from the first so many rows of each, at this share of their variance.
# With more they would fit the latest run.
_CURVED_RUN, _RUN_SHARE = 48, 0.01
# No move of the frame takes a weight past this.
_LARGEST_WEIGHT = 1e4


@kernel
def logistic_step(margin: float, spread: float, weight: float) -> tuple[float, float]:
    """Solve g = weight · σ(−margin − g · spread), the gradient at the mode. Also the noise."""
    odds = math.exp(min(margin, 40.0))
    low, high = 0.0, weight / (1 + odds)
    if high * spread > 1:
        high = min(high, max(math.log(weight * spread) - margin, 1.0) / spread)
    gradient = high / (1 + 0.5 * high * spread) if high * spread < 0.5 else high
    for _ in range(40):
        miss = 1 / (1 + math.exp(min(margin + gradient * spread, 40.0)))
        excess = gradient - weight * miss
        if abs(excess) <= 1e-3 * gradient:
            break
        low, high = (low, gradient) if excess > 0 else (gradient, high)
        gradient -= excess / (1 + weight * miss * (1 - miss) * spread)
        if not low < gradient < high:
            gradient = (low + high) / 2
    return gradient, 1 / max(gradient * (1 - gradient / weight), 1e-30)


@struct
class LogisticFilter(MixedPairs):
    """A subclass adds the dense block's covariance, and the field `curves`."""

    watch: Array = table(np.float32, "pair", change.NUMBERS, for_learning=True)
    gains: Array = table(np.float32, "pair", 3, initial=1)
    gain_variances: Array = table(np.float32, "pair", 3, initial=1, for_learning=True)
    slopes: Array = table(np.float32, "label", initial=1)
    evidence: Array = table(np.float32, "label", initial=3, for_learning=True)

    roles: ClassVar = ("frame", "curves", "shared")
    prior_weights: ClassVar = (0.7,)

    def __init__(self, frame: Frame, curves: Lines) -> None:
        self.frame, self.curves, self.shared = frame, curves, SharedParts()

    @method
    def is_slow(self) -> bool:
        return True

    @method
    def prepare(self, row: Row) -> None:
        self.is_borrowing = False
        self.frame.scale(row)
        self.curves.locate(row, self.frame.moments)
        self.shared.prepare(row, self.labels)

    @method
    def parts(self, row: Row, pair: int) -> tuple[float, float, float]:
        x, line, terms = self.frame.dense, splat(0.0), self.given_terms(pair)
        for slot in range(0, row.dense_size, LANES):
            line += load(self.dense_weights, (pair, slot)) * load(x, slot)
        for entry in range(self.entries_of(row)):
            terms += self.sparse_weights[row.slots[entry], pair] * row.sparse[entry]
        gains = self.gains[pair]
        return (
            float(gains[LINE]) * total(line),
            float(gains[CURVES]) * self.curves.height(pair),
            SPARSE * gains[TERMS] * terms,
        )

    @method
    def entries_of(self, row: Row) -> int:
        """How many of a row's sparse entries it has weights for."""
        return row.sparse_size

    @method
    def given_terms(self, pair: int) -> float:
        """What another model makes of the other entries."""
        return 0.0

    @method
    def pair_margin(self, row: Row, pair: int) -> float:
        line, curves, terms = self.parts(row, pair)
        return line + curves + terms

    @method
    def slope(self, first: int, second: int) -> float:
        return self.slopes[min(first, second)]

    @method
    def member_slope(self, first: int, second: int) -> float:
        return 0.5

    @method
    def overrules(self, first: int, second: int) -> bool:
        pair = pair_index(first, second)
        return runs.is_sorted(self.history[pair]) and not runs.has_alternated(self.order[pair])

    @method
    def begin(self, row: Row) -> None:
        frame = self.frame
        frame.rows[0] += 1
        if row.has_moments:
            for slot in range(1, row.dense_size):
                if frame.follow(row, slot):
                    self.follow_frame(slot)
            frame.scale(row)
        frame.list_filled()
        period = min(1 + frame.rows[0] // _SETTLING, _MOST_THINNED)
        if frame.rows[0] * _GOLDEN % 1 * period < 1:
            self.curves.observe(row, frame.moments, self, float(period))
        self.shared.begin()

    @method
    def follow_frame(self, slot: int) -> None:
        stretch, shift, pair = self.frame.stretch, self.frame.shift, 0
        for later in range(self.labels + 1):
            for earlier in range(later):
                if self.owns(earlier):
                    weights = self.dense_weights[pair]
                    weights[0] += shift * weights[slot]
                    moved = stretch * weights[slot] if stretch == stretch else 0.0
                    weights[slot] = min(max(moved, -_LARGEST_WEIGHT), _LARGEST_WEIGHT)
                    self.move_covariance(pair, slot, stretch, shift)
                pair += 1

    @method
    def learn(self, row: Row, preferences: PreferencePairs, weight: float) -> None:
        # To lose a draw, or to a label that only may be right, is no mistake.
        weight, is_certain = min(weight, MAX_WEIGHT), preferences.share > 0.5
        self.shared.note(preferences, self.labels)
        for index in range(preferences.size):
            winner, loser = preferences.winners[index], preferences.losers[index]
            if self.owns(min(winner, loser)):
                self.learn_outcome(row, winner, loser, weight, is_certain)

    @method
    def learn_outcome(
        self, row: Row, winner: int, loser: int, weight: float, is_certain: bool
    ) -> None:
        pair, sign = pair_index(winner, loser), 1.0 if winner < loser else -1.0
        history, order = self.history[pair], self.order[pair]
        is_template = max(winner, loser) == self.labels
        if runs.count(history, order, sign, is_template):
            self.reset_variances(pair)
        self.pair_counts[pair] += weight
        is_sorted = runs.is_sorted(history)
        if is_sorted:
            # A long run says much the same again and again.
            history[SAVED] += 1
            is_spare = is_template and self.labels > 1 and row.surprise < runs.UNFAIR_SURPRISE
            if history[SAVED] <= abs(history[RUN]) // (_SPARE_THINNING if is_spare else _THINNING):
                return
            weight, history[SAVED] = weight * history[SAVED], 0
        line, curves, terms = self.parts(row, pair)
        margin = sign * (line + curves + terms)
        if not math.isfinite(margin):
            return
        if not is_sorted:
            # A row that has just been learned is no test of the model.
            is_test = is_certain and not row.is_repeat
            if is_test:
                # The mistakes of one run, such as a day of delays, are one event and no change.
                mistake = runs.novelty(order) if margin <= 0 else 0.0
                found = change.observe(self.watch[pair], mistake, change.PAIR_ALARM, row.number)
                if found != change.STEADY:
                    self.follow_change(pair, found)
                if found == change.CHANGED:
                    self.distrust(min(winner, loser))
            earlier, mixed = min(winner, loser), self.mixed(winner, loser, margin)
            is_fair = is_test and (self.has_classes or row.surprise < runs.UNFAIR_SURPRISE)
            if is_fair and self.shared.knows(winner, loser) and history[RUN] == MIXED:
                told, share = (winner, loser, margin), runs.novelty(order)
                share *= 1.0 if self.has_classes else pair_share(self.labels)
                self.learn_mix(told, mixed, weight * share, history[EXAMPLES])
            # Small gradients are saved up and taken in one step, which spares a third of the time.
            gradient = weight / (1 + rough_exp(min(max(margin, -CERTAIN), 2 * CERTAIN)))
            if gradient < LEAST_ERROR * min(weight, 1):
                history[SAVED] += gradient
                if history[SAVED] < LEAST_ERROR:
                    return
                history[SAVED] -= LEAST_ERROR
                weight *= LEAST_ERROR / gradient
            # A ranked label also keeps winning by its merit, so its runs repeat less.
            weight *= runs.novelty(order) if self.has_classes else math.sqrt(runs.novelty(order))
            if self.has_classes and self.labels > 2 and is_test and history[RUN] == MIXED:
                bound = _TIGHTEST_BOUND + _WIDENING / (self.labels - 2)
                calibrate_pair(self.slopes, self.evidence, earlier, mixed, weight, bound)
        self.step(row, pair, sign, (sign * line, sign * curves, sign * terms), weight)

    @method
    def follow_change(self, pair: int, found: int) -> None:
        self.follow_dense(pair, found)
        self.curves.follow_change(pair, found)
        change.follow(found, self.sparse_weights[:, pair], self.sparse_variances[:, pair])
        for part, variance in enumerate(self.gain_variances[pair]):
            # Until a change was noticed, the gains could only answer it by falling.
            self.gains[pair, part] = 1 if found == change.CHANGED else self.gains[pair, part]
            self.gain_variances[pair, part] = change.inflated(found, variance)

    @method
    def step(self, row: Row, pair: int, sign: float, parts: Any, weight: float) -> None:
        """While sorted, by least squares, whose result does not depend on the order."""
        gains, gain_variances = self.gains[pair], self.gain_variances[pair]
        line, curves, terms = float(gains[LINE]), float(gains[CURVES]), SPARSE * gains[TERMS]
        history, order = self.history[pair], self.order[pair]
        is_sorted, curved = runs.is_sorted(history), history[EXAMPLES] / (history[EXAMPLES] + _FADE)
        curved *= self.frame.rows[0] > _FIRST_CURVED_ROW
        if is_sorted:
            curved *= _RUN_SHARE * (runs.has_alternated(order) and abs(history[RUN]) <= _CURVED_RUN)
        variances, values = self.sparse_variances[:, pair], row.sparse[: self.entries_of(row)]
        rest = diagonal_spread(variances, row.slots, values) * (terms * terms)
        if curved:
            rest += curved * curves * curves * self.curves.spread(pair)
        learned_gains = len(parts) if history[RUN] == MIXED and not row.is_repeat else 0
        for part in range(learned_gains):
            rest += _GAIN_VARIANCES[part] * gain_variances[part] * parts[part] ** 2
        spread = line * line * self.dense_spread(self.frame, pair) + rest
        margin = parts[LINE] + parts[CURVES] + parts[TERMS]
        aside = 0.0
        if margin < 0 and not is_sorted and change.is_mature(self.watch[pair]):
            aside = change.set_aside(self.watch[pair], chance_of(margin), runs.share(order))
        if is_sorted:
            noise = damping(_NOISE, weight)
            gradient = (_TARGET - margin) / (spread + noise)
        else:
            gradient, noise = logistic_step(margin, spread, weight * (1 - aside))
        beta, step = 1 / (spread + noise), sign * gradient
        if not math.isfinite(step * beta):
            return

        self.step_dense(self.frame, pair, step * line, beta * line * line, (rest + noise) / line**2)
        if curved:
            self.curves.step(pair, step * curved * curves, beta * curved * curves * curves)
        weights = self.sparse_weights[:, pair]
        diagonal_step(weights, variances, row.slots, values, step * terms, beta * terms * terms)
        # The gains learn from a label that was set aside, as probabilities must allow for noise.
        gradient += aside * weight / runs.length(order)
        for part in range(learned_gains):
            direction = _GAIN_VARIANCES[part] * gain_variances[part] * parts[part]
            move = min(max(gradient * direction, -LONGEST_STEP), LONGEST_STEP)
            factor = 1 + move * (1 + move / 2)
            gains[part] = min(max(gains[part] * factor, _LEAST_GAIN), _GREATEST_GAIN)
            gain_variances[part] *= remaining(beta * direction * parts[part])

    def for_shard(self, shard: int, shards: int) -> Any:
        """Every shard follows all that pairs share, and only the first in the model's tables."""
        twin = super().for_shard(shard, shards)
        if shard:
            twin.frame = self.frame.for_thread(shares_tables=False)
            twin.shared = self.shared.for_thread(shares_tables=False)
            for role, member in zip(self.curves.roles, self.curves.members, strict=True):
                setattr(twin.curves, role, member.for_thread(shares_tables=False))
        return twin

    def row_sizes(self) -> Array:
        """What the dense weights must be multiplied by to apply to a scaled row."""
        encoder = self._encoder
        return self.frame.relative_sizes(encoder.scaler.moments(encoder.dense_size))

    def linear_gains(self) -> tuple[Array, Array]:
        """What each pair's dense and sparse weights are multiplied by."""
        return self.gains[:, LINE], SPARSE * self.gains[:, TERMS]

    @method
    def write_credits(self, row: Row, job: credit.Crediting) -> None:
        pair, parts, x = pair_index(job.first, job.second), job.credits, self.frame.dense
        sign, gains = 1.0 if job.first < job.second else -1.0, self.gains[pair]
        for slot in range(row.dense_size):
            parts[slot] = sign * gains[LINE] * self.dense_weights[pair, slot] * x[slot]
        self.curves.add_heights(pair, sign * gains[CURVES], parts)
        for entry in range(self.entries_of(row)):
            weight = SPARSE * gains[TERMS] * self.sparse_weights[row.slots[entry], pair]
            parts[row.dense_size + entry] = sign * weight * row.sparse[entry]
        self.credit_shared(row, job)

    def parts_of(self, row: Row, first: int, second: int, terms: Any = None) -> Array:
        """`terms` are the sparse entries' parts of its own margin, if another model has them."""
        job = credit.Crediting(self._encoder.scaler, row, first, second)
        if terms is not None:
            job.credits[row.dense_size :] = terms
        return job.run(self, row)
