"""Dates and times of day as people write them, turned into what the model reads."""

from __future__ import annotations

import datetime
import functools
import re
from collections.abc import Iterable

from lpc_stream.encoding.times import time_of

_CLOCK = (
    r"(?P<hour>\d{1,4}):(?P<rest>[0-5]\d(?::[0-6]\d)?)(?:[.,]\d+)?(?:\s?(?P<half>[ap])\.?m\.?)?"
)
_TIME_OF_DAY = re.compile(_CLOCK, re.IGNORECASE)
_TIME = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
    r"(?P<date>(?:\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-./ ]{1,2}"
    r"(?:\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?[-./, ]{1,3}\d{1,4})\.?"
    rf"(?:(?:[T:]|,? +(?:at )?){_CLOCK}(?: ?[a-z]{{1,5}})?(?: ?(?P<zone>[+-]\d\d(?::?\d\d)?))?)?",
    re.IGNORECASE,
)
_NAMED = "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y"
_NUMBERED = "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y"
FORMATS = (*_NAMED, *(each.replace("/", mark) for mark in "/.-" for each in _NUMBERED))


def as_iso(text: str, format: str) -> str | None:
    """`format` is that of the date. A clock may follow it, in any usual form."""
    if not ((match := _TIME.fullmatch(text)) and (day := _day(match["date"], format))):
        return None
    if not match["hour"]:
        return day
    hours, minutes, seconds = _clock(match)
    text = f"{day}T{hours:02}:{minutes:02}:{seconds:02}{match['zone'] or ''}"
    return text if time_of(text) else None


def as_seconds(text: str) -> float | None:
    """Of a time of day, or of a duration that is written like one."""
    if not (match := _TIME_OF_DAY.fullmatch(text)):
        return None
    hours, minutes, seconds = _clock(match)
    return 3600.0 * hours + 60 * minutes + seconds


def _clock(match: re.Match[str]) -> tuple[int, int, int]:
    hours, half, rest = int(match["hour"]), match["half"], match["rest"]
    return hours % 12 + 12 * (half in "pP") if half else hours, int(rest[:2]), int(rest[3:] or 0)


@functools.lru_cache(1 << 12)
def _day(date: str, format: str) -> str | None:
    if "%b" in format:
        parts = re.findall(r"\d+|(?<![\da-z])[a-z]{3}", date.lower())
        date = " ".join(parts)
    elif format.endswith(".%y") and len(date) < 8:
        # 1.2.10 is a version.
        return None
    else:
        date = date.replace(" ", "")
    try:
        return datetime.datetime.strptime(date, format).date().isoformat()
    except ValueError:
        return None


def best_formats(cells: Iterable[str]) -> tuple[list[str], int]:
    """Those that read the most cells, and how many that is. ISO 8601 needs none."""
    texts = [cell for cell in cells if _TIME.fullmatch(cell) and not time_of(cell, False)]
    # A few tell which formats are worth trying on all.
    tried = [each for each in FORMATS if any(as_iso(text, each) for text in texts[:20])]
    counts = {each: sum(as_iso(text, each) is not None for text in texts) for each in tried}
    most = max(counts.values(), default=0)
    return [each for each in tried if counts[each] == most], most
