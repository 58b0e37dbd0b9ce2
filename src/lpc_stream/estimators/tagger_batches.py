"""The tagger's passes over batches."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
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
from lpc_stream.estimators.core import Core
from lpc_stream.estimators.scratch import Scratch
from lpc_stream.estimators.streaming import get_ready, learn_batch
from lpc_stream.estimators.tagger_kernels import Pass, stream_batch
from lpc_stream.preferences.tags import IRRELEVANT


def to_probabilities(logits: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def admit_target(core: Core, rules: TagRules, target: TagTarget) -> dict[Hashable, bool | None]:
    """Give models to the tags that are relevant for the first time.

    Returns the target in one form, whichever it came in: less what it would say anyway.
    """
    known = core.model.labels.indices
    if new := [tag for tag in target.relevant if tag not in known]:
        core.add_labels(in_canonical_order(new))
    others: dict[Hashable, bool | None] = (
        dict.fromkeys(target.unknown)
        if rules.unlisted == IRRELEVANT
        else dict.fromkeys(target.irrelevant, False)
    )
    others.update(dict.fromkeys(target.relevant, True))
    return {tag: others[tag] for tag in in_canonical_order(others)} if core.warm_up else others


def _run(core: Core, rules: TagRules, batch: Batch, job: Pass, *span: Any) -> int:
    scratch, start, stop = span
    model = core.model
    return model.kernels[stream_batch](
        model.encoder, model.state, model.aggregator, scratch, batch, rules, job, start, stop
    )


def predict(
    core: Core, rules: TagRules, X: Any, among: Iterable[Hashable] | None, *, proba: bool
) -> Any:
    batch = read_batch(X, core.flattener)
    with core.lock:
        scratch, labels = get_ready(core, batch, among), core.model.labels
        answer: Array = np.zeros(
            (batch.rows, len(labels.names) - 1), np.float64 if proba else np.bool_
        )
        job = Pass(logits=answer) if proba else Pass(chosen=answer)
        _run(core, rules, batch, job, scratch, 0, batch.rows)
        seated = scratch.tournament.seated()[1:]
        if among is not None:
            answer = answer[:, [tag - 1 for tag in seated]]
        return table_like(X, to_probabilities(answer) if proba else answer, labels.at(seated))


def learn(core: Core, rules: TagRules, X: Any, y: Any, w: Any, *, predicting: bool) -> Any:
    batch, model = read_batch(X, core.flattener), core.model
    targets, weights = read_tag_batch(y, batch.rows), read_weights(w, batch.rows)
    job = Pass(weights=weights, targets=targets)

    def run(scratch: Scratch, start: int, stop: int) -> int:
        return _run(core, rules, batch, job, scratch, start, stop)

    def target_of(index: int) -> Any:
        target = admit_target(core, rules, read_tags(targets.flat_row(index)))
        targets.look_up(model.labels.indices, changed_by=index)
        return target

    with core.lock:
        new = new_tags(targets, weights, model.labels)
        if predicting:
            job.chosen = np.zeros((batch.rows, len(model.labels.names) - 1 + len(new)), np.bool_)
        targets.look_up(model.labels.indices)
        learn_batch(core, batch, weights, new, run, target_of)
        return table_like(X, job.chosen, model.labels.names[1:]) if predicting else None
