"""One cell as a feature's value or as a target. Each reader raises ValueError for a bad cell."""

from __future__ import annotations

import datetime
import decimal
import functools
import math
import re
import uuid
from collections.abc import Callable, Container, Hashable, Iterable
from typing import TYPE_CHECKING, Any

from lpc_stream.encoding.records import plain
from lpc_stream.encoding.tag_targets import is_multi_hot
from lpc_stream.encoding.times import time_of
from lpc_stream.encoding.values import CategoryValue, TextValue, is_missing, to_text
from lpc_stream.files.cells.dates import as_iso, as_seconds
from lpc_stream.files.cells.lists import parse_list
from lpc_stream.files.cells.numbers import SPELLED, AmountFormat, amount_in, is_plain
from lpc_stream.files.cells.spellings import Spellings
from lpc_stream.files.errors import refusal, shown
from lpc_stream.preferences.targets import TopK, as_ranking

if TYPE_CHECKING:
    from lpc_stream.files.schema.plan import ColumnPlan

# What ends the top of a ranking.
TOP_MARKS = ("...", "…")
NUMBERS = (bool, int, float, decimal.Decimal)
TIMES = (datetime.date, datetime.time, datetime.timedelta)
RELEVANCE = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "t", "yes", "y", "x"), True),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "f", "no", "n", ""), False),
}
_WORDS = SPELLED | {"true": 1.0, "false": 0.0}
_NO_MARKS: frozenset[str] = frozenset()


def is_unknown(cell: Any, marks: Container[str]) -> bool:
    if isinstance(cell, str):
        return not (text := cell.strip()) or text in marks
    return is_missing(cell)


