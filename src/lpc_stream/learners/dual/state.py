"""The perceptron in dual form: each pair's weights are a signed sum of stored examples."""

from __future__ import annotations

from typing import ClassVar, Self

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, array, struct
from lpc_stream.compiled.tables import Shape, check_array, check_range, resized, table, work
from lpc_stream.encoding.row import Row
from lpc_stream.learners.dual.inverted_index import InvertedIndex
from lpc_stream.learners.example_store import ENTRY_BYTES, EXAMPLE_BYTES, ExampleStore
from lpc_stream.learners.linear.pair_models import IndependentPairs, pair_index

_MISTAKE_BYTES = 8
# Mistakes are numbered in 32 bits.
_LARGEST_STORE = _MISTAKE_BYTES * (2**31 - 2)
_EXAMPLE, _EARLIER = range(2)
# The index is built again when the store has grown by this factor, and so many examples.
_INDEXED, _UNINDEXED = 1.03, 256


@struct
class DualPerceptrons(IndependentPairs):
    """Each pair's mistakes form a chain, from its latest back. Mistake 0 ends every chain.

    So a new label shares the template's chains and copies nothing, and as mistakes are in the order
    made, forgetting the oldest examples only cuts off a prefix.
    """

    slopes: Array = table(np.float32, "pair", initial=1)
    latest_mistakes: Array = table(np.int32, "pair")

    examples: ExampleStore
    # Of all but the latest examples.
    index: InvertedIndex
    mistake_count: int
    # Twice the example's index, plus 1 if it is subtracted; and the pair's mistake before.
    mistakes: Array = array(np.int32, 2)

    # A product with each stored example, and then a place for each feature.
    products: Array = array(np.float32)
    is_stored: bool
    # The label whose margins against all others are at hand, or −1; and room to find them.
    focused: int
    focus_margins: Array = work(np.float64, "label")
    cursors: Array = work(np.int32, "label", 2)

    store_share: ClassVar[float] = 0.6
    needs_rows: ClassVar = True
    roles: ClassVar = ("examples",)

    def __init__(self, budget: int | None) -> None:
        self._budget = budget or _LARGEST_STORE
        self._features = 0
        self.examples = ExampleStore()
        self.index = InvertedIndex(self.examples)
        self.mistakes = np.zeros((1, 2), np.int32)
        self.mistake_count = 1
        self.products = np.zeros(0, np.float32)

    @method
    def prepare(self, row: Row) -> None:
        """One product with each stored example, for all pairs to share."""
        places = len(self.examples.weights)
        self.index.multiply(row, self.examples.weights, self.products)
        self.examples.multiply(row, self.products[:places], self.products[places:], self.index.size)
        self.is_stored, self.focused = False, -1

    @method
    def focus(self, row: Row, label: int) -> None:
        """Walk all of a label's chains side by side, so that their cache misses overlap."""
        if self.focused == label:
            return
        mistakes, products, margins, cursors = (
            self.mistakes,
            self.products,
            self.focus_margins,
            self.cursors,
        )
        open_chains = 0
        for other in range(self.labels + 1):
            latest = self.latest_mistakes[pair_index(label, other)] if other != label else 0
            margins[other], cursors[open_chains, 0], cursors[open_chains, 1] = 0, other, latest
            open_chains += latest != 0
        while open_chains:
            chains, open_chains = open_chains, 0
            for chain in range(chains):
                other, mistake = cursors[chain, 0], np.uint64(cursors[chain, 1])
                example, earlier = mistakes[mistake, _EXAMPLE], mistakes[mistake, _EARLIER]
                margins[np.uint64(other)] += (1 - 2 * (example & 1)) * products[
                    np.uint64(example >> 1)
                ]
                cursors[open_chains, 0], cursors[open_chains, 1] = other, earlier
                open_chains += earlier != 0
        self.focused = label

    @method
    def margin(self, row: Row, first: int, second: int) -> float:
        if (self.focused == first) | (self.focused == second):
            margin = self.focus_margins[first + second - self.focused]
        else:
            margin = self.pair_margin(row, pair_index(first, second))
        return margin if first < second else -margin

    @method
    def pair_margin(self, row: Row, pair: int) -> float:
        mistakes, products = self.mistakes, self.products
        margin, mistake = 0.0, self.latest_mistakes[pair]
        while mistake:
            example = mistakes[mistake, _EXAMPLE]
            margin += (1 - 2 * (example & 1)) * products[example >> 1]
            mistake = mistakes[mistake, _EARLIER]
        return margin

    @method
    def learn_pair(self, row: Row, pair: int, sign: float, margin: float, weight: float) -> None:
        if margin <= 0:
            if not self.is_stored:
                self.examples.append(row, weight)
                # For a pair that the example names twice.
                self.products[self.examples.size - 1] = weight * row.squared_length()
                self.is_stored = True
            self.mistakes[self.mistake_count, _EXAMPLE] = 2 * (self.examples.size - 1) + (sign < 0)
            self.mistakes[self.mistake_count, _EARLIER] = self.latest_mistakes[pair]
            self.latest_mistakes[pair] = self.mistake_count
            self.mistake_count += 1

    @method
    def has_room(self, entries: int, preferences: int) -> bool:
        fits = self.mistake_count + preferences <= len(self.mistakes)
        is_indexed = self.examples.size <= self.index.size * _INDEXED + _UNINDEXED
        return fits and is_indexed and self.examples.has_room(entries)

    def make_room(self, entries: int, preferences: int, max_bytes: int) -> bool:
        examples, max_bytes = self.examples, min(max_bytes, _LARGEST_STORE)
        # The index holds each entry again.
        costs = np.array([EXAMPLE_BYTES, 2 * ENTRY_BYTES, _MISTAKE_BYTES])

        def needed() -> Array:
            used = [examples.size, examples.entries, self.mistake_count]
            return np.add(used, [1, entries, preferences])

        if examples.size >= self._budget:
            self._forget_oldest()
        was_full = bool(needed() @ costs > max_bytes)
        while examples.size and needed() @ costs > max_bytes:
            self._forget_oldest()
        growth = min(max(max_bytes / (needed() @ costs), 1), 1.5)
        places, entry_places, mistake_places = (needed() * growth).astype(int).tolist()
        examples.reserve(min(places, self._budget), entry_places)
        self.mistakes = resized(self.mistakes, mistake_places)
        self.index = InvertedIndex(examples)
        self._plan_work()
        return was_full

    def _forget_oldest(self) -> None:
        count = max(self.examples.size // 4, 1)
        self.examples.drop_oldest(count)
        made = self.mistakes[1 : self.mistake_count]
        dropped = int(np.count_nonzero(made[:, _EXAMPLE] < 2 * count))
        self.mistakes = self.mistakes[dropped : self.mistake_count].copy()
        self.latest_mistakes = self.latest_mistakes.copy()
        self.mistakes[0], kept = 0, self.mistakes[1:]
        kept[:, _EXAMPLE] -= 2 * count
        for links in (kept[:, _EARLIER], self.latest_mistakes):
            links -= dropped
            np.maximum(links, 0, out=links)
        self.mistake_count -= dropped

    def _plan_work(self) -> None:
        self.products = resized(self.products, len(self.examples.weights) + self._features)

    def for_thread(self, *, shares_tables: bool) -> Self:
        twin = super().for_thread(shares_tables=shares_tables)
        twin.products = self.products.copy()
        return twin

    def resize(self, capacity: Shape) -> Self:
        self._shape = capacity
        self._features = capacity.dense + capacity.sparse
        self._plan_work()
        return super().resize(capacity)

    def compact(self, axis: str, kept: Array, capacity: Shape | None = None) -> None:
        super().compact(axis, kept, capacity)
        if axis in ("dense", "sparse"):
            self.index = InvertedIndex(self.examples)

    def export_tables(self, shape: Shape) -> dict[str, Array]:
        made = self.mistakes[: self.mistake_count].copy()
        return super().export_tables(shape) | {"mistakes": made}

    @classmethod
    def check_tables(cls, tables: dict[str, Array], shape: Shape) -> None:
        super().check_tables(tables, shape)
        examples, mistakes = len(tables["examples.weights"]), tables["mistakes"]
        check_array("mistakes", mistakes, np.int32, (max(len(mistakes), 1), 2))
        check_range("latest_mistakes", tables["latest_mistakes"], 0, len(mistakes))
        check_range("mistakes", mistakes[1:, _EXAMPLE], 0, 2 * examples)
        # A chain that did not lead back would never end.
        check_range("mistakes", mistakes[1:, _EARLIER], 0, np.arange(1, len(mistakes)))

    def import_tables(self, tables: dict[str, Array]) -> None:
        super().import_tables(tables)
        self.index = InvertedIndex(self.examples)
        self.mistakes = tables["mistakes"].copy()
        self.mistake_count = len(self.mistakes)
        self._plan_work()

    def _pair_weights(self, pair: int) -> tuple[Array, Array]:
        examples, by_code = self.examples, np.zeros(self._features)
        mistake = self.latest_mistakes[pair]
        while mistake:
            signed, mistake = self.mistakes[mistake]
            span = slice(*examples.starts[signed // 2 :][:2])
            factor = (-1 if signed % 2 else 1) * examples.weights[signed // 2]
            np.add.at(by_code, examples.codes[span], factor * examples.values[span])
        # Dense codes are negative, so they count back from the end.
        return by_code[::-1][: self._shape.dense], by_code[: self._shape.sparse]
