"""What each column of a file means."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Iterable
from typing import Any

from lpc_stream.files.schema.kinds import FIRST, SECOND, TAG, TARGETS, TASKS

# Stored models hold this set where the usual marks of an unknown value apply.
_USUAL = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL"})
UNKNOWN = _USUAL | {"#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!"}


@dataclasses.dataclass
class Columns:
    """A model that the command has trained keeps these fields, to read other files alike."""

    # In the order of the file.
    kinds: dict[Hashable, str] = dataclasses.field(default_factory=dict)
    # Whether a file may lack some of them.
    is_open: bool = False
    tag_separator: str | None = None
    unknown: frozenset[str] = _USUAL
    # The user's own marks.
    also_unknown: frozenset[str] = frozenset()
    delimiter: str | None = None
    decimal: str | None = None
    order: list[Any] | None = None
    parents: dict[Any, Any] | None = None
    format: str | None = None
    # The length of a multi-hot row.
    tag_count: int = 0
    # By column: the unit and the decimal mark of amounts, and the format of dates.
    amounts: dict[Hashable, tuple[str, str]] = dataclasses.field(default_factory=dict)
    dates: dict[Hashable, str] = dataclasses.field(default_factory=dict)
    # The rows of a header that has several.
    headers: list[list[str]] = dataclasses.field(default_factory=list)
    zero_is_unranked: bool = False
    # The columns of a duel's result, in the order given. One may be of the pair.
    results: list[Any] = dataclasses.field(default_factory=list)

    def named(self, *kinds: str) -> list[Any]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

    @property
    def missing(self) -> frozenset[str]:
        """The marks of an unknown value."""
        return (UNKNOWN if self.unknown == _USUAL else self.unknown) | self.also_unknown

    def missing_names(self, has_nulls: bool, known: Iterable[str] = ()) -> frozenset[str]:
        """The usual ones are names if the model knows them, or the format has nulls."""
        if self.unknown != _USUAL:
            return self.missing
        return self.also_unknown.union(() if has_nulls else UNKNOWN.difference(known))

    @property
    def targets(self) -> list[Any]:
        return self.results or self.named(*TARGETS)

    @property
    def pair(self) -> list[Any]:
        return self.named(FIRST) + self.named(SECOND)

    @property
    def tags(self) -> list[Any]:
        """Those that are known before any row is read."""
        return [*self.named(TAG), *range(self.tag_count)]

    @property
    def task(self) -> str:
        if self.results or not self.targets:
            return "duels" if self.results else ""
        kind = "ordinal " if self.order else "hierarchical " if self.parents else ""
        return TASKS.get(self.kinds[self.targets[0]], f"{kind}classification")
