"""A time in ISO 8601 as features: its place on the calendar, its hour and its weekday.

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

_SHORTEST, _LONGEST = 10, 40
_ZERO, _DASH, _PLUS, _COLON, _POINT, _COMMA, _SPACE, _T, _Z = map(ord, "0-+:., tz")
_NO_TIME = math.nan, 0, 0


def time_of(text: str) -> tuple[float, str, str] | None:
    """What `read_time` finds, with the two categories as text."""
    if len(text) > _LONGEST or text[4:8:3] != "--":
        return None
    days, hour, weekday = read_time([*map(ord, text)])
    return None if math.isnan(days) else (days, chr(hour), chr(weekday))


@kernel
def read_time(points: Any) -> tuple[float, int, int]:
    """Days since 1970 in UTC, or NaN; and the code points of its hour and weekday, as written."""
    size = len(points)
    if not (_SHORTEST <= size <= _LONGEST and points[4] == _DASH and points[7] == _DASH):
        return _NO_TIME
    year, month, day = _number(points, 0, 4), _number(points, 5, 2), _number(points, 8, 2)
    if year < 1 or not 1 <= month <= 12:
        return _NO_TIME
    first = _days_before(year, month)
    if not 1 <= day <= _days_before(year + month // 12, month % 12 + 1) - first:
        return _NO_TIME
    at, hour, minute, second, offset = size, 0, 0, 0, 0.0
    if size > _SHORTEST:
        if not (points[10] | 32 == _T or points[10] == _SPACE) or _point(points, 13) != _COLON:
            return _NO_TIME
        at, hour, minute = 16, _number(points, 11, 2), _number(points, 14, 2)
        if _point(points, at) == _COLON:
            at, second = 19, _number(points, 17, 2)
            if _point(points, at) in (_POINT, _COMMA):
                while _number(points, at + 1, 1) >= 0:
                    at += 1
                at += at > 19
        offset = _offset(points, at)
    if not (0 <= hour < 24 and 0 <= minute < 60 and 0 <= second <= 60):
        return _NO_TIME
    days = first + day - 1
    seconds = ((24 * days + hour) * 60 + minute - offset) * 60 + second
    return seconds / 86400, FIRST_HOUR + hour, FIRST_WEEKDAY + (days + 3) % 7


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
