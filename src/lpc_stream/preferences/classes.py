"""A class, or partial feedback on it, as preferences."""

from __future__ import annotations

from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.structs import Array
from lpc_stream.preferences.pairs import PreferencePairs

_LEAST_CHANCE = 0.01


@kernel
def prefer_class(preferences: PreferencePairs, label: int, labels: int) -> None:
    """The class beats each other label, and the template, whose index is `labels`."""
    winners, losers = preferences.winners, preferences.losers
    for index in range(labels):
        winners[index], losers[index] = label, index + (index >= label)
    preferences.size = labels


@kernel
def prefer_other(preferences: PreferencePairs, wrong: int, turn: int) -> None:
    """Some other label is right. Each of the likeliest beats the wrong one, by its chance.

    That is the gradient of the likelihood. To let them all win in full is false for all but one.
    """
    preferences.size = 0
    if preferences.chances[turn] > _LEAST_CHANCE:
        preferences.add(preferences.others[turn], wrong)
        preferences.share = preferences.chances[turn]


@kernel
def prefer_listed(preferences: PreferencePairs, target: Array) -> None:
    preferences.size = 0
    for place in range(1, len(target), 2):
        preferences.add(target[place], target[place + 1])
