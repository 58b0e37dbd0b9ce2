"""Thousands of tags, on synthetic streams."""

from __future__ import annotations

import functools
import itertools
import time
import tracemalloc
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.data import datasets
from benchmarks.harness.report import figure, publish, score, table
from benchmarks.harness.scores import as_matrix, micro_f1
from benchmarks.harness.timing import timed
from benchmarks.sections.tagging import vowpal_tagger
from lpc_stream import PairwiseMultiLabelClassifier, learners

# Its vote takes so long that it predicts only one example in so many.
_DUAL_SAMPLING = 20
# As many as the dense form holds with 30,000 tags.
_DENSE_WORDS = 1700


def _examples(X: Any, Y: Any) -> Iterator[tuple[dict[int, float], list[int]]]:
    words, tags = (np.split(each.indices, each.indptr[1:-1]) for each in (X, Y))
    return ((dict.fromkeys(x.tolist(), 1.0), y.tolist()) for x, y in zip(words, tags, strict=True))


def _validate(model: Any, X: Any, Y: Any) -> tuple[Any, float]:
    """The chosen tags, and the milliseconds that the model takes for an example."""
    model.precompile()
    chosen, seconds = [], 0.0
    for x, y in _examples(X, Y):
        start = time.perf_counter()
        chosen.append(model.predict_tags_one(x))
        model.learn_one(x, y)
        seconds += time.perf_counter() - start
    tags, starts = list(itertools.chain(*chosen)), np.cumsum([0, *map(len, chosen)])
    matrix = sparse.csr_matrix((np.ones(len(tags), bool), tags, starts), Y.shape)
    return matrix, 1e3 * seconds / len(chosen)


def _f1(chosen: Any, Y: Any) -> str:
    return score(2 * chosen.multiply(Y).sum() / (chosen.sum() + Y.sum()))


def _peak(new: Callable[[], Any], X: Any, Y: Any) -> str:
    """In a run of its own, as tracing slows Python down."""
    model, examples = new(), _examples(X, Y)
    tracemalloc.start()
    for x, y in examples:
        model.learn_one(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return figure(peak / 2**20)


def measure_extreme() -> None:
    new, rows = functools.partial(PairwiseMultiLabelClassifier, max_labels=30_000), []

    def add(name: str, model: Any, X: Any, Y: Any, peak: str = "") -> None:
        (chosen, milliseconds), counts = _validate(model, X, Y), Y.getnnz(axis=0)
        rare = counts <= np.median(counts)
        scores = _f1(chosen, Y), _f1(chosen[:, rare], Y[:, rare])
        rows.append([name, f"{Y.shape[1]:,}", *scores, figure(milliseconds), peak])

    for tags in (3000, 30_000):
        X, Y = datasets.extreme(tags=tags)
        add("default", new(), X, Y, _peak(new, X, Y))
    commonest = np.argsort(-X.getnnz(axis=0))[:_DENSE_WORDS]
    add("dense", new(learners.NeutralAROW()), X[:, commonest], Y)
    header = ["form", "tags", "micro-F1", "on the rarer half", "ms an example", "peak, MiB"]
    publish("extreme", table(header, rows))


def _dual_row(X: Any, Y: Any) -> list[str]:
    """It learns every example, and predicts a sample of them."""
    learner, asked, learning = learners.DualPerceptron(), [], 0.0
    model = PairwiseMultiLabelClassifier(learner, threshold="neutral", max_memory=2 << 30)
    model.precompile()
    for row, (x, y) in enumerate(_examples(X, Y)):
        if row % _DUAL_SAMPLING == 0:
            asked.append(timed(functools.partial(model.predict_tags_one, x)))
        learning += timed(functools.partial(model.learn_one, x, y)).seconds / X.shape[0]
    truth = Y[::_DUAL_SAMPLING].toarray()
    f1 = micro_f1(as_matrix((run.predictions for run in asked), truth), truth)
    milliseconds = 1e3 * (learning + np.mean([run.seconds for run in asked]))
    return ['`DualPerceptron()`, "neutral"', score(f1), figure(milliseconds)]


def measure_many_tags() -> None:
    stream = datasets.like_eur_lex()
    X, Y = stream.X, sparse.csr_matrix(stream.y)
    chosen, milliseconds = _validate(PairwiseMultiLabelClassifier(), X, Y)
    rows = [["default", _f1(chosen, Y), figure(milliseconds)]]
    run = vowpal_tagger(stream).run("--loss_function squared --learning_rate 2")
    f1 = micro_f1(as_matrix(run.predictions, stream.y), stream.y)
    rows.append(["VW", score(f1), figure(run.microseconds / 1e3)])
    rows.append(_dual_row(X, Y))
    publish("many tags", table(["model", "micro-F1", "ms an example"], rows))
