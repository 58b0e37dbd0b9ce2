"""Numbers as people write them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

import regex

from lpc_stream.files.errors import shown

# Numbers without digits, in lower case.
SPELLED = {sign + word: float(sign + word) for sign in ("", "+", "-") for word in ("nan", "inf")}
SPELLED |= {w.replace("inf", s): SPELLED[w] for w in SPELLED for s in ("infinity", "∞")}


def _pattern(point: str, group: str) -> re.Pattern[str]:
    plain = rf"(?:\d+(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][+-]?\d+)?"
    # In India, the groups before the last have two digits.
    groups = rf"(?:[{group} '’\u00a0\u202f]\d{{3}})+" + r"|(?:,\d\d)+,\d{3}" * (point == ".")
    grouped = rf"[1-9]\d{{0,2}}(?P<groups>{groups})(?:[{point}]\d*)?"
    return re.compile(rf"[+\-−]?(?:{plain}|{grouped})", re.ASCII)


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_SPACING = dict.fromkeys(map(ord, " '’\u00a0\u202f")) | {ord("−"): "-"}
_TO_PLAIN = {".": _SPACING | {ord(","): None}, ",": _SPACING | {ord("."): None, ord(","): "."}}


class Notation(NamedTuple):
    decimal: str = "."
    # Whether thousands may be set apart. Without evidence of it, 1,234 is refused, not guessed.
    groups: bool = False

    def parse(self, text: str) -> float | None:
        match = _PATTERNS[self.decimal].fullmatch(text)
        if match is None or (match["groups"] and not self.groups):
            return None
        return float(text.translate(_TO_PLAIN[self.decimal]))

    def reads(self, text: str) -> bool:
        return self.parse(text) is not None


_CODES = (
    "AED ARS AUD BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR JPY KES KRW MXN "
    "MYR NGN NOK NZD PEN PHP PKR PLN RMB RON RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR"
)
_SIGNS = "kr Kr zł Kč Ft Fr lei лв руб грн Rs Rp RM TL 円 元 원"
_UNIT = rf"[A-Z]{{0,3}}\p{{Sc}}(?:\s?[A-Z]{{2,3}})?|{'|'.join(_CODES.split())}"
_UNIT += rf"|(?:{'|'.join(_SIGNS.split())})\.?|%|R(?=\s)"
_AMOUNT = regex.compile(
    rf"(?P<before>[-−+(]?\s?(?:(?P<unit>{_UNIT})\s?)?[-−+(]?\s?)"
    r"(?P<digits>[.,]?\d(?:[\d.,'’\s]*\d)?|[-–])"
    rf"(?P<after>(?:[.,][-–]|[-)])?(?:\s?(?P<unit>{_UNIT}))?[-)]?)"
)


class Amount(NamedTuple):
    """A sum of money, a percentage, or a number that an accountant has marked as negative."""

    unit: str
    digits: str
    is_negative: bool
    is_unit_first: bool


def amount_in(text: str) -> Amount | None:
    if len(text) > 50 or not (match := _AMOUNT.fullmatch(text)):
        return None
    unit, digits = match["unit"] or "", match["digits"]
    # 5,- is a whole sum, and a dash beside a currency is none.
    marks = match["before"] + re.sub(r"\A[.,][-–]", "", match["after"])
    signs = "".join(mark for mark in marks if mark in "-−+()")
    digits = "0" if unit and digits in "-–" else digits
    is_marked = (unit or signs) and len(match.captures("unit")) < 2
    if not (is_marked and signs in ("", "+", "-", "−", "()") and is_plain(digits)):
        return None
    return Amount(unit, digits, signs not in ("", "+"), match.start("unit") < match.start("digits"))


def amounts_among(cells: Iterable[str]) -> list[Amount]:
    return list(filter(None, (amount_in(cell) for cell in cells if not is_plain(cell))))


class AmountFormat(NamedTuple):
    """How one column writes its amounts."""

    unit: str
    decimal: str

    def value(self, amount: Amount) -> float | None:
        if amount.unit and amount.unit != self.unit:
            usual = f"amounts in {self.unit!r}" if self.unit else "plain numbers"
            other = f"one in {shown(amount.unit)}"
            raise ValueError(f"holds {usual}, but here has {other}; convert them all to one unit")
        if (number := Notation(self.decimal, True).parse(amount.digits)) is None:
            return None
        # A float's division could round otherwise than the same fraction in a workbook.
        number = float(Decimal(repr(number)) / 100) if amount.unit == "%" else number
        return -number if amount.is_negative else number


def is_plain(text: str) -> bool:
    return bool(_PATTERNS["."].fullmatch(text) or _PATTERNS[","].fullmatch(text))


def looks_like_number(text: str) -> bool:
    return is_plain(text) or amount_in(text) is not None


def decimal_of(cells: Iterable[str]) -> str | None:
    """The mark that more of them can be read with, if either."""
    point, comma = _PATTERNS["."].fullmatch, _PATTERNS[","].fullmatch
    votes = sum(bool(point(cell)) - bool(comma(cell)) for cell in set(cells))
    return "." if votes > 0 else "," if votes else None
