"""A forest as a learner: targets from preferences, scores from trees, and a bounded store."""

from __future__ import annotations

import math
from typing import ClassVar, Self

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.structs import Array, array, struct
from lpc_stream.compiled.tables import Shape, blank, check_array, table, work
from lpc_stream.encoding.row import Row
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.learners.base import CLASSES, RANKS, TAGS, ScoresOnce
from lpc_stream.learners.forest.rows import LISTED, MOST_LABELS, SIZE, UNKNOWN, WEIGHT, Rows
from lpc_stream.learners.forest.trees import TREE_BYTES_FOR_ROW, Trees
from lpc_stream.learners.parts.credit import Crediting, build_up
from lpc_stream.preferences.pairs import PreferencePairs
from lpc_stream.preferences.tags import NEUTRAL

# Its methods are long and call each other often, so copies of them are slow to compile.
INLINED = False

FEWEST_ROWS = 8
# What is added to a share before its logarithm is taken, for the leaves and the neighbourhoods.
_SMOOTHING = (0.03, 0.01)
# It makes a ranking's scores about as large as a class's log-odds.
_RANK_SCALE = 4.0
# A tag of unknown relevance takes the neighbourhood's share, if that is worth a place.
_LEAST_GUESS = 0.1
# The places of `counters`. The hands go round the store, one to mark rows and one to replace them.
_SEEN, _WEIGHTED, _DUE, _TURN, _MARKED, _MARKING_HAND, _TAKING_HAND = range(7)
_ROW_FEATURES = {
    "row_values": np.float32,
    "row_sparse_sizes": np.int32,
    "row_slots": np.int32,
    "row_amounts": np.float32,
}


