"""Labels in awkward orders, and first rows that mislead, beside River."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from river import compose, feature_extraction, linear_model, multioutput, optim, preprocessing

from benchmarks.data import datasets, raw, streams
from benchmarks.data.raw import Examples
from benchmarks.harness import report
from benchmarks.harness.scores import share_right
from benchmarks.harness.timing import progressive
from benchmarks.sections.real_input import TEXT
from lpc_stream import (
    PairwiseClassifier,
    PairwiseLabelRanker,
    PairwiseMultiLabelClassifier,
    PlackettLuceRanker,
)

# Given "table", "text", "mixed" or "tags", a new model.
Models = Callable[[str], Any]
BURST = "card_arrival"


def ours(kind: str, learner: Any = None) -> Any:
    if kind == "tags":
        return PairwiseMultiLabelClassifier(learner)
    return PairwiseClassifier(learner, features=None if kind == "table" else TEXT)


def river(kind: str) -> Any:
    scaler, words = preprocessing.StandardScaler(), feature_extraction.TFIDF(on="text")
    if kind == "tags":
        logistic = linear_model.LogisticRegression(optim.SGD(0.1))
        return scaler | multioutput.PerOutputClassifier(logistic)
    if kind == "table":
        return scaler | linear_model.SoftmaxRegression(optim.SGD(0.1))
    inputs = words + (compose.Discard("text") | scaler) if kind == "mixed" else words
    return inputs | linear_model.SoftmaxRegression(optim.SGD(0.1 if kind == "mixed" else 1))


def _answers(model: Any, examples: Examples) -> Any:
    return np.array(progressive(model, *examples).predictions, object)


def _tag_chosen(model: Any, X: Any, Y: Any, tag: int, given_from: int = 0) -> Any:
    ys = [dict(enumerate(y)) for y in Y.tolist()]
    ys[:given_from] = [{t: v for t, v in y.items() if t != tag} for y in ys[:given_from]]
    answers = progressive(model, streams.as_examples(X, ys).xs, ys).predictions
    return np.array([bool(answer.get(tag)) for answer in answers])


def _recall_and_precision(chosen: Any, truth: Any) -> list[float]:
    chosen, truth = chosen[len(truth) // 2 :], truth[len(truth) // 2 :]
    return [chosen[truth].mean(), (chosen & truth).sum() / max(chosen.sum(), 1)]


def rare_class(models: Models, shift: float) -> list[float]:
    X, y = streams.rare_class(shift)
    return _recall_and_precision(_answers(models("table"), streams.as_examples(X, y)) == 1, y)


def rare_tag(models: Models) -> list[float]:
    X, y = streams.rare_class(5)
    return _recall_and_precision(_tag_chosen(models("tags"), X, y[:, None], 0), y)


def late_class(models: Models, before: int) -> list[float]:
    X, y = streams.late_digit(before)
    found = _answers(models("table"), streams.as_examples(X, y))[y == 3] == 3
    return [found[:20].mean(), found[20:100].mean()]


def late_tag(models: Models, before: int) -> list[float]:
    X, Y = streams.late_tag(before)
    return [_tag_chosen(models("tags"), X, Y, 2, before)[-400:][Y[-400:, 2]].mean()]


def _tested(model: Any, training: Examples, test: Examples) -> float:
    for x, y in zip(*training, strict=True):
        model.learn_one(x, y)
    return share_right([model.predict_one(x) for x in test.xs], test.ys)


def banking(models: Models, training: Examples) -> list[float]:
    return [_tested(models("text"), training, streams.banking_test())]


def burst(models: Models, label: str = BURST) -> list[float]:
    xs, ys = streams.with_burst(raw.text("banking77"), label)
    test, model, start = streams.banking_test(), models("text"), ys.index(label)
    others = Examples(*(part[: -test.ys.count(label)] for part in streams.with_burst(test, label)))
    parts = slice(start), slice(start, None)
    return [_tested(model, Examples(xs[part], ys[part]), others) for part in parts]


def beside_noise(models: Models) -> list[float]:
    parts = raw.text("banking77"), streams.banking_test()
    return [_tested(models("mixed"), *map(streams.with_noise, parts))]


def gaps(models: Models, filler: float) -> list[float]:
    xs, ys = streams.as_examples(*streams.with_gaps(filler))
    # River has no other way to say that a value is unknown.
    xs = [{k: v for k, v in x.items() if v == v} for x in xs] if models is river else xs
    return [share_right(_answers(models("table"), Examples(xs, ys)), ys)]


def after_start(models: Models, kind: str, examples: Examples, first: Any) -> list[float]:
    """Accuracy over the second half: as the stream is, and with other first rows."""
    half = len(examples.ys) // 2
    both = examples, streams.with_start(examples, first)
    return [share_right(_answers(models(kind), e)[half:], e.ys[half:]) for e in both]


def coin_flips() -> list[float]:
    model, losses = PlackettLuceRanker(), []
    for x, y in zip(*streams.coin_flips(), strict=True):
        if len(model.labels) == 10:
            losses.append(-math.log(model.ranking_proba_one(x, y)))
        model.learn_one(x, y)
    return [np.mean(losses)]


def newcomer(learner: Any = None) -> int:
    model = PairwiseLabelRanker(learner)
    model.learn_many(*streams.duels_and_newcomer())
    return 1 + model.predict_one({"noise": 0.0}).index(-1)


def cases() -> dict[str, Callable[[Models], list[float]]]:
    tickets, factors = raw.text("banking77"), raw.table("mfeat-factors")
    digits = streams.as_examples(*datasets.classification("pendigits"))
    empty, words = [{"text": ""}] * 256, streams.random_words(256)
    few = [dict(list(x.items())[:3]) for x in factors.xs[:256]]
    return {
        "1:1000, 5 deviations apart: recall, precision": lambda m: rare_class(m, 5),
        "8 deviations apart": lambda m: rare_class(m, 8),
        "5 deviations apart, as a tag": rare_tag,
        "a late digit: recall on its examples 1–20, 21–100": lambda m: late_class(m, 100_000),
        "the same digit from the start": lambda m: late_class(m, 0),
        "a late tag: recall 200 to 600 rows later": lambda m: late_tag(m, 5000),
        "the same tag from the start": lambda m: late_tag(m, 0),
        "banking77, shuffled: test accuracy": lambda m: banking(m, tickets),
        "sorted by class": lambda m: banking(m, raw.text_in_order("banking77")),
        "on the other classes, before and after a new one's burst": burst,
        "beside 12 columns of noise": beside_noise,
        "pendigits with 5% of cells unknown: accuracy": lambda m: gaps(m, math.nan),
        "the same cells at −999999": lambda m: gaps(m, streams.SENTINEL),
        "banking77 as it is, and after empty texts": (
            lambda m: after_start(m, "text", tickets, empty)
        ),
        "pendigits as it is, and after words": lambda m: after_start(m, "table", digits, words),
        "mfeat-factors as it is, and after 3 of its 216 columns": (
            lambda m: after_start(m, "table", factors, few)
        ),
    }


def _calibration(passes: int) -> list[str]:
    """On letter's last 4,000 rows, after so many passes over the others."""
    (X, y), model = datasets.classification("letter"), PairwiseClassifier()
    for _ in range(passes):
        model.learn_many(X[:-4000], y[:-4000])
    return _judged(model.predict_proba_many(X[-4000:]), np.array(model.labels), y[-4000:])


