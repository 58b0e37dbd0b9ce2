"""Made-up examples of the other labels, for the time that one label comes in a run.

A made-up example has the tags of an earlier one; a class is a set of one tag. Its terms are drawn
from an urn: a fair sample of all examples' sparse entries, in random order, each marked with one of
its example's tags. Nothing says which entries came together.

No draw depends on a weight, so all shards make up the same examples.
"""

from __future__ import annotations

import math
from typing import ClassVar, Self

import numpy as np

from lpc_stream.compiled.draws import mixed
from lpc_stream.compiled.eviction import GONE, Eviction
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import LANES, any_lane, load, store
from lpc_stream.compiled.structs import Array, array, struct
from lpc_stream.compiled.tables import Shape, Tables, check_array, check_range, resized, table
from lpc_stream.encoding.row import Row
from lpc_stream.learners.linear import runs

INLINED = False

MOST_TERMS, ENTRIES_A_SET, LONGEST = 1 << 17, 128, 512
# With its share of the sets, in the old arrays and the new while they change.
_ENTRY_BYTES = 2 * 14
# A made-up example's numbers are its tags' means, plus this share of how the real example differs
# from the means of its tag. With none, a tag would learn too narrow a range.
_SCATTER = 0.5
_EXAMPLES, _IN_RUNS, _ENTRIES, _DRAWS, _IS_DUE = range(5)
_SIZE, _WEIGHT = range(2)
_URN, _SAMPLE = ("marks", "slots", "values"), ("sets", "notes")
SAMPLES = *_URN, *_SAMPLE


