"""Warnings that a file may be misread. Most such files end in a senseless target.

A function that `warns` says whether it did. It is asked again as rows come, until it has.
"""

from __future__ import annotations

import collections
import contextlib
import re
from collections.abc import Callable
from typing import Any

from lpc_stream.files.cells.readers import RELEVANCE
from lpc_stream.files.cells.spellings import Spellings, meaning
from lpc_stream.files.errors import shown, warn
from lpc_stream.files.schema import kinds
from lpc_stream.files.schema.plan import ColumnPlan
from lpc_stream.files.schema.selectors import folded, listing
from lpc_stream.files.schema.type_inference import FEWEST_ROWS, MOST_LEVELS, is_number
from lpc_stream.messages import flag

_JSON = re.compile(r"""\[?\s*\{\s*["'].*|\[\s*["'].*\]""", re.DOTALL)


def warns_of_numbers(name: Any, categories: Spellings, first: set[str]) -> bool:
    """In a column that was taken for categories by its `first` values."""
    later = [text for text in categories.met if text not in first]
    words, numbers = sorted(t for t in first if not is_number(t)), sum(map(is_number, later))
    most = 1 if len(words) == len(first) else MOST_LEVELS
    if is_numeric := numbers > most and 2 * numbers > len(later):
        template = "column {} is read as categories, by its first rows, but later ones hold numbers"
        template += "; if {} is an unknown number, pass {}"
        warn(template, shown(name), shown(words[0]), flag("--unknown", shown(words[0])))
    return is_numeric


def warns_of_lookalikes(name: Any, spellings: Spellings) -> bool:
    if pair := spellings.lookalikes():
        template = "column {} has both {} and {}, which are taken for different values"
        warn(template, *map(shown, (name, *pair)))
    return bool(pair)


def warns_of_labels(name: Any, labels: Spellings) -> bool:
    if found := next(filter(_JSON.fullmatch, labels.met), None):
        remedy = "save the file as JSON, and give {--target} the labels' path"
        warn("the target {} has JSON as a label: {}; " + remedy, shown(name), shown(found))
    return bool(found) or warns_of_lookalikes(name, labels)


def warn_of_header(name: Any, cells: list[Any]) -> None:
    """In the first row alone, a question or the column's own name is no class."""
    counts = collections.Counter(classes := list(map(str, cells)))
    if len(classes) < FEWEST_ROWS or [c for c in counts if counts[c] < 3] != classes[:1]:
        return
    words, *others = (len(name.split()) for name in counts)
    is_name = folded(first := classes[0]) in (folded(name), "response")
    if is_name or words > max(others) + 1 or first.endswith("?"):
        remedy = "if that row belongs to the header, delete it"
        warn("the target {} has {} in its first row alone; " + remedy, shown(name), shown(first))


def warn_of_one_value(name: Any, labels: Spellings, plan: ColumnPlan) -> None:
    """At the file's end, as a sorted file has one class for a long while."""
    found, kind = set(labels.met.values()), plan.kinds[name]
    if kind not in (kinds.CLASS, kinds.TAG_LIST) or len(found) > (kind == kinds.CLASS):
        return
    features, sample = plan.named(kinds.NUMBER, kinds.CATEGORY)[::-1], plan.table.sample
    others = [n for n in features if 1 < len(set(map(str, sample[n]))) <= MOST_LEVELS][:3]
    template = "the target {} has {}, so there is nothing to learn; name another with {--target}{}"
    values = f"the one value {listing(found)}" if found else "no labels"
    warn(template, shown(name), values, f", such as {listing(others)}" * bool(others))


def warn_of_copies(plan: ColumnPlan, read: Callable[[Any], Any]) -> None:
    """Of features that say the same as the target, or as one of its tags. `read` reads a target."""
    sample, listed = plan.table.sample, plan.named(kinds.TAG_LIST, kinds.MULTI_HOT)
    names = listed + plan.named(kinds.CLASS, kinds.TAG)
    if len({len(sample[name]) for name in names}) != 1:
        return
    rows = zip(*(map(str, sample[name]) for name in names), strict=True)
    classes, tagged = list(map(" ".join, rows)), collections.defaultdict(set)
    for row, cell in enumerate(sample[listed[0]] if listed else ()):
        with contextlib.suppress(ValueError):
            for tag in read(cell) or ():
                tagged[tag].add(row)
    tags = {frozenset(rows) for rows in tagged.values() if 2 < len(rows) < len(classes) - 2}
    count = len(set(classes))

    def is_recoded(cells: list[Any], rows: int) -> bool:
        pairs = set(zip(map(str, cells[:rows]), classes, strict=False))
        sides = [set(map(meaning, side)) for side in zip(*pairs, strict=True)]
        # With two classes, that may be only a very good feature.
        is_code = count > 2 or sides[0] == sides[1] or any(s <= {"0", "1"} for s in sides)
        return all(len(side) == len(pairs) for side in sides) and (is_code or rows < FEWEST_ROWS)

    def is_copy(name: Any, cells: list[Any]) -> bool:
        if len(cells) != len(classes) or len(cells) < FEWEST_ROWS or count < 2:
            # A key may be there only in the rows that have the tag of its name.
            return 2 < len(cells) == len(tagged[name]) < len(classes)
        if tags and {n for n, c in enumerate(cells) if RELEVANCE.get(str(c).lower())} in tags:
            return True
        return len(cells) >= 4 * count and is_recoded(cells, 9) and is_recoded(cells, len(cells))

    features = plan.named(kinds.NUMBER, kinds.CATEGORY, kinds.LIST, kinds.VECTOR)
    if copies := [name for name in features if is_copy(name, sample[name])]:
        template = "the target {} is given away in other words by {}; pass {}"
        given = flag("--ignore", repr(",".join(map(str, copies))))
        warn(template, listing(names), listing(copies), given)
