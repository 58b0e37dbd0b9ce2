"""Class probabilities from pairwise preferences: by Wu, Lin and Weng, or Hastie and Tibshirani."""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.aggregation.qweighted import Tournament
from lpc_stream.aggregation.relation import SUREST_LOGIT, Relation
from lpc_stream.aggregation.voting import logit_of, preference
from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import LANES, load, padded, store, total, where, wide_splat
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.row import Row
from lpc_stream.learners.base import LearnerState

_LEAST_PROBABILITY = 1e-15
# The relative lead that a corrected winner is given.
_LEAD = 1e-9
# Keeps a pair of labels that have had no example as their class from weighing nothing.
_LEAST_COUNT = 0.5
# Where two cumulative curves cross. With less, such a grade would cost a large log loss.
_LEAST_SHARE = 0.02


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
        candidate_counts = self.vectors[0]
        for player in range(tournament.size):
            candidate_counts[player] = max(counts[tournament.labels[player]], _LEAST_COUNT)
        couple_by_hastie(relation.losses, tournament.size, candidate_counts, self.probabilities)
        self.normalise(tournament.size)

    @method
    def softmax(self, tournament: Tournament, learner: LearnerState, row: Row) -> None:
        """What coupling gives if all pairs are consistent, from the winner's pairs alone."""
        for player in range(tournament.size):
            label, winner = tournament.labels[player], tournament.ranking[0]
            logit = logit_of(learner, row, label, winner) if label != winner else 0.0
            self.probabilities[player] = math.exp(min(logit, SUREST_LOGIT))
        self.normalise(tournament.size)

    @method
    def cumulate(
        self, tournament: Tournament, learner: LearnerState, row: Row, ascending: Array
    ) -> None:
        """For enriched grades, where the pair of two neighbours learns P(y > the lower one).

        A grade's probability is the fall in that (Frank and Hall). Where two such curves cross, it
        keeps a share of what its own pairs would give it.
        """
        masses, above = self.vectors[0], 1.0
        for place in range(len(ascending)):
            beyond = 0.0
            if place + 1 < len(ascending):
                beyond = preference(logit_of(learner, row, ascending[place + 1], ascending[place]))
            masses[ascending[place]] = max(above - beyond, _LEAST_SHARE * above * (1 - beyond))
            above = beyond
        for player in range(tournament.size):
            self.probabilities[player] = masses[tournament.labels[player]]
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


_TOLERANCE = 1e-10
# Bounds the cost by a multiple of k². Real tournaments need 10 to 30.
_MOST_ITERATIONS = 200
_RESIDUAL, _DIRECTION, _IMAGE, _SCALE = range(4)
VECTORS = 4


@kernel
def couple_by_wu(matrix: Array, size: int, vectors: Array, solution: Array) -> None:
    """The p that sums to 1 and minimises Σᵢⱼ (rⱼᵢpᵢ − rᵢⱼpⱼ)².

    It overwrites a relation's losses. The solution is proportional to p.

    The objective is pᵀQp, so p is proportional to the solution of (Q + 11ᵀ)p = 1. Unlike Q, that
    matrix is never singular. Conjugate gradients, with the diagonal as the preconditioner, cost k²
    an iteration.
    """
    for players in range(0, size, LANES):
        store(solution, players, 0)
        for vector in range(VECTORS):
            store(vectors, (vector, players), 0)
    for player in range(size):
        squares = wide_splat(0)
        for others in range(0, size, LANES):
            lost = load(matrix, (player, others))
            squares += lost * lost
            store(matrix, (player, others), 1 - lost * (1 - lost))
        for padding in range(size, padded(size)):
            matrix[player, padding] = 0
        matrix[player, player] = 1 + total(squares)
        vectors[_RESIDUAL, player], vectors[_SCALE, player] = 1, 1 / matrix[player, player]

    previous = 1.0
    for _ in range(_MOST_ITERATIONS):
        errors = wide_splat(0)
        for at in range(0, size, LANES):
            residual = load(vectors, (_RESIDUAL, at))
            errors += residual * residual * load(vectors, (_SCALE, at))
        error = total(errors)
        if error < _TOLERANCE * _TOLERANCE:
            break
        for at in range(0, size, LANES):
            scaled = load(vectors, (_RESIDUAL, at)) * load(vectors, (_SCALE, at))
            carried = error / previous * load(vectors, (_DIRECTION, at))
            store(vectors, (_DIRECTION, at), scaled + carried)
        step, previous = error / _multiply(matrix, size, vectors), error
        for at in range(0, size, LANES):
            store(solution, at, load(solution, at) + step * load(vectors, (_DIRECTION, at)))
            residual = load(vectors, (_RESIDUAL, at)) - step * load(vectors, (_IMAGE, at))
            store(vectors, (_RESIDUAL, at), residual)


@kernel
def _multiply(matrix: Array, size: int, vectors: Array) -> float:
    """image = matrix · direction. Returns direction · image."""
    curvature = 0.0
    for player in range(size):
        products = wide_splat(0)
        for at in range(0, size, LANES):
            products += load(matrix, (player, at)) * load(vectors, (_DIRECTION, at))
        vectors[_IMAGE, player] = total(products)
        curvature += vectors[_IMAGE, player] * vectors[_DIRECTION, player]
    return curvature


_MOST_SWEEPS = 500


@kernel
def couple_by_hastie(losses: Array, size: int, counts: Array, p: Array) -> None:
    """The p with Σⱼ nᵢⱼ (rᵢⱼ − pᵢ/(pᵢ + pⱼ)) = 0 for every i.

    nᵢⱼ is the sum of two labels' counts. The result is proportional to p, at k² a sweep.

    It starts from what is exact for consistent pairs. The published iteration stalls on confident
    ones, so this solves each equation for pᵢ in another way, with the same fixed point:
    pᵢ ← Σⱼ nᵢⱼrᵢⱼpⱼ/(pᵢ + pⱼ) / Σⱼ nᵢⱼrⱼᵢ/(pᵢ + pⱼ).
    """
    for padding in range(size, padded(size)):
        p[padding] = counts[padding] = 0
    for player in range(size):
        odds = wide_splat(0)
        for at in range(0, size, LANES):
            odds += load(losses, (player, at)) / (1 - load(losses, (player, at)))
        p[player] = 1 / (1 + total(odds))

    for _ in range(_MOST_SWEEPS if size > 1 else 0):
        residual = 0.0
        for player in range(size):
            gained = conceded = examples = wide_splat(0)
            for at in range(0, size, LANES):
                lost, theirs = load(losses, (player, at)), load(p, at)
                weight = where(lost > 0, counts[player] + load(counts, at), 0)
                share = weight / (p[player] + theirs)
                gained += share * (1 - lost) * theirs
                conceded += share * lost
                examples += weight
            surplus = total(gained) - p[player] * total(conceded)
            residual = max(residual, abs(surplus) / total(examples))
            p[player] = total(gained) / total(conceded)
        if residual < _TOLERANCE:
            break
