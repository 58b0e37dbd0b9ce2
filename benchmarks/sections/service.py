"""A wanted precision."""

from __future__ import annotations

import gzip
import json
from typing import Any

import numpy as np

from benchmarks.data import raw
from benchmarks.data.datasets import FOLDER
from benchmarks.data.raw import Examples
from benchmarks.harness.report import publish, score, table
from benchmarks.sections.real_input import TEXT
from lpc_stream import (
    PairwiseClassifier,
    PairwiseMultiLabelClassifier,
)

_OFTEN = 50


def _with_strays() -> Examples:
    """clinc150, with its queries that fit no class as one more."""
    parts = json.loads(gzip.decompress((FOLDER / "text/clinc150.json.gz").read_bytes()))
    rows = [row for name in ("train", "oos_train", "oos_val", "oos_test") for row in parts[name]]
    return Examples([{"text": text} for text, _ in rows], [y for _, y in rows]).shuffled()


def _with_drift(examples: Examples) -> Examples:
    """From the middle on, a fifth of the classes pass their examples on to each other."""
    moved = sorted(set(examples.ys))[::5]
    new, half = dict(zip(moved, [*moved[1:], moved[0]], strict=True)), len(examples.ys) // 2
    return examples._replace(ys=examples.ys[:half] + [new.get(y, y) for y in examples.ys[half:]])


def _measure_classes() -> None:
    names = ("banking77", "clinc150", "stackoverflow", "thucnews", "sst2", "trec")
    sets = {name: raw.text(name) for name in names}
    sets["clinc150, with queries out of scope"] = _with_strays()
    sets["banking77, with drift"] = _with_drift(raw.text("banking77"))
    rows = []
    for name, (xs, ys) in sets.items():
        later = slice(len(ys) // 2, None)
        models = (PairwiseClassifier(precision=each, features=TEXT) for each in (None, 0.98))
        plain, answers = (model.predict_learn_many(xs, ys)[later] for model in models)
        truth, is_given = np.array(ys)[later], np.not_equal(answers, None)
        shares = plain == truth, is_given, (answers == truth)[is_given]
        rows.append([name, *(score(np.mean(each)) for each in shares)])
    publish("precision", table(["set", "accuracy without it", "answered", "right"], rows))


def _best_recall(model: Any, xs: list[Any], ys: list[Any], precision: float) -> float:
    """Of any one cut on the probabilities, chosen with hindsight, that has this precision."""
    scored = []
    for x, y in zip(xs, ys, strict=True):
        chances, tags = model.predict_proba_many([x])[0], model.labels
        scored += [(chances[at], tags[at] in y) for at in np.flatnonzero(chances > 0.1)]
        model.learn_one(x, y)
    hits = np.cumsum([is_right for _, is_right in sorted(scored, reverse=True)])
    return hits[hits >= precision * np.arange(1, len(hits) + 1)].max(initial=0) / sum(map(len, ys))


def _measure_tags() -> None:
    rows = []
    for name in raw.TAGGED_TEXTS:
        (xs, ys), model = raw.text(name), PairwiseMultiLabelClassifier(precision=0.9, features=TEXT)
        chosen = model.predict_learn_many(xs, ys)
        truth = np.array([[tag in y for tag in model.labels] for y in ys])
        counts, hits = chosen.sum(axis=0), (chosen & truth).sum(axis=0)
        often = counts >= _OFTEN
        each = hits[often] / counts[often]
        others = hits[~often].sum() / max(counts[~often].sum(), 1)
        precision = hits.sum() / counts.sum()
        best = _best_recall(model.clone(), xs, ys, precision)
        scores = each.min(), each.max(), others, precision, hits.sum() / truth.sum(), best
        rows.append([name, often.sum(), *map(score, scores)])
    header = ["set", "such tags", "lowest", "highest", "the others together", "all", "recall"]
    header.append("of the best fixed cut")
    publish("tag precision", table(header, rows))


def measure_service() -> None:
    _measure_classes()
    _measure_tags()
