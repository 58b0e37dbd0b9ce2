"""What must not matter about columns: how they are written, idle ones, and those that come late."""

from __future__ import annotations

import functools
import itertools
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from benchmarks.data import columns, datasets, disturbances, raw, streams
from benchmarks.data.raw import Examples
from benchmarks.harness.report import publish, score, table
from benchmarks.harness.scores import class_chances, log_loss, share_right
from benchmarks.sections.blend import CLASSIC, classic
from lpc_stream import (
    Features,
    OrdinalClassifier,
    PairwiseClassifier,
    PairwiseLabelRanker,
    PairwiseMultiLabelClassifier,
)

_ROWS, _FIRST_ROWS = 10_000, 300
Rows = Iterator[list[str]]


def _tag_chances(model: Any, x: Any, y: Any) -> list[float]:
    return [chances[tag in y] for tag, chances in model.predict_proba_one(x).items()]


def _pair_chances(model: Any, x: Any, y: Any) -> list[float]:
    chances = model.preferences_one(x, y)
    return [chances.get(pair, 0.5) for pair in itertools.combinations(y, 2)]


def _tags(name: str) -> Examples:
    xs, rows = streams.as_examples(*datasets.tagging(name))
    return Examples(xs, [np.flatnonzero(row).tolist() for row in rows])


def _duels(name: str) -> Examples:
    ys = [raw.as_ranking(*duel) for duel in raw.duels(name) if duel[2] != 0.5]
    return Examples([{}] * len(ys), ys).shuffled()


_KINDS: dict[str, tuple[Any, Any, Callable[[str], Examples], Any]] = {
    "classes": (PairwiseClassifier, ("adult", "phoneme", "churn"), raw.table, class_chances),
    "tags": (PairwiseMultiLabelClassifier, ("yeast", "enron"), _tags, _tag_chances),
    "rankings": (
        PairwiseLabelRanker,
        ("calhousing", "pendigits"),
        lambda name: streams.as_examples(*datasets.ranking(name)),
        _pair_chances,
    ),
    "duels": (PairwiseLabelRanker, raw.DUELS, _duels, _pair_chances),
}


def idle_rises(kind: str, name: str) -> dict[str, float]:
    """By how much each idle column raises one set's log loss."""
    new, _, read, ask = _KINDS[kind]
    examples = Examples(*(part[:_ROWS] for part in read(name)))
    changed = {clock: columns.with_clock(examples, clock) for clock in columns.CLOCKS}
    changed["three columns of noise"] = columns.with_noise(examples)
    plain = log_loss(new(), examples, ask)
    return {row: log_loss(new(), each, ask) / plain - 1 for row, each in changed.items()}


def measure_idle_columns() -> None:
    found = {kind: [idle_rises(kind, name) for name in _KINDS[kind][1]] for kind in _KINDS}
    rows = [
        [row, *(f"{max(each[row] for each in sets):z.1%}" for sets in found.values())]
        for row in found["classes"][0]
    ]
    publish("idle columns", table(["rise in log loss on the worst set", *_KINDS], rows))


def late_installs(clock: str | None) -> float:
    """The log loss of the clicks after the first day, each served as it comes."""
    examples, came, known = columns.installs()
    served = columns.serve(PairwiseClassifier(), examples, came, known, clock)
    chances = np.where(examples.ys, served, 1 - served)[len(served) // 4 :]
    return -np.log(np.maximum(chances, 1e-15)).mean()


def _accuracy(model: Any, examples: Examples) -> float:
    return share_right(model.predict_learn_many(*examples), examples.ys)


def _test_accuracy(model: Any, training: Examples, test: Examples) -> float:
    model.learn_many(*training)
    return share_right(model.predict_many(test.xs), test.ys)


def text_rows() -> Rows:
    tickets, titles = raw.text("banking77"), raw.text("stackoverflow")
    (key,) = tickets.xs[0]
    repeated, test = Examples(*disturbances.repeated(*tickets)), streams.banking_test()
    queries = Examples([{key: " ".join(x[key].split()[:2])} for x in titles.xs], titles.ys)
    measures = {
        "banking77, each row four times": lambda model: _test_accuracy(model, repeated, test),
        "stackoverflow's first two words": lambda model: _accuracy(model, queries),
        "log lines, 70% of them fixed": lambda model: _accuracy(model, columns.log_lines()),
        "97% of them fixed": lambda model: _accuracy(model, columns.log_lines(20_000, 0.97)),
    }
    for name, measure in measures.items():
        models = PairwiseClassifier(), PairwiseClassifier(features=Features(text=[key, "line"]))
        yield [f"accuracy: {name}", *(score(measure(model)) for model in models), "declared text"]


def id_rows() -> Rows:
    declared = Features(categorical=["site", "user", "film"])
    sets = {
        "clicks on 1,000 numbered sites": (PairwiseClassifier, columns.clicks()),
        "on 5,000, a few of them large": (PairwiseClassifier, columns.clicks(sites=5000, skew=1)),
        "on 60": (PairwiseClassifier, columns.clicks(sites=60)),
        "stars by numbered users and films": (OrdinalClassifier, columns.ratings()),
    }
    for name, (new, examples) in sets.items():
        losses = (score(log_loss(model, examples)) for model in (new(), new(features=declared)))
        yield [f"log loss: {name}", *losses, "declared categories"]


def widening_rows(width: int = 384) -> Rows:
    model, test = PairwiseClassifier(), columns.widening(2000, width, 3)
    before = _test_accuracy(model, columns.widening(50_000, 0, 1), test)
    for rows, name in ((300, "300 rows bring an embedding"), (5000, "5,000 more")):
        after = _test_accuracy(model, columns.widening(rows, width, rows), test)
        yield [f"accuracy: {name}", score(after), score(before), "before they came"]


def clock_rows() -> Rows:
    plain = f"{late_installs(None):.4f}"
    for clock in columns.CLOCKS:
        yield [
            f"log loss: late installs, with {clock}",
            f"{late_installs(clock):.4f}",
            plain,
            "none",
        ]


def measure_columns() -> None:
    rows = [*widening_rows(), *text_rows(), *id_rows(), *clock_rows()]
    publish("columns", table(["stream", "default", "reference", "which is"], rows))


def _seconds_a_row(model: Any, xs: list[Any], ys: list[Any]) -> float:
    start = time.perf_counter()
    for x, y in zip(xs, ys, strict=True):
        model.predict_one(x)
        model.learn_one(x, y)
    return (time.perf_counter() - start) / len(ys)


def first_rows_ratio(examples: Examples, rounds: int = 5) -> float:
    (xs, ys), times = examples, []
    for _ in range(rounds):
        timed = functools.partial(_seconds_a_row, PairwiseClassifier())
        times.append([timed(xs[s], ys[s]) for s in (slice(_FIRST_ROWS), slice(_FIRST_ROWS, _ROWS))])
    first, later = np.min(times, axis=0)
    return first / later


def measure_first_rows() -> None:
    sets = {name: raw.table(name) for name in raw.table_names()} | {n: classic(n) for n in CLASSIC}
    ratios = {name: first_rows_ratio(examples) for name, examples in sets.items()}
    worst = max(ratios, key=ratios.__getitem__)
    row = [f"{statistics.geometric_mean(ratios.values()):.1f}×", f"{ratios[worst]:.1f}× {worst}"]
    publish("first rows", table(["geometric mean", "the worst"], [row]))
