"""What a model's weights say of one answer or of a label, as data and as text."""

from __future__ import annotations

import collections
import itertools
import math
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from lpc_stream.encoding.names import Category, Pair, Piece, Word, describe, is_term
from lpc_stream.encoding.text.digests import sealed
from lpc_stream.encoding.times import TIME_PARTS
from lpc_stream.engine.engine import Among, Engine
from lpc_stream.engine.kernels import weigh_ranked
from lpc_stream.engine.model import Model
from lpc_stream.learners.blend.state import Blended
from lpc_stream.messages import escaped
from lpc_stream.preferences.tags import NEUTRAL


def explain_winner(engine: Engine, x: Any, among: Among) -> dict[str, Any] | None:
    best = engine.ask(x, among, 2).ranking()
    if not best:
        return None
    pairs = engine.model.task.pairs_between(*best) if len(best) > 1 else []
    margin, parts = _Weighing(engine, x).of(pairs)
    winner, runner_up, *_ = [*engine.model.labels.at(best), None]
    found = _explanation(winner, runner_up, margin, parts)
    return found if len(best) > 1 else found | {"probability": 1.0}


def explain_tags(engine: Engine, x: Any, among: Among, top: int) -> list[dict[str, Any]]:
    workspace, model, found = engine.ask(x, among, top), engine.model, []
    task: Any = model.task
    weighing, slope = _Weighing(engine, x), math.exp(task.thresholds.shared[0]["log_slope"])
    for tag in workspace.ranking():
        name = model.labels.names[tag]
        strongest = max(model.labels.parts_of(name), key=workspace.board.strengths.__getitem__)
        _, parts = weighing.of([(strongest, NEUTRAL)], slope)
        found.append(_explanation(name, None, float(workspace.board.logits[tag]), parts))
    return found


def _explanation(
    winner: Any, runner_up: Any, margin: float, parts: dict[str, float]
) -> dict[str, Any]:
    return {
        "winner": winner,
        "runner_up": runner_up,
        "probability": 0.5 + 0.5 * math.tanh(margin / 2),
        "margin": margin,
        "features": parts,
        "rest": margin - sum(parts.values()),
    }


class _Weighing:
    """Of the row that the engine has just ranked."""

    def __init__(self, engine: Engine, x: Any) -> None:
        self._engine, encoder, row = engine, engine.model.encoder, engine.workspace.row
        x = engine.model.matcher.named(x)
        # The model has no text of its terms, but the example has.
        flat = [*(values := engine.flatten(x)), *encoder.numbered_ids(values)]
        cells = engine.model.flattener.unfolded(x).items() if isinstance(x, dict) else ()
        flat += [(Category, key, v) for key, v in cells if isinstance(v, str)]
        with_text = dict(zip(sealed(flat), flat, strict=True))
        names = [*encoder.dense_names[1:], *encoder.sparse_names(row.slots[: row.sparse_size])]
        self._names = list(map(with_text.get, names, names))
        is_record = isinstance(x, dict)
        self._in_bags = engine.model.flattener.unfolded(x).keys() - x.keys() if is_record else set()
        # The words that each piece is of, known to the model or not.
        self._words: dict[Hashable, list[Hashable]] = collections.defaultdict(list)
        for name in flat:
            if is_term(name) and name[0] is Word:
                spaced = f" {name[2]} "
                for start in range(len(spaced) - 3):
                    self._words[Piece, name[1], spaced[start : start + 4]].append(name)

    def of(self, pairs: list[tuple[int, int]], factor: float = 1) -> tuple[float, dict[str, float]]:
        """The sum of some pairs' log-odds, and each feature's part of it."""
        model, workspace = self._engine.model, self._engine.workspace
        total, sums = 0.0, np.zeros(1 + len(self._names))
        for pair in pairs:
            margin, slope = model.kernels[weigh_ranked](model.state, workspace, *pair)
            total += margin * slope
            sums += factor * slope * model.state.parts_of(workspace.row, *pair)
        parts: dict[str, float] = collections.defaultdict(float)
        named = workspace.row.named
        for label, boost in zip(named.labels[: named.size], named.boosts.tolist(), strict=False):
            if sign := sum((label == a) - int(label == b) for a, b in pairs) * (boost != 0):
                parts[f"the words of {model.labels.names[label]!r}"] += sign * boost
        for name, part in zip(self._names, sums[1:].tolist(), strict=True):
            for source in (sources := list(self._sources(name))) if part else ():
                parts[self._shown(source)] += part / len(sources)
        return total, dict(sorted(parts.items(), key=lambda item: -abs(item[1])))

    def _shown(self, name: Hashable) -> str:
        if self._engine.model.encoder.is_time(name):
            return f"{name}: date"
        if is_term(name) and name[0] is Category and name[2] in TIME_PARTS:
            return f"{name[1]}: {TIME_PARTS[name[2]][0]}"
        return (
            f"{name[1]}: {name[2]!r}" if is_term(name) and name in self._in_bags else describe(name)
        )

    def _sources(self, name: Hashable) -> Iterator[Hashable]:
        """A pair or a piece is credited to its words."""
        if is_term(name) and name[0] is Pair:
            yield from ((Word, name[1], word) for word in name[2].split(" ") if word)
        else:
            yield from self._words.get(name, [name])


