"""How far the kernel for letter is from what the machine can do."""

from __future__ import annotations

import functools

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import datasets
from benchmarks.report import figure, publish, table
from benchmarks.timing import race, timed
from lpc_stream import PairwiseClassifier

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
