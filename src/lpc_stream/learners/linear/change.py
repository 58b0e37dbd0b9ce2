"""How slow weights follow a change, and withstand a few wrong labels.

A model has a *watch* on its own mistakes. They make old examples count for less, so a model that
is right forgets nothing. And a CUSUM on them (Page, 1954) notices a change that lasts.
"""

from __future__ import annotations

from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.structs import Array

# What is kept for each model watched.
_EXAMPLES, _ERROR_RATE, _EXCESS, _MISTAKES, _RESERVE = range(5)
# And the numbers of the examples at its latest alarms, or 0.
ALARMS, NUMBERS = 5, 8

# In examples: how far back the usual error rate looks.
_MEMORY = 2000.0
# A change is so many mistakes beyond the usual rate and the allowance. Fewer would follow it
# sooner, but let a burst of wrong labels undo what was learned. A pair sees two labels' examples,
# and a tag has no fast correction to bridge the wait.
PAIR_ALARM, LABEL_ALARM, TAG_ALARM = 50.0, 40.0, 20.0
# The rise in the error rate that is ignored. With less, chance would raise false alarms.
_ALLOWANCE = 0.05
# At a change, weights lose this share, and variances go so far back to their prior. With less, the
# old concept would linger; with more, a false alarm would cost more.
_RESET_SHARE = 0.8
# The horizon: after so many mistakes, what was learned loses this share of its certainty. A
# shorter one would follow a small change sooner, and leave the weights noisier.
_PERIOD, FORGOTTEN = 256.0, 1 / 16
STEADY, AGED, CHANGED = range(3)
# The share of labels that is taken to be wrong. More would slow the learning of real exceptions.
_WRONG_SHARE = 0.08
# Wrong-looking labels that keep coming are right. So only so many can be set aside at once, and
# this share of the examples in the long run.
_MOST_ASIDE, _ASIDE_SHARE = 12.0, 0.2
_YOUNG = 100


@kernel
def observe(watch: Array, mistake: float, alarm: float, example: int = 0) -> int:
    """Count an example that is yet to be learned, with a `mistake` from 0 to 1."""
    watch[_EXAMPLES] = examples = min(watch[_EXAMPLES] + 1, _MEMORY)
    watch[_ERROR_RATE] += (mistake - watch[_ERROR_RATE]) / examples
    watch[_EXCESS] = max(watch[_EXCESS] + mistake - watch[_ERROR_RATE] - _ALLOWANCE, 0)
    watch[_MISTAKES] += mistake
    watch[_RESERVE] = min(watch[_RESERVE] + _ASIDE_SHARE, _MOST_ASIDE)
    if watch[_EXCESS] > alarm:
        watch[_EXCESS] = watch[_RESERVE] = 0
        for place in range(ALARMS, NUMBERS):
            watch[place] = watch[place + 1] if place + 1 < NUMBERS else example
        return CHANGED
    if watch[_MISTAKES] >= _PERIOD:
        watch[_MISTAKES] = 0
        return AGED
    return STEADY


@kernel
def error_rate(watch: Array) -> float:
    return float(watch[_ERROR_RATE])


@kernel
def is_mature(watch: Array) -> bool:
    """Before that, a model that finds a label very unlikely is likelier to be wrong itself."""
    return watch[_EXAMPLES] > _YOUNG


@kernel
def is_unusual(watch: Array) -> bool:
    """Whether the latest mistake has come soon after another, or where there are next to none."""
    return watch[_EXCESS] > 1 or watch[_ERROR_RATE] < _WRONG_SHARE / 8


@kernel
def set_aside(watch: Array, chance: float, share: float) -> float:
    """The chance that a label is wrong, given its `chance` by the model and its usual share."""
    wrong = _WRONG_SHARE * share * max(1 - 2 * chance, 0.0)
    aside = min(wrong / (chance + wrong), watch[_RESERVE], 0.9999)
    watch[_RESERVE] -= aside
    return aside


@kernel
def kept(found: int) -> float:
    """The share of a weight that stays."""
    return 1 - _RESET_SHARE * (found == CHANGED)


@kernel
def inflated(found: int, variance: float) -> float:
    """With a prior of 1. Ageing lets a precision decay towards that."""
    share = _RESET_SHARE if found == CHANGED else FORGOTTEN * variance
    return variance + share * (1 - variance)


@kernel
def follow(found: int, weights: Array, variances: Array) -> None:
    """For weights that each have a variance."""
    for slot in range(len(weights)):
        weights[slot] *= kept(found)
        variances[slot] = inflated(found, variances[slot])
