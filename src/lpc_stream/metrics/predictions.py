"""The forms in which a prediction of tags may be given."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Set
from typing import Any

from lpc_stream.encoding.tag_targets import read_tags
from lpc_stream.estimators.tag_prediction import TagPrediction


def chosen_tags(y_pred: Any) -> list[Hashable]:
    """A tag with a probability is chosen if that is above one half."""
    if isinstance(y_pred, Mapping):
        return [tag for tag, v in y_pred.items() if v is not False and _score(tag, v) > 0.5]
    return [] if y_pred is None else read_tags(y_pred).relevant


def tag_scores(y_pred: Any) -> dict[Hashable, float]:
    """Higher is better. A list is a ranking, best first; the tags of a set are tied."""
    if isinstance(y_pred, TagPrediction):
        return y_pred._scores()
    if isinstance(y_pred, Mapping):
        return {tag: _score(tag, value) for tag, value in y_pred.items()}
    step = 0 if isinstance(y_pred, Set) else -1
    return {tag: step * place for place, tag in enumerate(chosen_tags(y_pred))}


def _score(tag: Hashable, value: Any) -> float:
    if isinstance(value, Mapping):
        value = value.get(True)
    if isinstance(value, str) or value != value:
        raise ValueError(f"tag {tag!r} is predicted as {value!r}; use a bool or a number")
    return float(value or 0)
