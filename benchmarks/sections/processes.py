"""Threads and Dask workers, a long run, and the time to start."""

from __future__ import annotations

import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
from distributed import Client
from scipy import sparse

from benchmarks.data import datasets
from benchmarks.harness.report import figure, publish, ratio, score, table
from benchmarks.harness.timing import Run, race, timed
from lpc_stream import PairwiseClassifier, PairwiseMultiLabelClassifier, distributed, learners

_PARTITIONS = 5


def _seconds(job: Callable[[], Any]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def _measure(name: str, model: Any, X: Any, y: Any) -> list[str]:
    def partitioned(rows: int) -> list[Any]:
        size = -(-rows // _PARTITIONS)
        return [
            da.from_array(a[:rows], (size, -1)[: a.ndim], asarray=False, name=False) for a in (X, y)
        ]

    model.clone().learn_many(X[:1000], y[:1000], n_jobs=2)
    one, two = (_seconds(lambda n=n: model.clone().learn_many(X, y, n_jobs=n)) for n in (1, 2))
    with Client(
        n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0", host="127.0.0.1"
    ):
        distributed.learn(model, *partitioned(1000))
        workers = _seconds(lambda: distributed.learn(model, *partitioned(X.shape[0])))
    return [name, figure(one), figure(two), ratio(one / two), figure(workers), ratio(one / workers)]


def measure_parallel() -> None:
    rows = [
        _measure(
            "full AROW, 100 classes",
            PairwiseClassifier(learners.AROW("full")),
            *datasets.clusters(100, 250_000, 64, spread=0.25),
        ),
        _measure(
            "default tagger, 2,000 tags, embeddings",
            PairwiseMultiLabelClassifier(),
            *datasets.embeddings(60_000),
        ),
    ]
    X, Y = datasets.like_eur_lex(rows=50_000)
    name = "default tagger, 3,956 tags, words"
    rows.append(_measure(name, PairwiseMultiLabelClassifier(), X, sparse.csr_matrix(Y)))
    header = ["job", "one core, s", "two threads, s", "speed", "two workers, s", "speed"]
    publish("parallel", table(header, rows))


_MILLIONS, _BATCH = 10, 50_000
_COMMON_WORDS, _OWN_WORDS = 20_000, 20


def _batch(start: int, random: np.random.Generator) -> tuple[Any, Any]:
    """Three of the label's own words, five common ones, and one that is new in every fifth row."""
    rows = np.arange(start, start + _BATCH)
    y = random.integers(np.interp(rows, [0, 1e6, 1e6 * _MILLIONS], [2, 200, 221]).astype(int))
    own = _COMMON_WORDS + _OWN_WORDS * y[:, None] + random.integers(_OWN_WORDS, size=(_BATCH, 3))
    words = np.column_stack([own, random.zipf(1.3, (_BATCH, 5)) % _COMMON_WORDS, 10**5 + rows // 5])
    starts = np.arange(_BATCH + 1) * words.shape[1]
    return sparse.csr_array((np.ones(words.size), words.ravel(), starts)), y


def _mebibytes(field: str) -> float:
    """Linux only."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def _soak() -> list[list[Any]]:
    warnings.filterwarnings("ignore", ".*max_memory")
    random, model, rows = np.random.default_rng(0), PairwiseClassifier(), []
    model.clone().predict_learn_many(*_batch(0, random))
    before = _mebibytes("VmRSS")
    for million in range(_MILLIONS):
        seconds = hits = 0.0
        for start in range(million * 10**6, (million + 1) * 10**6, _BATCH):
            X, y = _batch(start, random)
            began = time.perf_counter()
            predictions = model.predict_learn_many(X, y)
            seconds += time.perf_counter() - began
            hits += np.sum(predictions == y)
        memory = [figure(_mebibytes(field) - before) for field in ("VmRSS", "VmHWM")]
        rows.append([million + 1, len(model.labels), score(hits / 1e6), figure(seconds), *memory])
    return rows[::3]


def measure_soak() -> None:
    # A process of its own, so that its memory is the model's.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        rows = pool.apply(_soak)
    publish(
        "soak", table(["million", "labels", "accuracy", "µs", "memory, MiB", "peak, MiB"], rows)
    )


_BASELINE = "import numba, river.linear_model"
_FIRST_PREDICTION = """
from lpc_stream import PairwiseClassifier
model = PairwiseClassifier()
model.learn_one({"a": 1.0}, "x")
model.learn_one({"a": 2.0}, "y")
model.predict_one({"a": 2.0})
"""
# A constructor, and two targets.
_TASKS = {
    "PairwiseClassifier(lpc_stream.learners.Blend())": "'x', 'y'",
    "PairwiseMultiLabelClassifier()": "{'x'}, {'y'}",
    "PairwiseLabelRanker()": "['x', 'y'], ['y', 'x']",
}


def _cold(model: str, targets: str) -> list[str]:
    script = (
        f"import lpc_stream, time; start = time.perf_counter(); model = lpc_stream.{model}\n"
        f"for y in {targets}: model.learn_one({{'a': 1.0}}, y)\n"
        "model.predict_one({'a': 1.0}); print(f'{time.perf_counter() - start:.1f}')"
    )
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        seconds = subprocess.check_output(
            [sys.executable, "-c", script], env=environment, text=True
        )
    return [f"`{'Blend()' if 'Blend' in model else model.partition('(')[0]}`", seconds.strip()]


def measure_startup() -> None:
    with tempfile.TemporaryDirectory() as cache:

        def run(script: str) -> Run:
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            command = [sys.executable, "-c", script]
            return timed(lambda: [subprocess.run(command, env=environment, check=True)])

        cold = run(_FIRST_PREDICTION)
        runs = race(
            {
                f"`{_BASELINE}`": lambda: run(_BASELINE),
                "first prediction, warm cache": lambda: run(_FIRST_PREDICTION),
            }
        )
    runs["first prediction, empty cache"] = cold
    baseline = runs[f"`{_BASELINE}`"].seconds
    rows = [[name, f"{r.seconds:.2f}", ratio(r.seconds / baseline)] for name, r in runs.items()]
    publish("startup", table(["script", "seconds", "relative"], rows))
    publish("compiling", table(["estimator", "seconds"], [_cold(*task) for task in _TASKS.items()]))
