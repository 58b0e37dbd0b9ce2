"""A file's examples: its format's rows, read as its columns say."""

from __future__ import annotations

import functools
import os
import types
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Self

from lpc_stream.encoding.names import bytes_of
from lpc_stream.files import contests
from lpc_stream.files.cells.readers import CellReader
from lpc_stream.files.cells.spellings import Spellings
from lpc_stream.files.cells.watch import CategoryWatch
from lpc_stream.files.errors import BadRow, FileError, shown
from lpc_stream.files.formats.detection import open_table
from lpc_stream.files.io.streams import Bytes
from lpc_stream.files.io.text import LONGEST_LINE
from lpc_stream.files.labels import LabelWatch
from lpc_stream.files.options import Options, Selectors
from lpc_stream.files.schema.columns import (
    CATEGORY,
    CLASS,
    FIRST,
    GRADE,
    IGNORED,
    KEYS,
    LIST,
    MULTI_HOT,
    NUMBER,
    QUERY,
    RANK,
    RANKING,
    SECOND,
    SPARSE,
    TAG,
    TAG_LIST,
    TARGETS,
    TEXT,
    TIME,
    VECTOR,
    WINNER,
    Columns,
)
from lpc_stream.files.schema.plan import ColumnPlan
from lpc_stream.files.schema.selectors import folded, select
from lpc_stream.files.table import (
    LONG_NAME,
    LONGEST_NAME,
    NAME,
    NAME_COLUMN,
    WEIGHT,
    Block,
    Cells,
    ColumnReaders,
    Example,
    RawRow,
)
from lpc_stream.messages import format_message
from lpc_stream.preferences.targets import from_ranks

BLOCK_ROWS = 1024
_CACHE_BYTES, _FIRST_LOOK = 24 << 20, 1000

_Reader = Callable[[Any], Any]


class Vocabulary(NamedTuple):
    """How a model spells things."""

    # Each name that a label has had, and its present one.
    labels: Mapping[Hashable, Hashable] = types.MappingProxyType({})
    # By column.
    categories: Mapping[Hashable, Mapping[str, Hashable]] = types.MappingProxyType({})


class _Roles(dict[Any, Any]):
    """A cache of what each name stands for, of a bounded size."""

    def __init__(self, find: Callable[[Any], Any]) -> None:
        self._find, self._bytes = find, 0

    def __missing__(self, name: Any) -> Any:
        if self._bytes > _CACHE_BYTES:
            self.clear()
            self._bytes = 0
        self._bytes += bytes_of(name)
        return self.setdefault(name, self._find(name))


