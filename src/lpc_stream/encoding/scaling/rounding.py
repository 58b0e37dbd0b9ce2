"""A number is learned to about four digits, so that no statistic or knot holds it as it was given.

The digits count from its column's *origin*. That is 0, unless the column's values lie close
together and far from 0, as latitudes in one town do.
"""

from __future__ import annotations

from typing import Any

from lpc_stream.compiled.jit import kernel
from lpc_stream.compiled.lanes import magnitude, where

_BITS = 14
# Veltkamp's split: the product's own rounding drops the low bits.
_SPLITTER = 2.0 ** (53 - _BITS) + 1
# Beyond this, the product would overflow.
_HUGE = 2.0**960


@kernel
def _split(values: Any) -> Any:
    product = values * _SPLITTER
    return product - (product - values)


@kernel
def rounded(value: float) -> float:
    return _split(value) if abs(value) < _HUGE else value


@kernel
def rounded_from(origins: Any, values: Any) -> Any:
    """For lanes. A value that is not near its origin is rounded by itself, the same at any time."""
    origins = where(16 * magnitude(values - origins) < magnitude(values), origins, 0)
    return where(magnitude(values) < _HUGE, origins + _split(values - origins), values)
