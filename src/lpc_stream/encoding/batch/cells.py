"""Reading Python values into a batch, a row at a time, in a kernel."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from lpc_stream.compiled import cpython, dicts
from lpc_stream.compiled.jit import helper, method, routine, run
from lpc_stream.compiled.structs import Array, array, struct
from lpc_stream.compiled.tables import resized
from lpc_stream.encoding.batch.batch import Batch
from lpc_stream.encoding.batch.errors import at_row
from lpc_stream.encoding.dicts.unfolding import GIVEN_UP, unfold_dict
from lpc_stream.encoding.dicts.vectors import BUFFER_WORDS, copy_vector
from lpc_stream.encoding.names import NOTHING, NUMBER, OPEN, PROSE, TEXT, TIME, WRITTEN, is_term
from lpc_stream.encoding.outcomes import COMPLETE, NEEDS_ROUTINES, NEEDS_SPACE, UNREADABLE
from lpc_stream.encoding.records import two_values
from lpc_stream.encoding.row import ROUTINES, Routines
from lpc_stream.encoding.text.rules import TextRules
from lpc_stream.encoding.text.strings import TOO_LONG, UNREAD, Strings, is_string, role_for
from lpc_stream.encoding.text.terms import room_for
from lpc_stream.encoding.values import (
    LONGEST_TEXT,
    is_vector,
    to_number,
    to_text,
    to_vector,
    too_long,
)
from lpc_stream.encoding.vocabulary.fields import element_names
from lpc_stream.encoding.vocabulary.flattener import Flattener, Lengths, check_lengths
from lpc_stream.encoding.vocabulary.lexicon import UNSEEN
from lpc_stream.encoding.vocabulary.recent_keys import CODE, NOT_ASKED, RecentKeys

# The columns of `facts`: 1 + the role, once looked up; 1 + the last row that had a plain value; and
# whether values repeat, as a dictionary-coded column's do.
_ROLE, _LAST_ROW, _IS_CODED = range(3)
# In place of an outcome: the row has too many characters, or two values under one name.
_TOO_LONG, _TWICE = 1, 2
# Numbers and characters between two returns to Python, so that an interrupt is soon seen.
_AT_A_TIME = 1 << 16
# A string of this length is read once, however many cells have it.
_SHARED_LENGTH = 10_000
# Where a string's length and its kind lie in an integer, above its start.
_LENGTH_BIT, _KIND_BIT = 34, 56
_MOST_CELLS = 1 << 16
# It has no places, and so never changes.
_NO_KEYS = RecentKeys()


class _Converter:
    """For the values that no kernel can read. It numbers the columns of vectors as they come."""

    def __init__(self, flattener: Flattener, names: list[Hashable]) -> None:
        self._flattener, self._names = flattener, names
        self.lengths: Lengths = {}
        self.first_columns: dict[Hashable, int] = {}

    def __call__(self, cells: dict[Any, Any]) -> dict[Any, Any]:
        flat, roles = dict(self._flattener.unfolded(cells)), self._flattener.roles
        for key, value in flat.items():
            if key not in roles and is_vector(value):
                flat[key] = vector = to_vector(key, value)
                check_lengths(self.lengths, {key: len(vector)})
                if key not in self.lengths:
                    self.lengths[key], self.first_columns[key] = len(vector), len(self._names)
                    self._names += element_names(key, len(vector))
            elif not isinstance(value, str):
                flat[key] = (to_text if key in roles else to_number)(key, value)
        return flat


@struct
class Cells(Batch):
    """Each row has a row of the `matrix`, a row of the `table`, and a record. Any may be absent.

    A row's plain values are read first, and the others set aside. Those are then unfolded: by a
    kernel if it can, and else by Python.
    """

    matrix: Array = array(np.float64, 2)
    # A list of values, row after row; and a private list of dicts.
    table: object
    table_width: int
    records: object

    rules: TextRules
    roles: object
    keys: object
    indices: object
    recent: RecentKeys
    facts: Array = array(np.int64, 2)
    # Each string as the caller gave it; a term by its name.
    given: object
    # For each role, what the shared strings were read as.
    shared: object
    aside: object
    # These are set once a value has been set aside.
    routines: Routines
    convert: object
    vector_lengths: object
    vector_columns: object
    buffer: Array = array(np.int64)

    # The rows that are complete, the numbers read, and the room that they need.
    done: int
    size: int
    wanted: int
    # Of the row at hand.
    column: int
    characters: int
    has_text: bool

    def __init__(
        self,
        flattener: Flattener,
        rows: int,
        names: Sequence[Hashable] = (),
        *,
        matrix: Array | None = None,
        table: list[Any] | None = None,
        coded: Sequence[int] = (),
        records: list[dict[Any, Any]] | None = None,
    ) -> None:
        """`names` are the matrix's and then the table's. `coded` has places among them."""
        self.rows, self.rules = rows, flattener.rules
        self.names = self.keys = list(names)
        self.indices = dict(zip(names, itertools.count()))
        self.table, self.table_width, self.records = table, len(names), records
        if matrix is not None:
            self.matrix, self.table_width = matrix, len(names) - matrix.shape[1]
        self.lengths = {}
        self._given: list[Any] = []
        self.given, self.aside, self.recent = self._given, {}, _NO_KEYS
        if records and rows > 1:
            self.recent = RecentKeys()
            self.recent.reserve(len(records[0]))
            self.recent.reserve_cells(rows, _MOST_CELLS)
        self.facts = np.zeros((len(records[0] if records else names) + 32, 3), np.int64)
        if coded:
            self.facts[coded, _IS_CODED] = 1

        cells = rows * self.table_width + sum(map(len, records or ()))
        # Nested values need more, and a small batch would spend its time on growing.
        room = cells + min(4 * cells, 4096) + 32
        self.starts, self.string_starts = np.zeros((2, rows + 1), np.int64)
        self.values = np.empty(room + (0 if matrix is None else matrix.size))
        self.columns = np.empty(len(self.values), np.int32)
        self.strings = Strings.with_room(room, 8 * room)
        self._read(_read_rows, flattener)
        self.values, self.columns = self.values[: self.size], self.columns[: self.size]
        self.table = self.records = None

    def read_again(self, flattener: Flattener) -> None:
        keys, self.texts = self.texts ^ flattener.texts, flattener.texts
        if self.strings.size and not keys.isdisjoint(self.names):
            self.facts[:, _ROLE], self.done, self.most_terms = 0, 0, 0
            self._read(_read_strings, flattener)

    def _read(self, kernel: Callable[[Cells], int], flattener: Flattener) -> None:
        self.texts, self.roles = flattener.texts, flattener.all_roles()
        self.shared = [{} for _ in range(PROSE + 1)]
        while self.done < self.rows:
            try:
                outcome = kernel(self)
                if outcome > COMPLETE:
                    refusal = too_long if outcome == _TOO_LONG else two_values
                    raise refusal(self.names[self.column])
            except (TypeError, ValueError) as error:
                raise at_row(self.done, error) from None
            if outcome == NEEDS_ROUTINES:
                self._expect_unusual(flattener)
            elif outcome:
                assert outcome == NEEDS_SPACE
                self._grow()
        if self.has_text:
            self.rules.load()

    def _expect_unusual(self, flattener: Flattener) -> None:
        self.routines, ROUTINES.unfold_dict = ROUTINES, routine(unfold_dict)
        self.convert = converter = _Converter(flattener, self.names)
        self.lengths = self.vector_lengths = converter.lengths
        self.vector_columns, self.buffer = converter.first_columns, np.zeros(BUFFER_WORDS, np.int64)

    def _grow(self) -> None:
        strings = self.strings
        for owner, names, needed in (
            (self, ("values", "columns"), self.wanted),
            (self, ("facts",), len(self.names)),
            (strings, ("kinds", "columns", "values", "spans"), strings.size + 1),
            (strings, ("points",), strings.end),
        ):
            for name in names if needed > len(getattr(owner, names[0])) else ():
                setattr(owner, name, resized(getattr(owner, name), 2 * needed))

    def example(self, index: int) -> dict[Hashable, Any]:
        x, strings = super().example(index), self.strings
        span = slice(*self.string_starts[index : index + 2].tolist())
        cells = self._given[span], strings.columns[span].tolist(), strings.values[span].tolist()
        for given, column, value in zip(*cells, strict=True):
            x.update([(given, value) if is_term(given) else (self.names[column], given)])
        return x

    @method
    def add_row(self, row: int) -> int:
        width, outcome = self.matrix.shape[1], COMPLETE
        cpython.clear_dict(self.aside)
        if not (self.go_back(self.starts[row], self.string_starts[row], 0) and self.fits(width)):
            return NEEDS_SPACE
        for column in range(width):
            self.add_number(column, self.matrix[row, column])
        for place in range(self.table_width):
            value = cpython.list_item(self.table, row * self.table_width + place)
            outcome = self.add_cell(width + place, value, True)
            if outcome:
                return outcome
        record, count = self.aside, 0
        mark = self.size, self.strings.size, self.characters
        # The row's record; what was set aside, unfolded by a kernel; and the same, by Python.
        for stage in range(int(cpython.is_none(self.records)), 3):
            if stage == 0:
                record = cpython.list_item(self.records, row)
            elif not cpython.dict_size(self.aside):
                break
            elif not len(self.buffer):
                return NEEDS_ROUTINES
            elif stage == 1:
                record = self.unfolded()
            elif self.go_back(*mark):
                record = cpython.call_with(self.convert, self.aside)
            else:
                return UNREADABLE
            is_made = cpython.identity(record) != 0
            outcome = self.add_record(record, count, stage == 0) if is_made else UNREADABLE
            if stage:
                cpython.release(record)
            else:
                count = cpython.dict_size(record)
                mark = self.size, self.strings.size, self.characters
            is_left = stage == 1 and outcome == UNREADABLE
            if cpython.identity(cpython.pending_error()) or ((outcome or stage) and not is_left):
                break
        return outcome

    @method
    def go_back(self, size: int, strings: int, characters: int) -> bool:
        """To an earlier count of numbers, strings and characters. The shared strings stay."""
        self.size, self.strings.size, self.characters = size, strings, characters
        return not cpython.set_slice(self.given, strings, cpython.list_size(self.given), 0)

    @method
    def unfolded(self) -> Any:
        """What was set aside, as a new dict; or no object, if only Python can unfold it."""
        flat, aside, routines = cpython.new_dict(), self.aside, self.routines
        if cpython.identity(flat):
            arguments = routines, self.rules, self.roles, flat, aside, aside, 0
            if run(routines.unfold_dict, arguments) == GIVEN_UP:
                cpython.release(flat)
                return cpython.nothing()
        return flat

    @method
    def add_record(self, record: Any, first_place: int, is_given: bool) -> int:
        position, rules = 0, self.rules
        for place in range(first_place, first_place + cpython.dict_size(record)):
            position, key, value = dicts.next_item(record, position)
            kind, name, number = NUMBER, key, 0.0
            if cpython.is_tuple(key) and cpython.tuple_size(key) == 3:
                number = cpython.as_float(value, rules.number_types)
                if not math.isinf(number):
                    kind = cpython.get_int(rules.kinds, cpython.tuple_item(key, 0), NUMBER)
                name = key if kind == NUMBER else cpython.tuple_item(key, 1)
            column = UNREADABLE if kind == cpython.FAILED else self.column_of(place, name)
            if column < 0:
                return column
            if kind == NUMBER:
                outcome = self.add_cell(column, value, is_given)
            elif self.strings.copy(cpython.tuple_item(key, 2)):
                start, self.strings.used = self.strings.used, self.strings.end
                outcome = self.add_string(column, key, (kind, start, self.strings.end), number)
            else:
                outcome = NEEDS_SPACE
            if outcome:
                return outcome
        return COMPLETE

    @method
    def column_of(self, place: int, key: Any) -> int:
        """A key's column, which may be new; or an outcome."""
        column = self.recent.code_at(place, key)
        if column == NOT_ASKED:
            column = self.recent.look_up(place, key, CODE, self.indices)
        if column == UNSEEN:
            column = cpython.list_size(self.keys)
            self.recent.forget(place)
            if cpython.append(self.keys, key) or not cpython.put_number(self.indices, key, column):
                return UNREADABLE
        return UNREADABLE if column < 0 else column if column < len(self.facts) else NEEDS_SPACE

    @method
    def role_at(self, column: int) -> int:
        """Negative if the look-up has failed."""
        if self.facts[column, _ROLE] <= 0:
            key = cpython.list_item(self.keys, column)
            self.facts[column, _ROLE] = 1 + cpython.get_int(self.roles, key, NUMBER)
        return self.facts[column, _ROLE] - 1

    @method
    def add_cell(self, column: int, value: Any, is_given: bool) -> int:
        role, self.column = self.role_at(column), column
        if role == NOTHING or role < 0:
            return COMPLETE if role > 0 else UNREADABLE
        is_free, outcome = role in (NUMBER, PROSE), COMPLETE
        kind, start, end, number = NUMBER, 0, 0, cpython.as_float(value, self.rules.number_types)
        if math.isinf(number) or not is_free:
            kind, start, end = self.read_value(column, value, role, number)
            number = self.strings.number
        if kind == TOO_LONG:
            return _TOO_LONG if end - start > LONGEST_TEXT else NEEDS_SPACE
        if kind == UNREAD:
            if cpython.identity(cpython.pending_error()):
                return UNREADABLE
            key = cpython.list_item(self.keys, column)
            outcome = self.add_vector(key, value)
            if outcome == UNREADABLE and is_given and not cpython.identity(cpython.pending_error()):
                return UNREADABLE if cpython.put(self.aside, key, value) else COMPLETE
        elif kind in (NUMBER, TIME):
            if not self.fits(1):
                return NEEDS_SPACE
            self.add_number(column, number)
        if NUMBER < kind < NOTHING:
            outcome = self.add_string(column, value, (kind, start, end), 1.0)
        if is_given:
            self.facts[column, _LAST_ROW] = self.done + 1
        elif column < self.matrix.shape[1] or self.facts[column, _LAST_ROW] > self.done:
            return _TWICE
        return outcome

    @method
    def read_value(self, column: int, value: Any, role: int, number: float) -> tuple[int, int, int]:
        """Its kind, and where any string lies."""
        strings, is_shared = self.strings, self.facts[column, _IS_CODED] > 0
        if is_string(value):
            is_shared |= cpython.string_size(value) >= _SHARED_LENGTH
            role = role_for(self.rules, value, role)
        else:
            is_shared &= math.isfinite(number)
        shared = cpython.list_item(self.shared, role)
        found = cpython.get_int(shared, value, 0) if is_shared else 0
        if found:
            start, length = (
                found & (1 << _LENGTH_BIT) - 1,
                (found & (1 << _KIND_BIT) - 1) >> _LENGTH_BIT,
            )
            return found >> _KIND_BIT if found > 0 else UNREAD, start, start + length
        start, kind = strings.used, strings.read(self.rules, value, role)
        if NUMBER < kind < NOTHING:
            strings.used = strings.end
            found = kind << _KIND_BIT | strings.end - start << _LENGTH_BIT | start
            if is_shared and kind != TIME and not cpython.put_number(shared, value, found):
                kind = UNREAD
        return kind, start, strings.end

    @method
    def fits(self, numbers: int) -> bool:
        self.wanted = self.size + numbers
        return self.wanted <= len(self.values)

    @method
    def add_number(self, column: int, number: float) -> None:
        at, self.size = np.uint64(self.size), self.size + 1
        self.columns[at], self.values[at] = column, number

    @method
    def add_vector(self, key: Any, vector: Any) -> int:
        """If Python has met its key."""
        first = cpython.get_int(self.vector_columns, key, -1) if len(self.buffer) else -1
        length = cpython.get_int(self.vector_lengths, key, 0) if first >= 0 else 0
        if length > 0 and not self.fits(length):
            return NEEDS_SPACE
        numbers = self.values[self.size : self.size + max(length, 0)]
        if length <= 0 or not copy_vector(self.rules, vector, self.buffer, numbers):
            return UNREADABLE
        for place in range(length):
            self.add_number(first + place, numbers[place])
        return COMPLETE

    @method
    def add_string(self, column: int, given: Any, read: Any, value: float) -> int:
        strings, at = self.strings, self.strings.size
        if at == len(strings.kinds):
            return NEEDS_SPACE
        if cpython.append(self.given, given):
            return UNREADABLE
        strings.columns[at], strings.values[at], strings.size = column, value, at + 1
        return self.put_string(at, read)

    @method
    def put_string(self, at: int, read: Any) -> int:
        strings, (kind, start, end) = self.strings, read
        strings.kinds[at], strings.spans[at, 0], strings.spans[at, 1] = kind, start, end
        self.has_text |= kind in (TEXT, PROSE)
        self.characters += (end - start) * (kind in WRITTEN)
        self.column = strings.columns[at]
        return _TOO_LONG if self.characters > LONGEST_TEXT else COMPLETE

    @method
    def end_row(self) -> int:
        """Gives the work that it took, roughly."""
        row, spans, points = self.done, self.strings.spans, 0
        first, last = self.string_starts[row], self.string_starts[row + 1]
        for at in range(first, last):
            points += spans[at, 1] - spans[at, 0]
        entries = self.starts[row + 1] - self.starts[row] + room_for(last - first, points)
        self.longest_row = max(self.longest_row, entries)
        self.most_terms, self.done = self.most_terms + last - first + 3 * points, row + 1
        return 1 + entries


