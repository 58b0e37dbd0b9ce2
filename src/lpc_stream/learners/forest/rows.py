"""The unscaled rows that a forest's trees share, each with its target."""

from __future__ import annotations

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import LANES, bit_count, lane_bits, load
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.compiled.tables import Shape, check_array, check_range
from lpc_stream.encoding.row import Row
from lpc_stream.encoding.scaling.scaler import Scaler

# Its methods are long and call each other often, so copies of them are slow to compile.
INLINED = False

# An unknown value lies below all others, so that a cut can set it apart.
UNKNOWN, _LARGEST = -3e38, 1e38
MOST_SPARSE, MOST_LABELS = 48, 30
# A target is a weight, a size, and so many pairs of a label and its share. Unlisted labels have 0.
WEIGHT, SIZE, LISTED = range(3)
_TARGET_LENGTH = LISTED + 2 * MOST_LABELS


@struct
class Rows(Struct):
    """A feature's code is its slot if dense, and otherwise ~slot."""

    size: int
    values: Array = array(np.float32, 2)
    sparse_sizes: Array = array(np.int32)
    slots: Array = array(np.int32, 2)
    amounts: Array = array(np.float32, 2)
    targets: Array = array(np.float32, 2)
    # The label of a row that is simply one example of it, or −1. Unlike targets, these fit a cache.
    classes: Array = array(np.int32)
    # The number of the example at which a row was marked for replacement, or 0.
    marked_at: Array = array(np.int64)

    def __init__(self, capacity: int, dense: int, absent: float = 0.0) -> None:
        self.values = np.full((capacity, dense), absent, np.float32)
        self.sparse_sizes = np.zeros(capacity, np.int32)
        self.slots = np.zeros((capacity, MOST_SPARSE), np.int32)
        self.amounts = np.zeros((capacity, MOST_SPARSE), np.float32)
        self.targets = np.zeros((capacity, _TARGET_LENGTH), np.float32)
        self.classes = np.zeros(capacity, np.int32)
        self.marked_at = np.zeros(capacity, np.int64)

    @staticmethod
    def bytes_for_row(dense: int) -> int:
        return 4 * (dense + 2 * MOST_SPARSE + _TARGET_LENGTH + 4)

    @method
    def write(self, place: int, row: Row, scaler: Scaler, skips_terms: bool) -> bool:
        """Gives whether that changed anything. The features seen earliest are the ones kept."""
        changes = size = 0
        for slot in range(min(row.dense_size, self.values.shape[1])):
            value = _stored(row.raw_dense[slot])
            changes += value != self.values[place, slot]
            self.values[place, slot] = value
        for entry in range(row.sparse_size):
            slot, value = row.slots[entry], _stored(row.raw_sparse[entry])
            is_skipped = skips_terms and (scaler.term_kinds[slot] > 0 or scaler.is_id[slot])
            # The scaler hides a clock's first hours by scaling them to 0.
            if size < MOST_SPARSE and row.sparse[entry] and not is_skipped:
                changes += slot != self.slots[place, size] or value != self.amounts[place, size]
                self.slots[place, size], self.amounts[place, size], size = slot, value, size + 1
        for entry in range(size, self.sparse_sizes[place]):
            self.slots[place, entry], self.amounts[place, entry], changes = 0, 0, changes + 1
        self.sparse_sizes[place] = size
        return changes > 0

    @method
    def value(self, place: int, feature: int) -> float:
        if feature >= 0:
            return self.values[place, feature]
        for entry in range(self.sparse_sizes[place]):
            if self.slots[place, entry] == ~feature:
                return self.amounts[place, entry]
        return np.float32(0)  # type: ignore[return-value]

    @method
    def candidates(self, one: int, other: int) -> int:
        """How many features two rows could differ in. `candidate` numbers them."""
        return self.values.shape[1] + self.sparse_sizes[one] + self.sparse_sizes[other]

    @method
    def candidate(self, one: int, other: int, number: int) -> int:
        entry, size = number - self.values.shape[1], self.sparse_sizes[one]
        if entry < 0:
            return number
        return ~(self.slots[one, entry] if entry < size else self.slots[other, entry - size])

    @method
    def first_difference(self, one: int, other: int, start: int) -> int:
        """The first candidate from `start` on in which two rows differ, or −1."""
        values = self.values
        while start + LANES <= values.shape[1]:
            same = lane_bits(load(values, (one, start)) == load(values, (other, start)))
            if same != (1 << LANES) - 1:
                return start + bit_count(same & ~(same + 1))
            start += LANES
        for number in range(start, self.candidates(one, other)):
            feature = self.candidate(one, other, number)
            if self.value(one, feature) != self.value(other, feature):
                return number
        return -1

    @method
    def have_same_values(self, one: int, other: int) -> bool:
        return self.first_difference(one, other, 0) < 0

    @method
    def end(self, place: int) -> int:
        """Where a target's labels end."""
        return LISTED + 2 * int(self.targets[place, SIZE])

    @method
    def note_class(self, place: int) -> None:
        target = self.targets[place]
        is_simple = target[WEIGHT] == target[SIZE] == target[LISTED + 1] == 1
        self.classes[place] = int(target[LISTED]) if is_simple else -1

    def _note_classes(self) -> None:
        is_simple = (self.targets[:, [WEIGHT, SIZE, LISTED + 1]] == 1).all(axis=1)
        self.classes[:] = np.where(is_simple, self.targets[:, LISTED], -1)

    @method
    def have_same_target(self, one: int, other: int) -> bool:
        if self.classes[one] | self.classes[other] >= 0:
            return self.classes[one] == self.classes[other]
        differences = 0
        for column in range(SIZE, self.end(one)):
            differences += self.targets[one, column] != self.targets[other, column]
        return differences == 0

    def copy(self, capacity: int, dense: int, absent: float, kept: Array | None = None) -> Rows:
        twin = Rows(capacity, dense, absent)
        twin._take(self._in_use(slice(self.size) if kept is None else kept))
        return twin

    def _in_use(self, kept: Array | slice) -> dict[str, Array]:
        sparse = self.sparse_sizes[kept].max(initial=0)
        listed = LISTED + 2 * int(self.targets[kept, SIZE].max(initial=0))
        return {
            "values": self.values[kept],
            "sparse_sizes": self.sparse_sizes[kept],
            "slots": self.slots[kept, :sparse],
            "amounts": self.amounts[kept, :sparse],
            "targets": self.targets[kept, :listed],
            "marked_at": self.marked_at[kept],
        }

    def _take(self, arrays: dict[str, Array]) -> None:
        self.size = len(arrays["values"])
        for name, values in arrays.items():
            getattr(self, name)[*map(slice, values.shape)] = values
        self._note_classes()

    def renumbered(self, axis: str, numbers: Array) -> Rows:
        """`numbers` gives each label's or feature's new index, or −1 if it is dropped."""
        twin = self.copy(len(self.values), self.values.shape[1], 0.0)
        if axis == "dense":
            twin.values = np.ascontiguousarray(twin.values[:, numbers[: twin.values.shape[1]] >= 0])
        elif axis == "sparse":
            _renumber_entries(twin.slots, twin.amounts, twin.sparse_sizes, numbers)
        else:
            labels, shares = twin.targets[:, LISTED::2], twin.targets[:, LISTED + 1 :: 2]
            _renumber_entries(labels, shares, twin.targets[:, SIZE], numbers)
            twin._note_classes()
        return twin

    def export(self) -> dict[str, Array]:
        return {f"row_{name}": v.copy() for name, v in self._in_use(slice(self.size)).items()}

    @staticmethod
    def check(stored: dict[str, Array], shape: Shape) -> tuple[int, int]:
        """Gives the numbers of rows and of dense features."""
        (size, dense), targets = stored["row_values"].shape, stored["row_targets"]
        sparse, length = stored["row_slots"].shape[-1], targets.shape[-1]
        check_array("row_values", stored["row_values"], np.float32, (size, dense))
        check_array("row_sparse_sizes", stored["row_sparse_sizes"], np.int32, (size,))
        check_array("row_slots", stored["row_slots"], np.int32, (size, sparse))
        check_array("row_amounts", stored["row_amounts"], np.float32, (size, sparse))
        check_array("row_targets", targets, np.float32, (size, length))
        check_array("row_marked_at", stored["row_marked_at"], np.int64, (size,))
        has_shape = sparse <= MOST_SPARSE and LISTED <= length <= _TARGET_LENGTH
        if not (has_shape and 1 <= dense <= shape.dense and np.isfinite(targets).all()):
            raise ValueError("a forest's rows have a shape or a target that none can have")
        check_range("row_sparse_sizes", stored["row_sparse_sizes"], 0, sparse + 1)
        check_range("row_slots", stored["row_slots"], 0, max(shape.sparse, 1))
        check_range("row_targets", targets[:, SIZE], 0, (length - LISTED) // 2 + 1)
        check_range("row_targets", targets[:, LISTED::2], 0, shape.labels + 1)
        return size, dense

    @staticmethod
    def restored(stored: dict[str, Array]) -> Rows:
        rebuilt = Rows(*stored["row_values"].shape)
        rebuilt._take({name: stored[f"row_{name}"] for name in rebuilt._in_use(slice(0))})
        return rebuilt


@kernel
def _stored(value: float) -> float:
    return np.float32(min(max(value, -_LARGEST), _LARGEST) if value == value else UNKNOWN)  # type: ignore[return-value]


def _renumber_entries(indices: Array, values: Array, sizes: Array, numbers: Array) -> None:
    """In place. The entries that stay move to the front."""
    new = numbers[indices.astype(np.int32)]
    stays = (np.arange(indices.shape[1]) < sizes[:, None]) & (new >= 0)
    order = np.argsort(~stays, axis=1, kind="stable")
    indices[:] = np.take_along_axis(new * stays, order, 1)
    values[:] = np.take_along_axis(np.where(stays, values, 0), order, 1)
    sizes[:] = stays.sum(axis=1)
