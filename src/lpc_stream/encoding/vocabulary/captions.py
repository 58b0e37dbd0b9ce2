"""The text of frequent terms, which are otherwise known by their digests alone."""

from __future__ import annotations

from typing import Any

import numpy as np

from lpc_stream.encoding.vocabulary.encoder import Encoder


def captioned(encoder: Encoder) -> dict[int, Any]:
    """By code, the frequent terms' names with their text."""
    entries = encoder.lexicon.take(np.flatnonzero(encoder.lexicon.lengths[: encoder.lexicon.size]))
    names = encoder.fields.term_names(entries.kinds, entries.fields, entries.captions())
    return dict(zip(entries.codes.tolist(), names, strict=True))
