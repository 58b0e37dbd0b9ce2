"""Finding a header: under a title, one cell short as R writes it, or in several rows."""

from __future__ import annotations

import collections
import re
from collections.abc import Sequence
from typing import Any

from lpc_stream.encoding.text.prose import is_prose
from lpc_stream.files.cells.numbers import looks_like_number
from lpc_stream.files.errors import refusal, shown
from lpc_stream.files.formats.dialect import Record, is_numeric, usual_width
from lpc_stream.files.schema.columns import UNKNOWN
from lpc_stream.messages import Message

MOST_ROWS = 4
# The chance that an example would be as unlike the others as a header's row must be.
_UNLIKELY = 1e-3
_SAY_WHICH = Message("header=True or False", "--header or --no-header")
_NUMBER_LIST = re.compile(r"\d+([,;| ] ?\d+)+")


def has_row_names(records: list[Record]) -> bool:
    """R's header is one cell short, as it does not name the rows' names."""
    header, *rows = (record.cells for record in records)
    if not (rows and all(header) and all(len(row) == len(header) + 1 for row in rows)):
        return False
    names = {row[0] for row in rows if not re.fullmatch(r"-?\d*[.,]\d+", row[0])}
    if len(names) < len(rows) or not any(row[-1] for row in rows):
        return False
    # It may be a title, above the real header.
    has_header = any(is_numeric(c[1:]) and not is_numeric(c[:1]) for c in zip(*rows, strict=True))
    return not has_header and (len(header) > 1 or all(map(str.isdecimal, names)))


def below_title(records: list[Record]) -> list[Record]:
    """Leave out the first rows if they are words that do not fill the columns."""
    width, _ = usual_width(records)
    left = min(list(map(bool, record.cells)).index(True) for record in records)
    for start, (_, _, cells) in enumerate(records[:-1]):
        filled = [cell for cell in cells if cell]
        if filled[0].startswith("#") and len(cells) != width:
            continue
        is_short = len(cells) < width or (len(filled) == 1 < width and cells[left])
        if not is_short or looks_like_number(filled[0]) or _is_short_header(records[start:]):
            return records[start:]
    return records[-1:]


def _is_short_header(records: list[Record]) -> bool:
    """Several names right above data are a header that does not fit, and not a title."""
    first, second = records[0].cells, records[1].cells
    return sum(map(bool, first)) > 1 and any(map(looks_like_number, second))


def starts_with_header(records: list[Record], named: Sequence[Any]) -> bool:
    """`named` are columns that the user has named. Raises ValueError if it cannot be told."""
    first = records[0].cells
    if any(cell.casefold() == str(name).casefold() for cell in first for name in named):
        return True
    # What pandas writes for a frame without names.
    if len(first) > 3 and first[:-1] == [str(place) for place in range(len(first) - 1)]:
        return True
    rows = [record.cells for record in records[1:] if len(record.cells) == len(first)]
    if not rows:
        return not any(map(looks_like_number, first))
    columns = dict(enumerate(zip(*rows, strict=True)))
    if not first[0] and len(set(columns[0])) == len(rows) and all(map(str.isdecimal, columns[0])):
        # A frame's index has no name.
        del columns[0]
    numeric = [first[place] for place, cells in columns.items() if is_numeric(cells)]
    if not numeric:
        return _names_strings(first, columns)
    known = (top for top in numeric if top not in UNKNOWN)
    names = [top for top in known if not (looks_like_number(top) or _NUMBER_LIST.fullmatch(top))]
    if 2 * len(names) >= len(numeric):
        return True
    names += [
        first[place]
        for place, cells in columns.items()
        if first[place] not in (*cells, *numeric, *UNKNOWN) and 10 * len(set(cells)) <= len(cells)
    ]
    if names:
        template = "the first row has numbers, but also {}, which may name a column; pass {}"
        raise refusal(template, shown(names[0]), _SAY_WHICH)
    return False


def _names_strings(first: list[str], columns: dict[int, tuple[str, ...]]) -> bool:
    """Whether a first row is a header, where no column is of numbers."""
    tops = [(first[place], cells) for place, cells in columns.items() if first[place]]
    if any(_is_like(top, cells) for top, cells in tops):
        return False
    if any(10 * len(set(cells)) <= len(cells) for _, cells in tops):
        return True
    for top, cells in tops:
        if len(top.split()) > 4 and 2 * sum(map(is_prose, cells)) > len(cells):
            raise refusal("{} may name a column or be in it; pass {}", shown(top), _SAY_WHICH)
    return True


def _is_like(top: str, cells: Sequence[str]) -> bool:
    """Whether it is one of them, or joins the same tags, or is a code of the same shape."""
    tags = {tag.strip() for cell in cells for tag in re.split("[,;|]", cell)}
    shapes = {re.sub(r"\d", "0", cell) for cell in (top, *cells)}
    is_joined = len(parts := re.split("[,;|]", top)) > 1 and tags >= set(map(str.strip, parts))
    return top in cells or is_joined or len(shapes) == 1


def count_header_rows(rows: Sequence[list[str]], learned: Sequence[list[str]]) -> int:
    """How many of the first rows are a header, if the first is. `learned` is a model's."""
    count = 1
    for row, known in zip(rows[1:], learned[1:], strict=False):
        cells = [cell for cell in row if cell]
        # It may lack the target.
        if not set(cells) <= set(known) or len(cells) < sum(map(bool, known)) - 1:
            break
        count += 1
    for last in range(min(MOST_ROWS, len(rows)) - 1, count - 1, -1):
        below = rows[last + 1 :]
        if _chance(rows[last], below) < _UNLIKELY and all(
            _chance(row, below) < 1 for row in rows[count:last]
        ):
            return last + 1
    return count


def _chance(row: list[str], examples: Sequence[list[str]]) -> float:
    """That an example has such cells, by the Good-Turing estimate of a new kind of cell."""
    chance = 1.0
    for cell, *cells in zip(row, *(r for r in examples if len(r) == len(row)), strict=True):
        counts = collections.Counter(_kind(each) for each in cells if each not in UNKNOWN)
        # A box that is ticked holds its second name.
        if cell in UNKNOWN or [*counts] == [cell]:
            continue
        if _kind(cell) in counts:
            return 1.0
        once = 0 if _kind(cell) == "{}" else [*counts.values()].count(1)
        chance *= (once + 1) / (counts.total() + 1)
    return chance


def _kind(cell: str) -> str:
    return "0" if looks_like_number(cell) else "{}" if cell.startswith('{"') else cell


def column_names(rows: Sequence[list[str]]) -> list[str]:
    """A name that spans several columns gives way to those under it, or leads them."""
    tops, names = rows[0], [*rows[0]]
    if len(rows) == 1:
        return names
    spread = [*tops]
    for place in range(1, len(tops)):
        spread[place] = tops[place] or spread[place - 1]
    spans, counts = collections.Counter(spread), collections.Counter([*tops, *rows[1]])
    for place, (top, second) in enumerate(zip(spread, rows[1], strict=False)):
        if second and (spans[top] > 1 or not top):
            names[place] = second if counts[second] == 1 or not top else f"{top}.{second}"
    return names
