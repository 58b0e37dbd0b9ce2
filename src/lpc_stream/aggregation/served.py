"""The answers that a model has served, kept until their labels come.

A test just before learning flatters a model whose labels are late, grouped or repeated. So each
answer is noted under its row's fingerprint, and judged when that row is learned. Nothing here is
stored, and no answer depends on it.
"""

from __future__ import annotations

import numpy as np

from lpc_stream.compiled.jit import kernel, method
from lpc_stream.compiled.lanes import LANES, load, store
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.row import Row

# A classifier's note. Its labels are the slow winner, two challengers, the winner that was served,
# and whether that was given. Its numbers are a row of inputs for each challenger, and a row of
# log-odds: theirs, and the served winner's. A tagger's note has only the tags that it chose.
SLOW_WINNER, CHALLENGER, CHALLENGERS, WINNER, IS_GIVEN = 0, 1, 2, 3, 4
LOGITS = CHALLENGERS
# The last lanes of both are for the track record: the likeliest labels, and their probabilities.
CHANCES, LIKELIEST = LOGITS, IS_GIVEN + 1
CONFIDENCE, _NOTE_ROWS = (LOGITS, CHALLENGERS), LOGITS + 1
# Each ring takes an eighth of the answers that the one before would, and so lasts 8 times as long.
# Of labels that are very late, a fair sample is still recognised.
_RINGS, _THINNING_BITS, _LONGEST_RING = 4, 3, 2048
_BUCKET, _NOTE_BYTES = 8, 200
# The columns of `keys`. A free place has no fingerprint.
_FINGERPRINT, _SERIAL, _EXAMPLES, _VOCABULARY = range(4)
# In place of a serial number: the one after the last.
NEXT = -1
# After so many examples in a row that were never served, nothing is known of the answers.
_LONGEST_SILENCE = 256


@kernel
def count_silence(silence: Array, note: Note) -> None:
    """`silence` holds 0 until a served row is learned, and then 1 and the examples since."""
    silence[0] = 1 if note.is_found else silence[0] + (silence[0] > 0)


@kernel
def is_serving(silence: Array) -> bool:
    return 0 < silence[0] <= _LONGEST_SILENCE


@struct
class Note(Struct):
    """Scratch space: what a task wants to remember of an answer."""

    labels: Array = array(np.int32)
    numbers: Array = array(np.float32, 2)
    # While an example is learned: whether it had been served, and so has filled the two above;
    # how many others were learned since; and its own number.
    is_found: bool
    delay: int
    example: int
    # How many answers of its age it is a sample of. One kind of label may come sooner than another.
    stands_for: int
    # While threads answer a batch: the row's own serial number, so that their order is no matter.
    serial: int

    def __init__(self) -> None:
        self.labels, self.serial = np.zeros(LANES, np.int32), NEXT
        self.numbers = np.zeros((_NOTE_ROWS, LANES), np.float32)

    @method
    def weigh(self, weight: float) -> float:
        return weight * self.stands_for if self.is_found else weight


