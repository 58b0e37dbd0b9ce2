"""The three steps on a row that has been read, and further questions about a ranked row."""

from __future__ import annotations

from typing import Any

from lpc_stream.aggregation.orderings import rank_by_iterated_choice
from lpc_stream.aggregation.voting import margin_of
from lpc_stream.compiled.jit import kernel, run
from lpc_stream.compiled.lanes import store
from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.engine.task import Task
from lpc_stream.engine.workspace import NO_LABEL, Workspace
from lpc_stream.learners.base import LearnerState


@kernel
def needs_look(encoder: Encoder, is_warming_up: bool) -> bool:
    """Whether the next example must bring a far value's flag, a column's role or a layout."""
    is_due = encoder.scaler.stream.is_due() and not is_warming_up
    return is_due or encoder.scaler.sentinels.news[0] or encoder.has_news()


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
    learner.prefetch_row(row, True)
    store(row.marks, 0, 0)
    row.has_marks = task.codec.mark(target, row.marks)
    task.match_names(workspace, encoder.scaler, task.labels_at(learner, target))
    row.continues_example = task.continues_example(target, encoder.scaler.rows)
    run(row.routines.scale_row, (encoder.scaler, row, 1))
    workspace.reader.note_terms(encoder, is_new_example)
    row.is_corrected, row.is_prompt, row.surprise = False, True, 0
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
    learner.prefetch_row(row, False)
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


def relate_ranked(learner: LearnerState, workspace: Workspace) -> None:
    workspace.relation.ask_all(workspace.tournament, learner, workspace.row)


def weigh_ranked(learner: LearnerState, workspace: Workspace, first: int, second: int) -> Any:
    """A pair's margin, and its slope."""
    return margin_of(learner, workspace.row, first, second), float(learner.slope(first, second))


def iterate_ranked(learner: LearnerState, task: Task, workspace: Workspace, top: int) -> None:
    rank_by_iterated_choice(workspace.tournament, task, learner, workspace.row, top)
