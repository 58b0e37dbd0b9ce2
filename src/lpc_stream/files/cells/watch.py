"""Warnings about categories, which only later rows can raise."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from lpc_stream.files.cells.spellings import Spellings
from lpc_stream.files.errors import shown, warn
from lpc_stream.files.schema.selectors import listing
from lpc_stream.files.schema.type_inference import MOST_LEVELS, is_number
from lpc_stream.messages import flag


class CategoryWatch:
    """It warns once for a column.

    `doubtful` are the columns that may yet turn out to be numbers, with their first values.
    """

    def __init__(
        self,
        categories: Mapping[Any, Spellings],
        doubtful: dict[Any, set[Any]],
        expects_known: bool,
    ) -> None:
        self._columns, self._doubtful = categories, dict(doubtful)
        self._expected = [
            name for name, spellings in categories.items() if spellings.known and expects_known
        ]
        self._tidy = list(self._columns)

    def check(self, rows: int, is_end: bool) -> None:
        self._expected = [name for name in self._expected if not self._warns_of_new(name)]
        self._doubtful = {n: v for n, v in self._doubtful.items() if not self._warns_of_numbers(n)}
        self._tidy = [
            name for name in self._tidy if not warns_of_lookalikes(name, self._columns[name])
        ]

    def _warns_of_new(self, name: Any) -> bool:
        spellings = self._columns[name]
        if is_new := 2 * len(new := spellings.new_values()) > len(set(spellings.met.values())):
            warn(
                "most categories in column {} are new to the model, and so count for nothing: {}; "
                "it knows {}",
                shown(name),
                listing(map(str, new)),
                listing(spellings.known),
            )
        return is_new

    def _warns_of_numbers(self, name: Any) -> bool:
        first = self._doubtful[name]
        later = [text for text in self._columns[name].met if text not in first]
        words, numbers = sorted(t for t in first if not is_number(t)), sum(map(is_number, later))
        most = 1 if len(words) == len(first) else MOST_LEVELS
        if is_numeric := numbers > most and 2 * numbers > len(later):
            warn(
                "column {} is read as categories, by its first rows, but later ones hold numbers; "
                "if {} is an unknown number, pass {}",
                shown(name),
                shown(words[0]),
                flag("--unknown", shown(words[0])),
            )
        return is_numeric


def warns_of_lookalikes(name: Any, spellings: Spellings) -> bool:
    if pair := spellings.lookalikes():
        template = "column {} has both {} and {}, which are taken for different values"
        warn(template, *map(shown, (name, *pair)))
    return bool(pair)