class Source:
    """An open file. A target of tags is `{tag: True or None}`, without the irrelevant ones.

    In place of a target, `y` may hold the cells to `keep`. A model that `only_answers` is
    expected to know most of the categories.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        options: Options,
        *,
        learned: Columns | None = None,
        vocabulary: Vocabulary | None = None,
        only_answers: bool = False,
        with_target: bool = True,
        keep: Selectors = (),
    ) -> None:
        self.bytes = Bytes(path)
        self.name = self.bytes.name
        try:
            self.table = table = open_table(self.bytes, options, learned)
            self._plan = plan = ColumnPlan(table, options, learned, with_target)
            self.kept = list(dict.fromkeys(select(table, "--keep", keep)))
        except BaseException as error:
            self.bytes.closing.close()
            if isinstance(error, FileError) or not isinstance(error, ValueError):
                raise
            raise FileError(self.name, None, error) from None
        table.unneeded = {n for n, kind in plan.kinds.items() if kind == IGNORED} - {*self.kept}
        if plan.nested:
            table.unneeded = table.unneeded - {*plan.nested.sources} | {plan.nested.name}
        table.keeps_empty_rows = not with_target
        self.columns = columns = plan.columns
        vocabulary, decimal = vocabulary or Vocabulary(), plan.formats.notation.decimal
        labels = {str(name): label for name, label in vocabulary.labels.items()}
        labels |= {str(grade): grade for grade in columns.order or ()}
        self._cells = CellReader(
            plan.formats.notation,
            columns.unknown,
            plan.tag_separator,
            spelled_labels := Spellings(labels, decimal),
            columns.order or (),
            has_nulls=table.has_nulls,
            is_new=learned is None,
        )
        self._categories = {
            name: Spellings(vocabulary.categories.get(plan.names.get(name, name), {}), decimal)
            for name, kind in plan.kinds.items()
            if kind == CATEGORY
        }
        single = (CLASS, TAG_LIST, MULTI_HOT, RANKING, WINNER, GRADE)
        self._target = next((name for name, kind in plan.kinds.items() if kind in single), None)
        self._watches: list[CategoryWatch | LabelWatch] = [
            CategoryWatch(self._categories, plan.doubtful, only_answers)
        ]
        if self._target is not None and not columns.named(*KEYS):
            watch = LabelWatch(self._target, spelled_labels, table, plan.kinds, learned is None)
            self._watches.append(watch)
        self._has_tags, self._has_ranks = (kind in plan.kinds.values() for kind in (TAG, RANK))
        self._keys = {kind: name for name, kind in plan.kinds.items() if kind in KEYS}
        self._by_folded = {folded(name): name for name in plan.kinds if isinstance(name, str)}
        self._roles = _Roles(self._role)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.bytes.closing.close()

    def blocks(self, *, by_columns: bool = False) -> Iterator[Block | BadRow]:
        """All rows in order. `by_columns` allows blocks that hold no dicts, which are quicker."""
        blocks = self._blocks(by_columns)
        return contests.by_query(self.name, blocks) if QUERY in self._keys else blocks

    def _blocks(self, by_columns: bool) -> Iterator[Block | BadRow]:
        rows, next_look = 0, _FIRST_LOOK
        for part in self.table.parts(self._column_readers() if by_columns else None):
            for block in [part] if isinstance(part, Block) else self._gather(part):
                # Doubts are looked for at each doubling of the rows.
                if (rows := rows + (len(block.y) if isinstance(block, Block) else 0)) >= next_look:
                    next_look = 2 * rows
                    for watch in self._watches:
                        watch.check(rows, is_end=False)
                yield block
        for watch in self._watches:
            watch.check(rows, is_end=True)

    def _gather(self, rows: Iterable[RawRow | BadRow]) -> Iterator[Block | BadRow]:
        examples: list[Any] = []
        table, start = self.table, self.table.repeated
        try:
            for row in rows:
                example = row if isinstance(row, BadRow) else self._example(*row)
                is_bad = isinstance(example, BadRow)
                is_full = len(examples) == BLOCK_ROWS or table.repeated - start > LONGEST_LINE
                if examples and (is_bad or is_full):
                    yield Block.of(examples)
                    examples, start = [], table.repeated
                if isinstance(example, BadRow):
                    yield example
                else:
                    examples.append(example)
        except FileError:
            yield from [Block.of(examples)] if examples else []
            raise
        if examples:
            yield Block.of(examples)

    def _example(self, line: int, cells: Cells) -> Example | BadRow:
        x: Any = {}
        y: Any = {} if self._has_tags or self._has_ranks else None
        roles, name, weight = self._roles, None, cells.pop(WEIGHT, 1.0)
        own_name, kept = cells.pop(NAME, None), None
        if self.kept:
            named = cells if own_name is None else cells | {NAME_COLUMN: own_name}
            kept = {name: named.get(name) for name in self.kept}
        try:
            if self._plan.nested:
                name = self._plan.nested.name
                self._plan.nested.gather(cells)
            for name, cell in cells.items():
                feature, kind, read = roles[name]
                if kind is None:
                    x[feature] = read(cell)
                elif kind in (TAG, RANK):
                    if (value := read(cell)) is not False:
                        y[feature] = value
                elif kind in TARGETS:
                    y = read(cell)
            if y is None and (name := self._target) is not None:
                _, kind, read = roles[name]
                is_left_out = kind == TAG_LIST and self.table.is_open
                y = read([] if is_left_out else "0" if self.table.omits_zeros else None)
            if self._keys:
                keys = []
                for kind in sorted(self._keys):
                    keys.append(self._cells.label(cells.get(name := self._keys[kind])))
                x, name = contests.contest_of(keys, x), self._target
                if isinstance(x, contests.Duel) and name is not None:
                    y = contests.score_of(y, keys, [self._keys[FIRST], self._keys[SECOND]])
        except ValueError as error:
            fault = BadRow(self.name, line, format_message("column {} {}", shown(name), error))
            fault.kept, fault.label = kept, self._cells.name_in(cells.get(self._target))
            return fault
        if kept:
            return Example(line, x, kept)
        return Example(line, x, from_ranks(y) if self._has_ranks else y, weight)

    def _role(self, name: Any) -> tuple[Hashable, str | None, _Reader]:
        """A column's name in the examples, its kind unless it is a feature, and its reader."""
        plan, cells = self._plan, self._cells
        if isinstance(name, str) and len(name) > LONGEST_NAME:
            raise ValueError(LONG_NAME)
        if isinstance(name, str) and name not in plan.kinds:
            # A key that the sample lacked may be a column in another letter case.
            name = self._by_folded.get(folded(name), name)
        if (kind := plan.kinds.get(name)) is None:
            return name, None, cells.any_value
        readers: dict[str, _Reader] = {
            NUMBER: cells.number,
            VECTOR: cells.vector,
            SPARSE: cells.sparse_vector,
            TEXT: cells.text,
            TIME: functools.partial(cells.time, plan.formats.dates.get(name)),
            LIST: cells.listed,
            CLASS: cells.label,
            WINNER: cells.label,
            GRADE: cells.grade,
            RANK: functools.partial(cells.rank, self.columns.zero_is_unranked),
            RANKING: cells.ranking,
            TAG: cells.relevance,
            TAG_LIST: cells.tags,
            MULTI_HOT: functools.partial(cells.multi_hot, self.columns.tag_count),
        }
        if name in plan.formats.percentages:
            readers[kind] = functools.partial(cells.percentage, plan.formats.amounts[name])
        elif name in plan.formats.amounts:
            readers[kind] = functools.partial(cells.number, amounts=plan.formats.amounts[name])
        elif kind == CATEGORY:
            readers[kind] = cells.category_reader(self._categories[name])
        is_feature = kind not in (*TARGETS, *KEYS, IGNORED)
        return (
            plan.names.get(name, name),
            None if is_feature else kind,
            readers.get(kind, cells.any_value),
        )

    def _column_readers(self) -> ColumnReaders | None:
        plan, is_open = self._plan, self.table.is_open
        if (
            plan.formats.notation.groups
            or plan.formats.percentages
            or plan.nested
            or self.kept
            or {TAG, RANK, VECTOR, SPARSE, LIST, *KEYS} & {*plan.kinds.values()}
        ):
            return None
        numbers = {n: plan.names.get(n, n) for n, kind in plan.kinds.items() if kind == NUMBER}
        others = [kind for kind in plan.kinds.values() if kind != NUMBER]
        if is_open and others not in ([], [CLASS], [IGNORED]):
            return None
        strings: dict[Any, Any] = {
            n: (plan.names.get(n, n), functools.partial(map, self._role(n)[2]))
            for n, kind in plan.kinds.items()
            if kind in (CATEGORY, TEXT, TIME)
        }
        strings |= {n: (strings[n][0], self._cells.texts) for n in strings if plan.kinds[n] == TEXT}
        read_target = self._role(self._target)[2]
        unknown, decimal = self.columns.unknown, plan.formats.notation.decimal
        return ColumnReaders(numbers, strings, self._target, read_target, unknown, decimal)
