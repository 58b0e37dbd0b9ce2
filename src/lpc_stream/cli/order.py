"""Noticing a file that is sorted by class."""

from __future__ import annotations

import collections
import operator
from typing import Any

from lpc_stream.cli import messages

_JUDGED_ROWS = 100_000
# The share of the changes of class, among those that a shuffled file would have.
_FEW_CHANGES = 0.25
_LEAST_EXPECTED = 20


class OrderWatch:
    def __init__(self, name: str, is_on: bool) -> None:
        self._name, self._is_on = name, is_on
        self._counts: collections.Counter[Any] = collections.Counter()
        self._changes = -1
        self._last = None

    def see(self, labels: list[Any]) -> None:
        if self._is_on:
            self._counts.update(labels)
            self._changes += sum(map(operator.ne, labels, [self._last, *labels]))
            self._last = labels[-1]
            if self._counts.total() >= _JUDGED_ROWS and len(self._counts) > 1:
                self.judge()

    def judge(self) -> None:
        if not (self._is_on and self._counts):
            return
        self._is_on, rows = False, self._counts.total()
        expected = rows - sum(count * count for count in self._counts.values()) / rows
        if expected >= _LEAST_EXPECTED and self._changes < _FEW_CHANGES * expected:
            messages.say(
                "warning",
                f"{self._name} looks sorted by class, which misleads a model that learns in one "
                "pass; pass --shuffle 0, unless this is the order in which examples arrive",
            )
