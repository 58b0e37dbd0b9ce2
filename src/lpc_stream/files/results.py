"""The result of a duel. However a file gives it, each side gets points, and more points win."""

from __future__ import annotations

import collections
import itertools
import re
from collections.abc import Iterator, Sequence, Set
from typing import Any

from lpc_stream.encoding.values import is_missing
from lpc_stream.files.cells.readers import RELEVANCE
from lpc_stream.files.cells.spellings import meaning
from lpc_stream.files.errors import refusal, shown, warn
from lpc_stream.files.schema.selectors import folded, listing
from lpc_stream.files.table import Table

_SIDES = {
    **dict.fromkeys(("left", "a", "model_a", "first", "home", "h", "w", "win", "won"), 1.0),
    **dict.fromkeys(("right", "b", "model_b", "second", "away", "l", "loss", "lost"), 0.0),
}
_TIE = re.compile(r"(tie|draw|both)([\W_].*|d|n|bad)?|neither|equal|d|=")
_POINTS = re.compile(r"(1/2|½|\d+(?:[.,]\d+)?(?:e[+-]\d+)?)")
_SCORES = re.compile(rf"{_POINTS.pattern} ?[-–—:] ?{_POINTS.pattern}(?: ?\(.*\)| [a-z. ]+)?")
# Words in the names of columns.
_WON, _LOST = {"winner", "winning", "win", "wins", "won"}, {"loser", "losing", "loss", "lost"}
_SHARE = {"result", "outcome", "score"}
_RESULT = _WON | _LOST | _SHARE | {"goals", "points", "pts", "runs"}
_DRAWN, _DRAW = {"tie", "tied", "draw", "drawn"}, 2
_ROWS, _FEWEST_DECIDED, _UNNAMED = 200, 15, 2


def _words(name: Any) -> set[str]:
    return set(re.findall(r"[^\W\d_]+|\d+", re.sub("(?<=[a-z])(?=[A-Z])", " ", str(name)).lower()))


def _plain(text: Any) -> str:
    return folded(meaning(str(text)))


def _side(name: Any, pair: Sequence[Any]) -> int | None:
    """0 for `home_goals` beside `home_team` and `away_team`."""
    words, (first, second) = _words(name), map(_words, pair)
    found = [bool(words & marks) for marks in (first - second, second - first, _DRAWN)]
    return found.index(True) if sum(found) == 1 else None


def _points(text: str) -> float | None:
    if _POINTS.fullmatch(text.removeprefix("-")):
        return float(re.sub("1/2|½", ".5", text.replace(",", ".")))
    return RELEVANCE.get(text)


class Result:
    """Columns whose names tell no side are the first's, the second's and a draw's, in turn."""

    def __init__(self, names: Sequence[Any], pair: Sequence[Any], missing: Set[str]) -> None:
        self.names, self._pair, self._missing = names, pair, missing | {"", "*", "-"}
        self._sides = sides = [None if name in pair else _side(name, pair) for name in names]
        if len(names) > 1:
            named = [side if sides.count(side) == 1 else None for side in sides]
            free = (side for side in range(len(names)) if side not in named)
            self._sides = [next(free) if side is None else side for side in named]
        words = set().union(*map(_words, names))
        self.is_named, self._is_loss = bool(words & _RESULT), words & _LOST and not words & _WON
        self._is_share = bool(words & _SHARE)

    def score(self, cells: Sequence[Any], players: Sequence[Any]) -> float | None:
        """The first's: 1, ½ or 0. None if the duel has no result yet."""
        known = [not (is_missing(cell) or str(cell).strip() in self._missing) for cell in cells]
        if not any(known):
            return None
        if self._sides == [None] or (len(cells) == 1 and _points(_plain(cells[0])) is None):
            score = self._of_text(cells[0], players)
        else:
            texts = (_plain(cell) * is_known for cell, is_known in zip(cells, known, strict=True))
            points: dict[Any, Any] = dict(zip(self._sides, map(_points, texts), strict=True))
            # A flag may be left blank, or out, where another is set. A score may not.
            are_flags = not all(known) or len(points.keys() - {_DRAW}) < 2
            if None in points.values() or (are_flags and max(points.values()) > 1):
                template = "gives {}, not both sides' points or flags; name those with {--target}"
                raise refusal(template, listing(cells))
            first, second = (points.get(side, 1 - points.get(1 - side, 0)) for side in (0, 1))
            if len(points) > _DRAW and not any(points.values()):
                return None
            score = 0.5 if points.get(_DRAW) or first == second else float(first > second)
        return 1 - score if self._is_loss else score

    def _of_text(self, cell: Any, players: Sequence[Any]) -> float:
        for pair, form in ((players, str), (players, _plain), (self._pair, _plain)):
            if (winner := form(cell)) in (found := list(map(form, pair))):
                return float(winner == found[0])
        if _TIE.fullmatch(text := _plain(cell)):
            return 0.5
        if scores := _SCORES.fullmatch(text):
            first, second = (_points(each) or 0 for each in scores.groups())
            return 0.5 if first == second else float(first > second)
        # Under `winner`, or between numbered players, 0 and 1 might be places or names.
        is_share = self._is_share and not any(str(name).isdecimal() for name in players)
        if is_share and _POINTS.fullmatch(text) and (share := _points(text)) in (0, 0.5, 1):
            return float(share)
        if _words(text) & _WON and (side := _side(text, self._pair)) in (0, 1):
            return float(side == 0)
        if text in _SIDES:
            # In football's results, "a" is away; in an arena's it is the first.
            return 0.0 if text == "a" and "home" in _plain(self._pair[0]) else _SIDES[text]
        template = "has {}, which is neither {} nor {}, nor a side such as {}, 'tie' or '2-1'"
        remedy = f"; if it is a flag, name the column {self._pair[0]}_won or {self._pair[1]}_won"
        facts = map(shown, (cell, *players, self._pair[0]))
        raise refusal(template + "{}", *facts, remedy * (text in RELEVANCE))


