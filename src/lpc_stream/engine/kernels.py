"""The three steps, compiled, and the entry points that run them on dicts and batches.

Probabilities have entry points of their own, so that only those who ask wait for them to compile.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from lpc_stream.aggregation.orderings import rank_by_iterated_choice
from lpc_stream.aggregation.served import NEXT
from lpc_stream.aggregation.voting import logit_of, margin_of
from lpc_stream.compiled import cpython
from lpc_stream.compiled.gate import Gate
from lpc_stream.compiled.jit import kernel, run, without_gil
from lpc_stream.compiled.lanes import store
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.batch.batch import Batch
from lpc_stream.encoding.outcomes import (
    COMPLETE,
    HAS_NEW_NAMES,
    IN_USE,
    LACKS_COLUMN,
    NEEDS_ROOM,
    NEEDS_SPACE,
    NEEDS_TARGET,
    NEEDS_WARM_UP,
    UNREADABLE,
)
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.engine.selection.warm_up import WarmUp
from lpc_stream.engine.task import ANSWER, Task
from lpc_stream.engine.workspace import NO_LABEL, Workspace
from lpc_stream.learners.base import LearnerState


@kernel
def plan_row(
    learner: LearnerState, task: Task, workspace: Workspace, target: Array, new_names: int
) -> int:
    """The target's rounds, or −1 if the learner lacks room. It changes nothing."""
    rounds, workspace.wanted_preferences = task.plan(learner, workspace, target)
    workspace.wanted_entries = workspace.row.dense_size + workspace.row.sparse_size + new_names
    has_room = learner.has_room(workspace.wanted_entries, workspace.wanted_preferences)
    return rounds if has_room else -1


@kernel
def learn_row(
    encoder: Encoder,
    learner: LearnerState,
    task: Task,
    workspace: Workspace,
    target: Array,
    rounds: int,
    weight: float,
    is_new_example: bool,
) -> None:
    row = workspace.row
    workspace.reader.admit_terms(encoder)
    workspace.reader.forget()
    learner.expect_row(row, True)
    store(row.marks, 0, 0)
    row.has_marks = task.codec.mark(target, row.marks)
    task.match_names(workspace, encoder.scaler, task.labels_at(learner, target))
    row.continues_example = task.continues_example(target, encoder.scaler.rows)
    run(row.routines.scale_row, (encoder.scaler, row, 1))
    workspace.reader.note_terms(encoder, is_new_example)
    row.is_corrected, row.is_prompt = False, True
    if task.notes_answers(learner):
        note = workspace.note
        note.is_found = is_new_example and task.served.take(note, row, encoder.scaler.rows - 1)
        row.is_prompt = note.is_found and not note.delay
    learner.prepare(row)
    if task.merges.size:
        task.codec.choose_parts(task.merges, learner, row, target)
    if task.notes_answers(learner):
        task.judge(learner, workspace, target, weight)
    task.begin(learner, workspace, target, weight)
    learner.begin(row)
    for turn in range(rounds):
        workspace.preferences.share = 1
        task.prefer(workspace.preferences, target, turn, learner.labels)
        task.judge_round(learner, workspace)
        task.observe(learner, workspace, weight)
        learner.learn(row, workspace.preferences, weight * workspace.preferences.share)
    learner.finish(row, weight)


@kernel
def rank_row(
    encoder: Encoder, learner: LearnerState, task: Task, workspace: Workspace, top: int
) -> int:
    """Rank the candidates, and return the winner."""
    row = workspace.row
    learner.expect_row(row, False)
    run(row.routines.scale_row, (encoder.scaler, row, 0))
    task.match_names(workspace, encoder.scaler, learner.labels)
    learner.prepare(row)
    row.is_corrected = False
    while True:
        workspace.count = task.answer(learner, workspace, top)
        if not top or row.is_corrected or not task.correct(learner, workspace):
            break
    if task.notes_answers(learner) and task.is_answer(top):
        task.note_answer(learner, workspace)
        task.served.put(workspace.note, row, encoder.scaler.rows, encoder.sparse_size)
    return workspace.tournament.ranking[0] if workspace.count else NO_LABEL


