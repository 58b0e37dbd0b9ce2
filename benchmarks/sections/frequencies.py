"""Log loss, and whether the probabilities of rare classes and tags add up to their counts."""

from __future__ import annotations

import collections
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from benchmarks.data import raw, streams
from benchmarks.data.raw import Examples
from benchmarks.harness.report import peer_scores, publish, publish_rows, score, table
from benchmarks.peers import strongest
from benchmarks.peers.vowpal import SETTINGS, tuned_vowpal
from benchmarks.sections.real_input import TEXT
from lpc_stream import PairwiseClassifier, PairwiseMultiLabelClassifier, learners

_FIRST_SCORED = 100
_COUNTS = (3, 10, 30, 100)


def _judged(model: Any, examples: Examples) -> tuple[float, float, float]:
    """Of the rarer of two classes: its rate, its mean probability over that, and the log loss."""
    rare, chances = min(sorted(set(examples.ys)), key=examples.ys.count), []
    for x, y in zip(*examples, strict=True):
        chances.append(model.predict_proba_one(x).get(rare, 0))
        model.learn_one(x, y)
    chance, truth = np.array(chances), np.array(examples.ys) == rare
    known = slice(np.flatnonzero(truth)[_FIRST_SCORED], None)
    return truth.mean(), chance[known].mean() / truth[known].mean(), _log_loss(truth, chance)


def _log_loss(truth: Any, chance: Any) -> float:
    return -np.log(np.maximum(np.where(truth, chance, 1 - chance), 1e-15))[_FIRST_SCORED:].mean()


def _binary_tables() -> dict[str, Examples]:
    tables = {name: raw.table(name) for name in raw.table_names()}
    return {name: examples for name, examples in tables.items() if len(set(examples.ys)) == 2}


def _peers_losses(examples: Examples) -> list[str]:
    vowpal, truth = tuned_vowpal(examples)[0], np.array(examples.ys) == min(examples.ys)
    logistic = (setting for setting in SETTINGS if "logistic" in setting)
    losses = [min(_log_loss(truth, vowpal.raw_scores()[:, 0]) for vowpal.setting in logistic)]
    losses.append(_judged(strongest.FORESTS["AMF"](), strongest.as_numbers(examples))[2])
    losses.append(_log_loss(truth, strongest.retrained_chances(examples)[:, 0]))
    return list(map(score, losses))


def measure_log_loss() -> None:
    rows = {}
    for name, examples in _binary_tables().items():
        ours = (_judged(PairwiseClassifier(own), examples)[2] for own in (None, learners.Blend()))
        theirs = peer_scores("log loss", [name], slice(3, 6), partial(_peers_losses, examples))
        rows[name] = [*ours, *map(float, theirs)]
    means = list(map(score, np.mean([*rows.values()], axis=0)))
    shown = [*([name, *map(score, row)] for name, row in rows.items()), ["mean", *means]]
    header = ["set", "default", "`Blend()`", "VW", "River's AMF", "LightGBM"]
    publish("log loss", table(header, shown))
    means[3] += ", AMF"
    publish_rows("headline", f"log loss on the {len(rows)} with two classes", [[*means, "", ""]])


def _logistic(offset: float) -> Examples:
    random = np.random.default_rng(0)
    X = random.normal(size=(int(250 / special.expit(offset)), 8))
    return streams.as_examples(
        X, random.random(len(X)) < special.expit(0.6 * X[:, :3].sum(1) + offset)
    )


def _row(name: str, examples: Examples) -> list[Any]:
    features = TEXT if "text" in examples.xs[0] else None
    models = (PairwiseClassifier(own, features=features) for own in (None, learners.AROW("auto")))
    (rate, ours, _), (_, arow, _) = (_judged(model, examples) for model in models)
    return [name, rate, ours, arow]


def _tag_row(name: str) -> list[str]:
    (xs, ys), model = raw.text(name), PairwiseMultiLabelClassifier(features=TEXT)
    model.learn_many(xs[: (first := len(ys) // 4)], ys[:first])
    counts, sums = collections.Counter(tag for y in ys[:first] for tag in y), np.zeros((2, 5))
    for x, y in zip(xs[first:], ys[first:], strict=True):
        groups = np.digitize([counts[tag] for tag in model.labels], _COUNTS)
        sums[0] += np.bincount(groups, model.predict_proba_many([x])[0], 5)
        sums[1] += np.bincount(groups, [tag in y for tag in model.labels], 5)
        model.learn_one(x, y)
        counts.update(y)
    return [name, *(f"{chance:,.0f} for {count:,.0f}" for chance, count in sums.T)]


def measure_frequencies() -> None:
    rows = [_row(name, raw.table(name)) for name in ("mammography", "coil2000", "sick", "adult")]
    rows += [_row("logistic data", _logistic(offset)) for offset in (-7.5, -5.2, -3.6)]
    for name in ("stackoverflow", "banking77"):
        xs, ys = raw.text(name)
        rows.append(_row(f"one class of {name}", Examples(xs, [y == ys[0] for y in ys])))
    rows.sort(key=lambda row: row[1])
    shown = [[name, f"{rate:.1%}", *map(score, rest)] for name, rate, *rest in rows]
    header = ["set", "rate", "default", '`AROW("auto")`']
    publish("class frequencies", table(header, shown))

    header = ["examples of the tag so far", "1–2", "3–9", "10–29", "30–99", "100 or more"]
    publish("tag frequencies", table(header, list(map(_tag_row, raw.TAGGED_TEXTS))))