def _judged(chances: Any, labels: Any, y: Any) -> list[str]:
    right, sureness = labels[chances.argmax(axis=1)] == y, chances.max(axis=1)
    bins = np.minimum(sureness * 10, 9).astype(int)
    error = np.abs(np.bincount(bins, right - sureness)).sum() / len(y)
    return [report.score(each) for each in (right.mean(), sureness.mean(), error)]


def _first_rows(rows: int = 7000) -> list[str]:
    xs, ys = streams.as_examples(*(part[:rows] for part in datasets.classification("letter")))
    model, chances = PairwiseClassifier(), np.zeros((rows, 26))
    for row, x, y in zip(chances, xs, ys, strict=True):
        answer = model.predict_proba_one(x)
        row[list(answer)] = list(answer.values())
        model.learn_one(x, y)
    return _judged(chances, np.arange(26), np.array(ys))


def measure_order() -> None:
    def cell(case: Callable[[Models], list[float]], models: Models) -> str:
        return ", ".join(map(report.score, case(models)))

    kept = {row[0]: row[2] for row in report.published("order") if not report.RERUNS_PEERS}
    rows = [
        [name, cell(case, ours), kept.get(name) or cell(case, river)]
        for name, case in cases().items()
    ]
    rows.append(["`PlackettLuceRanker` on coin flips: log loss", report.score(*coin_flips()), "–"])
    rows.append(["a newcomer that beats only the best of 20: its place", newcomer(), "–"])
    report.publish("order", report.table(["stream", "default", "River"], rows))


def measure_passes() -> None:
    passes = [[f"test rows, after {n} of 5 passes", *_calibration(n)] for n in (1, 2, 5)]
    header = ["letter", "accuracy", "mean confidence", "calibration error"]
    report.publish(
        "passes", report.table(header, [["the first 7,000 rows", *_first_rows()], *passes])
    )
