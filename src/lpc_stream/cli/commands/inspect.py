"""`lpc-stream inspect`: what a saved model holds."""

from __future__ import annotations

import argparse
import json
from typing import Any

from lpc_stream.cli import models, output
from lpc_stream.cli.evaluation import plots
from lpc_stream.cli.output import for_json
from lpc_stream.cli.tasks import task_of
from lpc_stream.estimators.contents import Contents
from lpc_stream.files.schema.selectors import listing
from lpc_stream.messages import escaped

_LABELS_SHOWN, _LABELS_DRAWN = 30, 60


def run(flags: argparse.Namespace) -> None:
    model, columns, version = models.open_model(flags.model)
    labels, contents = getattr(model, "labels", []), Contents(model)
    board = model.leaderboard() if contents.has_ratings else []
    if flags.plot:
        if not board:
            raise ValueError(f"{flags.model} has no leaderboard to draw; leave out --plot")
        plots.check_path(flags.plot)
        plots.draw_leaderboard(flags.plot, str(flags.model), board[:_LABELS_DRAWN])
    shown = labels if flags.json else labels[:_LABELS_SHOWN]
    influence = contents.influence
    importances = influence.importances(None) if influence else {}
    by_label = (
        dict(zip(influence.labels, influence.strongest(flags.top), strict=True))
        if influence
        else {}
    )
    strongest = [(label, by_label.get(label, {}).items()) for label in shown]
    facts: dict[str, Any] = {
        "task": task_of(model, columns).name,
        "estimator": type(model).__name__,
        "learner": str(model.chosen_learner),
        "format_version": version,
        "bytes": flags.model.stat().st_size,
        "examples": contents.examples,
        "features": contents.features,
    }
    match getattr(model, "_place", None):
        case (str(name), int(line)):
            facts |= {"last_file": name, "next_line": line}
    members = contents.member_shares()
    if flags.json:
        facts |= {"members": members} if members else {}
        facts |= {"leaderboard": board} if board else {}
        weights = {str(label): dict(features) for label, features in strongest}
        facts |= {"target": columns.targets, "labels": labels, "strongest_features": weights}
        facts["importances"] = {str(column): share for column, share in importances.items()}
        print(json.dumps(facts, default=for_json))
        return

    fields = {name.replace("_version", "").replace("_", " "): fact for name, fact in facts.items()}
    if columns.targets:
        fields["target"] = output.describe_target(columns)
    output.print_fields(
        fields | ({"labels": f"{len(labels):,}: {listing(labels)}"} if labels else {})
    )
    if board:
        _print_leaderboard(board[:_LABELS_SHOWN])
    if members:
        print("\nHow much each member counts:")
        print(*(f"  {share:4.0%} {member}" for member, share in members), sep="\n")
    if strongest and not columns.pair:
        print("\nThe features that weigh most for or against each label, after scaling:")
        for label, features in strongest:
            weighed = ", ".join(f"{escaped(name)} {weight:+.2f}" for name, weight in features)
            print(f"  {label!r}: {weighed}")
    if len(shown) < len(labels):
        print(f"  and {len(labels) - len(shown):,} more labels, which --json gives")


def _print_leaderboard(board: list[dict[str, Any]]) -> None:
    print("\n      rating    95% interval  comparisons  label")
    for place, row in enumerate(board, 1):
        print(
            f"{place:>4}  {row['rating']:+6.2f}  {row['low']:+.2f} to {row['high']:+.2f}  "
            f"{row['comparisons']:>11,}  {escaped(str(row['label']))}"
        )
