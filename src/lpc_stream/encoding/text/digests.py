"""A term's text as 64 bits. A model knows its terms by these, and so needs none of their text.

They are stored in model files, so the function can never change.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from lpc_stream.compiled.jit import helper, kernel
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.names import is_term
from lpc_stream.encoding.text.rules import to_code_points

_MIXER, _SPREADER = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)
# No character has this code. The two halves of a digest follow it, in place of a text.
SEALED = 0xFFFFFFFF


@kernel
def digest_of(points: Array, start: int, stop: int) -> Any:
    state = _SPREADER
    for place in range(np.uint64(start), np.uint64(stop)):
        state = ((state << np.uint64(27) | state >> np.uint64(37)) ^ points[place]) * _MIXER
    return np.int64(state)


@kernel
def fingerprint(kind: Any, field: Any, digest: Any) -> Any:
    """64 bits for a whole term, which are never 0. It takes arrays too."""
    bits = np.uint64(digest)
    bits = (bits ^ bits >> np.uint64(32)) + np.uint64(8 * field + kind) * _SPREADER
    return bits * _MIXER | np.uint64(1)


def spans_of(strings: Sequence[str]) -> Array:
    """Where each lies, once they are joined."""
    spans = np.zeros((len(strings), 2), np.int64)
    np.cumsum(np.fromiter(map(len, strings), np.int64), out=spans[:, 1])
    spans[1:, 0] = spans[:-1, 1]
    return spans


def digests_of(strings: Sequence[str]) -> list[int]:
    if not strings:
        return []
    texts = _Texts(points=to_code_points("".join(strings)), spans=spans_of(strings))
    _digest_all(texts)
    return texts.spans[:, 0].tolist()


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
def _digest_all(texts: _Texts) -> None:
    """Each digest takes the place of its span's start."""
    for span in texts.spans:
        span[0] = digest_of(texts.points, span[0], span[1])
