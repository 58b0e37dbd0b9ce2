"""Inferring from a file's first rows how it writes numbers, amounts and dates."""

from __future__ import annotations

import collections
import itertools
import re
from collections.abc import Mapping, Sequence
from typing import Any

from lpc_stream.files.cells import dates
from lpc_stream.files.cells.numbers import Amount, AmountFormat, Notation, amounts_among, decimal_of
from lpc_stream.files.errors import refusal, shown
from lpc_stream.files.options import Options
from lpc_stream.files.schema.columns import Columns
from lpc_stream.messages import Message

_SAY_ORDER = Message("day_first=True or False", "--day-first or --no-day-first")
_ONE_OR_MORE = re.compile(r"\s*[-+]?0*[1-9](?![\d.,]*[eE]-)")


class Formats:
    """From the first cells of the columns of numbers and of times, by the file's names.

    What they leave in doubt is as `columns` has it, and what they show is noted there. `names`
    gives the model's name for a column.
    """

    def __init__(
        self,
        number_cells: Mapping[Any, Sequence[Any]],
        time_cells: Mapping[Any, Sequence[Any]],
        options: Options,
        delimiter: str | None,
        columns: Columns,
        names: Mapping[Any, Any],
    ) -> None:
        numbers, times = _strings_of(number_cells), _strings_of(time_cells)
        found = {name: amounts_among(cells) for name, cells in numbers.items()}
        is_alike = delimiter == columns.delimiter
        texts, sums = itertools.chain(*numbers.values()), [*itertools.chain(*found.values())]
        cells = [cell for cell in dict.fromkeys(texts) if not cell.isdecimal()]
        usual = columns.decimal if is_alike else None
        mark = options.decimal or _infer_decimal(cells, sums, usual, delimiter)
        loose, strict = Notation(mark, True), Notation(mark)
        self.notation = Notation(mark, any(not strict.reads(c) and loose.reads(c) for c in cells))
        self.amounts: dict[Any, AmountFormat] = {}
        for name, amounts in found.items():
            unit, decimal = columns.amounts.get(feature := names.get(name, name), ("", None))
            if amounts or decimal:
                shown_mark = options.decimal or decimal_of(amount.digits for amount in amounts)
                decimal = shown_mark or (decimal if is_alike else None) or self.notation.decimal
                unit = unit or _usual_unit(amounts, len(numbers[name]))
                columns.amounts[feature] = unit, decimal
                self.amounts[name] = AmountFormat(unit, decimal)
        # The columns whose cells must all have a % sign, as they are not written as fractions.
        self.percentages = {
            name
            for name, format in self.amounts.items()
            if format.unit == "%" and (found[name] or not _are_fractions(number_cells[name]))
        }
        self.dates: dict[Any, str] = {}
        for name, cells in times.items():
            learned = columns.dates.get(feature := names.get(name, name))
            if format := date_format(name, cells, options.day_first, learned):
                columns.dates[feature] = self.dates[name] = format


def _strings_of(columns: Mapping[Any, Sequence[Any]]) -> dict[Any, list[str]]:
    return {name: [c for c in cells if isinstance(c, str)] for name, cells in columns.items()}


def _are_fractions(cells: Sequence[Any]) -> bool:
    """Most are under 1. A workbook holds percentages so, and some of its exports do."""
    return 2 * sum(bool(_ONE_OR_MORE.match(str(cell))) for cell in cells) <= len(cells)


def _infer_decimal(
    cells: list[str], sums: list[Amount], usual: str | None, delimiter: str | None
) -> str:
    """It raises ValueError if the decimal mark cannot be told from a thousands' one."""
    digits = [amount.digits for amount in sums]
    if decimal := decimal_of(cells) or decimal_of(digits):
        return decimal
    # No one writes $1,234 for a little over a dollar.
    if any(a.is_unit_first and a.unit != "%" and "," in a.digits for a in sums):
        return "."
    readable = [cell for cell in cells + digits if Notation(".", True).reads(cell)]
    money = {amount.digits for amount in sums if amount.unit != "%"}
    # Those who write 1.234 for a thousand separate their columns by semicolons.
    doubtful = [c for c in readable if "," in c or ("." in c and (delimiter == ";" or c in money))]
    if doubtful and usual is None:
        remedy = "pass {--decimal:'.'} or ','"
        raise refusal("{} may have decimals or thousands; " + remedy, repr(doubtful[0]))
    has_point = not doubtful and any("." in cell for cell in readable)
    return "." if has_point or usual is None else usual


def _usual_unit(amounts: Sequence[Amount], cells: int) -> str:
    units = collections.Counter(amount.unit for amount in amounts if amount.unit)
    unit, count = units.most_common(1)[0] if units else ("", 0)
    # A percentage among plain numbers is the odd one out.
    return "" if unit == "%" and 2 * count < cells else unit


def date_format(name: Any, cells: list[str], day_first: bool | None, learned: Any) -> str | None:
    formats, _ = dates.best_formats(cells)
    if len(formats) < 2:
        return formats[0] if formats else learned
    if day_first is not None:
        return formats[0 if day_first else -1]
    if learned in formats:
        return learned
    example = next(cell for cell in cells if dates.as_iso(cell, formats[0]))
    template = "column {} has dates such as {}, whose day and month could be swapped; pass {}"
    raise refusal(template, shown(name), shown(example), _SAY_ORDER)
