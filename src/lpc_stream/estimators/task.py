"""What the shared machinery needs to know of a task."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from lpc_stream.compiled.tables import Tables
from lpc_stream.encoding.labels import Labels
from lpc_stream.encoding.layout import Layout
from lpc_stream.learners.base import Learner


class Task(NamedTuple):
    """
    learn
        `(model, x, tolerated, target, weight) -> outcome` reads the dict `x` in a kernel and
        learns, unless the outcome of reading it is worse than `tolerated`.
    is_target
        `(target, labels) -> bool`: whether `learn` may be given this target from a stored model.
    choose_learner, forms
        The default learner for a layout, and all its forms, from the largest to the smallest.
    aggregator
        The class of what the task learns besides the pairs, such as thresholds.
    own_labels
        Labels that the task adds before any of the user's. They take part in every vote.
    """

    learn: Callable[..., int]
    is_target: Callable[[Any, Labels], bool]
    choose_learner: Callable[[Layout], Learner]
    forms: tuple[Learner, ...]
    aggregator: type[Tables] = Tables
    own_labels: tuple[Hashable, ...] = ()
