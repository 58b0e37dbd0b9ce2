"""A ranker's default: ratings that all pairs share, and a second model that corrects them.

The two learn apart. A log-odds goes from the ratings' towards the second model's as that gathers
examples, and only as far as it has predicted better.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import table
from lpc_stream.encoding.row import Row
from lpc_stream.learners.base import Composite, LearnerState, Shardable, composed
from lpc_stream.learners.linear.kalman import HEAVIEST
from lpc_stream.learners.linear.pair_models import PairModels, pair_index
from lpc_stream.learners.linear.runs import UNFAIR_SURPRISE
from lpc_stream.learners.ratings.features import Ratings, step_trust
from lpc_stream.preferences.pairs import PreferencePairs

# The prior of the second model's stacking weight. With more variance, a pair's would be noisy.
_FIRST_TRUST, _FIRST_TRUST_VARIANCE = 0.9, 0.05
# After so many comparisons, the second model has half of its stacking weight. With fewer, pairs
# that have seldom met would add their noise to the ratings.
_HALF_MATURE = 12.0


@kernel
def _maturity(comparisons: float) -> float:
    return comparisons / (comparisons + _HALF_MATURE)


@struct
class RatedState(Composite):
    """The second model is its member `correction`. A subclass adds the tables of its trust."""

    ratings: Ratings

    @method
    def is_slow(self) -> bool:
        return True

    @method
    def prepare(self, row: Row) -> None:
        self.ratings.prepare(row)
        self.correction.prepare(row)

    @method
    def slope(self, first: int, second: int) -> float:
        return 1.0

    @method
    def begin(self, row: Row) -> None:
        self.ratings.begin(row)
        self.correction.begin(row)

    @method
    def learn(self, row: Row, preferences: PreferencePairs, weight: float) -> None:
        """The ratings take a draw once, as the outcome ½. They leave the template in the middle."""
        outcome, compared = preferences.share, preferences.compared
        whole = min(weight / preferences.share, HEAVIEST)
        for index in range(preferences.repeated, preferences.size):
            winner, loser = preferences.winners[index], preferences.losers[index]
            if loser < self.labels:
                self.judge(row, winner, loser, outcome, whole)
                self.ratings.observe(winner, loser, outcome, whole, compared)
        self.correction.learn(row, preferences, weight)

    @method
    def judge(self, row: Row, first: int, second: int, outcome: float, weight: float) -> None:
        """Learn how far to trust the correction."""
        raise NotImplementedError

    @method
    def finish(self, row: Row, weight: float) -> None:
        self.ratings.finish(row, weight)
        self.correction.finish(row, weight)

    @method
    def has_room(self, entries: int, preferences: int) -> bool:
        return self.correction.has_room(entries, preferences)

    def share_of(self, first: int, second: int) -> float:
        """The correction's share of a pair's log-odds."""
        raise NotImplementedError

    def _factors(self, first: int, second: int) -> tuple[float, float]:
        share, ratings = self.share_of(first, second), self.ratings
        return (1 - share) * ratings.trusts[0], share * self.correction.slope(first, second)

    def parts_of(self, row: Row, first: int, second: int) -> Array:
        rated, corrected = self._factors(first, second)
        one, other = (member.parts_of(row, first, second) for member in self.members)
        return rated * self.ratings.pair_moderation(first, second) * one + corrected * other


@struct
class RatedPairs(RatedState):
    """Each pair earns its own trust, so that a cycle can be learned."""

    trusts: Array = table(np.float32, "pair", initial=_FIRST_TRUST)
    trust_variances: Array = table(
        np.float32, "pair", initial=_FIRST_TRUST_VARIANCE, for_learning=True
    )
    comparisons: Array = table(np.float32, "pair")

    @method
    def rated_and_lever(self, row: Row, first: int, second: int) -> tuple[float, float]:
        ratings, pair = self.ratings, pair_index(first, second)
        rated = ratings.ratings[first] - ratings.ratings[second]
        rated *= ratings.pair_moderation(first, second)
        lever = _maturity(self.comparisons[pair]) * (
            self.correction.margin(row, first, second) - rated
        )
        return rated, lever if abs(lever) < np.inf else 0.0

    @method
    def margin(self, row: Row, first: int, second: int) -> float:
        rated, lever = self.rated_and_lever(row, first, second)
        return rated + self.trusts[pair_index(first, second)] * lever

    @method
    def owns(self, earlier: int) -> bool:
        return True

    @method
    def judge(self, row: Row, first: int, second: int, outcome: float, weight: float) -> None:
        if self.owns(min(first, second)):
            pair, (rated, lever) = (
                pair_index(first, second),
                self.rated_and_lever(row, first, second),
            )
            # In a run the ratings would win the trust, as they follow the latest rows most.
            if row.surprise < UNFAIR_SURPRISE:
                logit = rated + self.trusts[pair] * lever
                step_trust(self.trusts, self.trust_variances, pair, logit, lever, outcome, weight)
            self.comparisons[pair] += weight

    def share_of(self, first: int, second: int) -> float:
        return self.trusts[pair := pair_index(first, second)] * _maturity(self.comparisons[pair])


@struct
class RatedFilter(Shardable, RatedPairs):
    """Every shard learns the ratings, and only the first in the model's tables."""

    shard: int
    shards: int
    owns, _owners = PairModels.owns, PairModels._owners
    trained_share, joined = PairModels.trained_share, PairModels.joined

    @method
    def begin(self, row: Row) -> None:
        self.correction.shard, self.correction.shards = self.shard, self.shards
        self.ratings.begin(row)
        self.correction.begin(row)

    def for_shard(self, shard: int, shards: int) -> Any:
        twin = super().for_shard(shard, shards)
        twin.correction = self.correction.for_shard(shard, shards)
        twin.ratings = self.ratings.for_thread(shares_tables=not shard)
        return twin


