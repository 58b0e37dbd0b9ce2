"""What each column of a file means."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable
from typing import Any

from lpc_stream.encoding.features import Features
from lpc_stream.files.cells import dates
from lpc_stream.files.cells.readers import UNKNOWN
from lpc_stream.files.schema.selectors import listing
from lpc_stream.files.table import MOST_COLUMNS

# The kinds of column. Stored models hold these names.
NUMBER, CATEGORY, TEXT, VECTOR, IGNORED = "number", "category", "text", "vector", "ignored"
# The model reads these as it would in a dict: times and durations; and other lists than vectors.
TIME, LIST, SPARSE = "time", "list", "sparse vector"
CLASS, TAG, TAG_LIST, MULTI_HOT = "class", "tag", "tag list", "multi-hot"
RANK, RANKING = "rank", "ranking"
FEATURES = (NUMBER, CATEGORY, TEXT, VECTOR, TIME, LIST, SPARSE)
# The two names of a duel, and its result; and a candidate's query, and its grade.
FIRST, SECOND, WINNER, QUERY, GRADE = (
    "first of a pair",
    "second of a pair",
    "winner",
    "query",
    "grade",
)
TARGETS = (CLASS, TAG, TAG_LIST, MULTI_HOT, RANK, RANKING, WINNER, GRADE)
# They say what a row is about.
KEYS = (FIRST, SECOND, QUERY)


_TASKS = {
    **dict.fromkeys((TAG, TAG_LIST, MULTI_HOT), "tagging"),
    **dict.fromkeys((RANK, RANKING), "label ranking"),
    WINNER: "duels",
    GRADE: "object ranking",
}


@dataclasses.dataclass
class Columns:
    """A model that the command has trained keeps these fields, to read other files alike."""

    # In the order of the file.
    kinds: dict[Hashable, str] = dataclasses.field(default_factory=dict)
    # Whether a file may lack some of them.
    is_open: bool = False
    tag_separator: str | None = None
    unknown: frozenset[str] = UNKNOWN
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

    def named(self, *kinds: str) -> list[Any]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

    def checked(self) -> Columns:
        """For fields that come from a model file."""
        texts = [*self.unknown, self.tag_separator or "", self.delimiter or ""]
        texts += [cell for row in self.headers for cell in row]
        texts += [unit for unit, _ in self.amounts.values()]
        if not (
            {*FEATURES, IGNORED, *TARGETS, *KEYS}.issuperset(self.kinds.values())
            and isinstance(self.unknown, frozenset)
            and all(isinstance(text, str) for text in texts)
            and isinstance(self.order, list | None)
            and isinstance(self.parents, dict | None)
            and isinstance(self.is_open, bool)
            and isinstance(self.tag_count, int)
            and 0 <= self.tag_count <= MOST_COLUMNS
            and self.decimal in (None, ".", ",")
            and all(decimal in (".", ",") for _, decimal in self.amounts.values())
            and all(format in dates.FORMATS for format in self.dates.values())
        ):
            raise ValueError("invalid columns")
        return self

    @property
    def targets(self) -> list[Any]:
        return self.named(*TARGETS)

    @property
    def pair(self) -> list[Any]:
        return self.named(FIRST) + self.named(SECOND)

    @property
    def tags(self) -> list[Any]:
        """Those that are known before any row is read."""
        return [*self.named(TAG), *range(self.tag_count)]

    @property
    def task(self) -> str:
        if not self.targets:
            return ""
        kind = "ordinal " if self.order else "hierarchical " if self.parents else ""
        return _TASKS.get(self.kinds[self.targets[0]], f"{kind}classification")

    def features(self, **others: Any) -> Features:
        text, categorical, ignore = map(self.named, (TEXT, CATEGORY, IGNORED))
        return Features(text=text, categorical=categorical, ignore=ignore, **others)

    def describe_target(self) -> str:
        targets = self.targets
        count = f"{len(targets)} columns: " if len(targets) > 1 else "column "
        split = f", split at {self.tag_separator!r}" if self.tag_separator else ""
        rows = f", {self.tag_count:,} tags by position" * bool(self.tag_count)
        pair = f", between {listing(self.pair)}" if self.pair else ""
        query = f", within each {listing(self.named(QUERY))}" if self.named(QUERY) else ""
        return f"{count}{listing(targets)}{split}{rows}{pair}{query}"

    def describe_features(self) -> str:
        kinds = {
            "text": TEXT,
            "categories": CATEGORY,
            "times": TIME,
            "lists": LIST,
            "vectors": VECTOR,
            "sparse vectors": SPARSE,
            "ignored": IGNORED,
        }
        parts = [
            f"{title} {listing(n)}" for title, kind in kinds.items() if (n := self.named(kind))
        ]
        if count := len(self.named(NUMBER)):
            parts.insert(0, f"numbers in {count:,} column{'s' * (count > 1)}")
        return "; ".join(parts) or "numbers"
