"""Counting hits and misses, many at a time. `lpc_stream.metrics` takes 20 times as long."""

from __future__ import annotations

import abc
import collections
import math
import operator
import random
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from lpc_stream.cli.evaluation.two_classes import concordance
from lpc_stream.compiled.structs import Array
from lpc_stream.scores import example_f1, macro_f1, micro_f1, share

_SAMPLE_SIZE, _SCORE_BINS = 2000, 1000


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

    @abc.abstractmethod
    def sums(self) -> Array:
        """Of the main metric. They are quick to find, and can be subtracted."""

    def score_of(self, sums: Array) -> float:
        return float(share(*sums))

    @abc.abstractmethod
    def commonest(self) -> tuple[Any, float]:
        """The commonest answer in hindsight, and the main metric of always giving it."""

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
        self._hits = self._examples = 0

    def add(self, truths: Sequence[Any], answers: Sequence[Any]) -> None:
        self.labels.update(truths)
        self._confusion.update(zip(truths, answers, strict=True))
        self._hits += sum(map(operator.eq, truths, answers))
        self._examples += len(truths)
        for metric in self._distances.values():
            for pair, count in collections.Counter(zip(truths, answers, strict=True)).items():
                metric.update(*pair, count)

    def sums(self) -> Array:
        for metric in self._distances.values():
            return _sums_of(metric)
        return np.array([self._hits, self._examples])

    def commonest(self) -> tuple[Any, float]:
        truths = self.counts().truths
        [(answer, count)] = truths.most_common(1)
        for metric in self._distances.values():
            return answer, _always(answer, metric, truths.items())
        return answer, count / self._examples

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
        accuracy = share(self._hits, self._examples)
        results = {name: metric.get() for name, metric in self._distances.items()}
        return results | {"accuracy": accuracy, "macro_f1": macro_f1(counts.hits, counts.sizes)}


def _sums_of(mean: Any) -> Array:
    return np.array([mean._total, mean._weight])


def _always(answer: Any, metric: Any, truths: Iterable[tuple[Any, int]]) -> float:
    metric = metric.clone()
    for truth, count in truths:
        metric.update(truth, answer, count)
    return metric.get()


class RankingTally(Tally):
    """Means of `lpc_stream.metrics`. It is told a truth's labels, and some truths' usual answer."""

    def __init__(
        self,
        labels_of: Callable[[Any], Iterable[Hashable]],
        usual_answer: Callable[[list[Any]], Any],
        **metrics: Any,
    ) -> None:
        super().__init__()
        self._labels_of, self._usual_answer, self._metrics = labels_of, usual_answer, metrics
        self._main = next(iter(metrics.values()))
        # A reservoir: all the truths while they fit, and then a random sample.
        self._sample: list[Any] = []
        self._examples, self._random = 0, random.Random(0)

    def add(self, truths: Sequence[Any], answers: Sequence[Any]) -> None:
        for truth, answer in zip(truths, answers, strict=True):
            self.labels.update(self._labels_of(truth))
            for metric in self._metrics.values():
                metric.update(truth, answer)
            self._examples += 1
            if self._examples <= _SAMPLE_SIZE:
                self._sample.append(truth)
            elif (place := self._random.randrange(self._examples)) < _SAMPLE_SIZE:
                self._sample[place] = truth

    @property
    def metrics(self) -> dict[str, float]:
        return {name: metric.get() for name, metric in self._metrics.items()}

    def sums(self) -> Array:
        return _sums_of(self._main)

    def commonest(self) -> tuple[Any, float]:
        answer = self._usual_answer(self._sample)
        return answer, _always(answer, self._main, ((truth, 1) for truth in self._sample))


class SortingTally(Tally):
    """An answer is a score from 0 to 1. The C-index is no mean, so its sums are a histogram."""

    def __init__(self, c_index: Any) -> None:
        super().__init__()
        self._c_index, self._places = c_index, {g: n for n, g in enumerate(c_index.order)}
        self._counts = np.zeros((len(self._places), _SCORE_BINS + 1))

    def add(self, truths: Sequence[Any], answers: Sequence[Any]) -> None:
        self.labels.update(truths)
        for grade, score in zip(truths, answers, strict=True):
            if score is not None:
                self._c_index.update(grade, score)
                self._counts[self._places[grade], round(score * _SCORE_BINS)] += 1

    @property
    def metrics(self) -> dict[str, float]:
        return {"c_index": self._c_index.get()}

    def sums(self) -> Array:
        return self._counts.copy()

    def score_of(self, sums: Array) -> float:
        return concordance(sums)

    def commonest(self) -> tuple[Any, float]:
        return None, concordance(self._counts.sum(axis=1, keepdims=True))


