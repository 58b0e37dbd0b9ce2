"""The classifier's compiled steps, and the entry points that run them on dicts and batches."""

from __future__ import annotations

import numpy as np

from lpc_stream.aggregation.voting import Voting
from lpc_stream.compiled.jit import kernel, without_gil
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.batch import Batch
from lpc_stream.encoding.encoder import UNREADABLE, Encoder
from lpc_stream.estimators.scratch import DECLINED, NEEDS_ROOM, Scratch
from lpc_stream.learners.base import LearnerState
from lpc_stream.preferences.classes import prefer_class


@kernel
def learn_row(
    encoder: Encoder, learner: LearnerState, scratch: Scratch, label: int, weight: float
) -> bool:
    """Learn the row, unless the learner needs room first."""
    if not scratch.fits_in(learner, learner.labels):
        return False
    encoder.scaler.observe(scratch.row)
    encoder.scaler.scale(scratch.row)
    learner.prepare(scratch.row)
    prefer_class(scratch.preferences, label, learner.labels)
    learner.learn(scratch.row, scratch.preferences, weight)
    return True


@kernel
def rank_row(
    encoder: Encoder, learner: LearnerState, scratch: Scratch, voting: Voting, top: int
) -> int:
    """Rank the seated labels, and return the winner."""
    encoder.scaler.scale(scratch.row)
    learner.prepare(scratch.row)
    scratch.tournament.rank(voting, learner, scratch.row, top)
    return scratch.tournament.ranking[0]


@kernel
def couple_row(learner: LearnerState, scratch: Scratch, transitive: bool, match: bool) -> None:
    """The probabilities of the seated labels, for the row that was last ranked."""
    if transitive:
        scratch.coupling.softmax(scratch.tournament, learner, scratch.row)
    else:
        scratch.coupling.couple(scratch.tournament, learner, scratch.row)
    if match:
        scratch.coupling.favour(scratch.tournament)


def learn_dict(
    encoder: Encoder,
    learner: LearnerState,
    scratch: Scratch,
    x: object,
    tolerated: int,
    label: int,
    weight: float,
) -> int:
    if not scratch.suits(encoder, learner):
        return UNREADABLE
    outcome = encoder.read_dict(x, scratch.row, True)
    if outcome <= tolerated and not learn_row(encoder, learner, scratch, label, weight):
        return NEEDS_ROOM
    return outcome


def rank_dict(
    encoder: Encoder,
    learner: LearnerState,
    scratch: Scratch,
    x: object,
    tolerated: int,
    voting: Voting,
    top: int,
    seat_all: bool,
) -> int:
    if not scratch.read_query(encoder, learner, x, tolerated, seat_all):
        return DECLINED
    return rank_row(encoder, learner, scratch, voting, top)


def couple_ranked(learner: LearnerState, scratch: Scratch, transitive: bool, match: bool) -> None:
    couple_row(learner, scratch, transitive, match)


@struct
class Pass(Struct):
    """A pass over a batch. It predicts if it has `winners`, and learns if it has `labels`."""

    winners: Array = array(np.int64)
    # −1 for a row that teaches nothing.
    labels: Array = array(np.int64)
    weights: Array = array(np.float64)
    probabilities: Array = array(np.float64, 2)


@without_gil
def stream_batch(
    encoder: Encoder,
    learner: LearnerState,
    scratch: Scratch,
    batch: Batch,
    voting: Voting,
    job: Pass,
    start: int,
    stop: int,
) -> int:
    for index in range(start, stop):
        has_new_names = batch.read(index, encoder, scratch.row)
        if len(job.winners) and scratch.tournament.size:
            job.winners[index] = rank_row(encoder, learner, scratch, voting, 1)
        if len(job.labels) and job.labels[index] >= 0:
            if job.labels[index] >= learner.labels:
                return index
            if has_new_names and not batch.admit(index, encoder, scratch.row):
                return index
            if not learn_row(encoder, learner, scratch, job.labels[index], job.weights[index]):
                return index
    return stop


@without_gil
def couple_batch(
    encoder: Encoder,
    learner: LearnerState,
    scratch: Scratch,
    batch: Batch,
    voting: Voting,
    job: Pass,
    transitive: bool,
    match: bool,
) -> None:
    for index in range(batch.rows):
        batch.read(index, encoder, scratch.row)
        rank_row(encoder, learner, scratch, voting, 1)
        couple_row(learner, scratch, transitive, match)
        for player in range(scratch.tournament.size):
            job.probabilities[index, player] = scratch.coupling.probabilities[player]
