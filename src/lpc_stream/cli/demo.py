"""`lpc-stream demo`: our classifier beside River's, on data that ships with River."""

from __future__ import annotations

from typing import Any

from river import datasets, linear_model, multiclass, preprocessing

from lpc_stream import PairwiseClassifier, learners
from lpc_stream.cli.validation import Validation

_ROUNDS = 3


def demo() -> None:
    examples = list(datasets.ImageSegments())
    river = preprocessing.StandardScaler() | multiclass.OneVsOneClassifier(
        linear_model.Perceptron()
    )
    models = {
        "lpc-stream, default": PairwiseClassifier(),
        "lpc-stream, Perceptron()": PairwiseClassifier(learners.Perceptron()),
        "River, one-vs-one perceptron": river,
    }
    print(f"ImageSegments: {len(examples):,} examples, each predicted and then learned.")
    print("The first run compiles the kernels, which takes some seconds.\n", flush=True)

    # The best of a few rounds leaves out compilation.
    rounds = [[_validate(model, examples) for model in models.values()] for _ in range(_ROUNDS)]
    results = [min(runs, key=lambda run: run.seconds) for runs in zip(*rounds, strict=True)]
    print(f"{'model':<30}{'accuracy':>9}{'examples/s':>12}{'speed':>8}")
    for name, result in zip(models, results, strict=True):
        accuracy, speed = result.metrics["accuracy"], result.examples_per_second
        ratio = speed / results[-1].examples_per_second
        print(f"{name:<30}{accuracy:>9.3f}{speed:>12,.0f}{ratio:>7.0f}x")


def _validate(model: Any, examples: list[Any]) -> Validation:
    validation = Validation(model.clone())
    for x, y in examples:
        validation.step(x, y)
    return validation
