"""What it is worth that a text has the words of a label's name.

The weights are shared by all labels, and follow Newton steps on the log loss. So names that mean
nothing come to count for nothing. They never count against their label: on examples that come
again, which the label's own weights have learned by heart, the steps would turn them negative.
"""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import LANES, load, total
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import Tables, table
from lpc_stream.encoding.row import Named
from lpc_stream.learners.linear import kalman

# A label is half new after so many examples.
_FEW_EXAMPLES = 3.0
# Words of this rarity, in nats, are worth a margin of 1. With less, a described class finds more of
# its own texts, and takes more of the others'.
_RARITY_PER_MARGIN = 6.5
# The weights' prior variance, and the share of it that each step adds back. With more of either,
# they follow sooner what names are worth, and are noisier.
_VARIANCE, _PROCESS_NOISE = 2.0, 1e-5
# In log-odds: the most that a label is taken to be behind.
_LARGEST_DEFICIT = 12.0


@struct
class NameEvidence(Tables):
    weights: Array = table(np.float64, LANES)
    covariance: Array = table(np.float64, LANES, LANES, identity=True)

    @method
    def boost(self, named: Named, place: int, examples: float, logit: float, slope: float) -> float:
        """The log-odds to add to a named label's own, which are also noted in `named`.

        A new label's own log-odds say little. So before any evidence, a full match undoes them.
        But a described class takes its texts from the others, so its words are worth what their
        rarity allows, and no more. `slope` is the log-odds of a margin of 1.
        """
        share, features = float(named.shares[place]), named.features[place]
        named.limits[place] = limit = slope * named.rarities[place] / _RARITY_PER_MARGIN
        full, part = 1.0 * (share >= 1), share * (share < 1)
        newness = 1 / (1 + examples / _FEW_EXAMPLES)
        deficit = min(max(-logit, 0.0), _LARGEST_DEFICIT) / 4
        for lane in range(0, LANES, LANES // 2):
            match = part if lane else full
            features[lane], features[lane + 1] = match, match * newness
            features[lane + 2], features[lane + 3] = match * deficit, match * newness * deficit
        prior = newness**4 * (limit if limit < math.inf else full * (4 * deficit + 0.5))
        learned = total(load(self.weights, 0) * load(features, 0))
        named.boosts[place] = min(max(prior + learned, 0.0), limit)
        return named.boosts[place]

    @method
    def learn(self, named: Named, place: int, truth: int, chance: float, weight: float) -> None:
        """After `boost` has filled the features of a named label. A boost at its bound stays."""
        if named.boosts[place] != (named.limits[place] if truth else 0.0):
            belief, inputs = (self.weights, self.covariance, _VARIANCE), named.features[place]
            kalman.newton_step(belief, inputs, named.direction, truth, chance, weight)
            kalman.add_noise(self.covariance, _PROCESS_NOISE)
