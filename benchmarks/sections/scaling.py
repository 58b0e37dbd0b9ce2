"""How cost grows with labels and rows, and how near a kernel is to the machine's limits."""

from __future__ import annotations

import functools
import tracemalloc

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.data import datasets
from benchmarks.data.datasets import Stream
from benchmarks.harness.report import figure, publish, ratio, table
from benchmarks.harness.timing import Run, progressive, race, timed
from lpc_stream import PairwiseClassifier

_ROWS = 20_000


def _fresh_run(xs: list[dict[str, float]], ys: list[int]) -> Run:
    return progressive(PairwiseClassifier(), xs, ys)


def _costs(name: str, stream: Stream) -> list[object]:
    xs, ys = stream.dicts(), stream.y.tolist()
    run = race({name: functools.partial(_fresh_run, xs, ys)}, rounds=3)[name]
    tracemalloc.start()
    model, counts = PairwiseClassifier(), []
    for index, (x, y) in enumerate(zip(xs, ys, strict=True)):
        if index % 20 == 0:
            counts.append(len(model.trace_one(x)))
        model.learn_one(x, y)
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    labels = len(model.labels)
    pairs, asked = labels * (labels - 1) // 2, sum(counts) / len(counts)
    row = [name, f"{labels:,}", model.chosen_learner.covariance, f"{pairs:,}", figure(asked)]
    memory = [figure(size / 2**20) for size in (held, peak)]
    return [*row, f"{asked / pairs:.1%}", figure(run.microseconds), *memory]


def measure_scaling() -> None:
    rows = [_costs("letter", datasets.classification("letter"))]
    rows += [_costs("synthetic", datasets.clusters(labels, _ROWS)) for labels in (10, 100, 1000)]
    header = ["set", "labels", "covariance", "pairs", "asked", "share", "µs"]
    publish("labels", table([*header, "memory, MiB", "peak, MiB"], rows))

    stream = datasets.clusters(26, 10 * _ROWS)
    xs, ys = stream.dicts(), stream.y.tolist()
    lengths = (_ROWS, 10 * _ROWS)
    runs = race({f"{n:,}": functools.partial(_fresh_run, xs[:n], ys) for n in lengths})
    shortest = runs[f"{_ROWS:,}"].microseconds
    rows = [[n, figure(r.microseconds), ratio(r.microseconds / shortest)] for n, r in runs.items()]
    publish("length", table(["examples", "µs", "relative"], rows))


_SIDE, _CACHED_BYTES, _REPEATS = 512, 1 << 18, 200


def _work() -> tuple[float, float]:
    """The arithmetic and the bytes of the weights and covariances that an example needs."""
    stream, model, margins, steps = datasets.classification("letter"), PairwiseClassifier(), [], []
    for index, (x, y) in enumerate(zip(stream.dicts(), stream.y.tolist(), strict=True)):
        if is_sampled := index % 50 == 49 and len(model.labels) == 26:
            margins.append(len(model.trace_one(x)) + 26)
            before = model._engine.model.state.dense_weights.copy()
        model.learn_one(x, y)
        if is_sampled:
            steps.append((model._engine.model.state.dense_weights != before).any(axis=1).sum())
    width = stream.X.shape[1] + 1
    vectors, matrices = np.mean(margins) * width, np.mean(steps) * width**2
    return 2 * vectors + 6 * matrices, 4 * (vectors + 3 * matrices)


def measure_limits() -> None:
    (X, y), (operations, traffic) = datasets.classification("letter"), _work()
    square, block = np.ones((_SIDE, _SIDE), np.float32), np.ones((2, _CACHED_BYTES), np.uint8)
    contenders = {
        "kernel": lambda: timed(functools.partial(PairwiseClassifier().predict_learn_many, X, y)),
        "product": lambda: timed(lambda: [square @ square]),
        "copy": lambda: timed(lambda: [np.copyto(*block) for _ in range(_REPEATS)]),
    }
    with threadpool_limits(1):
        kernel, product, copy = (run.microseconds for run in race(contenders, rounds=27).values())
    peaks = {"operations": 2 * _SIDE**3 / product, "bytes": 2 * _CACHED_BYTES / copy}
    rows = [
        [
            name,
            figure(work),
            figure(work / kernel / 1e3),
            figure(peak / 1e3),
            f"{work / kernel / peak:.0%}",
        ]
        for (name, peak), work in zip(peaks.items(), (operations, traffic), strict=True)
    ]
    publish(
        "limits", table(["", "for an example", "billions a second", "the machine's", "share"], rows)
    )
