"""Inferring from a file's first rows what a column of features holds."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from typing import Any

from lpc_stream.encoding.profile.strings import holds_text
from lpc_stream.encoding.times import time_of
from lpc_stream.files.cells.dates import as_seconds, best_formats
from lpc_stream.files.cells.lists import parse_list
from lpc_stream.files.cells.numbers import SPELLED, looks_like_number
from lpc_stream.files.cells.readers import NUMBERS, TIMES, is_unknown
from lpc_stream.files.schema.kinds import CATEGORY, LIST, NUMBER, TEXT, TIME, VECTOR

_CODE = re.compile(r"0\d+")
# Not a number with a unit or a remark, such as 12kg, 5K or "over 10".
_LETTERED = re.compile(r"[A-Za-z]\S*\d.*|[A-Z][^a-z]*\d.*|\d{4,}[-A-Z]\w*|\d+[A-Za-z]+\d\w*")
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|index))|.*[a-z]I[dD]")
FEWEST_ROWS = 30
MOST_LEVELS = 10


def known_cells(cells: Sequence[Any], unknown: frozenset[str]) -> list[Any]:
    return [c.strip() if isinstance(c, str) else c for c in cells if not is_unknown(c, unknown)]


def as_lists(cells: Sequence[Any]) -> list[list[Any]]:
    """A column's lists, if it is one of lists. `[MASK]` and `(1, 5)` are names."""
    if typed := [cell for cell in cells if isinstance(cell, list)]:
        return [[item for item in cell if item != ""] for cell in typed]
    closed = [cell for cell in cells if isinstance(cell, str) and cell[-1] in ")]}>"]
    lists = [each for each in map(parse_list, closed) if each is not None]
    if not lists or 10 * len(lists) < 9 * len(cells):
        return []
    lengths, first = set(map(len, lists)), lists[0]
    is_plain = len(lengths) > 1 or len(first) > 2 or re.search(r"""['"]|>\s*<|\]\s*\[""", closed[0])
    is_pair = len(first) == 2 and (len(set(cells)) > MOST_LEVELS or set(first) <= {0, 1})
    return lists if is_plain or is_pair else []


def mostly_lists(cells: Sequence[Any]) -> list[list[Any]]:
    """A stray list among other values is a fault of its row."""
    return lists if 2 * len(lists := as_lists(cells)) > len(cells) else []


def are_vectors(lists: Sequence[list[Any]]) -> bool:
    items = list(itertools.chain(*lists))
    is_even = len({len(each) for each in lists if each}) == 1
    return is_even and all(item in (None, ...) or isinstance(item, NUMBERS) for item in items)


def infer_kind(cells: Sequence[Any]) -> str:
    """The kind of a feature, from its known cells."""
    if lists := mostly_lists(cells):
        return VECTOR if are_vectors(lists) else LIST
    words = [cell for cell in cells if not is_number(cell)]
    _, dates = best_formats(cell for cell in words if isinstance(cell, str) and not is_time(cell))
    clocks = sum(as_seconds(cell) is not None for cell in words if isinstance(cell, str))
    if 2 * (dates + sum(map(is_time, words))) > len(cells) or 10 * clocks > 9 * len(cells):
        return TIME
    strings = {cell for cell in words if isinstance(cell, str)}
    if holds_text([cell for cell in words if isinstance(cell, str)], len(cells) - len(words)):
        return TEXT
    if _are_codes([cell for cell in cells if isinstance(cell, str)], strings):
        return CATEGORY
    # A few words among many numbers are bad rows. As categories, the numbers would be lost.
    levels = len({cell for cell in cells if is_number(cell)})
    is_numeric = 10 * len(words) <= len(cells) or levels > max(MOST_LEVELS, 2 * len(strings))
    return NUMBER if is_numeric else CATEGORY


def _are_codes(texts: list[str], words: set[str]) -> bool:
    """Letters among the digits mark codes, as do leading zeros. One or two are slips."""
    if sum(1 for word in words if _LETTERED.fullmatch(word[:100])) > 2:
        return True
    zeros = sum(1 for text in texts if _CODE.fullmatch(text))
    if not zeros or words:
        return bool(zeros)
    if not all(map(str.isdecimal, texts)):
        return 2 * zeros > len(texts)
    lengths = set(map(len, texts))
    return 10 * zeros > len(texts) or zeros > 2 or (len(lengths) == 1 and min(lengths) > 2)


def is_time(cell: Any) -> bool:
    return bool(time_of(cell)) if isinstance(cell, str) else isinstance(cell, TIMES)


def is_number(cell: Any) -> bool:
    if isinstance(cell, str):
        return looks_like_number(cell) or cell.lower() in SPELLED
    return isinstance(cell, NUMBERS)


def looks_like_id(name: Any, cells: Sequence[Any]) -> bool:
    if len(cells) < FEWEST_ROWS:
        return False
    texts = list(map(str, cells))
    if len(set(texts)) < 0.95 * len(texts):
        return False
    if _ID_NAME.fullmatch(str(name)):
        return True
    return all(text.isdecimal() for text in texts) and all(
        (len(a), a) < (len(b), b) for a, b in itertools.pairwise(texts)
    )
