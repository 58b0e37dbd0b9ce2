"""What one raw value means, decided in a kernel. `values` says the same in Python."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lpc_stream.compiled import cpython
from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.names import CATEGORY, NOTHING, NUMBER, OPEN, PROSE, TEXT, TIME
from lpc_stream.encoding.text.rules import TextRules
from lpc_stream.encoding.times import read_seconds, read_time
from lpc_stream.encoding.values import LONGEST_TEXT

# In place of a kind: only Python can read the value, or `points` is too short for it.
UNREAD, TOO_LONG = NOTHING + 1, NOTHING + 2

_IS_STRING = 1 << 28
_PLUS, _MINUS, _POINT, _ZERO, _E = map(ord, "+-.0e")
# A float holds these exactly, so one product or quotient of two of them is rounded rightly.
_POWERS, _MOST_DIGITS = 10.0 ** np.arange(23), 15


@kernel
def is_string(value: Any) -> bool:
    """Of any subclass too."""
    return cpython.type_flags(cpython.type_of(value)) & _IS_STRING != 0


@kernel
def role_for(rules: TextRules, text: Any, role: int) -> int:
    """A string's own type may give it a role, if its key declares none."""
    cls = cpython.identity(cpython.type_of(text)) * (role in (NUMBER, PROSE))
    if cls == cpython.identity(rules.text_type):
        return TEXT
    return CATEGORY if cls == cpython.identity(rules.category_type) else role


@struct
class Strings(Struct):
    """The categories and texts of an example or of a batch, as spans of code points.

    A term that is given by its name is here too, with its value.
    """

    size: int
    kinds: Array = array(np.int8)
    columns: Array = array(np.int32)
    values: Array = array(np.float64)
    spans: Array = array(np.int64, 2)
    # Each column's field.
    fields: Array = array(np.int64)
    used: int
    points: Array = array(np.uint32)

    # What `read` found: a number, or a string that lies from `used` to `end`. A time is both.
    number: float
    end: int

    @classmethod
    def with_room(cls, size: int, points: int) -> Strings:
        strings = cls()
        strings.kinds, strings.columns = np.empty(size, np.int8), np.empty(size, np.int32)
        strings.values, strings.spans = np.empty(size), np.empty((size, 2), np.int64)
        strings.points = np.empty(points, np.uint32)
        return strings

    @classmethod
    def of_example(cls, size: int, points: int) -> Strings:
        """Each string is its own column."""
        strings = cls.with_room(size, points)
        strings.columns, strings.fields = np.arange(size, dtype=np.int32), np.arange(size)
        return strings

    @method
    def read(self, rules: TextRules, value: Any, role: int) -> int:
        """The kind of a value. `role` is the role of its key, or NUMBER."""
        if role == NOTHING:
            return NOTHING
        self.number = number = cpython.as_float(value, rules.number_types)
        is_free = role in (NUMBER, PROSE)
        is_number = not math.isinf(number)
        if is_number:
            if is_free or math.isnan(number):
                return NUMBER if is_free else NOTHING
            convert = rules.to_int if number == np.floor(number) else rules.to_float
            value = _applied(convert, rules.to_str, value)
            if not cpython.identity(value):
                return UNREAD
        elif not cpython.is_str(value):
            if not is_string(value):
                return UNREAD
            role = role_for(rules, value, role)
        kind = self.read_string(rules, value, role)
        if is_number:
            cpython.release(value)
        return kind

    @method
    def read_string(self, rules: TextRules, text: Any, role: int) -> int:
        if not self.copy(text) or self.end - self.used > LONGEST_TEXT:
            return TOO_LONG
        points, is_free = self.points[self.used : self.end], role in (NUMBER, PROSE)
        if not len(points):
            self.number = math.nan
            return NUMBER if is_free else NOTHING
        if is_free:
            self.number = _parse(points, text)
            if not math.isinf(self.number):
                return UNREAD if math.isnan(self.number) else NUMBER
            self.number = read_seconds(points) if rules.profiles else math.nan
            if not math.isnan(self.number):
                return NUMBER
            self.number, hour, weekday = read_time(points, rules.profiles)
            if rules.infers and not math.isnan(self.number):
                points[0], points[1], self.end = hour, weekday, self.used + 2
                return TIME
            role = PROSE if role == PROSE else OPEN if rules.infers else CATEGORY
        bits = 0
        for place in range(len(points) * (role in (TEXT, PROSE))):
            bits |= points[place]
        if bits < 128:
            return role
        folded = _applied(rules.normalise, rules.fold, text)
        if not cpython.identity(folded):
            return UNREAD
        fits = self.copy(folded)
        cpython.release(folded)
        return role if fits else TOO_LONG

    @method
    def copy(self, text: Any) -> bool:
        length = cpython.string_size(text)
        self.end = self.used + length
        if self.end > len(self.points):
            return False
        cpython.copy_string(text, self.points.ctypes.data + np.uint64(4 * self.used), length, 0)
        return True

    @method
    def keep(self, kind: int, value: float) -> None:
        """Add what was last read."""
        place = np.uint64(self.size)
        self.kinds[place], self.values[place] = kind, value
        self.spans[place, 0], self.spans[place, 1] = self.used, self.end
        self.size += 1
        self.used = self.end


@kernel
def _applied(first: Any, second: Any, value: Any) -> Any:
    """`second(first(value))`, as a new object."""
    between = cpython.call_with(first, value)
    if not cpython.identity(between):
        return between
    result = cpython.call_with(second, between)
    cpython.release(between)
    return result


@kernel
def _digits(points: Array, at: int, number: int) -> tuple[int, int]:
    """Append a run of digits to a number, which may overflow. Gives where the run ends, too."""
    while at < len(points) and np.uint32(points[np.uint64(at)] - _ZERO) < 10:
        number, at = 10 * number + points[np.uint64(at)] - _ZERO, at + 1
    return at, number


@kernel
def _parse(points: Array, text: Any) -> float:
    """A plain decimal with no leading zeros. Infinity for any other string; NaN if Python fails."""
    start = int(points[0] in (_PLUS, _MINUS))
    at, mantissa = _digits(points, start, 0)
    digits, exponent = at - start, 0
    if digits > 1 and points[start] == _ZERO:
        return math.inf
    if at < len(points) and points[at] == _POINT:
        start = at + 1
        at, mantissa = _digits(points, start, mantissa)
        digits, exponent = digits + at - start, start - at
    if not digits:
        return math.inf
    if at + 1 < len(points) and points[at] | 32 == _E:
        sign = points[at + 1]
        start = at + 1 + (sign in (_PLUS, _MINUS))
        at, power = _digits(points, start, 0)
        if at == start:
            return math.inf
        exponent += len(_POWERS) * 9 if at - start > 3 else -power if sign == _MINUS else power
    if at < len(points):
        return math.inf
    if digits <= _MOST_DIGITS and abs(exponent) < len(_POWERS):
        number = mantissa / _POWERS[-exponent] if exponent < 0 else mantissa * _POWERS[exponent]
        return -number if points[0] == _MINUS else number
    parsed = cpython.parse_float(text)
    if not cpython.identity(parsed):
        return math.nan
    number = cpython.float_value(parsed)
    cpython.release(parsed)
    return number
