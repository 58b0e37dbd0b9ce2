"""What a tagger's `predict_one` returns."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any


class TagPrediction(dict[Any, bool]):
    """`{tag: bool}`, in which a tag that the model has never seen reads False.

    River's metrics look up every tag of the truth, and compare it with the prediction as a whole.
    """

    # The labels that took part, with None for the neutral one, and their logits. River's
    # validation gives a metric only the result of `predict_one`, and ranking metrics need these.
    __slots__ = ("_strengths", "_tags")
    _tags: list[Any]
    _strengths: bytes

    def __missing__(self, tag: Hashable) -> bool:
        return False

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, dict) or isinstance(other, TagPrediction):
            return super().__eq__(other)
        return self.keys() <= other.keys() and all(self[tag] == other[tag] for tag in other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def _scores(self) -> dict[Hashable, float]:
        # A pickle of format 2 has a logit for each key.
        tags, logits = getattr(self, "_tags", self), memoryview(self._strengths).cast("d")
        return {tag: logit for tag, logit in zip(tags, logits, strict=True) if tag is not None}
