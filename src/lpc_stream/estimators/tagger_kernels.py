"""The tagger's compiled steps, and the entry points that run them on dicts and batches."""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.aggregation.tag_selection import CHOSEN, TagRules
from lpc_stream.aggregation.thresholds import Thresholds
from lpc_stream.compiled import cpython
from lpc_stream.compiled.gate import Gate
from lpc_stream.compiled.jit import kernel, without_gil
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.batch import Batch
from lpc_stream.encoding.encoder import UNREADABLE, UNSEEN, Encoder
from lpc_stream.estimators.scratch import DECLINED, NEEDS_ROOM, Scratch
from lpc_stream.learners.base import LearnerState
from lpc_stream.preferences import tags
from lpc_stream.preferences.tags import IRRELEVANT, NEUTRAL, RELEVANT, UNKNOWN


@kernel
def score_row(
    encoder: Encoder, learner: LearnerState, thresholds: Thresholds, scratch: Scratch
) -> None:
    encoder.scaler.scale(scratch.row)
    learner.prepare(scratch.row)
    scratch.board.score(thresholds, learner, scratch.row)


@kernel
def learn_row(
    encoder: Encoder,
    learner: LearnerState,
    thresholds: Thresholds,
    scratch: Scratch,
    rules: TagRules,
    weight: float,
    seen: int,
) -> bool:
    """Learn the relevance on the board, unless the learner needs room first.

    The thresholds learn only from the first `seen` labels.
    """
    relevance, preferences = scratch.board.relevance[: learner.labels + 1], scratch.preferences
    if not scratch.fits_in(learner, tags.count_preferences(relevance)):
        return False
    encoder.scaler.observe(scratch.row)
    score_row(encoder, learner, thresholds, scratch)
    thresholds.learn(scratch.board.relevance, scratch.board.logits, seen, weight)
    learner.begin(scratch.row)
    # One winner at a time, so that scratch space need not hold k² preferences.
    for winner in range(learner.labels if rules.has_all_pairs else 1):
        if winner == NEUTRAL:
            tags.prefer_around_neutral(preferences, relevance)
        elif relevance[winner] == RELEVANT:
            tags.prefer_tag(preferences, winner, relevance)
        else:
            continue
        learner.learn(scratch.row, preferences, weight)
    learner.finish(scratch.row, weight)
    return True


@kernel
def _clear(relevance: Array, spare: int, unlisted: int) -> None:
    for tag in range(spare + 1):
        relevance[tag] = unlisted
    relevance[NEUTRAL] = UNKNOWN


@kernel
def _mark(relevance: Array, spare: int, tag: int, value: float) -> bool:
    """Note one entry of a target. False if it is invalid, or makes a new tag relevant."""
    if tag == UNSEEN:
        # The spare stands for every tag that has no models yet.
        if value == 0:
            relevance[spare] = IRRELEVANT
        return value == 0 or math.isnan(value)
    relevance[tag] = IRRELEVANT if value == 0 else RELEVANT if value == 1 else UNKNOWN
    return tag != NEUTRAL and (value == 0 or value == 1 or math.isnan(value))


@kernel
def _read_dict_target(
    y: object, indices: object, encoder: Encoder, relevance: Array, spare: int, rules: TagRules
) -> bool:
    position = 0
    _clear(relevance, spare, rules.unlisted)
    for _ in range(cpython.dict_size(y)):
        found, position, name, item = cpython.next_item(y, position)
        if not found:
            return False
        value = cpython.as_float(item, encoder.number_types)
        if value == 0 and rules.unlisted == IRRELEVANT and not cpython.is_none(name):
            continue
        if not _mark(relevance, spare, cpython.get_int(indices, name, UNSEEN), value):
            return False
    return True


