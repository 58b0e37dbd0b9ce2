"""Two threads and two Dask workers against one core, on synthetic streams."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import dask.array as da
from distributed import Client
from scipy import sparse

from benchmarks import datasets
from benchmarks.report import figure, publish, ratio, table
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
            "default tagger, 2,000 tags, dense",
            PairwiseMultiLabelClassifier(),
            *datasets.embeddings(60_000),
        ),
    ]
    X, Y = datasets.like_eur_lex(rows=50_000)
    name = "default tagger, 3,956 tags, sparse"
    rows.append(_measure(name, PairwiseMultiLabelClassifier(), X, sparse.csr_matrix(Y)))
    header = ["job", "one core, s", "two threads, s", "speed", "two workers, s", "speed"]
    publish("parallel", table(header, rows))
