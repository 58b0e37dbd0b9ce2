"""Predictions as CSV and as JSON Lines."""

from __future__ import annotations

import csv
import dataclasses
import json
import re
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from lpc_stream.wording import escaped

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?", re.ASCII)


@dataclasses.dataclass(slots=True)
class Answer:
    prediction: Any
    # The input's cells that are copied.
    kept: dict[Any, Any] | None = None
    top: list[Any] | None = None
    probabilities: dict[Any, float] | None = None


def for_json(value: Any) -> Any:
    """What `json` does not know by itself."""
    return value.item() if isinstance(value, np.generic) else str(value)


def as_text(cell: str) -> str:
    """A spreadsheet runs a cell that looks like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if _FORMULA.match(cell) and not _PLAIN_NUMBER.fullmatch(cell) else cell


def _check_apart(kept: list[Any], own: Sequence[str]) -> None:
    for name in set(kept).intersection(own):
        raise ValueError(f"--keep names {name!r}, which the output has too; rename that column")


class JsonOutput:
    def __init__(self, kept: list[Any]) -> None:
        _check_apart(kept, ("prediction", "top", "probabilities"))
        self._kept = kept

    def write(self, answers: Sequence[Answer]) -> None:
        for answer in answers:
            cells = ((name, (answer.kept or {}).get(name)) for name in self._kept)
            # JSON has no NaN.
            fields = {name: cell if cell == cell else None for name, cell in cells}
            fields["prediction"] = answer.prediction
            if answer.top is not None:
                fields["top"] = answer.top
            if answer.probabilities is not None:
                fields["probabilities"] = {str(k): p for k, p in answer.probabilities.items()}
            print(json.dumps(fields, default=for_json))
        sys.stdout.flush()


class _Lines:
    def write(self, row: str) -> None:
        sys.stdout.write(f"{row[:-2]}\n")


class CsvOutput:
    def __init__(
        self, kept: list[Any], labels: list[Any], top: int, probabilities: bool, separator: str
    ) -> None:
        # It quotes only the line endings that it writes itself, so it is given both.
        self._writer = csv.writer(_Lines(), lineterminator="\r\n")
        self._is_shown = sys.stdout.isatty()
        self._kept, self._separator = kept, separator
        header = ["prediction", *(f"top_{place + 1}" for place in range(top))]
        if probabilities:
            header += [f"p({name})" for name in (header[1:] or labels)]
        _check_apart(kept, header)
        header = list(map(self._cell, [*kept, *header]))
        self._width = len(header)
        self._writer.writerow(header)

    def write(self, answers: Sequence[Answer]) -> None:
        for answer in answers:
            kept = map((answer.kept or {}).get, self._kept)
            cells = list(map(self._cell, [*kept, answer.prediction, *(answer.top or ())]))
            cells += [f"{p:.6g}" for p in (answer.probabilities or {}).values()]
            self._writer.writerow(cells + [""] * (self._width - len(cells)))
        sys.stdout.flush()

    def _cell(self, value: Any) -> str:
        if isinstance(value, list):
            value = self._separator.join(map(str, value))
        text = "" if value is None else as_text(str(value))
        return escaped(text) if self._is_shown else text
