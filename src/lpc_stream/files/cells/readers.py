"""One cell as a feature's value or as a target. Each reader raises ValueError for a bad cell."""

from __future__ import annotations

import datetime
import decimal
import math
import re
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from lpc_stream.encoding.records import plain
from lpc_stream.encoding.tag_targets import is_multi_hot
from lpc_stream.encoding.times import time_of
from lpc_stream.encoding.values import CategoryValue, TextValue, to_text
from lpc_stream.files.cells.dates import as_iso, as_seconds
from lpc_stream.files.cells.lists import parse_list
from lpc_stream.files.cells.numbers import (
    NOT_A_NUMBER,
    AmountFormat,
    Notation,
    amount_in,
    looks_like_number,
)
from lpc_stream.files.cells.spellings import Spellings
from lpc_stream.files.errors import refusal, shown
from lpc_stream.preferences.targets import TopK, as_ranking

UNKNOWN = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL"})
# What ends the top of a ranking.
TOP_MARKS = ("...", "…")
NUMBERS = (bool, int, float, decimal.Decimal)
TIMES = (datetime.date, datetime.time, datetime.timedelta)
_RELEVANCE = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "t", "yes", "y", "x"), True),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "f", "no", "n", ""), False),
}
_BOOLEANS = {"true": 1.0, "false": 0.0}
_NO_MARKS: frozenset[str] = frozenset()


