"""Teaching the default tagger in threads.

Each thread trains a copy of its own tags' columns. Neighbouring columns of one table would be
fetched back and forth between cores, which can take longer than one thread does.
"""

from __future__ import annotations

import functools
from collections.abc import Hashable
from typing import Any

import numpy as np

from lpc_stream.aggregation.tag_selection import TagRules
from lpc_stream.encoding.batch import Batch
from lpc_stream.encoding.encoder import UNSEEN
from lpc_stream.estimators import tag_logs
from lpc_stream.estimators.core import Core
from lpc_stream.estimators.scratch import Scratch
from lpc_stream.estimators.streaming import name_admitted
from lpc_stream.estimators.tagger_kernels import Pass, stream_batch
from lpc_stream.estimators.threads import Parts, Threads, shard_parts

# The threads wait for each other after so many strengths.
_LOGGED_CELLS = 1 << 21
# The copies pay if the rows use each feature so often.
_USES = 4


def learn_the_rest(
    core: Core,
    rules: TagRules,
    batch: Batch,
    job: Pass,
    new: dict[Hashable, int],
    threads: Threads,
    start: int,
) -> bool:
    """Learn the rows from `start` on, unless threads would not pay or would change the result.

    The tags that are still to come are added first, so that the threads need not stop for them.
    Until its first row, each learns what the spare does.
    """
    model = core.model
    coming = {tag: row for tag, row in new.items() if tag not in model.labels.indices}
    unseen = batch.codes == UNSEEN
    features, name_bytes = int(unseen.sum()), int(batch.name_bytes[unseen].sum())
    entries = batch.starts[-1] - batch.starts[start]
    if entries < _USES * (len(model.encoder.code_of) + features):
        return False
    # At the ceiling, features are dropped, and it matters when a tag comes.
    if not model.would_hold(list(coming), features, name_bytes):
        return False

    arrived = np.searchsorted(list(coming.values()), np.arange(batch.rows), side="right")
    job.labels_by_row = model.state.labels + arrived.astype(np.int32)
    core.add_labels(list(coming))
    job.targets.look_up(model.labels.indices)
    while (start := _learn_apart(core, rules, batch, job, threads, start)) < batch.rows:
        # The row has features that the kernel could not admit.
        model.add_features(batch.flat_row(start))
        batch.look_up(model.encoder.code_of)
    return True


def _learn_apart(
    core: Core, rules: TagRules, batch: Batch, job: Pass, threads: Threads, start: int
) -> int:
    """Returns the row at which the kernels stop."""
    model, whole = core.model, core.model.state
    entry, labels = model.kernels[stream_batch], whole.labels
    shards: list[Any] = shard_parts(core, batch, threads.count)
    threads.run([own.state.keep_own_columns for own in shards])

    # The logs of the rows before, for one thread to take.
    waiting: dict[str, list[tag_logs.Excerpt]] = {}

    def catch_up() -> None:
        if excerpts := waiting.pop("logs", None):
            tag_logs.replay(model.aggregator, excerpts, labels)

    def run(first: int, last: int, own: Parts, room: Scratch) -> int:
        reached = entry(*own[:3], room, own.batch, rules, job, first, last)
        # The thread that ends first would only wait.
        catch_up()
        return reached

    reached = last = start
    try:
        while reached == last < batch.rows:
            first, last = last, min(last + -(-_LOGGED_CELLS // labels), batch.rows)
            shards = [s._replace(aggregator=tag_logs.new_log(last - first, labels)) for s in shards]
            reached = threads.learn(shards, batch.longest_row, functools.partial(run, first, last))
            waiting["logs"] = [tag_logs.excerpt(own.aggregator, own.state) for own in shards]
    finally:
        catch_up()
        name_admitted(core, batch)
        for own in shards:
            own.state.put_columns(whole)
    return reached
