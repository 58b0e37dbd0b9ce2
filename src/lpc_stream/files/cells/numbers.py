"""Numbers as people write them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from lpc_stream.files.errors import refusal

NOT_A_NUMBER = ("nan", "-nan", "+nan")


def _pattern(point: str, group: str) -> re.Pattern[str]:
    plain = rf"(?:\d+(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][+-]?\d+)?"
    grouped = rf"[1-9]\d{{0,2}}(?P<groups>(?:[{group} '\u00a0\u202f]\d{{3}})+)(?:[{point}]\d*)?"
    return re.compile(rf"[+\-−]?(?:{plain}|{grouped})", re.ASCII)


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_SPACING = dict.fromkeys(map(ord, " '\u00a0\u202f")) | {ord("−"): "-"}
_TO_PLAIN = {".": _SPACING | {ord(","): None}, ",": _SPACING | {ord("."): None, ord(","): "."}}


class Notation(NamedTuple):
    decimal: str = "."
    # Whether thousands may be set apart. Without evidence of it, 1,234 is refused, not guessed.
    groups: bool = False

    def parse(self, text: str, groups: bool = False) -> float | None:
        match = _PATTERNS[self.decimal].fullmatch(text)
        if match is None or (match["groups"] and not (groups or self.groups)):
            return None
        return float(text.translate(_TO_PLAIN[self.decimal]))


def looks_like_number(text: str) -> bool:
    return bool(_PATTERNS["."].fullmatch(text) or _PATTERNS[","].fullmatch(text))


def infer_notation(cells: Iterable[str], decimal: str | None, delimiter: str | None) -> Notation:
    """Raises ValueError if the cells do not tell a decimal mark from a thousands separator."""
    readable: dict[str, dict[str, bool]] = {".": {}, ",": {}}
    for cell in dict.fromkeys(cells):
        for mark, pattern in _PATTERNS.items():
            if not cell.isdecimal() and (match := pattern.fullmatch(cell)):
                readable[mark][cell] = bool(match["groups"])
    if decimal is None:
        points, commas = readable["."].keys(), readable[","].keys()
        decimal = "," if len(commas - points) > len(points - commas) else "."
        # Those who write 1.234 for a thousand separate their columns by semicolons.
        doubtful = [cell for cell in points if "," in cell or ("." in cell and delimiter == ";")]
        if points == commas and doubtful:
            remedy = "pass {--decimal:'.'} or ','"
            raise refusal("{} may have decimals or thousands; " + remedy, repr(doubtful[0]))
    return Notation(decimal, any(readable[decimal].values()))
