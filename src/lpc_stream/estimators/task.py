"""What the shared machinery needs to know of a task."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from lpc_stream.encoding.labels import Labels
from lpc_stream.learners.default import Family


class Task(NamedTuple):
    """
    learn
        `(model, x, tolerated, target, weight) -> outcome` reads the dict `x` in a kernel and
        learns, unless the outcome of reading it is worse than `tolerated`.
    keep_target
        `(model, target)` gives the target that was just learned in its one form, for storing.
    is_target
        `(target, labels)`: whether `learn` may be given this target from a stored model.
    family
        The default learner.
    aggregator
        Builds what the task keeps besides the pairs: its `Steps`, or a tagger's thresholds.
    own_labels
        Labels that the task adds before any of the user's. They take part in every vote.
    """

    learn: Callable[..., int]
    keep_target: Callable[[Any, Any], Any]
    is_target: Callable[[Any, Labels], bool]
    family: Family
    aggregator: Callable[[], Any]
    own_labels: tuple[Hashable, ...] = ()
