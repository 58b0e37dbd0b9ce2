"""`lpc-stream predict`: one answer for each row, as soon as the row arrives."""

from __future__ import annotations

import argparse
import io
import sys
from typing import Any

from lpc_stream.cli import models
from lpc_stream.cli.feed import Feed, open_source
from lpc_stream.cli.output import Answer, CsvOutput, JsonOutput
from lpc_stream.cli.tasks import Ranking, task_of
from lpc_stream.files.schema.columns import Columns
from lpc_stream.files.table import Block


def run(flags: argparse.Namespace) -> None:
    model, learned, _ = models.open_model(flags.model)
    task, labels = task_of(model, learned), learned.pair or getattr(model, "labels", [])
    if flags.top and (learned.pair or not hasattr(model, "rank_one")):
        raise ValueError(f"a row has no top labels in {task.name}; leave out --top")
    if flags.probabilities and not (learned.pair or hasattr(model, "predict_proba_many")):
        raise ValueError(
            f"a {type(model).__name__} has no probabilities; leave out --probabilities"
        )
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    known: dict[str, Any] = {"learned": learned, "vocabulary": models.vocabulary_of(model)}
    with open_source(
        flags, only_answers=True, **known, with_target=False, keep=flags.keep
    ) as source:
        top = min(flags.top, len(labels))
        separator = ">" if isinstance(task, Ranking) else learned.tag_separator or "|"
        probabilities = flags.probabilities or bool(learned.pair)
        output: JsonOutput | CsvOutput = (
            JsonOutput(source.kept)
            if flags.output == "jsonl"
            else CsvOutput(source.kept, labels, top, probabilities, separator)
        )
        # A skipped row gets an empty answer, so that the others stay beside their rows.
        with Feed(
            source,
            flags,
            model=model if task.learns_blocks else None,
            on_skip=lambda row: output.write([Answer(None, row.kept)]),
        ) as feed:
            for block in feed:
                feed.attempt(
                    lambda b: output.write(_answer(model, learned, b, top, probabilities)), block
                )


def _answer(
    model: Any, columns: Columns, block: Block, top: int, probabilities: bool
) -> list[Answer]:
    task = task_of(model, columns)
    if columns.pair:
        chances = ((duel, task.predict_one(model, duel.x)) for duel in block.examples())
        return [
            Answer(duel.x[p < 0.5], duel.y, None, dict(zip(columns.pair, (p, 1 - p), strict=True)))
            for duel, p in chances
        ]
    answers = list(map(Answer, task.predict_many(model, block), block.y))
    if top:
        for answer, example in zip(answers, block.examples(), strict=True):
            answer.top = model.rank_one(example.x, top=top)
    if probabilities:
        found = task.probabilities(model, block, [answer.top for answer in answers])
        for answer, row in zip(answers, found, strict=True):
            answer.probabilities = row
    return answers
