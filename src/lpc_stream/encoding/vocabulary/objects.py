"""The objects that dense numbers are members of, so that a null one can make them unknown."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Container, Hashable, Iterator, Sequence

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.names import Element, is_derived
from lpc_stream.encoding.records import DEEPEST
from lpc_stream.encoding.row import Row

NO_OBJECT = -1


def parents_of(name: Hashable) -> Iterator[str]:
    """The paths of the objects that a number may lie in."""
    key = name[1] if is_derived(name) and name[0] is Element else name
    steps = key.split(".", DEEPEST)[:-1] if isinstance(key, str) else []
    return itertools.accumulate(steps, "{}.{}".format)


@struct
class Objects(Struct):
    """It follows from the dense names, and never changes."""

    size: int
    indices: object
    # Each object's members, as dense slots.
    starts: Array = array(np.int64)
    slots: Array = array(np.int64)

    def __init__(self, dense_names: Sequence[Hashable], declared: Container[Hashable]) -> None:
        members = collections.defaultdict(list)
        for slot, name in enumerate(dense_names):
            for path in itertools.filterfalse(declared.__contains__, parents_of(name)):
                members[path].append(slot)
        self.index_of: dict[Hashable, int] = dict(zip(members, itertools.count()))
        self.size, self.indices = len(members), self.index_of
        self.starts = np.cumsum([0, *map(len, members.values())], dtype=np.int64)
        self.slots = np.fromiter(itertools.chain(*members.values()), np.int64)

    @method
    def put_unknown(self, index: int, row: Row) -> None:
        """Before any member that the example gives is put."""
        if index != NO_OBJECT:
            for slot in self.slots[self.starts[index] : self.starts[index + 1]]:
                row.raw_dense[slot] = np.nan
