"""Taking a batch through the compiled loop, a span of rows at a time."""

from __future__ import annotations

import bisect
import contextlib
import functools
import pickle
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.compiled.tables import Shape
from lpc_stream.encoding.batch.answers import read_weights
from lpc_stream.encoding.batch.batch import Batch
from lpc_stream.encoding.batch.containers import read_batch
from lpc_stream.encoding.batch.errors import naming_row
from lpc_stream.engine import growth, storing
from lpc_stream.engine.batch.kernels import run_batch, score_batch
from lpc_stream.engine.batch.passes import NOTHING, SCORE, SCORES, Answers
from lpc_stream.engine.batch.shards import Shards
from lpc_stream.engine.batch.threads import Threads
from lpc_stream.engine.engine import Among, Engine
from lpc_stream.engine.memory import ModelFullError
from lpc_stream.engine.workspace import Workspace
from lpc_stream.preferences.target_batch import TargetBatch

_LEARNED = "The model has learned the first"


def read(engine: Engine, X: Any) -> Batch:
    batch = read_batch(X, matcher := engine.model.matcher)
    engine.unseal(batch.names)
    if engine.model.is_zero_shot and batch.strings.size:
        engine.read_as_text(batch.names)
    # It may have been read ahead, on another thread.
    batch.read_again(matcher.flattener)
    # Zeros and unknown values say nothing, under whatever names.
    if not batch.width and (batch.strings.size or (np.abs(batch.values) > 0).any()):
        is_frame = bool(batch.header.names and matcher.header.names)
        matcher.check_known(batch.names, "X", may_be_new=batch.omits_zeros, is_frame=is_frame)
    engine.model.encoder.check_vectors(batch.lengths, batch.has_number)
    return batch


def _look_up(engine: Engine, batch: Batch) -> None:
    # In a sparse matrix an absent column is just one that is zero.
    if batch.rows and not batch.omits_zeros:
        engine.model.warnings.check_columns(engine.model.encoder, set(batch.names))
    batch.look_up(engine.model.encoder)


def answer(engine: Engine, X: Any, among: Among, kind: int, n_jobs: int = 1) -> Any:
    """With `SCORES`, a column for each of the user's labels that take part, by their indices."""
    model, batch, candidates = engine.model, read(engine, X), engine.candidates(among)
    answers, is_scoring = (
        Answers(model.task, kind, batch.rows, len(candidates)),
        kind in (SCORES, SCORE),
    )

    def answer_rows(start: int, stop: int) -> None:
        workspace = engine.workspace if start == 0 else Workspace()
        workspace = engine.fitted(workspace, batch.longest_row, batch.strings.size > 0, is_scoring)
        workspace.tournament.set_candidates(candidates)
        state = model.state if start == 0 else model.state.for_thread(shares_tables=True)
        job, chunks = answers.for_thread()
        job.first_serial = first_serial
        kernel = functools.partial(entry, model.encoder, state, model.task, workspace, batch, job)
        run = functools.partial(answers.run, job, kernel)
        while start < stop and not threads.is_ending:
            start, _ = chunks.run(run, start, stop)

    with Threads(n_jobs, model.state.is_compiled) as threads:
        _look_up(engine, batch)
        if candidates:
            first_serial = model.served.issue(batch.rows)
            entry = model.kernels[score_batch if is_scoring else run_batch]
            threads.run([functools.partial(answer_rows, *s) for s in threads.row_spans(batch.rows)])
    return answers.result()


def learn(engine: Engine, X: Any, y: Any, w: Any, kind: int = NOTHING, n_jobs: int = 1) -> Any:
    """Learn every row, or if one is refused, none. Gives the answers from before each row."""
    model, learned, weights = engine.model, engine.model.rows, np.zeros(0)
    model.check_can_learn()
    try:
        batch = read(engine, X)
        weights = read_weights(w, batch.rows)
        targets = model.task.codec.read_targets(y, weights, model.labels)
        new = list(targets.new_labels)
        if len(new) > model.label_room:
            with naming_row(targets.new_labels[new[model.label_room]]):
                growth.check_label_count(model, new)
        for label, index in targets.new_labels.items():
            with naming_row(index):
                model.task.check_labels([label])
        answers = Answers(model.task, kind, batch.rows, len(model.labels.names) + len(new))
        with Threads(n_jobs, model.state.is_compiled) as threads, _refusable(engine, batch, new):
            _learn_rows(engine, batch, targets, weights, answers, threads)
        return answers.result()
    except BaseException as error:
        engine.changes.settle()
        count = model.rows - learned
        if count or not isinstance(error, TypeError | ValueError):
            note_rows_learned(error, int(np.flatnonzero(weights)[count - 1]) + 1 if count else 0)
        raise


def note_rows_learned(error: Any, rows: int) -> None:
    if hasattr(error, "rows_learned") and error.__notes__[-1].startswith(_LEARNED):
        error.__notes__.pop()
    error.rows_learned = rows
    error.add_note(f"{_LEARNED} {rows:,} rows of this batch.")


