"""Putting objects back as they were."""

from __future__ import annotations

import ctypes
from typing import Any

from lpc_stream.compiled.eviction import Journal
from lpc_stream.compiled.structs import Struct


class Checkpoint:
    """The attributes of some objects, and the fields of some structs.

    It copies no array and no container. So code that runs under a checkpoint replaces those, or
    writes only beyond the part that is in use, or notes in the `journal` how to undo its writing.
    """

    def __init__(self, objects: list[Any], structs: list[Struct], journal: Journal) -> None:
        self._journal = journal
        self._objects, self._structs = objects + structs, structs
        self._attributes = [each.__dict__.copy() for each in self._objects]
        self._fields = list(map(bytes, structs))

    def restore(self) -> None:
        """If it is interrupted, it may be run again."""
        while self._journal:
            self._journal[-1]()
            # Once an earlier one has moved the rows back, it would write to the wrong places.
            self._journal.pop()
        for each, attributes in zip(self._objects, self._attributes, strict=True):
            vars(each).update(attributes)
        for each, fields in zip(self._structs, self._fields, strict=True):
            ctypes.memmove(ctypes.addressof(each), fields, len(fields))
