"""A file's examples: its format's rows, read as its columns say."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, Self

from lpc_stream.files.arff import Arff
from lpc_stream.files.cells import CellReader
from lpc_stream.files.columns import Columns
from lpc_stream.files.delimited import Delimited
from lpc_stream.files.errors import BadRow, FileError, shown
from lpc_stream.files.jsonl import JsonLines
from lpc_stream.files.judging import (
    CATEGORY,
    CLASS,
    IGNORED,
    NUMBER,
    RANK,
    RANKING,
    TAG,
    TAG_LIST,
    TARGETS,
    TEXT,
)
from lpc_stream.files.libsvm import Libsvm, looks_like_libsvm
from lpc_stream.files.options import Options, Selectors
from lpc_stream.files.plan import Plan
from lpc_stream.files.selectors import folded, select
from lpc_stream.files.streams import Bytes
from lpc_stream.files.table import Block, Cells, RawRow, Shortcut, Table
from lpc_stream.files.text import SAMPLE_LINES, Text
from lpc_stream.preferences.targets import from_ranks

BLOCK_ROWS = 1024

_Reader = Callable[[Any], Any]


class Source:
    """An open file. A target of tags is `{tag: True or None}`, without the irrelevant ones.

    `labels` takes each name that a model knows to its present one. In place of a target, `y` may
    hold the cells to `keep`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        options: Options,
        *,
        learned: Columns | None = None,
        labels: Mapping[Hashable, Hashable] | None = None,
        with_target: bool = True,
        keep: Selectors = (),
    ) -> None:
        self.bytes = Bytes(path)
        self.name = self.bytes.name
        try:
            self.table = _open_table(self.bytes, options, learned)
            self._plan = plan = Plan(self.table, options, learned, with_target)
            self.kept = list(dict.fromkeys(select(self.table, "--keep", keep)))
        except ValueError as error:
            self.bytes.closing.close()
            if isinstance(error, FileError):
                raise
            raise FileError(self.name, None, error) from None
        self.columns = columns = plan.columns
        known = {str(name): label for name, label in (labels or {}).items()}
        known |= {str(grade): grade for grade in columns.order or ()}
        self._cells = CellReader(
            plan.notation, columns.unknown, columns.tag_separator, known, columns.order or ()
        )
        self._target = next(
            (n for n, k in plan.kinds.items() if k in (CLASS, TAG_LIST, RANKING)), None
        )
        self._has_tags, self._has_ranks = (kind in plan.kinds.values() for kind in (TAG, RANK))
        self._by_folded = {folded(name): name for name in plan.kinds if isinstance(name, str)}
        self._role_of = functools.lru_cache(1 << 17)(self._role)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.bytes.closing.close()

    def blocks(self, *, by_columns: bool = False) -> Iterator[Block | BadRow]:
        """All rows in order. `by_columns` allows blocks that hold no dicts, which are quicker."""
        for part in self.table.parts(self._shortcut() if by_columns else None):
            yield from [part] if isinstance(part, Block) else self._gather(part)

    def _gather(self, rows: Iterable[RawRow | BadRow]) -> Iterator[Block | BadRow]:
        examples: list[Any] = []
        try:
            for row in rows:
                example = row if isinstance(row, BadRow) else self._example(*row)
                is_bad = isinstance(example, BadRow)
                if examples and (is_bad or len(examples) == BLOCK_ROWS):
                    yield Block.of(examples)
                    examples = []
                if isinstance(example, BadRow):
                    yield example
                else:
                    examples.append(example)
        except FileError:
            yield from [Block.of(examples)] if examples else []
            raise
        if examples:
            yield Block.of(examples)

    def _example(self, line: int, cells: Cells) -> tuple[int, dict[Any, Any], Any] | BadRow:
        x: dict[Any, Any] = {}
        y: Any = {} if self._has_tags or self._has_ranks else None
        role_of, name = self._role_of, None
        try:
            for name, cell in cells.items():
                own_name, kind, read = role_of(name)
                if kind is None:
                    x[own_name] = read(cell)
                elif kind in (TAG, RANK):
                    if (value := read(cell)) is not False:
                        y[own_name] = value
                elif kind != IGNORED:
                    y = read(cell)
            if y is None and (name := self._target) is not None:
                y = role_of(name)[2]("0" if self.table.omits_zeros else None)
        except ValueError as error:
            fault = BadRow(self.name, line, f"column {shown(name)} {error}")
            fault.kept = {name: cells.get(name) for name in self.kept}
            return fault
        if self.kept:
            return line, x, {name: cells.get(name) for name in self.kept}
        return line, x, from_ranks(y) if self._has_ranks else y

    def _role(self, name: Any) -> tuple[Hashable, str | None, _Reader]:
        """A column's name in the examples, its kind unless it is a feature, and its reader."""
        plan, cells = self._plan, self._cells
        if isinstance(name, str) and name not in plan.kinds:
            # A key that the sample lacked may be a column in another letter case.
            name = self._by_folded.get(folded(name), name)
        kind = plan.kinds.get(name, "")
        readers: dict[str, _Reader] = {
            NUMBER: cells.number,
            CATEGORY: cells.category,
            TEXT: cells.text,
            CLASS: cells.label,
            RANK: cells.number,
            RANKING: cells.ranking,
            TAG: cells.relevance,
            TAG_LIST: cells.tags,
        }
        is_feature = kind not in (*TARGETS, IGNORED)
        return (
            plan.names.get(name, name),
            None if is_feature else kind,
            readers.get(kind, cells.any_value),
        )

    def _shortcut(self) -> Shortcut | None:
        plan, is_open = self._plan, self.table.is_open
        if plan.notation.groups or self._has_tags or self._has_ranks or self.kept:
            return None
        numbers = {n: plan.names.get(n, n) for n, kind in plan.kinds.items() if kind == NUMBER}
        others = [kind for kind in plan.kinds.values() if kind != NUMBER]
        if is_open and others not in ([], [CLASS], [IGNORED]):
            return None
        strings = {
            n: (plan.names.get(n, n), self._role(n)[2])
            for n, kind in plan.kinds.items()
            if kind in (CATEGORY, TEXT)
        }
        read_target = self._role(self._target)[2]
        unknown, decimal = self.columns.unknown, plan.notation.decimal
        return Shortcut(numbers, strings, self._target, read_target, unknown, decimal)