@struct
class ServedAnswers(Struct):
    """Rings of notes, in the order served. Only learning writes the index of their fingerprints."""

    length: int
    issued: int
    indexed: int
    keys: Array = array(np.int64, 2)
    labels: Array = array(np.int32, 2)
    numbers: Array = array(np.float32, 3)
    buckets: Array = array(np.int16, 2)
    bucket_sizes: Array = array(np.int8)

    def __init__(self, max_bytes: int) -> None:
        fitting = max(max_bytes // (_RINGS * _NOTE_BYTES), 1)
        self.length = min(1 << fitting.bit_length() - 1, _LONGEST_RING)
        places = _RINGS * self.length
        self.keys, self.labels = (
            np.zeros((places, 4), np.int64),
            np.zeros((places, LANES), np.int32),
        )
        self.numbers = np.zeros((places, _NOTE_ROWS, LANES), np.float32)
        self.buckets = np.zeros((places // 2, _BUCKET), np.int16)
        self.bucket_sizes = np.zeros(places // 2, np.int8)

    def issue(self, count: int) -> int:
        """The first of so many serial numbers, for a batch."""
        self.issued += count
        return self.issued - count

    @method
    def locate(self, serial: int) -> tuple[int, int]:
        """A note's place, and after how many more another takes it."""
        ring, rest = 0, serial + 1
        while ring < _RINGS - 1 and not rest & (1 << _THINNING_BITS) - 1:
            ring, rest = ring + 1, rest >> _THINNING_BITS
        return ring * self.length + (rest & self.length - 1), self.length << _THINNING_BITS * ring

    @method
    def put(self, note: Note, row: Row, examples: int, vocabulary: int) -> None:
        """For a model that has learned so many examples, and has so many sparse features."""
        serial, fingerprint = note.serial, row.fingerprint + 1
        if serial == NEXT:
            # To ask again, for the probabilities too, is the same answer.
            last = self.keys[self.locate(self.issued - 1)[0]]
            self.issued += not (last[_FINGERPRINT] == fingerprint and last[_EXAMPLES] == examples)
            serial = self.issued - 1
        place, life = self.locate(serial)
        if serial + life >= self.issued:
            keys = self.keys[place]
            keys[_FINGERPRINT], keys[_SERIAL] = fingerprint, serial
            keys[_EXAMPLES], keys[_VOCABULARY] = examples, vocabulary
            for lane in range(LANES):
                self.labels[place, lane] = note.labels[lane]
            for at in range(_NOTE_ROWS):
                store(self.numbers, (place, at, 0), load(note.numbers, (at, 0)))

    @method
    def take(self, note: Note, row: Row, examples: int) -> bool:
        """Move a row's oldest note into `note`, if it has one.

        The latest note stays out of the index, as it is mostly the one that is wanted.
        """
        if not self.issued:
            return False
        longest_life = self.length << _THINNING_BITS * (_RINGS - 1)
        for serial in range(max(self.indexed, self.issued - longest_life), self.issued - 1):
            self.index(serial)
        self.indexed = max(self.indexed, self.issued - 1)
        latest, fingerprint = self.locate(self.issued - 1)[0], row.fingerprint + 1
        # The row may have gained features since it was served. They have the highest slots.
        for size in range(row.sparse_size, -1, -1):
            place = self.find(fingerprint, latest)
            is_whole = size == row.sparse_size
            if place >= 0 and (is_whole or row.slots[size] >= self.keys[place, _VOCABULARY]):
                for lane in range(LANES):
                    note.labels[lane] = self.labels[place, lane]
                for at in range(_NOTE_ROWS):
                    store(note.numbers, (at, 0), load(self.numbers, (place, at, 0)))
                self.keys[place, _FINGERPRINT], note.stands_for = 0, 1
                while self.issued - self.keys[place, _SERIAL] > self.length * note.stands_for:
                    note.stands_for <<= _THINNING_BITS
                # So a stream without delay uses one place, which stays in the cache.
                self.issued -= place == latest and self.indexed < self.issued
                # A warm-up may have had to leave some examples out.
                note.delay = max(examples - self.keys[place, _EXAMPLES], 0)
                note.example = examples + 1
                return True
            fingerprint -= row.entry_hash(size - 1) if size else 0
        return False

    @method
    def find(self, fingerprint: int, latest: int) -> int:
        keys, bucket = self.keys, fingerprint & len(self.buckets) - 1
        found = latest if keys[latest, _FINGERPRINT] == fingerprint else -1
        for place in self.buckets[bucket, : self.bucket_sizes[bucket]]:
            is_same = keys[place, _FINGERPRINT] == fingerprint
            if is_same and (found < 0 or keys[place, _SERIAL] < keys[found, _SERIAL]):
                found = place
        return found

    @method
    def index(self, serial: int) -> None:
        """It clears its bucket of notes that are gone. Where there is no room, it is dropped."""
        keys, mask, new = self.keys, len(self.buckets) - 1, self.locate(serial)[0]
        fingerprint, size = keys[new, _FINGERPRINT], 0
        if not fingerprint or keys[new, _SERIAL] != serial:
            return
        bucket, is_twin = self.buckets[fingerprint & mask], False
        for place in bucket[: self.bucket_sizes[fingerprint & mask]]:
            held = keys[place, _FINGERPRINT]
            if held and held & mask == fingerprint & mask and place != new:
                is_twin |= held == fingerprint and keys[place, _EXAMPLES] == keys[new, _EXAMPLES]
                bucket[size], size = place, size + 1
        if size < _BUCKET and not is_twin:
            bucket[size], size = new, size + 1
        else:
            keys[new, _FINGERPRINT] = 0
        self.bucket_sizes[fingerprint & mask] = size
