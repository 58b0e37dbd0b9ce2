"""The tasks that run on workers. None changes its input, so a lost one can be run again.

A shard is a whole copy of the model. It reads every row, and trains only its own pairs or tags.
"""

from __future__ import annotations

import copy
import pickle
from typing import Any, NamedTuple

import numpy as np

from lpc_stream.aggregation.thresholds import Thresholds
from lpc_stream.compiled.jit import call
from lpc_stream.compiled.structs import Array
from lpc_stream.compiled.tables import Extent
from lpc_stream.encoding.tag_batch import new_tags, read_tag_batch
from lpc_stream.estimators.scratch import this_thread
from lpc_stream.estimators.tagger_batches import new_log
from lpc_stream.estimators.tagger_kernels import replay
from lpc_stream.estimators.threads import is_shardable
from lpc_stream.estimators.warm_up import WARM_UP_EXAMPLES
from lpc_stream.learners.neutral import NeutralModels


class Log(NamedTuple):
    """What a tagger's shard saw of its own tags, for the thresholds to learn from."""

    tags: Array
    strengths: Array
    relevance: Array


def _rows(part: Any, rows: slice) -> Any:
    return getattr(part, "iloc", part)[rows]


def check_shardable(model: Any) -> None:
    inner = model._core.model
    if inner.aggregator.reads_other_pairs:
        raise ValueError(
            "adaptive voting reads every pair, so it cannot be sharded; use 'weighted'"
        )
    if not is_shardable(inner):
        remedy = "with a max_memory that holds its pairs, or learn in one process"
        raise ValueError(
            f"{model.chosen_learner} couples all labels, so it cannot be sharded; use "
            f"learner=AROW('diagonal') {remedy}. predict works with any learner"
        )


def warm_up(stored: Any, X: Any, y: Any) -> Any:
    """A model's first examples settle its learner, so they are learned in one piece."""
    model = pickle.loads(stored) if isinstance(stored, bytes) else copy.deepcopy(stored)
    if model._core.warm_up:
        first = slice(WARM_UP_EXAMPLES)
        model.learn_many(_rows(X, first), _rows(y, first))
    return model


def is_settled(model: Any) -> bool:
    if model._core.warm_up is None:
        check_shardable(model)
    return model._core.warm_up is None


def learn_shard(
    before: Any, X: Any, y: Any, start: int, shard: int, shards: int
) -> tuple[Any, Log | None]:
    X, y, model = _rows(X, slice(start, None)), _rows(y, slice(start, None)), copy.deepcopy(before)
    inner = model._core.model
    inner.become_shard(shard, shards)
    if not isinstance(inner.state, NeutralModels):
        model.learn_many(X, y)
        check_shardable(model)
        return model, None
    rows = X.shape[0]
    labels = inner.state.labels + len(
        new_tags(read_tag_batch(y, rows), np.ones(rows), inner.labels)
    )
    log = inner.aggregator = new_log(rows, labels).resize(inner.capacity)
    model.learn_many(X, y)
    own = np.flatnonzero(inner.state.owners()[1][:labels] % shards == shard)
    return model, Log(own, log.logged_strengths[:, own], log.logged_relevance[:, own])


def thresholds_of(model: Any) -> dict[str, Array]:
    return model._core.model.aggregator.export_tables(model._core.model.extent)


def replay_logs(before: dict[str, Array], *logs: Log | None) -> dict[str, Array]:
    shards = [log for log in logs if log]
    if not shards:
        return before
    rows, labels = len(shards[0].strengths), sum(len(log.tags) for log in shards)
    joined, extent = new_log(rows, labels), Extent(labels, 0, 0)
    for tags, strengths, relevance in shards:
        joined.logged_strengths[:, tags], joined.logged_relevance[:, tags] = strengths, relevance
    joined.logged, joined.logged_weights[:] = rows, 1
    thresholds = Thresholds().resize(extent)
    thresholds.import_tables(before)
    call(replay, thresholds, this_thread.reserve(extent, 0), joined)
    return thresholds.export_tables(extent)


def _shares(model: Any, shard: int, shards: int) -> tuple[Array, dict[str, Array]]:
    """The places that a shard owns along one axis, and each table with that axis first."""
    state = model._core.model.state
    axis, owners = state.owners()
    tables = {
        field.name: np.moveaxis(getattr(state, field.name), field.axes.index(axis), 0)
        for field in state._tables()
    }
    return np.flatnonzero(owners % shards == shard), tables


def own_share(model: Any, shard: int, shards: int) -> dict[str, Array]:
    places, _ = _shares(model, shard, shards)
    state, inner = model._core.model.state, model._core.model
    axis, tables = state.owners()[0], state.export_tables(inner.extent)
    return {
        field.name: np.moveaxis(tables[field.name], field.axes.index(axis), 0)[places]
        for field in state._tables()
    }


def put_share(model: Any, shard: int, shards: int, share: dict[str, Array]) -> None:
    places, tables = _shares(model, shard, shards)
    for name, values in share.items():
        corner: Any = (places, *map(slice, values.shape[1:]))
        tables[name][corner] = values


def put_thresholds(model: Any, tables: dict[str, Array]) -> None:
    """With a model for each pair, the first shard has every pair that thresholds learn from."""
    if isinstance(model._core.model.state, NeutralModels):
        model._core.model.aggregator.import_tables(tables)
