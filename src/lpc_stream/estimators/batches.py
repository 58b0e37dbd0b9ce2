"""Passes over batches, for the tasks that have `Steps`."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.batch import Batch
from lpc_stream.encoding.containers import read_batch
from lpc_stream.encoding.targets import read_column, read_weights
from lpc_stream.estimators.core import Among, Core
from lpc_stream.estimators.kernels import Pass, score_batch, stream_batch
from lpc_stream.estimators.scratch import Scratch
from lpc_stream.estimators.streaming import Run, answer_batch, learn_batch
from lpc_stream.estimators.threads import Threads, shard_parts
from lpc_stream.preferences.target_batch import code_targets
from lpc_stream.preferences.targets import Target


def make_ready(core: Core, scratch: Scratch, scoring: bool = False) -> Scratch:
    model = core.model
    if model.aggregator.needs_relation(model.state, scoring):
        scratch.relation.reserve(model.state.labels)
    return scratch


def _runner(core: Core, kernel: Any, batch: Batch, job: Pass) -> Run:
    def run(scratch: Scratch, start: int, stop: int) -> int:
        model, scratch = core.model, make_ready(core, scratch, kernel is score_batch)
        return model.kernels[kernel](*model.parts, scratch, batch, job, start, stop)

    return run


def _sharding_runner(core: Core, batch: Batch, job: Pass, threads: Threads, entries: int) -> Run:
    run_alone = _runner(core, stream_batch, batch, job)

    def run(scratch: Scratch, start: int, stop: int) -> int:
        if not threads.should_shard(stop - start):
            return run_alone(scratch, start, stop)
        entry = core.model.kernels[stream_batch]
        return threads.learn(
            shard_parts(core, batch, threads.count),
            entries,
            lambda own, room: entry(*own[:3], room, own.batch, job, start, stop),
        )

    return run


def rank(
    core: Core, X: Any, among: Among, top: int | None, n_jobs: int = 1
) -> tuple[Array, list[Any]]:
    """Each row's `top` label indices, with −1 where there are too few; and the labels."""
    batch = read_batch(X, core.flattener)
    with core.lock:
        seats = core.seats(among)
        job = Pass(rankings=np.full((batch.rows, top or len(seats)), -1, np.int32))
        answer_batch(core, batch, seats, _runner(core, stream_batch, batch, job), n_jobs)
        return job.rankings, list(core.model.labels.names)


def score(
    core: Core, X: Any, among: Among, width: int | None = None, n_jobs: int = 1
) -> tuple[Array, list[Any]]:
    """Each row's first `width` numbers, or one for each seated label; and those labels."""
    batch = read_batch(X, core.flattener)
    with core.lock:
        seats = core.seats(among)
        job = Pass(scores=np.zeros((batch.rows, width or len(seats))))
        answer_batch(core, batch, seats, _runner(core, score_batch, batch, job), n_jobs)
        return job.scores, core.model.labels.at(seats)


def _is_matrix(y: Any) -> bool:
    return isinstance(y, np.ndarray) and y.ndim == 2


def learn(
    core: Core,
    X: Any,
    y: Any,
    w: Any,
    read: Callable[[Any], Target],
    are_classes: bool,
    top: int | None,
    n_jobs: int = 1,
) -> tuple[Array, list[Any]]:
    """As `rank`, before each row is learned. With a `top` of 0 it only learns."""
    batch, model = read_batch(X, core.flattener), core.model
    targets, weights = (
        read_column("y", y.tolist() if _is_matrix(y) and not are_classes else y, batch.rows),
        read_weights(w, batch.rows),
    )

    def target_of(index: int) -> tuple[int, ...]:
        if (lacking := coded.needs[index] - model.state.labels) > 0:
            core.add_labels(list(itertools.islice(arriving, lacking)))
        return coded.code_of(index)

    with core.lock, Threads(core, n_jobs) as threads:
        coded = code_targets(targets, weights, model.labels, read, are_classes)
        arriving = iter(coded.new_labels)
        width = len(model.labels.names) + len(coded.new_labels) if top is None else top
        job = Pass(weights=weights, starts=coded.starts, codes=coded.codes, needs=coded.needs)
        job.rankings = np.full((batch.rows * (top != 0), width), -1, np.int32)
        longest = int(np.diff(coded.starts).max(initial=0))
        run = _sharding_runner(core, batch, job, threads, max(longest, batch.longest_row))
        learn_batch(core, batch, weights, coded.new_labels, run, target_of, longest)
        return job.rankings, list(model.labels.names)
