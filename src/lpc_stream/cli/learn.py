"""`lpc-stream learn`: create a model or go on with it, and keep it safe."""

from __future__ import annotations

import argparse
import contextlib
import signal
import threading
import time
from collections.abc import Iterator
from typing import Any

import filelock

from lpc_stream.cli import messages, models, report
from lpc_stream.cli.feed import Feed, open_source
from lpc_stream.cli.order import OrderWatch
from lpc_stream.cli.tasks import suits, task_of
from lpc_stream.files.errors import BadRow, FileError
from lpc_stream.files.source import Source
from lpc_stream.files.table import Block
from lpc_stream.persistence import save
from lpc_stream.persistence.atomic import remove_drafts


class _Stopped(Exception):
    """A signal has asked for the end."""


def run(flags: argparse.Namespace) -> int:
    if not flags.model.parent.is_dir():
        raise ValueError(f"{flags.model}: there is no folder {flags.model.parent}")
    target = flags.model.resolve()
    lock = target.with_name(f".{target.name[:200]}.lock")
    try:
        # The system holds the lock, so it ends with the process. The file alone stops no one.
        with filelock.FileLock(lock, blocking=False):
            try:
                return _learn_into_file(flags)
            finally:
                with contextlib.suppress(OSError):
                    lock.unlink()
    except filelock.Timeout:
        raise ValueError(
            f"{flags.model} is being trained by another learn; wait for that to end"
        ) from None


def _learn_into_file(flags: argparse.Namespace) -> int:
    model, known = None, {}
    if flags.model.exists():
        model, learned, _ = models.open_model(flags.model)
        models.check_agrees(flags, model)
        known = {"learned": learned, "labels": model.labels}
    with open_source(flags, **known) as source:
        model = model or models.build(flags, source.columns)
        if not suits(task := task_of(model), source.columns):
            cause = f"the target is for {source.columns.task}, but {flags.model} is for {task.name}"
            raise FileError(source.name, None, f"{cause}; pass --target or --tags")
        models.remember_columns(model, source.columns)
        report.print_reading(source, task.name)
        remove_drafts(flags.model)
        return _Lesson(model, source, flags).run()


class _Lesson:
    def __init__(self, model: Any, source: Source, flags: argparse.Namespace) -> None:
        self._model, self._source, self._flags = model, source, flags
        self._examples = self._saved_examples = 0
        self._saved_at = time.monotonic()
        self._next_line = flags.from_line
        self._signal = 0

    def run(self) -> int:
        with self._catching_signals():
            try:
                self._learn_all()
            except FileError as error:
                self._save()
                is_row = isinstance(error, BadRow)
                if is_row:
                    self._next_line = error.line
                advice = self._advice(" once it is corrected, or with --skip-bad-rows too" * is_row)
                raise FileError(error.path, error.line, f"{error.cause}. {advice}") from None
            except _Stopped:
                self._save()
                messages.say("stopped", self._advice(""))
                return 128 + self._signal
            self._save()
        if not self._examples and not self._flags.from_line:
            raise FileError(self._source.name, None, "there are no examples")
        model = self._model
        report.print_fields(
            {
                "learner": model.chosen_learner,
                "examples": self._examples,
                "labels": len(model.labels),
                "model": self._flags.model,
            }
        )
        return 0

    def _learn_all(self) -> None:
        watch = OrderWatch(self._source.name, task_of(self._model).has_classes)
        with Feed(self._source, self._flags, on_idle=self._pause) as feed:
            for block in feed:
                feed.attempt(self._learn, block)
                watch.see(block.y)
                self._pause()
        watch.judge()

    def _learn(self, block: Block) -> None:
        self._model.learn_many(block.X, block.y)
        self._examples += len(block.y)
        self._next_line = block.lines[-1] + 1

    def _pause(self) -> None:
        """The model is whole here, between two blocks."""
        if self._signal:
            raise _Stopped
        if time.monotonic() - self._saved_at >= self._flags.checkpoint:
            self._save()

    def _save(self) -> None:
        if self._examples > self._saved_examples:
            in_order = self._flags.shuffle is None
            self._model._place = (self._source.name, self._next_line if in_order else None)
            save(self._model, self._flags.model)
            self._saved_examples, self._saved_at = self._examples, time.monotonic()

    def _advice(self, condition: str) -> str:
        state = f"{self._examples:,} examples were learned and saved in {self._flags.model}"
        if not self._examples:
            return "Nothing was learned" + "; --skip-bad-rows passes over such rows" * bool(
                condition
            )
        if self._flags.shuffle is not None:
            return state
        return f"{state}; go on with --from-line {self._next_line}{condition}"

    @contextlib.contextmanager
    def _catching_signals(self) -> Iterator[None]:
        """An exception in the middle of a block would leave it half learned."""

        def note(number: int, _frame: Any) -> None:
            self._signal = number

        is_main = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
        before = {number: signal.signal(number, note) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
