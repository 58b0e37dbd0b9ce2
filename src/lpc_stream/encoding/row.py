"""One example as numbers: a dense block, then sparse entries."""

from __future__ import annotations

import math
import weakref

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import LANES, load, padded, store, where, wide_splat
from lpc_stream.compiled.sorting import EntrySorter
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.names import WORD
from lpc_stream.encoding.scaling.rounding import rounded


@struct
class Routines(Struct):
    """The addresses of the kernels that are the same for every task and learner.

    Each is compiled once, when it is first needed: those for strings never for a stream of numbers.
    """

    read_dict: int
    scale_row: int

    read_item: int
    read_terms: int
    count_terms: int
    admit_terms: int
    note_terms: int
    weigh_text: int

    admit_keys: int
    unfold: int
    unfold_dict: int
    choose_candidates: int


ROUTINES = Routines()


# The rows of `Row.moments`. A measured value is scaled to gain · (value − centre) · inverse.
CENTRE, INVERSE, GAIN, IS_NUMBER = range(4)
MOMENTS = 4

MOST_NAMED, _MOST_TOUCHED = 16, 256
# Labels share so many marks. The last lane is left for a count.
MARKS = LANES - 1
MOST_CYCLES = 16


@struct
class Named(Struct):
    """The labels whose words a text has, each with the share of them that it has."""

    size: int
    labels: Array = array(np.int32)
    shares: Array = array(np.float32)
    # How rare those words are, in nats for each word of a full match; or infinity, for no limit.
    rarities: Array = array(np.float64)
    # What each adds to its label's log-odds, the most that it may, and the features it came from.
    boosts: Array = array(np.float64)
    limits: Array = array(np.float64)
    features: Array = array(np.float64, 2)
    # Scratch space, for a step and for finding them.
    direction: Array = array(np.float64)
    touched: Array = array(np.int32)

    def __init__(self) -> None:
        self.labels, self.shares = np.zeros(MOST_NAMED, np.int32), np.zeros(MOST_NAMED, np.float32)
        self.rarities, self.limits = np.zeros((2, MOST_NAMED))
        self.boosts, self.features = np.zeros(MOST_NAMED), np.zeros((MOST_NAMED, LANES))
        self.direction, self.touched = np.zeros(LANES), np.zeros(_MOST_TOUCHED, np.int32)

    @method
    def write(self, labels: Array, shares: Array) -> None:
        """The rest of the shares are 0."""
        for place in range(MOST_NAMED):
            is_used = place < self.size
            labels[place], shares[place] = (
                self.labels[place] * is_used,
                self.shares[place] * is_used,
            )

    @method
    def read(self, labels: Array, shares: Array) -> None:
        self.size = 0
        for place in range(MOST_NAMED):
            self.labels[place], self.shares[place] = labels[place], shares[place]
            self.rarities[place] = math.inf
            self.size += shares[place] > 0

    @method
    def strength(self, place: int) -> tuple[float, float, int]:
        """Ties go to the earlier label, so that the order of the words does not matter."""
        return float(self.shares[place]), self.rarities[place], -int(self.labels[place])

    @method
    def remove(self, place: int) -> None:
        self.size -= 1
        for at in range(place, self.size):
            self.labels[at], self.shares[at] = self.labels[at + 1], self.shares[at + 1]
            self.rarities[at] = self.rarities[at + 1]