def learn_dict(
    gate: Gate,
    encoder: Encoder,
    learner: LearnerState,
    thresholds: Thresholds,
    scratch: Scratch,
    x: object,
    tolerated: int,
    rules: TagRules,
    indices: object,
    y: object,
    weight: float,
) -> int:
    """If `y` is None, the relevance is on the board already."""
    if not (gate.enter() and gate.hold()):
        return DECLINED
    outcome, relevance = UNREADABLE, scratch.board.relevance
    if scratch.suits(encoder, learner) and (
        cpython.is_none(y)
        or _read_dict_target(y, indices, encoder, relevance, learner.labels, rules)
    ):
        outcome = encoder.read_dict(x, scratch.row, gate)
    if outcome <= tolerated and not learn_row(
        encoder, learner, thresholds, scratch, rules, weight, learner.labels
    ):
        outcome = NEEDS_ROOM
    gate.leave()
    return outcome


def select_dict(
    gate: Gate,
    encoder: Encoder,
    learner: LearnerState,
    thresholds: Thresholds,
    scratch: Scratch,
    x: object,
    tolerated: int,
    rules: TagRules,
    top: int,
    seat_all: bool,
    names: object,
    answer: object,
) -> int:
    """Count the tags selected, and unless `answer` is None, set them to True in it."""
    if not gate.enter():
        return DECLINED
    if not scratch.read_query(gate, encoder, learner, x, tolerated, seat_all):
        gate.leave()
        return DECLINED
    score_row(encoder, learner, thresholds, scratch)
    count = scratch.board.select(rules, thresholds, scratch.tournament, learner, scratch.row, top)
    gate.leave()
    if not cpython.is_none(answer):
        for tag in scratch.tournament.ranking[:count]:
            cpython.put_true(answer, cpython.get_item(names, tag))
    return count


@struct
class Pass(Struct):
    """A pass over a batch. It does each of three things if that array has rows."""

    # A column for each label, counted without the neutral one.
    chosen: Array = array(np.bool_, 2)
    logits: Array = array(np.float64, 2)
    weights: Array = array(np.float64)
    targets: Batch
    # If tags were added ahead of their first rows: how many labels each row would have had.
    labels_by_row: Array = array(np.int32)


@kernel
def _read_target(job: Pass, index: int, relevance: Array, seen: int, unlisted: int) -> bool:
    """All labels after the first `seen` are the spare."""
    targets = job.targets
    _clear(relevance, seen, unlisted)
    for entry in range(targets.starts[index], targets.starts[index + 1]):
        tag = targets.codes[targets.column_at(index, entry)]
        if not _mark(relevance, seen, tag if tag < seen else UNSEEN, targets.values[entry]):
            return False
    for tag in range(seen + 1, len(relevance)):
        relevance[tag] = relevance[seen]
    return True


@without_gil
def stream_batch(
    encoder: Encoder,
    learner: LearnerState,
    thresholds: Thresholds,
    scratch: Scratch,
    batch: Batch,
    rules: TagRules,
    job: Pass,
    start: int,
    stop: int,
) -> int:
    board, tournament, row = scratch.board, scratch.tournament, scratch.row
    for index in range(start, stop):
        has_new_names = batch.read(index, encoder, row)
        if len(job.chosen) or len(job.logits):
            score_row(encoder, learner, thresholds, scratch)
        if len(job.chosen):
            for place in range(board.select(rules, thresholds, tournament, learner, row, CHOSEN)):
                job.chosen[index, tournament.ranking[place] - 1] = True
        if len(job.logits):
            for tag in range(1, learner.labels):
                job.logits[index, tag - 1] = board.logits[tag]
        if len(job.weights) and job.weights[index] > 0:
            seen = job.labels_by_row[index] if len(job.labels_by_row) else learner.labels
            relevance, weight = board.relevance[: learner.labels + 1], job.weights[index]
            if not _read_target(job, index, relevance, seen, rules.unlisted):
                return index
            if has_new_names and not batch.admit(index, encoder, row):
                return index
            if not learn_row(encoder, learner, thresholds, scratch, rules, weight, seen):
                return index
    return stop
