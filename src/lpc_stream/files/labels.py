"""Checking the labels that were found. Most misread files end in a senseless target."""

from __future__ import annotations

import collections
import contextlib
import re
from collections.abc import Callable, Mapping
from typing import Any

from lpc_stream.files.cells.readers import RELEVANCE
from lpc_stream.files.cells.spellings import Spellings, meaning
from lpc_stream.files.cells.watch import warns_of_lookalikes
from lpc_stream.files.errors import shown, warn
from lpc_stream.files.schema.columns import (
    CATEGORY,
    CLASS,
    LIST,
    MULTI_HOT,
    NUMBER,
    TAG,
    TAG_LIST,
    VECTOR,
)
from lpc_stream.files.schema.selectors import folded, listing
from lpc_stream.files.schema.type_inference import FEWEST_ROWS, MOST_LEVELS
from lpc_stream.files.table import Table
from lpc_stream.messages import flag

_JSON = re.compile(r"""\[?\s*\{\s*["'].*|\[\s*["'].*\]""", re.DOTALL)


class LabelWatch:
    """It warns once, of the first thing that looks wrong in the column `name`.

    Only a model that `is_new` can still be given another target.
    """

    def __init__(
        self, name: Any, labels: Spellings, table: Table, kinds: Mapping[Any, str], is_new: bool
    ) -> None:
        self._name, self._labels, self._is_new = name, labels, is_new
        self._table, self._kinds = table, kinds
        self._has_warned = is_new and kinds[name] == CLASS and self._warns_of_header()

    def check(self, rows: int, is_end: bool) -> None:
        # A sorted file has one class for a long while.
        is_whole = is_end and self._is_new and rows >= MOST_LEVELS
        self._has_warned = (
            self._has_warned
            or self._warns_of_json()
            or warns_of_lookalikes(self._name, self._labels)
            or (is_whole and self._warns_of_one_value())
        )

    def _warn(self, template: str, *facts: object) -> bool:
        warn("the target {} " + template, shown(self._name), *facts)
        return True

    def _warns_of_header(self) -> bool:
        """In the first row alone, a question or the column's own name is no class."""
        counts = collections.Counter(classes := list(map(str, self._table.sample[self._name])))
        if len(classes) < FEWEST_ROWS or [c for c in counts if counts[c] < 3] != classes[:1]:
            return False
        words, *others = (len(name.split()) for name in counts)
        is_name = folded(classes[0]) in (folded(self._name), "response")
        return (is_name or words > max(others) + 1 or classes[0].endswith("?")) and self._warn(
            "has {} in its first row alone; if that row belongs to the header, delete it",
            shown(classes[0]),
        )

    def _warns_of_json(self) -> bool:
        found = [text for text in self._labels.met if _JSON.fullmatch(text)]
        return bool(found) and self._warn(
            "has JSON as a label: {}; save the file as JSON, and give {--target} the labels' path",
            shown(found[0]),
        )

    def _warns_of_one_value(self) -> bool:
        found = set(self._labels.met.values())
        if self._kinds[self._name] not in (CLASS, TAG_LIST) or len(found) > 1:
            return False
        if found and self._kinds[self._name] == TAG_LIST:
            return False
        sample = self._table.sample
        others = [
            name
            for name, kind in self._kinds.items()
            if kind in (NUMBER, CATEGORY) and 1 < len(set(map(str, sample[name]))) <= MOST_LEVELS
        ]
        return self._warn(
            "has {}, so there is nothing to learn; name another with {--target}{}",
            f"the one value {listing(found)}" if found else "no labels",
            f", such as {listing(others[::-1][:3])}" * bool(others),
        )


def warn_of_copies(
    sample: Mapping[Any, list[Any]], kinds: Mapping[Any, str], read: Callable[[Any], Any]
) -> None:
    """Of features that say the same as the target, or as one of its tags. `read` reads a target."""
    names = [name for name, kind in kinds.items() if kind in (CLASS, TAG, TAG_LIST, MULTI_HOT)]
    if not names or len({len(sample[name]) for name in names}) > 1:
        return
    rows = zip(*(map(str, sample[name]) for name in names), strict=True)
    classes, tagged = list(map(" ".join, rows)), collections.defaultdict(set)
    for row, cell in enumerate(
        sample[names[0]] if kinds[names[0]] in (TAG_LIST, MULTI_HOT) else ()
    ):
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

    def is_copy(cells: list[Any]) -> bool:
        if len(cells) != len(classes) or len(cells) < FEWEST_ROWS or count < 2:
            return False
        if tags and {n for n, c in enumerate(cells) if RELEVANCE.get(str(c).lower())} in tags:
            return True
        return len(cells) >= 4 * count and is_recoded(cells, 9) and is_recoded(cells, len(cells))

    features = [name for name, kind in kinds.items() if kind in (NUMBER, CATEGORY, LIST, VECTOR)]
    if copies := [name for name in features if is_copy(sample[name])]:
        template = "the target {} is given away in other words by {}; pass {}"
        given = flag("--ignore", repr(",".join(map(str, copies))))
        warn(template, listing(names), listing(copies), given)
