"""Random trees that grow from labels alone, and keep no rows.

A leaf has a distribution over the labels, and a weight for each. It also tries out eight candidate
splits: of its last 16 examples it notes the label, and on which side of each candidate they fell.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lpc_stream.compiled.draws import mixed
from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import (
    LANES,
    bit_count,
    count_lanes,
    fetch,
    lane_bits,
    load,
    pick,
    splat,
    store,
    where,
)
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import SelfSized, Shape, check_range, table, work
from lpc_stream.encoding.row import INVERSE, IS_NUMBER, Row

# Half as many again gain under a tenth of a point on tables, and take that much longer.
TREES = 16
# Beyond this many leaves in all, the trees stop growing.
MOST_LEAVES, _FEWEST_LEAVES = 16_384, 8 * TREES
# With its two nodes, and without its labels' numbers.
_LEAF_BYTES = 153
# Values are cut to the first. An unknown one is below them all, and no value is above the last.
LARGEST, UNKNOWN, _NEVER = 1e38, -3e38, 3e38
# A node's fields. Its children are `_CHILD` and the next. A leaf is its own child.
_COLUMN, _THRESHOLD, _CHILD, _LEAF = range(4)
_NEVER_BITS = int(np.float32(_NEVER).view(np.int32))
SHARES, WEIGHTS = range(2)
_MASS, _VARIANCE = range(2)
_USED, _LIMIT, _DRAWS, _EXAMPLES = range(4)
# A note is label · 2¹⁶ + the candidates that were there · 2⁸ + those that the row was above.
_NOTES, _TRIED, _LABEL = 16, 8, 16
# A leaf looks at its candidates after every so many examples, and takes the best if its Gini gain,
# in examples, is over this. Eager splits learn sooner, and fill the memory sooner.
_PERIOD, _LEAST_GAIN = 8, 0.6
# So many candidates stay if none is taken, and the children get one less. With more, fewer are new.
_KEPT = 3
# A leaf's distribution follows about so many examples. With more it is slow to follow a change.
_MEMORY = 64.0
# Notes do not tell a ranking, so a child has its parent's shares, worth so many examples. With
# fewer it is noisier, and with more it is slower to differ.
_RANKED_MASS = 7.0
# The prior variance of a leaf's weights, and the share of an example's curvature that lowers it.
_FIRST_VARIANCE, _CURVATURE = 0.1, 0.1
# Columns are drawn by the square of their mean gain as the last so many candidates. A higher power
# would find a few useful columns sooner, and overlook those that are useful only together.
_GAINS_KEPT, _TICKETS, _REDRAWN_AFTER = 256.0, 256, 64
# A threshold lies on a grid of about this share of its column's deviation, or of its own size.
_GRID = 1 / 4
# Each byte's bits, as lanes.
_BITS = (np.arange(256)[:, None] >> np.arange(LANES) & 1).astype(np.float32)
_TIE_BREAKS = np.arange(LANES, 0, -1, dtype=np.float32) / 4096


@struct
class Trees(SelfSized):
    counters: Array = table(np.int64, 4)
    nodes: Array = table(np.int32, "node", 4)
    leaves: Array = table(np.float32, "leaf", 2, "class")
    certainty: Array = table(np.float32, "leaf", 2, for_learning=True)
    ages: Array = table(np.uint8, "leaf", for_learning=True)
    notes: Array = table(np.uint32, "leaf", _NOTES, for_learning=True)
    # A free place has the column 0, which is the constant's.
    candidates: Array = table(np.uint16, "leaf", LANES, for_learning=True)
    thresholds: Array = table(np.float32, "leaf", LANES, for_learning=True)
    # Each column's mean gain, and how many candidates that is of.
    gains: Array = table(np.float32, 2, "column", initial=1)
    tickets: Array = table(np.uint16, _TICKETS, for_learning=True)

    values: Array = work(np.float32, "column")
    # The node and the leaf that the row has reached in each tree.
    reached: Array = work(np.uint32, 2, TREES)
    # What the row teaches: each label's share, and the label that each tree notes.
    truths: Array = work(np.float32, "class")
    noted: Array = work(np.int32, TREES)
    # Whether a share is that of a label's comparisons which it wins, and not a class's chance.
    has_ranks: bool
    # The leaves' mean distribution, and their summed weights.
    sums: Array = work(np.float32, 2, "class")
    tallies: Array = work(np.float32, "class", 2, LANES)
    merits: Array = work(np.float32, 2, LANES)

    @method
    def score(self, labels: int) -> None:
        """The trees go side by side, so that their waits for memory overlap."""
        nodes, values, reached, is_moving = self.nodes, self.values, self.reached, True
        for tree in range(TREES):
            reached[0, tree] = tree
        while is_moving:
            is_moving = False
            for tree in range(TREES):
                node = reached[0, tree]
                threshold = np.int32(nodes[node, _THRESHOLD]).view(np.float32)
                is_above = values[np.uint32(nodes[node, _COLUMN])] > threshold
                reached[0, tree] = nodes[node, _CHILD] + is_above
                is_moving |= reached[0, tree] != node
        for tree in range(TREES):
            reached[1, tree] = nodes[reached[0, tree], _LEAF]
        for at in range(0, labels, LANES):
            shares = weights = splat(0.0)
            for tree in range(TREES):
                shares += load(self.leaves, (reached[1, tree], SHARES, at))
                weights += load(self.leaves, (reached[1, tree], WEIGHTS, at))
            store(self.sums, (SHARES, at), shares * (1 / TREES))
            store(self.sums, (WEIGHTS, at), weights)

    @method
    def prefetch_leaves(self) -> None:
        """After `score`: start to fetch what `learn` and `grow` need, while the pairs learn."""
        for leaf in self.reached[1]:
            fetch(self.certainty, (leaf, 0))
            fetch(self.ages, leaf)
            fetch(self.notes, (leaf, 0))
            fetch(self.candidates, (leaf, 0))
            fetch(self.thresholds, (leaf, 0))

    @method
    def learn(self, chances: Array, weight: float) -> None:
        """After `score`: the weights take a Kalman step on the link that gave `chances`."""
        label = self.noted[TREES - 1]
        leaves, certainty, reached, spread = self.leaves, self.certainty, self.reached[1], 0.0
        for leaf in reached:
            spread += certainty[leaf, _VARIANCE]
        curvature = np.float32(_CURVATURE * weight * chances[label] * (1 - chances[label]))
        for at in range(0, len(chances), LANES):
            chance, truth = load(chances, at), load(self.truths, at)
            step = weight * (truth - chance) / (1 + weight * spread * chance * (1 - chance))
            for leaf in reached:
                rate = np.float32(weight) / (certainty[leaf, _MASS] + np.float32(weight))
                shares, weights = (leaf, SHARES, at), (leaf, WEIGHTS, at)
                # The floor spares the slow arithmetic of numbers next to zero.
                moved = load(leaves, shares) + rate * (truth - load(leaves, shares)) + 1e-20
                store(leaves, shares, moved)
                store(leaves, weights, load(leaves, weights) + certainty[leaf, _VARIANCE] * step)
        for leaf in reached:
            certainty[leaf, _MASS] = min(certainty[leaf, _MASS] + weight, _MEMORY)
            certainty[leaf, _VARIANCE] /= np.float32(1) + certainty[leaf, _VARIANCE] * curvature

    @method
    def grow(self, row: Row, moments: Array) -> None:
        """After `score`: let each of the row's leaves note it, and split if it is time."""
        counters, columns = self.counters, min(row.dense_size, len(self.values))
        if columns < 2 or counters[_USED] + TREES > counters[_LIMIT]:
            return
        if counters[_EXAMPLES] % _REDRAWN_AFTER == 0 or counters[_EXAMPLES] < _NOTES:
            self.deal_tickets(columns)
        counters[_EXAMPLES] += 1
        for tree in range(TREES):
            leaf, label = self.reached[1, tree], self.noted[tree]
            candidates, age, tried = self.candidates[leaf], self.ages[leaf], 0
            for place in range(LANES):
                tried |= (candidates[place] != 0) << place
            for _ in range(min(LANES - bit_count(tried), 2)):
                # Two at a time, so that a leaf's thresholds are not those of one row.
                free = ~tried & (tried + 1)
                self.propose(row, moments, leaf, bit_count(free - 1))
                tried |= free
            above = lane_bits(pick(self.values, candidates) > load(self.thresholds, (leaf, 0)))
            self.notes[leaf, age % _NOTES] = label << _LABEL | tried << _TRIED | above & tried
            self.ages[leaf] = age + 1
            if (age + 1) % _PERIOD == 0 and self.is_mixed(leaf, label):
                self.review(self.reached[0, tree], leaf)

    @method
    def deal_tickets(self, columns: int) -> None:
        gains, stride = self.gains[0], 0.0
        for column in range(1, columns):
            stride += gains[column] ** 2 / _TICKETS
        column, left = 1, gains[1] ** 2 - stride * (self.draw() % 1024) / 1024
        for ticket in range(_TICKETS):
            while left < 0 and column < columns - 1:
                column += 1
                left += gains[column] ** 2
            self.tickets[ticket], left = column, left - stride

    @method
    def draw(self) -> int:
        self.counters[_DRAWS] += 1
        return mixed(self.counters[_DRAWS])

    @method
    def propose(self, row: Row, moments: Array, leaf: int, place: int) -> None:
        """A candidate that cuts near the row's value."""
        bits = self.draw()
        column = self.tickets[bits % _TICKETS]
        for _ in range(2):
            # A category that this row lacks may well be one that no row of the leaf has.
            bits //= _TICKETS
            is_known = moments[IS_NUMBER, column] > 0 or row.raw_dense[column] > 0
            column = column if is_known else self.tickets[bits % _TICKETS]
        threshold = 0.5
        if moments[IS_NUMBER, column] > 0:
            threshold = _near(row.raw_dense[column], moments[INVERSE, column], bits >> 8 & 1)
        self.candidates[leaf, place], self.thresholds[leaf, place] = column, threshold

    @method
    def is_mixed(self, leaf: int, label: int) -> bool:
        is_mixed = False
        for note in self.notes[leaf]:
            is_mixed |= (note >> _LABEL != label) & (note >> _TRIED & 255 != 0)
        return is_mixed

    @method
    def gini_gains(self, leaf: int) -> tuple[Any, Any]:
        """Σ over sides of Σ count² / n, less the same of the whole; and n. For all candidates."""
        tallies = self.tallies
        rights = lefts = right_squares = left_squares = squares = splat(0.0)
        for note in self.notes[leaf]:
            label, right = note >> _LABEL, load(_BITS, (note & 255, 0))
            left = load(_BITS, (note >> _TRIED & 255, 0)) - right
            on_left, on_right = load(tallies, (label, 0, 0)), load(tallies, (label, 1, 0))
            store(tallies, (label, 0, 0), on_left + left)
            store(tallies, (label, 1, 0), on_right + right)
            lefts, left_squares = lefts + left, left_squares + left * (2 * on_left + 1)
            rights, right_squares = rights + right, right_squares + right * (2 * on_right + 1)
            squares += (left + right) * (2 * (on_left + on_right) + 1)
        for note in self.notes[leaf]:
            store(tallies, (note >> _LABEL, 0, 0), 0)
            store(tallies, (note >> _LABEL, 1, 0), 0)
        gains = left_squares / lefts + right_squares / rights - squares / (lefts + rights)
        return where(lefts * rights > 0, gains, 0), lefts + rights

    @method
    def review(self, node: int, leaf: int) -> None:
        """Split by the best candidate, or else give up the worse ones."""
        (gains, counts), merits = self.gini_gains(leaf), self.merits
        ranked = gains + load(_TIE_BREAKS, 0)
        store(merits, (0, 0), ranked)
        store(merits, (1, 0), where(counts > 0, gains / counts, 0))
        best = kept = 0
        for place in range(LANES):
            rank, column = count_lanes(ranked > merits[0, place]), self.candidates[leaf, place]
            best, kept = best if rank else place, kept | (rank < _KEPT) << place
            count = self.gains[1, column] = min(self.gains[1, column] + 1, _GAINS_KEPT)
            self.gains[0, column] += (merits[1, place] - self.gains[0, column]) / count
        if merits[0, best] > _LEAST_GAIN:
            self.split(node, leaf, best, kept & ~(1 << best))
        else:
            self.keep(leaf, kept)

    @method
    def keep(self, leaf: int, kept: int) -> None:
        for place in range(LANES):
            self.candidates[leaf, place] *= kept >> place & 1
        store(self.thresholds, (leaf, 0), load(self.thresholds, (leaf, 0)) * load(_BITS, (kept, 0)))
        for at in range(_NOTES):
            self.notes[leaf, at] &= np.uint32(-1 << _LABEL | kept << _TRIED | kept)

    @method
    def split(self, node: int, leaf: int, best: int, kept: int) -> None:
        """A child starts with its parent's distribution, worth one example, and with its notes."""
        nodes, leaves, notes, new = self.nodes, self.leaves, self.notes, self.counters[_USED]
        self.counters[_USED] += 1
        nodes[node, _COLUMN], nodes[node, _CHILD] = self.candidates[leaf, best], 2 * new
        nodes[node, _THRESHOLD] = np.float32(self.thresholds[leaf, best]).view(np.int32)
        for side in (1, 0):
            child, place, mass = 2 * new + side, new if side else int(np.int64(leaf)), 1
            nodes[child, _THRESHOLD], nodes[child, _CHILD] = _NEVER_BITS, child
            nodes[child, _LEAF], self.ages[place] = place, self.ages[leaf]
            for at in range(0, leaves.shape[2], LANES):
                store(leaves, (place, SHARES, at), load(leaves, (leaf, SHARES, at)))
                store(leaves, (place, WEIGHTS, at), load(leaves, (leaf, WEIGHTS, at)))
            for at in range(_NOTES):
                note = notes[leaf, at]
                is_its = (note >> (_TRIED + best)) & ~(note >> best ^ side) & 1
                notes[place, at] = note * is_its
                if is_its and not self.has_ranks:
                    leaves[place, SHARES, note >> _LABEL] += 1
                    mass += 1
            for at in range(0, leaves.shape[2], LANES):
                store(leaves, (place, SHARES, at), load(leaves, (place, SHARES, at)) / mass)
            self.certainty[place, _MASS] = _RANKED_MASS if self.has_ranks else mass
            self.certainty[place, _VARIANCE] = _FIRST_VARIANCE
            for at in range(LANES):
                self.candidates[place, at] = self.candidates[leaf, at]
            store(self.thresholds, (place, 0), load(self.thresholds, (leaf, 0)))
            self.keep(place, kept)

    @method
    def has_room(self) -> bool:
        return min(self.counters[_USED] + TREES, self.counters[_LIMIT]) <= len(self.leaves)

    def make_room(self, classes: int, columns: int, max_bytes: int) -> None:
        """They grow to half the bytes, so that more labels can come. Past that they start again."""
        most = max_bytes // (8 * classes + _LEAF_BYTES)
        if most < max(self.counters[_USED], _FEWEST_LEAVES):
            self.clear()
        if most < _FEWEST_LEAVES:
            return
        self.counters = counters = self.counters.copy()
        used, limit = int(counters[_USED]), min(most // 2, MOST_LEAVES)
        room = len(self.leaves) if used + TREES <= len(self.leaves) else max(4 * used, 1024)
        room, counters[_LIMIT] = max(min(room, limit), used), limit
        self.stretch({"class": classes, "column": columns, "leaf": room, "node": 2 * room})
        if not used:
            counters[_USED], roots = TREES, np.arange(2 * TREES)
            self.nodes[roots, _THRESHOLD], self.nodes[roots, _CHILD] = _NEVER_BITS, roots
            self.nodes[:TREES, _LEAF] = roots[:TREES]
            self.certainty[:TREES, _VARIANCE] = _FIRST_VARIANCE

    def compact(self, axis: str, kept: Array, capacity: Shape | None = None) -> None:
        super().compact(axis, kept, capacity)
        if axis == "class":
            self.notes = np.zeros_like(self.notes)

    def tables_in_use(self, shape: Shape) -> dict[str, Array]:
        used: dict[Any, int] = {"leaf": self.counters[_USED], "node": 2 * self.counters[_USED]}
        return {f.name: getattr(self, f.name)[: used.get(f.axes[0])] for f in self._tables()}

    @classmethod
    def check_tables(cls, tables: dict[str, Array], shape: Shape) -> None:
        super().check_tables(tables, shape)
        lengths, nodes = cls.own_lengths(tables), tables["nodes"]
        used, columns = lengths["leaf"], min(lengths["column"], shape.dense)
        if tables["counters"][_USED] != used or len(nodes) != 2 * used or 0 < used < TREES:
            raise ValueError("the trees have a number of nodes that none can have")
        if lengths["class"] % LANES or lengths["column"] % LANES:
            raise ValueError("the trees have a size that none can have")
        check_range("counters", tables["counters"], 0, math.inf)
        check_range("nodes", nodes[:, _COLUMN], 0, columns)
        check_range("nodes", nodes[:, _LEAF], 0, used)
        # Children come later, so every descent ends.
        is_leaf = nodes[:, _CHILD] == np.arange(len(nodes))
        inner = np.flatnonzero(~(is_leaf & (nodes[:, _THRESHOLD] == _NEVER_BITS)))
        check_range("nodes", nodes[inner, _CHILD], inner + 1, len(nodes) - 1)
        check_range("notes", tables["notes"] >> _LABEL, 0, lengths["class"])
        for name in ("candidates", "tickets"):
            check_range(name, tables[name], 0, max(columns, 1))


@kernel
def _near(value: float, inverse_deviation: float, is_above: int) -> float:
    """A round threshold on one side of a value, or one that sets unknown values apart."""
    if value != value:
        return (UNKNOWN - LARGEST) / 2
    size = min(abs(value), LARGEST / 2)
    width = _GRID * size / max(size * inverse_deviation, 1.0)
    width = np.int64(np.float64(width).view(np.int64) & -1 << 52).view(np.float64)
    if not width:
        return 0.0
    return (np.floor(math.copysign(size, value) / width) + 1.25 * is_above - 0.25) * width
