"""Explanations as text, in at most 30 lines."""

from __future__ import annotations

import itertools
from typing import Any

from lpc_stream.engine.model import Model
from lpc_stream.estimators.explanation import member_shares
from lpc_stream.wording import escaped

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
        shown = dict(itertools.islice(found["features"].items(), _FEATURES_SHOWN))
        lines += [f"  {part:+6.2f}  {escaped(name)}" for name, part in shown.items()]
        lines.append(f"  {found['margin'] - sum(shown.values()):+6.2f}  all else")
    return "\n".join(lines)


def describe_tags(model: Model, chosen: list[Any], explained: list[dict[str, Any]]) -> str:
    if not explained:
        return _NO_LABEL
    lines = _opening(model, f"Chosen: {chosen}." if chosen else "No tag is chosen.")
    for found in explained[:_TAGS_SHOWN]:
        shown = itertools.islice(found["features"].items(), _FEATURES_OF_TAG)
        reasons = ", ".join(f"{escaped(name)} {part:+.2f}" for name, part in shown)
        lines.append(f"  {found['winner']!r} ({found['probability']:.1%})  {reasons}".rstrip())
    if len(explained) > _TAGS_SHOWN:
        lines.append(f"  and {len(explained) - _TAGS_SHOWN:,} more, which explain_one gives")
    return "\n".join(lines)


def _opening(model: Model, headline: str) -> list[str]:
    members = member_shares(model)
    learner = "a blend" if members else " ".join(str(model.learner).split())
    shares = (f"  {share:4.0%} of its say: {member}" for member, share in members)
    return [f"{headline} Learner: {learner}.", *shares]
