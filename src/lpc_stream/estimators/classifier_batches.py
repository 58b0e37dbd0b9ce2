"""The classifier's passes over batches."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from lpc_stream.aggregation.voting import Voting
from lpc_stream.encoding.containers import read_batch
from lpc_stream.encoding.targets import (
    labels_like,
    number_labels,
    read_column,
    read_weights,
    table_like,
)
from lpc_stream.estimators.classifier_kernels import Pass, couple_batch, stream_batch
from lpc_stream.estimators.core import Core
from lpc_stream.estimators.scratch import Scratch
from lpc_stream.estimators.streaming import get_ready, learn_batch

_NO_ROWS = np.zeros(0, np.int64)


def predict(core: Core, voting: Voting, X: Any, among: Iterable[Hashable] | None) -> Any:
    batch = read_batch(X, core.flattener)
    job = Pass(winners=np.full(batch.rows, -1, np.int64), labels=_NO_ROWS)
    with core.lock:
        model, scratch = core.model, get_ready(core, batch, among)
        if scratch.tournament.size:
            run = model.kernels[stream_batch]
            run(model.encoder, model.state, scratch, batch, voting, job, 0, batch.rows)
        return labels_like(X, job.winners, model.labels.names)


def predict_proba(
    core: Core, voting: Voting, X: Any, among: Iterable[Hashable] | None, match_vote: bool
) -> Any:
    batch = read_batch(X, core.flattener)
    with core.lock:
        model, scratch = core.model, get_ready(core, batch, among)
        seated = scratch.tournament.seated()
        job = Pass(probabilities=np.zeros((batch.rows, len(seated))))
        if seated:
            transitive = model.state.is_transitive
            scratch.coupling.reserve_pairs(0 if transitive else len(seated))
            run = model.kernels[couple_batch]
            run(model.encoder, model.state, scratch, batch, voting, job, transitive, match_vote)
        return table_like(X, job.probabilities, model.labels.at(seated))


def learn(core: Core, voting: Voting, X: Any, y: Any, w: Any, *, predicting: bool) -> Any:
    batch, model = read_batch(X, core.flattener), core.model
    targets, weights = read_column("y", y, batch.rows), read_weights(w, batch.rows)
    winners = np.full(batch.rows, -1, np.int64) if predicting else _NO_ROWS

    def run(scratch: Scratch, start: int, stop: int) -> int:
        kernel = model.kernels[stream_batch]
        return kernel(model.encoder, model.state, scratch, batch, voting, job, start, stop)

    def target_of(index: int) -> int:
        if labels[index] == model.state.labels:
            core.add_labels([targets[index]])
        return int(labels[index])

    with core.lock:
        labels, new = number_labels(targets, weights, model.labels)
        job = Pass(winners=winners, labels=labels, weights=weights)
        learn_batch(core, batch, weights, new, run, target_of)
        return labels_like(X, winners, model.labels.names) if predicting else None