@struct
class Request(Struct):
    """How to take a dict. It holds the parts whose classes never vary, as arguments cost time."""

    gate: Gate
    encoder: Encoder
    workspace: Workspace
    warm_up: WarmUp
    is_warming_up: bool
    # Which of the warm-up's examples is being learned again, counted from 1; or 0.
    replayed: int
    # Whether the engine has the lock, and so sees to whatever the example makes due.
    is_locked: bool
    ignores_new_names: bool
    ignores_columns: bool
    # Whether an example with none of the model's keys may be a mistake.
    needs_known_key: bool


@kernel
def _read(request: Request, learner: LearnerState, x: object, needs_relation: bool) -> int:
    encoder, workspace = request.encoder, request.workspace
    if (
        learner.labels > workspace.labels
        or encoder.scaler.statistics.shape[1] > len(workspace.row.dense)
        or (needs_relation and learner.labels > len(workspace.relation.losses))
    ):
        return NEEDS_SPACE
    reader = workspace.reader
    outcome = reader.read_dict(encoder, x)
    if outcome >= HAS_NEW_NAMES and not request.ignores_columns:
        may_lack = not reader.has_all_columns and encoder.may_lack_column(reader.row)
        is_foreign = request.needs_known_key and not reader.has_known_key
        if may_lack or is_foreign or reader.has_stray_number:
            return LACKS_COLUMN
    return COMPLETE if outcome == HAS_NEW_NAMES and request.ignores_new_names else outcome


@kernel
def _learn(
    request: Request,
    learner: LearnerState,
    task: Task,
    x: object,
    weight: float,
    has_new_keys: bool,
) -> int:
    encoder, workspace, reader = request.encoder, request.workspace, request.workspace.reader
    if not request.is_locked and _needs_look(encoder, request.is_warming_up):
        return NEEDS_WARM_UP
    if request.ignores_new_names:
        reader.terms.new_size = 0
    keys = reader.take_new_keys(encoder, x, False) if has_new_keys else 0
    terms = reader.count_new_terms(encoder, 0, 0)
    if keys < 0 or terms < 0:
        return HAS_NEW_NAMES
    target = workspace.target[: workspace.count]
    rounds = plan_row(learner, task, workspace, target, keys + terms)
    if rounds < 0:
        return NEEDS_ROOM
    if request.is_warming_up and not _hold(request, task, reader.as_read(x), target, weight):
        return NEEDS_WARM_UP
    if keys and reader.take_new_keys(encoder, x, True) < 0:
        return HAS_NEW_NAMES
    if request.replayed:
        request.warm_up.recall_named(request.replayed - 1, workspace.row)
    learn_row(encoder, learner, task, workspace, target, rounds, weight, not request.replayed)
    if request.is_warming_up:
        request.warm_up.keep(workspace.row)
    return COMPLETE


@kernel
def _needs_look(encoder: Encoder, is_warming_up: bool) -> bool:
    """Whether the next example must bring a far value's flag, a column's role or a layout."""
    is_due = encoder.scaler.stream.is_due() and not is_warming_up
    return is_due or encoder.scaler.sentinels.news[0] or encoder.has_news()


@kernel
def _hold(request: Request, task: Task, x: object, target: Array, weight: float) -> bool:
    warm_up, fields, workspace = request.warm_up, request.encoder.fields, request.workspace
    bulk = len(fields.element_codes) + (cpython.dict_size(x) if cpython.is_dict(x) else 0)
    if not warm_up.note(task, workspace, target, weight, bulk):
        return False
    needs_tidying = warm_up.is_bulky[warm_up.count] or fields.has_vectors or not cpython.is_dict(x)
    return (request.is_locked or not (needs_tidying or warm_up.will_be_due())) and warm_up.hold(x)


@kernel
def _rank(request: Request, learner: LearnerState, task: Task, question: Any) -> int:
    """The winner, or an outcome. `keyed` is a dict that needs a key for each candidate, or None."""
    (top, among, keyed), workspace = question, request.workspace
    workspace.reader.remember()
    if cpython.is_none(among):
        workspace.tournament.admit_all(learner.labels)
    else:
        choose, is_checked = workspace.row.routines.choose_candidates, np.int64(request.is_locked)
        arguments = task.codec, task.merges, workspace.tournament, among, keyed, is_checked
        if not choose or run(choose, arguments):
            return NEEDS_TARGET
    return rank_row(request.encoder, learner, task, workspace, min(top, learner.labels))


