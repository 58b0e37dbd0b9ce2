"""How cost grows with the number of labels and the length of the stream."""

from __future__ import annotations

import functools
import tracemalloc

from benchmarks import datasets
from benchmarks.datasets import Stream
from benchmarks.report import figure, publish, ratio, table
from benchmarks.timing import Run, progressive, race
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
    header = ["set", "labels", "AROW chosen", "pairs", "asked", "share", "µs"]
    publish("labels", table([*header, "memory, MiB", "peak, MiB"], rows))

    stream = datasets.clusters(26, 10 * _ROWS)
    xs, ys = stream.dicts(), stream.y.tolist()
    lengths = (_ROWS, 10 * _ROWS)
    runs = race({f"{n:,}": functools.partial(_fresh_run, xs[:n], ys) for n in lengths})
    shortest = runs[f"{_ROWS:,}"].microseconds
    rows = [[n, figure(r.microseconds), ratio(r.microseconds / shortest)] for n, r in runs.items()]
    publish("length", table(["examples", "µs", "relative"], rows))
