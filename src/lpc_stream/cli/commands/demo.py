"""`lpc-stream demo`: our models beside River's, on data that ships with River."""

from __future__ import annotations

import argparse
import ast
import random
from pathlib import Path
from typing import Any

import river
from river import datasets

from lpc_stream import Features, PairwiseClassifier, PairwiseMultiLabelClassifier, learners
from lpc_stream.cli.evaluation.peers import river_runs
from lpc_stream.cli.evaluation.validation import Validation
from lpc_stream.cli.output import title
from lpc_stream.cli.tasks import task_for
from lpc_stream.encoding.values import TextValue
from lpc_stream.files.schema.columns import CLASS, TAG_LIST, Columns

# The best of a few rounds leaves out compilation.
_ROUNDS = 3
_PACKAGES = ("cluster", "datasets", "drift", "metrics", "optim", "stats", "stream", "tree")


def run(_flags: argparse.Namespace) -> None:
    print("Each example is predicted, then learned.", flush=True)
    classifiers = {
        "default": PairwiseClassifier(),
        "Blend()": PairwiseClassifier(learners.Blend()),
        "Perceptron()": PairwiseClassifier(learners.Perceptron()),
    }
    _compare("ImageSegments, 7 classes", list(datasets.ImageSegments()), CLASS, classifiers)
    readers = {"default": PairwiseClassifier(features=Features(text=["text"]))}
    _compare("Raw text: River's docs, 8 topics", _paragraphs(), CLASS, readers)
    taggers = {"default": PairwiseMultiLabelClassifier()}
    _compare("Yeast, 14 tags", list(datasets.Yeast()), TAG_LIST, taggers)


def _paragraphs() -> list[tuple[dict[str, TextValue], str]]:
    """The paragraphs of prose in River's docstrings, each with the package that it is in."""
    found: dict[str, str] = {}
    for package in _PACKAGES:
        for path in sorted(Path(river.__file__).with_name(package).rglob("*.py")):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.ClassDef | ast.FunctionDef):
                    found |= dict.fromkeys((ast.get_docstring(node) or "").split("\n\n"), package)
    prose = [text for text in found if text.endswith(".") and ">>>" not in text]
    examples = [({"text": TextValue(text)}, found[text]) for text in prose]
    return random.Random(0).sample(examples, len(examples))


def _compare(heading: str, examples: list[Any], kind: str, models: dict[str, Any]) -> None:
    columns = Columns({"target": kind})
    rounds: list[list[Any]] = []
    for _ in range(_ROUNDS):
        runs = [Validation(model.clone(), task_for(columns), columns) for model in models.values()]
        is_table = "text" not in examples[0][0]
        rounds.append(runs + river_runs(task_for(columns), columns, is_table))
        for each in rounds[-1]:
            for line, (x, y) in enumerate(examples):
                each.predict(line, x, y)
                each.learn_due()
    results = [min(runs, key=lambda each: each.seconds) for runs in zip(*rounds, strict=True)]
    usual = results[len(models)]
    names = [*(f"lpc-stream, {name}" for name in models)]
    names += [f"River, {peer.name}" for peer in results[len(models) :]]
    metric = next(iter(usual.tally.metrics))
    print(f"\n{heading:<34}{title(metric):>9}{'examples/s':>12}{'speed':>8}")
    for name, result in zip(names, results, strict=True):
        score, speed = result.tally.metrics[metric], result.examples_per_second
        ratio = speed / usual.examples_per_second
        print(f"{name:<34}{score:>9.3f}{speed:>12,.0f}{ratio:>7.{int(ratio < 1)}f}x", flush=True)
