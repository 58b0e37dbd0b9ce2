"""The label rankers' default: any of a family's variants, as a correction to ratings."""

from __future__ import annotations

import functools
from typing import Any

from lpc_stream.compiled.tables import Shape
from lpc_stream.encoding.layout import Layout, Proportions
from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.learners.families import Family
from lpc_stream.learners.ratings.state import rated

# Up to so many labels, a model for each pair costs little even if it is never used.
_FEW_LABELS = 128


class Rated(Learner):
    """Not public: the rankers choose it."""

    def __init__(self, correction: Learner) -> None:
        self.correction = correction

    def _new_state(self) -> LearnerState:
        return rated(self.correction._new_state())

    def _description(self) -> tuple[str, dict[str, Any]]:
        return "Rated", {"correction": self.correction._description()}

    def _has_description(self, name: str, settings: dict[str, Any]) -> bool:
        return name == "Rated" and self.correction._has_description(*settings["correction"])

    def _proportions(self, layout: Layout) -> Proportions:
        return self.correction._proportions(layout)


def _seldom_meet(shape: Shape, state: Any) -> bool:
    """Whether there are many labels, and under half as many comparisons as pairs."""
    pairs = shape.labels * (shape.labels - 1) // 2
    return shape.labels > _FEW_LABELS and state.ratings.standings.comparisons.sum() < pairs


@functools.lru_cache(16)
def rated_family(family: Family) -> Family:
    def convert(state: Any, smaller: Any, shape: Shape, max_bytes: int) -> None:
        assert family.convert is not None
        smaller.ratings = state.ratings
        family.convert(state.correction, smaller.correction, shape, max_bytes)
        smaller.resize_direct_tables(shape)
        if smaller.has_axis("pair") == state.has_axis("pair"):
            smaller.import_direct_tables(state.tables())
        elif state.comparisons.any():
            smaller.trusts[0] = state.trusts @ state.comparisons / state.comparisons.sum()

    variants = tuple(map(Rated, family.variants))
    has_pairs = variants[0]._new_state().has_axis("pair")
    return family._replace(
        variants=variants,
        choose=lambda layout: Rated(family.choose(layout)),
        convert=convert,
        prefers_last=_seldom_meet if has_pairs else family.prefers_last,
        for_mixed=tuple(map(Rated, family.for_mixed)),
    )
