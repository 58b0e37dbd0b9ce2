"""A tagger's shards each know only their own tags, so the thresholds learn from their logs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from lpc_stream.aggregation.thresholds import Thresholds
from lpc_stream.compiled.jit import call, without_gil
from lpc_stream.compiled.structs import Array
from lpc_stream.compiled.tables import Extent
from lpc_stream.estimators.scratch import Scratch, this_thread
from lpc_stream.learners.neutral import NeutralModels


class Excerpt(NamedTuple):
    """The columns of a log that one shard can vouch for."""

    tags: slice
    strengths: Array
    relevance: Array
    weights: Array


def new_log(rows: int, labels: int) -> Thresholds:
    log = Thresholds().resize(Extent(labels, 0, 0))
    log.start_log(rows, labels)
    return log


def excerpts(log: Thresholds, shard: NeutralModels) -> list[Excerpt]:
    strengths, relevance, weights = (
        values[: log.logged]
        for values in (log.logged_strengths, log.logged_relevance, log.logged_weights)
    )
    return [
        Excerpt(tags, strengths[:, tags], relevance[:, tags], weights) for tags in shard.own_spans()
    ]


def replay(thresholds: Thresholds, parts: Sequence[Excerpt], labels: int) -> None:
    """Teach the thresholds what all shards have logged."""
    weights = parts[0].weights
    joined = new_log(len(weights), labels)
    joined.logged, joined.logged_weights[:] = len(weights), weights
    for tags, strengths, relevance, _ in parts:
        joined.logged_strengths[:, tags], joined.logged_relevance[:, tags] = strengths, relevance
    call(_replay, thresholds, this_thread.reserve(Extent(labels, 0, 0), 0), joined)


@without_gil
def _replay(thresholds: Thresholds, scratch: Scratch, log: Thresholds) -> None:
    logits = scratch.board.logits
    for example in range(log.logged):
        thresholds.calibrate(log.logged_strengths[example], logits)
        thresholds.learn(log.logged_relevance[example], logits, log.logged_weights[example])
