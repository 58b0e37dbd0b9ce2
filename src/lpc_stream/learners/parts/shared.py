"""What the trees, the Gaussians and naive Bayes say of each label.

They learn from targets alone, so every shard grows the same ones.
"""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np

from lpc_stream.compiled.jit import method, routine, run
from lpc_stream.compiled.lanes import (
    LANES,
    clip,
    first_lanes,
    lane_bits,
    load,
    magnitude,
    near_exp,
    near_log,
    padded,
    splat,
    store,
    total,
    where,
)
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import SelfSized, Shape, check_range, resized, table, work
from lpc_stream.encoding.layout import NARROW
from lpc_stream.encoding.row import IS_NUMBER, Row
from lpc_stream.learners.additive.frame import Frame
from lpc_stream.learners.linear import runs
from lpc_stream.learners.linear.calibration import relative_weight, rough_chance
from lpc_stream.learners.parts.categories import Categories
from lpc_stream.learners.parts.gaussians import Gaussians
from lpc_stream.learners.parts.trees import LARGEST, SHARES, TREES, UNKNOWN, WEIGHTS, Trees
from lpc_stream.preferences.pairs import PreferencePairs

# A pair's inputs: its own margin; the log of the trees' share, their weights, and the chance that
# both give; how far a label's Gaussian is behind the best, as it is and by its log; and the log of
# the same for its categories.
_OWN, _SHARE, _WEIGHTS, _CHANCE, _BEHIND, _LOG_BEHIND, _BY_CATEGORIES, _INPUTS = range(8)
# An input's size is its weight's prior deviation. With more, it adapts sooner and is noisier.
SIZES = np.array([0.4, 0.22, 0.3, 0.7, 0.055, 0.22, 0.22, 1], np.float32)
OWN_SIZE = SIZES * (np.arange(LANES) == _OWN)
# The same for rankings: of a log-odds, and of one place.
_LOGIT_SIZE, _PLACE_SIZE = 0.5, 0.2
# Parts that start with no weight wait for so many examples of both labels. A model keeps the priors
# that it had at so many examples, as its weights have made up for them.
_UNTRUSTED_EXAMPLES, _YOUNG = 24, 256
# So that no part can rule a label out: added to the trees' share; and in nats, for a Gaussian.
_LEAST_SHARE, _MOST_BEHIND, _MOST_LOG_BEHIND = 0.01, 40.0, 1000.0
# In nats. The trees pass over more and more rows of a run that is less likely. With more, ten
# misfiled rows would turn them; with less, they would see too little of a common label.
_USUAL_SURPRISE = 5.0
# Room for categories to come, which spares a call into Python for each. Columns have 16 bits.
_SPARE_COLUMNS, _MOST_COLUMNS = 32, 1 << 16
# The first three are what the tables were last sized for.
_CLASSES, _NUMBERS, _ALLOWANCE, _IS_DUE, _IS_RESIZED, _EXAMPLES, _PRIOR, _WIDTH, _LATEST, _RUN = (
    range(10)
)


