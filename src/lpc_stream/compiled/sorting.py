"""Keeping a short list in order, without allocating."""

from __future__ import annotations

from typing import Any

from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.structs import Array


@kernel
def insert(items: Array, place: int, item: int, precedes: Any, facts: Any) -> None:
    """Put an item among `items[:place]`, after its equals, by `precedes(facts, one, other)`."""
    while place > 0 and precedes(facts, item, items[place - 1]):
        items[place] = items[place - 1]
        place -= 1
    items[place] = item


@kernel
def scores_higher(scores: Array, one: int, other: int) -> bool:
    return scores[one] > scores[other]


@kernel
def keep_best(
    best: Array, size: int, most: int, floor: float, item: int, scores: Array
) -> tuple[int, float]:
    """Offer an item to a list of the best so far. Gives its new size, and the score to beat."""
    if scores[item] > floor:
        insert(best, min(size, most - 1), item, scores_higher, scores)
        size = min(size + 1, most)
        floor = scores[best[size - 1]] if size == most else floor
    return size, floor
