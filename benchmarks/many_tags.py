"""Thousands of tags, on a synthetic stream with the shape of EUR-Lex."""

from __future__ import annotations

import time
import tracemalloc
from typing import Any

import numpy as np

from benchmarks import datasets
from benchmarks.datasets import Stream
from benchmarks.report import figure, publish, ratio, score, table
from benchmarks.tagging import as_matrix, micro_f1, vowpal_tagger
from benchmarks.timing import SLOW_PEER_EXAMPLES, race, timed
from lpc_stream import PairwiseMultiLabelClassifier, learners

_QUERIES = 20


def _validate(name: str, model: Any, xs: list[Any], Y: Any) -> list[str]:
    ys, chosen = [np.flatnonzero(y).tolist() for y in Y], []
    rehearsal = model.clone()
    for x, y in zip(xs[:300], ys, strict=False):
        rehearsal.predict_tags_one(x)
        rehearsal.learn_one(x, y)
    tracemalloc.start()
    start = time.perf_counter()
    for x, y in zip(xs, ys, strict=True):
        chosen.append(model.predict_tags_one(x))
        model.learn_one(x, y)
    milliseconds = 1e3 * (time.perf_counter() - start) / len(xs)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return [
        name,
        score(micro_f1(as_matrix(chosen, Y), Y)),
        figure(milliseconds),
        figure(peak / 2**20),
    ]


def measure_many_tags() -> None:
    stream = datasets.like_eur_lex()
    xs, (X, Y) = stream.dicts(), stream
    rows = [_validate("default", PairwiseMultiLabelClassifier(), xs, Y)]
    start = Stream(X[:SLOW_PEER_EXAMPLES], Y[:SLOW_PEER_EXAMPLES])
    rows.append(["VW", "", figure(vowpal_tagger(start).run().microseconds / 1e3), ""])
    dual = PairwiseMultiLabelClassifier(
        learners.DualPerceptron(), threshold="neutral", max_memory=2 << 30
    )
    rows.append(_validate("`DualPerceptron()`", dual, xs, Y))
    publish("many tags", table(["model", "micro-F1", "ms an example", "peak, MiB"], rows))

    exhaustive, state = dual.clone(), dual.__getstate__()
    state["arguments"]["search"] = "all"
    exhaustive.__setstate__(state)
    queries = datasets.like_eur_lex(rows=len(xs) + _QUERIES).dicts()[-_QUERIES:]
    runs = race(
        {
            "QWeighted": lambda: timed(lambda: list(map(dual.predict_tags_one, queries))),
            "every pair": lambda: timed(lambda: list(map(exhaustive.predict_tags_one, queries))),
        },
        rounds=2,
    )
    quick, slow = runs.values()
    if quick.predictions != slow.predictions:
        raise RuntimeError("QWeighted and asking every pair disagree")
    tags = len(dual.labels)
    asked = [np.mean([len(dual.trace_one(x)) for x in queries]), tags * (tags + 1) // 2]
    rows = [
        [name, figure(pairs), figure(run.microseconds / 1e3), ratio(slow.seconds / run.seconds)]
        for (name, run), pairs in zip(runs.items(), asked, strict=True)
    ]
    publish("dual search", table(["search", "pairs asked", "ms a prediction", "speed"], rows))
