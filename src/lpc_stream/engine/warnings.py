"""Warnings about a stream, each given once, and only after the call that raised it is complete."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Container, Hashable, Iterable

from lpc_stream.encoding.names import describe, is_derived
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.messages import Message, format_message, raise_setting

_DICTS_WATCHED, _OWN_SHARE = 30, 0.8
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class StreamWarning(UserWarning):
    """`feature` is the one that it speaks of, if any."""

    def __init__(self, message: str, feature: Hashable = None) -> None:
        super().__init__(message)
        self.feature = feature


class MemoryWarning(StreamWarning):
    """The model has reached `max_memory`."""


class AbsenceWarning(StreamWarning):
    """A feature that was always there is absent."""


class ReviewWarning(StreamWarning):
    """A tagger's targets seem to be reviews of its own suggestions."""


def give(pending: Iterable[StreamWarning]) -> None:
    """At the line that called this package."""
    for warning in pending:
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
            frame, level = frame.f_back, level + 1
        warnings.warn(warning, stacklevel=level)


class PendingWarnings:
    def __init__(self) -> None:
        self._pending: tuple[StreamWarning, ...] = ()
        self._given: frozenset[type] = frozenset()
        self._short_dicts = self._own_suggestions = 0

    @property
    def watches_dicts(self) -> bool:
        return self._short_dicts < _DICTS_WATCHED

    def note_short_dict(self, lists_own_suggestions: bool) -> None:
        self._short_dicts += 1
        self._own_suggestions += lists_own_suggestions
        if not self.watches_dicts and self._own_suggestions >= _OWN_SHARE * _DICTS_WATCHED:
            message = (
                "the targets list only the model's own suggestions, so every other tag is taught "
                "as irrelevant; pass Reviewed(accepted, rejected)"
            )
            self._once(ReviewWarning(message))

    def take(self) -> tuple[StreamWarning, ...]:
        pending, self._pending = self._pending, ()
        return pending

    def memory_is_full(self, max_memory: int) -> None:
        self.at_ceiling(max_memory, "drops its rarest features; {} to keep them")

    def at_ceiling(self, max_memory: int, effect: str) -> None:
        """The remedy goes in the effect's braces."""
        reached = f"the model has reached max_memory ({max_memory:,} bytes)"
        remedy = raise_setting("max_memory")
        self._once(MemoryWarning(format_message(f"{reached}, and from now on {effect}", remedy)))

    def check_columns(self, encoder: Encoder, present: Container[Hashable]) -> None:
        if vanished := encoder.vanished(present):
            name = describe(vanished[0]) if is_derived(vanished[0]) else vanished[0]
            message = format_message(
                "feature {} was never absent or zero, and is now absent, which counts as 0; "
                "if its value is unknown, pass {}",
                repr(name),
                Message('None or use Features(absent="unknown")', "--set absent=unknown"),
            )
            self._once(AbsenceWarning(message, vanished[0]))
            encoder.watches_columns = False

    def _once(self, warning: StreamWarning) -> None:
        if (topic := type(warning)) not in self._given:
            self._given, self._pending = self._given | {topic}, (*self._pending, warning)
