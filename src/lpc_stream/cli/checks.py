"""Checks on a whole run: that --skip-bad-rows hides no misread file, and that none is sorted."""

from __future__ import annotations

import collections
import itertools
from typing import Any

from lpc_stream.cli import output
from lpc_stream.files.cells.spellings import meaning
from lpc_stream.files.errors import BadRow, shown
from lpc_stream.learners.linear.runs import BEYOND_CHANCE, surprise

_SHOWN = 5
# One or two may be a row of totals, or a slip.
_FEWEST_OF_A_CLASS = 3
_MOST_CLASSES = 10_000
_SAMPLE_ROWS = 100_000


class SkippedRows:
    def __init__(self, name: str, has_classes: bool) -> None:
        self._name, self._has_classes = name, has_classes
        self.count = self._rows = 0
        self._read: collections.Counter[Any] = collections.Counter()
        self._lost: collections.Counter[str] = collections.Counter()
        self._first: dict[str | None, str] = {}

    def see(self, targets: list[Any]) -> None:
        self._rows += len(targets)
        if self._has_classes:
            self._read.update(targets)

    def skip(self, fault: BadRow, was_seen: bool) -> None:
        self.count, self._rows = self.count + 1, self._rows + (not was_seen)
        self._first.setdefault(None, cause := output.describe(fault))
        if self.count <= _SHOWN:
            output.say("warning", f"skipped {cause}")
        if self._has_classes and fault.label and len(self._lost) < _MOST_CLASSES:
            self._lost[label := meaning(fault.label)] += 1
            self._first.setdefault(label, cause)
            self._read[fault.label] -= was_seen

    def check(self) -> None:
        """At the end of the file."""
        if 2 * self.count > self._rows:
            raise ValueError(
                f"{self.count:,} of {self._rows:,} rows are bad, which is too many to skip. "
                f"The first is {self._first[None]}"
            )
        used: collections.Counter[str] = collections.Counter()
        for label, count in self._read.items():
            used[meaning(str(label))] += count
        for label, count in self._lost.most_common():
            if count >= _FEWEST_OF_A_CLASS and used[label] <= 0:
                raise ValueError(
                    f"all {count:,} rows of the class {shown(label)} are bad, so skipping them "
                    f"would lose it. The first is {self._first[label]}"
                )

    def report(self) -> None:
        if self.count:
            rows = "1 bad row was" if self.count == 1 else f"{self.count:,} bad rows were"
            output.say("warning", f"{self._name}: {rows} skipped")


class OrderWatch:
    """A file is sorted if most of its rows are in runs that do not come by chance."""

    def __init__(self, name: str, is_on: bool) -> None:
        self._name, self._is_on = name, is_on
        self._labels: list[Any] = []

    def see(self, labels: list[Any]) -> None:
        if self._is_on:
            self._labels += labels
            if len(self._labels) >= _SAMPLE_ROWS:
                self.check()

    def check(self) -> None:
        if not self._is_on:
            return
        self._is_on, rows, counts = False, len(self._labels), collections.Counter(self._labels)
        runs = ((label, len(list(run))) for label, run in itertools.groupby(self._labels))
        unlikely = sum(n for label, n in runs if surprise(n, counts[label] / rows) > BEYOND_CHANCE)
        if 2 * unlikely > rows or (len(counts) == 1 and rows >= _SAMPLE_ROWS):
            output.say(
                "warning",
                f"{self._name} looks sorted by class, which misleads a model that learns in one "
                "pass; pass --shuffle 0, unless this is the order in which examples arrive",
            )
