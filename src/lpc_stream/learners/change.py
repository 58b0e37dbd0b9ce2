"""Noticing that a model has gone wrong: a CUSUM on its own mistakes (Page, 1954).

It sums the log-likelihood ratio of a much higher error rate against the usual one.
"""

from __future__ import annotations

import math

from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.structs import Array
from lpc_stream.learners.calibration import chance_of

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
# For a model that knows its own doubt: the odds of a mistake that it tests for, over the usual.
_RAISED_ODDS, _LEAST_DOUBT = 8.0, 0.03
_SHIFT_ALARM, _CHANGE_ALARM = 6.0, 12.0
STEADY, SHIFTED, CHANGED = range(3)


@kernel
def _is_watched(watch: Array, is_wrong: bool) -> bool:
    """Count an example, and say whether it can move the evidence."""
    rate = watch[_ERROR_RATE]
    watch[_EXAMPLES] = examples = min(watch[_EXAMPLES] + 1, _MEMORY)
    watch[_ERROR_RATE] += (is_wrong - rate) / examples
    return rate <= _HOPELESS and (is_wrong or watch[_EVIDENCE] > 0)


@kernel
def has_changed(watch: Array, is_wrong: bool) -> bool:
    """Count an example, and say whether it raises an alarm."""
    usual = min(max(watch[_ERROR_RATE], _LEAST_RATE), _GREATEST_RATE)
    if not _is_watched(watch, is_wrong):
        return False
    raised = 1.5 * usual + 0.17
    ratio = raised / usual if is_wrong else (1 - raised) / (1 - usual)
    evidence = float(watch[_EVIDENCE]) + math.log(ratio)
    watch[_EVIDENCE] = evidence if 0 < evidence <= _ALARM else 0
    return evidence > _ALARM


@kernel
def kind_of_change(watch: Array, log_odds: float) -> int:
    """Count an example, from the log-odds that its true label had.

    A mistake that the model half expected says little. Most bursts of others come of a passing
    shift in how common the labels are, so only one that goes on is taken for a change.
    """
    rate, before = watch[_ERROR_RATE], float(watch[_EVIDENCE])
    if not _is_watched(watch, log_odds <= 0):
        return STEADY
    # But a model that has lost its bearings expects mistakes everywhere.
    doubt = min(chance_of(-abs(log_odds)), 2 * rate)
    usual = min(max(rate, doubt, _LEAST_DOUBT), _GREATEST_RATE)
    ratio = (_RAISED_ODDS if log_odds <= 0 else 1.0) / (1 + (_RAISED_ODDS - 1) * usual)
    evidence = before + math.log(ratio)
    watch[_EVIDENCE] = evidence if 0 < evidence <= _CHANGE_ALARM else 0
    if evidence > _CHANGE_ALARM:
        return CHANGED
    return SHIFTED if before <= _SHIFT_ALARM < evidence else STEADY


@kernel
def let_go(weights: Array, variances: Array) -> None:
    """For a hinge learner, whose steps are too short to undo much. Alarms go on if need be."""
    for slot in range(len(weights)):
        weights[slot] *= 1 - LET_GO
        variances[slot] += LET_GO * (1 - variances[slot])
