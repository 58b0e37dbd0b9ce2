"""The three steps, compiled, and the entry points that run them on dicts and batches."""

from __future__ import annotations

import numpy as np

from lpc_stream.aggregation.orderings import rank_by_iterated_choice
from lpc_stream.compiled import cpython
from lpc_stream.compiled.gate import Gate
from lpc_stream.compiled.jit import kernel, without_gil
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.batch import Batch
from lpc_stream.encoding.encoder import UNREADABLE, Encoder
from lpc_stream.estimators.scratch import DECLINED, NEEDS_ROOM, Scratch
from lpc_stream.estimators.steps import Steps
from lpc_stream.learners.base import LearnerState


@kernel
def learn_row(
    encoder: Encoder,
    learner: LearnerState,
    steps: Steps,
    scratch: Scratch,
    target: Array,
    weight: float,
) -> bool:
    """Learn the row, unless the learner needs room first."""
    row, rounds = scratch.row, steps.rounds(target, learner.labels)
    if not scratch.fits_in(learner, rounds * max(learner.labels, len(target))):
        return False
    encoder.scaler.observe(row)
    encoder.scaler.scale(row)
    learner.prepare(row)
    learner.begin(row)
    for turn in range(rounds):
        steps.prefer(scratch.preferences, target, turn, learner.labels)
        steps.observe(learner, scratch, weight)
        learner.learn(row, scratch.preferences, weight)
    learner.finish(row, weight)
    return True


@kernel
def rank_row(
    encoder: Encoder, learner: LearnerState, steps: Steps, scratch: Scratch, top: int
) -> int:
    """Rank the seated labels, and return the winner."""
    encoder.scaler.scale(scratch.row)
    learner.prepare(scratch.row)
    steps.rank(learner, scratch, top)
    return scratch.tournament.ranking[0]


def learn_dict(
    gate: Gate,
    encoder: Encoder,
    learner: LearnerState,
    steps: Steps,
    scratch: Scratch,
    x: object,
    tolerated: int,
    codes: object,
    weight: float,
) -> int:
    """`codes` is a tuple of ints, or a class's one int."""
    if not gate.enter():
        return DECLINED
    size = cpython.count_ints(codes)
    if not scratch.suits(encoder, learner) or size > len(scratch.target):
        return UNREADABLE
    target = scratch.target[:size]
    for place in range(size):
        target[place] = cpython.int_at(codes, place)
    outcome = encoder.read_dict(x, scratch.row, gate)
    if outcome <= tolerated and not learn_row(encoder, learner, steps, scratch, target, weight):
        outcome = NEEDS_ROOM
    gate.leave()
    return outcome


def rank_dict(
    gate: Gate,
    encoder: Encoder,
    learner: LearnerState,
    steps: Steps,
    scratch: Scratch,
    x: object,
    tolerated: int,
    top: int,
    seat_all: bool,
) -> int:
    if not gate.enter():
        return DECLINED
    if steps.needs_relation(learner, False) and len(scratch.relation.losses) < learner.labels:
        return DECLINED
    winner = DECLINED
    if scratch.read_query(gate, encoder, learner, x, tolerated, seat_all):
        winner = rank_row(encoder, learner, steps, scratch, top)
    gate.leave()
    return winner


def score_ranked(
    learner: LearnerState, steps: Steps, scratch: Scratch, names: object, answer: object
) -> bool:
    """Put the numbers of the row that was last ranked in a dict, if scratch space has room."""
    tournament = scratch.tournament
    if steps.needs_relation(learner, True) and len(scratch.relation.losses) < tournament.size:
        return False
    steps.score(learner, scratch)
    for player in range(tournament.size):
        name = cpython.get_item(names, tournament.labels[player])
        cpython.put_float(answer, name, scratch.coupling.probabilities[player])
    return True


def relate_ranked(learner: LearnerState, scratch: Scratch) -> None:
    scratch.relation.ask_all(scratch.tournament, learner, scratch.row)


def iterate_ranked(learner: LearnerState, steps: Steps, scratch: Scratch, top: int) -> None:
    rank_by_iterated_choice(scratch.tournament, steps, learner, scratch.row, top)


@struct
class Pass(Struct):
    """A pass over a batch. It predicts if `rankings` has rows, and learns if it has `weights`."""

    rankings: Array = array(np.int32, 2)
    scores: Array = array(np.float64, 2)
    weights: Array = array(np.float64)
    # As in a `TargetBatch`.
    starts: Array = array(np.int64)
    codes: Array = array(np.int32)
    needs: Array = array(np.int32)


@without_gil
def stream_batch(
    encoder: Encoder,
    learner: LearnerState,
    steps: Steps,
    scratch: Scratch,
    batch: Batch,
    job: Pass,
    start: int,
    stop: int,
) -> int:
    for index in range(start, stop):
        has_new_names = batch.read(index, encoder, scratch.row)
        if len(job.rankings) and scratch.tournament.size:
            top = min(job.rankings.shape[1], scratch.tournament.size)
            rank_row(encoder, learner, steps, scratch, top)
            for place in range(top):
                job.rankings[index, place] = scratch.tournament.ranking[place]
        if len(job.weights) and job.weights[index] > 0:
            if job.needs[index] > learner.labels:
                return index
            if has_new_names and not batch.admit(index, encoder, scratch.row):
                return index
            target = job.codes[job.starts[index] : job.starts[index + 1]]
            if not learn_row(encoder, learner, steps, scratch, target, job.weights[index]):
                return index
    return stop


@without_gil
def score_batch(
    encoder: Encoder,
    learner: LearnerState,
    steps: Steps,
    scratch: Scratch,
    batch: Batch,
    job: Pass,
    start: int,
    stop: int,
) -> int:
    for index in range(start, stop):
        batch.read(index, encoder, scratch.row)
        rank_row(encoder, learner, steps, scratch, 1)
        steps.score(learner, scratch)
        for player in range(job.scores.shape[1]):
            job.scores[index, player] = scratch.coupling.probabilities[player]
    return stop
