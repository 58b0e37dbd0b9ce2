"""fastText's format: a text on each line, whose words that start with __label__ are labels."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from lpc_stream.files.io.text import Text
from lpc_stream.files.schema.columns import CLASS, TEXT
from lpc_stream.files.table import Cells, LineTable

_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")
_BETWEEN = re.compile(r"[,;](?:__label__|$)")


def looks_like_fasttext(lines: Sequence[str]) -> bool:
    """A table may have such labels too, under a header, or each before a comma."""
    found = list(map(_LABEL.search, lines[:200]))
    parts = [label[1].replace("__label__", "").split(",") for label in found if label]
    names = {"", *(each[0] for each in parts)}
    if all(each[1:] for each in parts) and 2 * sum(each[1] in names for each in parts) <= len(
        parts
    ):
        return False
    is_header = not found[0] and len(lines[0].split()) < 5 and re.search("[\t,;]", lines[0])
    return 2 * sum(map(bool, found)) > len(found) and not is_header


class FastText(LineTable):
    format, description = "fasttext", "fastText"
    has_nulls = True

    def __init__(self, text: Text) -> None:
        super().__init__(text)
        self.names = ["label", "text"]

    def declared_kinds(self) -> dict[Any, str]:
        return {"text": TEXT}

    def declared_targets(self) -> dict[Any, str]:
        return {"label": CLASS}

    def parse(self, line: str) -> Cells | None:
        if not (line.strip() or self.keeps_empty_rows):
            return None
        parts = _LABEL.split(line)
        labels = [*dict.fromkeys(n for part in parts[1::2] for n in _BETWEEN.split(part) if n)]
        return {
            "label": labels if len(labels) > 1 else "".join(labels),
            "text": "".join(parts[::2]),
        }
