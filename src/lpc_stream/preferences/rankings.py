"""A ranking as preferences, one place at a time."""

from __future__ import annotations

from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.structs import Array
from lpc_stream.preferences.classes import prefer_listed
from lpc_stream.preferences.pairs import PAIRS, TOP_K, PreferencePairs


@kernel
def ranking_rounds(target: Array, has_draws: bool) -> int:
    """One for each place, and with draws, one more."""
    if target[0] == PAIRS:
        return 1
    return (len(target) - 1) * (1 + (has_draws and has_ties(target)))


@kernel
def prefer_round(preferences: PreferencePairs, target: Array, turn: int, labels: int) -> None:
    listed = len(target) - 1
    preferences.compared, preferences.repeated = labels if target[0] == TOP_K else listed, 0
    if target[0] == PAIRS:
        preferences.compared = 2
        prefer_listed(preferences, target)
    elif turn < listed:
        prefer_place(preferences, target, turn, labels)
    else:
        prefer_to_tied(preferences, target, turn - listed)
        # A draw is half a win for each.
        preferences.share = 0.5


@kernel
def prefer_place(preferences: PreferencePairs, target: Array, place: int, labels: int) -> None:
    """A label beats those listed after it and not tied with it; in a top-k list, the rest too."""
    listed = target[1:]
    winner, is_tied = _untied(listed[place]), True
    preferences.size = 0
    for code in listed[place + 1 :]:
        is_tied &= code < 0
        if not is_tied:
            preferences.add(winner, _untied(code))
    if target[0] == TOP_K:
        is_listed = preferences.marks
        for label in range(labels + 1):
            is_listed[label] = False
        for code in listed:
            is_listed[_untied(code)] = True
        for label in range(labels + 1):
            if not is_listed[label]:
                preferences.add(winner, label)


@kernel
def pair_share(compared: int) -> float:
    """The pairs of a ranking of n labels repeat each other. Each is worth 3 / (n + 1) duels."""
    return 3 / (compared + 1)


@kernel
def has_ties(target: Array) -> bool:
    is_tied = False
    for code in target[1:]:
        is_tied |= code < 0
    return is_tied


@kernel
def prefer_to_tied(preferences: PreferencePairs, target: Array, place: int) -> None:
    """A label beats those that it is tied with, each of which beats it in turn."""
    listed, first = target[1:], place
    while first > 0 and listed[first] < 0:
        first -= 1
    preferences.size, preferences.repeated = 0, place - first
    for other in range(first, len(listed)):
        if other > first and listed[other] >= 0:
            break
        if other != place:
            preferences.add(_untied(listed[place]), _untied(listed[other]))


@kernel
def _untied(code: int) -> int:
    return code if code >= 0 else ~code
