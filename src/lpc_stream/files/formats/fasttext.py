"""fastText's format: a text on each line, whose words that start with __label__ are labels."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from lpc_stream.files.io.text import Text
from lpc_stream.files.schema.columns import CLASS, TEXT
from lpc_stream.files.table import Cells, LineTable

_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")


def looks_like_fasttext(lines: Sequence[str]) -> bool:
    """A table may have such labels too, beside a comma or under a header."""
    found = [(label := _LABEL.search(line)) and "," not in label[1] for line in lines[:200]]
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
        labels = list(dict.fromkeys(parts[1::2]))
        return {
            "label": labels if len(labels) > 1 else "".join(labels),
            "text": "".join(parts[::2]),
        }
