"""The method as published, beside River's."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from river import linear_model, multiclass, preprocessing

from benchmarks.data import datasets
from benchmarks.harness.report import figure, peer_scores, publish, ratio, score, table
from benchmarks.harness.timing import SLOW_PEER_EXAMPLES, progressive, race
from benchmarks.peers.vowpal import Vowpal
from lpc_stream import PairwiseClassifier, learners

DENSE = ("letter", "pendigits", "segment", "satimage", "shuttle")


def river_one_vs_one() -> Any:
    return preprocessing.StandardScaler() | multiclass.OneVsOneClassifier(linear_model.Perceptron())


def perceptrons() -> PairwiseClassifier:
    return PairwiseClassifier(learners.Perceptron())


def accuracy(predictions: Sequence[Any], y: Any) -> float:
    return float(np.mean(np.array(predictions, object) == y))


@functools.cache
def tuned_vowpal(name: str) -> Vowpal:
    stream = datasets.classification(name)
    vowpal = Vowpal.of(stream, [str(y + 1) for y in stream.y], "--oaa", stream.y.max() + 1)
    vowpal.tune(lambda predictions: accuracy(predictions, stream.y + 1))
    return vowpal


def _published_row(name: str) -> list[str]:
    stream = datasets.classification(name)
    xs, ys = stream.dicts(), stream.y.tolist()
    contenders = {
        "ours": lambda: progressive(perceptrons(), xs, ys),
        "river": lambda: progressive(river_one_vs_one(), xs[:SLOW_PEER_EXAMPLES], ys),
    }
    ours, river = race(contenders, rounds=3).values()

    def rivers_score() -> list[str]:
        return [score(accuracy(progressive(river_one_vs_one(), xs, ys).predictions, stream.y))]

    theirs = peer_scores("published method", [name], slice(2, 3), rivers_score)
    times = ours.microseconds, river.microseconds
    scores = [score(accuracy(ours.predictions, stream.y)), *theirs]
    return [name, *scores, *map(figure, times), ratio(times[1] / times[0])]


def measure_published() -> None:
    header = ["set", "accuracy", "River's", "µs", "River's", "speed"]
    publish("published method", table(header, map(_published_row, DENSE)))
