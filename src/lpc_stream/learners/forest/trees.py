"""Trees over one store of rows. In each, a node's rows are one stretch of a linked list."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, array, struct
from lpc_stream.compiled.tables import Tables, check_array, check_range, work
from lpc_stream.learners.forest.rows import LISTED, WEIGHT, Rows
from lpc_stream.learners.forest.splitter import FOUND, PURE, Splitter

# Its methods are long and call each other often, so copies of them are slow to compile.
INLINED = False

MOST_TREES = 256
# A node's columns. Its children are `_CHILD` and the next, so node ^ 1 is a sibling. A leaf has no
# child, and says in place of a feature whether it is pure.
_FEATURE, _CHILD, _FIRST, _COUNT = range(4)
_IS_PURE = _FEATURE
# A neighbourhood has so many rows. An inner node is counted only until it has that many.
_NEIGHBOURS = 40
_LEAF_ROWS, _DEEPEST = 12, 100
# What `descend` finds in each tree: the leaf, its depth, and the first node too small on the way.
_LEAF, _DEPTH, _SMALL = range(3)
# Two nodes, their cuts and a link.
TREE_BYTES_FOR_ROW = 2 * (16 + 4) + 4


@struct
class Trees(Tables):
    rows: Rows
    splitter: Splitter
    nodes: Array = array(np.int32, 3)
    cuts: Array = array(np.float32, 2)
    links: Array = array(np.int32, 2)
    # How many nodes each has, or 0 until it is grown.
    used: Array = array(np.int32)
    # The rows of the node being split.
    listed: Array = array(np.int32)
    paths: Array = work(np.int32, 3, MOST_TREES)
    # Rows that are being averaged: a tree, the next row, and how many are left; and their weight.
    stretches: Array = work(np.uint32, 2 * MOST_TREES, 4)
    factors: Array = work(np.float64, 2 * MOST_TREES)
    pending: Array = work(np.int32, _DEEPEST + 2, 4)

    roles: ClassVar = ("splitter",)

    def __init__(self, count: int, seed: int) -> None:
        self.splitter = Splitter(seed=seed)
        self.plant(Rows(0, 1), count)

    @method
    def descend(self, query: Rows) -> None:
        """The trees go side by side, so that their waits for memory overlap."""
        nodes, cuts, paths, is_moving = self.nodes, self.cuts, self.paths, True
        for tree in range(len(nodes)):
            paths[_LEAF, tree] = paths[_DEPTH, tree] = paths[_SMALL, tree] = 0
        while is_moving:
            is_moving = False
            for tree in range(len(nodes)):
                node = np.uint32(paths[_LEAF, tree])
                child = nodes[tree, node, _CHILD]
                if child:
                    child += query.value(0, nodes[tree, node, _FEATURE]) > cuts[tree, node]
                    is_large = nodes[tree, node, _COUNT] >= _NEIGHBOURS
                    paths[_SMALL, tree] = child if is_large else paths[_SMALL, tree]
                    paths[_LEAF, tree], is_moving = child, True
                    paths[_DEPTH, tree] += 1

    @method
    def average(self, near: Array, wide: Array, is_weighted: bool) -> None:
        """After `descend`: the mean targets of the leaves, and of their neighbourhoods."""
        nodes, count = self.nodes, 0
        for tree in range(len(nodes)):
            leaf = self.paths[_LEAF, tree]
            used_rows = min(nodes[tree, leaf, _COUNT], _LEAF_ROWS)
            count = self.list_stretch(
                count, tree, leaf, used_rows, 1 / max(used_rows, 1), is_weighted
            )
        self.average_stretches(count, near)
        count = 0
        for tree in range(len(nodes)):
            small = self.paths[_SMALL, tree]
            used_rows = min(nodes[tree, small, _COUNT], _NEIGHBOURS)
            more = min(nodes[tree, small ^ 1, _COUNT], _NEIGHBOURS - used_rows)
            count = self.list_stretch(count, tree, small, used_rows, 1.0, is_weighted)
            count = self.list_stretch(count, tree, small ^ 1, more, 1.0, is_weighted)
        self.average_stretches(count, wide)

    @method
    def list_stretch(
        self, listed: int, tree: int, node: int, count: int, factor: float, is_weighted: bool
    ) -> int:
        """A node's first rows. One stands for all those of a pure leaf."""
        fields, stretch = self.nodes[tree, node], self.stretches[listed]
        if count > 1 and fields[_IS_PURE] and not (fields[_CHILD] or is_weighted):
            count, factor = 1, factor * count
        stretch[0], stretch[1], stretch[2] = tree, fields[_FIRST], count
        self.factors[listed] = factor
        return listed + (count > 0)

    @method
    def average_stretches(self, count: int, means: Array) -> None:
        """They too go side by side."""
        stretches, factors, links, mass = self.stretches, self.factors, self.links, 1e-30
        rows, classes, targets = self.rows, self.rows.classes, self.rows.targets
        for label in range(len(means)):
            means[label] = 0
        while count:
            kept = np.uint64(0)
            for place in range(np.uint64(count)):
                tree, row, left = stretches[place, 0], stretches[place, 1], stretches[place, 2]
                factor = weight = factors[place]
                if classes[row] >= 0:
                    means[np.uint32(classes[row])] += weight
                else:
                    weight *= targets[row, WEIGHT]
                    for at in range(LISTED, rows.end(int(row)), 2):
                        means[np.uint32(targets[row, at])] += weight * targets[row, at + 1]
                mass += weight
                stretches[kept, 0], stretches[kept, 1] = tree, links[tree, row]
                stretches[kept, 2], factors[kept] = left - 1, factor
                kept += np.uint64(left > 1)
            count = int(kept)
        for label in range(len(means)):
            means[label] /= mass

    @method
    def insert(self, tree: int, row: int) -> None:
        """After `descend` with the same values."""
        rows, nodes, links = self.rows, self.nodes[tree], self.links[tree]
        node, depth = self.paths[_SMALL, tree], self.paths[_DEPTH, tree]
        while nodes[node, _CHILD]:
            nodes[node, _COUNT] += 1
            goes_right = rows.value(row, nodes[node, _FEATURE]) > self.cuts[tree, node]
            node = nodes[node, _CHILD] + goes_right
        first, count = nodes[node, _FIRST], min(nodes[node, _COUNT] + 1, rows.size)
        links[row], links[first], nodes[node, _COUNT] = links[first], row, count
        if nodes[node, _IS_PURE] and rows.have_same_target(first, row):
            return
        nodes[node, _IS_PURE] = False
        if depth < _DEEPEST and not rows.have_same_values(first, row):
            for place in range(count):
                self.listed[place], first = first, links[first]
            self.grow(tree, node, count, depth, first)

    @method
    def regrow(self, tree: int) -> None:
        """From the rows that are not marked for replacement."""
        count = 0
        for row in range(self.rows.size):
            self.listed[count] = row
            count += not self.rows.marked_at[row]
        if count:
            self.used[tree] = 2
            self.grow(tree, 0, count, 0, 0)

    @method
    def grow(self, tree: int, top: int, count: int, level: int, following: int) -> None:
        """Split the first so many of `listed` to the end. A node's first row stays its first."""
        nodes, pending, listed, splitter = (
            self.nodes[tree],
            self.pending,
            self.listed,
            self.splitter,
        )
        waiting = self.postpone(0, top, 0, count, level)
        while waiting:
            waiting -= 1
            node, start, stop = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
            depth, child, members = pending[waiting, 3], self.used[tree], listed[start:stop]
            outcome = splitter.choose(self.rows, members) if len(members) > 1 else PURE
            nodes[node, _FIRST], nodes[node, _COUNT] = members[0], len(members)
            middle = stop
            if outcome == FOUND and depth < _DEEPEST and child + 2 <= len(nodes):
                middle = start + self.partition(members, splitter.feature, splitter.cut)
            if middle == stop:
                nodes[node, _IS_PURE], nodes[node, _CHILD] = outcome == PURE, 0
                self.cuts[tree, node] = 0
                continue
            nodes[node, _FEATURE], nodes[node, _CHILD] = splitter.feature, child
            self.cuts[tree, node], self.used[tree] = splitter.cut, child + 2
            child += self.rows.value(members[0], splitter.feature) > splitter.cut
            waiting = self.postpone(waiting, child ^ 1, middle, stop, depth + 1)
            waiting = self.postpone(waiting, child, start, middle, depth + 1)
        for place in range(count):
            self.links[tree, listed[place]] = listed[place + 1] if place + 1 < count else following

    @method
    def postpone(self, waiting: int, node: int, start: int, stop: int, depth: int) -> int:
        job = self.pending[waiting]
        job[0], job[1], job[2], job[3] = node, start, stop, depth
        return waiting + 1

    @method
    def partition(self, listed: Array, feature: int, cut: float) -> int:
        """Bring those on the first row's side to the front, and count them."""
        side, count = self.rows.value(listed[0], feature) > cut, 1
        for place in range(1, len(listed)):
            row = listed[place]
            listed[place], listed[count] = listed[count], row
            count += (self.rows.value(row, feature) > cut) == side
        return count

    def plant(self, rows: Rows, count: int) -> None:
        """Trees that are yet to be grown, with room for as many rows as the store has."""
        capacity = len(rows.values)
        self.rows, self.used = rows, np.zeros(count, np.int32)
        self.nodes = np.zeros((count, 2 * capacity + 2, 4), np.int32)
        self.cuts = np.zeros((count, 2 * capacity + 2), np.float32)
        self.links, self.listed = (
            np.zeros((count, capacity), np.int32),
            np.zeros(capacity, np.int32),
        )

    def transplant(self, rows: Rows, arrays: dict[str, Array] | None = None) -> None:
        """The same trees, or stored ones, on a store with the same rows."""
        arrays = arrays or self._in_use()
        self.plant(rows, len(arrays["used"]))
        for name in ("nodes", "cuts", "links", "used"):
            getattr(self, name)[*map(slice, arrays[name].shape)] = arrays[name]

    def _in_use(self) -> dict[str, Array]:
        nodes = slice(self.used.max())
        return {
            "nodes": self.nodes[:, nodes],
            "cuts": self.cuts[:, nodes],
            "links": self.links[:, : self.rows.size],
            "used": self.used,
        }

    def renumber(self, axis: str, numbers: Array) -> None:
        """A cut on a dropped feature goes to the constant, and so sends all rows one way."""
        self.rows = self.rows.renumbered(axis, numbers)
        if axis != "label":
            self.nodes = self.nodes.copy()
            features, is_dense = self.nodes[:, :, _FEATURE], axis == "dense"
            is_cut = (self.nodes[:, :, _CHILD] > 0) & (
                np.arange(features.shape[1]) < self.used[:, None]
            )
            affected = is_cut & ((features >= 0) == is_dense)
            new = numbers[features[affected] if is_dense else ~features[affected]]
            features[affected] = np.where(new < 0, 0, new if is_dense else ~new)

    def export(self) -> dict[str, Array]:
        arrays = {name: values.copy() for name, values in self._in_use().items()}
        is_stale = np.arange(self.used.max()) >= self.used[:, None]
        arrays["nodes"][is_stale] = arrays["cuts"][is_stale] = 0
        return arrays | self.rows.export()

    @staticmethod
    def check(stored: dict[str, Array], rows: int, dense: int, sparse: int) -> int:
        """Gives the number of trees."""
        nodes, used = stored["nodes"], stored["used"]
        count, size = stored["cuts"].shape
        check_array("nodes", nodes, np.int32, (count, size, 4))
        check_array("cuts", stored["cuts"], np.float32, (count, size))
        check_array("links", stored["links"], np.int32, (count, rows))
        check_array("used", used, np.int32, (count,))
        if not 0 < count <= MOST_TREES or size > 2 * rows or (used % 2).any():
            raise ValueError("a forest has a number of trees or of nodes that none can have")
        check_range("used", used, 0, size + 1)
        check_range("links", stored["links"], 0, rows)
        check_range("nodes", nodes[:, :, _FIRST], 0, rows)
        check_range("nodes", nodes[:, :, _COUNT], 0, rows + 1)
        trees, inner = np.nonzero(nodes[:, :, _CHILD])
        # Children come later, so every descent ends.
        check_range("nodes", nodes[trees, inner, _CHILD], inner + 1, used[trees] - 1)
        check_range("nodes", nodes[trees, inner, _FEATURE], -sparse, dense)
        return count
