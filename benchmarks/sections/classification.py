"""The classifier's accuracy, speed and probabilities, beside River and Vowpal Wabbit."""

from __future__ import annotations

import functools
import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np
from river import linear_model, multiclass, preprocessing

from benchmarks.data import datasets
from benchmarks.harness.report import figure, peer_scores, publish, ratio, score, table
from benchmarks.harness.timing import ROUNDS, SLOW_PEER_EXAMPLES, progressive, race, timed
from benchmarks.peers.vowpal import Vowpal
from lpc_stream import PairwiseClassifier, learners

DENSE = ("letter", "pendigits", "segment", "satimage", "shuttle")
TEXT = ("banking77", "clinc150", "sector")


def river_one_vs_one() -> Any:
    return preprocessing.StandardScaler() | multiclass.OneVsOneClassifier(linear_model.Perceptron())


def perceptrons(**settings: Any) -> PairwiseClassifier:
    return PairwiseClassifier(learners.Perceptron(**settings))


def accuracy(predictions: Sequence[Any], y: Any) -> float:
    return float(np.mean(np.array(predictions, object) == y))


@functools.cache
def tuned_vowpal(name: str) -> Vowpal:
    stream = datasets.classification(name)
    vowpal = Vowpal.of(stream, [str(y + 1) for y in stream.y], "--oaa", stream.y.max() + 1)
    vowpal.tune(lambda predictions: accuracy(predictions, stream.y + 1))
    return vowpal


def _peers(name: str) -> list[str]:
    stream = datasets.classification(name)
    vowpal = score(accuracy(tuned_vowpal(name).run().predictions, stream.y + 1))
    if name in TEXT:
        return ["", vowpal]
    run = progressive(river_one_vs_one(), stream.dicts(), stream.y.tolist())
    return [score(accuracy(run.predictions, stream.y)), vowpal]


def measure_accuracy() -> None:
    rows = []
    for name in datasets.CLASSIFICATION:
        X, y = datasets.classification(name)
        models = [PairwiseClassifier(), PairwiseClassifier(voting="weighted")]
        # A model for each pair of text's labels and words does not fit under the default ceiling.
        models += [] if name in TEXT else [perceptrons(), perceptrons(averaged=True)]
        scores = [score(accuracy(model.predict_learn_many(X, y), y)) for model in models]
        scores += ["", ""] * (name in TEXT)
        scores += peer_scores("accuracy", [name], slice(7, 9), functools.partial(_peers, name))
        shape = f"{len(y):,} × {X.shape[1]:,} × {y.max() + 1}"
        rows.append([name, shape, models[0].chosen_learner.covariance, *scores])
    header = ["set", "rows × features × labels", "covariance", "default", "weighted votes"]
    publish("accuracy", table([*header, "`Perceptron()`", "averaged", "River", "VW"], rows))


def _times(name: str) -> dict[str, float]:
    X, y = stream = datasets.classification(name)
    xs, ys, vowpal = stream.dicts(), y.tolist(), tuned_vowpal(name)
    contenders = {"default": lambda: progressive(PairwiseClassifier(), xs, ys), "vw": vowpal.run}
    if name in DENSE:
        contenders |= {
            "arow": lambda: progressive(PairwiseClassifier(learners.AROW("auto")), xs, ys),
            "perceptron": lambda: progressive(perceptrons(), xs, ys),
            "river": lambda: progressive(river_one_vs_one(), xs[:SLOW_PEER_EXAMPLES], ys),
        }
    runs = race(contenders)
    if name in DENSE:
        # These take milliseconds, so they can afford the rounds to catch the machine at its best.
        batch = {
            "batch": lambda: timed(
                functools.partial(PairwiseClassifier().predict_learn_many, X, y)
            ),
            "vw file": vowpal.run_on_file,
        }
        runs |= race(batch, rounds=3 * ROUNDS)
    return {contender: run.microseconds for contender, run in runs.items()}


def measure_speed() -> None:
    times = {name: _times(name) for name in DENSE + TEXT}

    def publish_table(section: str, names: Sequence[str], ours: str, peers: dict[str, str]) -> None:
        rows = []
        for name in names:
            own = times[name][ours]
            cells = [(times[name][peer], times[name][peer] / own) for peer in peers]
            rows.append([name, figure(own), *(c for t, r in cells for c in (figure(t), ratio(r)))])
        means = [
            statistics.geometric_mean(times[name][peer] / times[name][ours] for name in names)
            for peer in peers
        ]
        rows.append(["geometric mean", "", *(c for mean in means for c in ("", ratio(mean)))])
        header = [c for title in peers.values() for c in (f"{title}, µs", "ratio")]
        publish(section, table(["set", "ours, µs", *header], rows))

    publish_table("dense speed", DENSE, "default", {"river": "River", "vw": "VW"})
    publish_table("text speed", TEXT, "default", {"vw": "VW"})
    publish_table("arow speed", DENSE, "arow", {"river": "River", "vw": "VW"})
    publish_table("perceptron speed", DENSE, "perceptron", {"river": "River", "vw": "VW"})
    publish_table("batch speed", DENSE, "batch", {"river": "River", "vw file": "VW on its file"})