@kernel
def _leave(request: Request, result: int) -> int:
    request.gate.leave()
    if result < NO_LABEL:
        cpython.raise_pending()
    return result


def run_dict(
    request: Request,
    learner: LearnerState,
    task: Task,
    top: int,
    among: object,
    x: object,
    other: object,
    weight: float,
) -> int:
    """Learn the target `other`; or with a weight of 0, give the winner, and fill `other` if any.

    An outcome below `NO_LABEL` means that nothing has changed. The next two take the same
    arguments.
    """
    if not request.gate.enter():
        return IN_USE
    if weight > 0:
        request.workspace.count = task.codec.take_target(
            other, request.workspace.target, learner.labels
        )
        if request.workspace.count < 0:
            return _leave(request, request.workspace.count)
    result = _read(request, learner, x, weight == 0 and task.needs_relation(learner, False))
    if result >= HAS_NEW_NAMES and weight > 0:
        result = _learn(request, learner, task, x, weight, result == HAS_NEW_NAMES)
    elif result == COMPLETE:
        result = _rank(request, learner, task, (top, among, other))
        is_wanted = result >= NO_LABEL and not cpython.is_none(other)
        if is_wanted and not task.codec.hand_over(request.workspace, other):
            result = UNREADABLE
    return _leave(request, result)


def score_dict(
    request: Request,
    learner: LearnerState,
    task: Task,
    top: int,
    among: object,
    x: object,
    answer: object,
    _weight: float,
) -> int:
    """Put each candidate's number in a dict."""
    if not request.gate.enter():
        return IN_USE
    workspace = request.workspace
    result = _read(request, learner, x, task.needs_relation(learner, True))
    if result == COMPLETE:
        result = _rank(request, learner, task, (top, among, answer))
    if result >= NO_LABEL:
        task.score(learner, workspace)
        for player in range(workspace.tournament.size):
            name = cpython.list_item(task.codec.names, workspace.tournament.labels[player])
            if not cpython.put_number(answer, name, workspace.coupling.probabilities[player]):
                return _leave(request, UNREADABLE)
    return _leave(request, result)


def compare_dict(
    request: Request,
    learner: LearnerState,
    task: Task,
    top: int,
    among: object,
    x: object,
    answer: object,
    _weight: float,
) -> int:
    """Put the preference of each pair of candidates in a dict. No labels may be merged."""
    if not request.gate.enter():
        return IN_USE
    workspace, names = request.workspace, task.codec.names
    result, tournament = _read(request, learner, x, False), workspace.tournament
    if result == COMPLETE:
        result = _rank(request, learner, task, (top, among, task.codec.unknown))
    if result < NO_LABEL or tournament.size > len(workspace.relation.losses):
        return _leave(request, result if result < NO_LABEL else NEEDS_SPACE)
    workspace.relation.ask_all(tournament, learner, workspace.row)
    for first, one in enumerate(tournament.labels[: tournament.size]):
        for second, other in enumerate(tournament.labels[: tournament.size]):
            if first != second:
                pair = cpython.new_tuple(
                    (cpython.list_item(names, one), cpython.list_item(names, other))
                )
                chance = workspace.relation.losses[second, first]
                is_put = cpython.identity(pair) != 0 and cpython.put_number(answer, pair, chance)
                cpython.release(pair)
                if not is_put:
                    return _leave(request, UNREADABLE)
    return _leave(request, result)


def relate_ranked(learner: LearnerState, workspace: Workspace) -> None:
    workspace.relation.ask_all(workspace.tournament, learner, workspace.row)


def weigh_ranked(learner: LearnerState, workspace: Workspace, first: int, second: int) -> Any:
    """A pair's margin, and its slope."""
    return margin_of(learner, workspace.row, first, second), float(learner.slope(first, second))


