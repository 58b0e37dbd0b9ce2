"""A file's examples: its format's rows, read as its columns say."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

from lpc_stream.encoding.values import CategoryValue
from lpc_stream.files import contests, doubts
from lpc_stream.files.cells.readers import CellReader
from lpc_stream.files.cells.spellings import TRUTH_VALUES, Spellings
from lpc_stream.files.clock import Clock
from lpc_stream.files.errors import BadRow, FileError, shown, warn
from lpc_stream.files.formats.detection import open_table
from lpc_stream.files.io.streams import Bytes
from lpc_stream.files.io.text import LONGEST_LINE
from lpc_stream.files.options import Options, Selectors
from lpc_stream.files.schema import kinds
from lpc_stream.files.schema.columns import UNKNOWN, Columns
from lpc_stream.files.schema.plan import ColumnPlan
from lpc_stream.files.schema.selectors import folded, select
from lpc_stream.files.table import NAME, NAME_COLUMN, WEIGHT, Block, Cache, ColumnReaders, Example
from lpc_stream.messages import format_message
from lpc_stream.preferences.targets import from_ranks

BLOCK_ROWS, _FIRST_LOOK, _FEWEST_LABELS = 1024, 1000, 10
_USUAL_SPELLINGS = *TRUTH_VALUES, *sorted(UNKNOWN)


class Vocabulary(NamedTuple):
    """How a model spells things: each name that a label has had, and categories by column."""

    labels: Mapping[Hashable, Hashable] = {}
    frequent: Mapping[Hashable, Sequence[str]] = {}
    # A model has no text of its rare categories, but can say which of some values it has.
    confirm: Callable[[Hashable, Sequence[str]], Sequence[str]] = lambda *_: ()

    def categories(self, column: Hashable) -> dict[str, Hashable]:
        values = *self.frequent.get(column, ()), *self.confirm(column, _USUAL_SPELLINGS)
        return {value: CategoryValue(value) for value in values}


class Source:
    """An open file. A target of tags is `{tag: True or None}`, without the irrelevant ones.

    In place of a target, `y` may hold the cells to `keep`. The column `time` gives each example's.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        options: Options,
        *,
        learned: Columns | None = None,
        vocabulary: Vocabulary | None = None,
        with_target: bool = True,
        keep: Selectors = (),
        time: str | None = None,
    ) -> None:
        self.bytes = Bytes(path)
        self.name = self.bytes.name
        try:
            self.table = table = open_table(self.bytes, options, learned)
            self.plan = plan = ColumnPlan(table, options, learned, with_target)
            self.kept = list(dict.fromkeys(select(table, "--keep", keep)))
            self.clock = clock = None if time is None else Clock(plan, time, options.day_first)
        except BaseException as error:
            self.bytes.closing.close()
            if isinstance(error, FileError) or not isinstance(error, ValueError):
                raise
            raise FileError(self.name, None, error) from None
        table.unneeded = {*plan.named(kinds.IGNORED)} - {*self.kept, clock and clock.name}
        if plan.nested:
            table.unneeded = table.unneeded - {*plan.nested.sources} | {plan.nested.name}
        table.numeric, table.keeps_empty_rows = {*plan.named(kinds.NUMBER)}, not with_target
        self.columns = columns = plan.columns
        vocabulary, decimal = vocabulary or Vocabulary(), plan.formats.notation.decimal
        known = {str(name): label for name, label in vocabulary.labels.items()}
        self._labels = Spellings(known | {str(n): n for n in columns.order or ()}, decimal)
        self._cells = CellReader(plan, self._labels)
        self.categories = {
            name: Spellings(vocabulary.categories(plan.names.get(name, name)), decimal)
            for name in plan.named(kinds.CATEGORY)
        }
        self._target = next(iter(plan.named(*kinds.IN_ONE_CELL)), None)
        self._tags, self._ranks = plan.named(kinds.TAG), plan.named(kinds.RANK)
        self._keys = [name for kind in kinds.KEYS for name in plan.named(kind)[-1:]]
        self._by_folded = {folded(name): name for name in plan.kinds if isinstance(name, str)}
        self._roles = Cache(self._role)
        self.checks = [*self._checks()]

    def _checks(self) -> Iterator[Callable[[], bool]]:
        """It warns of what the first rows show, and gives the checks for later ones."""
        plan, target = self.plan, self._target
        for name, first in plan.doubtful.items():
            yield functools.partial(doubts.warns_of_numbers, name, self.categories[name], first)
        for name, categories in self.categories.items():
            yield functools.partial(doubts.warns_of_lookalikes, name, categories)
        if target is not None and not self._keys:
            yield functools.partial(doubts.warns_of_labels, target, self._labels)
        if plan.result:
            yield functools.partial(doubts.warns_of_lookalikes, self._keys[0], self._labels)
        if plan.is_new and plan.named(kinds.CLASS):
            doubts.warn_of_header(target, self.table.sample[target])
        if plan.is_new and not self._keys:
            doubts.warn_of_copies(plan, self._role(target)[2])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.bytes.closing.close()

    def blocks(self, *, by_columns: bool = False) -> Iterator[Block | BadRow]:
        """All rows in order. `by_columns` allows blocks that hold no dicts, which are quicker."""
        blocks = self._blocks(by_columns)
        return contests.by_query(self.name, blocks) if self.plan.named(kinds.QUERY) else blocks

    def _blocks(self, by_columns: bool) -> Iterator[Block | BadRow]:
        rows, unlabelled, next_look = 0, 0, _FIRST_LOOK
        for part in self.table.parts(self._column_readers() if by_columns else None):
            for block in [part] if isinstance(part, Block) else self._gather(part):
                if self.plan.with_target and isinstance(block, Block) and None in block.y:
                    unlabelled += block.y.count(None)
                    if not (labelled := [e for e in block.examples() if e.y is not None]):
                        continue
                    block = Block.of(labelled)
                # Doubts are looked for at each doubling of the rows.
                if (rows := rows + (len(block.y) if isinstance(block, Block) else 0)) >= next_look:
                    next_look, self.checks = 2 * rows, [c for c in self.checks if not c()]
                yield block
        self.checks = [check for check in self.checks if not check()]
        if self.plan.is_new and self._target is not None and rows >= _FEWEST_LABELS:
            doubts.warn_of_one_value(self._target, self._labels, self.plan)
        if unlabelled:
            mark = self._cells.lost_label
            template = "{}: rows with no label are left out: {} of {}"
            template += "; if {} is a label, pass {--unknown:''}" * bool(mark)
            warn(template, self.name, f"{unlabelled:,}", f"{rows + unlabelled:,}", shown(mark))

    def _gather(self, rows: Iterable[Any]) -> Iterator[Block | BadRow]:
        examples: list[Any] = []
        table, start = self.table, self.table.repeated
        try:
            for row in rows:
                example: Any = row if isinstance(row, BadRow) else self._example(*row)
                is_bad = isinstance(example, BadRow)
                is_full = len(examples) == BLOCK_ROWS or table.repeated - start > LONGEST_LINE
                if examples and (is_bad or is_full):
                    yield Block.of(examples)
                    examples, start = [], table.repeated
                if is_bad:
                    yield example
                else:
                    examples.append(example)
        except FileError:
            yield from [Block.of(examples)] if examples else []
            raise
        if examples:
            yield Block.of(examples)

    def _example(self, line: int, cells: dict[Any, Any]) -> Example | BadRow:
        x: Any = {}
        y: Any = {} if self._tags or self._ranks else None
        roles, name, weight = self._roles, None, cells.pop(WEIGHT, 1.0)
        row_name, kept, time = cells.pop(NAME, None), None, 0.0
        if self.kept:
            named = cells if row_name is None else cells | {NAME_COLUMN: row_name}
            kept = {name: named.get(name) for name in self.kept}
        try:
            if self.plan.nested:
                name = self.plan.nested.name
                self.plan.nested.gather(cells)
            for name, cell in cells.items():
                feature, kind, read = roles[name]
                if kind is None:
                    x[feature] = read(cell)
                elif kind in kinds.ONE_PER_LABEL:
                    if (value := read(cell)) is not False:
                        y[feature] = value
                elif kind in kinds.TARGETS:
                    y = read(cell)
            if y is None and (name := self._target) is not None and name not in cells:
                _, kind, read = roles[name]
                is_left_out = kind == kinds.TAG_LIST and self.table.is_open
                y = read([] if is_left_out else "0" if self.table.omits_zeros else None)
            if self._keys:
                keys = [self._cells.key(cells.get(name := key)) for key in self._keys]
                x = contests.contest_of(keys, x)
                if result := self.plan.result:
                    name = result.names[0]
                    y = result.score([*map(cells.get, result.names)], keys)
            if self.clock:
                name = self.clock.name
                time = self.clock.read(cells, self._cells)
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
        return Example(line, x, y, weight, time)

    def _role(self, name: Any) -> tuple[Hashable, str | None, Callable[[Any], Any]]:
        """A column's name in the examples, its kind unless it is a feature, and its reader."""
        plan, cells = self.plan, self._cells
        self.table.check_name(name)
        if isinstance(name, str) and name not in plan.kinds:
            # A key that the sample lacked may be a column in another letter case.
            name = self._by_folded.get(folded(name), name)
        if (kind := plan.kinds.get(name)) is None:
            return name, None, cells.any_value
        readers: dict[str, Callable[[Any], Any]] = {
            kinds.NUMBER: cells.number,
            kinds.VECTOR: cells.vector,
            kinds.SPARSE: cells.sparse_vector,
            kinds.TEXT: cells.text,
            kinds.TIME: functools.partial(cells.time, plan.formats.dates.get(name)),
            kinds.LIST: cells.listed,
            kinds.CLASS: cells.label,
            kinds.GRADE: cells.grade,
            kinds.RANK: functools.partial(cells.rank, self.columns.zero_is_unranked),
            kinds.RANKING: cells.ranking,
            kinds.TAG: cells.relevance,
            kinds.TAG_LIST: cells.tags,
            kinds.MULTI_HOT: functools.partial(cells.multi_hot, self.columns.tag_count),
        }
        if name in plan.formats.percentages:
            readers[kind] = functools.partial(cells.percentage, plan.formats.amounts[name])
        elif name in plan.formats.amounts:
            readers[kind] = functools.partial(cells.number, amounts=plan.formats.amounts[name])
        elif kind == kinds.CATEGORY:
            readers[kind] = cells.category_reader(self.categories[name])
        role = None if kind in kinds.FEATURES else kinds.IGNORED if kind == kinds.WINNER else kind
        return plan.names.get(name, name), role, readers.get(kind, cells.any_value)

    def _column_readers(self) -> ColumnReaders | None:
        plan, is_open = self.plan, self.table.is_open
        is_formatted = plan.formats.notation.groups or plan.formats.percentages
        has_lists = plan.nested or plan.named(kinds.VECTOR, kinds.SPARSE, kinds.LIST)
        needs_rows = self.kept or self.clock or self._tags or self._ranks or self._keys
        if is_formatted or has_lists or needs_rows:
            return None
        numbers = {n: plan.names.get(n, n) for n in plan.named(kinds.NUMBER)}
        others = [kind for kind in plan.kinds.values() if kind != kinds.NUMBER]
        if is_open and others not in ([], [kinds.CLASS], [kinds.IGNORED]):
            return None
        strings: dict[Any, Any] = {
            n: (plan.names.get(n, n), functools.partial(map, self._role(n)[2]))
            for n in plan.named(kinds.CATEGORY, kinds.TEXT, kinds.TIME)
        }
        strings |= {n: (strings[n][0], self._cells.texts) for n in plan.named(kinds.TEXT)}
        read_target = self._role(self._target)[2]
        unknown, decimal = self.columns.missing, plan.formats.notation.decimal
        return ColumnReaders(numbers, strings, self._target, read_target, unknown, decimal)
