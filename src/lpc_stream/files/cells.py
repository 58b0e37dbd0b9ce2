"""One cell as a feature's value or as a target. Each reader raises ValueError for a bad cell."""

from __future__ import annotations

import datetime
import decimal
import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from lpc_stream.encoding.values import CategoryValue, TextValue, to_text
from lpc_stream.files.errors import shown
from lpc_stream.files.numbers import Notation
from lpc_stream.files.text import UNDECODED
from lpc_stream.preferences.targets import TopK, as_ranking

UNKNOWN = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL"})
# What ends the top of a ranking.
TOP_MARKS = ("...", "…")
NUMBERS = (bool, int, float, decimal.Decimal)
_RELEVANCE = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "t", "yes", "y", "x"), True),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "f", "no", "n", ""), False),
}


class CellReader:
    def __init__(
        self,
        notation: Notation,
        unknown: frozenset[str],
        separator: str | None,
        known_labels: Mapping[str, Hashable],
        grades: Iterable[Hashable],
    ) -> None:
        self._grades = set(grades)
        self._notation = notation
        self._unknown = unknown
        self._separator = separator
        # By their text, so that 7 in one file and "7" in the next are one label.
        self._known_labels = known_labels

    def number(self, cell: Any) -> float | None:
        if isinstance(cell, str):
            text = cell.strip()
            if not text or text in self._unknown:
                return None
            if (number := self._notation.parse(text)) is None:
                raise ValueError(
                    f"holds numbers, but here has {shown(cell)}; correct it, or pass --unknown, "
                    "--decimal or --categorical"
                )
        elif cell is None or cell != cell:
            return None
        else:
            try:
                number = float(self._scalar(cell))
            except (OverflowError, TypeError):
                raise ValueError(f"has {shown(cell)}, which is not a finite number") from None
        if math.isinf(number):
            raise ValueError("is infinite; clip it, or leave it empty if it is unknown")
        return number

    def category(self, cell: Any) -> str | None:
        return CategoryValue(text) if (text := self._string(cell)) else None

    def text(self, cell: Any) -> str:
        return TextValue(self._string(cell))

    def any_value(self, cell: Any) -> Any:
        """For a column that was not in the sample."""
        return self._string(cell) or None if isinstance(cell, str) else self.number(cell)

    def label(self, cell: Any) -> Hashable:
        if isinstance(cell, list):
            raise ValueError(
                f"has {len(cell)} labels, where one is expected; for tags, pass --tag-separator ','"
            )
        if not self._string(cell):
            if isinstance(cell, str) and cell.strip():
                raise ValueError(f"is {cell!r}, so unknown; if that is a label, pass --unknown ''")
            raise ValueError("is empty, so the example has no label")
        label = self._label(cell)
        if self._grades and label not in self._grades:
            raise ValueError(f"has the grade {shown(label)}, which --order does not list")
        return label

    def relevance(self, cell: Any) -> bool | None:
        if isinstance(cell, str):
            if cell.strip() in self._unknown:
                return None
            if (relevance := _RELEVANCE.get(cell.strip().lower())) is not None:
                return relevance
        elif cell is None or cell != cell:
            return None
        elif cell in (0, 1):
            return bool(cell)
        raise ValueError(f"is a tag, but has {shown(cell)}; use 1 or 0, true or false, yes or no")

    def tags(self, cell: Any) -> dict[Hashable, bool]:
        if cell is None or (isinstance(cell, str) and cell.strip() in self._unknown - {""}):
            raise ValueError("has no list of tags; give an empty one if the example has none")
        if isinstance(cell, str) and self._separator:
            cell = cell.split(self._separator)
        listed = cell if isinstance(cell, list) else [cell]
        return {self._label(tag): True for tag in listed if self._string(tag, frozenset())}

    def ranking(self, cell: Any) -> Any:
        """`a>b=c` has a tie, and `a>b>...` is the top of a ranking."""
        if not (text := self._string(cell)):
            raise ValueError("is empty, so the example has no ranking")
        *places, last = text.split(">")
        is_top = last.strip() in TOP_MARKS
        tied = [[label.strip() for label in p.split("=")] for p in places + [last] * (not is_top)]
        if not all(map(all, tied)):
            raise ValueError(f"has {shown(cell)}, in which a label is missing; write a>b>c")
        ranking = as_ranking([list(map(self._label, labels)) for labels in tied])
        return TopK(ranking) if is_top else ranking

    def _label(self, cell: Any) -> Hashable:
        label = cell if isinstance(cell, int | float) else self._string(cell, frozenset())
        return self._known_labels.get(str(label), label) if self._known_labels else label

    def _string(self, cell: Any, unknown: frozenset[str] | None = None) -> str:
        """Empty if the value is unknown."""
        if isinstance(cell, datetime.date | datetime.time):
            return cell.isoformat()
        if not isinstance(cell, str):
            return to_text("", self.number(cell) and cell)
        if not cell.isascii() and UNDECODED.search(cell):
            raise ValueError("has bytes that are not text in the file's encoding; pass --encoding")
        text = cell.strip()
        return "" if text in (self._unknown if unknown is None else unknown) else text

    def _scalar(self, cell: Any) -> Any:
        if not isinstance(cell, NUMBERS):
            raise ValueError(f"holds a {type(cell).__name__}; leave it out with --ignore")
        return cell
