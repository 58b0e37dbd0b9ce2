"""What a model holds, for the command and the wrappers."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from lpc_stream.encoding.batch.batch import Batch
from lpc_stream.encoding.batch.containers import read_ahead
from lpc_stream.encoding.names import CATEGORY, Category, kind_of
from lpc_stream.encoding.text.digests import sealed
from lpc_stream.encoding.vocabulary.captions import captioned
from lpc_stream.engine.compiling import Unit, units_of
from lpc_stream.engine.model import Model
from lpc_stream.estimators.base.explanation import member_shares
from lpc_stream.estimators.inspection.influence import Influence
from lpc_stream.learners.ratings.state import RatedState


class Contents:
    """A view of an estimator that no other thread is using."""

    def __init__(self, estimator: Any) -> None:
        self._estimator = estimator
        self._model: Model = estimator._engine.model
        self.examples, self.features = self._model.rows, self._model.encoder.size
        self.is_bag_of_words = self._model.encoder.kind == "text"
        self.check_can_learn = self._model.check_can_learn
        self.is_time = self._model.encoder.is_time
        self.has_ratings = isinstance(self._model.state, RatedState)
        self.has_tag_columns = bool(self._model.labels.columns)
        # Those of the frames that were learned, or else the numbers of an array's.
        self.columns = self._model.header.names or range(self._model.encoder.width)

    def read_ahead(self, X: Any) -> Batch:
        """For the batch methods. This alone may be called while the model is in use."""
        return read_ahead(X, self._model.flattener)

    def units(self) -> list[Unit]:
        """What it may come to need compiled."""
        return units_of(self._model.setup.learners, self._model.setup.new_task())

    def knows(self, key: Hashable) -> bool:
        return self._model.matcher.knows(key)

    def match(self, names: Sequence[Hashable]) -> Sequence[Hashable]:
        """The model's names for a frame's columns, or for an array's `range`."""
        return self._model.matcher.match(names)

    def feature_names(self) -> list[Hashable]:
        return self._model.encoder.names()

    def categories(self) -> list[Any]:
        """The frequent ones. The model has no text of the others."""
        return [
            name for name in captioned(self._model.encoder).values() if kind_of(name) == CATEGORY
        ]

    def known_categories(self, key: Hashable, values: Sequence[str]) -> list[str]:
        """Those of these values that the model has, rare or not."""
        names = sealed((Category, key, value) for value in values)
        new = set(self._model.encoder.new_names(dict.fromkeys(names, 1.0)))
        return [value for value, name in zip(values, names, strict=True) if name not in new]

    @contextlib.contextmanager
    def repeating(self) -> Iterator[None]:
        """The examples learned meanwhile may have come before.

        So they move no threshold of a tagger, unless it has nothing else to learn from.
        """
        model = self._model
        model.task.is_repeating = model.rows > 0
        try:
            yield
        finally:
            model.task.is_repeating = False

    def label_names(self) -> dict[Hashable, Hashable]:
        """Each name that a label has or had, and its present one."""
        labels = self._model.labels
        return {name: labels.present_name(name) for name in [*labels.former, *labels.listed]}

    def member_shares(self) -> list[tuple[str, float]]:
        return member_shares(self._model)

    @functools.cached_property
    def influence(self) -> Influence | None:
        """None if the model has no features, or cannot show what they do."""
        with contextlib.suppress(NotImplementedError):
            return self._estimator._influence()
        return None
