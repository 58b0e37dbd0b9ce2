"""Teaching one model in several threads.

Each reads and scales every row for itself, and trains its share of the tables. So all stop at the
same row.
"""

from __future__ import annotations

import bisect
import functools
from collections.abc import Hashable
from typing import Any, cast

import numpy as np

from lpc_stream.aggregation import tag_logs
from lpc_stream.aggregation.served import ServedAnswers
from lpc_stream.compiled.structs import Array
from lpc_stream.compiled.tables import Shape
from lpc_stream.encoding.batch.batch import Batch
from lpc_stream.encoding.vocabulary.lexicon import UNSEEN
from lpc_stream.engine import growth
from lpc_stream.engine.batch.kernels import Pass, run_batch
from lpc_stream.engine.batch.threads import FEWEST_ROWS, ChunkSize, RunOnce, Threads
from lpc_stream.engine.engine import Engine
from lpc_stream.engine.model import Model
from lpc_stream.engine.workspace import Workspace
from lpc_stream.learners.base import Shardable
from lpc_stream.learners.neutral import SPARSE_TAGS
from lpc_stream.learners.neutral.dense import MANY_TAGS, DenseTagModels
from lpc_stream.preferences.pairs import NOT

# The threads of a tagger wait for each other after at most so many strengths.
_LOGGED_CELLS = 1 << 21
# Their copies pay if the rows use each feature so often.
_USES = 4


def is_shardable(model: Model) -> bool:
    return isinstance(model.state, Shardable) and not model.task.why_unshardable()


def has_bounces(starts: Array, codes: Array, weights: Array) -> bool:
    """A `Not` is shared out by the probabilities of all labels, which no one shard knows."""
    return bool((codes[starts[:-1][weights > 0]] == NOT).any())


