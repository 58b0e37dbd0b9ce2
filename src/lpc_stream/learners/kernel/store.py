"""The examples that a kernel perceptron keeps, their coefficients, and their distances to a row."""

from __future__ import annotations

from typing import ClassVar, Self

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import LANES, clip, load, padded, splat, store
from lpc_stream.compiled.structs import Array, array, struct
from lpc_stream.compiled.tables import Shape, Tables, check_array, check_range, resized
from lpc_stream.encoding.row import Row
from lpc_stream.learners.example_store import ENTRY_BYTES, ExampleStore

# Examples whose distances are summed together, in separate registers.
_BLOCK = 4 * LANES
_EXAMPLE_BYTES, _RECORD_BYTES = 28, 8


@struct
class KernelStore(Tables):
    """A record holds what one stored example adds to one winner's margin over each label."""

    budget: int
    max_bytes: int
    # The sparse entries. Dense features lie apart, a block of examples at a time, for the lanes.
    examples: ExampleStore
    blocks: Array = array(np.float32, 3)
    # For each example: the squared length of its sparse entries, and when it was stored.
    lengths: Array = array(np.float32)
    births: Array = array(np.float64)

    records: int
    record_examples: Array = array(np.int32)
    record_winners: Array = array(np.int32)
    coefficients: Array = array(np.float32, 2)

    roles: ClassVar = ("examples",)

    def __init__(self, budget: int) -> None:
        self.budget = min(budget, 2**30)
        self.examples = ExampleStore(keeps_dense=False)
        self.blocks = np.zeros((0, 0, _BLOCK), np.float32)
        self.lengths, self.births = np.zeros(0, np.float32), np.zeros(0)
        self.record_examples, self.record_winners = np.zeros((2, 0), np.int32)
        self.coefficients = np.zeros((0, 0), np.float32)

    @method
    def measure(self, row: Row, emphases: Array, distances: Array, by_code: Array) -> None:
        """The squared distance from the row to each example. The constant adds nothing."""
        blocks, examples = self.blocks, self.examples
        has_sparse = row.sparse_size > 0 or examples.starts[examples.size] > 0
        row_length = np.float32(0)
        if has_sparse:
            examples.multiply(row, distances, by_code, 0)
            for value in row.sparse[: row.sparse_size]:
                row_length += value * value
        for start in range(0, examples.size, _BLOCK):
            block = start // _BLOCK
            first = second = third = fourth = splat(0.0)
            for slot in range(1, row.dense_size):
                x = splat(emphases[slot] * row.dense[slot])
                a, b = load(blocks, (block, slot, 0)) - x, load(blocks, (block, slot, LANES)) - x
                c = load(blocks, (block, slot, 2 * LANES)) - x
                d = load(blocks, (block, slot, 3 * LANES)) - x
                first, second, third, fourth = (
                    first + a * a,
                    second + b * b,
                    third + c * c,
                    fourth + d * d,
                )
            for part, dense in enumerate((first, second, third, fourth)):
                at = start + part * LANES
                if has_sparse:
                    dense += load(self.lengths, at) + row_length - 2 * load(distances, at)
                store(distances, at, dense)

    @method
    def list_near(
        self, first: int, distances: Array, reach: float, near: Array, near_distances: Array
    ) -> int:
        """List the near ones among as many records as `near` holds, with their distances."""
        examples = self.record_examples
        found, limit = np.uint64(0), np.float32(reach)
        # Without a branch, which would often be mispredicted.
        for record in range(np.uint64(first), np.uint64(min(first + len(near), self.records))):
            distance = distances[np.uint64(examples[record])]
            near[found], near_distances[found] = record, distance
            found += np.uint64(distance < limit)
        return int(np.int64(found))

    @method
    def append(self, row: Row, emphases: Array, clock: float) -> None:
        example = self.examples.size
        self.examples.append(row, 1.0)
        self.births[example], self.lengths[example] = clock, 0
        for value in row.sparse[: row.sparse_size]:
            self.lengths[example] += value * value
        for slot in range(row.dense_size):
            self.blocks[example // _BLOCK, slot, example % _BLOCK] = (
                emphases[slot] * row.dense[slot]
            )

    @method
    def raise_coefficient(self, winner: int, loser: int, step: float) -> None:
        """Of the latest example."""
        example, record = self.examples.size - 1, self.records - 1
        while (
            record >= 0
            and self.record_examples[record] == example
            and self.record_winners[record] != winner
        ):
            record -= 1
        if record < 0 or self.record_examples[record] != example:
            record = self.records
            self.record_examples[record], self.record_winners[record] = example, winner
            self.records += 1
        self.coefficients[record, loser] += step

    @method
    def rescale(self, slot: int, ratio: float, shift: float, limit: float) -> None:
        for start in range(0, self.examples.size, LANES):
            at = (start // _BLOCK, slot, start % _BLOCK)
            store(
                self.blocks,
                at,
                clip(
                    load(self.blocks, at) * min(ratio, 1e30) + min(max(shift, -1e30), 1e30), limit
                ),
            )

    @method
    def bytes_with(self, entries: int, records: int, labels: int) -> int:
        """With one more example. Its entries stand in for the width of the dense ones."""
        examples = self.examples
        return (
            (examples.size + 1) * (_EXAMPLE_BYTES + 4 * entries)
            + (examples.starts[examples.size] + entries) * ENTRY_BYTES
            + (self.records + records) * (_RECORD_BYTES + 4 * padded(labels + 1))
        )

    @method
    def has_room(self, entries: int, records: int, labels: int) -> bool:
        return (
            self.examples.has_room(entries)
            and self.records + records <= len(self.coefficients)
            and self.bytes_with(entries, records, labels) <= self.max_bytes
        )

    def make_room(self, entries: int, records: int, labels: int, max_bytes: int) -> bool:
        """Returns whether examples were forgotten for lack of memory."""
        examples, self.max_bytes = self.examples, max_bytes
        if examples.size >= self.budget:
            self._forget_oldest()
        was_full = bool(self.bytes_with(entries, records, labels) > max_bytes)
        while examples.size and self.bytes_with(entries, records, labels) > max_bytes:
            self._forget_oldest()
        # One example is always kept.
        self.max_bytes = max(max_bytes, int(self.bytes_with(entries, records, labels)))
        growth = min(max(max_bytes / self.bytes_with(entries, records, labels), 1), 1.5)
        places = min(int((examples.size + 1) * growth) + LANES, self.budget)
        examples.reserve(places, int((examples.entries + entries) * growth))
        self._reshape(places, int((self.records + records) * growth))
        return was_full

    def _reshape(self, examples: int, records: int) -> None:
        blocks, (labels, dense, _) = -(-examples // _BLOCK), self._capacity
        self.blocks = resized(self.blocks, blocks, dense, _BLOCK)
        self.lengths, self.births = (
            resized(a, blocks * _BLOCK) for a in (self.lengths, self.births)
        )
        self.record_examples = resized(self.record_examples, records)
        self.record_winners = resized(self.record_winners, records)
        self.coefficients = resized(self.coefficients, records, padded(labels + 1))

    def resize(self, capacity: Shape) -> Self:
        self._capacity = capacity
        self._reshape(len(self.lengths), len(self.coefficients))
        return self

    def _dense_rows(self) -> Array:
        rows = self.blocks.transpose(0, 2, 1).reshape(len(self.lengths), self.blocks.shape[1])
        return rows[: self.examples.size]

    def _set_dense_rows(self, rows: Array) -> None:
        blocks, dense, _ = self.blocks.shape
        rows = resized(rows, blocks * _BLOCK, dense).reshape(blocks, _BLOCK, dense)
        self.blocks = rows.transpose(0, 2, 1).copy()

    def _forget_oldest(self) -> None:
        size, count = self.examples.size, max(self.examples.size // 4, 1)
        self._set_dense_rows(self._dense_rows()[count:])
        self.lengths, self.births = (
            resized(values[count:size], len(values)) for values in (self.lengths, self.births)
        )
        self.examples.drop_oldest(count)
        self._keep_records(self.record_examples[: self.records] >= count)
        self.record_examples[: self.records] -= count

    def _keep_records(self, mask: Array) -> None:
        kept = np.flatnonzero(mask)
        self.record_examples, self.record_winners, self.coefficients = (
            resized(values[kept], *values.shape)
            for values in (self.record_examples, self.record_winners, self.coefficients)
        )
        self.records = len(kept)

    def copy_template(self, template: int) -> None:
        """The template wins only in examples of `Not`, which the new label takes over."""
        self.coefficients[:, template + 1] = self.coefficients[:, template]

    def compact(self, axis: str, kept: Array, capacity: Shape | None = None) -> None:
        super().compact(axis, kept)
        if axis == "dense":
            self._set_dense_rows(self._dense_rows()[:, kept])
        elif axis == "sparse":
            examples = self.examples
            owners = np.repeat(
                np.arange(examples.size), np.diff(examples.starts[: examples.size + 1])
            )
            squares = examples.values[: len(owners)] ** 2
            self.lengths = np.bincount(owners, squares, len(self.lengths)).astype(np.float32)
        elif axis == "label":
            self._keep_records(np.isin(self.record_winners[: self.records], kept))
            self.record_winners[:] = np.searchsorted(kept, self.record_winners)
            self.coefficients = resized(self.coefficients[:, kept], *self.coefficients.shape)

    def export_tables(self, shape: Shape) -> dict[str, Array]:
        size, records = self.examples.size, self.records
        return super().export_tables(shape) | {
            "dense": self._dense_rows()[:, : shape.dense].copy(),
            "lengths": self.lengths[:size].copy(),
            "births": self.births[:size].copy(),
            "record_examples": self.record_examples[:records].copy(),
            "record_winners": self.record_winners[:records].copy(),
            "coefficients": self.coefficients[:records, : shape.labels + 1].copy(),
        }

    @classmethod
    def check_tables(cls, tables: dict[str, Array], shape: Shape) -> None:
        super().check_tables(tables, shape)
        size, records = len(tables["examples.weights"]), len(tables["coefficients"])
        expected = {
            "dense": (np.float32, (size, shape.dense)),
            "lengths": (np.float32, (size,)),
            "births": (np.float64, (size,)),
            "record_examples": (np.int32, (records,)),
            "record_winners": (np.int32, (records,)),
            "coefficients": (np.float32, (records, shape.labels + 1)),
        }
        for name, (dtype, lengths) in expected.items():
            check_array(name, tables[name], dtype, lengths)
        check_range("record_examples", tables["record_examples"], 0, size)
        check_range("record_winners", tables["record_winners"], 0, shape.labels + 1)

    def import_tables(self, tables: dict[str, Array]) -> None:
        super().import_tables(tables)
        for name in ("lengths", "births", "record_examples", "record_winners", "coefficients"):
            setattr(self, name, tables[name].copy())
        self.records = len(self.coefficients)
        self._reshape(self.examples.size, self.records)
        self._set_dense_rows(tables["dense"])
