"""Sharing a batch among threads: its rows to predict, and the pairs or tags to learn."""

from __future__ import annotations

import copy
import itertools
import numbers
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from lpc_stream.encoding.batch import Batch
from lpc_stream.encoding.encoder import Encoder
from lpc_stream.estimators.core import Core
from lpc_stream.estimators.model import Model
from lpc_stream.learners.base import LearnerState

# Fewer rows than this do not pay for starting threads.
FEWEST_ROWS = 64


def thread_count(core: Core, n_jobs: Any) -> int:
    if (
        isinstance(n_jobs, bool)
        or not isinstance(n_jobs, numbers.Integral)
        or not (n_jobs == -1 or int(n_jobs) > 0)
    ):
        raise ValueError(f"n_jobs is {n_jobs!r}; pass a number of threads, or -1 for one a core")
    if not core.model.state.is_compiled:
        return 1
    return (os.cpu_count() or 1) if n_jobs == -1 else int(n_jobs)


def in_threads(jobs: Sequence[Callable[[], Any]]) -> list[Any]:
    """The first job runs in this thread. Nothing returns or raises until all have ended."""
    if len(jobs) == 1:
        return [jobs[0]()]
    with ThreadPoolExecutor(len(jobs) - 1) as pool:
        others = [pool.submit(job) for job in jobs[1:]]
        return [jobs[0](), *(other.result() for other in others)]


def spans(rows: int, threads: int) -> list[tuple[int, int]]:
    count = max(min(threads, rows // FEWEST_ROWS), 1)
    return list(itertools.pairwise(rows * part // count for part in range(count + 1)))


def is_shardable(model: Model) -> bool:
    return model.state.is_shardable and not model.aggregator.reads_other_pairs


class Parts(NamedTuple):
    """What one thread's kernel writes to."""

    encoder: Encoder
    state: LearnerState
    aggregator: Any
    batch: Batch


def shard_parts(core: Core, batch: Batch, shards: int) -> list[Parts]:
    """Each thread reads and scales every row for itself, and trains its share of one set of tables.

    So all stop at the same row. The first has the model's own encoder; the others' are copies.
    """
    model, parts = core.model, []
    for shard in range(shards):
        state = model.state.twin()
        state.shard, state.shards, state.is_apart = shard, shards, False
        if shard == 0:
            parts.append(Parts(model.encoder, state, model.aggregator, batch))
            continue
        encoder, own_batch = model.encoder.twin(), batch.twin()
        encoder.scaler = model.encoder.scaler.twin_with_copies()
        own_batch.codes, own_batch.admitted = copy.copy(batch.codes), copy.copy(batch.admitted)
        parts.append(Parts(encoder, state, model.aggregator.twin_with_copies(), own_batch))
    return parts
