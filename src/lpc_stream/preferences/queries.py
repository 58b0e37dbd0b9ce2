"""A query as codes, one target for each candidate's row.

Each has the row's place in its query, the query's size, and the row's level. The last also has the
number of codes of any listed pairs, those codes, and then the context.
"""

from __future__ import annotations

import itertools
import numbers
import reprlib
from collections.abc import Container, Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.batch.errors import at_row
from lpc_stream.encoding.labels import check_label
from lpc_stream.encoding.values import is_missing
from lpc_stream.preferences.pairs import PAIRS
from lpc_stream.preferences.target_batch import TargetBatch
from lpc_stream.preferences.targets import (
    Target,
    from_ranks,
    levels_of,
    read_ranking,
)

PLACE, SIZE, LEVEL, PAIR_CODES, HEAD = range(5)
# A higher level beats a lower one. Two candidates of this level do not even draw.
UNRANKED = -1
MOST_CANDIDATES = 10_000


def check_grade(grade: Any) -> float | None:
    if type(grade) is int:
        return float(grade)
    if is_missing(grade):
        return None
    if not isinstance(grade, numbers.Real | np.bool_) or abs(float(grade)) == np.inf:
        raise ValueError(f"the grade {reprlib.repr(grade)} is not a finite number")
    return float(grade)


def read_graded(y: Any) -> Target:
    """A ranker's target, or `{candidate: grade}`."""
    if not isinstance(y, Mapping):
        return read_ranking(y)
    grades = {name: check_grade(grade) for name, grade in y.items()}
    return read_ranking(from_ranks({name: g and -g for name, g in grades.items()}))


def check_size(size: int) -> None:
    if size > MOST_CANDIDATES:
        raise ValueError(f"a query has {size:,} candidates, over the limit of {MOST_CANDIDATES:,}")


def check_candidates(named: Iterable[Hashable], x: Container[Hashable]) -> None:
    for name in itertools.filterfalse(x.__contains__, named):
        raise ValueError(f"the ranking names {name!r}, which is not a candidate in x")


def code_query(y: Any, x: Mapping[Hashable, Any], context: Array) -> dict[Hashable, Any]:
    """The target of each candidate that takes part, in the order of x."""
    levels, pairs = _levels_of_grades(y) if isinstance(y, Mapping) else _levels_of_ranking(y, x)
    check_candidates(levels, x)
    places = dict(zip(filter(levels.__contains__, x), itertools.count()))
    check_size(size := len(places))
    codes: dict[Hashable, Any] = {name: (at, size, levels[name], 0) for name, at in places.items()}
    if codes:
        last, head = codes.popitem()
        codes[last] = *head[:PAIR_CODES], len(pairs), *map(places.get, pairs), *context.tolist()
    return codes


def _levels_of_grades(y: Mapping[Hashable, Any]) -> tuple[dict[Hashable, int], list[Hashable]]:
    known = {name: grade for name, given in y.items() if (grade := check_grade(given)) is not None}
    for name in () if {str, int}.issuperset(map(type, known)) else known:
        check_label(name)
    levels = dict(zip(sorted(set(known.values())), itertools.count()))
    return dict(zip(known, map(levels.__getitem__, known.values()), strict=True)), []


def _levels_of_ranking(
    y: Any, x: Mapping[Hashable, Any]
) -> tuple[dict[Hashable, int], list[Hashable]]:
    """And the winner and the loser of each listed pair."""
    target = read_ranking(y)
    if target.kind == PAIRS:
        return dict.fromkeys(target.labels, UNRANKED), target.labels
    listed, found = set(target.labels), levels_of(target, x).items()
    return {name: len(x) - at if name in listed else UNRANKED for name, at in found}, []


def code_queries(
    grades: Sequence[Any], queries: Sequence[Any], weights: Array
) -> tuple[TargetBatch, Array]:
    """The targets of many rows, and each query's first row. A row with no grade gets no weight."""
    values, firsts, seen = np.zeros(len(grades)), [], set()
    for row, (grade, query) in enumerate(zip(grades, queries, strict=True)):
        try:
            values[row] = np.nan if (value := check_grade(grade)) is None else value
            if is_missing(query):
                raise ValueError("its query is unknown")
            if not row or query != queries[row - 1]:
                if query in seen:
                    raise ValueError(f"the query {query!r} came before; sort the rows by query")
                seen.add(query)
                firsts.append(row)
        except (TypeError, ValueError) as error:
            raise at_row(row, error) from None
    weights[np.isnan(values)] = 0
    codes = np.zeros((len(grades), HEAD), np.int32)
    for first, stop in itertools.pairwise([*firsts, len(grades)]):
        check_size(len(rows := first + np.flatnonzero(weights[first:stop])))
        codes[rows, PLACE], codes[rows, SIZE] = np.arange(len(rows)), len(rows)
        codes[rows, LEVEL] = np.unique(values[rows], return_inverse=True)[1]
    starts, needs = HEAD * np.arange(len(grades) + 1), np.zeros(len(grades), np.int32)
    return TargetBatch(starts, codes.ravel(), needs, {}), np.array(firsts)