@helper
def _read_rows(cells: Cells) -> int:
    work, records, has_records = 0, cells.records, not cpython.is_none(cells.records)
    while cells.done < cells.rows and work < _AT_A_TIME:
        is_private = not has_records or dicts.hold_copy(
            records, cells.done, cpython.list_item(records, cells.done)
        )
        outcome = cells.add_row(cells.done) if is_private else UNREADABLE
        if outcome:
            cpython.raise_pending()
            return outcome
        if has_records:
            # So the next copy takes its memory, which is in the cache.
            cpython.set_item(records, cells.done, cells.aside)
        cells.starts[cells.done + 1] = cells.size
        cells.string_starts[cells.done + 1] = cells.strings.size
        work += cells.end_row()
    return COMPLETE


@helper
def _read_strings(cells: Cells) -> int:
    """Again, under new roles, which can only turn a category into a text or back."""
    work, strings = 0, cells.strings
    while cells.done < cells.rows and work < _AT_A_TIME:
        cells.characters = 0
        for at in range(cells.string_starts[cells.done], cells.string_starts[cells.done + 1]):
            value, column = cpython.list_item(cells.given, at), strings.columns[at]
            kind, start, end = int(strings.kinds[at]), strings.spans[at, 0], strings.spans[at, 1]
            role, cells.column = cells.role_at(column), column
            if (kind == OPEN and role == PROSE) or (kind == PROSE and role == NUMBER):
                kind, start, end = cells.read_value(column, value, role, math.inf)
            cpython.raise_pending()
            if kind == TOO_LONG:
                return _TOO_LONG if end - start > LONGEST_TEXT else NEEDS_SPACE
            if cells.put_string(at, (kind, start, end)):
                return _TOO_LONG
        work += cells.end_row()
    return COMPLETE
