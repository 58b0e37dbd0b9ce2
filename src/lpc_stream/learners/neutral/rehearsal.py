"""Made-up examples of the other tags, for the time that one tag comes in a run.

A made-up example has the tags of an earlier one. Its terms are drawn from an urn: a fair sample of
all examples' sparse entries, in random order, each marked with one of its example's tags. Nothing
says which entries came together. The neutral label stands for having no tag.

No draw depends on a weight, so all shards make up the same examples.
"""

from __future__ import annotations

import math
from typing import Self

import numpy as np

from lpc_stream.compiled.draws import mixed
from lpc_stream.compiled.eviction import GONE, Eviction
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import LANES, any_lane, load, store
from lpc_stream.compiled.structs import Array, array, struct
from lpc_stream.compiled.tables import Shape, Tables, check_array, check_range, resized, table
from lpc_stream.encoding.row import Row
from lpc_stream.preferences.tags import IRRELEVANT, NEUTRAL, UNKNOWN

INLINED = False

_MOST_ENTRIES, _ENTRIES_A_SET, _WIDEST_SET = 1 << 17, 128, 32
# With its share of the sets, in the old arrays and the new while they change.
_ENTRY_BYTES = 2 * 14
# A tag is in a run once so many examples in a row have had it that their chance is below e⁻¹⁶.
_SURPRISE = 16.0
# A made-up example draws more terms than its model had, as some come twice.
_LENGTH, LONGEST = 1.3, 512
# Its numbers are its tags' means, and this much of how the real example differs from its own.
_SCATTER = 0.5
_EXAMPLES, _IN_RUNS, _ENTRIES, _DRAWS, _IS_DUE = range(5)
_SIZE, _WEIGHT = range(2)
_URN, _SAMPLE = ("marks", "slots", "values"), ("sets", "notes")


