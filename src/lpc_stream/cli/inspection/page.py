"""One page of HTML about a model, with no script and nothing to fetch."""

from __future__ import annotations

import html
import itertools
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from lpc_stream.cli.evaluation import plots
from lpc_stream.cli.inspection.facts import LEAST_SHARE, STRONGEST, Facts
from lpc_stream.cli.output import worded
from lpc_stream.messages import escaped

# A table shows so many rows, and folds the others away, up to the most.
_OPEN_ROWS, _MOST_ROWS = 12, 2000
_PANELS, _CURVES, _TERMS = 12, 4, 10
# The effects of all a column's terms on all labels are held at once.
_MOST_EFFECTS = 5e7
_HEAD = """<!DOCTYPE html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 14px/1.4 system-ui, sans-serif; color: #222; max-width: 76em; margin: 1.5em auto;
  padding: 0 1em; overflow-wrap: anywhere }
h2 { font-size: 1.25em; border-bottom: 1px solid #ccc } h3 { font-size: 1em; margin: 0 }
p, th, summary { color: #666; font-weight: normal } summary { cursor: pointer }
table { width: 100%; table-layout: fixed; border-collapse: collapse }
th, td { text-align: left; vertical-align: top; padding: 2px 8px 2px 0 }
tr + tr { border-top: 1px solid #eee } svg { max-width: 100%; height: auto; overflow: visible }
.grid { display: grid; gap: 1em 2em; grid-template-columns: repeat(auto-fit, minmax(21em, 1fr)) }
.wide { grid-template-columns: repeat(auto-fit, minmax(min(26em, 100%), 1fr)) }
.bar { background: #b9d7ee; white-space: nowrap } .against { background: #f6c9b0 }
.chip { display: inline-block; margin-right: 1em }
</style>"""


def page_of(facts: Facts) -> str:
    name = html.escape(escaped(facts.name))
    return "\n".join([_HEAD, f"<title>{name}</title><h1>{name}</h1>", *_sections(facts), "</html>"])


def _sections(facts: Facts) -> Iterator[str]:
    members = {f"{share:.0%} of the weight": member for member, share in facts.members}
    yield '<div class="grid wide"><div><h2>Model</h2>'
    yield _fields(facts.fields() | members)
    yield f"</div><div><h2>How it is doing</h2>{_fields(facts.health())}</div></div>"
    if facts.board:
        yield f'<h2>Leaderboard</h2><div class="grid wide">{plots.leaderboard_svg(facts.board)}'
        form = "{rating:+.2f}", "{low:+.2f} to {high:+.2f}", "{comparisons:,}"
        rows = [[_text(r["label"]), *(each.format_map(r) for each in form)] for r in facts.board]
        table = _table({"label": 42, "rating": 12, "95% interval": 26, "comparisons": 20}, rows)
        yield f"<div>{table}</div></div>"
    if kinds := facts.summary["columns"]:
        shares, most = facts.importances, max(facts.importances.values(), default=1)
        rows = [
            [_text(key), kinds.get(key, ""), _bar(shares.get(key), most, ".1%")]
            for key in shares | kinds
        ]
        yield "<h2>Columns</h2>" + _table({"column": 30, "read as": 12, "importance": 58}, rows)
    leading = itertools.islice(facts.importances.items(), _PANELS)
    if panels := "".join(_panel(facts, key) for key, share in leading if share >= LEAST_SHARE):
        yield "<h2>Effects</h2><p>What each value adds to the log-odds, in an average row.</p>"
        yield f'<div class="grid">{panels}</div>'
    has_features = any(facts.strongest.values())
    if has_features or (facts.counts and not facts.board):
        most = max(count or 1 for count in facts.counts.values())
        rows = [
            [_text(label), _bar(count, most, ","), _chips(facts.strongest[label])]
            for label, count in facts.counts.items()
        ]
        yield "<h2>Labels</h2>" + f"<p>{STRONGEST}.</p>" * has_features
        yield _table({"label": 25, "count": 10, "strongest features" * has_features: 65}, rows)


