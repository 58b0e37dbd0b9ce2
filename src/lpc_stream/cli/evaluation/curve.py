"""The main metric along a stream of any length, in a bounded number of points."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lpc_stream.cli.evaluation.tallies import Tally
from lpc_stream.compiled.structs import Array

# The rolling score spans so many points, and so 5% to 10% of a long stream.
_MOST_POINTS, _WINDOW_POINTS = 200, 10


class Curve:
    """Passes answers on to a tally, and notes its sums at even distances."""

    def __init__(self, tally: Tally) -> None:
        self._tally, self._examples, self._spacing = tally, 0, 1
        self._sums: list[Array] = [tally.sums()]

    def add(self, truths: Sequence[Any], answers: Sequence[Any]) -> None:
        start = 0
        while start < len(truths):
            stop = min(start + self._spacing - self._examples % self._spacing, len(truths))
            self._tally.add(truths[start:stop], answers[start:stop])
            self._examples, start = self._examples + stop - start, stop
            if self._examples % self._spacing == 0:
                self._sums.append(self._tally.sums())
                if len(self._sums) > _MOST_POINTS:
                    self._sums, self._spacing = self._sums[::2], 2 * self._spacing

    @property
    def window(self) -> int:
        return _WINDOW_POINTS * self._spacing

    def points(self, unscored: int) -> list[dict[str, float]]:
        """They are placed by all examples, of which the first were `unscored`."""
        score = self._tally.score_of
        sums = self._sums + [self._tally.sums()] * (self._examples % self._spacing > 0)
        return [
            {
                "examples": unscored + min(n * self._spacing, self._examples),
                "cumulative": score(sums[n]),
                "rolling": score(sums[n] - sums[max(n - _WINDOW_POINTS, 0)]),
            }
            for n in range(1, len(sums))
        ]
