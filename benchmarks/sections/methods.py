"""The kernel perceptron, forgetting, and the other members of the pairwise family."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from river import forest, linear_model

from benchmarks.data import datasets
from benchmarks.data.datasets import Stream
from benchmarks.harness.report import figure, peer_scores, publish, ratio, score, table
from benchmarks.harness.scores import delayed_accuracy
from benchmarks.harness.timing import SLOW_PEER_EXAMPLES, progressive, race
from benchmarks.sections import ranking
from benchmarks.sections.classification import accuracy
from lpc_stream import (
    CompetenceClassifier,
    OutputCodeClassifier,
    PairwiseClassifier,
    PairwiseLabelRanker,
    PlackettLuceClassifier,
    learners,
)

CURVED = ("letter", "pendigits", "satimage", "segment", "vowel", "shuttle", "dna")
DELAYS = (0, 50, 500)


def kernel(**settings: Any) -> PairwiseClassifier:
    return PairwiseClassifier(learners.KernelPerceptron(**settings))


def _beside(ours: Callable[[], Any], peer: Callable[[], Any], stream: Stream) -> list[str]:
    """Our accuracy, the peer's, both times and their ratio."""
    xs, ys = stream.dicts(), stream.y.tolist()
    own, theirs = race(
        {
            "ours": lambda: progressive(ours(), xs, ys),
            "peer": lambda: progressive(peer(), xs[:SLOW_PEER_EXAMPLES], ys),
        },
        rounds=3,
    ).values()
    scores = [
        f"{accuracy(run.predictions, stream.y):.4f}" for run in (own, progressive(peer(), xs, ys))
    ]
    times = own.microseconds, theirs.microseconds
    return [*scores, *map(figure, times), ratio(times[1] / times[0])]


def measure_kernel() -> None:
    amf = functools.partial(forest.AMFClassifier, seed=0)
    rows = [[name, *_beside(kernel, amf, datasets.classification(name))] for name in CURVED]
    publish("kernel", table(["set", "accuracy", "AMF's", "µs", "AMF's", "speed"], rows))
    rows = [
        [name, score(ranking.tau(PairwiseLabelRanker(learners.KernelPerceptron()), name))]
        for name in ("vowel", "pendigits")
    ]
    publish("kernel ranking", table(["set", "Kendall tau"], rows))


def _delayed(models: Iterable[Any], xs: list[Any], ys: list[Any], delay: int) -> list[str]:
    return [score(delayed_accuracy(model, xs, ys, delay)) for model in models]


def measure_drift() -> None:
    streams = {name: datasets.drift(name) for name in datasets.DRIFT}
    streams["letter"] = datasets.classification("letter")
    auto, arf = learners.AROW(forgetting="auto"), functools.partial(forest.ARFClassifier, seed=0)
    rows = [[n, *_beside(lambda: PairwiseClassifier(auto), arf, s)] for n, s in streams.items()]
    publish("drift", table(["set", "accuracy", "ARF's", "µs", "ARF's", "speed"], rows))

    tried = [None, learners.AROW(forgetting=0.001), auto]
    tried += [learners.KernelPerceptron(), learners.KernelPerceptron(forgetting="auto")]
    tried += [learners.Blend(), learners.Blend([learners.AdditiveLogistic(), learners.Forest()])]
    rows = []
    for name in datasets.DRIFT:
        xs, ys = streams[name].dicts(), streams[name].y.tolist()
        for delay in DELAYS:
            repeats = np.sum(np.equal(ys[delay + 1 :], ys[: -delay - 1])) / len(ys)
            peer = functools.partial(_delayed, [arf()], xs, ys, delay)
            theirs = peer_scores("delays", [name, delay], slice(3, 4), peer)
            ours = _delayed(map(PairwiseClassifier, tried), xs, ys, delay)
            rows.append([name, delay, score(repeats), *theirs, *ours])
    header = ["set", "delay", "last label", "ARF", "default", "0.001", '"auto"', "kernel"]
    publish("delays", table([*header, 'kernel, "auto"', "`Blend()`", "default and a forest"], rows))


FAMILY: dict[str, Callable[[], Any]] = {
    "the default": PairwiseClassifier,
    '`voting="weighted"`': lambda: PairwiseClassifier(voting="weighted"),
    '`voting="adaptive"`': lambda: PairwiseClassifier(voting="adaptive"),
    '`search="dag"`': lambda: PairwiseClassifier(search="dag"),
    "`Logistic()`": lambda: PairwiseClassifier(learners.Logistic()),
    "River's `LogisticRegression()` as learner": lambda: PairwiseClassifier(
        linear_model.LogisticRegression()
    ),
    "`PlackettLuceClassifier()`": PlackettLuceClassifier,
    '`OutputCodeClassifier("one-against-rest")`': lambda: OutputCodeClassifier("one-against-rest"),
    '`OutputCodeClassifier("random")`': lambda: OutputCodeClassifier("random"),
    "`CompetenceClassifier()`": CompetenceClassifier,
}


def measure_family() -> None:
    names, letter = (
        ("letter", "pendigits", "satimage", "segment", "vowel"),
        datasets.classification("letter"),
    )
    xs, ys = letter.dicts(), letter.y.tolist()
    runs = race(
        {name: lambda new=new: progressive(new(), xs, ys) for name, new in FAMILY.items()}, 2
    )
    rows = []
    for method, new in FAMILY.items():
        streams = map(datasets.classification, names)
        scores = [score(accuracy(new().predict_learn_many(X, y), y)) for X, y in streams]
        rows.append([method, *scores, figure(runs[method].microseconds)])
    publish("family", table(["method", *names, "µs on letter"], rows))
