"""A file's examples: its format's rows, read as its columns say."""

from __future__ import annotations

import functools
import os
import types
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Self

from lpc_stream.files import contests
from lpc_stream.files.cells.readers import CellReader
from lpc_stream.files.cells.spellings import Spellings
from lpc_stream.files.cells.watch import CategoryWatch
from lpc_stream.files.errors import BadRow, FileError, shown, warn
from lpc_stream.files.formats.detection import open_table
from lpc_stream.files.io.streams import Bytes
from lpc_stream.files.io.text import LONGEST_LINE
from lpc_stream.files.labels import LabelWatch, warn_of_copies
from lpc_stream.files.options import Options, Selectors
from lpc_stream.files.results import Result
from lpc_stream.files.schema.columns import (
    CATEGORY,
    CLASS,
    FEATURES,
    GRADE,
    IGNORED,
    KEYS,
    LIST,
    MULTI_HOT,
    NUMBER,
    QUERY,
    RANK,
    RANKING,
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
    Cache,
    Cells,
    ColumnReaders,
    Example,
    RawRow,
)
from lpc_stream.messages import format_message
from lpc_stream.preferences.targets import from_ranks

BLOCK_ROWS = 1024
_FIRST_LOOK = 1000

_Reader = Callable[[Any], Any]


