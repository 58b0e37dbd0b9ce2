"""`lpc-stream evaluate`: progressive validation on a file, or a test of a saved model."""

from __future__ import annotations

import argparse
import contextlib
import datetime
import itertools
import json
from collections.abc import Iterable
from typing import Any

from river import base

from lpc_stream.cli import models, output
from lpc_stream.cli.evaluation import plots
from lpc_stream.cli.evaluation.validation import TRIAL_ROWS, Validation
from lpc_stream.cli.feed import Feed
from lpc_stream.cli.tasks import Duels, task_of
from lpc_stream.files.errors import FileError, shown
from lpc_stream.files.schema.kinds import CATEGORY, TEXT
from lpc_stream.files.schema.selectors import listing
from lpc_stream.files.schema.type_inference import FEWEST_ROWS
from lpc_stream.files.source import Source
from lpc_stream.files.table import Block, Example


def run(flags: argparse.Namespace) -> None:
    _check_flags(flags)
    model, source = models.open_with_source(flags, flags.model, only_answers=True, time=flags.time)
    with source:
        runs = _contenders(model, source, flags)
        if not flags.json:
            output.print_reading(source, runs[0].task.name)
        skipped = _validate(source, flags, runs)
    if not runs[0].examples:
        raise FileError(source.name, None, "there are no examples")
    if runs[0].unscored == runs[0].examples:
        remedy = "; shorten --delay" * bool(flags.delay)
        cause = f"no example comes after the first label, so none can be scored{remedy}"
        raise FileError(source.name, None, cause)
    if flags.json:
        result = _as_json(source, runs, skipped)
        if flags.per_label:
            result["per_label"] = {str(k): scores for k, scores in runs[0].tally.per_label.items()}
        print(json.dumps(result, default=output.for_json))
    else:
        _print(runs)
        if flags.per_label:
            output.print_per_label(runs[0].tally.per_label)
    if flags.plot:
        plots.draw_curves(flags.plot, source.name, _named(runs))
    if flags.reliability:
        plots.draw_reliability(flags.reliability, source.name, _named(runs))


def _check_flags(flags: argparse.Namespace) -> None:
    for path in filter(None, (flags.plot, flags.reliability)):
        plots.check_path(path)
    if flags.model and (flags.delay or flags.compare):
        other = "--delay" if flags.delay else "--compare"
        raise ValueError(f"with --model nothing is learned; leave out {other}")
    is_duration = isinstance(flags.delay, datetime.timedelta)
    if is_duration and flags.time is None:
        raise ValueError("--delay is a duration; name the column of the rows' times with --time")
    if flags.time is not None and not is_duration:
        raise ValueError("--time is for a --delay with a unit, such as 90s or 6h; pass one")
    if is_duration and flags.shuffle is not None:
        raise ValueError("a delay in time needs the rows in their order; leave out --shuffle")


def _named(runs: list[Validation]) -> dict[str, Validation]:
    return {"lpc-stream": runs[0]} | {f"River, {peer.model.name}": peer for peer in runs[1:]}


def _contenders(model: Any, source: Source, flags: argparse.Namespace) -> list[Validation]:
    columns = source.columns
    task, probabilities = task_of(model, columns), flags.probabilities or bool(flags.reliability)
    if probabilities and not isinstance(model, base.Classifier):
        raise ValueError(f"probabilities are judged for classes only, and this is {task.name}")
    settings = {
        "delay": flags.delay,
        "curve": bool(flags.plot or flags.json),
        "probabilities": probabilities,
        "two_classes": isinstance(model, base.Classifier),
    }
    runs = [Validation(model, task, columns, learns=not flags.model, **settings)]
    if flags.per_label:
        # It raises an error if the task has no such counts, and should do so before the work.
        runs[0].tally.counts()
    if flags.compare:
        from lpc_stream.cli.evaluation.peers import river_runs

        runs += river_runs(task, columns, _is_table(source), _ids(source), **settings)
    for each in runs:
        each.may_abstain = any(getattr(model, name, 0) for name in ("precision", "abstain_below"))
    return runs


def _is_table(source: Source) -> bool:
    """River's scaler does harm to sparse rows: it sees only their values that are not zero."""
    sample = source.table.sample
    cells, rows = sum(map(len, sample.values())), max(map(len, sample.values()), default=0)
    return 2 * cells > rows * len(sample) and not source.columns.named(TEXT)


