"""Vowpal Wabbit's format: `label [weight] [tag]|namespace[:scale] feature[:value] ...`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from lpc_stream.encoding.labels import check_weight
from lpc_stream.files.errors import shown
from lpc_stream.files.formats.libsvm import read_label
from lpc_stream.files.io.text import Text
from lpc_stream.files.schema.columns import CLASS
from lpc_stream.files.table import WEIGHT, Cells, LineTable

_LABEL = "label"
_LONG_WORD = re.compile(r"(?<![^\s|])([^\s|:]{99})[^\s|:]+")
_NUMBERED = re.compile(r"([+-]?\d[\d.,:e+-]*|shared)(\s[^|]*)?\s\S*\||('\S*\s*)?\|")
_NAMED = re.compile(r"[^\s|]+\s+(\S+\s*){0,2}\|[^\s|]+\s+[^\s|]|[^|]*\|[^|]*\s[^\s|]+:-?\.?\d")


def looks_like_vowpal(lines: Sequence[str]) -> bool:
    """A table with bars has a header, or a value between each two of them."""
    lines = [_LONG_WORD.sub(r"\1", line)[:1000] for line in lines[:200]]
    fitting = [
        line
        for line in lines
        if (_NUMBERED.match(line) or (" |" in line and _NAMED.match(line)))
        and len(re.findall(r"\|(\s|$)", line)) < 2
    ]
    has_features = any(re.search(r"\|.*(:|\S\s+[^\s|])", line) for line in fitting)
    return fitting[:1] == lines[:1] and 2 * len(fitting) > len(lines) and has_features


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
        words, prefix, scale = namespace.split(), "", 1.0
        if words and not namespace[0].isspace():
            prefix, _, factor = words.pop(0).partition(":")
            if (given := _number(factor or "1")) is None:
                raise ValueError(f"the namespace {shown(prefix)} has the scale {shown(factor)}")
            prefix, scale = f"{prefix}^" * bool(prefix), given
            self.count_prefix(prefix, len(prefix) * len(words))
        for place, word in enumerate(words):
            name, _, text = word.partition(":")
            if (value := _number(text) if text else 1.0) is None:
                name, value = f"{name}={text}", 1.0
            name = prefix + (name or f"[{place}]")
            name = f"^{name}" if name.casefold() == _LABEL else name
            cells[name] = cells.get(name, 0.0) + scale * value


def _read_head(head: str) -> Cells:
    words = head.replace(", ", ",").split()
    # An example's own name touches the bar, or starts with a quote.
    if words and (not head[-1].isspace() or words[-1].startswith("'")):
        words.pop()
    label, *numbers = words or [""]
    if ":" in label or label == "shared":
        raise ValueError("this has costs or actions, and only classes and tags can be read")
    labels = [read_label(each) for each in label.split(",") if each]
    cells: Cells = {_LABEL: labels if "," in label else labels[0] if labels else ""}
    if numbers:
        if len(numbers) > 2 or _number(numbers[0]) is None:
            raise ValueError(f"{shown(head.strip())} is not a label, a weight and a name")
        cells[WEIGHT] = check_weight(_number(numbers[0]))
    return cells


def _number(text: str) -> float | None:
    try:
        return None if "_" in text or text.lower() == "infinity" else float(text)
    except ValueError:
        return None
