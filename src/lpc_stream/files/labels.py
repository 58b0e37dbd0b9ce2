"""Checking the labels that were found. Most misread files end in a senseless target."""

from __future__ import annotations

import collections
import re
from collections.abc import Mapping
from typing import Any

from lpc_stream.files.cells.spellings import Spellings, meaning
from lpc_stream.files.cells.watch import warns_of_lookalikes
from lpc_stream.files.errors import shown, warn
from lpc_stream.files.schema.columns import CATEGORY, CLASS, NUMBER, TAG_LIST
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
        self._has_warned = False
        if is_new and kinds[name] == CLASS:
            classes = list(map(str, table.sample[name]))
            self._has_warned = self._warns_of_header(classes) or self._warns_of_copy(classes)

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

    def _warns_of_header(self, classes: list[str]) -> bool:
        """In the first row alone, a question or the column's own name is no class."""
        counts = collections.Counter(classes)
        if len(classes) < FEWEST_ROWS or [c for c in counts if counts[c] < 3] != classes[:1]:
            return False
        words, *others = (len(name.split()) for name in counts)
        is_name = folded(classes[0]) in (folded(self._name), "response")
        return (is_name or words > max(others) + 1 or classes[0].endswith("?")) and self._warn(
            "has {} in its first row alone; if that row belongs to the header, delete it",
            shown(classes[0]),
        )

    def _warns_of_copy(self, classes: list[str]) -> bool:
        count = len(set(classes))
        if count < 2 or len(classes) < max(FEWEST_ROWS, 4 * count):
            return False

        def is_copy(cells: list[Any], rows: int) -> bool:
            pairs = set(zip(map(str, cells[:rows]), classes, strict=False))
            sides = [set(map(meaning, side)) for side in zip(*pairs, strict=True)]
            # With two classes, that may be only a very good feature.
            is_code = count > 2 or sides[0] == sides[1] or any(s <= {"0", "1"} for s in sides)
            return all(len(side) == len(pairs) for side in sides) and (
                is_code or rows < FEWEST_ROWS
            )

        for name, kind in self._kinds.items():
            cells = self._table.sample[name] if kind in (NUMBER, CATEGORY) else []
            if len(cells) == len(classes) and is_copy(cells, 9) and is_copy(cells, len(cells)):
                return self._warn(
                    "is given away by column {}, which says the same in other words; pass {}",
                    shown(name),
                    flag("--ignore", repr(name)),
                )
        return False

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
