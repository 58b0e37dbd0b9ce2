"""`lpc-stream demo`: our models beside River's, on data that ships with River."""

from __future__ import annotations

import argparse
import ast
import functools
import random
from pathlib import Path
from typing import Any, NamedTuple

import river
from river import datasets

from lpc_stream import Features, PairwiseClassifier, PairwiseMultiLabelClassifier
from lpc_stream.cli.commands.precompile import in_processes
from lpc_stream.cli.evaluation.peers import river_runs
from lpc_stream.cli.evaluation.validation import TRIAL_ROWS, Validation
from lpc_stream.cli.output import title
from lpc_stream.cli.tasks import task_for
from lpc_stream.encoding.values import TextValue
from lpc_stream.files.schema.columns import Columns
from lpc_stream.files.schema.kinds import CLASS, TAG_LIST, TEXT
from lpc_stream.files.table import Example

# The better of two rounds leaves out the loading of kernels. River's models have none.
_ROUNDS = 2
_PACKAGES = ("cluster", "datasets", "drift", "metrics", "optim", "stats", "stream", "tree")


class _Stream(NamedTuple):
    heading: str
    examples: list[Any]
    kind: str
    model: Any


def run(_flags: argparse.Namespace) -> None:
    print(
        "Each example is predicted, then learned. A first run may compile for a while.", flush=True
    )
    reader, tagger = (
        PairwiseClassifier(features=Features(text=["text"])),
        PairwiseMultiLabelClassifier(),
    )
    streams = [
        _Stream(
            "ImageSegments, 7 classes", list(datasets.ImageSegments()), CLASS, PairwiseClassifier()
        ),
        _Stream("Raw text: River's docs, 8 topics", _paragraphs(), CLASS, reader),
        _Stream("Yeast, 14 tags", list(datasets.Yeast()), TAG_LIST, tagger),
    ]
    in_processes([functools.partial(_compile_for, stream) for stream in streams])
    for stream in streams:
        _compare(stream)


def _compile_for(stream: _Stream) -> None:
    for x, y in stream.examples[:TRIAL_ROWS]:
        stream.model.predict_one(x)
        stream.model.learn_one(x, y)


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


def _validated(run: Validation, examples: list[Any]) -> Validation:
    run.take_each(Example(line, x, y) for line, (x, y) in enumerate(examples))
    return run


def _compare(stream: _Stream) -> None:
    heading, examples, kind, model = stream
    is_table = "text" not in examples[0][0]
    columns = Columns({"target": kind} | ({} if is_table else {"text": TEXT}))
    task = task_for(columns)
    runs = (_validated(Validation(model.clone(), task, columns), examples) for _ in range(_ROUNDS))
    results = [min(runs, key=lambda run: run.seconds)]
    results += [_validated(peer, examples) for peer in river_runs(task, columns, is_table)]
    usual, names = (
        results[1],
        ["lpc-stream, default", *(f"River, {peer.model.name}" for peer in results[1:])],
    )
    metric = next(iter(usual.tally.metrics))
    print(f"\n{heading:<34}{title(metric):>9}{'examples/s':>12}{'speed':>8}")
    for name, result in zip(names, results, strict=True):
        score, speed = result.tally.metrics[metric], result.examples_per_second
        ratio = speed / usual.examples_per_second
        print(f"{name:<34}{score:>9.3f}{speed:>12,.0f}{ratio:>7.{int(ratio < 1)}f}x", flush=True)
