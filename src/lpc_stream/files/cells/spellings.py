"""One value in several spellings, as different programs write it."""

from __future__ import annotations

import contextlib
import datetime
import re
from collections.abc import Hashable, Mapping

from lpc_stream.encoding.text.normalising import normalised

# A column of ids must not fill the memory.
_MOST_REMEMBERED, _LONGEST_REMEMBERED = 50_000, 1000
_BOOLEANS = {"true": "1", "false": "0", "yes": "yes", "no": "no"}
TRUTH_VALUES = (
    *("0", "1", "0.0", "1.0"),
    *(case(word) for word in _BOOLEANS for case in (str.lower, str.title, str.upper)),
)
# 1.10 stays apart from 1.1, and 05 from 5, as codes and versions must.
_WHOLE = re.compile(r"\+?(-?(?:0|[1-9]\d*))(?:\.0+)?")
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+")
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:.*)?")


def meaning(text: str, decimal: str = ".") -> str:
    """What all the spellings of a value have in common."""
    text = " ".join(normalised(text, "NFC").split())
    if text[:1].isalpha():
        return _BOOLEANS.get(text.lower(), text)
    if decimal == "," and _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    if whole := _WHOLE.fullmatch(text):
        return whole[1]
    if _DATE.fullmatch(text):
        with contextlib.suppress(ValueError):
            return datetime.datetime.fromisoformat(text).isoformat()
    return text


class Spellings:
    """A column's values. Each is given as the model has it, or else as it first came, composed.

    `known` takes the model's spellings to its values.
    """

    def __init__(self, known: Mapping[str, Hashable], decimal: str) -> None:
        self.known, self._decimal = known, decimal
        self._by_meaning = {meaning(text, decimal): known[text] for text in reversed([*known])}
        # The value of each spelling that has come.
        self.met: dict[str, Hashable] = {}

    def settle(self, text: str, value: Hashable) -> Hashable:
        """`value` is what the text stands for if it is the first of its meaning."""
        if text in self.met:
            return self.met[text]
        if len(text) > _LONGEST_REMEMBERED:
            return value
        key = meaning(text, self._decimal)
        if isinstance(value, str):
            value = type(value)(normalised(value, "NFC"))
        value = self.known[text] if text in self.known else self._by_meaning.get(key, value)
        if len(self.met) < _MOST_REMEMBERED:
            self._by_meaning.setdefault(key, value)
            self.met[text] = value
        return value

    def lookalikes(self) -> tuple[str, str] | None:
        """Two values that may be one, mistyped. Single letters may well come in both cases."""
        first: dict[str, str] = {}
        for value in dict.fromkeys([*self.known.values(), *self.met.values()]):
            if isinstance(value, str) and len(value) > 2:
                plain = normalised(value).casefold().strip("\"'").rstrip(".,;")
                if first.setdefault(plain, value) != value and value not in self.known:
                    return first[plain], value
        return None
