"""`lpc-stream demo`: our models beside River's, on data that ships with River."""

from __future__ import annotations

import argparse
from typing import Any

from river import datasets

from lpc_stream import PairwiseClassifier, PairwiseMultiLabelClassifier, learners
from lpc_stream.cli.peers import RiverValidation
from lpc_stream.cli.report import title
from lpc_stream.cli.tasks import task_for
from lpc_stream.cli.validation import Validation
from lpc_stream.files.columns import Columns
from lpc_stream.files.kinds import CLASS, TAG_LIST

# The best of a few rounds leaves out compilation.
_ROUNDS = 3


def run(_flags: argparse.Namespace) -> None:
    print("Each example is predicted, then learned.")
    print("The first run compiles the kernels, which takes about a minute.", flush=True)
    classifiers = {
        "default": PairwiseClassifier(),
        "Blend()": PairwiseClassifier(learners.Blend()),
        "Perceptron()": PairwiseClassifier(learners.Perceptron()),
    }
    _compare("ImageSegments, 7 classes", list(datasets.ImageSegments()), CLASS, classifiers)
    taggers = {"default": PairwiseMultiLabelClassifier()}
    _compare("Yeast, 14 tags", list(datasets.Yeast()), TAG_LIST, taggers)


def _compare(heading: str, examples: list[Any], kind: str, models: dict[str, Any]) -> None:
    columns = Columns({"target": kind})
    rounds: list[list[Any]] = []
    for _ in range(_ROUNDS):
        runs = [Validation(model.clone(), task_for(columns), columns) for model in models.values()]
        if kind == CLASS:
            runs.append(RiverValidation(task_for(columns), columns, scale=False, is_forest=True))
        rounds.append([*runs, RiverValidation(task_for(columns), columns, scale=True)])
        for each in rounds[-1]:
            for line, (x, y) in enumerate(examples):
                each.predict(line, x, y)
                each.learn_due()
    results = [min(runs, key=lambda each: each.seconds) for runs in zip(*rounds, strict=True)]
    river = results[-1]
    names = [*(f"lpc-stream, {name}" for name in models)]
    names += [f"River, {peer.name}" for peer in results[len(models) :]]
    metric = next(iter(river.tally.metrics))
    print(f"\n{heading:<30}{title(metric):>9}{'examples/s':>12}{'speed':>8}")
    for name, result in zip(names, results, strict=True):
        score, speed = result.tally.metrics[metric], result.examples_per_second
        ratio = speed / river.examples_per_second
        print(f"{name:<30}{score:>9.3f}{speed:>12,.0f}{ratio:>7.{int(ratio < 1)}f}x", flush=True)
