"""What one raw value means, decided in a kernel. `values` says the same in Python."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lpc_stream.compiled import cpython
from lpc_stream.compiled.jit import helper, kernel, method
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.names import CATEGORY, NOTHING, NUMBER, OPEN, PROSE, TEXT, TIME, WRITTEN
from lpc_stream.encoding.text.rules import TextRules
from lpc_stream.encoding.times import read_seconds, read_time
from lpc_stream.encoding.values import LONGEST_TEXT

# In place of a kind: only Python can read the value, or `points` is too short for it.
UNREAD, TOO_LONG = NOTHING + 1, NOTHING + 2

# So that an interrupt is soon seen.
_CELLS_AT_A_TIME = 1 << 14
# A string of this length is read once, however many cells have it.
_SHARED_LENGTH = 10_000
_IS_STRING = 1 << 28
_PLUS, _MINUS, _POINT, _ZERO, _E = map(ord, "+-.0e")
# A float holds these exactly, so one product or quotient of two of them is rounded rightly.
_POWERS, _MOST_DIGITS = 10.0 ** np.arange(23), 15


@kernel
def is_string(value: Any) -> bool:
    """Of any subclass too."""
    return cpython.type_flags(cpython.type_of(value)) & _IS_STRING != 0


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
        """Each string is its own column."""
        return cls(
            kinds=np.zeros(size, np.int8),
            columns=np.arange(size, dtype=np.int32),
            values=np.zeros(size),
            spans=np.zeros((size, 2), np.int64),
            fields=np.zeros(size, np.int64),
            points=np.zeros(points, np.uint32),
        )

    @method
    def read(self, rules: TextRules, value: Any, role: int) -> int:
        """The kind of a value. `role` is the role of its key, or NUMBER."""
        if role == NOTHING:
            return NOTHING
        self.number = number = cpython.as_float(value, rules.number_types)
        is_free = role in (NUMBER, PROSE)
        is_number, cls = not math.isinf(number), cpython.type_of(value)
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
            if is_free and cpython.identity(cls) == cpython.identity(rules.text_type):
                role = TEXT
            elif is_free and cpython.identity(cls) == cpython.identity(rules.category_type):
                role = CATEGORY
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


@struct
class _Cells(Struct):
    values: object
    rows: Array = array(np.int64)
    # In the texts and categories of the row at hand.
    characters: int
    # For each role, the long strings that were read, each with its cell.
    firsts: object


def read_cells(rules: TextRules, values: Array, roles: Array, rows: Array | None = None) -> Strings:
    """Each value's kind, and its number or its span. Without `rows`, each is in a row of its own.

    It stops at the cell that takes a row over the limit, whose kind is `TOO_LONG`.
    """
    read = Strings.with_room(len(values), 8 * len(values))
    rows = np.arange(len(values)) if rows is None else np.ascontiguousarray(rows, np.int64)
    cells = _Cells(values=values.tolist(), rows=rows, firsts=[{} for _ in range(NOTHING + 1)])
    read.kinds[:] = roles
    while read.size < len(values) and cells.characters <= LONGEST_TEXT:
        stop = min(read.size + _CELLS_AT_A_TIME, len(values))
        if not _read_cells(read, rules, cells, stop):
            more = np.zeros(max(read.end, len(read.points)), np.uint32)
            read.points = np.concatenate([read.points, more])
    return read


@helper
def _read_cells(read: Strings, rules: TextRules, cells: _Cells, stop: int) -> bool:
    """Replace each cell's role by its kind. False if it must go on with more room."""
    while read.size < stop and cells.characters <= LONGEST_TEXT:
        at, read.end = read.size, read.used
        value, role = cpython.list_item(cells.values, at), read.kinds[at]
        is_long = cpython.is_str(value) and cpython.string_size(value) >= _SHARED_LENGTH
        first = cpython.get_int(cpython.list_item(cells.firsts, role), value, -1) if is_long else -1
        if first >= 0:
            kind = read.kinds[first]
            read.keep(kind, read.values[first])
            read.spans[at, 0], read.spans[at, 1] = read.spans[first, 0], read.spans[first, 1]
        else:
            kind = read.read(rules, value, role)
            if kind == TOO_LONG and read.end - read.used <= LONGEST_TEXT:
                return False
            if kind == UNREAD or (
                is_long and not cpython.put_number(cpython.list_item(cells.firsts, role), value, at)
            ):
                cpython.raise_pending()
            if kind in (NUMBER, TOO_LONG):
                read.end = read.used
            read.keep(kind, read.number)
        if at and cells.rows[at] != cells.rows[at - 1]:
            cells.characters = 0
        if kind in WRITTEN:
            cells.characters += read.spans[at, 1] - read.spans[at, 0]
        if kind == TOO_LONG or cells.characters > LONGEST_TEXT:
            read.kinds[at], cells.characters = TOO_LONG, LONGEST_TEXT + 1
    return True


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