def _panel(facts: Facts, column: Hashable) -> str:
    """A column's curves, and its strongest categories or words."""
    assert facts.influence
    labels, kind = facts.influence.labels, facts.summary["columns"].get(column)
    if kind != "number" and facts.basics["features"] * len(labels) > _MOST_EFFECTS:
        return ""
    try:
        values, effects = facts.influence.effects(column)
    except ValueError:  # A vector or a rare key has none.
        return ""
    names = [_text(f"{label!s:.60}") for label in labels] if facts.counts else ["a candidate"]
    # Of two classes, each mirrors the other, and the rarer is the one of interest.
    if len(labels) == 2 and np.allclose(effects[:, 0], -effects[:, 1]):
        rarer = max(0, 1, key=lambda place: [*facts.counts].index(labels[place]))
        names, effects = [names[rarer]], effects[:, [rarer]]
    is_term, body = np.array([isinstance(value, str) for value in values], bool), ""
    if len(curves := effects[~is_term]) > 1:
        drawn = (-np.ptp(curves, axis=0)).argsort(kind="stable")[:_CURVES]
        numbers = [*itertools.compress(values, ~is_term)]
        body += plots.curves_svg(numbers, curves[:, drawn], is_time=kind == "time")
        for place, colour in zip(drawn, plots.COLOURS, strict=False):
            body += f'<span class="chip"><b style="color:{colour}">━</b> for {names[place]}</span>'
    if len(terms := np.flatnonzero(is_term)):
        # Among many labels, the one that a term speaks for says more than one that it rules out.
        places = effects.argmax(axis=1)[terms]
        sizes = effects[terms, places]
        chosen = sorted((-abs(sizes)).argsort(kind="stable")[:_TERMS], key=lambda n: -sizes[n])
        most = abs(sizes).max()
        rows = [
            [_text(values[terms[n]]), names[places[n]], _bar(sizes[n], most, "+.2f")]
            for n in chosen
        ]
        body += _table({"value": 33, "for": 43, "log-odds": 24}, rows)
    return body and f"<div><h3>{_text(column)}</h3>{body}</div>"


def _text(value: Any) -> str:
    """Isolated, so that right-to-left text reorders nothing beside it."""
    return f"<bdi>{html.escape(escaped(str(value)))}</bdi>"


def _chips(effects: dict[str, float]) -> str:
    return "".join(f'<span class="chip">{_text(k)} {v:+.2f}</span>' for k, v in effects.items())


def _bar(value: float | None, most: float, form: str) -> str:
    if value is None:
        return ""
    side, width = " against" * bool(value < 0), abs(value) / (most or 1)
    return f'<div class="bar{side}" style="width:{width:.1%}">{value:{form}}</div>'


def _fields(fields: dict[str, Any]) -> str:
    rows = (f'<tr><th style="width:9em">{k}<td>{html.escape(worded(v))}' for k, v in fields.items())
    return f"<table>{''.join(rows)}</table>"


def _table(widths: dict[str, int], rows: Sequence[Sequence[str]]) -> str:
    """The headings come with their widths in percent, and the cells as HTML."""
    head = "".join(f'<th style="width:{width}%">{name}' for name, width in widths.items())
    first, rest = (
        f"<table><tr>{head}{''.join('<tr><td>' + '<td>'.join(row) for row in part)}</table>"
        for part in (rows[:_OPEN_ROWS], rows[_OPEN_ROWS:_MOST_ROWS])
    )
    if len(rows) > _MOST_ROWS:
        rest += f"<p>and {len(rows) - _MOST_ROWS:,} more, which --json gives</p>"
    folded = f"<details><summary>{len(rows) - _OPEN_ROWS:,} more</summary>{rest}</details>"
    return first + folded * (len(rows) > _OPEN_ROWS)
