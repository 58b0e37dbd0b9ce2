"""The reranker: the few best tags of an example are compared with each other.

Each gets a correction to its logit, from how it stands among its rivals, by weights that all tags
share; and from which rivals they are, by weights of its own. Both follow Newton steps on the log
loss, as in a Kalman filter, and start at zero.
"""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import LANES, any_lane, load, splat, store, total
from lpc_stream.compiled.sorting import keep_best
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.compiled.tables import Tables, table
from lpc_stream.learners.linear import kalman
from lpc_stream.learners.linear.calibration import rough_chance, rough_exp
from lpc_stream.preferences.tags import UNKNOWN

_SHORTEST, _LONGEST = 12, 64
# A tag's own weights: for 1, for its logit, and for its rivals, who take turns at the other slots.
_SLOTS, _FIRST_SLOT = 32, 2
# Inputs are clipped here, or a few very sure tags would sway the weights.
_SURE = 8.0
# The weights' prior variance. With more they learn sooner, and are noisier.
_VARIANCE = 0.1
# What each example adds to the shared weights' variance. With none, they follow a swap later.
_PROCESS_NOISE = 1e-5
# The sizes of a tag's first two inputs. Stored weights depend on them.
_BIAS, _SLOPE = 0.5, 0.7


@struct
class Shortlist(Struct):
    """Scratch space: the tags, best first, and what their corrections came from."""

    size: int
    # The size of the last list that was chosen. Its tags stay.
    listed: int
    tags: Array = array(np.uint32)
    standings: Array = array(np.float32, 2)
    chances: Array = array(np.float32)
    # As the reranker left them.
    logits: Array = array(np.float64)
    # For a tag's weights: 1, its logit, and the sum of the rivals' chances in each other slot.
    tag_inputs: Array = array(np.float32)
    direction: Array = array(np.float64)
    # For `BaseRates`: which offset each tag took, and whether it is relevant.
    kinds: Array = array(np.int8)
    truths: Array = array(np.int8)

    def __init__(self) -> None:
        self.tags, self.chances = np.zeros(_LONGEST, np.uint32), np.zeros(_LONGEST, np.float32)
        self.standings = np.zeros((_LONGEST, LANES), np.float32)
        self.tag_inputs, self.direction = np.zeros(_SLOTS, np.float32), np.zeros(LANES)
        self.logits = np.zeros(_LONGEST)
        self.kinds, self.truths = np.zeros((2, _LONGEST), np.int8)

    @method
    def choose(self, logits: Array, labels: int, length: int) -> None:
        """Ties go to the earlier tag. The logits are padded."""
        tags, size, floor = self.tags, 0, math.inf
        # The worst of any so many tags is a floor, and an example's prediction has left the best.
        for tag in tags[:length]:
            floor = min(floor, logits[tag] if length <= self.listed and tag < labels else -math.inf)
        floor -= 1e-9 * (1 + abs(floor))
        for start in range(0, labels, LANES):
            if not any_lane(load(logits, start) > floor):
                continue
            for tag in range(max(start, 1), min(start + LANES, labels)):
                size, floor = keep_best(tags, size, length, floor, tag, logits)
        self.size = self.listed = size


@struct
class Reranker(Tables):
    shared_weights: Array = table(np.float64, LANES)
    # In units of the first variance, as are `variances`.
    covariance: Array = table(np.float64, LANES, LANES, identity=True)
    weights: Array = table(np.float32, "label", _SLOTS)
    variances: Array = table(np.float32, "label", _SLOTS, initial=1)
    # How often each tag was relevant; and its slot among others' rivals, which it gets then.
    counts: Array = table(np.float64, "label")
    slots: Array = table(np.uint8, "label")
    # The examples, and the slots given.
    totals: Array = table(np.int64, 2)

    @method
    def correct(self, shortlist: Shortlist, logits: Array, labels: int, cardinality: float) -> None:
        shortlist.choose(logits, labels, min(max(int(2 * cardinality), _SHORTEST), _LONGEST))
        size, tags, inputs = shortlist.size, shortlist.tags, shortlist.tag_inputs
        for slot in range(0, _SLOTS, LANES):
            store(inputs, slot, 0)
        mean = mass = 0.0
        for place in range(size):
            logit = _clipped(logits[tags[place]])
            shortlist.chances[place] = chance = 1 / (1 + rough_exp(-logit))
            inputs[self.slots[tags[place]] & (_SLOTS - 1)] += chance
            mean, mass = mean + logit / size, mass + chance
        best, second = _clipped(logits[tags[0]]), _clipped(logits[tags[min(1, max(size - 1, 0))]])
        for place in range(size):
            tag, standing = tags[place], shortlist.standings[place]
            logit, chance = _clipped(logits[tag]), shortlist.chances[place]
            standing[0], standing[1] = 1, logit / 2
            standing[2] = (logit - (best if place else second)) / 2
            standing[3], standing[4] = 2 / (place + 1), (logit - mean) / 2
            standing[5] = math.log(1 + mass - chance)
            standing[6] = math.log((self.counts[tag] + 1) / (self.totals[0] + 1)) / 2 + 1
            standing[7] = 2 * chance
            inputs[0], inputs[1] = _BIAS, _SLOPE * standing[1]
            sums = splat(0)
            for slot in range(0, _SLOTS, LANES):
                sums += load(self.weights, (tag, slot)) * load(inputs, slot)
            logits[tag] += total(sums) + total(load(self.shared_weights, 0) * load(standing, 0))
            shortlist.logits[place] = logits[tag]

    @method
    def learn(self, shortlist: Shortlist, relevance: Array, weight: float) -> None:
        """After `correct`."""
        for place in range(shortlist.size):
            tag = shortlist.tags[place]
            if relevance[tag] != UNKNOWN:
                chance = rough_chance(shortlist.logits[place])
                if abs(relevance[tag] - chance) > kalman.LEAST_ERROR:
                    self.step(shortlist, place, relevance[tag], chance, weight)
        kalman.add_noise(self.covariance, _PROCESS_NOISE)
        self.totals[0] += 1

    @method
    def count(self, tag: int) -> None:
        """It is relevant."""
        self.counts[tag] += 1
        if not self.slots[tag]:
            self.slots[tag] = _FIRST_SLOT + self.totals[1] % (_SLOTS - _FIRST_SLOT)
            self.totals[1] += 1

    @method
    def step(
        self, shortlist: Shortlist, place: int, truth: int, chance: float, weight: float
    ) -> None:
        tag, standing = shortlist.tags[place], shortlist.standings[place]
        inputs, direction = shortlist.tag_inputs, shortlist.direction
        inputs[1] = _SLOPE * standing[1]
        spreads = splat(0)
        for slot in range(0, _SLOTS, LANES):
            spreads += load(self.variances, (tag, slot)) * load(inputs, slot) * load(inputs, slot)
        shared = kalman.project(self.covariance, standing, 1.0, direction) * load(standing, 0)
        spread = _VARIANCE * (total(shared) + total(spreads))
        step, shrink = kalman.step_sizes(truth, chance, weight, spread)
        step, shrink = _VARIANCE * step, _VARIANCE * shrink
        kalman.step_shared(self.shared_weights, self.covariance, direction, step, shrink)
        for slot in range(0, _SLOTS, LANES):
            at, x = (tag, slot), load(inputs, slot)
            kalman.step_diagonal(self.weights, self.variances, at, x, step, shrink)


@kernel
def _clipped(logit: float) -> float:
    return min(max(logit, -_SURE), _SURE)