@struct
class Row(Struct):
    """Scratch space for the example at hand.

    The dense block has a place for each dense feature, after the constant in place 0, and is
    padded to whole lanes: with NaN while raw, and with zeros once scaled.
    Sparse entries ascend by slot, so that sums over them do not depend on the order of a dict.
    """

    dense_size: int
    raw_dense: Array = array(np.float64)
    # While it is learned, its raw values are rounded, and these are the ones before.
    is_rounded: bool
    unrounded: Array = array(np.float64)
    dense: Array = array(np.float32)
    # 0, 1, 2 and so on, for kernels that treat the dense block as they do the sparse entries.
    dense_slots: Array = array(np.int32)
    # The slots that are not zero, after `list_filled`. With categories, they are few.
    filled_size: int
    filled: Array = array(np.uint32)
    # The running scaling, now and then, for a learner that keeps one of its own.
    has_moments: bool
    moments: Array = array(np.float64, 2)

    sparse_size: int
    is_sorted: bool
    slots: Array = array(np.int32)
    raw_sparse: Array = array(np.float64)
    sparse: Array = array(np.float32)

    sorter: EntrySorter

    # Whether it has terms of text to weigh; how many words; and by kind, how many unseen terms.
    has_text: bool
    words: float
    unseen: Array = array(np.float64)
    # The squared length of its text, once weighed.
    text_squares: float
    is_matched: bool
    named: Named
    # The raw values of clocks, which are hidden; and each hour or weekday as its code, its date's
    # slot, and the days of its cycle.
    withheld_size: int
    withheld_slots: Array = array(np.int32)
    withheld: Array = array(np.float64)
    cycle_size: int
    cycles: Array = array(np.int64, 2)
    # While it is learned: 1 for each of its labels, for the profile.
    has_marks: bool
    marks: Array = array(np.float32)
    # A hash of the raw values, and whether the example that was learned last had the same.
    fingerprint: int
    is_repeat: bool
    # The dense block's part of that hash, and a hash of the words and categories.
    dense_hash: int
    terms_hash: int
    # While it is learned: how many the scaler has then seen.
    number: int
    # While it is learned: whether it is a further row of one example, such as a query.
    continues_example: bool
    # While it is learned: whether it was answered with no other example learned since.
    is_prompt: bool
    # While it is learned: how unlikely the run of its first label is, in nats.
    surprise: float
    # While it is answered: whether a pair's log-odds is gain · the learner's + its labels' shifts.
    is_corrected: bool
    gain: float
    shifts: Array = array(np.float64)
    salts: Array = array(np.float64)
    salted_sums: Array = array(np.float64)
    # A weak reference, for a learner that calls back into Python.
    itself: object
    routines: Routines

    def __init__(self, dense: int, sparse: int) -> None:
        self.itself, self.routines, self.named = weakref.ref(self), ROUTINES, Named()
        self.raw_dense, self.unrounded = np.zeros((2, padded(dense)))
        self.dense = np.zeros(padded(dense), np.float32)
        self.dense_slots = np.arange(padded(dense), dtype=np.int32)
        self.filled = np.zeros(padded(dense), np.uint32)
        self.moments = np.zeros((MOMENTS, padded(dense)))
        self.slots = np.zeros(sparse, np.int32)
        self.raw_sparse = np.zeros(sparse)
        self.sparse = np.zeros(sparse, np.float32)
        self.sorter = EntrySorter(sparse)
        self.unseen, self.marks = np.zeros(WORD + 1), np.zeros(LANES, np.float32)
        self.withheld_slots, self.withheld = self.dense_slots.copy(), np.zeros(padded(dense))
        self.cycles = np.zeros((MOST_CYCLES, 3), np.int64)
        self.salts, self.salted_sums = np.sqrt(self.dense_slots + math.pi), np.zeros(LANES)

    @method
    def clear(self, dense_size: int, absent: float) -> None:
        self.dense_size = dense_size
        self.sparse_size, self.has_text, self.is_sorted = 0, False, False
        self.named.size, self.is_matched = 0, False
        self.withheld_size = self.cycle_size = self.terms_hash = 0
        raw = self.raw_dense
        for slot in range(0, dense_size, LANES):
            store(raw, slot, absent)
        for slot in range(dense_size, padded(dense_size)):
            raw[slot] = math.nan
        raw[0] = math.nan

    @method
    def put(self, code: int, value: float) -> None:
        """Set the feature that has this code in the vocabulary."""
        if code < 0:
            self.raw_dense[~code] = value
        elif abs(value) > 0:
            self.slots[self.sparse_size] = code
            self.raw_sparse[self.sparse_size] = value
            self.sparse_size += 1

    @method
    def withhold(self, slot: int) -> None:
        self.withheld_slots[self.withheld_size], self.withheld_size = slot, self.withheld_size + 1
        self.withheld[slot], self.raw_dense[slot] = self.raw_dense[slot], math.nan

    @method
    def put_back(self) -> None:
        """A row that has been answered may then be learned."""
        for slot in self.withheld_slots[: self.withheld_size]:
            self.raw_dense[slot] = self.withheld[slot]
        self.withheld_size = 0

    @method
    def widen(self) -> None:
        """By one dense feature, which is unknown so far."""
        if self.dense_size % LANES == 0:
            store(self.raw_dense, self.dense_size, math.nan)
        self.dense_size += 1

    @method
    def list_filled(self) -> None:
        self.filled_size = list_filled(self.dense, self.dense_size, self.filled)

    @method
    def take_fingerprint(self) -> None:
        """A sum over the entries, so that those which came since an answer can be taken off."""
        sums = wide_splat(0)
        for slot in range(0, self.dense_size, LANES):
            raw = load(self.raw_dense, slot)
            sums += where(raw == raw, raw, 0) * load(self.salts, slot)
        store(self.salted_sums, 0, sums)
        fingerprint = 0
        for lane in range(LANES):
            fingerprint += hash_entry(~lane, self.salted_sums[lane])
        self.dense_hash = fingerprint
        for entry in range(self.sparse_size):
            fingerprint += self.entry_hash(entry)
        self.fingerprint = fingerprint

    @method
    def entry_hash(self, entry: int) -> int:
        """The same before and after the value is rounded for learning."""
        return hash_entry(self.slots[entry], rounded(self.raw_sparse[entry]))

    @method
    def squared_length(self) -> float:
        squares = 0.0
        for value in self.dense[: self.dense_size]:
            squares += value * value
        for value in self.sparse[: self.sparse_size]:
            squares += value * value
        return squares

    @method
    def merge(self, adds: bool) -> None:
        """After `sort`: make one entry of those that share a slot."""
        slots, values, last = self.slots, self.raw_sparse, np.uint64(0)
        for entry in range(np.uint64(1), np.uint64(self.sparse_size)):
            is_repeated = slots[entry] == slots[last]
            value = values[entry] + values[last] * (is_repeated & adds)
            last += np.uint64(not is_repeated)
            slots[last], values[last] = slots[entry], value
        self.sparse_size = min(self.sparse_size, int(last) + 1)

    @method
    def sort(self) -> None:
        if not self.is_sorted:
            self.sorter.sort(self.slots, self.raw_sparse, self.sparse_size)
        self.is_sorted = True


@kernel
def hash_entry(slot: int, value: float) -> int:
    """Of 40 bits, so that no sum overflows."""
    bits = np.float64(value).view(np.uint64) + np.uint64(slot) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9)
    return int(np.int64(bits >> np.uint64(24)))


@kernel
def list_filled(dense: Array, size: int, filled: Array) -> int:
    count = np.uint64(0)
    for slot in range(np.uint64(size)):
        filled[count] = slot
        count += np.uint64(dense[slot] != 0)
    return int(count)
