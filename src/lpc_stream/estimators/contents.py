"""What a model holds, for the command and the wrappers."""

from __future__ import annotations

import itertools
from collections.abc import Hashable
from typing import Any

import numpy as np

from lpc_stream.encoding.names import describe
from lpc_stream.engine.model import Model
from lpc_stream.estimators.explanation import member_shares

_MOST_RIVALS = 32


class Contents:
    """A view of an estimator that no other thread is using."""

    def __init__(self, estimator: Any) -> None:
        self._model: Model = estimator._engine.model
        self.examples, self.features = self._model.rows, self._model.encoder.size
        self.is_bag_of_words = self._model.encoder.kind == "text"
        self.has_tag_columns = bool(self._model.labels.columns)
        # Those of the frames that were learned, or else the numbers of an array's.
        self.columns = self._model.header.names or range(self._model.encoder.width)

    def knows(self, key: Hashable) -> bool:
        return self._model.matcher.knows(key)

    def feature_names(self) -> list[Hashable]:
        return self._model.encoder.names()

    def categories(self) -> list[Any]:
        return self._model.encoder.categories()

    def label_names(self) -> dict[Hashable, Hashable]:
        """Each name that a label has or had, and its present one."""
        labels = self._model.labels
        return {name: labels.present_name(name) for name in [*labels.former, *labels.listed]}

    def member_shares(self) -> list[tuple[str, float]]:
        return member_shares(self._model)

    def strongest_features(self, label: Any, count: int) -> list[tuple[str, float]]:
        """By the label's mean weights against the neutral label, or a sample of the others."""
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
        largest = np.argsort(-np.abs(weights), kind="stable")[:count]
        dense_count = encoder.dense_size - 1
        others = iter(encoder.sparse_names(largest[largest >= dense_count] - dense_count))
        names = [
            encoder.dense_names[at + 1] if at < dense_count else next(others) for at in largest
        ]
        found = zip(
            names, (weights[largest] / max(len(parts) * len(rivals), 1)).tolist(), strict=True
        )
        return [(describe(name), weight) for name, weight in found if abs(weight) > 0]
