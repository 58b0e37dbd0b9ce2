"""Streams whose labels are rare, late or sorted, or whose first rows mislead."""

from __future__ import annotations

from typing import Any

import numpy as np

from benchmarks.data import datasets, raw
from benchmarks.data.datasets import Stream
from benchmarks.data.raw import Examples

SENTINEL = -999_999.0


def as_examples(X: Any, y: Any) -> Examples:
    return Examples(Stream(X, y).dicts(), list(y) if isinstance(y, list) else y.tolist())


def rare_class(shift: float, rows: int = 200_000, seed: int = 0) -> Stream:
    """One row in a thousand is True, and has the first of its ten normal features shifted."""
    random = np.random.default_rng(seed)
    X, y = random.normal(size=(rows, 10)), random.random(rows) < 0.001
    X[y, 0] += shift
    return Stream(X, y)


def late_digit(before: int, digit: int = 3) -> Stream:
    """So many rows of pendigits without one digit, and then the whole set."""
    X, y = datasets.classification("pendigits")
    earlier = np.random.default_rng(0).choice(np.flatnonzero(y != digit), before)
    rows = np.append(earlier, np.arange(len(y)))
    return Stream(X[rows], y[rows])


def late_tag(before: int, after: int = 600) -> Stream:
    """Three tags, each true where a feature is positive. The last is never given at first."""
    X = np.random.default_rng(0).normal(size=(5000 + after, 10))[-before - after :]
    Y = X[:, :3] > 0
    Y[:before, 2] = False
    return Stream(X, Y)


def with_burst(examples: Examples, label: Any) -> Examples:
    """One label's examples, moved to the end."""
    order = np.argsort([y == label for y in examples.ys], kind="stable")
    return Examples([examples.xs[n] for n in order], [examples.ys[n] for n in order])


def with_noise(examples: Examples, columns: int = 12) -> Examples:
    noise = Stream(np.random.default_rng(1).normal(size=(len(examples.ys), columns)), None)
    return examples._replace(xs=[x | n for x, n in zip(examples.xs, noise.dicts(), strict=True)])


def with_gaps(filler: float) -> Stream:
    """Pendigits with a twentieth of its cells filled in."""
    X, y = datasets.classification("pendigits")
    return Stream(np.where(np.random.default_rng(0).random(X.shape) < 0.05, filler, X), y)


def with_start(examples: Examples, first: list[dict[str, Any]]) -> Examples:
    return examples._replace(xs=first + examples.xs[len(first) :])


def random_words(rows: int, vocabulary: int = 1000) -> list[dict[str, float]]:
    drawn = np.random.default_rng(0).integers(vocabulary, size=(rows, 10))
    return [{f"w{word}": 1.0 for word in row} for row in drawn.tolist()]


def coin_flips(rows: int = 20_000, labels: int = 10) -> Examples:
    random = np.random.default_rng(1)
    return Examples(
        random_words(rows), [random.permutation(labels)[:2].tolist() for _ in range(rows)]
    )


def duels_and_newcomer(labels: int = 20, duels: int = 4000) -> Examples:
    """The lower number mostly wins. Then the label −1 meets only 0, and wins 180 of 200."""
    random, ys = np.random.default_rng(0), []
    for _ in range(duels):
        a, b = random.permutation(labels)[:2].tolist()
        ys.append([a, b] if random.random() < 1 / (1 + np.exp(a - b)) else [b, a])
    ys += [[-1, 0] if wins else [0, -1] for wins in random.permutation(200) >= 20]
    return Examples([{"noise": value} for value in random.normal(size=len(ys)).tolist()], ys)


def named_rows(rows: int = 1000, labels: int = 200, columns: int = 4) -> Examples:
    """Columns of names, of which the first goes with the label half of the time."""
    random = np.random.default_rng(0)
    y, names = random.integers(labels, size=rows), random.integers(5000, size=(rows, columns))
    names[:, 0] = np.where(random.random(rows) < 0.5, y, names[:, 0])
    xs = [{f"c{c}": f"name{n}" for c, n in enumerate(row)} for row in names.tolist()]
    return Examples(xs, y.tolist())


def banking_test() -> Examples:
    return raw.text_in_order("banking77-test")


def simulated_duels(ratings: Any, count: int, seed: int) -> list[tuple[int, int, float]]:
    """Random pairs, and the first one's score by the Bradley-Terry model."""
    random = np.random.default_rng([seed, 1])
    first = random.integers(len(ratings), size=count)
    second = (first + random.integers(1, len(ratings), size=count)) % len(ratings)
    scores = random.logistic(size=count) < ratings[first] - ratings[second]
    return list(zip(first.tolist(), second.tolist(), (1.0 * scores).tolist(), strict=True))