def _open_table(content: Bytes, options: Options, learned: Columns | None) -> Table:
    start, data = content.open()
    if options.format == "parquet" or (options.format is None and start.startswith(b"PAR1\x15")):
        from lpc_stream.files.parquet import Parquet

        return Parquet(content, data)
    text = Text(content, start, data, options.encoding, patient=learned is None)
    match options.format or ("csv" if options.delimiter else _judge_format(text)):
        case "arff":
            return Arff(text, content.path, options.xml)
        case "jsonl":
            return JsonLines(text)
        case "libsvm":
            return Libsvm(text)
    return Delimited(text, options, learned)


def _judge_format(text: Text) -> str:
    lines: list[str] = []
    for count in range(1, SAMPLE_LINES):
        sample = text.sample(count)
        lines = [line.strip() for _, line in sample.numbered()]
        lines = [line for line in lines if line and line[0] not in "%#"]
        if lines or sample.line_count < count:
            break
    if not lines:
        return "arff" if sample.text.lstrip().startswith("%") else "csv"
    if re.match(r"@(relation|attribute)\b", lines[0], re.IGNORECASE):
        return "arff"
    is_json = [bool(re.match(r'\{\s*("|\}|$)|\[\s*(\{|$)', line)) for line in lines]
    if is_json[0] or 2 * sum(is_json) > len(lines):
        return "jsonl"
    return "libsvm" if looks_like_libsvm(lines) else "csv"
