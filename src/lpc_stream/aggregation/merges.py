"""Labels that were merged. Their parts keep their own models, and are given as one answer."""

from __future__ import annotations

import numpy as np

from lpc_stream.aggregation.qweighted import Tournament
from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.row import Row
from lpc_stream.learners.base import LearnerState
from lpc_stream.preferences.tags import RELEVANT


@struct
class Merges(Struct):
    """Each part but a label's first, ascending, and beside it that first."""

    size: int
    parts: Array = array(np.int32)
    firsts: Array = array(np.int32)

    def __init__(self, merged: dict[int, int]) -> None:
        self.size = len(merged)
        self.parts = np.fromiter(merged, np.int32)
        self.firsts = np.fromiter(merged.values(), np.int32)

    @method
    def first_of(self, label: int) -> int:
        for place in range(self.size):
            if self.parts[place] == label:
                return self.firsts[place]
        return label

    @method
    def choose_parts(self, learner: LearnerState, row: Row, target: Array) -> None:
        """An example is taught as one of the part that fits it best, so each keeps its ground."""
        for entry in range(int(target[0] < 0), len(target)):
            label = best = max(target[entry], ~target[entry])
            for place in range(self.size):
                if self.firsts[place] == label and learner.margin(row, self.parts[place], best) > 0:
                    best = self.parts[place]
            target[entry] = best if target[entry] >= 0 else ~best

    @method
    def share_relevance(self, relevance: Array) -> None:
        """An example from before the merge may name any part."""
        for place in range(self.size):
            if relevance[self.parts[place]] == RELEVANT:
                relevance[self.firsts[place]] = RELEVANT
        for place in range(self.size):
            relevance[self.parts[place]] = relevance[self.firsts[place]]

    @method
    def widened(self, top: int) -> int:
        """How many parts must be ranked for `top` labels."""
        return top + self.size * (top > 1)

    @method
    def keep_best(self, ranking: Array, count: int) -> int:
        """Leave only each label's best part in a ranking, and count them."""
        if not self.size:
            return count
        kept = 0
        for label in ranking[:count]:
            if not self.is_listed(ranking[:kept], label):
                ranking[kept], kept = label, kept + 1
        return kept

    @method
    def is_listed(self, labels: Array, label: int) -> bool:
        first, is_found = self.first_of(label), False
        for other in labels:
            is_found |= self.first_of(other) == first
        return is_found

    @method
    def share_highest(self, values: Array) -> None:
        for place in range(self.size):
            values[self.firsts[place]] = max(values[self.firsts[place]], values[self.parts[place]])
        for place in range(self.size):
            values[self.parts[place]] = values[self.firsts[place]]

    @method
    def gather(self, tournament: Tournament, probabilities: Array) -> None:
        """A label's first part takes the probability of all, and any win."""
        tournament.ranking[0] = self.first_of(tournament.ranking[0])
        for place in range(self.size):
            part = _player_of(tournament, self.parts[place])
            if part >= 0:
                probabilities[_player_of(tournament, self.firsts[place])] += probabilities[part]
                probabilities[part] = 0

    @method
    def spread(self, tournament: Tournament, probabilities: Array) -> None:
        """After `gather`: each part shows its whole label's probability."""
        for place in range(self.size):
            part = _player_of(tournament, self.parts[place])
            if part >= 0:
                probabilities[part] = probabilities[_player_of(tournament, self.firsts[place])]


@kernel
def _player_of(tournament: Tournament, label: int) -> int:
    for player in range(tournament.size):
        if tournament.labels[player] == label:
            return player
    return -1
