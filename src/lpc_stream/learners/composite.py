"""A state that is made of several others, which have the same labels and features."""

from __future__ import annotations

from lpc_stream.compiled.structs import struct
from lpc_stream.encoding.encoder import Encoder
from lpc_stream.learners.base import LearnerState


@struct
class Composite(LearnerState):
    """A subclass declares its members as fields, and lists them in `roles`.

    They grow and are stored with it, and each has its own work area. Its compiled methods say how
    they learn and answer together.
    """

    def set_labels(self, count: int) -> None:
        self.labels = count
        for member in self.members:
            member.set_labels(count)

    def attach(self, encoder: Encoder) -> None:
        for member in self.members:
            member.attach(encoder)

    def expect(self, kind: int) -> None:
        for member in self.members:
            member.expect(kind)

    def make_room(self, entries: int, preferences: int, max_bytes: int) -> bool:
        """Members that store examples share the bytes as their `store_share`s do."""
        whole = sum(member.store_share for member in self.members)
        were_full = [
            member.make_room(entries, preferences, int(max_bytes * member.store_share / whole))
            for member in self.members
            if member.store_share and not member.has_room(entries, preferences)
        ]
        return any(were_full)
