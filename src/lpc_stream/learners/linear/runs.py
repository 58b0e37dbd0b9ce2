"""Noticing that a label comes in runs, as in a sorted file.

A run is judged by its `surprise`. A pair of labels is *sorted* while its two labels have come in
long runs, and once they are mixed it stays so.
"""

from __future__ import annotations

import math

from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.structs import Array

# The columns of `history`: the examples; the run, with its winner's sign, or `MIXED`; and the
# pull that is saved up.
EXAMPLES, RUN, SAVED = range(3)
MIXED = 2.0**100
# The columns of `order`: the run, mixed or not; the mean sign; and the long runs less twice the
# short ones.
_STREAK, _MEAN_SIGN, _CREDIT = range(3)
NUMBERS = 3

_FIRST_EXAMPLES, _LONG_RUN, _MOST_CREDIT, _SHORT_COST = 12, 16, 4, 2
# In examples: how far back the labels' shares look.
_MEMORY = 2000.0
# In nats: a run that is so surprising does not come by chance. With less, a label would be
# rehearsed sooner, but also on rows that merely repeat.
BEYOND_CHANCE = 16.0
# In nats. A run that is so unlikely counts in full; each further nat divides the weight once more.
_USUAL_SURPRISE = 3.0
# In nats. In a run that is less likely, an answer is no fair test: it need only repeat the last.
UNFAIR_SURPRISE = 6.0


@kernel
def surprise(length: float, share: float) -> float:
    """Minus the log of the chance that a label of this share, having come, stays for such a run."""
    return (1 - length) * math.log(share) if length > 1 else 0.0


@kernel
def is_long(run: float, examples: float) -> bool:
    """Whether a pair that has had so many examples stays sorted when this run ends."""
    return run >= min(_LONG_RUN, examples)


@kernel
def is_sorted(history: Array) -> bool:
    return history[RUN] != MIXED and history[EXAMPLES] > _FIRST_EXAMPLES


@kernel
def has_alternated(order: Array) -> bool:
    """Whether a sorted pair has had more long runs than a sorted file has."""
    return order[_CREDIT] >= _SHORT_COST


@kernel
def count(history: Array, order: Array, sign: float, is_template: bool) -> bool:
    """Count an outcome. Gives whether it has ended the pair's being sorted."""
    was_sorted, examples = is_sorted(history), history[EXAMPLES]
    if history[RUN] != MIXED:
        run = history[RUN] * sign
        was_long = is_long(-run, max(examples, 1))
        # Of two ranked labels, one may simply always win. That is no sorted stream.
        if run >= 0 and (is_template or run < examples):
            history[RUN] += sign
        elif was_long or has_alternated(order):
            order[_CREDIT] = min(order[_CREDIT] + (1 if was_long else -_SHORT_COST), _MOST_CREDIT)
            history[RUN] = sign
        else:
            history[RUN], history[SAVED] = MIXED, 0
    history[EXAMPLES] += 1
    order[_STREAK] = sign + order[_STREAK] * (order[_STREAK] * sign > 0)
    order[_MEAN_SIGN] += (sign - order[_MEAN_SIGN]) / min(examples + 2, _MEMORY)
    return was_sorted and history[RUN] == MIXED


@kernel
def share(order: Array) -> float:
    """Of the latest outcome."""
    return max((1 + order[_MEAN_SIGN] * math.copysign(1, order[_STREAK])) / 2, 1e-6)


@kernel
def length(order: Array) -> float:
    """Of the present run."""
    return abs(order[_STREAK])


@kernel
def novelty(order: Array) -> float:
    """The share of its weight that the latest outcome keeps, for its place in a run."""
    # −ln p ≤ 1/p − 1, which mostly spares the logarithm.
    if (length(order) - 1) * (1 - share(order)) <= _USUAL_SURPRISE * share(order):
        return 1.0
    return 1 / max(1 + surprise(length(order), share(order)) - _USUAL_SURPRISE, 1)
