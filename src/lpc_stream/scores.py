"""The scores that the metrics and the command share. River's metrics take a second to import.

By label, `hits` counts the right answers, and `sizes` the times that it was true plus the times
that it was answered.
"""

from collections.abc import Mapping, Set
from typing import Any

ByLabel = Mapping[Any, float]


def share(part: float, whole: float) -> float:
    # Reverting weighted examples leaves rounding errors where there should be nothing.
    return part / whole if whole > 1e-9 else 0.0


def micro_f1(hits: ByLabel, sizes: ByLabel) -> float:
    return share(2 * sum(hits.values()), sum(sizes.values()))


def macro_f1(hits: ByLabel, sizes: ByLabel) -> float:
    each = [2 * hits.get(label, 0) / size for label, size in sizes.items() if share(1, size)]
    return share(sum(each), len(each))


def example_f1(relevant: Set[Any], chosen: Set[Any]) -> float:
    size = len(relevant) + len(chosen)
    return 2 * len(relevant & chosen) / size if size else 1.0
