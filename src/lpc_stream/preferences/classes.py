"""A class label as preferences."""

from __future__ import annotations

from lpc_stream.compiled.jit import kernel
from lpc_stream.preferences.pairs import PreferencePairs


@kernel
def prefer_class(preferences: PreferencePairs, label: int, labels: int) -> None:
    """The class beats each other label, and the spare, whose index is `labels`."""
    preferences.size = 0
    for rival in range(labels + 1):
        if rival != label:
            preferences.add(label, rival)