class Shards:
    def __init__(
        self, engine: Engine, batch: Batch, job: Pass, threads: Threads, room: int
    ) -> None:
        self._engine, self._batch, self._job, self._threads = engine, batch, job, threads
        self._has_threads = threads.count > 1 and not has_bounces(
            job.starts, job.codes, job.weights
        )
        self._room, self._workspaces = room, [Workspace() for _ in range(1, threads.count)]

    def _fit_workspaces(self, labels: int) -> list[Workspace]:
        engine, for_ids = self._engine, self._engine.model.encoder.room_for_ids()
        has_strings = self._batch.strings.size + for_ids > 0
        needed = Shape(labels, engine.model.capacity.dense, self._room + for_ids)
        engine.workspace, *self._workspaces = every = [
            each.fitting(needed, has_strings) for each in (engine.workspace, *self._workspaces)
        ]
        return every

    def can_share_pairs(self, rows: int) -> bool:
        """The first shard has every pair that a tagger's thresholds learn from."""
        model = self._engine.model
        is_worth_it = self._has_threads and rows >= FEWEST_ROWS
        return is_worth_it and model.state.has_all_pairs() and is_shardable(model)

    def learn_pairs(self, start: int, stop: int) -> int:
        """All write into the model's own tables, so once one has begun, all must end."""
        model, batch, calls = self._engine.model, self._batch, []
        entry, workspaces = model.kernels[run_batch], self._fit_workspaces(model.state.labels)
        for shard, workspace in enumerate(workspaces):
            state = cast(Shardable, model.state).for_shard(shard, len(workspaces))
            parts = [model.encoder, state, model.task, workspace, batch]
            if shard:
                task = model.task.for_thread(shares_tables=False)
                task.served = ServedAnswers(0)
                parts = [model.encoder.for_thread(), state, task, workspace, batch.for_thread()]
            calls.append(
                RunOnce(workspace, functools.partial(entry, *parts, self._job, start, stop))
            )

        def finish() -> None:
            for call in calls:
                call.finish()
            batch.name_admitted(model.encoder)

        self._engine.changes.commit(finish)
        self._threads.run([call.attempt for call in calls])
        return workspaces[0].reached

    def can_share_tags(self, start: int, coming: list[Hashable]) -> bool:
        model, batch = self._engine.model, self._batch
        is_dense = isinstance(model.state, DenseTagModels)
        if self._threads.count < 2 or not (is_dense and is_shardable(model)):
            return False
        if not model.state.has_room(0, 0):
            return False
        entries = (len(batch.values) + batch.most_terms // 4) * (1 - start / batch.rows)
        features = model.encoder.size + int(np.count_nonzero(batch.codes == UNSEEN))
        # At the ceiling, features are dropped, and it matters when a tag comes.
        has_room = growth.name_limit_with(model, coming) >= model.encoder.name_bytes
        # So it does when the tags become many.
        labels = range(model.state.labels, model.state.labels + len(coming))
        has_room &= SPARSE_TAGS not in labels and MANY_TAGS not in labels
        return has_room and entries >= _USES * features

    def learn_tags(self, start: int, coming: list[Hashable], label_rows: list[int]) -> int:
        """Each thread trains a copy of its own tags' columns, and the model takes them at the end.

        Neighbouring columns of one table would be fetched back and forth between cores. The copies
        have the tags still to come, which until their first rows learn what the template does.
        """
        engine, threads, batch = self._engine, self._threads, self._batch
        model: Any = engine.model
        labels, entry = model.state.labels + len(coming), model.kernels[run_batch]
        thresholds = model.task.thresholds.for_thread(shares_tables=False).resize(
            Shape(labels, 0, 0)
        )
        pack = functools.partial(model.state.packed, shards=threads.count, labels=labels)
        states = threads.run([functools.partial(pack, shard) for shard in range(threads.count)])
        task = model.task.twin()
        task.name_index = task.name_index.following(model.labels.extended(coming))
        shards = [
            (model.encoder.for_thread(), state, task.twin(), workspace, batch.for_thread())
            for state, workspace in zip(states, self._fit_workspaces(labels), strict=True)
        ]
        for shard, (encoder, _, its_task, *_) in enumerate(shards):
            encoder.name_limit = growth.name_limit_with(model, coming)
            its_task.record = task.record.for_thread(shares_tables=False)
            its_task.served = ServedAnswers(0) if shard else task.served
        # The logs of the rows before, for one thread to take.
        waiting: dict[None, list[tag_logs.Excerpt]] = {}

        def catch_up() -> None:
            if excerpts := waiting.pop(None, None):
                tag_logs.replay(thresholds, excerpts, labels)

        def run_shard(parts: Any, first: int, last: int) -> int:
            parts[2].thresholds = tag_logs.new_log(parts[2].thresholds, last - first, labels)
            reached = entry(*parts, self._job, first, last)
            # The thread that ends first would only wait.
            catch_up()
            return reached

        def run(first: int, last: int) -> int:
            reached = threads.run(
                [functools.partial(run_shard, each, first, last) for each in shards]
            )
            waiting[None] = [tag_logs.excerpt(each[2].thresholds, each[1]) for each in shards]
            return reached[0]

        chunks, reached, stop = ChunkSize(), start, start
        while reached == stop < batch.rows:
            reached, stop = chunks.run(
                run, stop, min(stop + -(-_LOGGED_CELLS // labels), batch.rows)
            )
        catch_up()

        engine.changes.begin(stands_if_learned=False)
        model.encoder = shards[0][0]
        shards[0][4].name_admitted(model.encoder)
        arrived = bisect.bisect_left(label_rows, reached) - (len(label_rows) - len(coming))
        model.reserve()
        growth.add_labels(model, coming[:arrived])
        model.task.record = shards[0][2].record
        model.task.thresholds = thresholds.resize(model.capacity)
        model.state.bends = states[0].bends.resize(model.capacity)
        model.state.rehearsal = states[0].rehearsal.resize(model.capacity)

        def finish() -> None:
            for state in states:
                state.put_columns(model.state)

        engine.changes.commit(finish)
        engine.settle()
        return reached
