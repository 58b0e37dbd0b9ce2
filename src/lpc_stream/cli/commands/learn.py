"""`lpc-stream learn`: create a model or go on with it, and keep it safe."""

from __future__ import annotations

import argparse
import contextlib
import os
import signal
import threading
import time
from collections.abc import Iterator
from typing import Any

import filelock

from lpc_stream.cli import models, output
from lpc_stream.cli.feed import Feed, open_source
from lpc_stream.cli.tasks import task_of
from lpc_stream.estimators.contents import Contents
from lpc_stream.files.errors import BadRow, FileError
from lpc_stream.files.source import Source
from lpc_stream.files.table import Block
from lpc_stream.messages import format_message
from lpc_stream.persistence import save
from lpc_stream.persistence.atomic import remove_drafts


class _Stopped(Exception):
    """A signal has asked for the end."""


def run(flags: argparse.Namespace) -> int:
    output.check_folder(flags.model)
    target = flags.model.resolve()
    lock = target.with_name(f".{target.name[:200]}.lock")
    try:
        # The system holds the lock, so it ends with the process. A leftover file does no harm.
        with filelock.FileLock(lock, blocking=False):
            try:
                return _learn_into_file(flags)
            finally:
                # Before 3.29.5 filelock removed the file again, which by then may be another run's.
                with contextlib.suppress(OSError):
                    lock.unlink()
    except filelock.Timeout:
        raise ValueError(
            f"{flags.model} is being trained by another learn; wait for that to end"
        ) from None


def _learn_into_file(flags: argparse.Namespace) -> int:
    if flags.passes > 1 and (flags.file == "-" or _is_pipe(flags.file)):
        raise ValueError(
            "--passes reads the input again, which a pipe cannot be; save it to a file"
        )
    model, source = models.open_with_source(flags, flags.model if flags.model.exists() else None)
    with source:
        Contents(model).check_can_learn()
        models.remember_columns(model, source.columns)
        output.print_reading(source, task_of(model, source.columns).name)
        remove_drafts(flags.model)
        return _TrainingRun(model, source, flags).run()


def _is_pipe(path: str) -> bool:
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


class _TrainingRun:
    def __init__(self, model: Any, source: Source, flags: argparse.Namespace) -> None:
        self._model, self._source, self._flags = model, source, flags
        self._task = task_of(model, source.columns)
        self._examples = self._saved_examples = 0
        self._saved_at = time.monotonic()
        self._next_line = flags.from_line
        self._signal = 0
        self._passes_left = flags.passes

    def run(self) -> int:
        with self._catching_signals():
            try:
                self._learn_all()
            except FileError as error:
                self._save()
                if is_row := isinstance(error, BadRow):
                    self._next_line = error.line
                cause = format_message("{}. {}", error.cause, self._advice(is_row))
                raise FileError(error.path, error.line, cause) from None
            except _Stopped:
                self._save()
                output.say("stopped", self._advice())
                return 128 + self._signal
            self._save()
        if not self._examples and not self._flags.from_line:
            raise FileError(self._source.name, None, "there are no examples")
        model = self._model
        labels = {"labels": len(model.labels)} if hasattr(model, "labels") else {}
        facts = {"learner": model.chosen_learner, "examples": self._examples, **labels}
        output.print_fields(facts | {"model": self._flags.model})
        return 0

    def _learn_all(self) -> None:
        flags = argparse.Namespace(**vars(self._flags))
        self._pass_over(self._source, flags, self._task.has_classes)
        while self._passes_left > 1:
            self._passes_left, self._next_line, flags.from_line = self._passes_left - 1, 0, 0
            flags.shuffle = None if flags.shuffle is None else flags.shuffle + 1
            known = models.vocabulary_of(self._model)
            source = open_source(flags, learned=self._source.columns, vocabulary=known)
            with source, Contents(self._model).repeating():
                self._pass_over(source, flags, checks_order=False)

    def _pass_over(self, source: Source, flags: argparse.Namespace, checks_order: bool) -> None:
        model = self._model if self._task.learns_blocks else None
        feed = Feed(source, flags, model=model, checks_order=checks_order, on_idle=self._pause)
        with feed:
            for block in feed:
                feed.attempt(self._learn, block)
                self._pause()

    def _learn(self, block: Block) -> None:
        self._task.learn_many(self._model, block)
        self._examples += len(block.y)
        self._next_line = block.lines[-1] + 1

    def _pause(self) -> None:
        """Between two blocks, where it is safe to stop or to save."""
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

    def _advice(self, is_row: bool = False) -> str:
        state = f"{self._examples:,} examples were learned and saved in {self._flags.model}"
        if not self._examples:
            return "Nothing was learned" + "; --skip-bad-rows passes over such rows" * is_row
        if self._flags.shuffle is not None:
            return state
        passes = f" --passes {self._passes_left}" * (self._flags.passes > 1)
        condition = " once it is corrected, or with --skip-bad-rows too" * is_row
        return f"{state}; go on with --from-line {self._next_line}{passes}{condition}"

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