def iterate_ranked(learner: LearnerState, task: Task, workspace: Workspace, top: int) -> None:
    rank_by_iterated_choice(workspace.tournament, task, learner, workspace.row, top)


@struct
class Pass(Struct):
    """A pass over a batch. It fills each array of answers that has rows, and learns any weights."""

    top: int
    # The serial number of the first row's answer, unless rows are learned between the answers.
    first_serial: int
    rankings: Array = array(np.int32, 2)
    # How many labels each row has chosen; and those of this span of rows, one row after another.
    counts: Array = array(np.int32)
    picked: int
    picks: Array = array(np.int32)
    # A column for each label, less those that are the task's own.
    hidden_labels: int
    scores: Array = array(np.float64, 2)
    # While there are two labels, the log-odds of the second.
    logits: Array = array(np.float64)

    weights: Array = array(np.float64)
    # As in a `TargetBatch`.
    starts: Array = array(np.int64)
    codes: Array = array(np.int32)
    needs: Array = array(np.int32)
    # Whether each row is left for Python to learn.
    defers: bool
    warm_up: WarmUp
    is_warming_up: bool


@without_gil
def run_batch(
    encoder: Encoder,
    learner: LearnerState,
    task: Task,
    workspace: Workspace,
    batch: Batch,
    job: Pass,
    start: int,
    stop: int,
) -> int:
    """Gives `stop`, or an earlier row that is predicted, but cannot be learned as things are."""
    reader, tournament, reached = workspace.reader, workspace.tournament, stop
    for index in range(start, stop):
        has_new_names = batch.read(index, encoder, reader)
        workspace.note.serial = NEXT if len(job.weights) else job.first_serial + index
        # First the chosen labels, and then the ranking, as far as each is wanted.
        for turn in range(int(not len(job.counts)), 1 + (len(job.rankings) > 0)):
            if tournament.size:
                rank_row(encoder, learner, task, workspace, job.top if turn else ANSWER)
            for place in range(workspace.count if tournament.size else 0):
                if turn:
                    job.rankings[index, place] = tournament.ranking[place]
                else:
                    job.picks[job.picked] = tournament.ranking[place]
                    job.picked, job.counts[index] = job.picked + 1, place + 1
        if len(job.logits) and tournament.size == 2:
            job.logits[index] = logit_of(learner, workspace.row, 1, 0)
        if len(job.weights) and job.weights[index] > 0:
            keys, key_bytes = batch.count_new(index, encoder) if has_new_names else (0, 0)
            terms = rounds = -1
            defers = job.defers or _needs_look(encoder, job.is_warming_up)
            if keys >= 0 and not defers and job.needs[index] <= learner.labels:
                terms = reader.count_new_terms(encoder, keys, key_bytes)
            target = job.codes[job.starts[index] : job.starts[index + 1]]
            if terms >= 0:
                rounds = plan_row(learner, task, workspace, target, keys + terms)
            if rounds >= 0 and job.is_warming_up:
                bulk = batch.starts[index + 1] - batch.starts[index]
                is_noted = job.warm_up.note(task, workspace, target, job.weights[index], bulk)
                rounds = rounds if is_noted and not job.warm_up.will_be_due() else -1
            if rounds < 0:
                reached = index
                break
            if keys:
                batch.admit(index, encoder, reader)
            learn_row(encoder, learner, task, workspace, target, rounds, job.weights[index], True)
            if job.is_warming_up:
                job.warm_up.keep(workspace.row)
    workspace.reached, workspace.note.serial = reached, NEXT
    return reached


@without_gil
def score_batch(
    encoder: Encoder,
    learner: LearnerState,
    task: Task,
    workspace: Workspace,
    batch: Batch,
    job: Pass,
    start: int,
    stop: int,
) -> int:
    for index in range(start, stop):
        batch.read(index, encoder, workspace.reader)
        workspace.note.serial = job.first_serial + index
        rank_row(encoder, learner, task, workspace, job.top)
        task.score(learner, workspace)
        for player in range(job.scores.shape[1]):
            job.scores[index, player] = workspace.coupling.probabilities[job.hidden_labels + player]
    workspace.note.serial = NEXT
    return stop