def _log_loss(score: float, chance: float) -> float:
    sides = (score, chance), (1 - score, 1 - chance)
    return sum(-weight * math.log(p) for weight, p in sides if weight)


class DuelTally(Tally):
    """A truth is the first's score. Accuracy skips draws, and an even forecast is half a hit.

    A log that names the winner first has no sides to bet on.
    """

    def __init__(self, has_sides: bool) -> None:
        super().__init__()
        self._has_sides, self._duels, self._decided = has_sides, 0, 0
        self._loss = self._hits = self._first_scores = 0.0

    def add(self, truths: Sequence[Any], answers: Sequence[Any]) -> None:
        for score, (duel, chance) in zip(truths, answers, strict=True):
            self.labels.update((duel.first, duel.second))
            self._duels += 1
            self._loss += _log_loss(score, chance)
            self._first_scores += score
            if score != 0.5:
                self._decided += 1
                self._hits += 0.5 if chance == 0.5 else (chance > 0.5) == score

    @property
    def metrics(self) -> dict[str, float]:
        loss, accuracy = share(self._loss, self._duels), share(self._hits, self._decided)
        return {"log_loss": loss, "accuracy": accuracy}

    def sums(self) -> Array:
        return np.array([self._loss, self._duels])

    def commonest(self) -> tuple[Any, float]:
        chance = self._first_scores / self._duels if self._has_sides else 0.5
        return chance, _log_loss(chance, chance)


class TagTally(Tally):
    """A truth is `{tag: bool or None}`. An answer is the chosen tags, and the best few.

    Unknown tags are skipped.
    """

    def __init__(self, tags: Iterable[Hashable] = ()) -> None:
        super().__init__(tags)
        self._counts = Counts.empty()
        self._unknown: collections.Counter[Any] = collections.Counter()
        self._examples = self._exact = self._hits = self._sizes = 0
        self._example_f1 = 0.0
        # How often each place of the ranking had a tag of each relevance.
        self._places: collections.Counter[tuple[int, bool | None]] = collections.Counter()

    def add(self, truths: Sequence[Any], answers: Sequence[Any]) -> None:
        for truth, (answer, best) in zip(truths, answers, strict=True):
            relevant = {tag for tag, relevance in truth.items() if relevance}
            chosen = {tag for tag in answer if truth.get(tag, False) is not None}
            self.labels.update(truth)
            hits = relevant & chosen
            for counter, tags in zip(self._counts, (hits, relevant, chosen), strict=True):
                counter.update(tags)
            self._places.update([(n, truth[tag]) for n, tag in enumerate(best) if tag in truth])
            self._examples += 1
            if None in truth.values():
                self._unknown.update(tag for tag, relevance in truth.items() if relevance is None)
            self._hits += len(hits)
            self._sizes += len(relevant) + len(chosen)
            self._exact += relevant == chosen
            self._example_f1 += example_f1(relevant, chosen)

    def counts(self) -> Counts:
        return self._counts

    def sums(self) -> Array:
        return np.array([2 * self._hits, self._sizes])

    def commonest(self) -> tuple[Any, float]:
        """As many of the commonest tags as score best. The commonest set is often the empty one."""
        truths = self._counts.truths
        tags = sorted(truths, key=lambda tag: (-truths[tag], str(tag)))
        hits = np.cumsum([0, *(truths[tag] for tag in tags)])
        answers = np.cumsum([0, *(self._examples - self._unknown[tag] for tag in tags)])
        scores = 2 * hits / np.maximum(answers + truths.total(), 1)
        return tags[: scores.argmax()], float(scores.max())

    @property
    def metrics(self) -> dict[str, float]:
        hits, sizes, examples = self._counts.hits, self._counts.sizes, self._examples
        errors = sizes.total() - 2 * hits.total()
        return {
            "micro_f1": micro_f1(hits, sizes),
            "macro_f1": macro_f1(hits, sizes),
            "example_f1": share(self._example_f1, examples),
            "hamming_loss": share(errors, examples * len(self.labels) - self._unknown.total()),
            "exact_match": share(self._exact, examples),
        } | {f"precision_at_{k}": self._precision_at(k) for k in (1, 3, 5)}

    def _precision_at(self, k: int) -> float:
        hits, unknown = (
            sum(self._places[n, relevance] for n in range(k)) for relevance in (True, None)
        )
        return share(hits, k * self._examples - unknown)