@struct
class RatedLabels(RatedState):
    """The correction has one score for each label, and so has the whole. It holds no pairs."""

    trusts: Array = table(np.float32, 1, initial=_FIRST_TRUST / 2)
    trust_variances: Array = table(np.float32, 1, initial=_FIRST_TRUST_VARIANCE, for_learning=True)

    @method
    def is_transitive(self) -> bool:
        return True

    @method
    def rated_and_lever(self, label: int) -> tuple[float, float]:
        ratings = self.ratings
        rated = ratings.ratings[label] * ratings.label_moderation(label)
        lever = _maturity(ratings.standings.comparisons[label]) * (
            self.correction.logit(label) - rated
        )
        return rated, lever if abs(lever) < np.inf else 0.0

    @method
    def logit(self, label: int) -> float:
        rated, lever = self.rated_and_lever(label)
        return rated + self.trusts[0] * lever

    @method
    def margin(self, row: Row, first: int, second: int) -> float:
        return self.logit(first) - self.logit(second)

    @method
    def judge(self, row: Row, first: int, second: int, outcome: float, weight: float) -> None:
        one, other = self.rated_and_lever(first), self.rated_and_lever(second)
        lever = one[1] - other[1]
        logit = one[0] - other[0] + self.trusts[0] * lever
        if row.surprise < UNFAIR_SURPRISE:
            step_trust(self.trusts, self.trust_variances, 0, logit, lever, outcome, weight)

    def share_of(self, first: int, second: int) -> float:
        counts = self.ratings.standings.comparisons
        return self.trusts[0] * (_maturity(counts[first]) + _maturity(counts[second])) / 2


def rated(correction: LearnerState) -> RatedState:
    base: Any = RatedPairs if correction.has_axis("pair") else RatedLabels
    base = RatedFilter if isinstance(correction, Shardable) else base
    return composed(base, ratings=Ratings(), correction=correction)
