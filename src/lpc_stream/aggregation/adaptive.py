"""Adaptive voting: each pair's word counts by how reliable it has been.

With r the pair's preference, p = 1 / (1 + exp(α(1 − 2r))), and a label loses −log p. Each pair
fits its own α to its errors, by the steps that calibrate a slope.
"""

from __future__ import annotations

import math

from lpc_stream.aggregation.voting import VOTE, logit_of
from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.row import Row
from lpc_stream.learners.base import LearnerState
from lpc_stream.learners.linear.calibration import CERTAIN, calibrate_pair
from lpc_stream.learners.linear.pair_models import pair_index
from lpc_stream.preferences.pairs import PreferencePairs

# With this α, p and r rise alike where a pair is unsure.
FIRST_RELIABILITY = 2.0


@kernel
def adaptive_losses(reliability: float, logit: float) -> tuple[int, int]:
    """The losses of the label that the logit speaks of, and of the other."""
    # 2r − 1 = tanh(logit / 2)
    strength = min(reliability * math.tanh(abs(logit) / 2), CERTAIN)
    if not strength >= 0:
        strength = 0.0
    small = int(VOTE * math.log1p(math.exp(-strength)))
    large = small + int(VOTE * strength)
    return (small, large) if logit > 0 else (large, small)


@kernel
def learn_reliability(
    reliabilities: Array,
    evidence: Array,
    learner: LearnerState,
    row: Row,
    preferences: PreferencePairs,
    weight: float,
) -> None:
    """From the pairs' answers before they learn the example."""
    for index in range(preferences.size):
        winner, loser = preferences.winners[index], preferences.losers[index]
        said = math.tanh(logit_of(learner, row, winner, loser) / 2)
        pair = pair_index(winner, loser)
        calibrate_pair(reliabilities, evidence, pair, said, weight)
