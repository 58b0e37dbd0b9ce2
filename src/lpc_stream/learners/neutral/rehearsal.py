"""A tagger's rehearsal. The neutral label stands for having no tag."""

from __future__ import annotations

from typing import ClassVar, Self

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import LANES, any_lane, load
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import Shape
from lpc_stream.encoding.row import Row
from lpc_stream.learners.linear.rehearsal import MOST_TERMS, SAMPLES, Rehearsal
from lpc_stream.preferences.tags import IRRELEVANT, NEUTRAL, UNKNOWN

INLINED = False

_WIDEST_SET = 32
# A made-up example draws so many terms for each of a real one, as some come twice.
_LENGTH = 1.3


@struct
class TagRehearsal(Rehearsal):
    widest_set: ClassVar[int] = _WIDEST_SET

    def __init__(self) -> None:
        super().__init__(MOST_TERMS, _LENGTH)

    @method
    def observe_tags(self, row: Row, relevance: Array, labels: int, weight: float) -> None:
        """An example that leaves a tag unknown is passed over, as is one with very many."""
        if len(self.sets) and self.list_tags(relevance, labels):
            self.observe(row, labels, weight)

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
    def write_tags(self, said: Array, labels: int, relevant: int, other: int, unknown: int) -> None:
        """For each label and the template, what the made-up example says of it."""
        for tag in range(labels + 1):
            said[tag] = other
        for tag in self.tags[: self.tag_count]:
            said[tag] = relevant
        said[NEUTRAL] = unknown

    def for_shard(self, labels: int) -> Self:
        """A copy for one thread, with room for so many labels."""
        twin = self.for_thread(shares_tables=False)
        for name in (*SAMPLES, "tags"):
            setattr(twin, name, getattr(self, name).copy())
        twin.row = Row(len(self.row.dense), len(self.row.slots))
        twin.resize_direct_tables(Shape(labels, self.dense_means.shape[1], 0))
        return twin

    @classmethod
    def check_tables(cls, tables: dict[str, Array], shape: Shape) -> None:
        """A shard's shape has only its tags, so `TagModels` checks the number of labels."""
        super().check_tables(tables, shape._replace(labels=np.size(tables["counts"]) - 1))