@struct
class Rehearsal(Tables):
    # Whether `make_room` has seen the present ceiling.
    is_sized: bool
    size: Array = table(np.int64, 1, initial=_MOST_ENTRIES)
    totals: Array = table(np.int64, 5)
    counts: Array = table(np.int64, "label", for_learning=True)
    last_seen: Array = table(np.int64, "label", for_learning=True)
    # Of each tag's latest streak: minus the log of its chance.
    surprises: Array = table(np.float32, "label", for_learning=True)
    dense_means: Array = table(np.float32, "label", "dense", for_learning=True)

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

    def __init__(self) -> None:
        self.marks, self.slots = np.zeros((2, 0), np.int32)
        self.values, self.notes = np.zeros(0, np.float32), np.zeros((0, 2), np.float32)
        self.sets, self.tags = np.zeros((0, _WIDEST_SET), np.int32), np.zeros(_WIDEST_SET, np.int32)
        self.row = Row(1, 0)

    @method
    def is_due(self) -> bool:
        """Whether the next example may be in a run."""
        return self.totals[_IS_DUE] > 0

    @method
    def is_sorted(self) -> bool:
        """Whether much of the stream has come in runs."""
        return 3 * self.totals[_IN_RUNS] > self.totals[_EXAMPLES]

    @method
    def observe(self, row: Row, relevance: Array, labels: int, weight: float) -> None:
        """An example that leaves a tag unknown is passed over, as is one with very many."""
        if len(self.sets) and self.list_tags(relevance, labels):
            self.count(row)
            self.offer_terms(row)
            self.totals[_IN_RUNS] += self.is_in_run
            seen = self.totals[_EXAMPLES]
            place = seen - 1 if seen <= len(self.sets) else self.draw(seen)
            if place < len(self.sets):
                for member in range(_WIDEST_SET):
                    self.sets[place, member] = (
                        self.tags[member] if member < self.tag_count else GONE
                    )
                self.notes[place, _SIZE], self.notes[place, _WEIGHT] = row.sparse_size, weight

    @method
    def list_tags(self, relevance: Array, labels: int) -> bool:
        count = 0
        for start in range(0, labels + 1, LANES):
            said = load(relevance, start)
            if any_lane(said * said > 0):
                for tag in range(max(start, 1), min(start + LANES, labels + 1)):
                    if relevance[tag] != IRRELEVANT:
                        if relevance[tag] == UNKNOWN or count == _WIDEST_SET:
                            return False
                        self.tags[count], count = tag, count + 1
        if not count:
            self.tags[0], count = NEUTRAL, 1
        self.tag_count = count
        return True

    @method
    def count(self, row: Row) -> None:
        totals, greatest = self.totals, _SURPRISE
        was_due, totals[_IS_DUE] = self.is_due(), 0
        totals[_EXAMPLES] += 1
        for tag in self.tags[: self.tag_count]:
            surprise = 0.0
            if self.last_seen[tag] == totals[_EXAMPLES] - 1:
                surprise = float(self.surprises[tag])
                if was_due and surprise > greatest:
                    self.is_in_run, self.leader, greatest = True, tag, surprise
                surprise -= math.log((self.counts[tag] + 0.5) / totals[_EXAMPLES])
            self.surprises[tag], self.last_seen[tag] = surprise, totals[_EXAMPLES]
            totals[_IS_DUE] |= surprise > _SURPRISE
            self.counts[tag] += 1
            share = np.float32(1 / max(self.counts[tag], 1))
            for slot in range(0, row.dense_size, LANES):
                means = load(self.dense_means, (tag, slot))
                store(
                    self.dense_means, (tag, slot), means + share * (load(row.dense, slot) - means)
                )

    @method
    def offer_terms(self, row: Row) -> None:
        marks, slots, values = self.marks, self.slots, self.values
        seen, first_draw = self.totals[_ENTRIES], self.draw(1 << 62)
        for entry in range(row.sparse_size):
            bits, seen = mixed(first_draw + entry), seen + 1
            # Without a division, which would cost more than all the rest.
            place = int((bits >> 10) * 2.0**-53 * seen)
            if place < len(marks):
                if seen <= len(marks):
                    last = seen - 1
                    marks[last], slots[last], values[last] = (
                        marks[place],
                        slots[place],
                        values[place],
                    )
                marks[place] = self.tags[(bits & 1023) * self.tag_count >> 10]
                slots[place], values[place] = row.slots[entry], row.sparse[entry]
        self.totals[_ENTRIES] = seen

    @method
    def draw(self, choices: int) -> int:
        self.totals[_DRAWS] += 1
        return mixed(self.totals[_DRAWS]) % choices

    @method
    def make_up(self, real: Row, longest: int) -> float:
        """Fill `row` and `tags`, and give a weight; or 0 if the real example is as good."""
        chosen, count = self.draw(min(self.totals[_EXAMPLES], len(self.sets))), 0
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
        length = int(min(_LENGTH * self.notes[chosen, _SIZE], longest, len(row.slots)))
        for member in range(count):
            self.draw_terms(self.tags[member], (length + member) // count)
        return float(self.notes[chosen, _WEIGHT]) if count else 0.0

    @method
    def draw_terms(self, tag: int, wanted: int) -> None:
        """As the urn is in random order, those that follow a random place are a fair draw."""
        row, held = self.row, min(self.totals[_ENTRIES], len(self.marks))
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

    @method
    def write_tags(self, said: Array, labels: int, relevant: int, other: int, unknown: int) -> None:
        """For each label and the template, what the made-up example says of it."""
        for tag in range(labels + 1):
            said[tag] = other
        for tag in self.tags[: self.tag_count]:
            said[tag] = relevant
        said[NEUTRAL] = unknown

    def make_room(self, max_bytes: int) -> None:
        fitting = 1 << (max_bytes // _ENTRY_BYTES).bit_length() >> 1
        size = min(int(self.size[0]), fitting) // _ENTRIES_A_SET * _ENTRIES_A_SET
        for names, length in ((_URN, size), (_SAMPLE, size // _ENTRIES_A_SET)):
            for name in names:
                setattr(self, name, resized(getattr(self, name), length))
        wanted = self.dense_means.shape[1], min(size // _ENTRIES_A_SET * LANES, LONGEST)
        if (len(self.row.dense), len(self.row.slots)) != wanted:
            self.row = Row(*wanted)
        self.size, self.is_sized = np.array([size]), True

    def resize(self, capacity: Shape) -> Self:
        self.is_sized = False
        return super().resize(capacity)

    def for_shard(self, labels: int) -> Self:
        """A copy for one thread, with room for so many labels."""
        twin = self.for_thread(shares_tables=False)
        for name in (*_URN, *_SAMPLE, "tags"):
            setattr(twin, name, getattr(self, name).copy())
        twin.row = Row(len(self.row.dense), len(self.row.slots))
        twin.resize_direct_tables(Shape(labels, self.dense_means.shape[1], 0))
        return twin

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
    def _lengths(tables: dict[str, Array]) -> dict[str, int]:
        size, totals = int(tables["size"][0]), tables["totals"].tolist()
        return dict.fromkeys(_URN, min(totals[_ENTRIES], size)) | dict.fromkeys(
            _SAMPLE, min(totals[_EXAMPLES], size // _ENTRIES_A_SET)
        )

    def export_tables(self, shape: Shape) -> dict[str, Array]:
        tables = super().export_tables(shape)
        return tables | {k: getattr(self, k)[:n].copy() for k, n in self._lengths(tables).items()}

    @classmethod
    def check_tables(cls, tables: dict[str, Array], shape: Shape) -> None:
        """A shard's shape has only its own tags, so `TagModels` checks the number of labels."""
        shape = shape._replace(labels=np.size(tables["counts"]) - 1)
        super().check_tables(tables, shape)
        check_range("size", tables["size"], 0, _MOST_ENTRIES + 1)
        check_range("totals", tables["totals"], 0, 1 << 62)
        empty = cls()
        for name, length in cls._lengths(tables).items():
            like = getattr(empty, name)
            check_array(name, tables[name], like.dtype, (length, *like.shape[1:]))
        for name in ("marks", "sets"):
            check_range(name, tables[name], GONE, shape.labels)
        check_range("slots", tables["slots"][tables["marks"] != GONE], 0, shape.sparse)
        check_range("notes", np.nan_to_num(tables["notes"], nan=-1), 0, math.inf)

    @classmethod
    def slimmed(cls, tables: dict[str, Array]) -> dict[str, Array]:
        empty = {name: tables[name][:0] for name in (*_URN, *_SAMPLE)}
        # The totals stay, as a blend's answers depend on `is_sorted`.
        return super().slimmed(tables) | empty | {"size": np.zeros_like(tables["size"])}

    def import_tables(self, tables: dict[str, Array]) -> None:
        super().import_tables(tables)
        for name in (*_URN, *_SAMPLE):
            setattr(self, name, tables[name].copy())
        self.is_sized = False


def _renumbered(numbers: Array, kept: Array) -> Array:
    return np.where(np.isin(numbers, kept), np.searchsorted(kept, numbers), GONE).astype(np.int32)
