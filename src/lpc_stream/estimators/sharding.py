"""Training a model in shards, as tasks for workers.

None changes its input, so a lost one can be run again.
A shard is a copy of the model that reads every row, and trains only its own pairs or tags. Of the
default tagger's weights it holds only its own.
"""

from __future__ import annotations

import copy
import pickle
from typing import Any

import numpy as np

from lpc_stream.aggregation import tag_logs
from lpc_stream.aggregation.tag_logs import Excerpt
from lpc_stream.aggregation.thresholds import Thresholds
from lpc_stream.compiled.structs import Array
from lpc_stream.compiled.tables import Shape
from lpc_stream.engine.batch.shards import has_bounces, is_shardable
from lpc_stream.engine.selection.warm_up import WARM_UP_EXAMPLES
from lpc_stream.learners.neutral.sparse import GROUPS
from lpc_stream.learners.neutral.tag_models import TagModels


def _rows(part: Any, rows: slice) -> Any:
    return getattr(part, "iloc", part)[rows]


def is_warming_up(model: Any) -> bool:
    return model._engine.model.warm_up is not None


def check_ahead(model: Any) -> None:
    """Refuse a model that cannot be sharded, unless its warm-up has yet to choose the learner."""
    if model._engine.model.setup.learner or not is_warming_up(model):
        check_shardable(model)


def check_shardable(model: Any) -> None:
    inner = model._engine.model
    if cause := inner.task.why_unshardable():
        raise ValueError(
            f"{cause}, so the model cannot be sharded; learn in one process. predict works with it"
        )
    if not is_shardable(inner):
        remedy = "with a max_memory that holds its pairs, or learn in one process"
        raise ValueError(
            f"{model.chosen_learner} couples all labels, so it cannot be sharded; use "
            f"learner=AROW('diagonal') {remedy}. predict works with any learner"
        )


class WithWarmUp:
    """A model that keeps the examples of its warm-up as it travels between workers."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def __reduce__(self) -> Any:
        return _with_warm_up, (type(self.model), *self.model._state_and_examples())


def _with_warm_up(cls: Any, state: Any, kept: Any) -> WithWarmUp:
    return WithWarmUp(cls._restored(state, kept))


def warm_up(stored: bytes | WithWarmUp, X: Any, y: Any) -> WithWarmUp:
    """A model's first examples settle its learner, so they are learned in one piece."""
    model = pickle.loads(stored).model if isinstance(stored, bytes) else copy.deepcopy(stored.model)
    if is_warming_up(model):
        first = slice(WARM_UP_EXAMPLES)
        model.learn_many(_rows(X, first), _rows(y, first))
    return WithWarmUp(model)


def is_settled(carried: WithWarmUp) -> bool:
    if settled := not is_warming_up(carried.model):
        check_shardable(carried.model)
    return settled


def count_for(model: Any, workers: int) -> int:
    """A tagger's shards must own whole groups of tags, as it may come to be sparse."""
    if not isinstance(model._engine.model.state, TagModels):
        return workers
    return max(count for count in range(1, workers + 1) if GROUPS % count == 0)


def learn_shard(before: Any, X: Any, y: Any, start: int) -> tuple[Any, Excerpt | None]:
    X, y, model = _rows(X, slice(start, None)), _rows(y, slice(start, None)), copy.copy(before)
    inner = model._engine.model
    if not isinstance(inner.state, TagModels):
        weights = np.ones(X.shape[0])
        targets = inner.task.codec.read_targets(y, weights, inner.labels)
        if has_bounces(targets.starts, targets.codes, weights):
            raise ValueError(
                "a Not reads every pair, so it cannot be sharded; learn in one process"
            )
        model.learn_many(X, y)
        check_shardable(model)
        return model, None
    rows = X.shape[0]
    new = inner.task.codec.read_targets(y, np.ones(rows), inner.labels).new_labels
    labels = inner.state.labels + len(new)
    log = tag_logs.new_log(inner.task.thresholds.resize(inner.capacity), rows, labels)
    inner.task.thresholds = log.resize(inner.capacity)
    model.learn_many(X, y)
    excerpt = tag_logs.excerpt(inner.task.thresholds, inner.state)
    # Free the log, as the model stays on the worker.
    inner.task.thresholds = tag_logs.new_log(inner.task.thresholds, 0, 1).resize(inner.capacity)
    return model, excerpt


def thresholds_of(model: Any) -> dict[str, Array]:
    inner = model._engine.model
    is_logged = isinstance(inner.state, TagModels)
    return inner.task.thresholds.export_tables(inner.shape) if is_logged else {}


def replay_logs(before: dict[str, Array], *logs: Excerpt | None) -> dict[str, Array]:
    parts = [log for log in logs if log]
    if not parts:
        return before
    shape = Shape(1 + sum(part.strengths.shape[1] for part in parts), 0, 0)
    thresholds = Thresholds().resize(shape)
    thresholds.import_tables(before)
    tag_logs.replay(thresholds, parts, shape.labels)
    return thresholds.export_tables(shape)


def _with(model: Any, stored: dict[str, Any], **changes: Any) -> Any:
    changed = object.__new__(type(model))
    changed.__setstate__(stored | {"model": stored["model"] | changes})
    return changed


def split_off(whole: Any, shard: int, shards: int) -> Any:
    stored, inner = whole.__getstate__(), whole._engine.model
    tables = inner.state.shard_tables(inner.state.export_tables(inner.shape), shard, shards)
    return _with(whole, stored, tables=tables, shard=(shard, shards))


def trained_share(model: Any) -> dict[str, Array]:
    inner = model._engine.model
    return inner.state.trained_share(inner.state.export_tables(inner.shape))


def join(first: Any, shares: list[dict[str, Array]], thresholds: dict[str, Array]) -> Any:
    """Given the first shard, and the shares of the others."""
    stored, state = first.__getstate__(), first._engine.model.state
    # With a model for each pair, the first shard has every pair that thresholds learn from.
    learned = stored["model"]["aggregator"] | {f"thresholds.{k}": t for k, t in thresholds.items()}
    tables = state.joined([trained_share(first), *shares])
    return _with(first, stored, tables=tables, aggregator=learned, shard=(0, 1))
