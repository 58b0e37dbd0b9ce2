"""Progressive validation: predict each example, then learn it."""

from __future__ import annotations

import collections
import time
from typing import Any

from river import base


class Validation:
    """Scores and times a classifier. An example that gets no prediction counts as a miss."""

    def __init__(self, model: base.Classifier) -> None:
        self.model = model
        self.seconds = 0.0
        self.truths: collections.Counter[Any] = collections.Counter()
        self._predictions: collections.Counter[Any] = collections.Counter()
        self._hits: collections.Counter[Any] = collections.Counter()

    def step(self, x: dict[Any, Any], y: Any) -> None:
        start = time.perf_counter()
        prediction = self.model.predict_one(x)
        self.model.learn_one(x, y)
        self.seconds += time.perf_counter() - start
        self.truths[y] += 1
        self._predictions[prediction] += 1
        self._hits[y] += prediction == y

    @property
    def examples(self) -> int:
        return self.truths.total()

    @property
    def examples_per_second(self) -> float:
        return self.examples / self.seconds

    @property
    def metrics(self) -> dict[str, float]:
        f1 = [
            2 * self._hits[y] / (count + self._predictions[y]) for y, count in self.truths.items()
        ]
        return {"accuracy": self._hits.total() / self.examples, "macro_f1": sum(f1) / len(f1)}
