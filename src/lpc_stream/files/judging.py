"""Judging from a file's first rows what its columns hold, and which is the target."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from typing import Any

from lpc_stream.encoding.features import Features
from lpc_stream.encoding.flattener import Flattener
from lpc_stream.files.cells import NUMBERS, TOP_MARKS
from lpc_stream.files.errors import shown
from lpc_stream.files.numbers import looks_like_number

# The kinds of column.
NUMBER, CATEGORY, TEXT, IGNORED = "number", "category", "text", "ignored"
CLASS, TAG, TAG_LIST = "class", "tag", "tag list"
RANK, RANKING = "rank", "ranking"
TARGETS = (CLASS, TAG, TAG_LIST, RANK, RANKING)

_TARGET_NAMES = ("target", "label", "class", "labels", "tags")
_RANKING = re.compile(r"[^<>]*[^<>\s-]\s*(>\s*[^<>=\s][^<>]*)+")
_CODE = re.compile(r"0\d+")
_AMOUNT = re.compile(r"[-+(]?[$€£¥]? ?-?[\d.,]*\d ?[$€£¥%]?[-)]?")
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|index))|.*[a-z]I[dD]")
_BEYOND_LATIN = re.compile(r"[^\x00-\u024f]+")
_WORDS = Flattener(Features(text=[0], ngrams=False))
_FEWEST_ROWS = 30
_MOST_LEVELS = 10


def known_cells(cells: Sequence[Any], unknown: frozenset[str]) -> list[Any]:
    stripped = (cell.strip() if isinstance(cell, str) else cell for cell in cells)
    return [
        cell
        for cell in stripped
        if (cell and cell not in unknown if isinstance(cell, str) else cell is not None)
    ]


def judge_kind(cells: Sequence[Any]) -> str:
    """The kind of a feature, from its known cells."""
    words = [cell for cell in cells if not _is_number(cell)]
    strings = {cell for cell in words if isinstance(cell, str)}
    if 2 * len(strings) > len(cells) and 2 * sum(map(_is_prose, strings)) > len(cells):
        return TEXT
    if any(isinstance(cell, str) and _CODE.fullmatch(cell) for cell in cells):
        return CATEGORY
    if any(map(_AMOUNT.fullmatch, strings)) and len(set(map(str, cells))) > _MOST_LEVELS:
        # Sums of money and the like. They get an error, where categories would hide the loss.
        is_amount = [isinstance(cell, str) and _AMOUNT.fullmatch(cell) for cell in words]
        return NUMBER if all(is_amount) else CATEGORY
    # So do a few words among many numbers.
    levels = len({cell for cell in cells if _is_number(cell)})
    is_numeric = 10 * len(words) <= len(cells) or levels > max(_MOST_LEVELS, 2 * len(strings))
    return NUMBER if is_numeric else CATEGORY


def _is_prose(string: str) -> bool:
    """Three words or more; or without the spaces, as in Chinese, five."""
    if len(string.split()) > 2:
        return True
    letters = " ".join(_BEYOND_LATIN.findall(string))
    return bool(letters) and sum(_WORDS.flatten({0: letters}).values()) > 4


def _is_number(cell: Any) -> bool:
    return looks_like_number(cell) if isinstance(cell, str) else isinstance(cell, NUMBERS)


def choose_target(columns: dict[Any, list[Any]]) -> Any:
    """One of these columns, given with their known cells. Raises ValueError if none suits."""
    rows = max(map(len, columns.values()), default=0)
    filled = [name for name, cells in columns.items() if 2 * len(cells) > rows]
    if len(lists := [name for name in filled if isinstance(columns[name][0], list)]) == 1:
        return lists[0]
    if len(named := [name for name in columns if str(name).lower() in _TARGET_NAMES]) == 1:
        return named[0]
    if not filled:
        raise ValueError("there are no examples")
    if (flaw := _unlike_classes(columns[filled[-1]])) is None:
        return filled[-1]
    fitting = [name for name in filled if _unlike_classes(columns[name]) is None]
    if len(worded := [name for name in fitting if judge_kind(columns[name]) == CATEGORY]) == 1:
        return worded[0]
    if len(fitting) == 1 and fitting[0] == filled[0]:
        return fitting[0]
    raise ValueError(
        f"the last column, {shown(filled[-1])}, holds {flaw}, not classes; name the target with "
        "--target or --tags"
    )


def are_rankings(cells: Sequence[Any]) -> bool:
    """Whether most cells are of the form a>b>c, and are not paths such as Home > Kitchen."""
    shaped = [cell for cell in cells if isinstance(cell, str) and _RANKING.fullmatch(cell)]
    if 2 * len(shaped) <= len(cells):
        return False
    lists = [[name.strip() for name in cell.split(">")] for cell in set(shaped)]
    neighbours = {pair for names in lists for pair in itertools.pairwise(names)}
    return (
        any((later, earlier) in neighbours for earlier, later in neighbours if earlier != later)
        or len(set(map(frozenset, lists))) == 1
        or any(names[-1] in TOP_MARKS or "=" in "".join(names) for names in lists)
    )


def find_rank_columns(columns: dict[Any, list[Any]]) -> list[Any]:
    """The last three or more columns, if they hold 1 to k in every row, in some order."""
    names, numbers = list(columns), []
    for count, name in enumerate(reversed(names[1:]), 1):
        texts = list(map(str, columns[name]))
        if len(texts) < _FEWEST_ROWS or not all(text.isdecimal() for text in texts):
            break
        numbers.append(texts)
        places = set(map(str, range(1, count + 1)))
        if count > 2 and all(set(row) == places for row in zip(*numbers, strict=False)):
            return names[-count:]
    return []


def _unlike_classes(cells: list[Any]) -> str | None:
    distinct, kind = set(map(str, cells)), judge_kind(cells)
    if len(distinct) <= _MOST_LEVELS or are_rankings(cells):
        return None
    if kind == NUMBER and any(re.search(r"[.,]\d*[1-9]", text) for text in distinct):
        return "measurements"
    if kind == TEXT:
        return "text"
    return "ids" if _FEWEST_ROWS <= len(cells) == len(distinct) else None


def looks_like_id(name: Any, kind: str, cells: Sequence[Any]) -> bool:
    if len(cells) < _FEWEST_ROWS or kind not in (NUMBER, CATEGORY):
        return False
    texts = list(map(str, cells))
    if len(set(texts)) < 0.95 * len(texts):
        return False
    if kind == CATEGORY or _ID_NAME.fullmatch(str(name)):
        return True
    return all(text.isdecimal() for text in texts) and all(
        (len(a), a) < (len(b), b) for a, b in itertools.pairwise(texts)
    )