class CellReader:
    """`unknown` are the marks of an unknown value. Unless they are the user's own, they do not
    hold for a name that the model knows, nor for any name in a file that `has_nulls`.

    A model that `is_new` can still be told what its columns are.
    """

    def __init__(
        self,
        notation: Notation,
        unknown: frozenset[str],
        separator: str | None,
        labels: Spellings,
        grades: Iterable[Hashable],
        *,
        has_nulls: bool,
        is_new: bool,
    ) -> None:
        self._notation, self._unknown, self._separator = notation, unknown, separator
        self._labels, self._grades = labels, set(grades)
        self._has_nulls, self._is_new = has_nulls, is_new
        self._label_marks, self._text_marks = self._marks(labels.known), self._marks(())

    def _marks(self, known: Iterable[str]) -> frozenset[str]:
        if self._unknown != UNKNOWN:
            return self._unknown
        return _NO_MARKS if self._has_nulls else UNKNOWN.difference(known)

    def number(self, cell: Any, amounts: AmountFormat | None = None) -> float | None:
        if type(cell) is float and math.isfinite(cell):
            return cell
        if isinstance(cell, str):
            text = cell.strip()
            if not text or text in self._unknown:
                return None
            if (number := self._notation.parse(text)) is None:
                return self._odd_number(text, amounts or AmountFormat("", self._notation.decimal))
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

    def _odd_number(self, text: str, amounts: AmountFormat) -> float | None:
        if (amount := amount_in(text)) and (number := amounts.value(amount)) is not None:
            return number
        if text.lower() in _BOOLEANS or text.lower() in NOT_A_NUMBER:
            return _BOOLEANS.get(text.lower())
        # A model holds times of day as numbers.
        if not self._is_new and (seconds := as_seconds(text)) is not None:
            return seconds
        remedy = ""
        if text.startswith("#") or not re.search(r"\d", text):
            remedy = ", or pass {--unknown} if it means that the number is unknown"
        elif looks_like_number(text) and not self._notation._replace(groups=True).reads(text):
            remedy = ", or pass {--decimal} if the whole file is written so"
        elif self._is_new and text[0].isalnum() and not looks_like_number(text):
            remedy = ", or pass {--categorical} if they are all codes"
        raise refusal("holds numbers, but here has {}; correct it" + remedy, shown(text))

    def percentage(self, amounts: AmountFormat, cell: Any) -> float | None:
        """Beside 5%, a plain 5 may be a hundred times as much, or not."""
        if (number := self.number(cell, amounts)) and "%" not in str(cell):
            raise ValueError(f"holds percentages, but here has {shown(cell)}; add its % sign")
        return number

    def rank(self, zero_is_unranked: bool, cell: Any) -> float | None:
        rank = self.number(cell)
        return None if rank == 0 and (zero_is_unranked or "0" in self._unknown) else rank

    def vector(self, cell: Any) -> list[Any] | None:
        if self._is_unknown(cell):
            return None
        numbers = self._listed(cell)
        if numbers is None or any(isinstance(each, list | dict) for each in numbers):
            raise ValueError(f"holds lists of numbers, but here has {shown(cell)}")
        is_plain = {int, float}.issuperset(map(type, numbers))
        if is_plain and max(map(abs, numbers), default=0) < 1e308:
            return numbers or None
        return list(map(self.number, numbers))

    def sparse_vector(self, cell: Any) -> dict[str, float | None] | None:
        """Spark's: its indices and values, or all its values alone."""
        if not isinstance(cell, dict):
            cell = {"values": self.vector(cell)}
        if (values := cell.get("values")) is None:
            return None
        indices = cell.get("indices") or range(len(values))
        if len(indices) != len(values):
            raise ValueError(f"has {len(indices)} indices for {len(values)} values")
        return {str(n): self.number(v) for n, v in zip(indices, values, strict=True) if v != 0}

    def time(self, format: str | None, cell: Any) -> Any:
        if self._is_unknown(cell):
            return None
        if isinstance(cell, TIMES):
            return plain(cell)
        if time_of(text := str(cell).strip()):
            return text
        if format and (iso := as_iso(text, format)):
            return iso
        if not format and (seconds := as_seconds(text)) is not None:
            return seconds
        form = f"times of the form {format}" if format else "times"
        remedy = "correct it, or pass {--unknown} if it means that the time is unknown"
        raise refusal("holds {}, but here has {}; " + remedy, form, shown(cell))

    def listed(self, cell: Any) -> list[Any] | None:
        """Numbers in it are ids, as lists of measurements would all have one length."""
        if self._is_unknown(cell):
            return None
        items = self._listed(cell)
        return [
            item if isinstance(item, list | dict) else self._string(item, _NO_MARKS)
            for item in ([cell] if items is None else items)
            if item != ""
        ]

    def category_reader(self, spellings: Spellings) -> Callable[[Any], Any]:
        marks, settle = self._marks(spellings.known), spellings.settle

        def read(cell: Any) -> Any:
            if isinstance(cell, list):
                return list(map(read, cell))
            text = self._string(cell, marks)
            return settle(text, CategoryValue(text)) if text else None

        return read

    def texts(self, cells: list[Any]) -> Iterable[str]:
        """`text` for each cell of a column."""
        if {str}.issuperset(map(type, cells)):
            stripped, marks = list(map(str.strip, cells)), self._text_marks
            return map(TextValue, ["" if text in marks else text for text in stripped])
        return map(self.text, cells)

    def text(self, cell: Any) -> str:
        if isinstance(cell, list):
            return TextValue(" ".join(self._string(each, _NO_MARKS) for each in cell))
        return TextValue(self._string(cell, self._text_marks))

    def any_value(self, cell: Any) -> Any:
        """For a column that was not in the sample."""
        if type(cell) is float and math.isfinite(cell):
            return cell
        if isinstance(cell, str):
            return self._string(cell, self._text_marks) or None
        if isinstance(cell, list):
            return self.vector(cell) if all(map(_is_measurement, cell)) else cell
        return self.number(cell)

    def label(self, cell: Any) -> Hashable:
        cell = cell[0] if isinstance(cell, list) and len(cell) == 1 else cell
        if isinstance(cell, list):
            remedy = "; for tags, pass {--tag-separator:','}" * self._is_new
            raise refusal("has {} labels, where one is expected" + remedy, len(cell))
        if not self._string(cell, self._label_marks):
            if isinstance(cell, str) and cell.strip():
                raise refusal(
                    "is {}, so unknown; if that is a label, pass {--unknown:''}", repr(cell)
                )
            raise ValueError("is empty, so the example has no label")
        label = self._label(cell)
        if self._grades and label not in self._grades:
            raise refusal("has the grade {}, which {--order} does not list", shown(label))
        return label

    def name_in(self, cell: Any) -> str:
        """A label as it is written, or nothing if the cell has no single one."""
        text = str(cell).strip() if isinstance(cell, str | int | float) else ""
        return "" if text in self._label_marks else text

    def grade(self, cell: Any) -> float:
        if (grade := self.number(cell)) is None:
            raise ValueError("is empty, so the candidate has no grade")
        return grade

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

    def tags(self, cell: Any) -> dict[Hashable, bool | None]:
        if isinstance(cell, dict):
            marks = ((self._label(tag), self.relevance(own)) for tag, own in cell.items())
            return {tag: relevance for tag, relevance in marks if relevance is not False}
        if cell is None or (isinstance(cell, str) and cell.strip() in self._label_marks - {""}):
            raise ValueError("has no list of tags; give an empty one if the example has none")
        if isinstance(cell, str) and self._separator:
            listed = cell.split(self._separator)
        elif (found := self._listed(cell)) is not None:
            listed = found
        elif isinstance(cell, str) and cell.lstrip().startswith("["):
            raise ValueError(f"has {shown(cell)}, which is not a whole list")
        else:
            listed = [cell]
        if is_multi_hot(listed):
            raise ValueError(f"holds lists of tags, but here has the multi-hot row {shown(cell)}")
        return {self._label(tag): True for tag in listed if self._string(tag, _NO_MARKS)}

    def multi_hot(self, count: int, cell: Any) -> dict[Hashable, bool | None]:
        listed = self._listed(cell)
        if listed is None or len(listed) != count:
            raise ValueError(f"holds rows of {count} zeros and ones, but here has {shown(cell)}")
        found = enumerate(map(self.relevance, listed))
        return {
            self._label(place): relevance for place, relevance in found if relevance is not False
        }

    def ranking(self, cell: Any) -> Any:
        """`a>b=c` has a tie, and `a>b>...` is the top of a ranking."""
        if not (text := self._string(cell, self._label_marks)):
            raise ValueError("is empty, so the example has no ranking")
        *places, last = text.split(">")
        is_top = last.strip() in TOP_MARKS
        tied = [[label.strip() for label in p.split("=")] for p in places + [last] * (not is_top)]
        if not all(map(all, tied)):
            raise ValueError(f"has {shown(cell)}, in which a label is missing; write a>b>c")
        ranking = as_ranking([list(map(self._label, labels)) for labels in tied])
        return TopK(ranking) if is_top else ranking

    def _is_unknown(self, cell: Any) -> bool:
        if isinstance(cell, str):
            return not cell.strip() or cell.strip() in self._unknown
        return cell is None or cell != cell

    def _listed(self, cell: Any) -> list[Any] | None:
        if not isinstance(cell, str):
            return cell if isinstance(cell, list) else None
        if (listed := parse_list(cell)) and ... in listed:
            raise ValueError("has a list that was cut short when it was printed; save it in full")
        return listed

    def _label(self, cell: Any) -> Hashable:
        label = cell if isinstance(cell, int | float) else self._string(cell, _NO_MARKS)
        return self._labels.settle(str(label), label)

    def _string(self, cell: Any, marks: frozenset[str]) -> str:
        """Empty if the value is unknown."""
        if not isinstance(cell, str):
            if isinstance(cell, datetime.date | datetime.time):
                return cell.isoformat()
            return to_text("", self.number(cell) and cell)
        text = cell.strip()
        return "" if text in marks else text

    def _scalar(self, cell: Any) -> Any:
        if not isinstance(cell, NUMBERS):
            remedy = "; leave it out with {--ignore}" * self._is_new
            raise refusal("holds a {}" + remedy, type(cell).__name__)
        return cell


def _is_measurement(cell: Any) -> bool:
    return cell is None or isinstance(cell, NUMBERS)