@struct
class SharedParts(SelfSized):
    trees: Trees
    gaussians: Gaussians
    categories: Categories
    counters: Array = table(np.int64, 10)
    # The share of the priors that counts. Parts that join a trained model must earn all weight.
    trust: Array = table(np.float64, 1)
    # The weight of the examples that the trees have passed over.
    credit: Array = table(np.float64, 1)
    mean_weight: Array = table(np.float64, 2)
    counts: Array = table(np.float64, "class")
    # In bytes.
    allowance: int

    # Of the row at hand: how many labels have scores, and its class or first label, or −1.
    scored: int
    label: int
    # Of a ranking: how often each label was compared, and how many places have had a winner.
    comparisons: Array = work(np.float32, "class")
    places: int
    leaders: Array = work(np.int32, "class")
    # The values that were last scored, and by what: a row is mostly learned right after its answer.
    given: Array = work(np.float64, "column")
    stamp: Array = work(np.int64, 3)
    chances: Array = work(np.float32, "class")
    by_input: Array = work(np.float32, _INPUTS, LANES)
    scores: Array = work(np.float32, "class", LANES)
    score_routine: int
    learn_routine: int

    roles: ClassVar = ("trees", "gaussians", "categories")

    def __init__(self) -> None:
        self.trees, self.gaussians, self.categories = Trees(), Gaussians(), Categories()

    @method
    def prepare(self, row: Row, labels: int) -> None:
        self.scored = min(labels, len(self.counts))
        if self.scored:
            run(self.score_routine, (self, row))

    @method
    def read(self, row: Row) -> bool:
        """Take a row's values as they were given. Gives whether they have been scored already."""
        given, stamp, size = self.given, self.stamp, min(padded(row.dense_size), len(self.given))
        source, same = row.unrounded if row.is_rounded else row.raw_dense, 255
        for at in range(0, size, LANES):
            raw, before = load(row.raw_dense, at), load(given, at)
            values = where(magnitude(raw) > 0, load(source, at), raw)
            is_known = (values == values) | (before == before)
            same &= lane_bits(values == before) | ~lane_bits(is_known)
            store(given, at, values)
        state = self.counters[_EXAMPLES], self.scored, size
        if same == 255 and state == (stamp[0], stamp[1], stamp[2]):
            return True
        for at in range(size, len(given) if size != stamp[2] else 0, LANES):
            store(given, at, math.nan)
            store(self.trees.values, at, UNKNOWN)
        stamp[0], stamp[1], stamp[2] = state
        for at in range(0, size, LANES):
            values = load(given, at)
            store(self.trees.values, at, where(values == values, clip(values, LARGEST), UNKNOWN))
        return False

    @method
    def score(self) -> None:
        """After `read`."""
        trees, gaussians, labels, by_input = self.trees, self.gaussians, self.scored, self.by_input
        trees.score(labels)
        if trees.has_ranks:
            self.score_ranks()
            return
        best, mass, has_numbers = -math.inf, splat(1e-30), gaussians.size[0] > 0
        if has_numbers:
            gaussians.read(self.given, len(self.given))
            gaussians.score(labels)
            for label in range(labels):
                best = max(best, gaussians.scores[label])
        categories, has_categories = self.categories, len(self.categories.totals) > 0
        if has_categories:
            categories.score(trees.values, labels)
        for at in range(0, labels, LANES):
            odds = near_exp(clip(load(trees.sums, (WEIGHTS, at)), 16))
            odds = odds * (load(trees.sums, (SHARES, at)) + _LEAST_SHARE)
            store(self.chances, at, where(first_lanes(labels - at), odds, 0))
            mass += load(self.chances, at)
        inverse = 1 / total(mass)
        for at in range(0, labels, LANES):
            store(self.chances, at, load(self.chances, at) * inverse)
            behind = best - load(gaussians.scores, at) if has_numbers else splat(0.0)
            store(by_input, (_SHARE, 0), near_log(load(trees.sums, (SHARES, at)) + _LEAST_SHARE))
            store(by_input, (_WEIGHTS, 0), load(trees.sums, (WEIGHTS, at)))
            store(by_input, (_CHANCE, 0), load(self.chances, at))
            store(by_input, (_BEHIND, 0), 0 - clip(behind, _MOST_BEHIND))
            store(by_input, (_LOG_BEHIND, 0), 0 - near_log(1 + clip(behind, _MOST_LOG_BEHIND)))
            lag = load(categories.lags, at) if has_categories else splat(0.0)
            store(by_input, (_BY_CATEGORIES, 0), 0 - near_log(1 + clip(lag, _MOST_LOG_BEHIND)))
            for lane in range(min(LANES, labels - at)):
                for place in range(_SHARE, _INPUTS):
                    self.scores[at + lane, place] = SIZES[place] * by_input[place, lane]

    @method
    def score_ranks(self) -> None:
        """A label's chance is that of beating another one. Only the trees have a say."""
        for label in range(self.scored):
            share, weight = self.trees.sums[SHARES, label], self.trees.sums[WEIGHTS, label]
            logit = math.log((share + _LEAST_SHARE) / (1 + _LEAST_SHARE - share))
            self.chances[label] = chance = rough_chance(logit + weight)
            self.scores[label, _SHARE] = _LOGIT_SIZE * logit
            self.scores[label, _WEIGHTS] = _LOGIT_SIZE * weight
            self.scores[label, _CHANCE] = _PLACE_SIZE * self.scored * chance

    @method
    def knows(self, first: int, second: int) -> bool:
        """Whether it has a say in a pair."""
        least = 0 if self.trust[0] else _UNTRUSTED_EXAMPLES
        is_scored = max(first, second) < self.scored
        return is_scored and min(self.counts[first], self.counts[second]) > least

    @method
    def inputs_of(self, first: int, second: int, own: float) -> Any:
        differences = load(self.scores, (first, 0)) - load(self.scores, (second, 0))
        return differences + load(OWN_SIZE, 0) * own

    @method
    def usual_prior(self) -> int:
        """1 if the Gaussians were pooled while the model was young, and otherwise 0."""
        return self.counters[_PRIOR]

    @method
    def begin(self) -> None:
        self.label, self.places = -1, 0
        for at in range(0, self.scored, LANES):
            store(self.trees.truths, at, 0)
            store(self.comparisons, at, 0)

    @method
    def note_ranks(self, preferences: PreferencePairs, labels: int) -> None:
        """Only a ranking of most labels tells the share of its comparisons that each wins."""
        if preferences.compared <= max(labels // 2, 2) or not preferences.size:
            return
        self.label = preferences.winners[0] if self.label < 0 else self.label
        if labels > self.scored:
            return
        self.leaders[min(self.places, labels - 1)] = preferences.winners[0]
        self.places = min(self.places + 1, labels)
        for index in range(preferences.size):
            winner, loser = preferences.winners[index], preferences.losers[index]
            if loser < labels:
                self.trees.truths[winner] += preferences.share
                self.comparisons[winner] += preferences.share
                self.comparisons[loser] += preferences.share

    @method
    def teach_ranks(self, row: Row) -> float:
        """Gives the surprise of its run, as `teach_class` does."""
        trees = self.trees
        for label in range(self.scored):
            count, expected = self.comparisons[label], trees.sums[SHARES, label]
            self.counts[label] += count > 0
            trees.truths[label] = trees.truths[label] / count if count else expected
        # Each tree splits by who takes one place of the upper half.
        for tree in range(TREES):
            trees.noted[tree] = self.leaders[tree * self.places // (2 * TREES)]
        return row.surprise

    @method
    def note(self, preferences: PreferencePairs, labels: int) -> None:
        """A label that beats all others, and the template, is the example's class."""
        if self.trees.has_ranks:
            self.note_ranks(preferences, labels)
            return
        winners, last = preferences.winners, labels - 1
        beats_all = preferences.size == labels and winners[0] == winners[last]
        if beats_all and preferences.losers[last] == labels and preferences.share == 1:
            self.label = winners[0]

    @method
    def learn(self, row: Row, frame: Frame, weight: float) -> None:
        if self.scored:
            run(self.learn_routine, (self, row, frame, np.float64(weight)))
        elif self.trees.has_ranks and self.label >= 0 and row.dense_size > 1 and frame.rows[0] > 1:
            # Duels, and rankings without features, never pay for trees.
            self.counters[_IS_DUE] |= not self.counters[_CLASSES]

    @method
    def follow(self, row: Row, frame: Frame) -> None:
        """Notice new columns, and let the Gaussians follow the scaling."""
        counters, numbers = self.counters, 0
        if row.has_moments:
            for column in range(row.dense_size):
                numbers += row.moments[IS_NUMBER, column] > 0
            counters[_WIDTH] = row.dense_size
            is_wider = len(self.given) < min(row.dense_size, _MOST_COLUMNS)
            counters[_IS_DUE] = is_wider or numbers != counters[_NUMBERS]
        if row.has_moments or counters[_IS_RESIZED]:
            moments = row.moments if row.has_moments else frame.moments
            self.gaussians.follow(moments, frame.rows[0], counters[_IS_RESIZED] > 0)
            counters[_IS_RESIZED] = 0

    @method
    def teach_class(self, row: Row, moments: Array) -> float:
        counters, label = self.counters, self.label
        counters[_RUN] = counters[_RUN] * (counters[_LATEST] == label) + 1
        counters[_LATEST] = label
        self.counts[label] += 1
        if len(self.categories.totals):
            self.categories.learn(self.trees.values[: padded(row.dense_size)], moments, label)
        if self.gaussians.size[0]:
            self.gaussians.read(row.raw_dense, row.dense_size)
            if self.gaussians.blur(label, row.fingerprint):
                self.gaussians.learn(label)
        self.trees.truths[label] = 1
        for tree in range(TREES):
            self.trees.noted[tree] = label
        return runs.surprise(counters[_RUN], self.counts[label] / counters[_EXAMPLES])

    @method
    def teach(self, row: Row, moments: Array, weight: float) -> None:
        surprise = self.teach_ranks(row) if self.trees.has_ranks else self.teach_class(row, moments)
        weight = relative_weight(self.mean_weight, weight) / max(1 + surprise - _USUAL_SURPRISE, 1)
        self.credit[0] += min(weight, 1)
        if self.credit[0] >= 1:
            self.credit[0] -= 1
            self.trees.learn(self.chances[: padded(self.scored)], max(weight, 1))
            self.trees.grow(row, moments)

    @method
    def has_room(self, labels: int) -> bool:
        counters = self.counters
        is_sized = labels <= counters[_CLASSES] and counters[_ALLOWANCE] == self.allowance
        if self.trees.has_ranks and not counters[_CLASSES]:
            return not counters[_IS_DUE]
        return is_sized and not counters[_IS_DUE] and self.trees.has_room()

    def make_room(self, labels: int, moments: Array, is_trusted: bool) -> None:
        """If the trees do not fit, there are no parts."""
        counters, classes = self.counters.copy(), padded(labels)
        columns, numbers = len(self.given), self.gaussians.columns[: self.gaussians.size[0]]
        is_sized = labels <= counters[_CLASSES] and counters[_ALLOWANCE] == self.allowance
        # What is learned must not depend on when the trees run out of capacity.
        if is_sized and not counters[_IS_DUE]:
            classes = int(counters[_CLASSES])
        else:
            numbers = np.flatnonzero(moments[IS_NUMBER] > 0)
            # The row at hand may or may not have brought its categories yet.
            width = max(int(counters[_WIDTH]), int(numbers.max(initial=NARROW)))
            columns = min(padded(width + _SPARE_COLUMNS), _MOST_COLUMNS)
            counters[:_EXAMPLES] = classes, len(numbers), self.allowance, False, True
        room = 0 if self.trees.has_ranks else self.allowance
        left = self.allowance - self.gaussians.make_room(classes, numbers, room // 2)
        left -= self.categories.make_room(classes, columns, room // 8)
        self.trees.make_room(classes, columns, left)
        if not len(self.trees.leaves):
            self.gaussians.clear()
            self.categories.clear()
            classes = columns = 0
        if counters[_EXAMPLES] <= _YOUNG:
            counters[_PRIOR] = self.gaussians.is_pooled()
        self.counters, self.stamp = counters, np.zeros(3, np.int64)
        self.trust = np.ones(1) if is_trusted else self.trust
        self.stretch({"class": classes, "column": columns})

    def stretch(self, lengths: dict[str, int]) -> None:
        super().stretch(lengths)
        if len(self.counts):
            self.load_routines()

    def load_routines(self) -> None:
        self.score_routine, self.learn_routine = routine(score_parts), routine(learn_parts)

    def compact(self, axis: str, kept: Array, capacity: Shape | None = None) -> None:
        if axis == "label":
            for each in (self, *self.members):
                each.compact("class", kept[kept < each.lengths["class"]])
        elif axis == "class":
            self.counts, self.stamp = resized(self.counts[kept], len(self.counts)), 0 * self.stamp
        elif axis == "dense":
            for each in (self, *self.members):
                each.clear()

    @classmethod
    def own_lengths(cls, tables: dict[str, Array]) -> dict[str, int]:
        columns = Trees.own_lengths(cls._tables_of("trees", tables)).get("column", 0)
        return super().own_lengths(tables) | {"column": columns}

    @classmethod
    def check_tables(cls, tables: dict[str, Array], shape: Shape) -> None:
        super().check_tables(tables, shape)
        classes, leaves = len(tables["counts"]), tables["trees.leaves"]
        fitting = leaves.shape[2] == classes and (len(leaves) > 0) == (classes > 0)
        columns = tables["trees.gains"].shape[1]
        fitting &= tables["categories.weights"].shape in ((0, 0), (columns, classes))
        if not fitting or (
            tables["gaussians.size"][0] and len(tables["gaussians.counts"]) != classes
        ):
            raise ValueError("the shared parts do not have the same labels and columns")
        check_range("counters", tables["counters"], 0, 2**62)
        check_range("counters", tables["counters"][_PRIOR], 0, 2)


def score_parts(parts: SharedParts, row: Row) -> int:
    if not parts.read(row):
        parts.score()
    if row.is_rounded:
        parts.trees.prefetch_leaves()
    return 0


def learn_parts(parts: SharedParts, row: Row, frame: Frame, weight: float) -> int:
    parts.counters[_EXAMPLES] += 1
    parts.follow(row, frame)
    # A row that has just been learned would only make them too sure of it.
    if 0 <= parts.label < parts.scored and not row.is_repeat:
        parts.teach(row, frame.moments, weight)
    return 0
