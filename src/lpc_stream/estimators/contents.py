"""What a model holds, for the command and the wrappers."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from lpc_stream.encoding.batch.batch import Batch
from lpc_stream.encoding.batch.containers import read_ahead
from lpc_stream.encoding.names import CATEGORY, Category, describe, key_of, kind_of
from lpc_stream.encoding.text.digests import sealed
from lpc_stream.encoding.vocabulary.captions import captioned
from lpc_stream.encoding.vocabulary.sealed_keys import is_sealed
from lpc_stream.engine.compiling import Unit, units_of
from lpc_stream.engine.model import Model
from lpc_stream.estimators.base.explanation import member_shares
from lpc_stream.learners.ratings.state import RatedState

_MOST_RIVALS = 32


class Contents:
    """A view of an estimator that no other thread is using."""

    def __init__(self, estimator: Any) -> None:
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

    def feature_names(self) -> list[Hashable]:
        return self._model.encoder.names()

    def categories(self) -> list[Any]:
        """The frequent ones. The model has no text of the others."""
        return [name for name in self._captioned.values() if kind_of(name) == CATEGORY]

    def known_categories(self, key: Hashable, values: Sequence[str]) -> list[str]:
        """Those of these values that the model has, rare or not."""
        names = sealed((Category, key, value) for value in values)
        new = set(self._model.encoder.new_names(dict.fromkeys(names, 1.0)))
        return [value for value, name in zip(values, names, strict=True) if name not in new]

    @functools.cached_property
    def _captioned(self) -> dict[int, Any]:
        return captioned(self._model.encoder)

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

    def strongest_features(self, label: Any, count: int) -> list[tuple[str, float]]:
        """By the label's mean weights against the neutral label, or a sample of the others.

        Terms without a caption, and sealed keys, are left out.
        """
        model = self._model
        encoder, labels = model.encoder, model.labels.names
        parts = model.labels.parts_of(label) if label in model.labels.indices else []
        rivals = [rival for rival in range(len(labels)) if rival not in parts]
        rivals = [0] if labels[0] is None else rivals[:: len(rivals) // _MOST_RIVALS + 1]
        weights = np.zeros(encoder.size)
        for part, rival in itertools.product(parts, rivals):
            dense, sparse = model.state.weights_of(part, rival)
            weights += np.concatenate(
                [dense[1 : encoder.dense_size], sparse[: encoder.sparse_size]]
            )
        codes = np.append(~np.arange(1, encoder.dense_size), np.arange(encoder.sparse_size))
        terms = encoder.lexicon.codes[: encoder.lexicon.size]
        weights[np.isin(codes, np.setdiff1d(terms, list(self._captioned)))] = 0
        for name, code in encoder.code_of.items() if encoder.sealed_keys.size else ():
            if is_sealed(key_of(name)):
                weights[~code - 1 if code < 0 else encoder.dense_size - 1 + code] = 0
        largest = np.argsort(-np.abs(weights), kind="stable")[:count]
        chosen = codes[largest]
        others = iter(encoder.sparse_names(chosen[chosen >= 0]))
        names = [encoder.dense_names[~code] if code < 0 else next(others) for code in chosen]
        names = list(map(self._captioned.get, chosen.tolist(), names))
        found = zip(
            names, (weights[largest] / max(len(parts) * len(rivals), 1)).tolist(), strict=True
        )
        return [(describe(name), weight) for name, weight in found if abs(weight) > 0]
