"""Class probabilities from pairwise preferences."""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.aggregation.hastie import couple_by_hastie
from lpc_stream.aggregation.qweighted import Tournament
from lpc_stream.aggregation.relation import SUREST_LOGIT, Relation
from lpc_stream.aggregation.voting import logit_of
from lpc_stream.aggregation.wu import VECTORS, couple_by_wu
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import padded
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.row import Row
from lpc_stream.learners.base import LearnerState

_LEAST_PROBABILITY = 1e-15
# The relative lead that a corrected winner is given.
_LEAD = 1e-9
# Keeps a pair of labels that have had no example as their class from weighing nothing.
_LEAST_COUNT = 0.5


@struct
class Coupling(Struct):
    """Scratch space for the probabilities of a tournament's players."""

    probabilities: Array = array(np.float64)
    vectors: Array = array(np.float64, 2)

    def __init__(self, players: int) -> None:
        self.probabilities = np.zeros(padded(players))
        self.vectors = np.zeros((VECTORS, padded(players)))

    @method
    def wu(self, tournament: Tournament, relation: Relation) -> None:
        couple_by_wu(relation.losses, tournament.size, self.vectors, self.probabilities)
        self.normalise(tournament.size)

    @method
    def hastie(self, tournament: Tournament, relation: Relation, counts: Array) -> None:
        seated_counts = self.vectors[0]
        for player in range(tournament.size):
            seated_counts[player] = max(counts[tournament.labels[player]], _LEAST_COUNT)
        couple_by_hastie(relation.losses, tournament.size, seated_counts, self.probabilities)
        self.normalise(tournament.size)

    @method
    def softmax(self, tournament: Tournament, learner: LearnerState, row: Row) -> None:
        """What coupling gives if all pairs are consistent, from the winner's pairs alone."""
        for player in range(tournament.size):
            logit = logit_of(learner, row, tournament.labels[player], tournament.ranking[0])
            self.probabilities[player] = math.exp(min(logit, SUREST_LOGIT))
        self.normalise(tournament.size)

    @method
    def normalise(self, size: int) -> None:
        probabilities = self.probabilities
        total = 0.0
        for player in range(size):
            probabilities[player] = max(probabilities[player], _LEAST_PROBABILITY)
            total += probabilities[player]
        for player in range(size):
            probabilities[player] /= total

    @method
    def favour(self, tournament: Tournament) -> None:
        """Make the vote's winner strictly the most probable, by the least Euclidean change.

        The winner and all who exceed the resulting level share their probability equally.
        """
        probabilities, size = self.probabilities, tournament.size
        winner = 0
        while tournament.labels[winner] != tournament.ranking[0]:
            winner += 1
        level, pooled = probabilities[winner], size + 1
        while True:
            mass, count = probabilities[winner], 1
            for player in range(size):
                if player != winner and probabilities[player] >= level * (1 - _LEAD):
                    mass += probabilities[player]
                    count += 1
            if count == 1:
                return
            if count >= pooled:
                break
            level, pooled = mass / count, count
        for player in range(size):
            if player != winner and probabilities[player] >= level * (1 - _LEAD):
                probabilities[player] = level * (1 - _LEAD)
        probabilities[winner] = mass - (count - 1) * level * (1 - _LEAD)
