"""The text of frequent terms, which are otherwise known by their digests alone."""

from __future__ import annotations

from typing import Any

import numpy as np

from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.encoding.vocabulary.fields import NO_FIELD
from lpc_stream.encoding.vocabulary.lexicon import Lexicon


def captioned(encoder: Encoder) -> dict[int, Any]:
    """By code, the frequent terms' names with their text."""
    entries = encoder.lexicon.take(np.flatnonzero(encoder.lexicon.lengths[: encoder.lexicon.size]))
    names = encoder.fields.term_names(entries.kinds, entries.fields, entries.captions())
    return dict(zip(entries.codes.tolist(), names, strict=True))


def take_captions(encoder: Encoder, other: Encoder) -> None:
    """And the sightings that may lead to them, for the terms that both have."""
    own = encoder.lexicon.take(np.arange(encoder.lexicon.size))
    fields = np.array([other.fields.index_of.get(key, NO_FIELD) for key in encoder.fields.keys])
    found = other.lexicon.entries_of(own.kinds, fields[own.fields], own.digests)
    if (is_shared := found >= 0).any():
        theirs = other.lexicon.take(found[is_shared])
        own.sightings[is_shared], own.lengths[is_shared] = theirs.sightings, theirs.lengths
        encoder.lexicon = Lexicon()
        encoder.lexicon.add_all(own._replace(points=theirs.points))