def _ids(source: Source) -> set[Any]:
    """Categories that seldom come twice. One-hot, they would make each row wider than the last."""
    cells = {name: source.table.sample[name] for name in source.columns.named(CATEGORY)}
    return {n for n, own in cells.items() if 2 * len({*map(str, own)}) > max(len(own), FEWEST_ROWS)}


def _validate(source: Source, flags: argparse.Namespace, runs: list[Validation]) -> int:
    ours, *peers = runs
    # Beside River, ours takes one example at a time too.
    may_take_blocks = ours.task.learns_blocks and not (
        flags.delay or peers or ours.probability_metrics
    )
    model = ours.model if may_take_blocks else None
    checks_order = ours.task.has_classes and ours.learns
    with Feed(
        source, flags, by_columns=may_take_blocks, model=model, checks_order=checks_order
    ) as feed:
        for number, block in enumerate(feed):
            ours.expect(block.y)
            by_blocks = may_take_blocks and ours.takes_blocks
            if number == 0:
                _compile_for(ours, source, block, by_blocks)
            if by_blocks:
                feed.attempt(ours.take_block, block)
                continue
            examples: Iterable[Example] = block.examples()
            for each in runs:
                examples = each.take_each(examples, feed.blame)
        for each in runs:
            each.learn_due(feed.blame)
    return feed.skipped.count


def _compile_for(run: Validation, source: Source, block: Block, by_blocks: bool) -> None:
    """Compile or load the kernels on a few rows, so that the measured speed leaves that out."""
    model = run.model.clone() if run.learns else run.model
    trial = Validation(model, run.task, source.columns, learns=run.learns)
    examples = list(itertools.islice(block.examples(), TRIAL_ROWS))
    with contextlib.suppress(TypeError, ValueError):
        if by_blocks:
            trial.take_block(Block.of(examples))
        else:
            trial.take_each(examples)


def _as_json(source: Source, runs: list[Validation], skipped: int) -> dict[str, Any]:
    ours, *peers = runs
    answer, score = ours.tally.commonest()
    result = {
        "task": ours.task.name,
        "target": source.columns.targets,
        "examples": ours.examples,
        "unscored": ours.unscored,
        "skipped": skipped,
        "labels": len(ours.tally.labels),
        **_scores(ours),
        "commonest": {"answer": answer, "metrics": {_main_metric(ours): score}},
    }
    if ours.two_classes:
        result["rarer_class"] = {
            "label": ours.two_classes.rarer,
            "share": ours.two_classes.rarer_share,
        }
    for key, peer in zip(("river", "river_strong"), peers, strict=False):
        result[key] = {"model": peer.model.name, **_scores(peer)}
    return result


def _main_metric(run: Validation) -> str:
    return next(iter(run.tally.metrics))


def _scores(run: Validation) -> dict[str, Any]:
    assert run.curve is not None
    points = run.curve.points(run.unscored)
    curve = {"metric": _main_metric(run), "window": run.curve.window, "points": points}
    scores = {
        "metrics": run.metrics,
        "examples_per_second": run.examples_per_second,
        "curve": curve,
    }
    if run.probability_metrics:
        keys = "probability", "frequency", "examples"
        scores["reliability"] = [dict(zip(keys, each, strict=True)) for each in run.reliability]
    return scores


def _print(runs: list[Validation]) -> None:
    ours, *peers = runs
    fields: dict[str, Any] = {"learner": ours.model.chosen_learner, "examples": ours.examples}
    if ours.unscored:
        fields["unscored"] = f"{ours.unscored:,}, before the first label"
    fields["labels"] = len(ours.tally.labels)
    if two_classes := ours.two_classes:
        fields["rarer class"] = f"{shown(two_classes.rarer)}, {two_classes.rarer_share:.2%}"
    answer, score = ours.tally.commonest()
    said = listing(answer) if isinstance(answer, list) else shown(answer)
    said = f"{answer:.3f} for the first" if ours.task.name == Duels.name else said
    said = "a tie" if answer is None else said or "no tag"
    fields["commonest answer"] = f"{said}, with {output.title(_main_metric(ours))} {score:.4f}"
    rows = {"": list(_named(runs))} if peers else {}
    metrics = [each.metrics for each in runs]
    for name in metrics[0]:
        rows[output.title(name)] = [f"{each[name]:.4f}" for each in metrics]
    rows["examples/s"] = [f"{each.examples_per_second:,.0f}" for each in runs]
    widths = [max(map(len, column)) + 2 for column in zip(*rows.values(), strict=True)]
    fields |= {name: "".join(map(str.ljust, row, widths)).rstrip() for name, row in rows.items()}
    output.print_fields(fields)
