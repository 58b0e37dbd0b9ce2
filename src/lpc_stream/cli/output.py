"""What the commands write: messages, reports, and predictions as CSV or JSON Lines."""

from __future__ import annotations

import csv
import dataclasses
import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lpc_stream.files.errors import FileError
from lpc_stream.files.schema import kinds
from lpc_stream.files.schema.columns import Columns
from lpc_stream.files.schema.selectors import listing
from lpc_stream.messages import escaped, message_of


def say(kind: str, text: str) -> None:
    # On a terminal, the line may hold a progress bar.
    start = "\r\x1b[K" if sys.stderr.isatty() else ""
    line = escaped(" ".join(text.splitlines()))
    print(f"{start}lpc-stream: {kind}: {line}", file=sys.stderr, flush=True)


class Warnings:
    """Shows each warning once, unless its class is `muted`."""

    def __init__(self) -> None:
        self.muted: tuple[type[Warning], ...] = ()
        self._shown: set[str] = set()

    def show(self, warning: Warning | str, *_context: Any, **_more: Any) -> None:
        text = message_of(warning).for_command
        if text not in self._shown and not isinstance(warning, self.muted):
            self._shown.add(text)
            say("warning", text)


def describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    message = error.message if isinstance(error, FileError) else message_of(error)
    return message.for_command or "there is not enough memory"


def check_folder(path: Path) -> None:
    if not path.parent.is_dir():
        raise ValueError(f"{path}: there is no folder {path.parent}")


_SPELLINGS = {
    word: word.capitalize() for word in ("brier", "c", "f1", "hamming", "kendall", "spearman")
} | {word: word.upper() for word in ("auc", "ndcg", "roc")}
_KINDS = {
    "text": kinds.TEXT,
    "categories": kinds.CATEGORY,
    "times": kinds.TIME,
    "lists": kinds.LIST,
    "vectors": kinds.VECTOR,
    "sparse vectors": kinds.SPARSE,
    "ignored": kinds.IGNORED,
}


def check_not_model(path: Path, model: Path) -> None:
    if path.exists() and path.samefile(model):
        raise ValueError(f"{path} is the model itself, which would be lost; name another")


def worded(value: Any) -> str:
    return f"{value:,}" if isinstance(value, int) else escaped(str(value))


def print_fields(fields: dict[str, Any]) -> None:
    for name, value in fields.items():
        print(f"{name:<17} {worded(value)}", flush=True)


def print_reading(source: Any, task: str) -> None:
    """Say what the file was taken to be, before the work begins."""
    columns = source.columns
    print_fields(
        {
            "file": f"{source.name} ({source.table.description})",
            "task": task,
            "target": describe_target(columns),
            "features": _describe_features(columns),
        }
        | ({"note": "the target is a guess; --target sets it"} if source.plan.is_guess else {})
    )


def describe_target(columns: Columns) -> str:
    targets, queries = columns.targets, columns.named(kinds.QUERY)
    count = f"{len(targets)} columns: " if len(targets) > 1 else "column "
    split = f", split at {columns.tag_separator!r}" if columns.tag_separator else ""
    rows = f", {columns.tag_count:,} tags by position" * bool(columns.tag_count)
    pair = f", between {listing(columns.pair)}" if columns.pair else ""
    query = f", within each {listing(queries)}" if queries else ""
    return f"{count}{listing(targets)}{split}{rows}{pair}{query}"


def _describe_features(columns: Columns) -> str:
    parts = [f"{name} {listing(n)}" for name, kind in _KINDS.items() if (n := columns.named(kind))]
    if count := len(columns.named(kinds.NUMBER)):
        parts.insert(0, f"numbers in {count:,} column{'s' * (count > 1)}")
    return "; ".join(parts) or "numbers"


def title(metric: str) -> str:
    words = (_SPELLINGS.get(word, word) for word in metric.split("_"))
    return " ".join(words)


def print_per_label(per_label: dict[Any, dict[str, float]]) -> None:
    names = [escaped(str(label)) for label in per_label]
    width = max(map(len, ["label", *names]))
    print(f"\n{'label':<{width}}  precision  recall  support")
    for name, scores in zip(names, per_label.values(), strict=True):
        print(
            f"{name:<{width}}{scores['precision']:>11.4f}{scores['recall']:>8.4f}{scores['support']:>9,}"
        )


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


def _check_apart(kept: list[Any], written: Sequence[str]) -> None:
    for name in set(kept).intersection(written):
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
        # `csv` quotes a cell's \r only if its line ending has one, which `_Lines` then drops.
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
