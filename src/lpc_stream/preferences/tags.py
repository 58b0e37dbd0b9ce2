"""Relevant tags beat irrelevant ones, and a neutral label lies between them."""

from __future__ import annotations

import numpy as np

from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.structs import Array
from lpc_stream.preferences.pairs import PreferencePairs

# The neutral label comes first, so it wins a tie, and an untrained tag is not chosen.
NEUTRAL = 0
# What an example says of a label. Nothing is ever said of the neutral one.
UNKNOWN, IRRELEVANT, RELEVANT = -1, 0, 1


@kernel
def prefer_around_neutral(preferences: PreferencePairs, relevance: Array) -> None:
    """Each relevant tag beats the neutral label, which beats each irrelevant one."""
    preferences.size = 0
    for tag in range(len(relevance)):
        if relevance[tag] == RELEVANT:
            preferences.add(tag, NEUTRAL)
    _beat_irrelevant(preferences, NEUTRAL, relevance)


@kernel
def prefer_tag(preferences: PreferencePairs, tag: int, relevance: Array) -> None:
    """One relevant tag beats each irrelevant one."""
    preferences.size = 0
    _beat_irrelevant(preferences, tag, relevance)


@kernel
def _beat_irrelevant(preferences: PreferencePairs, winner: int, relevance: Array) -> None:
    winners, losers, size = preferences.winners, preferences.losers, np.uint64(preferences.size)
    for tag in range(len(relevance)):
        if relevance[tag] == IRRELEVANT:
            winners[size], losers[size] = winner, tag
            size += np.uint64(1)
    preferences.size = int(size)


@kernel
def count_preferences(relevance: Array) -> int:
    relevant = irrelevant = 0
    for tag in range(len(relevance)):
        relevant += relevance[tag] == RELEVANT
        irrelevant += relevance[tag] == IRRELEVANT
    return relevant * irrelevant + relevant + irrelevant
