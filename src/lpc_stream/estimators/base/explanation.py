"""What a model's weights say of one answer or of a label, as data and as text."""

from __future__ import annotations

import itertools
import math
from typing import Any

from lpc_stream.engine.engine import Among, Engine
from lpc_stream.engine.model import Model
from lpc_stream.estimators.base.weighing import Weighing
from lpc_stream.learners.blend.state import Blended
from lpc_stream.messages import escaped
from lpc_stream.preferences.tags import NEUTRAL


def explain_winner(engine: Engine, x: Any, among: Among) -> dict[str, Any] | None:
    best = engine.ask(x, among, 2).ranking()
    if not best:
        return None
    pairs = engine.model.task.pairs_between(*best) if len(best) > 1 else []
    margin, parts = Weighing(engine, x).of(pairs)
    winner, runner_up, *_ = [*engine.model.labels.at(best), None]
    found = _explanation(winner, runner_up, margin, parts)
    return found if len(best) > 1 else found | {"probability": 1.0}


def explain_tags(engine: Engine, x: Any, among: Among, top: int) -> list[dict[str, Any]]:
    workspace, model, found = engine.ask(x, among, top), engine.model, []
    task: Any = model.task
    weighing, slope = Weighing(engine, x), math.exp(task.thresholds.shared[0]["log_slope"])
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
