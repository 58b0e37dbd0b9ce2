"""`lpc-stream evaluate`: progressive validation on a file."""

from __future__ import annotations

import argparse
import contextlib
import itertools
import json
import warnings
from typing import Any

from lpc_stream.cli import models, plots, report
from lpc_stream.cli.feed import Feed, open_source
from lpc_stream.cli.order import OrderWatch
from lpc_stream.cli.validation import RiverValidation, Validation
from lpc_stream.files.errors import FileError
from lpc_stream.files.judging import TEXT
from lpc_stream.files.source import Source
from lpc_stream.files.table import Block

# Enough examples for the default learner to settle, and so for its kernels to be compiled.
_REHEARSAL = 300


def run(flags: argparse.Namespace) -> None:
    if flags.plot:
        plots.check_path(flags.plot)
    with open_source(flags) as source:
        columns, settings = source.columns, (flags.delay, bool(flags.plot))
        runs = [Validation(models.build(flags, columns), columns, *settings)]
        if flags.compare:
            runs.append(RiverValidation(columns, _is_table(source), *settings))
        if not flags.json:
            report.print_reading(source)
        skipped = _validate(source, flags, runs)
    if not runs[0].examples:
        raise FileError(source.name, None, "there are no examples")
    if flags.json:
        print(json.dumps(_as_json(source, runs, skipped)))
    else:
        _print(runs)
    if flags.plot:
        plots.draw_curves(
            flags.plot, source.name, dict(zip(("lpc-stream", "River"), runs, strict=False))
        )


def _is_table(source: Source) -> bool:
    """River's scaler does harm to sparse rows: it sees only their values that are not zero."""
    sample = source.table.sample
    cells, rows = sum(map(len, sample.values())), max(map(len, sample.values()), default=0)
    return 2 * cells > rows * len(sample) and not source.columns.named(TEXT)


def _validate(source: Source, flags: argparse.Namespace, runs: list[Validation]) -> int:
    # Beside River, ours takes one example at a time too.
    by_blocks, ours = not (flags.delay or flags.compare), runs[0]
    watch = OrderWatch(source.name, source.columns.task == "classification")
    with Feed(source, flags, by_columns=by_blocks) as feed:
        for number, block in enumerate(feed):
            if number == 0:
                _rehearse(Validation(ours.model.clone(), source.columns), block, by_blocks)
            watch.see(block.y)
            if by_blocks:
                feed.attempt(ours.take_block, block)
                continue
            for (line, x, y), each in itertools.product(block.examples(), runs):
                with feed.blaming(line):
                    each.predict(line, x, y)
                if due := each.due_line:
                    with feed.blaming(due):
                        each.learn_due()
    watch.judge()
    return feed.skipped


def _rehearse(trial: Validation, block: Block, by_blocks: bool) -> None:
    """Compile or load the kernels, so that the speed leaves that out."""
    examples = list(itertools.islice(block.examples(), _REHEARSAL))
    with warnings.catch_warnings(action="ignore"), contextlib.suppress(TypeError, ValueError):
        if by_blocks:
            trial.take_block(Block.of(examples))
            return
        for example in examples:
            trial.predict(*example)
            trial.learn_due()


def _as_json(source: Source, runs: list[Validation], skipped: int) -> dict[str, Any]:
    ours, *peers = runs
    result = {
        "task": source.columns.task,
        "target": source.columns.targets,
        "examples": ours.examples,
        "skipped": skipped,
        "labels": ours.tally.labels,
        "metrics": ours.tally.metrics,
        "examples_per_second": ours.examples_per_second,
    }
    for peer in peers:
        result["river"] = {
            "model": peer.task.peer_name,
            "metrics": peer.tally.metrics,
            "examples_per_second": peer.examples_per_second,
        }
    return result


def _print(runs: list[Validation]) -> None:
    ours, *peers = runs
    fields: dict[str, Any] = {
        "learner": ours.model.chosen_learner,
        "examples": ours.examples,
        "labels": ours.tally.labels,
    }
    rows = {"": ["lpc-stream", f"River, {ours.task.peer_name}"]} if peers else {}
    for metric in ours.tally.metrics:
        rows[report.title(metric)] = [f"{each.tally.metrics[metric]:.4f}" for each in runs]
    rows["examples/s"] = [f"{each.examples_per_second:,.0f}" for each in runs]
    fields |= {name: "".join(f"{cell:<12}" for cell in row).rstrip() for name, row in rows.items()}
    report.print_fields(fields)
