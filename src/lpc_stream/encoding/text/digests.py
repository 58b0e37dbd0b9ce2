"""A term's text as 32 bits. A model knows its terms by these, and so needs none of their text.

The hash has 64 bits, and could be run backwards. A digest is a part of it, which very many texts
share. Digests are stored in model files, so neither step can ever change.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from lpc_stream.compiled import cpython
from lpc_stream.compiled.jit import helper, kernel
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.names import is_term
from lpc_stream.encoding.text.rules import to_code_points

_MIXER, _SPREADER = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)
# A key has more bits, as a new one that passed for a stored one would spoil an exact resume.
TERM_BITS, KEY_BITS = 32, 40
# The digest of no text.
STAND_IN = -1


@kernel
def _step(state: Any, point: Any) -> Any:
    return ((state << np.uint64(27) | state >> np.uint64(37)) ^ np.uint64(point)) * _MIXER


@kernel
def _hash_of(points: Array, start: int, stop: int) -> Any:
    state = _SPREADER
    for place in range(np.uint64(start), np.uint64(stop)):
        state = _step(state, points[place])
    return state


@kernel
def shorten(hashes: Any, bits: int) -> Any:
    """It takes arrays too."""
    state = np.uint64(hashes)
    return np.int64((state ^ state >> np.uint64(32)) * _SPREADER >> np.uint64(64 - bits))


@kernel
def digest_of(points: Array, start: int, stop: int) -> Any:
    return shorten(_hash_of(points, start, stop), TERM_BITS)


@kernel
def digest_of_key(key: Any) -> Any:
    state = _SPREADER
    for place in range(cpython.string_size(key)):
        state = _step(state, cpython.character(key, place))
    return shorten(state, KEY_BITS)


@kernel
def fingerprint(kind: Any, field: Any, digest: Any) -> Any:
    """64 bits for a whole term, which are never 0. It takes arrays too."""
    bits = np.uint64(digest) + np.uint64(8 * field + kind) * _SPREADER
    return bits * _MIXER | np.uint64(1)


def spans_of(strings: Sequence[str]) -> Array:
    """Where each lies, once they are joined."""
    spans = np.zeros((len(strings), 2), np.int64)
    np.cumsum(np.fromiter(map(len, strings), np.int64), out=spans[:, 1])
    spans[1:, 0] = spans[:-1, 1]
    return spans


def hashes_of(strings: Sequence[str]) -> Array:
    texts = _Texts(points=to_code_points("".join(strings)), spans=spans_of(strings))
    if strings:
        _hash_all(texts)
    return texts.spans[:, 0]


def digests_of(strings: Sequence[str], bits: int = TERM_BITS) -> list[int]:
    return shorten(hashes_of(strings), bits).tolist() if strings else []


def sealed(names: Iterable[Hashable]) -> list[Hashable]:
    """The same names, with each term's digest in place of its text."""
    found: list[Any] = list(names)
    if tuple in set(map(type, found)):
        places = [at for at, name in enumerate(found) if is_term(name) and type(name[2]) is not int]
        for at, digest in zip(places, digests_of([found[at][2] for at in places]), strict=True):
            found[at] = found[at][0], found[at][1], digest
    return found


def sealed_row(row: dict[Hashable, float]) -> dict[Hashable, float]:
    return dict(zip(sealed(row), row.values(), strict=True))


@struct
class _Texts(Struct):
    points: Array = array(np.uint32)
    spans: Array = array(np.int64, 2)


@helper
def _hash_all(texts: _Texts) -> None:
    """Each hash takes the place of its span's start."""
    for span in texts.spans:
        span[0] = np.int64(_hash_of(texts.points, span[0], span[1]))