@struct
class Rehearsal(Tables):
    # How far the urn may fill for each label, and how many terms are drawn for each real one.
    terms_per_label: int
    length_share: float
    # Whether `make_room` has seen the present ceiling.
    is_sized: bool
    size: Array = table(np.int64, 1, initial=MOST_TERMS)
    totals: Array = table(np.int64, 5)
    counts: Array = table(np.int64, "label")
    last_seen: Array = table(np.int64, "label", for_learning=True)
    run_lengths: Array = table(np.int64, "label", for_learning=True)
    dense_means: Array = table(np.float32, "label", "dense", for_learning=True)

    # The urn, and how many of its places are filled.
    held: int
    marks: Array = array(np.int32)
    slots: Array = array(np.int32)
    values: Array = array(np.float32)
    # A fair sample of the examples' tags, filled up with `GONE`; and their sizes and weights.
    sets: Array = array(np.int32, 2)
    notes: Array = array(np.float32, 2)

    # Whether the example at hand is in a run, and of which tag.
    is_in_run: bool
    leader: int
    # The tags of the example at hand, or of the made-up one.
    tag_count: int
    tags: Array = array(np.int32)
    row: Row

    widest_set: ClassVar[int] = 1

    def __init__(self, terms_per_label: int, length_share: float = 1.0) -> None:
        self.terms_per_label, self.length_share = terms_per_label, length_share
        self.tags, self.row = np.zeros(self.widest_set, np.int32), Row(1, 0)
        for name, values in self.empty_samples().items():
            setattr(self, name, values)

    @classmethod
    def empty_samples(cls) -> dict[str, Array]:
        return {
            "marks": np.zeros(0, np.int32),
            "slots": np.zeros(0, np.int32),
            "values": np.zeros(0, np.float32),
            "sets": np.zeros((0, cls.widest_set), np.int32),
            "notes": np.zeros((0, 2), np.float32),
        }

    @method
    def is_due(self) -> bool:
        """Whether the next example may be in a run."""
        return self.totals[_IS_DUE] > 0

    @method
    def is_sorted(self) -> bool:
        """Whether much of the stream has come in runs."""
        return 3 * self.totals[_IN_RUNS] > self.totals[_EXAMPLES]

    @method
    def observe(self, row: Row, labels: int, weight: float) -> None:
        """Count an example that has `tags`, and offer it to the samples."""
        self.count()
        if not len(self.sets):
            return
        for tag in self.tags[: self.tag_count]:
            share = np.float32(1 / max(self.counts[tag], 1))
            for slot in range(0, row.dense_size, LANES):
                at, means = (tag, slot), load(self.dense_means, (tag, slot))
                store(self.dense_means, at, means + share * (load(row.dense, slot) - means))
        self.offer_terms(row, min(self.terms_per_label * labels, len(self.marks)))
        seen = self.totals[_EXAMPLES]
        place = seen - 1 if seen <= len(self.sets) else self.draw(seen)
        if place < len(self.sets):
            for member in range(len(self.tags)):
                self.sets[place, member] = self.tags[member] if member < self.tag_count else GONE
            self.notes[place, _SIZE], self.notes[place, _WEIGHT] = row.sparse_size, weight

    @method
    def count(self) -> None:
        """It is in a run from the second example that is too surprising, so `is_due` can tell."""
        totals, greatest = self.totals, runs.BEYOND_CHANCE
        was_due, totals[_IS_DUE] = self.is_due(), 0
        totals[_EXAMPLES] += 1
        now = totals[_EXAMPLES]
        for tag in self.tags[: self.tag_count]:
            length = 1 + self.run_lengths[tag] * (self.last_seen[tag] == now - 1)
            self.run_lengths[tag], self.last_seen[tag] = length, now
            self.counts[tag] += 1
            surprise = runs.surprise(length, self.counts[tag] / now)
            if was_due and surprise > greatest:
                self.is_in_run, self.leader, greatest = True, tag, surprise
            totals[_IS_DUE] |= surprise > runs.BEYOND_CHANCE
        totals[_IN_RUNS] += self.is_in_run

    @method
    def offer_terms(self, row: Row, room: int) -> None:
        """Reservoir sampling. While there is room, the entry that gives way moves to the end."""
        marks, slots, values, held = self.marks, self.slots, self.values, self.held
        seen, first_draw = self.totals[_ENTRIES], self.draw(1 << 62)
        for entry in range(row.sparse_size):
            bits, seen = mixed(first_draw + entry), seen + 1
            # Without a division, which would cost more than all the rest.
            place = int((bits >> 10) * 2.0**-53 * seen)
            if place < held + (held < room):
                if held < room:
                    marks[held], slots[held] = marks[place], slots[place]
                    values[held], held = values[place], held + 1
                marks[place] = self.tags[(bits & 1023) * self.tag_count >> 10]
                slots[place], values[place] = row.slots[entry], row.sparse[entry]
        self.held, self.totals[_ENTRIES] = held, seen

    @method
    def draw(self, choices: int) -> int:
        self.totals[_DRAWS] += 1
        return mixed(self.totals[_DRAWS]) % choices

    @method
    def draw_set(self) -> int:
        return self.draw(min(self.totals[_EXAMPLES], len(self.sets)))

    @method
    def make_up(self, chosen: int, real: Row, longest: int) -> float:
        """Fill `row` and `tags`, and give a weight; or 0 if the real example is as good."""
        count = 0
        for tag in self.sets[chosen]:
            if tag == self.leader:
                return 0.0
            if tag != GONE:
                self.tags[count], count = tag, count + 1
        row, means = self.row, self.dense_means
        row.dense_size, row.sparse_size, self.tag_count = real.dense_size, 0, count
        for slot in range(0, row.dense_size, LANES):
            numbers = _SCATTER * (load(real.dense, slot) - load(means, (self.leader, slot)))
            for tag in self.tags[:count]:
                numbers += load(means, (tag, slot)) / count
            store(row.dense, slot, numbers)
        row.dense[0] = real.dense[0]
        length = int(min(self.length_share * self.notes[chosen, _SIZE], longest, len(row.slots)))
        for member in range(count):
            self.draw_terms(self.tags[member], (length + member) // count)
        return float(self.notes[chosen, _WEIGHT]) if count else 0.0

    @method
    def draw_terms(self, tag: int, wanted: int) -> None:
        """As the urn is in random order, those that follow a random place are a fair draw."""
        row, held = self.row, self.held
        groups = -(-held // LANES)
        first = self.draw(max(groups, 1))
        for group in range(first, first + groups):
            start = LANES * (group - groups * (group >= groups))
            if wanted <= 0:
                return
            if any_lane(load(self.marks, start) == tag):
                for place in range(start, min(start + LANES, held)):
                    if self.marks[place] == tag and wanted > 0:
                        slot, size, repeats = self.slots[place], row.sparse_size, 0
                        for entry in range(size):
                            repeats += row.slots[entry] == slot
                        row.slots[size], row.sparse[size] = slot, self.values[place]
                        row.sparse_size, wanted = size + (repeats == 0), wanted - 1

    def make_room(self, max_bytes: int) -> None:
        fitting = 1 << (max_bytes // _ENTRY_BYTES).bit_length() >> 1 if self.terms_per_label else 0
        size = min(int(self.size[0]), fitting) // ENTRIES_A_SET * ENTRIES_A_SET
        for names, length in ((_URN, size), (_SAMPLE, size // ENTRIES_A_SET)):
            for name in names:
                setattr(self, name, resized(getattr(self, name), length))
        wanted = self.dense_means.shape[1], min(size // ENTRIES_A_SET * LANES, LONGEST)
        if (len(self.row.dense), len(self.row.slots)) != wanted:
            self.row = Row(*wanted)
        self.size, self.held, self.is_sized = np.array([size]), min(self.held, size), True

    def resize(self, capacity: Shape) -> Self:
        self.is_sized = False
        return super().resize(capacity)

    def copy_template(self, template: int) -> None:
        """It has had no example."""

    def compact(self, axis: str, kept: Array, capacity: Shape | None = None) -> None:
        super().compact(axis, kept, capacity)
        if axis == "label":
            self.marks, self.sets = _renumbered(self.marks, kept), _renumbered(self.sets, kept)
        elif axis == "sparse":
            self._take_slots(_renumbered(self.slots, kept))

    def evict(self, features: Eviction) -> None:
        self._take_slots(features.numbers.take(self.slots, mode="clip"))

    def _take_slots(self, slots: Array) -> None:
        self.marks, self.slots = np.where(slots == GONE, slots, self.marks), np.maximum(slots, 0)

    @staticmethod
    def _lengths(tables: dict[str, Array], held: int) -> dict[str, int]:
        size, examples = int(tables["size"][0]), int(tables["totals"][_EXAMPLES])
        sets = min(examples, size // ENTRIES_A_SET)
        return dict.fromkeys(_URN, min(held, size)) | dict.fromkeys(_SAMPLE, sets)

    def export_tables(self, shape: Shape) -> dict[str, Array]:
        tables = super().export_tables(shape)
        lengths = self._lengths(tables, self.held)
        return tables | {name: getattr(self, name)[:n].copy() for name, n in lengths.items()}

    @classmethod
    def check_tables(cls, tables: dict[str, Array], shape: Shape) -> None:
        super().check_tables(tables, shape)
        check_range("size", tables["size"], 0, MOST_TERMS + 1)
        check_range("totals", tables["totals"], 0, 1 << 62)
        empty = cls.empty_samples()
        for name, length in cls._lengths(tables, np.size(tables["marks"])).items():
            like = empty[name]
            check_array(name, tables[name], like.dtype, (length, *like.shape[1:]))
        for name in ("marks", "sets"):
            check_range(name, tables[name], GONE, shape.labels)
        check_range("slots", tables["slots"][tables["marks"] != GONE], 0, shape.sparse)
        check_range("notes", np.nan_to_num(tables["notes"], nan=-1), 0, math.inf)

    @classmethod
    def slimmed(cls, tables: dict[str, Array]) -> dict[str, Array]:
        # The totals stay, as a blend's answers depend on `is_sorted`.
        return (
            super().slimmed(tables) | cls.empty_samples() | {"size": np.zeros_like(tables["size"])}
        )

    def import_tables(self, tables: dict[str, Array]) -> None:
        super().import_tables(tables)
        for name in SAMPLES:
            setattr(self, name, tables[name].copy())
        self.held, self.is_sized = len(self.marks), False


def _renumbered(numbers: Array, kept: Array) -> Array:
    return np.where(np.isin(numbers, kept), np.searchsorted(kept, numbers), GONE).astype(np.int32)
