"""Putting items in order, without allocating."""

from __future__ import annotations

from typing import Any

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.structs import Array, Struct, array, struct

# Longer rows are sorted by radix.
_SHORT_ROW = 20
_WIDEST_DIGIT = 9


@struct
class EntrySorter(Struct):
    """Sorts a row's sparse entries by slot, keeping the order of those that share one."""

    slots: Array = array(np.int32)
    values: Array = array(np.float64)
    starts: Array = array(np.uint32)

    def __init__(self, room: int) -> None:
        self.slots, self.values = np.zeros(room, np.int32), np.zeros(room)
        self.starts = np.zeros(1 << _WIDEST_DIGIT, np.uint32)

    @method
    def sort(self, slots: Array, values: Array, size: int) -> None:
        if size <= _SHORT_ROW:
            for start in range(1, size):
                slot, value, place = slots[start], values[start], start
                while place > 0 and slots[place - 1] > slot:
                    slots[place], values[place] = slots[place - 1], values[place - 1]
                    place -= 1
                slots[place], values[place] = slot, value
            return
        bits, length = 0, 1
        for entry in range(size):
            bits |= slots[entry]
        while bits >> length:
            length += 1
        # An even number of passes ends in the right array. Small digits have fewer counts to clear.
        passes = 2 if length <= 2 * _WIDEST_DIGIT else 4
        width, spare = -(-length // passes), (self.slots, self.values)
        for shift in range(0, passes * width, 2 * width):
            self.by_digit((slots, values), spare, size, shift, width)
            self.by_digit(spare, (slots, values), size, shift + width, width)

    @method
    def by_digit(self, source: Any, target: Any, size: int, shift: int, width: int) -> None:
        (slots, values), (to_slots, to_values) = source, target
        starts, mask, before = self.starts, (1 << width) - 1, 0
        for digit in range(mask + 1):
            starts[digit] = 0
        for entry in range(size):
            starts[np.uint64(slots[entry] >> shift & mask)] += 1
        for digit in range(mask + 1):
            before, starts[digit] = before + starts[digit], before
        for entry in range(size):
            bucket = np.uint64(slots[entry] >> shift & mask)
            place, starts[bucket] = starts[bucket], starts[bucket] + 1
            to_slots[place], to_values[place] = slots[entry], values[entry]


@kernel
def sort(items: Array, precedes: Any, facts: Any) -> None:
    """Shell's sort, by `precedes(facts, one, other)`. It stays quick on thousands."""
    gap = 1
    while 9 * gap < len(items):
        gap = 3 * gap + 1
    while gap:
        for start in range(gap, len(items)):
            item, place = items[start], start
            while place >= gap and precedes(facts, item, items[place - gap]):
                items[place] = items[place - gap]
                place -= gap
            items[place] = item
        gap //= 3


@kernel
def is_less(_facts: Any, one: int, other: int) -> bool:
    return one < other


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


@kernel
def sort_best(items: Array, top: int, scores: Array) -> int:
    """Bring the best few to the front, in order, through a heap of the worst. Gives their number.

    `keep_best` is quicker for a few, but would take n² steps to rank thousands.
    """
    size = min(top, len(items))
    for place in range(size // 2 - 1, -1, -1):
        _sink(items[:size], place, items[place], scores)
    for index in range(size, len(items)):
        if is_worse(scores, items[0], items[index]):
            _sink(items[:size], 0, items[index], scores)
    for last in range(size - 1, 0, -1):
        worst = items[0]
        _sink(items[:last], 0, items[last], scores)
        items[last] = worst
    return size


@kernel
def is_worse(scores: Array, one: int, other: int) -> bool:
    """Ties go to the earlier item."""
    return scores[one] < scores[other] or (scores[one] == scores[other] and one > other)


@kernel
def _sink(heap: Array, place: int, item: int, scores: Array) -> None:
    while 2 * place + 1 < len(heap):
        child = 2 * place + 1
        child += child + 1 < len(heap) and is_worse(scores, heap[child + 1], heap[child])
        if not is_worse(scores, heap[child], item):
            break
        heap[place], place = heap[child], child
    heap[place] = item