def member_shares(model: Model) -> list[tuple[str, float]]:
    if not isinstance(model.state, Blended):
        return []
    members = getattr(model.learner, "members", ())  # a lone forest has none
    return list(zip(map(str, members), model.state.member_shares(), strict=False))


_FEATURES_SHOWN, _TAGS_SHOWN, _FEATURES_OF_TAG = 12, 20, 4
_NO_LABEL = "No label to choose from yet."


def describe_winner(model: Model, headline: str, found: dict[str, Any] | None) -> str:
    if found is None:
        return _NO_LABEL
    lines = _opening(model, headline)
    if found["runner_up"] is not None:
        # A vote's winner may lose to the runner-up.
        verb = "beats" if found["margin"] > 0 else "against"
        lines.append(
            f"{found['winner']!r} {verb} {found['runner_up']!r} ({found['probability']:.1%}), "
            f"by log-odds of {found['margin']:+.2f}:"
        )
        shown = _main_reasons(found, _FEATURES_SHOWN)
        lines += [f"  {part:+6.2f}  {escaped(name)}" for name, part in shown.items()]
        lines.append(f"  {found['margin'] - sum(shown.values()):+z6.2f}  all else")
    return "\n".join(lines)


def describe_tags(model: Model, chosen: list[Any], explained: list[dict[str, Any]]) -> str:
    if not explained:
        return _NO_LABEL
    lines = _opening(model, f"Chosen: {chosen}." if chosen else "No tag is chosen.")
    for found in explained[:_TAGS_SHOWN]:
        shown = _main_reasons(found, _FEATURES_OF_TAG).items()
        reasons = ", ".join(f"{escaped(name)} {part:+.2f}" for name, part in shown)
        lines.append(f"  {found['winner']!r} ({found['probability']:.1%})  {reasons}".rstrip())
    if len(explained) > _TAGS_SHOWN:
        lines.append(f"  and {len(explained) - _TAGS_SHOWN:,} more, which explain_one gives")
    return "\n".join(lines)


def _main_reasons(found: dict[str, Any], most: int) -> dict[str, float]:
    largest = itertools.islice(found["features"].items(), most)
    return {name: part for name, part in largest if round(part, 2)}


def _opening(model: Model, headline: str) -> list[str]:
    members = member_shares(model)
    learner = "a blend" if members else " ".join(str(model.learner).split())
    shares = (f"  {share:4.0%} of the weight: {member}" for member, share in members)
    return [f"{headline} Learner: {learner}.", *shares]
