"""Relevant tags beat irrelevant ones, and a neutral label lies between them."""

from __future__ import annotations

from typing import Any

import numpy as np

from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.structs import Array
from lpc_stream.preferences.pairs import PreferencePairs

# The neutral label comes first, so it wins a tie, and an untrained tag is not chosen.
NEUTRAL = 0
# What an example says of a label. Nothing is ever said of the neutral one.
UNKNOWN, IRRELEVANT, RELEVANT = -1, 0, 1
# In a target's codes, a tag that has no models.
OTHER_TAG = 1 << 28
# As the first of them: the tags that are not listed are unknown, whatever the model's default.
PARTIAL = 0


@kernel
def code_of(tag: Any, relevance: Any) -> Any:
    """A target's codes are how many labels the model had, and then one of these for each tag."""
    return 4 * tag + relevance + 1


@kernel
def unpack(target: Array, unlisted: int, relevance: Array) -> None:
    """Fill in each label's relevance. Those newer than the example take the template's."""
    seen, unlisted = target[0], UNKNOWN if len(target) > 1 and target[1] == PARTIAL else unlisted
    for tag in range(seen + 1):
        relevance[tag] = unlisted
    for code in target[1:]:
        tag, said = code >> 2, (code & 3) - 1
        # The template stands for every tag that has no models yet. Two names may be one tag's.
        if (tag < seen or said == IRRELEVANT) and relevance[min(tag, seen)] != RELEVANT:
            relevance[min(tag, seen)] = said
    relevance[NEUTRAL] = UNKNOWN
    for tag in range(seen + 1, len(relevance)):
        relevance[tag] = relevance[seen]


@kernel
def fill_in(relevance: Array) -> bool:
    """Take a review's unknown tags for irrelevant, unless it rejects more tags than it accepts.

    Suggestions that were mostly wrong have probably missed a tag. The rule reads no scores, so
    that every shard decides alike.
    """
    accepted = rejected = 0
    for said in relevance:
        accepted, rejected = accepted + (said == RELEVANT), rejected + (said == IRRELEVANT)
    if accepted < max(rejected, 1):
        return False
    for tag in range(NEUTRAL + 1, len(relevance)):
        relevance[tag] = max(relevance[tag], IRRELEVANT)
    return True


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
def list_relevant(preferences: PreferencePairs, relevance: Array) -> tuple[int, int]:
    """Put the relevant tags in `marks`. Gives their count, and that of all preferences."""
    relevant = irrelevant = 0
    for tag in range(len(relevance)):
        irrelevant += relevance[tag] == IRRELEVANT
        if relevance[tag] == RELEVANT:
            preferences.marks[relevant] = tag
            relevant += 1
    return relevant, relevant * irrelevant + relevant + irrelevant
