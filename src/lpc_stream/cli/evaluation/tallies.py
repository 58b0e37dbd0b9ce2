"""Counting hits and misses, many at a time. `lpc_stream.metrics` takes 20 times as long."""

from __future__ import annotations

import abc
import collections
import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from lpc_stream.scores import example_f1, macro_f1, micro_f1, share


class Counts(NamedTuple):
    """By label: how often it was rightly answered, true, and answered."""

    hits: collections.Counter[Any]
    truths: collections.Counter[Any]
    answers: collections.Counter[Any]

    @classmethod
    def empty(cls) -> Counts:
        return cls(collections.Counter(), collections.Counter(), collections.Counter())

    @property
    def sizes(self) -> collections.Counter[Any]:
        return self.truths + self.answers


class Tally(abc.ABC):
    def __init__(self, labels: Iterable[Hashable] = ()) -> None:
        # Those that the file has.
        self.labels = set(labels)

    @abc.abstractmethod
    def add(self, truths: Sequence[Any], answers: Sequence[Any]) -> None: ...

    @property
    @abc.abstractmethod
    def metrics(self) -> dict[str, float]:
        """The main one first."""

    def counts(self) -> Counts:
        raise ValueError("--per-label is for classes and tags; leave it out")

    @property
    def per_label(self) -> dict[Any, dict[str, float]]:
        """The commonest first."""
        hits, truths, answers = self.counts()
        return {
            label: {
                "precision": share(hits[label], answers[label]),
                "recall": share(hits[label], truths[label]),
                "support": truths[label],
            }
            for label in sorted(truths + answers, key=lambda label: (-truths[label], str(label)))
        }


class ClassTally(Tally):
    """An example with no prediction is a miss. Further metrics, if given, come first."""

    def __init__(self, **distances: Any) -> None:
        super().__init__()
        self._distances = distances
        self._confusion: collections.Counter[tuple[Any, Any]] = collections.Counter()

    def add(self, truths: Sequence[Any], answers: Sequence[Any]) -> None:
        self.labels.update(truths)
        self._confusion.update(zip(truths, answers, strict=True))

    def counts(self) -> Counts:
        counts = hits, truths, answers = Counts.empty()
        for (truth, answer), count in self._confusion.items():
            hits[truth] += count * (truth == answer)
            truths[truth] += count
            answers[answer] += count
        del answers[None]
        return counts

    @property
    def answered(self) -> dict[str, float]:
        """For a model that may leave examples unanswered."""
        hits, truths, answers = map(collections.Counter.total, self.counts())
        return {"answered": share(answers, truths), "answered_accuracy": share(hits, answers)}

    @property
    def metrics(self) -> dict[str, float]:
        counts = self.counts()
        accuracy = share(counts.hits.total(), counts.truths.total())
        distances = {name: metric.clone() for name, metric in self._distances.items()}
        for metric, ((truth, answer), count) in itertools.product(
            distances.values(), self._confusion.items()
        ):
            metric.update(truth, answer, count)
        results = {name: metric.get() for name, metric in distances.items()}
        return results | {"accuracy": accuracy, "macro_f1": macro_f1(counts.hits, counts.sizes)}


class MetricTally(Tally):
    """Some of `lpc_stream.metrics`, given a way to list a truth's labels."""

    def __init__(self, labels_of: Callable[[Any], Iterable[Hashable]], **metrics: Any) -> None:
        super().__init__()
        self._labels_of, self.by_name = labels_of, metrics

    def add(self, truths: Sequence[Any], answers: Sequence[Any]) -> None:
        for truth, answer in zip(truths, answers, strict=True):
            self.labels.update(self._labels_of(truth))
            for metric in self.by_name.values():
                metric.update(truth, answer)

    @property
    def metrics(self) -> dict[str, float]:
        return {name: metric.get() for name, metric in self.by_name.items()}


class DuelTally(Tally):
    """A truth is the first's score. Accuracy skips draws, and an even forecast is half a hit."""

    def __init__(self) -> None:
        super().__init__()
        self._duels = self._decided = 0
        self._loss = self._hits = 0.0

    def add(self, truths: Sequence[Any], answers: Sequence[Any]) -> None:
        for score, (duel, chance) in zip(truths, answers, strict=True):
            self.labels.update((duel.first, duel.second))
            self._duels += 1
            self._loss -= score * math.log(chance) + (1 - score) * math.log(1 - chance)
            if score != 0.5:
                self._decided += 1
                self._hits += 0.5 if chance == 0.5 else (chance > 0.5) == score

    @property
    def metrics(self) -> dict[str, float]:
        loss, accuracy = share(self._loss, self._duels), share(self._hits, self._decided)
        return {"log_loss": loss, "accuracy": accuracy}


class TagTally(Tally):
    """A truth is `{tag: bool or None}`. An answer is the chosen tags, and the best few.

    Unknown tags are skipped.
    """

    def __init__(self, tags: Iterable[Hashable] = ()) -> None:
        super().__init__(tags)
        self._counts = Counts.empty()
        self._examples = self._unknown = self._exact = 0
        self._example_f1 = 0.0
        # How often each place of the ranking had a tag of each relevance.
        self._places: collections.Counter[tuple[int, bool | None]] = collections.Counter()

    def add(self, truths: Sequence[Any], answers: Sequence[Any]) -> None:
        for truth, (answer, best) in zip(truths, answers, strict=True):
            relevant = {tag for tag, relevance in truth.items() if relevance}
            chosen = {tag for tag in answer if truth.get(tag, False) is not None}
            self.labels.update(truth)
            for counter, tags in zip(
                self._counts, (relevant & chosen, relevant, chosen), strict=True
            ):
                counter.update(tags)
            self._places.update([(n, truth[tag]) for n, tag in enumerate(best) if tag in truth])
            self._examples += 1
            self._unknown += list(truth.values()).count(None)
            self._exact += relevant == chosen
            self._example_f1 += example_f1(relevant, chosen)

    def counts(self) -> Counts:
        return self._counts

    @property
    def metrics(self) -> dict[str, float]:
        hits, sizes, examples = self._counts.hits, self._counts.sizes, self._examples
        errors = sizes.total() - 2 * hits.total()
        return {
            "micro_f1": micro_f1(hits, sizes),
            "macro_f1": macro_f1(hits, sizes),
            "example_f1": share(self._example_f1, examples),
            "hamming_loss": share(errors, examples * len(self.labels) - self._unknown),
            "exact_match": share(self._exact, examples),
        } | {f"precision_at_{k}": self._precision_at(k) for k in (1, 3, 5)}

    def _precision_at(self, k: int) -> float:
        hits, unknown = (
            sum(self._places[n, relevance] for n in range(k)) for relevance in (True, None)
        )
        return share(hits, k * self._examples - unknown)