@struct
class ForestState(ScoresOnce):
    """A row cannot leave a tree. So it is marked, left out as each is regrown, then replaced."""

    encoder: Encoder
    trees: Trees
    # The row at hand.
    query: Rows
    kind: int
    # Whether it is in a blend, whose other members learn text better.
    has_company: bool
    budget: int
    # The most rows that fit, given so many dense features.
    limit: int
    planned_dense: int

    counters: Array = table(np.int64, 7)
    grown_at: Array = array(np.int64)
    # How many unmarked rows favour each label.
    held: Array = table(np.int32, "label")
    shares: Array = work(np.float64, 2, "label")
    scores: Array = work(np.float32, 2, "label")
    wins: Array = work(np.float32, "label")
    losses: Array = work(np.float32, "label")

    roles: ClassVar = ("trees",)
    store_share: ClassVar[float] = 0.3
    stores_slots: ClassVar = True
    prior_weights: ClassVar = (0.9, 0.3)

    def __init__(self, trees: int, budget: int, seed: int, has_company: bool) -> None:
        self.has_company = has_company
        self.trees, self.budget, self.query = Trees(trees, seed), budget, Rows(1, 1)
        self.grown_at = np.zeros(trees, np.int64)

    @method
    def has_all_pairs(self) -> bool:
        return self.kind != TAGS

    @method
    def prepare(self, row: Row) -> None:
        if not self.write(self.query, 0, row) and self.is_scored:
            return
        count = self.labels + 1
        self.trees.descend(self.query)
        self.trees.average(
            self.shares[0, :count], self.shares[1, :count], self.counters[_WEIGHTED] > 0
        )
        for view, smoothing in enumerate(_SMOOTHING):
            unlisted = _score(self.kind, 0.0, smoothing)
            for label in range(count):
                share = self.shares[view, label]
                self.scores[view, label] = (
                    _score(self.kind, share, smoothing) if share else unlisted
                )
            if self.kind == TAGS:
                self.scores[view, NEUTRAL] = 0
        self.is_scored = True

    @method
    def write(self, rows: Rows, place: int, row: Row) -> bool:
        """Random cuts on ids, or on words beside a table, would crowd out those on the columns."""
        encoder = self.encoder
        is_aside = self.has_company and encoder.rules.infers and encoder.dense_size > 1
        return rows.write(place, row, encoder.scaler, is_aside)

    @method
    def write_scores(self, row: Row, first: int, second: int, member_scores: Array) -> None:
        for view in range(len(_SMOOTHING)):
            member_scores[view] = self.scores[view, first] - self.scores[view, second]

    @method
    def weighed(self, row: Row, job: Crediting) -> float:
        self.prepare(row)
        first, second, near, wide = job.first, job.second, self.scores[0], self.scores[1]
        weights = job.weights
        return weights[0] * (near[first] - near[second]) + weights[1] * (wide[first] - wide[second])

    @method
    def write_credits(self, row: Row, job: Crediting) -> None:
        build_up(self, row, job)

    def weighed_parts(self, row: Row, first: int, second: int, weights: Array) -> Array:
        job = Crediting(self.encoder.scaler, row, first, second)
        job.weights = weights.astype(float)
        return job.run(self, row)

    @method
    def begin(self, row: Row) -> None:
        for label in range(self.labels + 1):
            self.wins[label] = self.losses[label] = 0

    @method
    def learn(self, row: Row, preferences: PreferencePairs, weight: float) -> None:
        # The labels that share a `Not` have the row by their chances.
        share = preferences.share if self.kind == CLASSES else 1.0
        for index in range(preferences.size):
            self.wins[preferences.winners[index]] += share
            self.losses[preferences.losers[index]] += 1

    @method
    def finish(self, row: Row, weight: float) -> None:
        trees, counters, pair_counts = self.trees, self.counters, 0.0
        for label in range(self.labels + 1):
            pair_counts += self.wins[label]
        if not (pair_counts and self.limit):
            return
        self.is_scored = False
        counters[_SEEN] += 1
        counters[_WEIGHTED] += weight != 1
        self.mark_rows()
        place, count = self.take_place(), len(self.grown_at)
        if place >= 0:
            self.write(trees.rows, place, row)
            self.write_target(trees.rows.targets[place], weight)
            trees.rows.note_class(place)
            self.count_labels(place, 1)
        turn = -1
        if counters[_SEEN] >= counters[_DUE]:
            # Each tree once as the stream doubles, and once before the marked rows are needed.
            interval = min(counters[_SEEN] * 0.7, self.limit / 4) / count
            turn, counters[_DUE] = counters[_TURN] % count, counters[_SEEN] + int(interval)
            counters[_TURN] += 1
        for tree in range(count):
            if tree == turn or not trees.used[tree]:
                trees.regrow(tree)
                self.grown_at[tree] = counters[_SEEN]
            elif place >= 0:
                trees.insert(tree, place)

    @method
    def share_of(self, label: int) -> float:
        """In a ranking it is relative to the template's, so that unranked labels get 0."""
        wins, losses = self.wins[label], self.losses[label]
        if self.kind == RANKS:
            template = _standing(self.wins[self.labels], self.losses[self.labels])
            return _standing(wins, losses) - template
        if self.kind == TAGS and not wins + losses:
            return self.shares[1, label] * (self.shares[1, label] > _LEAST_GUESS)
        return 0.0 if losses else min(wins, 1.0)

    @method
    def write_target(self, target: Array, weight: float) -> None:
        for at in range(len(target)):
            target[at] = 0
        size = 0
        for label in range(int(self.kind == TAGS), self.labels):
            share, at = self.share_of(label), LISTED + 2 * size
            if share and size == MOST_LABELS:
                at = _least_share(target)
            if share and (size < MOST_LABELS or abs(share) > abs(target[at + 1])):
                target[at], target[at + 1], size = label, share, min(size + 1, MOST_LABELS)
        if self.kind == CLASSES:
            mass = 0.0
            for at in range(LISTED, LISTED + 2 * size, 2):
                mass += target[at + 1]
            for at in range(LISTED, LISTED + 2 * size, 2):
                target[at + 1] /= mass
        target[WEIGHT], target[SIZE] = min(max(weight, 1e-12), 1e12), size

    @method
    def count_labels(self, place: int, change: int) -> None:
        rows = self.trees.rows
        for at in range(LISTED, rows.end(place), 2):
            self.held[int(rows.targets[place, at])] += change * (rows.targets[place, at + 1] > 0)

    @method
    def is_rare(self, place: int) -> bool:
        """Such rows take a quarter of the store at most."""
        rows, rare = self.trees.rows, 0
        for at in range(LISTED, rows.end(place), 2):
            is_scarce = self.held[int(rows.targets[place, at])] * 4 * self.labels <= self.limit
            rare += is_scarce and rows.targets[place, at + 1] > 0
        return rare > 0

    @method
    def mark_rows(self) -> None:
        """Keep a quarter of the store empty or marked. The oldest rows go, but for rare labels'."""
        rows, counters = self.trees.rows, self.counters
        for _ in range(rows.size):
            if counters[_MARKED] + self.limit - rows.size > self.limit // 4:
                return
            place = counters[_MARKING_HAND] % rows.size
            counters[_MARKING_HAND] = place + 1
            if not (rows.marked_at[place] or self.is_rare(place)):
                rows.marked_at[place] = counters[_SEEN]
                counters[_MARKED] += 1
                self.count_labels(place, -1)

    @method
    def take_place(self) -> int:
        """An empty one, or a marked one that no tree holds any more, or −1."""
        rows, counters, safe = self.trees.rows, self.counters, self.counters[_SEEN]
        if rows.size < self.limit:
            rows.size += 1
            return rows.size - 1
        for grown_at in self.grown_at:
            safe = min(safe, grown_at)
        for _ in range(rows.size):
            place = counters[_TAKING_HAND] = counters[_TAKING_HAND] % rows.size
            if rows.marked_at[place] > safe:
                break
            counters[_TAKING_HAND] += 1
            if rows.marked_at[place]:
                rows.marked_at[place] = 0
                counters[_MARKED] -= 1
                return place
        return -1

    @method
    def has_room(self, entries: int, preferences: int) -> bool:
        rows = self.trees.rows
        has_place = rows.size < len(rows.values) or rows.size >= self.limit
        return has_place and self.planned_dense == self.encoder.dense_size

    def make_room(self, entries: int, preferences: int, max_bytes: int) -> bool:
        rows, dense, count = self.trees.rows, self.encoder.dense_size, len(self.grown_at)
        fitting = max_bytes // (Rows.bytes_for_row(dense) + count * TREE_BYTES_FOR_ROW + 4)
        self.limit = limit = min(self.budget, fitting * (fitting >= FEWEST_ROWS))
        self.planned_dense, capacity = dense, len(rows.values)
        capacity = min(capacity if rows.size < capacity else max(4 * capacity, 256), limit)
        absent = 0.0 if self.encoder.absent == 0 else UNKNOWN
        if rows.size > limit:
            self._thin_out(capacity, dense, absent)
        elif capacity != len(rows.values):
            self.trees.transplant(rows.copy(capacity, dense, absent))
        elif dense != rows.values.shape[1]:
            self.trees.rows = rows.copy(capacity, dense, absent)
        self._forget_query()
        return capacity == limit < self.budget

    def _thin_out(self, capacity: int, dense: int, absent: float) -> None:
        """To fewer rows, spread evenly. The trees are grown again with the next example."""
        unmarked = np.flatnonzero(self.trees.rows.marked_at[: self.trees.rows.size] == 0)
        count = min(len(unmarked), 3 * self.limit // 4)
        kept = unmarked[np.arange(count) * len(unmarked) // max(count, 1)]
        self.trees.plant(self.trees.rows.copy(capacity, dense, absent, kept), len(self.grown_at))
        self.held, self.counters = np.zeros_like(self.held), self.counters.copy()
        self.counters[_MARKED:] = 0
        targets = self.trees.rows.targets
        np.add.at(self.held, targets[:, LISTED::2][targets[:, LISTED + 1 :: 2] > 0].astype(int), 1)

    def _forget_query(self) -> None:
        self.is_scored = False
        if self.query.values.shape[1] != (dense := self.trees.rows.values.shape[1]):
            self.query = Rows(1, dense)

    def attach(self, encoder: Encoder) -> None:
        # Its rows must be made wider first.
        encoder.widens_in_python = True
        self.encoder = encoder

    def set_kind(self, kind: int) -> None:
        self.kind = kind

    def for_thread(self, *, shares_tables: bool) -> Self:
        twin = super().for_thread(shares_tables=shares_tables)
        twin.query = Rows(*self.query.values.shape)
        return twin

    def resize(self, capacity: Shape) -> Self:
        # The ceiling may have changed.
        self.planned_dense = 0
        return super().resize(capacity)

    def compact(self, axis: str, kept: Array, capacity: Shape | None = None) -> None:
        super().compact(axis, kept, capacity)
        if axis != "pair":
            numbers = np.full(self._lengths[axis] + 1, -1, np.int32)
            numbers[kept] = np.arange(len(kept))
            self.trees.renumber(axis, numbers)
            self._forget_query()

    def export_tables(self, shape: Shape) -> dict[str, Array]:
        stored = self.trees.export() | {"grown_at": self.grown_at.copy()}
        return super().export_tables(shape) | stored

    @classmethod
    def check_tables(cls, tables: dict[str, Array], shape: Shape) -> None:
        super().check_tables(tables, shape)
        count = Trees.check(tables, *Rows.check(tables, shape), shape.sparse)
        check_array("grown_at", tables["grown_at"], np.int64, (count,))

    def import_tables(self, tables: dict[str, Array]) -> None:
        super().import_tables(tables)
        self.trees.transplant(Rows.restored(tables), tables)
        self.grown_at, self.planned_dense = tables["grown_at"].copy(), 0
        self._forget_query()

    @classmethod
    def slimmed(cls, tables: dict[str, Array]) -> dict[str, Array]:
        """The leaves keep their rows' targets, which they count, and none of their features."""
        kept = {k: t for k, t in super().slimmed(tables).items() if k not in _ROW_FEATURES}
        return kept | {"width": np.array(tables["row_values"].shape[1:])}

    @classmethod
    def completed(cls, tables: dict[str, Array], shape: Shape) -> dict[str, Array]:
        rows, (width,) = len(tables["row_targets"]), tables["width"].tolist()
        shapes = (rows, width), (rows,), (rows, 0), (rows, 0)
        each = zip(_ROW_FEATURES.items(), shapes, strict=True)
        return super().completed(tables, shape) | {k: blank(dtype, *s) for (k, dtype), s in each}


@kernel
def _score(kind: int, share: float, smoothing: float) -> float:
    if kind == RANKS:
        return _RANK_SCALE * share
    rest = max(1 - share, 0) + smoothing if kind == TAGS else 1.0
    return math.log((share + smoothing) / rest)


@kernel
def _standing(wins: float, losses: float) -> float:
    return (wins - losses) / max(2 * (wins + losses), 1)


@kernel
def _least_share(target: Array) -> int:
    least = LISTED
    for at in range(LISTED, len(target), 2):
        least = at if abs(target[at + 1]) < abs(target[least + 1]) else least
    return least
