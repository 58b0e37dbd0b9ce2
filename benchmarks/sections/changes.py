"""Streams that come sorted, and streams that change at a stroke."""

from __future__ import annotations

import collections
import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.data import datasets, raw, streams
from benchmarks.data.raw import Examples
from benchmarks.harness.report import publish, score, table
from benchmarks.harness.scores import share_right
from benchmarks.sections.blend import classic
from benchmarks.sections.real_input import TEXT
from lpc_stream import (
    PairwiseClassifier,
    PairwiseLabelRanker,
    PairwiseMultiLabelClassifier,
    PlackettLuceRanker,
    learners,
    metrics,
)

SORTED = ("pendigits", "letter", "segment", "satimage")
_AROW = learners.AROW("auto")


def _shuffled_and_sorted(model: Any, examples: Examples, metric: Any = None) -> str:
    """On the last fifth. Tags and rankings are sorted by their first label."""
    xs, ys, found = *examples, []
    rows = len(ys) * 4 // 5
    for order in (range(rows), sorted(range(rows), key=lambda n: ys[n][:1] if metric else ys[n])):
        taught = model.clone()
        taught.learn_many([xs[n] for n in order], [ys[n] for n in order])
        answers, tally = list(map(taught.predict_one, xs[rows:])), metric and metric()
        for truth, answer in zip(ys[rows:], answers, strict=True) if tally else ():
            tally.update(truth, answer)
        found.append(tally.get() if tally else share_right(answers, ys[rows:]))
    return ", ".join(map(score, found))


def measure_sorted() -> None:
    models = [PairwiseClassifier(learner) for learner in (None, learners.Blend(), _AROW)]
    rows = [[name, *(_shuffled_and_sorted(m, classic(name)) for m in models)] for name in SORTED]
    publish("sorted tables", table(["accuracy", "default", "`Blend()`", '`AROW("auto")`'], rows))

    tagger = PairwiseMultiLabelClassifier(features=TEXT)
    rows = [
        [
            "the tagger",
            name,
            _shuffled_and_sorted(tagger, raw.text(name).shuffled(), metrics.MicroF1),
        ]
        for name in raw.TAGGED_TEXTS
    ]
    for ranker in (PairwiseLabelRanker, PlackettLuceRanker):
        for name in ("pendigits", "vowel", "authorship"):
            examples = streams.as_examples(*datasets.ranking(name))
            found = _shuffled_and_sorted(ranker(), examples, metrics.KendallTau)
            rows.append([f"`{ranker.__name__}`", name, found])
    publish("sorted others", table(["model", "set", "micro-F1 or Kendall tau"], rows))


def after_swap(new: Callable[[], Any], examples: Examples) -> tuple[float, float]:
    """The recall of two labels that swap halfway, over a new model's.

    First as served, on their examples 50 to 300. Then of a model that has learned 500 of them, or
    else half, with no predictions, on the others.
    """
    xs, ys = examples
    is_tagged, half = isinstance(ys[0], list), len(ys) // 2
    sets = ys if is_tagged else [[y] for y in ys]
    (one, _), (other, _) = collections.Counter(y for own in sets for y in own).most_common(2)
    swapped, recalls = {one: other, other: one}, []
    truths = [[swapped.get(y, y) for y in own] for own in sets]
    targets = truths if is_tagged else [truth[0] for truth in truths]
    theirs = [n for n in range(half, len(ys)) if swapped.keys() & sets[n]]
    stop = theirs[min(500, len(theirs) // 2)]

    def hits(model: Any, n: int) -> list[bool]:
        answer = model.predict_tags_one(xs[n]) if is_tagged else [model.predict_one(xs[n])]
        return [y in answer for y in truths[n] if y in swapped]

    for start in (0, half):
        model, served = new(), []
        model.learn_many(xs[start:half], ys[start:half])
        silent = copy.deepcopy(model)
        for n in range(half, theirs[:300][-1]):
            served += hits(model, n)
            model.learn_one(xs[n], targets[n])
        silent.learn_many(xs[half:stop], targets[half:stop])
        tested = [hit for n in theirs if n >= stop for hit in hits(silent, n)]
        recalls.append([np.mean(served[50:300]), np.mean(tested)])
    return tuple(np.divide(*recalls))


def _far_value(learner: Any) -> float:
    prices = np.random.default_rng(0).choice([4.99, 9.99, 99.99], 3000)
    xs, ys = [{"price": price} for price in prices.tolist()], prices.tolist()
    return share_right(PairwiseClassifier(learner).predict_learn_many(xs, ys), ys)


def _stuck_feed(learner: Any) -> float:
    (X, y), model = datasets.classification("pendigits"), PairwiseClassifier(learner)
    rows = [*range(5000), *[0] * 20_000]
    model.learn_many(X[rows], y[rows])
    return (model.predict_many(X[5000:]) == y[5000:]).mean()


def measure_changes() -> None:
    tables = [*map(classic, SORTED), *map(raw.table, ("adult", "spambase", "optdigits", "nursery"))]
    texts = [raw.text(name) for name in raw.TEXTS if name != "clinc150"]
    tagged = [raw.text(name).shuffled() for name in raw.TAGGED_TEXTS]

    def swaps(sets: list[Examples], estimator: Any, *learner: Any, **settings: Any) -> str:
        found = [after_swap(lambda: estimator(*learner, **settings), each) for each in sets]
        return ", ".join(map(score, np.mean(found, axis=0)))

    rows = [
        [name, measure(None), measure(_AROW)]
        for name, measure in {
            "a swap of labels, 8 tables": lambda own: swaps(tables, PairwiseClassifier, own),
            "6 sets of text": lambda own: swaps(texts, PairwiseClassifier, own, features=TEXT),
            "a real far value": lambda own: score(_far_value(own)),
            "a stuck feed": lambda own: score(_stuck_feed(own)),
        }.items()
    ]
    tags = swaps(tagged, PairwiseMultiLabelClassifier, features=TEXT)
    rows.insert(2, ["3 sets of tagged text", tags, "–"])
    publish("changes", table(["stream", "default", '`AROW("auto")`'], rows))
