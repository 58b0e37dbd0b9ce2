"""Records as they come: nested events, undeclared text, ids, and text beside other columns."""

from __future__ import annotations

import datetime
import gzip
import json
import pickle
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import vowpalwabbit
from river import linear_model, optim
from sklearn.metrics import log_loss, roc_auc_score

from benchmarks.data import datasets, raw, streams
from benchmarks.data.raw import Examples
from benchmarks.harness.report import figure, publish, score, table
from benchmarks.harness.scores import share_right
from benchmarks.harness.timing import Run, race, timed
from lpc_stream import Features, PairwiseClassifier, learners

DELAY, _FIRST_SCORED = 600, 100
# A model as two functions of a row's index: its probability of True, and learning it.
Model = tuple[Callable[[int], float], Callable[[int], Any]]


def flights() -> Examples:
    with gzip.open(datasets.FOLDER / "events/flights.jsonl.gz") as file:
        xs = list(map(json.loads, file))
    return Examples(xs, [x.pop("late") for x in xs])


def _by_hand(xs: list[dict[str, Any]]) -> list[dict[str, float]]:
    """Standardised numbers, and one-hot categories, hour and weekday. The id is left out."""
    frame = pd.json_normalize(xs)
    numbers = frame.select_dtypes("number")
    rows = ((numbers - numbers.mean()) / numbers.std()).fillna(0).to_dict("records")
    for row, x in zip(rows, xs, strict=True):
        at, flight = datetime.datetime.fromisoformat(x["departs"]), x["flight"]
        names = {key: flight[key] for key in ("carrier", "number", "tail")}
        names |= dict(zip(("from", "to"), flight["airports"], strict=True))
        names |= {
            "hour": at.hour,
            "weekday": at.weekday(),
            "model": (x["plane"] or {}).get("model"),
        }
        row |= {f"{key}={value}".replace(" ", "_"): 1.0 for key, value in names.items()}
    return rows


def _ours(xs: list[Any], ys: list[Any], positive: Any = True, learner: Any = None) -> Model:
    model = PairwiseClassifier(learner)
    return (
        lambda n: model.predict_proba_one(xs[n]).get(positive, 0.0),
        lambda n: model.learn_one(xs[n], ys[n]),
    )


def _river(rows: list[Any], ys: list[Any], rate: float) -> Model:
    model = linear_model.LogisticRegression(optim.AdaGrad(rate))
    return lambda n: model.predict_proba_one(rows[n])[True], lambda n: model.learn_one(
        rows[n], ys[n]
    )


def _vowpal(queries: list[str], examples: list[str], rate: float) -> Model:
    settings = f"--loss_function logistic --link logistic --learning_rate {rate} --quiet"
    workspace = vowpalwabbit.Workspace(settings)
    return lambda n: workspace.predict(queries[n]), lambda n: workspace.learn(examples[n])


def _run(model: Model, rows: int, delay: int = 0) -> Run:
    predict, learn = model

    def job() -> list[float]:
        chances = []
        for n in range(rows):
            chances.append(predict(n))
            if n >= delay:
                learn(n - delay)
        return chances

    return timed(job)


def _scores(run: Run, truths: list[bool], delay: int = 0) -> tuple[float, float]:
    chances, ys = (each[delay + _FIRST_SCORED :] for each in (run.predictions, truths))
    return roc_auc_score(ys, chances), log_loss(ys, np.clip(chances, 1e-6, 1 - 1e-6))


def measure_flights() -> None:
    xs, ys = flights()
    rows, count = _by_hand(xs), len(ys)
    queries = ["| " + " ".join(f"{name}:{v:.5g}" for name, v in row.items() if v) for row in rows]
    examples = [f"{2 * y - 1} {query}" for query, y in zip(queries, ys, strict=True)]
    tried = {
        "default, on the records": [lambda: _ours(xs, ys)],
        "River's logistic regression": [lambda r=r: _river(rows, ys, r) for r in (0.03, 0.1, 0.3)],
        "VW": [lambda r=r: _vowpal(queries, examples, r) for r in (0.1, 0.5, 2, 8)],
    }
    best = {
        name: min(each, key=lambda new: _scores(_run(new(), count), ys)[1])
        for name, each in tried.items()
    }
    runs = race({name: lambda new=new: _run(new(), count) for name, new in best.items()}, 3)
    lines = []
    for name, run in runs.items():
        late = _scores(_run(best[name](), count, DELAY), ys, DELAY)
        lines.append([name, *map(score, _scores(run, ys) + late), figure(run.microseconds)])
    header = ["model", "AUC", "log loss", "AUC, late", "log loss, late", "µs"]
    publish("flights", table(header, lines))


def _accuracy(xs: list[Any], ys: list[Any], features: Features | None = None) -> float:
    return share_right(PairwiseClassifier(features=features).predict_learn_many(xs, ys), ys)


def measure_mixed() -> None:
    random, (xs, ys) = np.random.default_rng(0), raw.table("churn")
    truths = [y == ys[0] for y in ys]

    def auc(rows: list[Any], learner: Any = None) -> float:
        return _scores(_run(_ours(rows, ys, ys[0], learner), len(ys)), truths)[0]

    noted = [x | note for x, note in zip(xs, raw.text("clinc150").xs, strict=False)]
    nested = [
        {"id": f"e{n}", "user": {"id": f"u{random.integers(500)}"}, "plan": x}
        for n, x in enumerate(xs)
    ]
    declared, undeclared = (
        np.mean([_accuracy(*raw.text(name), features) for name in raw.TEXTS])
        for features in (Features(text=["text"]), None)
    )
    texts, topics = raw.text("stackoverflow")
    idle = [x | dict(enumerate(random.normal(size=5).tolist())) for x in texts]
    rows = [
        ["7 sets of text, not declared: accuracy", undeclared, declared],
        ["churn, nested, with two idle ids: AUC", auc(nested), auc(xs)],
        ["churn, with an idle note: AUC", auc(noted), auc(xs)],
        ["the same with `Blend()`", auc(noted, learners.Blend()), auc(xs, learners.Blend())],
        [
            "stackoverflow, with 5 idle numbers: accuracy",
            _accuracy(idle, topics),
            _accuracy(texts, topics),
        ],
    ]
    lines = [[name, *map(score, each)] for name, *each in rows]
    publish("mixed", table(["stream", "as it comes", "the plain stream"], lines))

    vectors = np.load(datasets.FOLDER / "text/banking77-minilm.npz")
    parts = {"train": raw.text_in_order("banking77"), "test": streams.banking_test()}
    lines = []
    for keys in ["text"], ["vector"], ["text", "vector"]:
        train, test = (
            Examples(
                [
                    {key: (x | {"vector": vector})[key] for key in keys}
                    for x, vector in zip(part.xs, vectors[name].astype(np.float32), strict=True)
                ],
                part.ys,
            )
            for name, part in parts.items()
        )
        (model := PairwiseClassifier()).learn_many(*train.shuffled())
        right = share_right(model.predict_many(test.xs), test.ys)
        lines.append([" and ".join(keys), score(right), figure(len(pickle.dumps(model)) / 1e6)])
    publish("text and embedding", table(["input", "test accuracy", "stored, MB"], lines))