class ResultFinder:
    """From a table's first cells. `free` are the columns that have no meaning yet."""

    def __init__(self, table: Table, pair: list[Any], free: list[Any], missing: Set[str]) -> None:
        self._sample, self._pair, self._free, self._missing = table.sample, pair, free, missing
        self._groups = [*self._find_groups()]

    def _find_groups(self) -> Iterator[list[Any]]:
        """Columns whose names differ only in the side, such as `a_won`, `b_won` and `tie`."""
        stems, draws = collections.defaultdict(list), []
        for name in self._free:
            stem = frozenset(_words(name).difference(_DRAWN, *map(_words, self._pair)))
            if (side := _side(name, self._pair)) == _DRAW:
                draws.append((name, stem))
            elif side is not None:
                stems[stem].append(name)
        for stem, names in stems.items():
            flags = [name for name, rest in draws if rest <= stem and (not stem or stem & _WON)]
            yield from [names + flags[:1]] * (len(names) < 3)

    def completed(self, names: list[Any]) -> list[Any]:
        return next((group for group in self._groups if names and {*names} < {*group}), names)

    def _scores(self, names: list[Any]) -> list[float | None]:
        """Of the first rows, or none if many cannot be read."""
        result, scores, faults = Result(names, self._pair, self._missing), [], 0
        for row in zip(*(self._sample[name][:_ROWS] for name in self._pair + names), strict=False):
            try:
                scores.append(result.score(row[2:], row[:2]))
            except ValueError:
                scores.append(None)
                faults += 1
        read = len(scores) - scores.count(None)
        # Both sides must win some: a column of hosts, or a tier named A, names only one.
        fits = read > faults if result.is_named else read > 9 * faults and {0, 1} <= {*scores}
        return scores if fits else []

    def guess(self) -> list[Any]:
        """A column named like a result comes first, then such scores, then any other column."""
        for winner, loser in (self._pair, self._pair[::-1]):
            if _words(winner) & _WON and _words(loser) & _LOST:
                return [winner]
        groups = [names for names in self._groups if _RESULT & _words(names[0])]
        singles = [[name] for name in self._free if not any(name in names for names in groups)]
        found = [
            (len(names) > 1 if _RESULT & _words(names[0]) else _UNNAMED, names, scores)
            for names in singles + groups
            if (_RESULT & _words(names[0]) or _side(names[0], self._pair) is None)
            and (scores := self._scores(names))
        ]
        if not found:
            raise refusal("no column plainly has the result; name one, or two, with {--target}")
        rank, best, results = min(found, key=lambda each: each[0])
        rivals = [(r, names) for r, names, scores in found if _agreement(results, scores)[0] < 0.98]
        doubt = "the result may be in {} or in {}; name it with {--target}"
        for other_rank, names in sorted(rivals, key=lambda each: each[0])[:1]:
            if other_rank == rank:
                raise refusal(doubt, listing(best), listing(names))
            if other_rank < _UNNAMED:
                warn(f"the target is a guess, as {doubt}", listing(best), listing(names))
        # A column of hosts also names one of the sides, but has no ties.
        if rank == _UNNAMED and 0.5 not in results:
            warn("the target {} is a guess; name the result with {--target}", listing(best))
        return best

    def giveaways(self, names: list[Any]) -> list[Any]:
        """The other columns that tell the same result, or say who won by their very names."""
        if names[0] in self._pair and _words(names[0]) & (_WON | _LOST):
            return [name for name in self._free if _words(name) & _RESULT]
        results, found = self._scores(names), []
        # Only a column with few values can be a result. This skips the many of measurements.
        few = [n for n in self._free if 2 * len(set(map(str, self._sample[n][:_ROWS]))) < _ROWS]
        for others in [*([n] for n in few), *self._groups, *map(list, itertools.pairwise(few))]:
            share, decided = _agreement(results, self._scores(others))
            found += others if decided >= _FEWEST_DECIDED and not 0.02 < share < 0.98 else []
        return found


def _agreement(ones: Sequence[float | None], others: Sequence[float | None]) -> tuple[float, int]:
    """The share of the duels with a winner in both that have the same, and their number."""
    same = [a == b for a, b in zip(ones, others, strict=False) if a in (0, 1) and b in (0, 1)]
    return sum(same) / len(same) if same else 1, len(same)
