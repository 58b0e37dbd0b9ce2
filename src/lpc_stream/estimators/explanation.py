"""A prediction and a model as text, for a reader."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from lpc_stream.encoding.names import describe
from lpc_stream.encoding.row import Row
from lpc_stream.engine.model import Model

_FEATURES_SHOWN = 3
_MOST_RIVALS = 32


def explain(model: Model, row: Row, headline: str, trace: Sequence[tuple[Any, Any, float]]) -> str:
    """Each pair asked, with the features that added most to its margin, and how much."""
    encoder, slots = model.encoder, row.slots[: row.sparse_size]
    names = ["(constant)", *map(describe, encoder.dense_names[1:])]
    names += map(describe, encoder.sparse_names(slots))
    values = np.concatenate([row.dense[: row.dense_size], row.sparse[: row.sparse_size]])

    members = member_shares(model)
    learner = "a blend" if members else model.learner
    lines = [f"{headline} Pairs asked: {len(trace)}. Learner: {learner}."]
    lines += [f"  {share:4.0%} of its say: {member}" for member, share in members]
    for first, second, preference in trace:
        if preference < 0.5:
            first, second, preference = second, first, 1 - preference
        indices = model.labels.indices
        dense, sparse = model.state.weights_of(indices[first], indices[second])
        shares = np.concatenate([dense[: row.dense_size], sparse[slots]]) * values
        largest = np.argsort(-np.abs(shares), kind="stable")[:_FEATURES_SHOWN]
        reasons = ", ".join(f"{names[at]} {shares[at]:+.2f}" for at in largest if shares[at])
        outcome = "beats" if preference > 0.5 else "ties with"
        lines.append(f"  {first!r} {outcome} {second!r} ({preference:.1%})  {reasons}".rstrip())
    return "\n".join(lines)


def member_shares(model: Model) -> list[tuple[str, float]]:
    members = getattr(model.learner, "members", None) or ()
    return list(zip(map(str, members), model.state.member_shares(), strict=False))


def strongest_features(model: Model, label: Any, count: int) -> list[tuple[str, float]]:
    """By the label's mean weights against the neutral label, or else an even sample of others."""
    encoder, index, labels = model.encoder, model.labels.indices[label], model.labels.names
    rivals = [rival for rival in range(len(labels)) if rival != index]
    rivals = [0] if labels[0] is None else rivals[:: len(rivals) // _MOST_RIVALS + 1]
    weights = np.zeros(encoder.size)
    for rival in rivals:
        dense, sparse = model.state.weights_of(index, rival)
        weights += np.concatenate([dense[1 : encoder.dense_size], sparse[: encoder.sparse_size]])
    largest = np.argsort(-np.abs(weights), kind="stable")[:count]
    dense_count = encoder.dense_size - 1
    others = iter(encoder.sparse_names(largest[largest >= dense_count] - dense_count))
    names = [encoder.dense_names[at + 1] if at < dense_count else next(others) for at in largest]
    found = zip(names, (weights[largest] / max(len(rivals), 1)).tolist(), strict=True)
    return [(describe(name), weight) for name, weight in found if abs(weight) > 0]
