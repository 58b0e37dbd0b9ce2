"""Headers of several rows, as surveys and spreadsheets with merged cells have them."""

from __future__ import annotations

import collections
from collections.abc import Sequence

from lpc_stream.files.cells.numbers import looks_like_number
from lpc_stream.files.schema.columns import UNKNOWN

MOST_ROWS = 4
# The chance that an example would be as unlike the others as a header's row must be.
_UNLIKELY = 1e-3


def count_header_rows(rows: Sequence[list[str]], learned: Sequence[list[str]]) -> int:
    """How many of the first rows are a header, if the first is. `learned` is a model's."""
    count = 1
    for row, known in zip(rows[1:], learned[1:], strict=False):
        cells = [cell for cell in row if cell]
        # It may lack the target.
        if not set(cells) <= set(known) or len(cells) < sum(map(bool, known)) - 1:
            break
        count += 1
    for last in range(min(MOST_ROWS, len(rows)) - 1, count - 1, -1):
        below = rows[last + 1 :]
        if _chance(rows[last], below) < _UNLIKELY and all(
            _chance(row, below) < 1 for row in rows[count:last]
        ):
            return last + 1
    return count


def _chance(row: list[str], examples: Sequence[list[str]]) -> float:
    """That an example has such cells, by the Good-Turing estimate of a new kind of cell."""
    chance = 1.0
    for cell, *cells in zip(row, *(r for r in examples if len(r) == len(row)), strict=True):
        counts = collections.Counter(_kind(each) for each in cells if each not in UNKNOWN)
        # A box that is ticked holds its second name.
        if cell in UNKNOWN or [*counts] == [cell]:
            continue
        if _kind(cell) in counts:
            return 1.0
        once = 0 if _kind(cell) == "{}" else [*counts.values()].count(1)
        chance *= (once + 1) / (counts.total() + 1)
    return chance


def _kind(cell: str) -> str:
    return "0" if looks_like_number(cell) else "{}" if cell.startswith('{"') else cell


def column_names(rows: Sequence[list[str]]) -> list[str]:
    """A name that spans several columns gives way to those under it, or leads them."""
    tops, names = rows[0], [*rows[0]]
    if len(rows) == 1:
        return names
    spread = [*tops]
    for place in range(1, len(tops)):
        spread[place] = tops[place] or spread[place - 1]
    spans, counts = collections.Counter(spread), collections.Counter([*tops, *rows[1]])
    for place, (top, second) in enumerate(zip(spread, rows[1], strict=False)):
        if second and (spans[top] > 1 or not top):
            names[place] = second if counts[second] == 1 or not top else f"{top}.{second}"
    return names
