"""The entry points that run the three steps on a batch, without the GIL."""

from __future__ import annotations

import numpy as np

from lpc_stream.aggregation.served import NEXT
from lpc_stream.aggregation.voting import logit_of
from lpc_stream.compiled.jit import without_gil
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.batch.batch import Batch
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.engine.selection.warm_up import WarmUp
from lpc_stream.engine.steps import learn_row, needs_look, plan_row, rank_row
from lpc_stream.engine.task import ANSWER, Task
from lpc_stream.engine.workspace import Workspace
from lpc_stream.learners.base import LearnerState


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
            defers = job.defers or needs_look(encoder, job.is_warming_up)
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
