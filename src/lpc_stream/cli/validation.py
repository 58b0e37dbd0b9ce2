"""Progressive validation: predict each example, then learn it."""

from __future__ import annotations

import collections
import statistics
import time
from typing import Any

from river import base


class Validation:
    """Times a model, and keeps count of its hits. An example with no prediction is a miss."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.examples = 0
        self.seconds = 0.0
        self.truths: collections.Counter[Any] = collections.Counter()
        self._predictions: collections.Counter[Any] = collections.Counter()
        self._hits: collections.Counter[Any] = collections.Counter()
        self._is_tagger = isinstance(model, base.MultiLabelClassifier)

    def step(self, x: dict[Any, Any], y: Any) -> None:
        start = time.perf_counter()
        prediction = self.model.predict_one(x)
        self.model.learn_one(x, y)
        self.seconds += time.perf_counter() - start
        self.examples += 1
        truth, predicted = self._as_set(y), self._as_set(prediction)
        self.truths.update(truth)
        self._predictions.update(predicted)
        self._hits.update(truth & predicted)

    def _as_set(self, answer: Any) -> set[Any]:
        return {tag for tag in answer if answer[tag]} if self._is_tagger else {answer}

    @property
    def examples_per_second(self) -> float:
        return self.examples / self.seconds

    @property
    def metrics(self) -> dict[str, float]:
        """The main one first."""
        hits, sizes = self._hits, self.truths + self._predictions
        macro_f1 = statistics.mean(2 * hits[label] / sizes[label] for label in self.truths)
        if self._is_tagger:
            return {"micro_f1": 2 * hits.total() / sizes.total(), "macro_f1": macro_f1}
        return {"accuracy": hits.total() / self.examples, "macro_f1": macro_f1}
