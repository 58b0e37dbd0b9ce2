"""Taking a batch through a task's compiled loop."""

from __future__ import annotations

import bisect
import contextlib
import copy
import functools
import pickle
import tempfile
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

from lpc_stream.compiled.structs import Array
from lpc_stream.compiled.tables import Extent
from lpc_stream.encoding.batch import Batch
from lpc_stream.encoding.containers import naming_row
from lpc_stream.estimators.core import Core
from lpc_stream.estimators.scratch import Scratch
from lpc_stream.estimators.threads import Threads

Run = Callable[[Scratch, int, int], int]


def _seated(core: Core, entries: int, seats: Sequence[int]) -> Scratch:
    scratch = core.scratch(entries)
    scratch.tournament.seat(seats)
    return scratch


def _look_up(core: Core, batch: Batch) -> None:
    # In a sparse matrix an absent column is just one that is zero.
    if batch.rows and not batch.omits_zeros:
        core.notices.check_columns(core.model.encoder, set(batch.names))
    batch.look_up(core.model.encoder.code_of)


def answer_batch(core: Core, batch: Batch, seats: Sequence[int], run: Run, n_jobs: int) -> None:
    """Have a compiled loop answer every row, unless no label is seated."""

    def answer(start: int, stop: int) -> None:
        run(_seated(core, batch.longest_row, seats), start, stop)

    with Threads(core, n_jobs) as threads:
        _look_up(core, batch)
        if seats:
            threads.run([functools.partial(answer, *s) for s in threads.row_spans(batch.rows)])


def learn_batch(
    core: Core,
    batch: Batch,
    weights: Array,
    new_labels: dict[Hashable, int],
    run: Run,
    target_of: Callable[[int], Any],
    longest_target: int = 0,
    finish: Callable[[int], bool] | None = None,
) -> None:
    """Learn every row or none.

    new_labels
        The labels that the batch brings, in order, each with the row that does.
    run
        `(scratch, start, stop)` runs the compiled loop. It returns `stop`, or an earlier row that
        is predicted but cannot be learned until the model grows.
    target_of
        Adds a row's new labels to the model, and gives its target as `Task.learn` takes it.
    longest_target
        The most codes that a target has.
    finish
        Is offered the rows from the first after the warm-up, and tells whether it learned them.
    """
    if len(new_labels) > core.label_room:
        with naming_row(list(new_labels.values())[core.label_room]):
            core.check_label_count(list(new_labels))
    for label, index in new_labels.items():
        with naming_row(index):
            core.model.aggregator.check_labels([label])
    batch.measure_names()
    # A learner that calls back into Python needs each feature named as it enters.
    batch.admits, label_rows = core.model.state.is_compiled, [*new_labels.values(), batch.rows]
    with _all_or_nothing(core, batch, list(new_labels)):
        _look_up(core, batch)
        entries = max(batch.longest_row, longest_target)
        model, scratch, index = core.model, _seated(core, entries, core.seats(None)), 0
        while index < batch.rows:
            if finish and not core.warm_up:
                if finish(index):
                    return
                finish = None
            # Up to the row that brings the next label, where the loop would stop anyway.
            next_label = label_rows[bisect.bisect_left(label_rows, index)]
            encoder, stop = (
                model.encoder,
                index + 1 if core.warm_up else min(next_label + 1, batch.rows),
            )
            try:
                reached = run(scratch, index, stop)
            finally:
                name_admitted(core, batch)
            if reached < stop:
                index = reached
                with naming_row(index):
                    target = target_of(index)
                core.learn(batch.flat_row(index), target, float(weights[index]), watch=False)
            elif not core.warm_up:
                index = stop - 1
            elif weights[index]:
                # A target without codes is still in the scratch space.
                target = target_of(index) if longest_target else None
                core.keep(batch.flat_row(index), target, float(weights[index]))
            if reached < stop or model.encoder is not encoder:
                batch.look_up(model.encoder.code_of, changed_by=index)
                scratch = _seated(core, entries, core.seats(None))
            index += 1


def name_admitted(core: Core, batch: Batch) -> None:
    if batch.admitted_size:
        names = batch.take_admitted()
        core.model.encoder.name_sparse(names)
        core.notices.check_ids(core.model.encoder, names)


@contextlib.contextmanager
def _all_or_nothing(core: Core, batch: Batch, new_labels: list[Hashable]) -> Iterator[None]:
    """Undo a batch in which a new label turns out not to fit.

    That depends on the features that come before the label, so it cannot be checked ahead.
    Where it is possible at all, the weights wait in a temporary file, outside the ceiling.
    """
    name_bytes = int(batch.name_bytes.sum())
    if not (new_labels and core.model.may_refuse(new_labels, len(batch.names), name_bytes)):
        yield
        return
    before, notices = core.export(), copy.deepcopy(vars(core.notices))
    with tempfile.SpooledTemporaryFile(core.setup.max_memory // 64 + 1) as weights:
        pickle.dump(before["model"].pop("tables"), weights, pickle.HIGHEST_PROTOCOL)
        try:
            yield
        except ValueError:
            core.model.state.resize(Extent(0, 0, 0))
            weights.seek(0)
            before["model"]["tables"] = pickle.load(weights)
            core.restore(before)
            vars(core.notices).update(notices)
            raise
