"""A tagger's shards each know only their own tags, so the thresholds learn from their logs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from lpc_stream.aggregation.example_log import Log
from lpc_stream.aggregation.tag_selection import TagBoard
from lpc_stream.aggregation.thresholds import Thresholds
from lpc_stream.compiled.jit import helper, without_gil
from lpc_stream.compiled.structs import Array
from lpc_stream.compiled.tables import Shape
from lpc_stream.encoding.row import Named
from lpc_stream.learners.neutral.tag_models import TagModels

# Logs are joined in pieces that stay in the cache.
_JOINED_CELLS = 1 << 16
_SHARED = "weights", "is_open", "may_be_complete", "named", "shares"


class Excerpt(NamedTuple):
    """The columns of a log that one shard can vouch for."""

    tags: slice
    strengths: Array
    relevance: Array
    # These are the same in every shard.
    weights: Array
    is_open: Array
    may_be_complete: Array
    named: Array
    shares: Array


def new_log(before: Thresholds, rows: int, labels: int) -> Thresholds:
    """A shard's thresholds, which keep only the tally of those before."""
    thresholds = Thresholds().resize(Shape(labels, 0, 0))
    thresholds.log, thresholds.reviews.tally = Log(rows, labels), before.reviews.tally.copy()
    return thresholds


def excerpt(thresholds: Thresholds, shard: TagModels) -> Excerpt:
    log = thresholds.log
    rows, tags = slice(log.size), shard.shard_tags()
    columns = log.strengths[rows, tags], log.relevance[rows, tags]
    return Excerpt(tags, *columns, *(getattr(log, name)[rows] for name in _SHARED))


def replay(thresholds: Thresholds, parts: Sequence[Excerpt], labels: int) -> None:
    """Teach the thresholds what all shards have logged."""
    board, rows = TagBoard(labels, Named()), len(parts[0].weights)
    joined = Log(step := min(-(-_JOINED_CELLS // labels), rows), labels)
    for start in range(0, rows, step or 1):
        count = joined.size = min(step, rows - start)
        for name in _SHARED:
            getattr(joined, name)[:count] = getattr(parts[0], name)[start : start + count]
        for tags, strengths, relevance, *_ in parts:
            joined.strengths[:count, tags] = strengths[start : start + count]
            joined.relevance[:count, tags] = relevance[start : start + count]
        _replay(thresholds, board, joined)


@helper
@without_gil
def _replay(thresholds: Thresholds, board: TagBoard, log: Log) -> None:
    for example in range(log.size):
        thresholds.calibrate(log.strengths[example], board.logits)
        log.recall(example, board)
        thresholds.learn(
            board, log.relevance[example], log.strengths.shape[1], log.weights[example], True
        )
