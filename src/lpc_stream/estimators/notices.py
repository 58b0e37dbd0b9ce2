"""Warnings about a stream, each given once, and only after the call that raised it is complete."""

from __future__ import annotations

import collections
import warnings
from collections.abc import Container, Hashable, Iterable

from lpc_stream.encoding.encoder import Encoder
from lpc_stream.encoding.names import is_category

# A feature is judged at this many distinct strings, and again at each doubling.
_FIRST_ID_CHECK = 100
_ID_SHARE = 0.9


class Notices:
    def __init__(self, declared: Container[Hashable]) -> None:
        self.pending: list[str] = []
        self._given: set[Hashable] = set()
        self._declared = declared
        self._categories: collections.Counter[Hashable] = collections.Counter()
        self._next_check: dict[Hashable, int] = {}

    def give(self, depth: int = 0) -> None:
        """Call it from a public method, or so deep below one, to point at the user's line."""
        if self.pending:
            pending, self.pending = self.pending, []
            for message in pending:
                warnings.warn(message, UserWarning, stacklevel=3 + depth)

    def memory_is_full(self, max_memory: int) -> None:
        self._once(
            "memory",
            f"the model has reached max_memory ({max_memory:,} bytes), and from now on drops its "
            "rarest features; raise max_memory to keep them",
        )

    def store_is_full(self, max_memory: int) -> None:
        self._once(
            "memory",
            f"the model has reached max_memory ({max_memory:,} bytes), and from now on forgets its "
            "oldest examples; raise max_memory to keep them, or give the learner a budget",
        )

    def check_columns(self, encoder: Encoder, present: Container[Hashable]) -> None:
        if vanished := encoder.vanished(present):
            encoder.watches_columns = False
            self._once(
                "vanished",
                f"feature {vanished[0]!r} was never absent or zero, and is now absent, which "
                'counts as 0; if its value is unknown, pass None or use Features(absent="unknown")',
            )

    def check_ids(self, encoder: Encoder, new_names: Iterable[Hashable]) -> None:
        for name in new_names:
            if (
                type(name) is tuple
                and is_category(name)
                and (feature := name[1]) not in self._declared
            ):
                self._categories[feature] += 1
                if self._categories[feature] == self._next_check.get(feature, _FIRST_ID_CHECK):
                    self._next_check[feature] = 2 * self._categories[feature]
                    self._check_id(encoder, feature)

    def _check_id(self, encoder: Encoder, feature: Hashable) -> None:
        if ("id", feature) in self._given:
            return
        dense, sparse = encoder.scaler.dense_uses, encoder.scaler.sparse_uses
        uses = [
            max(dense[~code] if code < 0 else sparse[code], 1)
            for name, code in encoder.code_of.items()
            if type(name) is tuple and is_category(name) and name[1] == feature
        ]
        if len(uses) >= _ID_SHARE * max(sum(uses), _FIRST_ID_CHECK / 2):
            self._once(
                ("id", feature),
                f"feature {feature!r} is a new string in nearly every example, so it is text or "
                f"an id; use Features(text=[{feature!r}]) or Features(ignore=[{feature!r}])",
            )

    def _once(self, topic: Hashable, message: str) -> None:
        if topic not in self._given:
            self._given.add(topic)
            self.pending.append(message)
