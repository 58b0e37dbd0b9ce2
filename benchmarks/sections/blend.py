"""`Blend()` and `Forest()` beside the default, and what the default's shared parts give."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.data import datasets, raw, streams
from benchmarks.data.raw import Examples
from benchmarks.harness.report import figure, publish, score, table
from benchmarks.harness.timing import progressive, race
from benchmarks.sections import ranking, tagging
from benchmarks.sections.classification import accuracy
from lpc_stream import PairwiseClassifier, PairwiseLabelRanker, learners

LEARNERS = {"default": None, "`Forest()`": learners.Forest(), "`Blend()`": learners.Blend()}
CLASSIC = tuple(datasets.CLASSIFICATION)[:9]
RANKED = ("iris", "vowel", "housing", "pendigits", "calhousing", "authorship", "wisconsin")


def classic(name: str) -> Examples:
    return streams.as_examples(*datasets.classification(name))


def _accuracy(xs: Any, ys: Any, learner: Any) -> float:
    return np.mean(PairwiseClassifier(learner).predict_learn_many(xs, ys) == np.array(ys, object))


def _row(name: str, measure: Callable[[Any], float]) -> list[Any]:
    return [name, *map(measure, LEARNERS.values())]


def _suite(title: str, names: Any, read: Callable[[str], Examples]) -> list[Any]:
    scores = np.array([_row(n, functools.partial(_accuracy, *read(n)))[1:] for n in names])
    return [f"{title}: mean accuracy", *scores.mean(axis=0), (scores[:, 2] - scores[:, 0]).min()]


def _embedded() -> datasets.Stream:
    vectors = np.load(datasets.FOLDER / "text/banking77-minilm.npz")["train"].astype(np.float32)
    return datasets.shuffled(vectors, np.array(raw.text_in_order("banking77").ys, object))


def measure_embeddings() -> None:
    X, y = stream = _embedded()
    kinds = {"a dict of 384 numbers": stream.dicts(), "one vector": [{"text": row} for row in X]}
    contenders = {
        kind: lambda xs=xs: progressive(PairwiseClassifier(), xs, y) for kind, xs in kinds.items()
    }
    rows = [
        [kind, score(accuracy(run.predictions, y)), figure(run.microseconds)]
        for kind, run in race(contenders).items()
    ]
    publish("embeddings", table(["input", "accuracy", "µs"], rows))


def _few_examples(each: int, learner: Any, draws: int = 5) -> float:
    (X, y), truth, scores = _embedded(), np.array(streams.banking_test().ys, object), []
    asked = np.load(datasets.FOLDER / "text/banking77-minilm.npz")["test"].astype(np.float32)
    for draw in range(draws):
        model, order = PairwiseClassifier(learner), np.random.default_rng(draw).permutation(len(y))
        rows = order[np.sort([np.flatnonzero(y[order] == label)[:each] for label in set(y)], None)]
        model.learn_many(X[rows], y[rows])
        scores.append(np.mean(model.predict_many(asked) == truth))
    return np.mean(scores)


def measure_parts() -> None:
    games = raw.read_table("tables/connect-4.csv.gz").shuffled()
    cases = {f"all {len(games.ys):,} rows of connect-4": functools.partial(_accuracy, *games)}
    for each in (1, 5, 10):
        cases[f"banking77's embeddings, {each} of each class"] = functools.partial(
            _few_examples, each
        )
    rows = [
        [name, score(case(None)), score(case(learners.AROW("auto")))]
        for name, case in cases.items()
    ]
    publish("parts", table(["accuracy", "default", '`AROW("auto")`'], rows))


def measure_accuracy() -> None:
    rows = [_row("banking77's embeddings: accuracy", functools.partial(_accuracy, *_embedded()))]
    for name in ("yeast", "emotions"):
        X, Y = datasets.tagging(name)
        f1 = lambda learner, X=X, Y=Y: tagging.micro_f1(tagging.ours(X, Y, learner), Y)  # noqa: E731
        rows.append(_row(f"{name}: micro-F1", f1))
    for name in RANKED:
        tau = lambda learner, name=name: ranking.tau(PairwiseLabelRanker(learner), name)  # noqa: E731
        rows.append(_row(f"{name}: Kendall tau", tau))
    rows = [
        _suite("27 mixed tables", raw.table_names(), raw.table),
        _suite("nine numeric tables", CLASSIC, classic),
        _suite("nine drifting streams", raw.DRIFTING, raw.drifting),
        *([*row, row[3] - row[1]] for row in rows),
    ]
    rows = [[name, *map(score, scores), f"{least:+.3f}"] for name, *scores, least in rows]
    publish("blend", table(["sets", *LEARNERS, "least gain"], rows))
