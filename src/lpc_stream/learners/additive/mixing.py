"""How a pair weighs its own margin and what the shared parts say of its two labels.

The weights follow Newton steps on the log loss, from what was said before the example was learned.
Pairs with the same earlier label share them. A pair's own weights never see the parts.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import LANES, load, store, total
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table, work
from lpc_stream.encoding.row import Row
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.learners.additive.frame import Frame
from lpc_stream.learners.base import CLASSES, RANKS
from lpc_stream.learners.linear import kalman, runs
from lpc_stream.learners.linear.calibration import rough_chance
from lpc_stream.learners.linear.pair_models import pair_index
from lpc_stream.learners.linear.second_order import SecondOrderPairs, make_identity
from lpc_stream.learners.parts import credit
from lpc_stream.learners.parts.shared import OWN_SIZE, SIZES, SharedParts

# What a new model's weights start at: with a scatter for each label, and with a pooled one. Sorted
# rows are no test, so the last three stay: for a sorted pair; for one whose long runs alternate;
# and for either under a diagonal covariance, whose own margin mostly tells which label came last.
_PRIORS = (
    np.array(
        [
            [-0.4, 0.2, 0.2, 0, 0.075, 0.2, 0, 0],
            [-0.6, 0.25, 0.25, 0, 0.25, 0.3, 0, 0],
            [0, 0, 0, 0, 0, 0.5, 0.3, 0],
            [0, 0.3, 0, 0, 0, 0.4, 0.3, 0],
            [-0.8, 0, 0, 0, 0, 1, 1, 0],
        ]
    )
    / SIZES
)
_SORTED, _IN_RUNS, _DIAGONAL = 2, 3, 4
# A step adds the first over the pair's examples to the weights' variances, within the other two.
# With less they would lag as the trees grow better; with more, probabilities would be noisier.
_PROCESS_NOISE, _LEAST_NOISE, _MOST_NOISE = 0.05, 3e-6, 2e-4
# Smaller errors are saved up, and taken in one step.
_LEAST_ERROR = 0.005


@struct
class MixedPairs(SecondOrderPairs):
    frame: Frame
    shared: SharedParts
    has_classes: bool
    history: Array = table(np.float32, "pair", 3)
    order: Array = table(np.float32, "pair", runs.NUMBERS)
    # By the earlier label: what has been added to the prior weights.
    mixes: Array = table(np.float64, "label", LANES)
    mix_covariances: Array = table(
        np.float64, "label", LANES, LANES, identity=True, for_learning=True
    )
    mix_errors: Array = table(np.float64, "label", 1, for_learning=True)
    # A step's inputs, and its direction.
    mix_work: Array = work(np.float64, 2, LANES)

    # Whether the shared parts start with some weight, in a new model.
    trusts_parts: ClassVar = True
    own_margin = SecondOrderPairs.margin

    @method
    def is_diagonal(self) -> bool:
        return False

    @method
    def margin(self, row: Row, first: int, second: int) -> float:
        return self.mixed(first, second, self.own_margin(row, first, second))

    @method
    def mixed(self, first: int, second: int, own: float) -> float:
        """A pair's margin, given that of its own weights."""
        if not self.shared.knows(first, second):
            return own
        inputs = self.shared.inputs_of(first, second, own)
        return own + total(self.mix_weights(first, second) * inputs)

    @method
    def mix_weights(self, first: int, second: int) -> Any:
        pair, prior = pair_index(first, second), self.shared.usual_prior()
        if runs.is_sorted(self.history[pair]):
            prior = _IN_RUNS if runs.has_alternated(self.order[pair]) else _SORTED
            prior = _DIAGONAL if self.is_diagonal() else prior
        weights = load(_PRIORS, (prior, 0)) * self.shared.trust[0]
        return weights + load(self.mixes, (min(first, second), 0)) if prior < _SORTED else weights

    @method
    def learn_mix(self, pair: Any, mixed: float, weight: float, examples: float) -> None:
        """`pair` is the winner, the loser and their own margin; `mixed` is the whole margin."""
        earlier, chance = min(pair[0], pair[1]), rough_chance(mixed)
        saved, covariance = self.mix_errors[earlier], self.mix_covariances[earlier]
        if 1 - chance < _LEAST_ERROR:
            saved[0] += weight * (1 - chance)
            if saved[0] < _LEAST_ERROR:
                return
            weight, saved[0] = saved[0] / max(1 - chance, 1e-9), 0
        store(self.mix_work, (0, 0), self.shared.inputs_of(pair[0], pair[1], pair[2]))
        belief = self.mixes[earlier], covariance, 1.0
        kalman.newton_step(belief, self.mix_work[0], self.mix_work[1], 1, chance, weight)
        kalman.add_noise(covariance, min(max(_PROCESS_NOISE / examples, _LEAST_NOISE), _MOST_NOISE))

    @method
    def distrust(self, earlier: int) -> None:
        """After a change: leave only the pairs' own margins."""
        prior = load(_PRIORS, (self.shared.usual_prior(), 0))
        store(self.mixes, (earlier, 0), prior * -self.shared.trust[0])
        make_identity(self.mix_covariances, earlier)

    @method
    def credit_shared(self, row: Row, job: credit.Crediting) -> None:
        """Turn the parts of the pair's own margin into those of the whole."""
        if self.shared.knows(job.first, job.second):
            factor = 1 + total(self.mix_weights(job.first, job.second) * load(OWN_SIZE, 0))
            for place in range(len(job.credits)):
                job.credits[place] *= factor
            credit.build_up(self, row, job)

    @method
    def weighed(self, row: Row, job: credit.Crediting) -> float:
        self.shared.prepare(row, self.labels)
        return self.mixed(job.first, job.second, 0.0)

    @method
    def finish(self, row: Row, weight: float) -> None:
        self.shared.learn(row, self.frame, weight)

    @method
    def has_room(self, entries: int, preferences: int) -> bool:
        has_parts = self.has_classes or self.shared.trees.has_ranks
        return not has_parts or self.shared.has_room(self.labels)

    def make_room(self, entries: int, preferences: int, max_bytes: int) -> bool:
        encoder = self._encoder
        moments = encoder.scaler.moments(encoder.dense_size)
        self.shared.make_room(self.labels, moments, self.trusts_parts and not self.frame.rows[0])
        return False

    def allow(self, parts_bytes: int) -> None:
        self.shared.allowance = parts_bytes

    def guard(self, entry: Callable[..., Any]) -> Callable[..., Any]:
        """So that compiling ahead covers the shared parts too."""
        self.shared.load_routines()
        return entry

    def set_kind(self, kind: int) -> None:
        self.has_classes, self.shared.trees.has_ranks = kind == CLASSES, kind == RANKS

    def attach(self, encoder: Encoder) -> None:
        self._encoder = encoder