class Vocabulary(NamedTuple):
    """How a model spells things."""

    # Each name that a label has had, and its present one.
    labels: Mapping[Hashable, Hashable] = types.MappingProxyType({})
    # By column.
    categories: Mapping[Hashable, Mapping[str, Hashable]] = types.MappingProxyType({})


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
            self.plan = plan = ColumnPlan(table, options, learned, with_target)
            self.kept = list(dict.fromkeys(select(table, "--keep", keep)))
        except BaseException as error:
            self.bytes.closing.close()
            if isinstance(error, FileError) or not isinstance(error, ValueError):
                raise
            raise FileError(self.name, None, error) from None
        table.unneeded = {*plan.named(IGNORED)} - {*self.kept}
        if plan.nested:
            table.unneeded = table.unneeded - {*plan.nested.sources} | {plan.nested.name}
        table.numeric, table.keeps_empty_rows = {*plan.named(NUMBER)}, not with_target
        self.columns = columns = plan.columns
        vocabulary, decimal = vocabulary or Vocabulary(), plan.formats.notation.decimal
        labels = {str(name): label for name, label in vocabulary.labels.items()}
        labels |= {str(grade): grade for grade in columns.order or ()}
        spellings, is_new = Spellings(labels, decimal), learned is None
        self._cells = CellReader(
            columns, plan.formats.notation, plan.tag_separator, spellings, table.has_nulls, is_new
        )
        self._categories = {
            name: Spellings(vocabulary.categories.get(plan.names.get(name, name), {}), decimal)
            for name in plan.named(CATEGORY)
        }
        self._target = next(iter(plan.named(CLASS, TAG_LIST, MULTI_HOT, RANKING, GRADE)), None)
        self._tags, self._ranks, self._needs_labels = plan.named(TAG), plan.named(RANK), with_target
        self._keys = [name for kind in KEYS for name in plan.named(kind)[-1:]]
        self._result = None
        if with_target and columns.pair:
            own = {feature: name for name, feature in plan.names.items()}
            results = [own.get(name, name) for name in columns.targets]
            self._result = Result(results, self._keys, columns.missing)
        self._watches: list[CategoryWatch | LabelWatch] = [
            CategoryWatch(self._categories, plan.doubtful, only_answers)
        ]
        if self._target is not None and not columns.named(*KEYS):
            self._watches.append(LabelWatch(self._target, spellings, table, plan.kinds, is_new))
        if is_new and not self._keys:
            warn_of_copies(table.sample, plan.kinds, self._role(self._target)[2])
        self._by_folded = {folded(name): name for name in plan.kinds if isinstance(name, str)}
        self._roles = Cache(self._role)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.bytes.closing.close()

    def blocks(self, *, by_columns: bool = False) -> Iterator[Block | BadRow]:
        """All rows in order. `by_columns` allows blocks that hold no dicts, which are quicker."""
        blocks = self._blocks(by_columns)
        return contests.by_query(self.name, blocks) if self.plan.named(QUERY) else blocks

    def _blocks(self, by_columns: bool) -> Iterator[Block | BadRow]:
        rows, unlabelled, next_look = 0, 0, _FIRST_LOOK
        for part in self.table.parts(self._column_readers() if by_columns else None):
            for block in [part] if isinstance(part, Block) else self._gather(part):
                if self._needs_labels and isinstance(block, Block) and None in block.y:
                    unlabelled += block.y.count(None)
                    if not (labelled := [e for e in block.examples() if e.y is not None]):
                        continue
                    block = Block.of(labelled)
                # Doubts are looked for at each doubling of the rows.
                if (rows := rows + (len(block.y) if isinstance(block, Block) else 0)) >= next_look:
                    next_look = 2 * rows
                    for watch in self._watches:
                        watch.check(rows, is_end=False)
                yield block
        for watch in self._watches:
            watch.check(rows, is_end=True)
        if unlabelled:
            mark = self._cells.lost_label
            template = "{}: rows with no label are left out: {} of {}"
            template += "; if {} is a label, pass {--unknown:''}" * bool(mark)
            warn(template, self.name, f"{unlabelled:,}", f"{rows + unlabelled:,}", shown(mark))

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
        y: Any = {} if self._tags or self._ranks else None
        roles, name, weight = self._roles, None, cells.pop(WEIGHT, 1.0)
        own_name, kept = cells.pop(NAME, None), None
        if self.kept:
            named = cells if own_name is None else cells | {NAME_COLUMN: own_name}
            kept = {name: named.get(name) for name in self.kept}
        try:
            if self.plan.nested:
                name = self.plan.nested.name
                self.plan.nested.gather(cells)
            for name, cell in cells.items():
                feature, kind, read = roles[name]
                if kind is None:
                    x[feature] = read(cell)
                elif kind in (TAG, RANK):
                    if (value := read(cell)) is not False:
                        y[feature] = value
                elif kind in TARGETS:
                    y = read(cell)
            if y is None and (name := self._target) is not None and name not in cells:
                _, kind, read = roles[name]
                is_left_out = kind == TAG_LIST and self.table.is_open
                y = read([] if is_left_out else "0" if self.table.omits_zeros else None)
            if self._keys:
                keys = []
                for name in self._keys:
                    keys.append(self._cells.key(cells.get(name)))
                x = contests.contest_of(keys, x)
                if self._result:
                    name = self._result.names[0]
                    y = self._result.score([*map(cells.get, self._result.names)], keys)
        except ValueError as error:
            fault = BadRow(self.name, line, format_message("column {} {}", shown(name), error))
            fault.kept, fault.label = kept, self._cells.name_in(cells.get(self._target))
            return fault
        if kept:
            return Example(line, x, kept)
        if self._ranks:
            y = from_ranks(y) or None
        elif self._tags and len(y) == len(self._tags) and not any(y.values()):
            y = None
        return Example(line, x, y, weight)

    def _role(self, name: Any) -> tuple[Hashable, str | None, _Reader]:
        """A column's name in the examples, its kind unless it is a feature, and its reader."""
        plan, cells = self.plan, self._cells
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
        role = None if kind in FEATURES else IGNORED if kind == WINNER else kind
        return plan.names.get(name, name), role, readers.get(kind, cells.any_value)

    def _column_readers(self) -> ColumnReaders | None:
        plan, is_open = self.plan, self.table.is_open
        is_special = plan.formats.notation.groups or plan.formats.percentages or plan.nested
        if is_special or self.kept or plan.named(TAG, RANK, VECTOR, SPARSE, LIST, *KEYS):
            return None
        numbers = {n: plan.names.get(n, n) for n in plan.named(NUMBER)}
        others = [kind for kind in plan.kinds.values() if kind != NUMBER]
        if is_open and others not in ([], [CLASS], [IGNORED]):
            return None
        strings: dict[Any, Any] = {
            n: (plan.names.get(n, n), functools.partial(map, self._role(n)[2]))
            for n in plan.named(CATEGORY, TEXT, TIME)
        }
        strings |= {n: (strings[n][0], self._cells.texts) for n in plan.named(TEXT)}
        read_target = self._role(self._target)[2]
        unknown, decimal = self.columns.missing, plan.formats.notation.decimal
        return ColumnReaders(numbers, strings, self._target, read_target, unknown, decimal)
