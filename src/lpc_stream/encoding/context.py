"""A query's context as pairs of integers: a feature's hash, and the bits of its value.

A context is only ever multiplied with candidates' features, so it needs no vocabulary. A hash is
odd if its feature is a number.
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.names import CATEGORY, WORD, export_name, kind_of
from lpc_stream.encoding.text.prose import is_prose
from lpc_stream.encoding.vocabulary.flattener import Flattener

NO_CONTEXT = np.zeros(0, np.int32)
_LARGEST = 1e30
# The length of a text's words together. Each says little, so they need more room than a category.
_TEXT_LENGTH = 2.0


def read_context(flattener: Flattener, context: Any) -> Array:
    if context is None:
        return NO_CONTEXT
    if not isinstance(context, Mapping):
        raise TypeError(f"its features are a {type(context).__name__}; pass a dict")
    cells = flattener.unfolded(dict(context))
    texts = {key for key, v in cells.items() if flattener.is_open(key, v) and is_prose(v)}
    row = (flattener.with_texts(flattener.texts | texts) if texts else flattener).flatten(cells)
    # Pairs and pieces would make too many products.
    kinds = {
        n: kind for n, v in row.items() if (kind := kind_of(n)) in (0, CATEGORY, WORD) and v == v
    }
    word = _TEXT_LENGTH / math.sqrt(sum(kind == WORD for kind in kinds.values()) or 1)
    entries = sorted(
        (
            _hash(name) | (not kind),
            word if kind == WORD else min(max(row[name], -_LARGEST), _LARGEST),
        )
        for name, kind in kinds.items()
    )
    return np.array(entries, [("hash", np.int32), ("value", np.float32)]).view(np.int32)


def _hash(name: Any) -> int:
    """Stored models depend on it."""
    text = " ".join(map(str, export_name(name)))
    return zlib.crc32(text.encode(errors="surrogatepass")) >> 2 << 1
