"""Guessing from a stream's first rows how large its model will grow."""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.compiled.tables import Extent
from lpc_stream.encoding.layout import ASIDE, Census, Layout

_LEAST_ROWS, _HORIZON = 64, 10_000


def expected_extent(census: Census, layout: Layout, labels: int, rows: int) -> Extent:
    features = len(census.names)
    columns = features if layout.kind == "narrow" else len(layout.columns)
    if rows >= _LEAST_ROWS:
        labels = _all_labels(labels, rows)
        features += _names_to_come(census, rows)
    dense = min(features, layout.dense_limit) if layout.kind == "narrow" else columns
    return Extent(labels, 1 + dense, features - dense)


def _all_labels(seen: int, rows: int) -> int:
    """n rows show K(1 − exp(−n/K)) of K labels if all are as likely, and otherwise fewer."""
    labels = float(seen)
    for _ in range(8 if 0 < seen < rows else 0):
        labels = seen / -math.expm1(-rows / labels)
    return round(labels)


def _names_to_come(census: Census, rows: int) -> int:
    """Chao's estimate from the names seen once and twice, or what their rate could bring."""
    once, twice = (int(np.count_nonzero(census.uses == uses)) for uses in (1, 2))
    if once <= ASIDE * census.uses.sum():
        return 0
    return min(once * (once - 1) // (2 * twice + 2), once * _HORIZON // rows)
