"""Sharing a batch among threads: its rows to predict, and the pairs or tags to learn."""

from __future__ import annotations

import copy
import functools
import itertools
import numbers
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, NamedTuple, Self

from lpc_stream.encoding.batch import Batch
from lpc_stream.encoding.encoder import Encoder
from lpc_stream.estimators.core import Core
from lpc_stream.estimators.model import Model
from lpc_stream.estimators.scratch import Scratch
from lpc_stream.learners.base import LearnerState

# Fewer rows than this do not pay for handing them to threads.
_FEWEST_ROWS = 64


class Threads:
    """The threads of one call. Use it in a `with`."""

    def __init__(self, core: Core, n_jobs: Any) -> None:
        if (
            isinstance(n_jobs, bool)
            or not isinstance(n_jobs, numbers.Integral)
            or not (n_jobs == -1 or int(n_jobs) > 0)
        ):
            raise ValueError(
                f"n_jobs is {n_jobs!r}; pass a number of threads, or -1 for one a core"
            )
        wanted = (os.cpu_count() or 1) if n_jobs == -1 else int(n_jobs)
        self.count = wanted if core.model.state.is_compiled else 1
        self._core = core
        self._pool = ThreadPoolExecutor(self.count - 1) if self.count > 1 else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        if self._pool:
            self._pool.shutdown()

    def run(self, jobs: Sequence[Callable[[], Any]]) -> list[Any]:
        """The first job runs in this thread. Nothing returns or raises until all have ended."""
        others = [self._pool.submit(job) for job in jobs[1:]] if self._pool else []
        try:
            return [jobs[0](), *(other.result() for other in others)]
        finally:
            wait(others)

    def row_spans(self, rows: int) -> list[tuple[int, int]]:
        count = max(min(self.count, rows // _FEWEST_ROWS), 1)
        return list(itertools.pairwise(rows * part // count for part in range(count + 1)))

    def should_shard(self, rows: int) -> bool:
        return self.count > 1 and rows >= _FEWEST_ROWS and is_shardable(self._core.model)

    def learn(self, parts: list[Parts], entries: int, run: Callable[[Parts, Scratch], int]) -> int:
        """Have each thread learn the same rows into its own shard."""

        def learn(own: Parts) -> int:
            return run(own, self._core.scratch(entries))

        return self.run([functools.partial(learn, own) for own in parts])[0]


def is_shardable(model: Model) -> bool:
    return model.state.is_shardable and not model.aggregator.reads_other_pairs


class Parts(NamedTuple):
    """What one thread's kernel writes to."""

    encoder: Encoder
    state: LearnerState
    aggregator: Any
    batch: Batch


def shard_parts(core: Core, batch: Batch, shards: int) -> list[Parts]:
    """Each thread reads and scales every row for itself, and trains its share of the tables.

    So all stop at the same row. The first has the model's own encoder; the others' are copies.
    """
    model, parts = core.model, []
    for shard in range(shards):
        state = model.state.twin()
        state.shard, state.shards = shard, shards
        if shard == 0:
            parts.append(Parts(model.encoder, state, model.aggregator, batch))
            continue
        encoder, own_batch = model.encoder.twin(), batch.twin()
        encoder.scaler = model.encoder.scaler.twin_with_copies()
        own_batch.codes, own_batch.admitted = copy.copy(batch.codes), copy.copy(batch.admitted)
        parts.append(Parts(encoder, state, model.aggregator.twin_with_copies(), own_batch))
    return parts
