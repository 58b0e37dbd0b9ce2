"""Rows that compare things: a duel between two names, and the candidates of one query."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from lpc_stream.files.errors import BadRow, FileError, shown
from lpc_stream.files.table import Block, Example
from lpc_stream.preferences.queries import MOST_CANDIDATES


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


def check_grouped(name: Any, ids: Sequence[Any]) -> None:
    runs = [str(key) for key, _ in itertools.groupby(ids)]
    if len(ids) >= 10 and (2 * len(set(runs)) <= len(runs) or len(runs) == len(ids)):
        cause = f"the rows of one query must stand together, and by {shown(name)} they do not"
        raise ValueError(f"{cause}; sort the file by that column")


def by_query(name: str, parts: Iterable[Block | BadRow]) -> Iterator[Block | BadRow]:
    """From rows whose x is (query, features). A query has the line of its last row."""
    rows: list[Example] = []

    def joined() -> Example:
        x, y = {row.line: row.x[1] for row in rows}, {row.line: row.y for row in rows}
        return rows[-1]._replace(x=x, y=y)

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
