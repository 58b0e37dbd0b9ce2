"""`lpc-stream demo`: our models beside River's, on data that ships with River."""

from __future__ import annotations

from typing import Any

from river import datasets, linear_model, multiclass, multioutput, preprocessing

from lpc_stream import PairwiseClassifier, PairwiseMultiLabelClassifier, learners
from lpc_stream.cli.validation import Validation

# The best of a few rounds leaves out compilation.
_ROUNDS = 3


def demo() -> None:
    print("Each example is predicted, then learned.")
    print("The first run compiles the kernels, which takes some seconds.", flush=True)
    scaler = preprocessing.StandardScaler()
    one_vs_one = multiclass.OneVsOneClassifier(linear_model.Perceptron())
    classifiers = {
        "lpc-stream, default": PairwiseClassifier(),
        "lpc-stream, Perceptron()": PairwiseClassifier(learners.Perceptron()),
        "River, one-vs-one perceptron": scaler | one_vs_one,
    }
    _compare("ImageSegments, 7 classes", list(datasets.ImageSegments()), classifiers, "accuracy")
    per_output = multioutput.PerOutputClassifier(linear_model.LogisticRegression())
    taggers = {
        "lpc-stream, default": PairwiseMultiLabelClassifier(),
        "River, per-output logistic": scaler | per_output,
    }
    _compare("Yeast, 14 tags", list(datasets.Yeast()), taggers, "micro_f1")


def _compare(title: str, examples: list[Any], models: dict[str, Any], metric: str) -> None:
    """Speeds are relative to the last model's."""
    rounds = [[_validate(model, examples) for model in models.values()] for _ in range(_ROUNDS)]
    results = [min(runs, key=lambda run: run.seconds) for runs in zip(*rounds, strict=True)]
    print(f"\n{title:<30}{metric:>9}{'examples/s':>12}{'speed':>8}")
    for name, result in zip(models, results, strict=True):
        score, speed = result.metrics[metric], result.examples_per_second
        ratio = speed / results[-1].examples_per_second
        print(f"{name:<30}{score:>9.3f}{speed:>12,.0f}{ratio:>7.0f}x", flush=True)


def _validate(model: Any, examples: list[Any]) -> Validation:
    validation = Validation(model.clone())
    for x, y in examples:
        validation.step(x, y)
    return validation
