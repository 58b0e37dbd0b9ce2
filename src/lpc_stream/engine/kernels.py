"""The entry points that run the three steps on one example.

Probabilities have entry points of their own, so that only those who ask wait for them to compile.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from lpc_stream.compiled import cpython
from lpc_stream.compiled.gate import Gate
from lpc_stream.compiled.jit import kernel, run
from lpc_stream.compiled.structs import Array, Struct, struct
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
from lpc_stream.engine.steps import learn_row, needs_look, plan_row, rank_row
from lpc_stream.engine.task import Task
from lpc_stream.engine.workspace import NO_LABEL, Workspace
from lpc_stream.learners.base import LearnerState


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
    if not request.is_locked and needs_look(encoder, request.is_warming_up):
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
def _hold(request: Request, task: Task, x: object, target: Array, weight: float) -> bool:
    warm_up, fields, workspace = request.warm_up, request.encoder.fields, request.workspace
    bulk = len(fields.element_codes) + (cpython.dict_size(x) if cpython.is_dict(x) else 0)
    if not warm_up.note(task, workspace, target, weight, bulk):
        return False
    is_bulky, encoder = warm_up.is_bulky[warm_up.count], request.encoder
    drops_zeros = is_bulky and workspace.reader.is_plain and encoder.absent == 0
    warm_up.is_bulky[warm_up.count] = is_bulky = is_bulky and not drops_zeros
    needs_tidying = is_bulky or fields.has_vectors or not cpython.is_dict(x)
    if not request.is_locked and (needs_tidying or warm_up.will_be_due()):
        return False
    return warm_up.hold(x, encoder.rules.number_types, drops_zeros)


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
