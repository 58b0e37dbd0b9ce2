"""Inferring from a file's first rows which columns are its target, and of what kind."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from lpc_stream.encoding.tag_targets import as_multi_hot
from lpc_stream.files.cells.lists import parse_list
from lpc_stream.files.cells.readers import TOP_MARKS
from lpc_stream.files.cells.spellings import meaning
from lpc_stream.files.errors import refusal, shown
from lpc_stream.files.schema.kinds import CATEGORY, NUMBER, TEXT, TIME
from lpc_stream.files.schema.nesting import holds_objects, members_of, offer_paths
from lpc_stream.files.schema.type_inference import (
    FEWEST_ROWS,
    MOST_LEVELS,
    are_vectors,
    as_lists,
    infer_kind,
    is_number,
    mostly_lists,
)

TARGET_NAMES = ("target", "label", "class", "labels", "tags")
_RANKING = re.compile(r"[^<>]*[^<>\s-]\s*(>\s*[^<>=\s][^<>]*)+")
# The names of classes often hold the others.
_CLEAR_SEPARATORS, _OTHER_SEPARATORS = "|;,#", "\n\t/+& "


def named_targets(names: Sequence[Any]) -> list[Any]:
    return [name for name in names if str(name).lower() in TARGET_NAMES]


def choose_target(columns: dict[Any, list[Any]]) -> Any:
    """One of these columns, given with their known cells. Raises ValueError if none suits."""
    rows = max(map(len, columns.values()), default=0)
    filled = [name for name, cells in columns.items() if 2 * len(cells) > rows]
    lists = [name for name in filled if _are_tag_lists(mostly_lists(columns[name]))]
    typed = [name for name in lists if isinstance(columns[name][0], list)]
    if len(typed) == 1 and not any(map(is_number, itertools.chain(*columns[typed[0]]))):
        return typed[0]
    for found in (named_targets([*columns]), typed, lists):
        if len(found) == 1:
            return found[0]
    if not filled:
        raise ValueError("there are no examples")
    # Most rows may have no label yet.
    if _are_classes(columns[last := [*columns][-1]]) and not _are_classes(columns[filled[-1]]):
        return last
    flaw = _unlike_targets(columns[filled[-1]])
    objects = [name for name in filled if holds_objects(columns[name])]
    if objects and (flaw or _levels(columns[filled[-1]]) < 2):
        raise offer_paths(objects[0], columns[objects[0]])
    if flaw is None:
        return filled[-1]
    fitting = [name for name in filled if _unlike_targets(columns[name]) is None]
    categorical = [name for name in fitting if _kind_as_target(columns[name]) == CATEGORY]
    if len(categorical) == 1:
        return categorical[0]
    if len(fitting) == 1 and (fitting[0] == filled[0] or flaw == "vectors"):
        return fitting[0]
    # Most rows may leave out a list that would be empty.
    if len(rare := [n for n in columns if _are_tag_lists(mostly_lists(columns[n]))]) == 1:
        return rare[0]
    remedy = "name the target with {--target} or {--tags}"
    raise refusal("the last column, {}, holds {}, not classes; " + remedy, shown(filled[-1]), flaw)


def rivals_of(target: Any, columns: dict[Any, list[Any]]) -> list[Any]:
    """The other columns that another of the rules would have chosen."""
    if (named := named_targets([*columns])) == [target]:
        return []
    # A last column of whole numbers may be a count, and one that is mostly empty a remark.
    cells, rows = columns[target], max(map(len, columns.values()))
    is_count = all(map(is_number, cells)) and _levels(cells) > MOST_LEVELS
    is_weak = is_count or 2 * len(cells) <= rows
    classes = [n for n in [*columns][0 if is_weak else -1 :] if _are_classes(columns[n], is_weak)]
    lists = [name for name in columns if _are_tag_lists(mostly_lists(columns[name]))]
    return [name for name in dict.fromkeys(named + classes + lists) if name != target]


def _levels(cells: list[Any]) -> int:
    return len(set(map(str, cells)))


def _kind_as_target(cells: list[Any]) -> str:
    """Phrases that recur are the names of classes, though a feature of them is text."""
    kind = infer_kind(cells)
    return CATEGORY if kind == TEXT and 2 * _levels(cells) <= len(cells) else kind


def _are_classes(cells: list[Any], are_names: bool = False) -> bool:
    if not 2 < 2 * _levels(cells) <= len(cells):
        return False
    return (_levels(cells) <= MOST_LEVELS and not are_names) or _kind_as_target(cells) == CATEGORY


def _are_tag_lists(lists: list[list[Any]]) -> bool:
    items = list(itertools.chain(*lists))
    if any(isinstance(n, list | dict) or (isinstance(n, float) and n % 1 > 0) for n in items):
        return False
    return bool(lists) and (len(items) < FEWEST_ROWS or _kind_as_target(items[:1000]) != TEXT)


def find_tag_object(names: Sequence[Any], sample: dict[Any, list[Any]]) -> str | None:
    """An object whose members are all 0 or 1, if it comes last or is named like a target."""
    if named_targets(names):
        return None
    paths = [*dict.fromkeys(name.rpartition(".")[0] for name in names)]
    named = [path for path in paths if path.lower() in (*TARGET_NAMES, "cats")]
    for path in named or [name.rpartition(".")[0] for name in names[-1:]]:
        members = members_of(names, path)
        if len(members) > 1 and all(_is_binary(sample[name]) for name in members):
            return path
    return None


def _is_binary(cells: list[Any]) -> bool:
    return bool(cells) and all(cell is None or meaning(str(cell)) in ("0", "1") for cell in cells)


def _unlike_targets(cells: list[Any]) -> str | None:
    if lists := as_lists(cells):
        return None if _are_tag_lists(lists) else "vectors"
    distinct, kind = set(map(str, cells)), _kind_as_target(cells)
    if len(distinct) <= MOST_LEVELS or are_rankings(cells) or find_joining(cells).is_clear:
        return None
    if kind == NUMBER and any(re.search(r"[.,]\d*[1-9]", text) for text in distinct):
        return "measurements"
    if kind in (TEXT, TIME):
        return "text" if kind == TEXT else "times"
    return "ids" if FEWEST_ROWS <= len(cells) == len(distinct) else None


def multi_hot_length(lists: list[list[Any]]) -> int:
    """0 unless they are rows of zeros and ones."""
    is_binary = are_vectors(lists) and {0, 1, None}.issuperset(itertools.chain(*lists))
    return len(lists[0]) if is_binary and as_multi_hot(lists) is not None else 0


class Joining(NamedTuple):
    """What may stand between several tags in a cell."""

    separator: str | None = None
    is_clear: bool = False


def find_joining(cells: Sequence[Any]) -> Joining:
    """Joined tags come in many mixes of a few names, most of which also stand alone."""
    distinct = {cell for cell in cells if isinstance(cell, str)}
    # A tool may print one tag as it is, and several as a list.
    printed = [parse_list(cell) or () for cell in distinct if cell.endswith(("]", "}", ">"))]
    if any(len(tags) > 1 and distinct.intersection(map(str, tags)) for tags in printed):
        return Joining(None, True)
    for separator in _CLEAR_SEPARATORS + _OTHER_SEPARATORS:
        # It may stand on both sides of each tag.
        is_framed = all(cell[1:] and cell[0] == cell[-1] == separator for cell in distinct)
        inner = {cell[1:-1] for cell in distinct} if is_framed else distinct
        joined = [cell.split(separator) for cell in inner if separator in cell]
        # C# is one name.
        joined = [parts for parts in joined if separator != "#" or all(parts)]
        parts = {part.strip() for part in itertools.chain(*joined)} - {""}
        alone = {cell for cell in inner if separator not in cell}
        shared, names = len(parts & alone), len(parts | alone)
        if separator in _CLEAR_SEPARATORS:
            # 1,5 may be one number.
            is_decimal = separator == "," and all(map(is_number, distinct))
            has_both = shared > 1 and 2 * shared >= min(len(parts), len(alone))
            if has_both or len(parts) < len(joined):
                return Joining(separator, has_both and not is_decimal)
        elif 5 * shared >= 4 * len(parts) > 4 or (shared > MOST_LEVELS and names < len(joined)):
            return Joining(separator)
    return Joining()


def find_tag_columns(columns: dict[Any, list[Any]]) -> tuple[list[Any], bool]:
    """The last columns that are all 0 or 1, and whether they can hardly be anything but tags."""
    tags = [*itertools.takewhile(lambda name: _is_binary(columns[name]), [*columns][:0:-1])][::-1]
    if len(tags) < 2 or named_targets([*columns]):
        return [], False
    others = [cells for name, cells in columns.items() if name not in tags]
    kinds = [infer_kind(cells) for cells in others]
    are_texts_or_ids = TEXT in kinds and all(
        kind == TEXT or _levels(cells) == len(cells) >= FEWEST_ROWS
        for kind, cells in zip(kinds, others, strict=True)
    )
    return (tags if are_texts_or_ids or len(tags) > 2 else []), are_texts_or_ids and len(tags) > 2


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
        if len(texts) < FEWEST_ROWS or not all(text.isdecimal() for text in texts):
            break
        numbers.append(texts)
        places = set(map(str, range(1, count + 1)))
        if count > 2 and all(set(row) == places for row in zip(*numbers, strict=False)):
            return names[-count:]
    return []


def is_zero_unranked(columns: Sequence[list[Any]]) -> bool | None:
    """Whether 0 is no place, where it might be the first; or None if the rows do not tell."""
    zeros = [sum(meaning(str(cell)) == "0" for cell in row) for row in zip(*columns, strict=False)]
    if not any(zeros):
        return False
    # Counted from 0, every ranking has a first place, and few have two.
    return True if 0 in zeros or 2 * zeros.count(1) < len(zeros) else None
