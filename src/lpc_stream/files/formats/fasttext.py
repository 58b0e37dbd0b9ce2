"""fastText's format: a text on each line, whose words that start with __label__ are labels."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from lpc_stream.files.io.text import Text
from lpc_stream.files.schema.kinds import CLASS, TEXT
from lpc_stream.files.table import Cells, LineTable

_USUAL_PREFIX = "__label__"
_PREFIX = re.compile(r"[A-Za-z_]*?[A-Za-z](_++|[:=])|[#@]")


def _prefix_of(lines: Sequence[str]) -> str:
    """The usual one, unless all lines start alike with a few labels, and go on with words."""
    rows = [line.split(" ", 1) for line in lines[:200] if _USUAL_PREFIX not in line]
    labels = [row[0] for row in rows]
    starts = {found and found[0] for found in map(_PREFIX.match, labels)}
    are_few = 2 * len(set(labels)) <= len(rows) and not re.search(r"[\t,;|]", "".join(labels))
    has_words = 2 * sum(row[-1][:1].isalpha() for row in rows if row[1:]) > len(lines[:200])
    return (len(starts) == 1 and are_few and has_words and starts.pop()) or _USUAL_PREFIX


def _label_pattern(prefix: str) -> re.Pattern[str]:
    """A no-break space is part of a word."""
    return re.compile(rf"(?<!\S){prefix}(\S+)\s*", re.ASCII)


def looks_like_fasttext(lines: Sequence[str]) -> bool:
    """A table may have such labels too, under a header, or each before a comma."""
    found = list(map(_label_pattern(prefix := _prefix_of(lines)).search, lines[:200]))
    parts = [label[1].replace(prefix, "").split(",") for label in found if label]
    names = {"", *(each[0] for each in parts)}
    named = sum(each[1] in names for each in parts if each[1:])
    if all(each[1:] for each in parts) and 2 * named <= len(parts):
        return False
    is_header = not found[0] and len(lines[0].split()) < 5 and re.search("[\t,;]", lines[0])
    return 2 * sum(map(bool, found)) > len(found) and not is_header


class FastText(LineTable):
    format, description, has_nulls = "fasttext", "fastText", True

    def __init__(self, text: Text) -> None:
        super().__init__(text)
        self.names, self.kinds = ["label", "text"], {"text": TEXT}
        prefix = _prefix_of([*filter(None, map(str.strip, text.sample().text.split("\n")))])
        self._label, self._between = _label_pattern(prefix), re.compile(f"[,;](?:{prefix}|$)")

    def declared_targets(self) -> dict[Any, str]:
        return {"label": CLASS}

    def parse(self, line: str) -> Cells | None:
        if not (line.strip() or self.keeps_empty_rows):
            return None
        parts = self._label.split(line)
        labels = [*dict.fromkeys(n for p in parts[1::2] for n in self._between.split(p) if n)]
        label = labels if len(labels) > 1 else "".join(labels)
        return {"label": label, "text": "".join(parts[::2])}
