"""A list in a cell, as Python, NumPy, JSON, R or a database prints it, or as `<a><b>`."""

from __future__ import annotations

import ast
import contextlib
import json
import re
from typing import Any

_WRAPPED = re.compile(r"(?:array|frozenset|set|list)\((.*?)(?:,\s*dtype=[\w'<>|]+)?\)", re.DOTALL)
_ONLY_MEMBER = re.compile(r"""\{\s*["']\w+["']\s*:\s*(\[.*\])\s*\}""", re.DOTALL)
_EMPTY = ("set()", "frozenset()", "character(0)")
_CLOSERS = {"[": "]", "(": ")", "{": "}", "c(": ")"}
QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_NUMBER = r"[+-]?(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?"
_WORDS = {
    **dict.fromkeys(("True", "true", "TRUE", "np.True_"), True),
    **dict.fromkeys(("False", "false", "FALSE", "np.False_"), False),
    **dict.fromkeys(("None", "null", "NULL", "nan", "NaN"), None),
}
_LITERAL = "|".join([QUOTED, _NUMBER, *map(re.escape, _WORDS), r"\.\.\."])
# Python warns of a backslash before anything else.
_ESCAPE = re.compile(r"""(\\[\\'"abfnrtvxuU0-3])|\\""")
_BRACKETED = re.compile(r"(?:(?:<[^<>]++>|\[[^\[\],]++\])[\s,;]*+)++")
_ITEMS = (
    # NumPy parts them by blanks. Between commas, a name needs no quotes.
    re.compile(rf"(?:np\.\w++\()?({_LITERAL})\)?(?:\s*+,\s*+|\s++|\Z)", re.DOTALL),
    re.compile(rf"""((?:{QUOTED})|[^,"\[\]{{}}]++)\s*+(?:,\s*+|\Z)""", re.DOTALL),
)


def parse_list(text: str) -> list[Any] | None:
    """None unless the text is a list of plain values. A gap in it is an `Ellipsis`."""
    if (text := text.strip()) in _EMPTY:
        return []
    if wrapped := _WRAPPED.fullmatch(text) or _ONLY_MEMBER.fullmatch(text):
        text = wrapped[1]
    if _BRACKETED.fullmatch(text) and (text[0] == "<" or text.count("[") > 1):
        return [name[1:-1].strip() for name in re.findall(r"<.*?>|\[.*?\]", text, re.DOTALL)]
    opener = text[: 1 + text.startswith("c(")]
    if opener not in _CLOSERS or not text.endswith(_CLOSERS[opener]):
        return None
    if opener == "[" and text.count("[") == 1 and "{" not in text:
        with contextlib.suppress(ValueError):
            return json.loads(text)
    inner = text[len(opener) : -1].strip()
    for pattern in _ITEMS:
        items, position = [], 0
        while position < len(inner) and (item := pattern.match(inner, position)):
            items.append(item[1].strip())
            position = item.end()
        if position == len(inner):
            with contextlib.suppress(SyntaxError, ValueError):
                return list(map(_value, items))
    return None


def _value(item: str) -> Any:
    if re.fullmatch(QUOTED, item, re.DOTALL):
        if "\\" not in item:
            return item[1:-1]
        return ast.literal_eval(_ESCAPE.sub(lambda escape: escape[1] or r"\\", item))
    if re.fullmatch(r"[+-]?0\d+", item) or not re.fullmatch(_NUMBER, item):
        return ... if item == "..." else _WORDS.get(item, item)
    return int(item) if item.lstrip("+-").isdecimal() else float(item)
