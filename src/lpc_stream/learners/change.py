"""Noticing that a model has gone wrong: a CUSUM on its own mistakes (Page, 1954).

It sums the log-likelihood ratio of a much higher error rate against the usual one.
"""

from __future__ import annotations

import math

from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.structs import Array

# What is kept for each model watched.
_EXAMPLES, _ERROR_RATE, _EVIDENCE = range(3)
NUMBERS = 3

# In examples: how far back the usual rate looks.
_MEMORY = 500.0
_LEAST_RATE, _GREATEST_RATE = 0.01, 0.5
# A model that is usually wrong has nothing to lose.
_HOPELESS = 0.6
_ALARM = 8.0
# The share of its weights that a model with one for each label lets go at an alarm.
LET_GO = 0.6


@kernel
def has_changed(watch: Array, is_wrong: bool) -> bool:
    """Count an example, and say whether it raises an alarm."""
    rate, evidence = watch[_ERROR_RATE], float(watch[_EVIDENCE])
    watch[_EXAMPLES] = examples = min(watch[_EXAMPLES] + 1, _MEMORY)
    watch[_ERROR_RATE] += (is_wrong - rate) / examples
    if rate > _HOPELESS or not (is_wrong or evidence):
        return False
    usual = min(max(rate, _LEAST_RATE), _GREATEST_RATE)
    raised = 1.5 * usual + 0.17
    evidence += math.log(raised / usual if is_wrong else (1 - raised) / (1 - usual))
    watch[_EVIDENCE] = evidence if 0 < evidence <= _ALARM else 0
    return evidence > _ALARM


@kernel
def let_go(weights: Array, variances: Array) -> None:
    """For a hinge learner, whose steps are too short to undo much. Alarms go on if need be."""
    for slot in range(len(weights)):
        weights[slot] *= 1 - LET_GO
        variances[slot] += LET_GO * (1 - variances[slot])
