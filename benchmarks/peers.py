"""The default and `Blend()` beside the strongest peers, over whole suites of tables."""

from __future__ import annotations

import functools
import shutil
import time
from collections.abc import Callable
from statistics import geometric_mean
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks import raw, streams
from benchmarks.blend import CLASSIC, FORESTS, TREES, classic
from benchmarks.raw import Examples
from benchmarks.real_input import share_right, tuned_vowpal
from benchmarks.report import PAGE, figure, publish, score, table
from benchmarks.timing import progressive, race
from lpc_stream import PairwiseClassifier, learners

# Accuracy, and µs for an example.
Result = tuple[float, float]
OURS = {"default": None, "`Blend()`": learners.Blend()}
_NEAR = 0.003
_FIRST_FIT, _GROWTH = 20, 1.25


def _ours(learner: Any, examples: Examples) -> Result:
    def run() -> Any:
        return progressive(PairwiseClassifier(learner), examples.fresh(), examples.ys)

    # The first round may compile.
    best = race({"ours": run}, rounds=2)["ours"]
    return share_right(best.predictions, examples.ys), best.microseconds


def _vowpal(examples: Examples) -> Result:
    vowpal, accuracy = tuned_vowpal(examples)
    return accuracy, vowpal.run().microseconds


def _matrix(examples: Examples) -> tuple[Any, Any]:
    """Standardised numbers, with the mean for an unknown one, and one-hot categories."""
    frame = pd.DataFrame(examples.xs)
    numbers = frame.select_dtypes("number")
    frame[numbers.columns] = ((numbers - numbers.mean()) / numbers.std()).fillna(0)
    return pd.get_dummies(frame).to_numpy(float), np.unique(examples.ys, return_inverse=True)[1]


def _river(new: Callable[[], Any], examples: Examples) -> Result:
    xs, ys = streams.as_examples(*_matrix(examples))
    run = progressive(new(), xs, ys)
    return share_right(run.predictions, ys), run.microseconds


def _patches(examples: Examples) -> Result:
    # The import starts Java.
    from capymoa.classifier import StreamingRandomPatches
    from capymoa.stream import NumpyStream

    X, y = _matrix(examples)
    stream = NumpyStream(X, y)
    model = StreamingRandomPatches(stream.get_schema(), ensemble_size=TREES)
    instances, answers = list(stream), []
    for instance in instances:
        _ = instance.java_instance
    start = time.perf_counter()
    for instance in instances:
        answers.append(model.predict(instance))
        model.train(instance)
    return share_right(answers, y.tolist()), 1e6 * (time.perf_counter() - start) / len(y)


def _retrained(examples: Examples) -> Result:
    """It answers in batches, between one training and the next."""
    X, y = _matrix(examples)
    answers, known, start = np.full(len(y), -1), _FIRST_FIT, time.perf_counter()
    while known < len(y):
        due = int(known * _GROWTH)
        model = lightgbm.LGBMClassifier(n_jobs=1, verbose=-1, random_state=0)
        answers[known:due] = model.fit(X[:known], y[:known]).predict(X[known:due])
        known = due
    return np.mean(answers == y), 1e6 * (time.perf_counter() - start) / len(y)


def _contenders() -> dict[str, Callable[[Examples], Result]]:
    return {
        **{name: functools.partial(_ours, learner) for name, learner in OURS.items()},
        "VW": _vowpal,
        **{name: functools.partial(_river, new) for name, new in FORESTS.items()},
        **({"SRP": _patches} if shutil.which("java") else {}),
        "LightGBM": _retrained,
    }


def _draw(names: list[str], accuracies: Any, times: list[float]) -> None:
    axes = Figure(figsize=(6.4, 3.4), layout="constrained").subplots()
    for name, point in zip(names, zip(times, accuracies, strict=True), strict=True):
        colour = "tab:blue" if name in OURS else "dimgrey"
        label = f"lpc-stream, {name.strip('`')}" if name in OURS else name
        axes.scatter(*point, color=colour)
        axes.annotate(label, point, (0, 6), textcoords="offset points", ha="center", color=colour)
    axes.set(xscale="log", xlabel="µs to predict and learn an example", ylabel="mean accuracy")
    axes.margins(0.17, 0.17)
    axes.figure.savefig(PAGE.with_name("tables.png"), dpi=110)


def measure_peers() -> None:
    sets = dict.fromkeys(raw.table_names(), raw.table) | dict.fromkeys(CLASSIC, classic)
    contenders = _contenders()
    names, results = list(contenders), []
    for name, read in sets.items():
        examples = read(name)
        results.append([measure(examples) for measure in contenders.values()])
    accuracies, times = np.moveaxis(results, 2, 0)
    rows = [[name, *map(score, own)] for name, own in zip(sets, accuracies, strict=True)]
    publish("peers by set", table(["set", *names], rows))

    means, mean_times = accuracies.mean(axis=0), list(map(geometric_mean, times.T))
    best_peer = accuracies[:, [names.index(name) for name in ("VW", *FORESTS)]].max(axis=1)
    counts = (accuracies >= best_peer[:, None] - _NEAR).sum(axis=0)
    rows = zip(names, map(score, means), counts, map(figure, mean_times), strict=True)
    publish("peers", table(["model", "mean accuracy", "sets near the top", "µs"], rows))
    _draw(names, means, mean_times)
