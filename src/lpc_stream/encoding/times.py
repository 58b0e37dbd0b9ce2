"""A time as systems write it, as features: its place on the calendar, its hour and its weekday.

The place is a number under the time's own key. The hour and the weekday are categories of that
key, each spelled as one of the code points that Unicode keeps for a program's own use.
"""

from __future__ import annotations

import math
from typing import Any

from lpc_stream.compiled.jit import kernel

FIRST_HOUR = 0xFDD0
FIRST_WEEKDAY = FIRST_HOUR + 24
_WEEKDAYS = "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"
# Each category's text, with what it is a value of, and that value.
TIME_PARTS = {chr(FIRST_HOUR + hour): ("hour", str(hour)) for hour in range(24)} | {
    chr(FIRST_WEEKDAY + day): ("weekday", name) for day, name in enumerate(_WEEKDAYS)
}

_SHORTEST, _LONGEST, _LONGEST_NAMED = 10, 40, 80
_ZERO, _DASH, _PLUS, _COLON, _POINT, _COMMA, _SPACE, _T, _Z = map(ord, "0-+:., tz")
_A, _OPENING, _CLOSING = map(ord, "A[]")
_NO_TIME = math.nan, 0, 0


def time_of(text: str, is_lenient: bool = True) -> tuple[float, str, str] | None:
    """What `read_time` finds, with the two categories as text."""
    if len(text) > _LONGEST_NAMED or not text[:4].isdigit():
        return None
    days, hour, weekday = read_time([*map(ord, text)], is_lenient)
    return None if math.isnan(days) else (days, chr(hour), chr(weekday))


def seconds_of(text: str) -> float | None:
    seconds = read_seconds([*map(ord, text[:_LONGEST])]) if ":" in text[1:3] else math.nan
    return None if math.isnan(seconds) else seconds


@kernel
def cycle_days(point: int) -> int:
    """Of the category that starts with this: 1 for an hour, 7 for a weekday, and else 0."""
    return 0 if not FIRST_HOUR <= point < FIRST_WEEKDAY + 7 else 1 if point < FIRST_WEEKDAY else 7


@kernel
def read_seconds(points: Any) -> float:
    """Of a time of day, such as 9:40 or 09:40:00.5: the whole seconds since midnight, or NaN."""
    digits = 1 if _point(points, 1) == _COLON else 2
    if len(points) >= _LONGEST or _point(points, digits) != _COLON:
        return math.nan
    at, seconds = _read_clock(points, 0, digits, 1)
    return seconds if at == len(points) else math.nan


@kernel
def read_time(points: Any, is_lenient: bool) -> tuple[float, int, int]:
    """Days since 1970 in UTC, or NaN; and the code points of its hour and weekday, as written.

    Beside ISO 8601's extended form, it may take the basic one, and a zone's name at the end.
    """
    if not _SHORTEST <= len(points) <= (_LONGEST_NAMED if is_lenient else _LONGEST):
        return _NO_TIME
    gap = int(points[4] == _DASH)
    if not (points[7] == _DASH if gap else is_lenient and points[8] | 32 == _T):
        return _NO_TIME
    year, month = _number(points, 0, 4), _number(points, 4 + gap, 2)
    if year < 1 or not 1 <= month <= 12:
        return _NO_TIME
    first, day, at = _days_before(year, month), _number(points, 6 + 2 * gap, 2), 8 + 2 * gap
    if not 1 <= day <= _days_before(year + month // 12, month % 12 + 1) - first:
        return _NO_TIME
    seconds = offset = 0.0
    if at < len(points):
        if not (points[at] | 32 == _T or points[at] == _SPACE):
            return _NO_TIME
        at, seconds = _read_clock(points, at + 1, 2, gap)
        offset = _offset(points[: _before_zone_name(points) if is_lenient else len(points)], at)
    if math.isnan(seconds):
        return _NO_TIME
    days, hour = first + day - 1, min(int(seconds) // 3600, 23)
    instant = 86400 * days - 60 * offset + seconds
    return instant / 86400, FIRST_HOUR + hour, FIRST_WEEKDAY + (days + 3) % 7


@kernel
def _read_clock(points: Any, at: int, digits: int, gap: int) -> tuple[int, float]:
    """Where it ends, and its seconds or NaN. A `gap` of 1 is a colon between its parts."""
    hour, minute, second = _number(points, at, digits), _number(points, at + digits + gap, 2), 0
    is_parted = not gap or _point(points, at + digits) == _COLON
    at += digits + gap + 2
    if _point(points, at) == _COLON if gap else _number(points, at, 1) >= 0:
        at, second = at + gap + 2, _number(points, at + gap, 2)
        if _point(points, at) in (_POINT, _COMMA) and _number(points, at + 1, 1) >= 0:
            at += 1
            while _number(points, at, 1) >= 0:
                at += 1
    is_valid = is_parted and 0 <= hour < 24 and 0 <= minute < 60 and 0 <= second <= 60
    return at, 3600.0 * hour + 60 * minute + second if is_valid else math.nan


@kernel
def _before_zone_name(points: Any) -> int:
    """Where a time ends, if `[Europe/Paris]` or ` UTC` follows it."""
    end = len(points)
    if points[end - 1] == _CLOSING:
        for at in range(end):
            if points[at] == _OPENING:
                return at
    while end and 0 <= _point(points, end - 1) - _A < 26:
        end -= 1
    # Two letters may be AM or PM.
    is_name = 3 <= len(points) - end <= 5 and _point(points, end - 1) == _SPACE
    return end - 1 if is_name else len(points)


@kernel
def _offset(points: Any, at: int) -> float:
    """The zone that ends a time, in minutes; or NaN if something else does."""
    if at == len(points):
        return 0.0
    at += _point(points, at) == _SPACE
    sign, left = _point(points, at), len(points) - at - 1
    if sign | 32 == _Z and not left:
        return 0.0
    hours, minutes = _number(points, at + 1, 2), _number(points, len(points) - 2, 2) * (left > 2)
    is_whole = left in (2, 4) or (left == 5 and _point(points, at + 3) == _COLON)
    if not (sign in (_PLUS, _DASH) and is_whole and 0 <= hours < 24 and 0 <= minutes < 60):
        return math.nan
    return (60.0 * hours + minutes) * (1 if sign == _PLUS else -1)


@kernel
def _days_before(year: int, month: int) -> int:
    """From 1970 to a month's first day. Years start in March here, so that leap days come last."""
    year, month = year - (month < 3), (month + 9) % 12
    return 365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 - 719468


@kernel
def _point(points: Any, at: int) -> int:
    return points[at] + 0 if at < len(points) else 0


@kernel
def _number(points: Any, start: int, digits: int) -> int:
    """Or −1."""
    number = 0
    for at in range(start, start + digits):
        digit = _point(points, at) - _ZERO
        if not 0 <= digit <= 9:
            return -1
        number = 10 * number + digit
    return number
