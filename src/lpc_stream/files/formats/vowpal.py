"""Vowpal Wabbit's format: `label [weight] [tag]|namespace[:scale] feature[:value] ...`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from lpc_stream.encoding.labels import check_weight
from lpc_stream.files.cells.numbers import looks_like_number
from lpc_stream.files.errors import shown
from lpc_stream.files.formats.libsvm import read_label
from lpc_stream.files.io.text import Text
from lpc_stream.files.schema.kinds import CLASS
from lpc_stream.files.table import NAME, NAME_COLUMN, WEIGHT, Cells, LineTable

_LABEL = "label"
_LONG_WORD = re.compile(r"(?<![^\s|])([^\s|:]{99})[^\s|:]+")
_NUMBERED = re.compile(r"([+-]?\d[\d.,:e+-]*|shared)(\s[^|]*)?\s\S*\||('\S*\s*)?\|")
_NAMED = re.compile(r"[^\s|]+\s+(\S+\s*){0,2}\|[^\s|]+\s+[^\s|]|[^|]*\|[^|]*\s[^\s|]+:-?\.?\d")
# Of features, and not of a table's cells: a namespace's name, or a value that is not a clock's.
_HALLMARK = re.compile(r"\|(?:[^\s|]+\s+[^\s|]|.*(?:[^\d\s]:\S|:(?!\d\d\b)[-.\d]))")
_MOST_CLASSES = 10


def looks_like_vowpal(lines: Sequence[str]) -> bool:
    """A table with bars has a header, or the same number of plain cells in each row."""
    lines = [_LONG_WORD.sub(r"\1", line)[:1000] for line in lines[:200]]
    lines = [re.sub(r"\A[^|\t]*\t(?=[-\d,. ]+\|)", "", line) for line in lines]
    fitting = [n for n in lines if _NUMBERED.match(n) or (" |" in n and _NAMED.match(n))]
    # Bars on both sides frame a table.
    fitting = [line for line in fitting if not line[0] == line[-1] == "|"]
    if fitting[:1] != lines[:1] or 2 * len(fitting) <= len(lines):
        return False
    rows = [[cell.strip() for cell in line.split("|")] for line in fitting]
    if len(widths := set(map(len, rows))) > 1 or any(map(_HALLMARK.search, fitting)):
        return True
    if widths == {2} and any(len(row[1].split()) > 1 for row in rows):
        return True
    labels = {row[0] for row in rows}
    are_few = len(labels) <= _MOST_CLASSES and (widths == {2} or len(labels) < len(rows))
    has_numbers = any(all(map(looks_like_number, c)) for c in [*zip(*rows, strict=True)][1:])
    are_classes = are_few or 4 * len(labels) <= len(rows) * (widths == {2})
    return are_classes and not (has_numbers or any("." in n.split(" ")[0] for n in labels))


class Vowpal(LineTable):
    format, description = "vw", "Vowpal Wabbit"
    is_open = omits_zeros = has_nulls = True

    def __init__(self, text: Text) -> None:
        super().__init__(text)
        self.names = [_LABEL]

    def declared_targets(self) -> dict[Any, str]:
        if not any(cell != "" for cell in self.sample[_LABEL]):
            faults = (row for row in self.sample_rows() if isinstance(row, ValueError))
            raise next(faults, ValueError("no row has a label"))
        return {_LABEL: CLASS}

    def unlisted_column(self, selector: str) -> str | None:
        return NAME_COLUMN if selector.casefold() == NAME_COLUMN else None

    def parse(self, line: str) -> Cells | None:
        if not line.strip():
            return None
        head, *namespaces = line.split("|")
        if not namespaces:
            raise ValueError("there is no | before the features")
        cells = _read_head(head)
        for namespace in namespaces:
            self._add_features(cells, namespace)
        return cells

    def _add_features(self, cells: Cells, namespace: str) -> None:
        """A feature is named `namespace^name`, and one that comes twice counts twice."""
        words, prefix, scale, anonymous = _words(namespace), "", 1.0, 0
        if words and namespace[0] not in " \t":
            prefix, _, factor = words.pop(0).partition(":")
            if (given := _number(factor or "1")) is None:
                raise ValueError(f"the namespace {shown(prefix)} has the scale {shown(factor)}")
            prefix, scale = f"{prefix}^" * bool(prefix), given
            self.count_prefix(prefix, len(prefix) * len(words))
        for word in words:
            name, _, text = word.partition(":")
            if (value := _number(text) if text else 1.0) is None:
                name, value = f"{name}={text}", 1.0
            else:
                value *= scale
            if not name:
                name, anonymous = f"[{anonymous}]", anonymous + 1
            name = prefix + name if prefix or name.casefold() != _LABEL else f"^{name}"
            cells[name] = cells.get(name, 0.0) + value


def _read_head(head: str) -> Cells:
    head = head.split("\t", 1)[-1]
    words, name = _words(head.replace(", ", ",")), None
    # An example's own name touches the bar, or starts with a quote.
    if words and (head[-1] not in " \t" or words[-1].startswith("'")):
        name = words.pop().removeprefix("'")
    label, *numbers = words or [""]
    if ":" in label or label == "shared":
        raise ValueError("this has costs or actions, and only classes and tags can be read")
    labels = [read_label(each) for each in label.split(",") if each]
    cells: Cells = {_LABEL: labels if "," in label else labels[0] if labels else ""}
    if name:
        cells[NAME] = name
    if numbers:
        if len(numbers) > 2 or _number(numbers[0]) is None:
            raise ValueError(f"{shown(head.strip())} is not a label, a weight and a name")
        cells[WEIGHT] = check_weight(_number(numbers[0]))
    return cells


def _words(text: str) -> list[str]:
    """Other blanks, such as a no-break space, are part of a word."""
    return [*filter(None, text.replace("\t", " ").split(" "))]


def _number(text: str) -> float | None:
    try:
        return None if "_" in text or text.lower() == "infinity" else float(text)
    except ValueError:
        return None
