"""Ways to order all players other than by their votes: DAG, iterated choice and Kemeny."""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.aggregation.qweighted import DRAWN, Tournament
from lpc_stream.aggregation.voting import Voting, margin_of
from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.sorting import insert
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.row import Row
from lpc_stream.learners.base import LearnerState

MOST_EXACT = 12
_LEAST_GAIN = 1e-12


@kernel
def rank_by_dag(tournament: Tournament, learner: LearnerState, row: Row, top: int) -> None:
    """Each place costs k − 1 games at most: the loser of each drops out. Approximate."""
    labels, is_placed = tournament.labels, tournament.lost_votes
    tournament.asked = 0
    for player in range(tournament.size):
        is_placed[player] = False
    for place in range(min(top, tournament.size)):
        holder = -1
        for player in range(tournament.size):
            if not is_placed[player]:
                if holder >= 0:
                    tournament.note(learner, row, labels[holder], labels[player])
                if holder < 0 or margin_of(learner, row, labels[holder], labels[player]) < 0:
                    holder = player
        tournament.ranking[place], is_placed[holder] = labels[holder], True


@kernel
def rank_by_iterated_choice(
    tournament: Tournament, voting: Voting, learner: LearnerState, row: Row, top: int
) -> None:
    """Take the vote's winner, drop its pairs, and vote again."""
    labels, lost_votes = tournament.labels, tournament.lost_votes
    tournament.begin(voting, learner, row, tournament.size)
    for place in range(min(top, tournament.size)):
        winner = tournament.ranking[place] = tournament.draw_leader()
        for player in range(tournament.size):
            if lost_votes[player] < DRAWN:
                lost, _ = voting.votes_lost(learner, row, labels[player], winner)
                lost_votes[player] -= lost


@struct
class Kemeny(Struct):
    """Scratch space for the order with the least Σ r(later, earlier)."""

    # For each set of players: the cost of its best order, and who comes last in that.
    costs: Array = array(np.float64)
    lasts: Array = array(np.int8)

    def __init__(self) -> None:
        self.costs = np.zeros(1 << MOST_EXACT)
        self.lasts = np.zeros(1 << MOST_EXACT, np.int8)

    @method
    def order(self, losses: Array, players: Array) -> None:
        """Fill `players` with 0 to k − 1, best first, given a relation's losses."""
        if len(players) <= MOST_EXACT:
            self.order_exactly(losses, players)
        else:
            _order_by_votes(losses, players)
            _improve(losses, players)

    @method
    def order_exactly(self, losses: Array, players: Array) -> None:
        """Dynamic programming over subsets, at 2ᵏk²."""
        size, costs, lasts = len(players), self.costs, self.lasts
        costs[0] = 0
        for subset in range(1, 1 << size):
            costs[subset] = math.inf
            for last in range(size):
                if subset >> last & 1:
                    cost = costs[subset ^ 1 << last]
                    for earlier in range(size):
                        cost += (subset >> earlier & 1) * losses[earlier, last]
                    if cost <= costs[subset]:
                        costs[subset], lasts[subset] = cost, last
        subset = (1 << size) - 1
        for place in range(size - 1, -1, -1):
            players[place] = lasts[subset]
            subset ^= 1 << players[place]


@kernel
def _order_by_votes(losses: Array, players: Array) -> None:
    """The diagonal, which no pair uses, holds each player's lost votes."""
    for player in range(len(players)):
        lost = 0.0
        for other in range(len(players)):
            lost += losses[player, other]
        losses[player, player] = lost
        insert(players, player, player, _has_lost_less, losses)


@kernel
def _has_lost_less(losses: Array, one: int, other: int) -> bool:
    return losses[one, one] < losses[other, other]


@kernel
def _improve(losses: Array, players: Array) -> None:
    """Move one player at a time to the best place, until no move helps."""
    size, has_moved = len(players), True
    while has_moved:
        has_moved = False
        for start in range(size):
            player, best, best_gain = players[start], start, _LEAST_GAIN
            for step in (-1, 1):
                gain = 0.0
                for place in range(start + step, -1 if step < 0 else size, step):
                    other = players[place]
                    gain += step * (losses[player, other] - losses[other, player])
                    if gain > best_gain:
                        best, best_gain = place, gain
            step = 1 if best > start else -1
            for place in range(start, best, step):
                players[place] = players[place + step]
            players[best] = player
            has_moved |= best != start


def partial_order(preferences: Array, confidence: float) -> Array:
    """Whether i comes before j: r(i, j) > q, closed transitively, with q raised past any cycle.

    The strongest chain from i to j is the one whose weakest link is strongest. So the closure at
    q holds the chains stronger than q, and the cycles are the chains from i to itself. It costs k³.
    """
    chains = preferences.copy()
    np.fill_diagonal(chains, 0)
    for middle in range(len(chains)):
        np.maximum(chains, np.minimum.outer(chains[:, middle], chains[middle]), out=chains)
    return chains > max(confidence, chains.diagonal().max(initial=0))
