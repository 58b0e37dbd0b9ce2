"""The version of a model's stored state, and the migrations from earlier ones."""

from __future__ import annotations

from typing import Any

from lpc_stream.encoding.text import REGEX

FORMAT_VERSION = 2


def newer_format(version: int) -> str:
    return (
        f"it has format {version}, and this version of lpc-stream reads up to {FORMAT_VERSION}; "
        "upgrade lpc-stream"
    )


def migrated(state: dict[str, Any]) -> dict[str, Any]:
    if state["format"] > FORMAT_VERSION:
        raise ValueError(f"this model cannot be opened: {newer_format(state['format'])}")
    if state["format"] == 1:
        # Its vocabulary depends on how it split text.
        encoder = state["model"]["encoder"] | {"splitting": REGEX, "width": 0, "vectors": []}
        state = state | {"model": state["model"] | {"encoder": encoder}}
    return state
