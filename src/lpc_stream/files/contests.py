"""Rows that compare things: a duel between two names, and the candidates of one query."""

from __future__ import annotations

import itertools
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from lpc_stream.files.cells.spellings import meaning
from lpc_stream.files.errors import BadRow, FileError, refusal, shown
from lpc_stream.files.schema.selectors import folded
from lpc_stream.files.table import Block, Example
from lpc_stream.preferences.queries import MOST_CANDIDATES

_SIDES = {
    **dict.fromkeys(("left", "a", "model_a", "first", "home", "h"), 1.0),
    **dict.fromkeys(("right", "b", "model_b", "second", "away"), 0.0),
}
_TIE = re.compile(r"(tie|draw|both)([\W_].*|d|n|bad)?|neither|equal|d|=")


class Duel(NamedTuple):
    """Its target is the first's score: 1, ½ or 0."""

    first: Hashable
    second: Hashable
    features: dict[Any, Any]

    def ranking(self, score: float) -> list[Any]:
        names = [self.first, self.second]
        return [set(names)] if score == 0.5 else names if score else names[::-1]


def contest_of(keys: Sequence[Hashable], features: dict[Any, Any]) -> Duel | tuple[Hashable, Any]:
    """Two keys are those of a duel, and one is a query's."""
    if len(keys) == 1:
        return keys[0], features
    if keys[0] == keys[1]:
        raise ValueError(f"has {shown(keys[0])}, who cannot meet themself")
    return Duel(keys[0], keys[1], features)


def _plain(text: Any) -> str:
    return folded(meaning(str(text)))


def score_of(winner: Any, names: Sequence[Any], columns: Sequence[Any]) -> float:
    """A winner is one of the names, or else a column's name, a side or a tie."""
    text = _plain(winner)
    for pair, form in ((names, str), (names, _plain), (columns, _plain)):
        if (own := form(winner)) in (found := list(map(form, pair))):
            return float(own == found[0])
    if _TIE.fullmatch(text):
        return 0.5
    # In football's results, "a" is away; in an arena's it is the first.
    is_home = "home" in _plain(columns[0])
    if text in _SIDES:
        return 0.0 if is_home and text == "a" else _SIDES[text]
    template = "has {}, which is neither {} nor {}, nor a side such as {}, nor 'tie'"
    raise refusal(template, *map(shown, (winner, *names, columns[0])))


def find_winner(sample: dict[Any, list[Any]], pair: Sequence[Any], free: Sequence[Any]) -> Any:
    """The column whose first cells best read as results."""

    def is_result(winner: Any, *names: Any) -> bool:
        try:
            return score_of(winner, names, pair) >= 0
        except ValueError:
            return False

    def fit(name: Any) -> int:
        return sum(map(is_result, sample[name][:100], *(sample[each] for each in pair)))

    fitting = [name for name in free if 2 * fit(name) > len(sample[name][:100])]
    if len(fitting) != 1:
        raise refusal("it is not clear which column has the winner; name it with {--target}")
    return fitting[0]


def check_grouped(name: Any, ids: Sequence[Any]) -> None:
    runs = [str(key) for key, _ in itertools.groupby(ids)]
    if len(ids) >= 10 and (2 * len(set(runs)) <= len(runs) or len(runs) == len(ids)):
        raise ValueError(
            f"the rows of one query must stand together, and by {shown(name)} they do not; sort "
            "the file by that column"
        )


def by_query(name: str, parts: Iterable[Block | BadRow]) -> Iterator[Block | BadRow]:
    """From rows whose x is (query, features). A query has the line of its last row."""
    rows: list[Example] = []

    def joined() -> Example:
        x, y = {row.line: row.x[1] for row in rows}, {row.line: row.y for row in rows}
        return Example(rows[-1].line, x, y, rows[-1].w)

    for part in parts:
        if isinstance(part, BadRow):
            yield part
            continue
        queries = []
        for row in part.examples():
            if rows and row.x[0] != rows[0].x[0]:
                queries.append(joined())
                rows = []
            rows.append(row)
        if queries:
            yield Block.of(queries)
        if len(rows) > MOST_CANDIDATES:
            cause = f"a query has more candidates than the limit of {MOST_CANDIDATES:,}"
            raise FileError(name, rows[0].line, cause)
    if rows:
        yield Block.of([joined()])
