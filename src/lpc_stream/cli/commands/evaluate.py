"""`lpc-stream evaluate`: progressive validation on a file, or a test of a saved model."""

from __future__ import annotations

import argparse
import contextlib
import itertools
import json
from typing import Any

from river import base

from lpc_stream.cli import models, output
from lpc_stream.cli.evaluation import plots
from lpc_stream.cli.evaluation.validation import TRIAL_ROWS, Validation
from lpc_stream.cli.feed import Feed
from lpc_stream.cli.tasks import task_of
from lpc_stream.files.errors import FileError
from lpc_stream.files.schema.kinds import TEXT
from lpc_stream.files.source import Source
from lpc_stream.files.table import Block


def run(flags: argparse.Namespace) -> None:
    for path in filter(None, (flags.plot, flags.reliability)):
        plots.check_path(path)
    if flags.model and (flags.delay or flags.compare):
        other = "--delay" if flags.delay else "--compare"
        raise ValueError(f"with --model nothing is learned; leave out {other}")
    model, source = models.open_with_source(flags, flags.model, only_answers=True)
    with source:
        runs = _contenders(model, source, flags)
        if not flags.json:
            output.print_reading(source, runs[0].task.name)
        skipped = _validate(source, flags, runs)
    if not runs[0].examples:
        raise FileError(source.name, None, "there are no examples")
    if flags.json:
        result = _as_json(source, runs, skipped)
        if flags.per_label:
            result["per_label"] = {str(k): scores for k, scores in runs[0].tally.per_label.items()}
        print(json.dumps(result))
    else:
        _print(runs)
        if flags.per_label:
            output.print_per_label(runs[0].tally.per_label)
    named = dict(zip(("lpc-stream", "River", f"River, {runs[-1].name}"), runs, strict=False))
    if flags.plot:
        plots.draw_curves(flags.plot, source.name, named)
    if flags.reliability:
        plots.draw_reliability(flags.reliability, source.name, named)


def _contenders(model: Any, source: Source, flags: argparse.Namespace) -> list[Validation]:
    columns = source.columns
    task, probabilities = task_of(model, columns), flags.probabilities or bool(flags.reliability)
    if probabilities and not isinstance(model, base.Classifier):
        raise ValueError(f"probabilities are judged for classes only, and this is {task.name}")
    settings = {"delay": flags.delay, "curve": bool(flags.plot), "probabilities": probabilities}
    runs = [Validation(model, task, columns, learns=not flags.model, **settings)]
    if flags.per_label:
        # It raises an error if the task has no such counts, and should do so before the work.
        runs[0].tally.counts()
    if flags.compare:
        from lpc_stream.cli.evaluation.peers import river_runs

        runs += river_runs(task, columns, _is_table(source), **settings)
    for each in runs:
        each.may_abstain = any(getattr(model, name, 0) for name in ("precision", "abstain_below"))
    return runs


def _is_table(source: Source) -> bool:
    """River's scaler does harm to sparse rows: it sees only their values that are not zero."""
    sample = source.table.sample
    cells, rows = sum(map(len, sample.values())), max(map(len, sample.values()), default=0)
    return 2 * cells > rows * len(sample) and not source.columns.named(TEXT)


def _validate(source: Source, flags: argparse.Namespace, runs: list[Validation]) -> int:
    # Beside River, ours takes one example at a time too.
    ours = runs[0]
    by_blocks = ours.task.learns_blocks and not (flags.delay or runs[1:] or ours.probability_tally)
    model, checks_order = ours.model if by_blocks else None, ours.task.has_classes and ours.learns
    with Feed(source, flags, by_columns=by_blocks, model=model, checks_order=checks_order) as feed:
        for number, block in enumerate(feed):
            if number == 0:
                _compile_for(ours, source, block, by_blocks)
            if by_blocks:
                feed.attempt(ours.take_block, block)
                continue
            for example, each in itertools.product(block.examples(), runs):
                with feed.blaming(example.line, example.y):
                    each.predict(*example)
                if due := each.due_line:
                    with feed.blaming(due):
                        each.learn_due()
    return feed.skipped.count


def _compile_for(run: Validation, source: Source, block: Block, by_blocks: bool) -> None:
    """Compile or load the kernels on a few rows, so that the measured speed leaves that out."""
    model, judges = run.model.clone() if run.learns else run.model, bool(run.probability_tally)
    trial = Validation(model, run.task, source.columns, learns=run.learns, probabilities=judges)
    examples = list(itertools.islice(block.examples(), TRIAL_ROWS))
    with contextlib.suppress(TypeError, ValueError):
        if by_blocks:
            trial.take_block(Block.of(examples))
        else:
            trial.take_each(examples)


def _as_json(source: Source, runs: list[Validation], skipped: int) -> dict[str, Any]:
    ours, *peers = runs
    result = {
        "task": ours.task.name,
        "target": source.columns.targets,
        "examples": ours.examples,
        "skipped": skipped,
        "labels": len(ours.tally.labels),
        **_scores(ours),
    }
    for key, peer in zip(("river", "river_strong"), peers, strict=False):
        result[key] = {"model": peer.name, **_scores(peer)}
    return result


def _scores(run: Validation) -> dict[str, Any]:
    return {"metrics": run.metrics, "examples_per_second": run.examples_per_second}


def _print(runs: list[Validation]) -> None:
    ours, *peers = runs
    fields: dict[str, Any] = {
        "learner": ours.model.chosen_learner,
        "examples": ours.examples,
        "labels": len(ours.tally.labels),
    }
    rows = {"": ["lpc-stream", *(f"River, {peer.name}" for peer in peers)]} if peers else {}
    for metric in ours.metrics:
        rows[output.title(metric)] = [f"{each.metrics[metric]:.4f}" for each in runs]
    rows["examples/s"] = [f"{each.examples_per_second:,.0f}" for each in runs]
    widths = [max(map(len, column)) + 2 for column in zip(*rows.values(), strict=True)]
    fields |= {name: "".join(map(str.ljust, row, widths)).rstrip() for name, row in rows.items()}
    output.print_fields(fields)
