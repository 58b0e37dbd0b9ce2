"""What the reader of each format provides."""

from __future__ import annotations

import abc
import collections
import functools
import itertools
import types
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from lpc_stream.encoding.batch.batch import Batch
from lpc_stream.encoding.batch.frames import Frame
from lpc_stream.encoding.names import bytes_of
from lpc_stream.files.errors import BadRow, FileError, shown
from lpc_stream.files.io.text import LONGEST_LINE, Chunk, Text

MOST_COLUMNS, LONGEST_NAME, _CACHE_BYTES = 1_000_000, 10_000, 24 << 20
_LONG_NAME = f"has a name over the limit of {LONGEST_NAME:,} characters; shorten it"

Cells = dict[Any, Any]
# A row's line, and its cells by the file's names for its columns.
RawRow = tuple[int, Cells]
# The keys under which a row's cells may hold its weight, and its own name. That is no feature,
# but can be kept as a column.
WEIGHT, NAME, NAME_COLUMN = object(), object(), "tag"


class Cache(dict[Any, Any]):
    """What `find` gives for each name, found when it is first asked for. Its size is bounded."""

    def __init__(self, find: Callable[[Any], Any]) -> None:
        self._find, self._bytes = find, 0

    def __missing__(self, name: Any) -> Any:
        if self._bytes > _CACHE_BYTES:
            self.clear()
            self._bytes = 0
        self._bytes += bytes_of(name)
        return self.setdefault(name, self._find(name))


class Example(NamedTuple):
    line: int
    x: Any
    y: Any
    w: float = 1.0
    # In seconds, if the file is read with a clock.
    time: float = 0.0


class Block(NamedTuple):
    """Some examples, as the batch methods take them."""

    lines: Sequence[int]
    X: Batch | Frame | list[dict[Any, Any]]
    y: list[Any]
    w: float | list[float] = 1.0
    times: Sequence[float] = ()
    # X as the model has read it, if it has done so ahead.
    batch: Batch | None = None

    @property
    def rows(self) -> Batch | Frame | list[dict[Any, Any]]:
        return self.X if self.batch is None else self.batch

    def examples(self) -> Iterator[Example]:
        X = self.X
        X = X.examples() if isinstance(X, Frame) else X
        xs = map(X.example, range(X.rows)) if isinstance(X, Batch) else X
        weights = self.w if isinstance(self.w, list) else itertools.repeat(self.w)
        return map(Example, self.lines, xs, self.y, weights, self.times or itertools.repeat(0.0))

    @classmethod
    def of(cls, examples: Sequence[Example]) -> Block:
        lines, X, y, w, times = map(list, zip(*examples, strict=True))
        return cls(lines, X, y, 1.0 if w.count(1) == len(w) else w, times)


class ColumnReaders(NamedTuple):
    """How to read a table with one column of targets by columns, without a dict for each row."""

    # The file's names of the features, and the model's.
    numbers: dict[Any, Hashable]
    # For categories and text, also how to read a list of cells.
    strings: dict[Any, tuple[Hashable, Callable[[list[Any]], Iterable[Any]]]]
    target: Hashable | None
    read_label: Callable[[Any], Any]
    unknown: frozenset[str]
    decimal: str


