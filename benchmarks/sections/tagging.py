"""The tagger's accuracy and speed, beside River and Vowpal Wabbit."""

from __future__ import annotations

import functools
from typing import Any
from unittest import mock

import numpy as np
from river import linear_model, multioutput, optim, preprocessing

from benchmarks.data import datasets
from benchmarks.data.datasets import Stream
from benchmarks.data.raw import Examples
from benchmarks.harness.report import figure, peer_scores, publish, ratio, score, table
from benchmarks.harness.scores import as_matrix, by_cardinality, hamming, macro_f1, micro_f1
from benchmarks.harness.timing import progressive, race
from benchmarks.peers.vowpal import Vowpal
from lpc_stream import PairwiseMultiLabelClassifier, learners
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import struct
from lpc_stream.estimators.tagger.task import TagTask

TIMED = ("yeast", "enron", "bibtex", "delicious")
# River takes minutes on the others, and so do all pairs on the one with most tags.
SMALL = ("yeast", "emotions", "enron", "medical")
RIVER_EXAMPLES = 100
VOWPAL_SETTINGS = [
    f"--loss_function {loss} --learning_rate {rate}"
    for loss in ("squared", "logistic", "hinge")
    for rate in (0.5, 2)
]
_ROOM_FOR_PAIRS = 16 << 30


def ours(X: Any, Y: Any, *learner: Any, **settings: Any) -> Any:
    return PairwiseMultiLabelClassifier(*learner, **settings).predict_learn_many(X, Y)


@struct
class _WithoutReranker(TagTask):
    @method
    def reranks(self, learner: Any) -> bool:
        return False


def _first_stage(X: Any, Y: Any) -> Any:
    with mock.patch("lpc_stream.estimators.tagger.TagTask", _WithoutReranker):
        return ours(X, Y)


def vowpal_tagger(stream: Stream, scale: bool = True) -> Vowpal:
    targets = [",".join(map(str, np.flatnonzero(y))) for y in stream.y]
    return Vowpal.of(stream, targets, "--multilabel_oaa", stream.y.shape[1], scale)


def _vowpals(name: str) -> list[Vowpal]:
    stream = datasets.tagging(name)
    return [vowpal_tagger(stream, scale) for scale in (True, False)[: 1 + stream.is_sparse]]


@functools.cache
def tuned_vowpal(name: str) -> tuple[Vowpal, float]:
    """With its best micro-F1."""
    Y = datasets.tagging(name).y
    tuned = (
        (vowpal, vowpal.tune(lambda tags: micro_f1(as_matrix(tags, Y), Y), VOWPAL_SETTINGS))
        for vowpal in _vowpals(name)
    )
    return max(tuned, key=lambda each: each[1])


def _least_loss(name: str) -> list[str]:
    """VW's best Hamming loss under any setting."""
    Y = datasets.tagging(name).y
    runs = (vowpal.run(setting) for vowpal in _vowpals(name) for setting in VOWPAL_SETTINGS)
    return [f"{min(hamming(as_matrix(run.predictions, Y), Y) for run in runs):.4f}"]


def river_tagger(stream: Stream, rate: float = 0.01) -> Any:
    model = multioutput.PerOutputClassifier(linear_model.LogisticRegression(optim.SGD(rate)))
    return model if stream.is_sparse else preprocessing.StandardScaler() | model


def _river_probabilities(stream: Stream, rate: float) -> Any:
    model, probabilities = river_tagger(stream, rate), np.zeros(stream.y.shape)
    for row, x, y in zip(probabilities, stream.dicts(), stream.y.tolist(), strict=True):
        for tag, p in model.predict_proba_one(x).items():
            row[tag] = p[True]
        model.learn_one(x, dict(enumerate(y)))
    return probabilities


def _peers(name: str) -> list[str]:
    stream = datasets.tagging(name)
    Y, (vowpal, vowpal_f1) = stream.y, tuned_vowpal(name)
    cells = [score(vowpal_f1), score(micro_f1(by_cardinality(vowpal.raw_scores(), Y), Y))]
    if name not in SMALL:
        return [*cells, "", ""]
    rates = (0.03, 0.3) if stream.is_sparse else (0.003, 0.01)
    runs = [_river_probabilities(stream, rate) for rate in rates]
    cells.append(score(max(micro_f1(p > 0.5, Y) for p in runs)))
    return [*cells, score(max(micro_f1(by_cardinality(p, Y), Y) for p in runs))]


def measure_accuracy() -> None:
    peers, parts, thresholds = [], [], []
    for name in datasets.TAGGING:
        X, Y = datasets.tagging(name)
        default = ours(X, Y)
        shape = f"{len(Y):,} × {X.shape[1]:,} × {Y.shape[1]}"
        counts = f"{default.sum() / len(Y):.2f} of {Y.sum() / len(Y):.2f}"
        theirs = peer_scores("tag accuracy", [name], slice(4, 8), functools.partial(_peers, name))
        peers.append([name, shape, counts, score(micro_f1(default, Y)), *theirs])

        pairs = functools.partial(ours, X, Y, max_memory=_ROOM_FOR_PAIRS)
        variants = [default, ours(X, Y, learners.NeutralAROW(sparse=True)), _first_stage(X, Y)]
        variants.append(ours(X, Y, threshold="neutral"))
        if name != "delicious":
            variants.append(pairs(learners.AROW("diagonal")))
            variants.append(pairs(learners.Perceptron(), threshold="neutral"))
        parts.append(
            [name, *(score(micro_f1(v, Y)) for v in variants), *[""] * (6 - len(variants))]
        )

        macro = [score(macro_f1(v, Y)) for v in (default, ours(X, Y, threshold="per_label"))]
        losses = [hamming(default, Y), hamming(ours(X, Y, threshold=0.5), Y)]
        least = functools.partial(_least_loss, name)
        theirs = peer_scores("tag thresholds", [name], slice(5, 6), least)
        thresholds.append([name, *macro, *(f"{loss:.4f}" for loss in losses), *theirs])

    header = ["set", "rows × features × tags", "tags chosen", "default"]
    publish("tag accuracy", table([*header, "VW", "VW, cut", "River", "River, cut"], peers))
    header = ["set", "default", "sparse", "no reranker", "k models alone", "all pairs, AROW"]
    publish("tag parts", table([*header, "published method"], parts))
    header = ["set", "macro-F1", 'with `"per_label"`', "Hamming loss", "with 0.5", "VW's"]
    publish("tag thresholds", table(header, thresholds))


def _times(name: str) -> list[str]:
    stream, (vowpal, _) = datasets.tagging(name), tuned_vowpal(name)
    ys = [{f"t{tag}": own for tag, own in enumerate(y)} for y in stream.y.tolist()]
    xs, ys = stream.dicts(), Examples(ys, []).fresh()
    lists, new = [[tag for tag, own in y.items() if own] for y in ys], PairwiseMultiLabelClassifier
    contenders = {
        "lists": lambda: progressive(new(), xs, lists, keep=False, ask="predict_tags_one"),
        "vw": vowpal.run,
        "dicts": lambda: progressive(new(), xs, ys, keep=False),
        "river": lambda: progressive(river_tagger(stream), xs[:RIVER_EXAMPLES], ys, keep=False),
    }
    lists, vw, dicts, river = (run.microseconds for run in race(contenders, rounds=5).values())
    return [name, figure(lists), ratio(vw / lists), figure(dicts), ratio(river / dicts)]


def measure_speed() -> None:
    header = ["set", "lists, µs", "against VW", "dicts, µs", "against River"]
    publish("tag speed", table(header, [_times(name) for name in TIMED]))
