"""The tagger's passes over batches."""

from __future__ import annotations

import functools
from collections.abc import Hashable
from typing import Any

import numpy as np

from lpc_stream.aggregation.tag_selection import TagRules
from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.batch import Batch
from lpc_stream.encoding.containers import read_batch
from lpc_stream.encoding.names import in_canonical_order
from lpc_stream.encoding.tag_batch import new_tags, read_tag_batch
from lpc_stream.encoding.tag_targets import TagTarget, read_tags
from lpc_stream.encoding.targets import read_weights, table_like
from lpc_stream.estimators.core import Among, Core
from lpc_stream.estimators.streaming import answer_batch, learn_batch
from lpc_stream.estimators.tagger_kernels import Pass, stream_batch
from lpc_stream.estimators.tagger_threads import learn_the_rest
from lpc_stream.estimators.threads import Threads, shard_parts
from lpc_stream.learners.neutral import NeutralModels


def to_probabilities(logits: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def admit_target(core: Core, target: TagTarget) -> dict[Hashable, bool | None]:
    """Give models to the tags that are relevant for the first time, and return the target."""
    known = core.model.labels.indices
    if new := [tag for tag in target.relevant if tag not in known]:
        core.add_labels(in_canonical_order(new))
    listed: dict[Hashable, bool | None] = dict.fromkeys(target.unknown)
    return listed | dict.fromkeys(target.irrelevant, False) | dict.fromkeys(target.relevant, True)


def _run(core: Core, rules: TagRules, batch: Batch, job: Pass, *span: Any) -> int:
    scratch, start, stop = span
    model = core.model
    return model.kernels[stream_batch](*model.parts, scratch, batch, rules, job, start, stop)


def _run_in_threads(
    core: Core, rules: TagRules, batch: Batch, job: Pass, threads: Threads, *span: Any
) -> int:
    """With a model for each pair, the first shard has all those that the thresholds learn from."""
    (_, start, stop), model = span, core.model
    if not (rules.has_all_pairs and threads.should_shard(stop - start)):
        return _run(core, rules, batch, job, *span)
    entry = model.kernels[stream_batch]
    return threads.learn(
        shard_parts(core, batch, threads.count),
        batch.longest_row,
        lambda own, room: entry(*own[:3], room, own.batch, rules, job, start, stop),
    )


def predict(
    core: Core,
    rules: TagRules,
    X: Any,
    among: Among,
    *,
    proba: bool,
    n_jobs: int,
) -> Any:
    batch = read_batch(X, core.flattener)
    with core.lock:
        seats, labels = core.seats(among), core.model.labels
        answer: Array = np.zeros(
            (batch.rows, len(labels.names) - 1), np.float64 if proba else np.bool_
        )
        job = Pass(logits=answer) if proba else Pass(chosen=answer)
        answer_batch(core, batch, seats, functools.partial(_run, core, rules, batch, job), n_jobs)
        seated = seats[1:]
        if among is not None:
            answer = answer[:, [tag - 1 for tag in seated]]
        return table_like(X, to_probabilities(answer) if proba else answer, labels.at(seated))


def learn(
    core: Core, rules: TagRules, X: Any, y: Any, w: Any, *, predicting: bool, n_jobs: int = 1
) -> Any:
    batch, model = read_batch(X, core.flattener), core.model
    targets, weights = read_tag_batch(y, batch.rows), read_weights(w, batch.rows)
    job = Pass(weights=weights, targets=targets)

    def target_of(index: int) -> Any:
        target = admit_target(core, read_tags(targets.flat_row(index)))
        targets.look_up(model.labels.indices, changed_by=index)
        return target

    with core.lock, Threads(core, n_jobs) as threads:
        new = new_tags(targets, weights, model.labels)
        if predicting:
            job.chosen = np.zeros((batch.rows, len(model.labels.names) - 1 + len(new)), np.bool_)
        targets.look_up(model.labels.indices)
        run = functools.partial(_run_in_threads, core, rules, batch, job, threads)
        finish = None
        if threads.count > 1 and isinstance(model.state, NeutralModels):
            finish = functools.partial(learn_the_rest, core, rules, batch, job, new, threads)
        learn_batch(core, batch, weights, new, run, target_of, finish=finish)
        return table_like(X, job.chosen, model.labels.names[1:]) if predicting else None
