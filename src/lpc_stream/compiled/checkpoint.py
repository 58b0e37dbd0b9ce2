"""Putting objects back as they were."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable
from typing import Any

from lpc_stream.compiled.structs import Struct


class Checkpoint:
    """The attributes of some objects, and the fields of some structs.

    It copies no array and no container. So code that runs under a checkpoint replaces those, or
    writes only beyond the part that is in use.
    """

    def __init__(self, objects: Iterable[Any]) -> None:
        self._saved = [
            (each, each.__dict__.copy(), bytes(each) if isinstance(each, Struct) else b"")
            for each in objects
        ]

    def restore(self) -> None:
        """If it is interrupted, it may be run again."""
        for each, attributes, fields in self._saved:
            each.__dict__.update(attributes)
            if fields:
                ctypes.memmove(ctypes.addressof(each), fields, len(fields))