def _learn_rows(
    engine: Engine,
    batch: Batch,
    targets: TargetBatch,
    weights: Array,
    answers: Answers,
    threads: Threads,
) -> None:
    """A row at which the kernel stops goes the way of one example, so the two agree bit for bit."""
    model, (job, chunks), new, index = (
        engine.model,
        answers.for_thread(),
        list(targets.new_labels),
        0,
    )
    job.weights, (job.starts, job.codes, job.needs, *_) = weights, targets
    room = max(batch.longest_row, int(np.diff(targets.starts).max(initial=0)))
    shards, label_rows = Shards(engine, batch, job, threads, room), [*targets.new_labels.values()]
    first_label, taught = model.state.labels, np.flatnonzero(job.weights)
    # New widths and columns come with the first row to be learned, which then goes through Python.
    known = model.encoder.lengths.keys()
    has_shape = batch.width <= model.encoder.width and batch.lengths.keys() <= known
    has_shape &= model.header.joined(batch.header) == model.header
    has_shape &= model.labels.with_columns(targets.columns) is model.labels
    _look_up(engine, batch)

    def finish(start: int, kept: int) -> None:
        batch.name_admitted(model.encoder)
        if warm_up := model.warm_up:
            rows = taught[np.searchsorted(taught, start) :][: warm_up.count - kept]
            warm_up.hold_latest(list(map(batch.example, rows.tolist())))

    def run(start: int, stop: int) -> int:
        if not (job.defers or warm_up) and shards.can_share_pairs(stop - start):
            return shards.learn_pairs(start, stop)
        parts = model.encoder, model.state, model.task, engine.workspace
        kept = warm_up.count if warm_up else 0
        engine.changes.commit(functools.partial(finish, start, kept))
        kernel = functools.partial(model.kernels[run_batch], *parts, batch, job)
        return answers.run(job, kernel, start, stop)

    while index < batch.rows:
        if batch.texts != model.flattener.texts:
            batch.read_again(model.flattener)
            batch.look_up(model.encoder)
            room = max(room, batch.longest_row)
            shards = Shards(engine, batch, job, threads, room)
        workspace = engine.fit_workspace(room, has_strings=batch.strings.size > 0)
        workspace.tournament.set_candidates(engine.candidates(None))
        # A learner that calls back into Python needs each feature named as it enters.
        job.defers, warm_up = not (model.state.is_compiled and has_shape), model.warm_up
        job.is_warming_up = warm_up is not None
        if warm_up:
            job.warm_up = warm_up
        coming = new[model.state.labels - first_label :]
        if not (job.defers or warm_up) and shards.can_share_tags(index, coming):
            index, stop = shards.learn_tags(index, coming, label_rows), batch.rows
            batch.look_up(model.encoder)
        else:
            # Up to the row that brings the next label, where the kernel would stop anyway.
            later = label_rows[(place := bisect.bisect_left(label_rows, index)) : place + 1]
            index, stop = chunks.run(run, index, later[0] + 1 if later else batch.rows)
            engine.settle()
        if index < stop:
            if not has_shape:
                engine.changes.begin()
                model.labels = model.labels.with_columns(targets.columns)
                model.task.codec.follow_labels(model.labels)
                model.take_header(batch.header)
                model.encoder.widen(batch.width)
                if batch.lengths:
                    model.encoder.bind_vectors(batch.lengths)
            with naming_row(index):
                arrived = slice(
                    model.state.labels - first_label, targets.needs[index] - first_label
                )
                engine.add_labels(new[arrived] if arrived.start < arrived.stop else ())
            weight = float(job.weights[index])
            engine.learn_coded(batch.example(index), targets.code_of(index), weight, watches=False)
            batch.look_up(model.encoder, changed_by=index)
            index, has_shape = index + 1, True


@contextlib.contextmanager
def _refusable(engine: Engine, batch: Batch, new_labels: list[Any]) -> Iterator[None]:
    """Undo a batch in which a new label turns out not to fit.

    That depends on the features that come before the label, so it cannot be checked ahead.
    Where it is possible at all, the weights wait in a temporary file, outside the ceiling.
    """
    model, name_bytes = engine.model, batch.measure_names()
    features = len(batch.names) + batch.most_terms
    if not (new_labels and growth.may_refuse(model, new_labels, features, name_bytes)):
        yield
        return
    before, warnings = storing.export(model), dict(vars(model.warnings))
    kept = model.kept_examples()
    # It is closed when the last reference goes, as `undo` may have to run again.
    weights = tempfile.SpooledTemporaryFile(model.setup.max_memory // 64 + 1)  # noqa: SIM115
    pickle.dump(before["model"].pop("tables"), weights, pickle.HIGHEST_PROTOCOL)

    def undo() -> None:
        model.state.resize(Shape(0, 0, 0))
        weights.seek(0)
        learned = before["model"] | {"tables": pickle.load(weights)}
        storing.restore(model, before | {"model": learned})
        if kept:
            model.resume_warm_up(kept)
        vars(model.warnings).update(warnings)

    try:
        yield
    except ModelFullError:
        engine.changes.settle()
        engine.changes.commit(undo)
        engine.changes.settle()
        weights.close()
        raise
    weights.close()
