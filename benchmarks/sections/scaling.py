"""How cost grows with the labels."""

from __future__ import annotations

import functools

from benchmarks.data import datasets
from benchmarks.data.datasets import Stream
from benchmarks.harness.report import figure, publish, table
from benchmarks.harness.timing import Run, progressive, race
from lpc_stream import PairwiseClassifier

_ROWS = 20_000


def _fresh_run(xs: list[dict[str, float]], ys: list[int]) -> Run:
    return progressive(PairwiseClassifier(), xs, ys)


def _costs(name: str, stream: Stream) -> list[object]:
    xs, ys = stream.dicts(), stream.y.tolist()
    run = race({name: functools.partial(_fresh_run, xs, ys)}, rounds=3)[name]
    model, counts = PairwiseClassifier(), []
    for index, (x, y) in enumerate(zip(xs, ys, strict=True)):
        if index % 20 == 0:
            counts.append(len(model.trace_one(x)))
        model.learn_one(x, y)
    structs = model._engine.model.state.structs()
    held = sum(values.nbytes for each in structs for values in each.tables().values())
    labels = len(model.labels)
    pairs, asked = labels * (labels - 1) // 2, sum(counts) / len(counts)
    row = [name, f"{labels:,}", model.chosen_learner.covariance, f"{pairs:,}", figure(asked)]
    return [*row, f"{asked / pairs:.1%}", figure(run.microseconds), figure(held / 2**20)]


def measure_scaling() -> None:
    rows = [_costs("letter", datasets.classification("letter"))]
    rows += [_costs("synthetic", datasets.clusters(labels, _ROWS)) for labels in (10, 100, 1000)]
    header = ["set", "labels", "covariance", "pairs", "asked", "share", "µs"]
    publish("labels", table([*header, "memory, MiB"], rows))
