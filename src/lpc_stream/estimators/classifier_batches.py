"""The classifier's passes over batches."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from lpc_stream.aggregation.voting import Voting
from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.batch import Batch
from lpc_stream.encoding.containers import at_row, read_batch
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

_NO_ROWS = np.zeros(0, np.int64)


def predict(core: Core, voting: Voting, X: Any, among: Iterable[Hashable] | None) -> Any:
    batch = read_batch(X, core.flattener)
    job = Pass(winners=np.full(batch.rows, -1, np.int64), labels=_NO_ROWS)
    with core.lock:
        model, scratch = core.model, _get_ready(core, batch, among)
        if scratch.tournament.size:
            run = model.kernels[stream_batch]
            run(model.encoder, model.state, scratch, batch, voting, job, 0, batch.rows)
        return labels_like(X, job.winners, model.labels.names)


def predict_proba(
    core: Core, voting: Voting, X: Any, among: Iterable[Hashable] | None, match_vote: bool
) -> Any:
    batch = read_batch(X, core.flattener)
    with core.lock:
        model, scratch = core.model, _get_ready(core, batch, among)
        seated = scratch.tournament.labels[: scratch.tournament.size].tolist()
        job = Pass(probabilities=np.zeros((batch.rows, len(seated))))
        if seated:
            transitive = model.state.is_transitive
            scratch.coupling.reserve_pairs(0 if transitive else len(seated))
            run = model.kernels[couple_batch]
            run(model.encoder, model.state, scratch, batch, voting, job, transitive, match_vote)
        return table_like(X, job.probabilities, [model.labels.names[label] for label in seated])


def learn(core: Core, voting: Voting, X: Any, y: Any, w: Any, *, predicting: bool) -> Any:
    batch = read_batch(X, core.flattener)
    batch.measure_names()
    targets, weights = read_column("y", y, batch.rows), read_weights(w, batch.rows)
    winners = np.full(batch.rows, -1, np.int64) if predicting else _NO_ROWS
    with core.lock:
        labels, new = number_labels(targets, weights, core.model.labels)
        try:
            core.check_label_count(new)
        except ValueError as error:
            raise at_row(int(np.argmax(labels == core.setup.max_labels)), error) from None
        with core.all_or_nothing(batch, new):
            _get_ready(core, batch, None)
            _stream(
                core, voting, batch, Pass(winners=winners, labels=labels, weights=weights), targets
            )
        return labels_like(X, winners, core.model.labels.names) if predicting else None


def _get_ready(core: Core, batch: Batch, among: Iterable[Hashable] | None) -> Scratch:
    model, scratch = core.model, core.scratch(batch.longest_row)
    scratch.tournament.seat(model.labels.select(among))
    # In a sparse matrix an absent column is just one that is zero.
    if batch.rows and not batch.omits_zeros:
        core.notices.check_columns(model.encoder, set(batch.names))
    batch.look_up(model.encoder)
    return scratch


def _stream(core: Core, voting: Voting, batch: Batch, job: Pass, targets: list[Any]) -> None:
    """Run the compiled loop, and step in where the model must grow or the warm-up keep a row."""
    model, scratch = core.model, core.scratch(batch.longest_row)
    labels: Array = job.labels
    index = 0
    while index < batch.rows:
        encoder, stop = model.encoder, index + 1 if core.warm_up else batch.rows
        try:
            run = model.kernels[stream_batch]
            reached = run(encoder, model.state, scratch, batch, voting, job, index, stop)
        finally:
            core.name_admitted(batch)
        if reached < stop:
            index = reached
            if labels[index] == model.state.labels:
                try:
                    core.add_labels([targets[index]])
                except ValueError as error:
                    raise at_row(index, error) from None
            core.learn(
                batch.flat_row(index), int(labels[index]), float(job.weights[index]), watch=False
            )
        elif not core.warm_up:
            return
        elif labels[index] >= 0:
            core.keep(batch.flat_row(index), int(labels[index]), float(job.weights[index]))
        if reached < stop or model.encoder is not encoder:
            batch.look_up(model.encoder, changed_by=index)
            scratch = core.scratch(batch.longest_row)
            scratch.tournament.seat(model.labels.select(None))
        index += 1
