"""A tagger's shards each know only their own tags, so the thresholds learn from their logs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from lpc_stream.aggregation.tag_selection import TagBoard
from lpc_stream.aggregation.thresholds import Thresholds
from lpc_stream.compiled.jit import helper, without_gil
from lpc_stream.compiled.structs import Array
from lpc_stream.compiled.tables import Shape
from lpc_stream.learners.neutral.tag_models import TagModels

# Logs are joined in pieces that stay in the cache.
_JOINED_CELLS = 1 << 16


class Excerpt(NamedTuple):
    """The columns of a log that one shard can vouch for."""

    tags: slice
    strengths: Array
    relevance: Array
    weights: Array
    # Whether the thresholds start afresh with it.
    is_first: bool = False


def new_log(rows: int, labels: int) -> Thresholds:
    log = Thresholds().resize(Shape(labels, 0, 0))
    log.start_log(rows, labels)
    return log


def excerpt(log: Thresholds, shard: TagModels) -> Excerpt:
    rows, tags = slice(log.logged), shard.shard_tags()
    strengths, relevance = log.logged_strengths[rows, tags], log.logged_relevance[rows, tags]
    return Excerpt(tags, strengths, relevance, log.logged_weights[rows])


def replay(thresholds: Thresholds, parts: Sequence[Excerpt], labels: int) -> None:
    """Teach the thresholds what all shards have logged."""
    board, rows = TagBoard(labels), len(parts[0].weights)
    joined = new_log(step := min(-(-_JOINED_CELLS // labels), rows), labels)
    for start in range(0, rows, step or 1):
        count = joined.logged = min(step, rows - start)
        joined.logged_weights[:count] = parts[0].weights[start : start + count]
        for tags, strengths, relevance, *_ in parts:
            joined.logged_strengths[:count, tags] = strengths[start : start + count]
            joined.logged_relevance[:count, tags] = relevance[start : start + count]
        _replay(thresholds, board, joined)


@helper
@without_gil
def _replay(thresholds: Thresholds, board: TagBoard, log: Thresholds) -> None:
    logits, labels = board.logits, log.logged_strengths.shape[1]
    for example in range(log.logged):
        thresholds.calibrate(log.logged_strengths[example], logits)
        relevance, weight = log.logged_relevance[example], log.logged_weights[example]
        thresholds.learn(relevance, logits, labels, weight, board.shortlist, True)