class Table(abc.ABC):
    """A file's columns and rows, before any is given a meaning."""

    name: str
    format: str
    description: str
    # The columns that are known from the start. If the table `is_open`, a row may have others.
    names: list[Any]
    is_open = False
    # What the file itself says that its columns are.
    kinds: Mapping[Any, str] = types.MappingProxyType({})
    # False if the columns are only numbered.
    has_names = True
    # Whether a row leaves out the cells that are 0.
    omits_zeros = False
    # Whether it has its own way to say "unknown", so that a string such as NA is only that.
    has_nulls = False
    # Whether the bytes read so far tell the progress.
    reads_in_order = True
    delimiter: str | None = None
    # The rows of a header that has several.
    headers: Sequence[list[str]] = ()
    # The reader's wishes: the columns that it has no use for, those that it takes as numbers, and
    # whether empty rows count.
    unneeded: Collection[Any] = ()
    numeric: Collection[Any] = ()
    keeps_empty_rows = False
    # The characters so far in names that repeat a prefix, which the file has only once.
    repeated = 0

    def declared_targets(self) -> dict[Any, str]:
        """The kinds of its targets. It is asked only if the user names none."""
        return {}

    def declared_parents(self, name: Any) -> dict[Any, Any] | None:
        """The tree that a column's values lie in."""
        return None

    def unlisted_column(self, selector: str) -> Hashable | None:
        """The name of a column that is not in `names`, if there may be one."""
        return None

    def sample_rows(self) -> Iterable[RawRow | BadRow]:
        """The first rows, which are not consumed. A format may set `sample` instead."""
        return ()

    @abc.abstractmethod
    def parts(self, readers: ColumnReaders | None) -> Iterator[Block | Iterable[RawRow | BadRow]]:
        """All rows, in parts that do not wait for more input than has arrived."""

    @functools.cached_property
    def sample(self) -> dict[Any, list[Any]]:
        """The first cells of each column."""
        columns, start = collections.defaultdict(list), self.repeated
        for row in self.sample_rows():
            if not isinstance(row, BadRow):
                for name, cell in row[1].items():
                    columns[name].append(cell)
            if self.repeated - start > LONGEST_LINE:
                break
        return columns

    def check_name(self, name: Any) -> None:
        if isinstance(name, str) and len(name) > LONGEST_NAME:
            raise ValueError(_LONG_NAME)

    def check_names(self, line: int | None) -> None:
        check_width(self.name, line, len(self.names))
        if any(isinstance(name, str) and len(name) > LONGEST_NAME for name in self.names):
            raise FileError(self.name, line, f"a column {_LONG_NAME}")
        for name, count in collections.Counter(self.names).most_common(1):
            if count > 1:
                raise FileError(self.name, line, f"{count} columns are named {name!r}; rename them")


class LineTable(Table):
    """A format with an example on each line."""

    def __init__(self, text: Text) -> None:
        self.name, self.text, self._repeated_before = text.name, text, 0

    def count_prefix(self, prefix: str, characters: int) -> None:
        """Call it before `parse` builds so many characters of names that start alike."""
        self.repeated += characters
        if len(prefix) > LONGEST_NAME:
            raise ValueError(f"column {shown(prefix)} {_LONG_NAME}")
        if self.repeated - self._repeated_before > LONGEST_LINE:
            raise long_names(prefix)

    @abc.abstractmethod
    def parse(self, line: str) -> Cells | None:
        """None for a line without an example. Raises ValueError for a bad one."""

    def parse_quickly(self, chunk: Chunk, readers: ColumnReaders) -> Block | None:
        """None if the chunk has anything unusual, which `parse` then reads or reports."""
        return None

    def sample_rows(self) -> Iterable[RawRow | BadRow]:
        return self._rows(self.text.sample(0))

    def parts(self, readers: ColumnReaders | None) -> Iterator[Block | Iterable[RawRow | BadRow]]:
        for chunk in self.text:
            yield (readers and self.parse_quickly(chunk, readers)) or self._rows(chunk)

    def _rows(self, chunk: Chunk) -> Iterator[RawRow | BadRow]:
        for number, line in chunk.numbered():
            self._repeated_before = self.repeated
            try:
                cells = self.parse(line)
            except ValueError as error:
                yield BadRow(self.name, number, error)
            else:
                if cells is not None:
                    check_width(self.name, number, len(cells))
                    yield number, cells


def long_names(prefix: Any) -> ValueError:
    cause = f"with {shown(prefix)} before each of its parts, the row's names are over the limit"
    return ValueError(f"{cause} of {LONGEST_LINE:,} characters; shorten it")


def check_width(name: str, line: int | None, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise FileError(name, line, f"there are more columns than the limit of {MOST_COLUMNS:,}")
