"""The valued preference relation: every pair of a tournament's players, asked once."""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.aggregation.qweighted import Tournament
from lpc_stream.aggregation.voting import logit_of
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import LANES, clip, load, near_exp, padded, store, where
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.row import Row
from lpc_stream.learners.base import LearnerState

# Preferences are kept within [1e-7, 1 − 1e-7].
SUREST_LOGIT = math.log(1e7 - 1)


@struct
class Relation(Struct):
    """Scratch space: `losses[i, j]` is r(j, i). It is 0 on the diagonal and in the padding."""

    losses: Array = array(np.float64, 2)

    def __init__(self) -> None:
        self.losses = np.zeros((0, 0))

    def reserve(self, players: int) -> None:
        """Only those who need every pair pay its k² memory."""
        if len(self.losses) < players:
            self.losses = np.zeros((padded(players), padded(players)))

    @method
    def ask_all(self, tournament: Tournament, learner: LearnerState, row: Row) -> None:
        size, labels, losses = tournament.size, tournament.labels, self.losses
        for later in range(size):
            store(losses, (later, padded(size) - LANES), math.nan)
        for later in range(size):
            losses[later, later] = math.nan
            for earlier in range(later):
                logit = logit_of(learner, row, labels[earlier], labels[later])
                losses[earlier, later], losses[later, earlier] = logit, -logit
        for player in range(size):
            for others in range(0, size, LANES):
                logits = clip(load(losses, (player, others)), SUREST_LOGIT)
                store(
                    losses, (player, others), where(logits == logits, 1 / (1 + near_exp(logits)), 0)
                )
