"""A class, or partial feedback on it, as preferences."""

from __future__ import annotations

from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.structs import Array
from lpc_stream.preferences.pairs import NOT, PreferencePairs


@kernel
def prefer_class(preferences: PreferencePairs, label: int, labels: int) -> None:
    """The class beats each other label, and the template, whose index is `labels`."""
    winners, losers = preferences.winners, preferences.losers
    for index in range(labels):
        winners[index], losers[index] = label, index + (index >= label)
    preferences.size = labels


@kernel
def prefer_weakly(preferences: PreferencePairs, target: Array, labels: int) -> None:
    """Every other label beats one that the class is not. Single preferences stand as they are."""
    preferences.size = 0
    if target[0] == NOT:
        for rival in range(labels + 1):
            if rival != target[1]:
                preferences.add(rival, target[1])
    else:
        for place in range(1, len(target), 2):
            preferences.add(target[place], target[place + 1])
