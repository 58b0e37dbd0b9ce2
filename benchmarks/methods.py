"""The kernel perceptron, forgetting, and the other members of the pairwise family."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from river import forest, linear_model

from benchmarks import datasets, ranking
from benchmarks.classification import accuracy, perceptrons, river_one_vs_one, tuned_vowpal
from benchmarks.datasets import Stream
from benchmarks.probabilities import softmax
from benchmarks.report import PAGE, figure, publish, ratio, score, table
from benchmarks.timing import SLOW_PEER_EXAMPLES, Run, progressive, race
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


def _delayed(model: Any, xs: list[Any], ys: list[Any], delay: int) -> float:
    hits = 0
    for index, (x, y) in enumerate(zip(xs, ys, strict=True)):
        hits += model.predict_one(x) == y
        if index >= delay:
            model.learn_one(xs[index - delay], ys[index - delay])
    return hits / len(ys)


def measure_drift() -> None:
    streams = {name: datasets.drift(name) for name in datasets.DRIFT}
    streams["letter"] = datasets.classification("letter")
    auto, arf = learners.AROW(forgetting="auto"), functools.partial(forest.ARFClassifier, seed=0)
    rows = [[n, *_beside(lambda: PairwiseClassifier(auto), arf, s)] for n, s in streams.items()]
    publish("drift", table(["set", "accuracy", "ARF's", "µs", "ARF's", "speed"], rows))

    tried = [learners.AROW(), learners.AROW(forgetting=0.001), auto]
    tried += [learners.KernelPerceptron(), learners.KernelPerceptron(forgetting="auto")]
    tried += [learners.Blend(), learners.Blend([learners.AROW(), learners.Forest()])]
    rows = []
    for name in datasets.DRIFT:
        xs, ys = streams[name].dicts(), streams[name].y.tolist()
        for delay in DELAYS:
            repeats = np.sum(np.equal(ys[delay + 1 :], ys[: -delay - 1])) / len(ys)
            scores = [
                repeats,
                _delayed(arf(), xs, ys, delay),
                *(_delayed(PairwiseClassifier(each), xs, ys, delay) for each in tried),
            ]
            rows.append([name, delay, *map(score, scores)])
    header = ["set", "delay", "last label", "ARF", "AROW", "0.001", '"auto"', "kernel"]
    publish("delays", table([*header, 'kernel, "auto"', "`Blend()`", "AROW and a forest"], rows))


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


def draw_overview() -> None:
    """The README's picture."""
    stream, vowpal = datasets.classification("letter"), tuned_vowpal("letter")
    xs, ys = stream.dicts(), stream.y.tolist()
    ours = {"default": PairwiseClassifier, "KernelPerceptron": kernel, "Perceptron": perceptrons}
    peers = {
        "River one-vs-one": river_one_vs_one,
        "River softmax": lambda: softmax(0.1),
        "River AMF": lambda: forest.AMFClassifier(seed=0),
    }

    def run(new: Callable[[], Any], rows: int | None) -> Run:
        return progressive(new(), xs[:rows], ys)

    contenders = {name: functools.partial(run, new, None) for name, new in ours.items()}
    contenders |= {
        name: functools.partial(run, new, SLOW_PEER_EXAMPLES) for name, new in peers.items()
    }
    runs = race({**contenders, "Vowpal Wabbit": vowpal.run}, rounds=3)
    axes = Figure(figsize=(6.4, 3.4), layout="constrained").subplots()
    for name, timing in runs.items():
        predictions = (run(peers[name], None) if name in peers else timing).predictions
        point = timing.microseconds, accuracy(predictions, stream.y + (name == "Vowpal Wabbit"))
        colour = "tab:blue" if name in ours else "dimgrey"
        axes.scatter(*point, color=colour)
        label = f"lpc-stream, {name}" if name in ours else name
        axes.annotate(
            label,
            point,
            (0, -13 if name == "River softmax" else 6),
            textcoords="offset points",
            ha="center",
            color=colour,
            size=9,
        )
    axes.set(xscale="log", xlabel="µs to predict and learn an example", ylabel="accuracy on letter")
    axes.margins(0.22, 0.17)
    axes.figure.savefig(PAGE.with_name("letter.png"), dpi=110)