class CellReader:
    """A target's reader gives None if the row has no label yet."""

    def __init__(self, plan: ColumnPlan, labels: Spellings) -> None:
        self._notation, self._separator = plan.formats.notation, plan.tag_separator
        self._unknown, self._grades = plan.columns.missing, set(plan.columns.order or ())
        self._labels, self._is_new = labels, plan.is_new
        # The latest mark, such as NA, that stood in place of a label.
        self.lost_label = ""
        self._marks = functools.partial(plan.columns.missing_names, plan.table.has_nulls)
        self._label_marks, self._text_marks = self._marks(labels.known), self._marks(())

    def number(self, cell: Any, amounts: AmountFormat | None = None) -> float | None:
        if type(cell) is float:
            return cell if cell == cell else None
        if isinstance(cell, str):
            if not (text := cell.strip()) or text in self._unknown:
                return None
            if (number := self._notation.parse(text)) is None:
                return self._odd_number(text, amounts or AmountFormat("", self._notation.decimal))
            return number
        if cell is None or cell != cell:
            return None
        if not isinstance(cell, NUMBERS):
            remedy = "; leave it out with {--ignore}" * self._is_new
            raise refusal("holds a {}" + remedy, type(cell).__name__)
        # `float` refuses an integer that is too large, but not a decimal.
        return float(cell if -1e308 < cell < 1e308 else decimal.Decimal(cell))

    def _odd_number(self, text: str, amounts: AmountFormat) -> float | None:
        if (amount := amount_in(text)) and (number := amounts.value(amount)) is not None:
            return number
        if (number := _WORDS.get(text.lower())) is not None:
            return self.number(number)
        # A trained model may list a column of times of day as numbers.
        if not self._is_new and (seconds := as_seconds(text)) is not None:
            return seconds
        remedy, digits = "", amount.digits if amount else text
        if text.startswith("#") or not re.search(r"\d", text):
            remedy = ", or pass {--unknown} if it means that the number is unknown"
        elif is_plain(digits) and not self._notation._replace(groups=True).reads(text):
            remedy = ", or pass {--decimal} if the whole file is written so"
        elif self._is_new and text[0].isalnum() and not is_plain(digits):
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
        if is_unknown(cell, self._unknown):
            return None
        numbers = self._listed(cell)
        if numbers is None or any(isinstance(each, list | dict) for each in numbers):
            raise ValueError(f"holds lists of numbers, but here has {shown(cell)}")
        is_ready = {int, float}.issuperset(map(type, numbers))
        return (numbers or None) if is_ready else list(map(self.number, numbers))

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
        if is_unknown(cell, self._unknown):
            return None
        if isinstance(cell, TIMES):
            return plain(cell)
        # Where it can, it gives the form that the models of every release read.
        if time_of(text := str(cell).strip(), is_lenient=False):
            return text
        if iso := (format and as_iso(text, format)) or (time_of(text) and text):
            return iso
        if not format and (seconds := as_seconds(text)) is not None:
            return seconds
        form = f"times of the form {format}" if format else "times"
        remedy = "correct it, or pass {--unknown} if it means that the time is unknown"
        raise refusal("holds {}, but here has {}; " + remedy, form, shown(cell))

    def listed(self, cell: Any) -> list[Any] | dict[Any, Any] | None:
        """Its numbers are read as ids: lists of measurements would be vectors, of one length."""
        if is_unknown(cell, self._unknown):
            return None
        if isinstance(cell, dict):
            return cell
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
        if type(cell) is float and cell == cell:
            return cell
        if isinstance(cell, str):
            return self._string(cell, self._text_marks) or None
        if isinstance(cell, list):
            are_numbers = all(each is None or isinstance(each, NUMBERS) for each in cell)
            return self.vector(cell) if are_numbers else cell
        return self.number(cell)

    def label(self, cell: Any) -> Hashable:
        if isinstance(cell, list):
            if len(cell) > 1:
                remedy = "; for tags, pass {--tag-separator:','}" * self._is_new
                raise refusal("has {} labels, where one is expected" + remedy, len(cell))
            cell = cell[0] if cell else None
        if not self._string(cell, self._label_marks):
            self.lost_label = self._string(cell, _NO_MARKS) or self.lost_label
            return None
        label = self._label(cell)
        if self._grades and label not in self._grades:
            raise refusal("has the grade {}, which {--order} does not list", shown(label))
        return label

    def key(self, cell: Any) -> Hashable:
        """A name in a duel, or a query's."""
        if isinstance(cell, list) and len(cell) > 1:
            remedy = "to rate a team as a whole, join its names into one. Members cannot be rated"
            raise ValueError(f"has {len(cell)} names, where one is expected; {remedy}")
        if (key := self.label(cell)) is None:
            template = "is {}, so unknown; if that is a name, pass {--unknown:''}"
            raise refusal(template if str(cell) in self._unknown - {""} else "is empty", repr(cell))
        return key

    def name_in(self, cell: Any) -> str:
        """A label as it is written, or nothing if the cell has no single one."""
        text = str(cell).strip() if isinstance(cell, str | int | float) else ""
        return "" if text in self._label_marks else text

    def grade(self, cell: Any) -> float | None:
        if (grade := self.number(cell)) and math.isinf(grade):
            raise ValueError("is infinite, which no grade can be")
        return grade

    def relevance(self, cell: Any) -> bool | None:
        if cell is None or cell != cell or (text := str(cell).strip()) in self._unknown:
            return None
        if (relevance := RELEVANCE.get(text.lower())) is not None:
            return relevance
        if cell in (0, 1):
            return bool(cell)
        raise ValueError(f"is a tag, but has {shown(cell)}; use 1 or 0, true or false, yes or no")

    def tags(self, cell: Any) -> dict[Hashable, bool | None] | None:
        if isinstance(cell, dict):
            marks = ((self._label(tag), self.relevance(mark)) for tag, mark in cell.items())
            return {tag: relevance for tag, relevance in marks if relevance is not False}
        if cell is None or (isinstance(cell, str) and cell.strip() in self._label_marks - {""}):
            return None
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

    def multi_hot(self, count: int, cell: Any) -> dict[Hashable, bool | None] | None:
        if is_unknown(cell, self._unknown):
            return None
        listed = self._listed(cell)
        if listed is None or len(listed) != count:
            raise ValueError(f"holds rows of {count} zeros and ones, but here has {shown(cell)}")
        found = enumerate(map(self.relevance, listed))
        return {self._label(place): mark for place, mark in found if mark is not False}

    def ranking(self, cell: Any) -> Any:
        """`a>b=c` has a tie, and `a>b>...` is the top of a ranking."""
        if not (text := self._string(cell, self._label_marks)):
            return None
        *places, last = text.split(">")
        is_top = last.strip() in TOP_MARKS
        tied = [[label.strip() for label in p.split("=")] for p in places + [last] * (not is_top)]
        if not all(map(all, tied)):
            raise ValueError(f"has {shown(cell)}, in which a label is missing; write a>b>c")
        ranking = as_ranking([list(map(self._label, labels)) for labels in tied])
        return TopK(ranking) if is_top else ranking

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
            if isinstance(cell, datetime.date | datetime.time | uuid.UUID):
                return str(cell).replace(" ", "T")
            number = self.number(cell)
            return str(number) if number and math.isinf(number) else to_text("", number and cell)
        text = cell.strip()
        return "" if text in marks else text
