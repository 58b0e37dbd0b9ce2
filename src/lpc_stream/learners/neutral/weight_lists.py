"""For each sparse feature, a list of the tags that have a weight for it."""

from __future__ import annotations

from typing import Self

import numpy as np

from lpc_stream.compiled.eviction import Eviction
from lpc_stream.compiled.jit import helper, method
from lpc_stream.compiled.lanes import LANES, fetch, load, store
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.compiled.tables import Shape, Tables, blank, check_array, check_range, table, work

BLOCK_BYTES = 12 * LANES + 4
# Usefulness is told apart by the leading bits of its float: eight steps to a doubling.
_SHIFT, _BLOCKS_AT_ONCE = 20, 512
# In blocks. A list mostly runs downwards in memory.
_AHEAD = 8
# A list with this share of the tags is spread out. With less, more memory would save less time.
_LONG = 1 / 5


@struct
class WeightLists(Tables):
    """A list is a chain of blocks, of which only the first may have empty places, with tag 0.

    Block 0 ends every chain. A long list may be *spread out*: its blocks adjoin, and have a place
    for every tag, so that it is read by lanes. Neither that nor its order affects any result.
    """

    sizes: Array = table(np.int32, "sparse")
    heads: Array = work(np.uint32, "sparse")
    # Where each list that is spread out starts, or else 0; how many blocks each has; and how many
    # they all have beyond their need.
    starts: Array = work(np.uint32, "sparse")
    width: int
    spare: int
    # How many blocks are taken, the first included; and a chain of those that were given back.
    used: int
    free: int
    freed: int
    links: Array = array(np.uint32)
    tags: Array = array(np.uint32, 2)
    weights: Array = array(np.float32, 2)
    variances: Array = array(np.float32, 2)

    def __init__(self) -> None:
        self._allocate(1)

    def _allocate(self, blocks: int) -> None:
        self.used, self.free, self.freed, self.links = 1, 0, 0, np.zeros(blocks, np.uint32)
        self.spare, self.tags = 0, np.zeros((blocks, LANES), np.uint32)
        self.weights = np.zeros((blocks, LANES), np.float32)
        self.variances = np.zeros((blocks, LANES), np.float32)

    def _clear(self, blocks: int) -> None:
        self.sizes, self.heads = np.zeros_like(self.sizes), np.zeros_like(self.heads)
        self.starts = np.zeros_like(self.starts)
        self._allocate(blocks)

    @method
    def needed(self) -> int:
        """The blocks that it would take with no list spread out."""
        return self.used - self.spare

    @method
    def prefetch(self, block: int) -> None:
        fetch(self.links, block)
        fetch(self.tags, (block, 0))
        fetch(self.weights, (block, 0))

    @method
    def append(self, feature: int, tag: int, weight: float, variance: float) -> None:
        lane, block = self.sizes[feature] & (LANES - 1), self.heads[feature]
        if self.starts[feature]:
            self.spare -= not lane
            lane, block = tag % LANES, self.starts[feature] + tag // LANES
        elif not lane:
            block = self.extend(feature)
        self.tags[block, lane], self.weights[block, lane] = tag, weight
        self.variances[block, lane] = variance
        self.sizes[feature] += 1

    @method
    def extend(self, feature: int) -> int:
        new = self.used
        if self.free:
            new, self.free, self.freed = self.free, self.links[self.free], self.freed - 1
        self.links[new], self.heads[feature] = self.heads[feature], new
        self.used += 1
        return new

    @method
    def add_weights(self, feature: int, value: float, scores: Array) -> None:
        """scores += value · its weights. Empty places add to the first score."""
        links, tags, weights, start = self.links, self.tags, self.weights, self.starts[feature]
        if start:
            for tag in range(0, min(len(scores), LANES * self.width), LANES):
                lanes = load(weights, (start + tag // LANES, 0))
                store(scores, tag, load(scores, tag) + value * lanes)
            return
        block = self.heads[feature]
        while block:
            self.prefetch(block - _AHEAD)
            for lane in range(LANES):
                scores[tags[block, lane]] += value * weights[block, lane]
            block = links[block]

    @method
    def find(self, feature: int, wanted: Array, places: Array, found: Array) -> None:
        """At each wanted tag's place in `found`: where its weight lies, or 0."""
        links, tags, start = self.links, self.tags, self.starts[feature]
        for place, tag in enumerate(wanted, 1):
            is_set = start > 0 and tags[start + tag // LANES, tag % LANES] > 0
            found[place] = (LANES * start + tag) * is_set
        block = 0 if start else self.heads[feature]
        while block:
            # The others all go to place 0, as a branch here would often be mispredicted.
            for lane in range(LANES):
                found[places[tags[block, lane]]] = LANES * block + lane
            block = links[block]

    def evict(self, features: Eviction) -> None:
        chains, blocks = [], self.heads[features.dropped]
        while len(blocks := blocks[blocks > 0]):
            chains.append(blocks)
            blocks = self.links[blocks]
        if chains:
            freed = np.concatenate(chains)
            features.write(self.tags, freed, 0)
            features.write(self.links, freed, np.append(freed[1:], self.free))
            self.free, self.used = int(freed[0]), self.used - len(freed)
            self.freed += len(freed)
            spread_out = features.dropped[self.starts[features.dropped] > 0]
            self.spare -= _spare_blocks(self.sizes[spread_out], self.width)
        super().evict(features)

    def repack(self, blocks: int, numbers: Array, floor: float = -1.0, long: int = 0) -> None:
        """Into so many blocks, each list in one piece. A tag whose new number is 0 is dropped.

        With `long`, the lists that have so many tags are spread out.
        """
        source = self.twin()
        self._clear(blocks)
        _copy_lists(source, self, _Choice(numbers=numbers.astype(np.uint32), floor=floor), long)

    def regroup(self, blocks: int, most: int, tags: int) -> None:
        """Repack it for so many tags. The long lists are spread out if `most` blocks allow that."""
        self.width, long = -(-tags // LANES), max(int(_LONG * tags), LANES)
        spare = _spare_blocks(self.sizes[self.sizes >= long], self.width)
        fits = blocks + spare <= most
        self.repack(min(blocks + spare * fits, most), np.arange(tags), long=long * fits)

    def take_table(self, weights: Array, variances: Array, tags: int, floor: float) -> None:
        """The useful part of a dense variant's first columns."""
        choice = _Choice(weights=weights, variances=variances, tags=tags, floor=floor)
        self._clear(count_blocks(weights, variances, tags, floor))
        _copy_table(choice, self)

    def least_useful_quarter(self) -> float:
        """A floor that at least a quarter of the weights do not exceed."""
        counts = np.zeros(1 << 31 - _SHIFT, np.int64)
        stop = self.used + self.freed
        for start in range(1, stop, step := max(_BLOCKS_AT_ONCE, stop // 64)):
            span = slice(start, min(start + step, stop))
            is_set = self.tags[span] > 0
            with np.errstate(all="ignore"):
                useful = self.weights[span][is_set] ** 2 / self.variances[span][is_set]
            counts += np.bincount(np.abs(useful).view(np.int32) >> _SHIFT, minlength=len(counts))
        step = np.searchsorted(np.cumsum(counts), counts.sum() / 4) + 1
        return float(np.fmin(np.uint32(step << _SHIFT).view(np.float32), np.inf))

    def column(self, tag: int, features: Array | slice) -> Array:
        heads = self.heads[features]
        found = _Choice(weights=np.zeros((1, len(heads)), np.float32), numbers=heads)
        _copy_column(self, found, int(tag))
        return found.weights[0]

    def export_tables(self, shape: Shape) -> dict[str, Array]:
        compacted = self.twin()
        compacted.repack(self.needed(), np.arange(shape.labels + 1))
        is_set, sizes = compacted.tags > 0, self.sizes[: shape.sparse]
        return in_order(
            features_of(sizes),
            compacted.tags[is_set],
            compacted.weights[is_set],
            compacted.variances[is_set],
            len(sizes),
        )

    @classmethod
    def check_tables(cls, tables: dict[str, Array], shape: Shape) -> None:
        super().check_tables(tables, shape)
        check_range("sizes", tables["sizes"], 0, shape.labels)
        lengths = (int(tables["sizes"].sum(dtype=np.int64)),)
        check_array("tags", tables["tags"], np.int32, lengths)
        check_array("weights", tables["weights"], np.float32, lengths)
        check_array("variances", tables["variances"], np.float32, lengths)
        check_range("tags", tables["tags"], 1, shape.labels)

    def import_tables(self, tables: dict[str, Array]) -> None:
        sizes = tables["sizes"].astype(np.int64)
        blocks = -(-sizes // LANES)
        firsts = 1 + np.cumsum(blocks) - blocks
        self._clear(used := 1 + int(blocks.sum()))
        super().import_tables(tables)
        self.used, self.heads[: len(sizes)] = used, (firsts + blocks - 1) * (sizes > 0)
        self.links[1:] = np.arange(used - 1)
        self.links[firsts[sizes > 0]] = 0
        taken = np.full(used, LANES, np.int8)
        taken[0], taken[(firsts + blocks - 1)[sizes > 0]] = 0, (sizes[sizes > 0] - 1) % LANES + 1
        is_set = np.arange(LANES, dtype=np.int8) < taken[:, None]
        self.tags.view(np.int32)[is_set], self.weights[is_set] = tables["tags"], tables["weights"]
        if not self.is_exported:
            self.variances[is_set] = tables["variances"]

    @classmethod
    def slimmed(cls, tables: dict[str, Array]) -> dict[str, Array]:
        tags = tables["tags"].astype(np.min_scalar_type(tables["tags"].max(initial=0)))
        return {"sizes": tables["sizes"], "tags": tags, "weights": tables["weights"]}

    @classmethod
    def completed(cls, tables: dict[str, Array], shape: Shape) -> dict[str, Array]:
        tags, weights = tables["tags"].astype(np.int32), tables["weights"].astype(np.float32)
        return tables | {
            "tags": tags,
            "weights": weights,
            "variances": blank(np.float32, len(tags)),
        }

    def for_thread(self, *, shares_tables: bool) -> Self:
        """Threads only read it."""
        return self


def _spare_blocks(sizes: Array, width: int) -> int:
    return int(width * len(sizes) - (-(-sizes // LANES)).sum())


def features_of(sizes: Array) -> Array:
    return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)


def in_order(
    features: Array, tags: Array, weights: Array, variances: Array, count: int
) -> dict[str, Array]:
    """The stored form of entries: by feature, and then by tag."""
    order = np.argsort(features.astype(np.int64) << 32 | tags)
    return {
        "sizes": np.bincount(features, minlength=count).astype(np.int32),
        "tags": tags[order].astype(np.int32),
        "weights": weights[order],
        "variances": variances[order],
    }


def count_blocks(weights: Array, variances: Array, tags: int, floor: float) -> int:
    """What `take_table` needs."""
    return _count_blocks(_Choice(weights=weights, variances=variances, tags=tags, floor=floor))


@struct
class _Choice(Struct):
    """Which weights a copy keeps: those whose usefulness, w²/σ, exceeds the floor."""

    floor: float
    numbers: Array = array(np.uint32)
    tags: int
    weights: Array = array(np.float32, 2)
    variances: Array = array(np.float32, 2)

    @method
    def keeps(self, weight: float, variance: float) -> bool:
        return weight * weight / variance > self.floor


@helper
def _copy_lists(source: WeightLists, target: WeightLists, choice: _Choice, long: int) -> None:
    for feature, block in enumerate(source.heads):
        if 0 < long <= source.sizes[feature]:
            target.starts[feature], target.spare = target.used, target.spare + target.width
            for _ in range(target.width):
                target.extend(feature)
        while block:
            for lane in range(LANES):
                tag = choice.numbers[source.tags[block, lane]]
                weight, variance = source.weights[block, lane], source.variances[block, lane]
                if tag and (choice.floor < 0 or choice.keeps(weight, variance)):
                    target.append(feature, tag, weight, variance)
            block = source.links[block]


@helper
def _count_blocks(choice: _Choice) -> int:
    blocks = 1
    for feature in range(len(choice.weights)):
        size = 0
        for tag in range(1, choice.tags):
            size += choice.keeps(choice.weights[feature, tag], choice.variances[feature, tag])
        blocks += -(-size // LANES)
    return blocks


@helper
def _copy_table(choice: _Choice, target: WeightLists) -> None:
    for feature in range(len(choice.weights)):
        for tag in range(1, choice.tags):
            weight, variance = choice.weights[feature, tag], choice.variances[feature, tag]
            if choice.keeps(weight, variance):
                target.append(feature, tag, weight, variance)


@helper
def _copy_column(lists: WeightLists, found: _Choice, tag: int) -> None:
    """Of the lists whose first blocks are the `numbers`."""
    for feature, block in enumerate(found.numbers):
        while block:
            for lane in range(LANES):
                if lists.tags[block, lane] == tag:
                    found.weights[0, feature] += lists.weights[block, lane]
            block = lists.links[block]
