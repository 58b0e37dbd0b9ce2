"""Counting hits and misses, many at a time. River's metrics would cost more than the model."""

from __future__ import annotations

import abc
import collections
import itertools
import statistics
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

from lpc_stream.arithmetic import share


class Tally(abc.ABC):
    @abc.abstractmethod
    def add(self, truths: Sequence[Any], answers: Sequence[Any]) -> None: ...

    @property
    @abc.abstractmethod
    def labels(self) -> int:
        """How many labels the file has."""

    @property
    @abc.abstractmethod
    def metrics(self) -> dict[str, float]:
        """The main one first."""


def _macro_f1(hits: collections.Counter[Any], sizes: collections.Counter[Any]) -> float:
    return statistics.fmean([2 * hits[label] / size for label, size in sizes.items()] or [0])


class ClassTally(Tally):
    """An example with no prediction is a miss. Further metrics, if given, come first."""

    def __init__(self, **distances: Any) -> None:
        self._distances = distances
        self._confusion: collections.Counter[tuple[Any, Any]] = collections.Counter()

    def add(self, truths: Sequence[Any], answers: Sequence[Any]) -> None:
        self._confusion.update(zip(truths, answers, strict=True))

    @property
    def labels(self) -> int:
        return len({truth for truth, _ in self._confusion})

    @property
    def metrics(self) -> dict[str, float]:
        hits: collections.Counter[Any] = collections.Counter()
        sizes = hits.copy()
        for (truth, answer), count in self._confusion.items():
            hits[truth] += count * (truth == answer)
            sizes[truth] += count
            sizes[answer] += count
        del sizes[None]
        accuracy = share(hits.total(), self._confusion.total())
        distances = {name: metric.clone() for name, metric in self._distances.items()}
        for metric, ((truth, answer), count) in itertools.product(
            distances.values(), self._confusion.items()
        ):
            metric.update(truth, answer, count)
        results = {name: metric.get() for name, metric in distances.items()}
        return results | {"accuracy": accuracy, "macro_f1": _macro_f1(hits, sizes)}


class MetricTally(Tally):
    """Some of `lpc_stream.metrics`, given a way to list a truth's labels."""

    def __init__(self, labels_of: Callable[[Any], Iterable[Hashable]], **metrics: Any) -> None:
        self._labels_of, self.by_name = labels_of, metrics
        self._labels: set[Hashable] = set()

    def add(self, truths: Sequence[Any], answers: Sequence[Any]) -> None:
        for truth, answer in zip(truths, answers, strict=True):
            self._labels.update(self._labels_of(truth))
            for metric in self.by_name.values():
                metric.update(truth, answer)

    @property
    def labels(self) -> int:
        return len(self._labels)

    @property
    def metrics(self) -> dict[str, float]:
        return {name: metric.get() for name, metric in self.by_name.items()}


class TagTally(Tally):
    """A truth is `{tag: bool or None}`, and an answer a list. Unknown tags are skipped."""

    def __init__(self, tags: Iterable[Hashable] = ()) -> None:
        self._tags = set(tags)
        self._hits: collections.Counter[Any] = collections.Counter()
        self._sizes: collections.Counter[Any] = collections.Counter()
        self._examples = self._unknown = self._exact = 0
        self._example_f1 = 0.0

    def add(self, truths: Sequence[Any], answers: Sequence[Any]) -> None:
        for truth, answer in zip(truths, answers, strict=True):
            relevant = {tag for tag, relevance in truth.items() if relevance}
            chosen = {tag for tag in answer if truth.get(tag, False) is not None}
            hits, size = relevant & chosen, len(relevant) + len(chosen)
            self._tags.update(truth)
            self._hits.update(hits)
            self._sizes.update([*relevant, *chosen])
            self._examples += 1
            self._unknown += list(truth.values()).count(None)
            self._exact += relevant == chosen
            self._example_f1 += 2 * len(hits) / size if size else 1

    @property
    def labels(self) -> int:
        return len(self._tags)

    @property
    def metrics(self) -> dict[str, float]:
        hits, size, examples = self._hits.total(), self._sizes.total(), self._examples
        return {
            "micro_f1": share(2 * hits, size),
            "macro_f1": _macro_f1(self._hits, self._sizes),
            "example_f1": share(self._example_f1, examples),
            "hamming_loss": share(size - 2 * hits, examples * self.labels - self._unknown),
            "exact_match": share(self._exact, examples),
        }
