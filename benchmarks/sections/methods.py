"""The other members of the pairwise family."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from river import linear_model

from benchmarks.data import datasets
from benchmarks.harness.report import figure, publish, score, table
from benchmarks.harness.timing import progressive, race
from benchmarks.sections.classification import accuracy
from lpc_stream import (
    CompetenceClassifier,
    OutputCodeClassifier,
    PairwiseClassifier,
    PlackettLuceClassifier,
    learners,
)

FAMILY: dict[str, Callable[[], Any]] = {
    "the default": PairwiseClassifier,
    '`voting="weighted"`': lambda: PairwiseClassifier(voting="weighted"),
    '`voting="adaptive"`': lambda: PairwiseClassifier(voting="adaptive"),
    '`search="dag"`': lambda: PairwiseClassifier(search="dag"),
    '`AROW("auto")`': lambda: PairwiseClassifier(learners.AROW("auto")),
    "`KernelPerceptron()`": lambda: PairwiseClassifier(learners.KernelPerceptron()),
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
