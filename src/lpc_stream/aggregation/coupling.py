"""Class probabilities from pairwise preferences."""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.aggregation.qweighted import Tournament
from lpc_stream.aggregation.voting import preference
from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.row import Row
from lpc_stream.learners.base import LearnerState

# Preferences are kept within [1e-7, 1 − 1e-7].
_SUREST_LOGIT = math.log(1e7 - 1)
_LEAST_PROBABILITY = 1e-15
_TOLERANCE = 1e-11
# Bounds the cost by a multiple of k². Real tournaments need 10 to 30.
_MOST_ITERATIONS = 200
# The relative lead that a corrected winner is given.
_LEAD = 1e-9


@struct
class Coupling(Struct):
    """Scratch space for the probabilities of a tournament's players."""

    probabilities: Array = array(np.float64)
    # Wu's matrix Q: its diagonal, and minus its lower triangle, row by row.
    diagonal: Array = array(np.float64)
    triangle: Array = array(np.float64)
    residual: Array = array(np.float64)
    direction: Array = array(np.float64)
    image: Array = array(np.float64)

    def __init__(self, players: int) -> None:
        vectors = np.zeros((5, players))
        self.probabilities, self.diagonal, self.residual, self.direction, self.image = vectors
        self.triangle = np.zeros(0)

    def reserve_pairs(self, players: int) -> None:
        """Make room for `couple`. Only those who ask for probabilities pay its k² memory."""
        if len(self.triangle) < (pairs := players * (players - 1) // 2):
            self.triangle = np.zeros(pairs)

    @method
    def couple(self, tournament: Tournament, learner: LearnerState, row: Row) -> None:
        """Wu, Lin and Weng: the p that sums to 1 and minimises Σᵢⱼ (rⱼᵢpᵢ − rᵢⱼpⱼ)² = pᵀQp."""
        size, labels = tournament.size, tournament.labels
        diagonal, triangle = self.diagonal, self.triangle
        pair = 0
        for later in range(size):
            diagonal[later] = 0
            for earlier in range(later):
                logit = _logit(learner, row, labels[earlier], labels[later])
                won = preference(min(max(logit, -_SUREST_LOGIT), _SUREST_LOGIT))
                diagonal[earlier] += (1 - won) * (1 - won)
                diagonal[later] += won * won
                triangle[pair] = won * (1 - won)
                pair += 1
        self.solve(size)
        self.normalise(size)

    @method
    def softmax(self, tournament: Tournament, learner: LearnerState, row: Row) -> None:
        """What coupling gives if all pairs are consistent, from the winner's pairs alone."""
        for player in range(tournament.size):
            logit = _logit(learner, row, tournament.labels[player], tournament.ranking[0])
            self.probabilities[player] = math.exp(min(logit, _SUREST_LOGIT))
        self.normalise(tournament.size)

    @method
    def solve(self, size: int) -> None:
        """Solve (Q + 11ᵀ)p = 1, whose solution is proportional to the minimiser.

        Unlike Q, that matrix is never singular. Conjugate gradients, with the diagonal as the
        preconditioner, cost k² an iteration.
        """
        solution, residual, direction = self.probabilities, self.residual, self.direction
        diagonal, image = self.diagonal, self.image
        for player in range(size):
            solution[player] = direction[player] = 0
            residual[player] = 1
        previous = 1.0
        for _ in range(_MOST_ITERATIONS):
            error = 0.0
            for player in range(size):
                error += residual[player] * residual[player] / (diagonal[player] + 1)
            if error < _TOLERANCE * _TOLERANCE:
                break
            for player in range(size):
                carried = error / previous * direction[player]
                direction[player] = residual[player] / (diagonal[player] + 1) + carried
            step = error / self.multiply(size)
            for player in range(size):
                solution[player] += step * direction[player]
                residual[player] -= step * image[player]
            previous = error

    @method
    def multiply(self, size: int) -> float:
        """image = (Q + 11ᵀ) · direction. Returns direction · image."""
        direction, image, triangle = self.direction, self.image, self.triangle
        total = 0.0
        for player in range(size):
            total += direction[player]
        pair = 0
        for later in range(size):
            own = direction[later]
            product = total + self.diagonal[later] * own
            for earlier in range(later):
                product -= triangle[pair] * direction[earlier]
                image[earlier] -= triangle[pair] * own
                pair += 1
            image[later] = product
        curvature = 0.0
        for player in range(size):
            curvature += direction[player] * image[player]
        return curvature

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


@kernel
def _logit(learner: LearnerState, row: Row, first: int, second: int) -> float:
    logit = float(learner.margin(row, first, second)) * learner.slope(first, second)
    return 0.0 if math.isnan(logit) else logit
