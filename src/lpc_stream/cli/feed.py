"""Taking a file's blocks to a command: read ahead, with bad rows, progress and a check of order."""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import functools
import queue
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from lpc_stream.cli.checks import OrderWatch, SkippedRows
from lpc_stream.encoding.batch.batch import Batch
from lpc_stream.engine.warnings import AbsenceWarning
from lpc_stream.estimators.contents import Contents
from lpc_stream.files.cells.spellings import Spellings
from lpc_stream.files.errors import WARN, BadRow, shown, warn
from lpc_stream.files.options import Options
from lpc_stream.files.schema.kinds import CLASS
from lpc_stream.files.schema.selectors import listing
from lpc_stream.files.source import BLOCK_ROWS, Source, Vocabulary
from lpc_stream.files.table import Block

_WAKE_SECONDS = 0.1
_END = object()


def open_source(
    flags: argparse.Namespace,
    only_answers: bool = False,
    vocabulary: Vocabulary | None = None,
    **others: Any,
) -> Source:
    """With `only_answers`, it warns if most of a column's categories are new to the model."""
    names = {field.name for field in dataclasses.fields(Options)}
    options = Options(**{name: value for name, value in vars(flags).items() if name in names})
    source = Source(flags.file, options, vocabulary=vocabulary, **others)
    if source.table.omits_zeros:
        flags.warnings.muted = (AbsenceWarning,)
    if only_answers and vocabulary:
        for name, categories in source.categories.items():
            confirm = functools.partial(vocabulary.confirm, source.plan.names.get(name, name))
            source.checks.append(functools.partial(_warns_of_new, name, categories, confirm))
    return source


def _warns_of_new(name: Any, categories: Spellings, confirm: Callable[..., Any]) -> bool:
    met = list(dict.fromkeys(map(str, categories.met.values())))
    known = dict.fromkeys([*categories.known, *confirm(met)])
    new = [value for value in met if value not in known]
    if is_new := bool(known) and 2 * len(new) > len(met):
        template = "most categories in column {} are new to the model, and so count for nothing: {}"
        warn(template + "; it knows {}", shown(name), listing(new), listing(known))
    return is_new


class Feed:
    """Iterates over blocks, while a thread reads the next ones.

    model
        One that will take whole blocks. The thread then also encodes them for it.
    on_idle
        Is called now and then while input is awaited. It may raise, to stop.
    on_skip
        Is called for each row that is skipped, in its turn.
    """

    def __init__(
        self,
        source: Source,
        flags: argparse.Namespace,
        *,
        by_columns: bool = True,
        model: Any = None,
        checks_order: bool = False,
        on_idle: Callable[[], None] = lambda: None,
        on_skip: Callable[[BadRow], None] = lambda _fault: None,
    ) -> None:
        has_classes = flags.command != "predict" and bool(source.columns.named(CLASS))
        self.skipped = SkippedRows(source.name, has_classes and flags.skip_bad_rows)
        self._order = OrderWatch(source.name, checks_order)
        self._source, self._flags = source, flags
        self._on_idle, self._on_skip = on_idle, on_skip
        self._seed = getattr(flags, "shuffle", None)
        self._from_line = getattr(flags, "from_line", 0)
        self._contents = Contents(model) if model is not None and self._seed is None else None
        self._ready: queue.Queue[Any] = queue.Queue(2)
        self._is_closed = False
        parts = source.blocks(by_columns=by_columns and self._seed is None)
        self._reader = threading.Thread(target=self._read, args=[parts], daemon=True)
        self._bar: Any = None

    def __enter__(self) -> Self:
        # Answers on the same terminal would break up the bar.
        if sys.stderr.isatty() and not (self._flags.command == "predict" and sys.stdout.isatty()):
            from tqdm import tqdm

            size = self._source.bytes.size if self._source.table.reads_in_order else None
            unit = "B" if size else " rows"
            self._bar = tqdm(total=size, unit=unit, unit_scale=True, leave=False, delay=0.5)
        self._reader.start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self._is_closed = True
        with contextlib.suppress(queue.Empty):
            while True:
                self._ready.get_nowait()
        # It may be waiting on a pipe for ever.
        self._reader.join(5 if self._source.bytes.size else 2 * _WAKE_SECONDS)
        if self._bar is not None:
            self._bar.close()
        self.skipped.report()

    def __iter__(self) -> Iterator[Block]:
        for block in self._in_order() if self._seed is None else self._shuffled():
            self._order.see(block.y)
            yield block
        self.skipped.check()
        self._order.check()

    def _shuffled(self) -> Iterator[Block]:
        examples = [example for block in self._in_order() for example in block.examples()]
        order = np.random.default_rng(self._seed).permutation(len(examples)).tolist()
        for start in range(0, len(order), BLOCK_ROWS):
            yield Block.of([examples[row] for row in order[start : start + BLOCK_ROWS]])

    def attempt(self, action: Callable[[Block], None], block: Block) -> None:
        """Act on a block. A model refuses one as a whole, so then find the rows at fault."""
        try:
            action(block)
        except (TypeError, ValueError):
            for example in block.examples():
                try:
                    action(Block.of([example]))
                except (TypeError, ValueError) as error:
                    self.blame(error, example.line, example.y)

    def blame(self, error: Exception, line: int, y: Any) -> None:
        """A model has refused this line's example."""
        fault = BadRow(self._source.name, line, getattr(error, "cause", error))
        if self._source.kept:
            fault.kept = y
        elif y is not None:
            fault.label = str(y)
        self._refuse(fault, was_seen=True)

    def _refuse(self, fault: BadRow, was_seen: bool = False) -> None:
        if not self._flags.skip_bad_rows:
            raise fault from None
        self.skipped.skip(fault, was_seen)
        self._on_skip(fault)

    def _in_order(self) -> Iterator[Block]:
        while (part := self._next_part()) is not _END:
            if isinstance(part, BadRow):
                if (part.line or 0) >= self._from_line:
                    self._refuse(part)
            elif isinstance(part, Warning):
                self._flags.warnings.show(part)
            elif isinstance(part, BaseException):
                raise part
            else:
                self.skipped.see(part.y)
                if part.lines[0] >= self._from_line:
                    yield part
                elif part.lines[-1] >= self._from_line:
                    yield Block.of([e for e in part.examples() if e.line >= self._from_line])
                if (bar := self._bar) is not None:
                    done = self._source.bytes.stored.tell() if bar.total else bar.n + len(part.y)
                    bar.update(done - bar.n)

    def _next_part(self) -> Any:
        while True:
            try:
                return self._ready.get(timeout=_WAKE_SECONDS)
            except queue.Empty:
                self._on_idle()

    def _read(self, parts: Iterator[Block | BadRow]) -> None:
        WARN.set(lambda warning: None if self._is_closed else self._ready.put(warning))
        try:
            for part in parts:
                self._ready.put(self._encoded(part) if isinstance(part, Block) else part)
                if self._is_closed:
                    return
        except BaseException as error:
            self._ready.put(error)
        else:
            self._ready.put(_END)

    def _encoded(self, block: Block) -> Block:
        if self._contents and not isinstance(block.X, Batch):
            # The model will raise the same error when it gets this block.
            with contextlib.suppress(TypeError, ValueError):
                return block._replace(batch=self._contents.read_ahead(block.X))
        return block
