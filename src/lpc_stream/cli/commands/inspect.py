"""`lpc-stream inspect`: what a saved model holds."""

from __future__ import annotations

import argparse
import json
import textwrap
from typing import Any

from lpc_stream.cli import output
from lpc_stream.cli.evaluation import plots
from lpc_stream.cli.inspection.facts import LEAST_SHARE, STRONGEST, Facts
from lpc_stream.cli.inspection.page import page_of
from lpc_stream.files.schema.selectors import listing
from lpc_stream.messages import escaped

_LABELS_SHOWN, _COLUMNS_SHOWN = 30, 10


def run(flags: argparse.Namespace) -> None:
    for path in filter(None, (flags.plot, flags.html)):
        output.check_not_model(path, flags.model)
    if flags.html:
        plots.check_path(flags.html, "page", (".html", ".htm"))
    facts = Facts(flags.model, flags.top)
    if flags.plot:
        if not facts.board:
            raise ValueError(f"{flags.model} has no leaderboard to draw; leave out --plot")
        plots.check_path(flags.plot)
        plots.draw_leaderboard(flags.plot, facts.name, facts.board)
    if flags.html:
        flags.html.write_text(page_of(facts), "utf-8", "backslashreplace")
    if flags.json:
        print(json.dumps(facts.as_json(), default=output.for_json))
    else:
        _print(facts)


def _print(facts: Facts) -> None:
    kinds = facts.summary["columns"]
    output.print_fields(facts.fields() | _readings(kinds) | facts.health())
    if leading := [each for each in facts.importances.items() if each[1] >= LEAST_SHARE]:
        print("\nimportance  read as   column")
        for column, share in leading[:_COLUMNS_SHOWN]:
            print(f"{share:10.1%}  {kinds.get(column, ''):<8}  {escaped(str(column))}")
    if facts.members:
        print("\nHow much each member counts:")
        print(*(f"  {share:4.0%} {member}" for member, share in facts.members), sep="\n")
    if facts.board:
        _print_leaderboard(facts.board[:_LABELS_SHOWN])
    if has_features := any(facts.strongest.values()):
        print(f"\n{textwrap.fill(STRONGEST, 100)}:")
        for label, features in [*facts.strongest.items()][:_LABELS_SHOWN]:
            effects = ", ".join(f"{escaped(name)} {odds:+.2f}" for name, odds in features.items())
            print(f"  {label!r}: {effects}")
    if (facts.board or has_features) and len(facts.counts) > _LABELS_SHOWN:
        print(f"  and {len(facts.counts) - _LABELS_SHOWN:,} more labels, which --json gives")


def _readings(kinds: dict[Any, str]) -> dict[str, str]:
    """Only the columns that get little or no weight are named, as that may be a surprise."""
    parts = []
    for kind in dict.fromkeys(kinds.values()):
        names = [name for name in kinds if kinds[name] == kind]
        is_named = kind in ("id", "clock", "ignored")
        parts.append(f"{kind}: {listing(names) if is_named else output.worded(len(names))}")
    return {"columns": "; ".join(parts)} if parts else {}


def _print_leaderboard(board: list[dict[str, Any]]) -> None:
    print("\n      rating    95% interval  comparisons  label")
    for place, row in enumerate(board, 1):
        print(
            f"{place:>4}  {row['rating']:+6.2f}  {row['low']:+.2f} to {row['high']:+.2f}  "
            f"{row['comparisons']:>11,}  {escaped(str(row['label']))}"
        )
