"""Label ranking, grades and hierarchies."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from river import linear_model, optim, preprocessing

from benchmarks.data import datasets
from benchmarks.harness.report import publish, score, table
from benchmarks.harness.timing import progressive
from lpc_stream import (
    HierarchicalClassifier,
    MultipartiteRanker,
    OrdinalClassifier,
    PairwiseClassifier,
    PairwiseLabelRanker,
    PlackettLuceRanker,
    metrics,
)


def tau(model: Any, name: str, deleted: float = 0.0) -> float:
    """Against the whole rankings. Labels that a prediction lacks are tied last."""
    X, Y = datasets.ranking(name)
    kept = np.random.default_rng(0).random(Y.shape) >= deleted
    predictions = model.predict_learn_many(
        X, [y[own].tolist() for y, own in zip(Y, kept, strict=True)]
    )
    labels = Y.shape[1]
    predicted = np.full(Y.shape, labels)
    for places, ranking in zip(predicted, predictions, strict=True):
        places[ranking or []] = range(len(ranking or []))
    in_true_order = np.take_along_axis(predicted, Y, axis=1)
    earlier, later = np.triu_indices(labels, 1)
    return np.sign(in_true_order[:, later] - in_true_order[:, earlier]).mean()


def measure_ranking() -> None:
    rows = []
    for name in datasets.RANKING:
        X, Y = datasets.ranking(name)
        others = [tau(PairwiseLabelRanker(aggregation=way), name) for way in ("kemeny", "iterated")]
        pairwise, luce = (
            [tau(ranker(), name, share) for share in (0, 0.6)]
            for ranker in (PairwiseLabelRanker, PlackettLuceRanker)
        )
        shape = f"{len(Y):,} × {X.shape[1]} × {Y.shape[1]}"
        rows.append([name, shape, *map(score, [*pairwise, *luce, *others])])
    header = ["set", "rows × features × labels", "pairwise", "−60%"]
    publish("ranking", table([*header, "Plackett-Luce", "−60%", "Kemeny", "iterated"], rows))


def _judged(metric: Any, truths: Sequence[Any], answers: Sequence[Any]) -> float:
    for truth, answer in zip(truths, answers, strict=True):
        metric.update(truth, answer)
    return metric.get()


def measure_grades() -> None:
    rows = []
    for name in datasets.ORDINAL:
        xs, ys = datasets.ordinal(name)

        def judge(metric: Callable[[], Any], model: Any, xs: Any = xs, ys: Any = ys) -> float:
            return _judged(metric(), ys, progressive(model, xs, ys).predictions)

        graders = [OrdinalClassifier(), OrdinalClassifier(enrich=False), PairwiseClassifier()]
        rankers = [MultipartiteRanker(), MultipartiteRanker(enrich=False)]
        regressions = (
            preprocessing.StandardScaler()
            | linear_model.LinearRegression(optim.SGD(rate), intercept_lr=0.05)
            for rate in (0.001, 0.003, 0.01)
        )
        figures = [judge(metrics.GradeError, model) for model in graders]
        figures += [judge(metrics.CIndex, model) for model in rankers]
        figures.append(max(judge(metrics.CIndex, model) for model in regressions))
        rows.append([name, *map(score, figures)])
    header = ["set", "error in grades", "not enriched", "plain classifier"]
    publish("grades", table([*header, "C-index", "not enriched", "River's regression"], rows))


def measure_hierarchies() -> None:
    rows = []
    for name in ("ImCLEF07A", "clinc150"):
        stream, parents = datasets.hierarchy(name)
        xs, ys = stream.dicts(), stream.y.tolist()
        models = [
            HierarchicalClassifier(parents),
            HierarchicalClassifier(parents, enrich=True),
            PairwiseClassifier(),
        ]
        answers = [model.predict_learn_many(*stream).tolist() for model in models]
        top_down, model = [], HierarchicalClassifier(parents)
        for x, y in zip(xs, ys, strict=True):
            top_down.append([None, *model.predict_path_one(x)][-1])
            model.learn_one(x, y)
        answers.insert(2, top_down)
        rows.append(
            [name, *(score(_judged(metrics.TreeDistance(parents), ys, a)) for a in answers)]
        )
    publish(
        "hierarchies", table(["set", "default", "enriched", "top-down", "plain classifier"], rows)
    )
