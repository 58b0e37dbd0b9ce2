"""Sharing a batch among threads: its rows to predict, and the pairs or tags to learn."""

from __future__ import annotations

import itertools
import numbers
import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Self

from lpc_stream.engine.workspace import Workspace

# Fewer rows than this do not pay for handing them to threads.
FEWEST_ROWS = 64
# An interrupt is seen between two spans of rows, each of which takes about so long.
_SPAN_SECONDS, _FIRST_SPAN, _LONGEST_SPAN = 0.05, 16, 8192


class ChunkSize:
    """How many rows to give a kernel at a time."""

    def __init__(self, most: int = _LONGEST_SPAN) -> None:
        self.rows, self._most = min(_FIRST_SPAN, most), min(most, _LONGEST_SPAN)

    def run(self, kernel: Callable[[int, int], int], start: int, stop: int) -> tuple[int, int]:
        """Run one span. Gives the row that was reached, and where the span ends."""
        stop, began = min(start + self.rows, stop), time.perf_counter()
        reached = kernel(start, stop)
        seconds = time.perf_counter() - began
        if reached == start + self.rows or seconds > _SPAN_SECONDS:
            fitting = int((reached - start) * _SPAN_SECONDS / (seconds + 1e-9))
            self.rows = max(min(fitting, 8 * self.rows, self._most), 1)
        return reached, stop


class Threads:
    """The threads of one call. Use it in a `with`."""

    def __init__(self, n_jobs: Any, is_possible: bool) -> None:
        if (
            isinstance(n_jobs, bool)
            or not isinstance(n_jobs, (int, numbers.Integral))
            or not (n_jobs == -1 or int(n_jobs) > 0)
        ):
            raise ValueError(
                f"n_jobs is {n_jobs!r}; pass a number of threads, or -1 for one a core"
            )
        self.count = (usable_cores() if n_jobs == -1 else int(n_jobs)) if is_possible else 1
        self.is_ending = False
        self._pool = ThreadPoolExecutor(self.count - 1) if self.count > 1 else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.is_ending = True
        if self._pool:
            self._pool.shutdown()

    def run(self, jobs: Sequence[Callable[[], Any]]) -> list[Any]:
        """The first job runs in this thread."""
        if not self._pool:
            return [jobs[0]()]
        others: list[Future[Any]] = list(map(self._pool.submit, jobs[1:]))
        first = jobs[0]()
        wait(others)
        return [first, *(other.result() for other in others)]

    def row_spans(self, rows: int) -> list[tuple[int, int]]:
        count = max(min(self.count, rows // FEWEST_ROWS), 1)
        return list(itertools.pairwise(rows * part // count for part in range(count + 1)))


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class RunOnce:
    """A call of a kernel that must happen exactly once, whichever thread is interrupted."""

    def __init__(self, workspace: Workspace, run: Callable[[], int]) -> None:
        self._workspace, self._run = workspace, run
        self._claim: dict[None, int] = {}
        workspace.reached = -1

    def attempt(self) -> None:
        me = threading.get_ident()
        if self._claim.setdefault(None, me) == me and self._workspace.reached < 0:
            try:
                self._run()
            except BaseException:
                self._claim.clear()
                raise

    def finish(self) -> None:
        while self._workspace.reached < 0:
            self.attempt()
            time.sleep(1e-4)
