"""The tagger on the official splits of raw text, beside fastText and napkinXC's online trees."""

from __future__ import annotations

import multiprocessing
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fasttext
import numpy as np
from napkinxc.models import Model
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.data import raw
from benchmarks.data.raw import Examples
from benchmarks.harness.report import figure, publish, score, table
from benchmarks.harness.scores import share_right
from benchmarks.sections.real_input import TEXT
from lpc_stream import PairwiseMultiLabelClassifier

# For each test text, its chosen tags and its best tag.
Answers = tuple[list[list[Any]], list[Any]]
_CUTS, _RANKED = (0.1, 0.2, 0.3, 0.4, 0.5), 20


def _ours(train: Examples, test: Examples, passes: int) -> list[Answers]:
    model = PairwiseMultiLabelClassifier(features=TEXT)
    for _ in range(passes):
        model.learn_many(*train)
    best = [model.rank_one(x, top=1)[0] for x in test.xs]
    return [(list(map(model.predict_tags_one, test.xs)), best)]


def _at_each_cut(rankings: list[list[tuple[Any, float]]]) -> list[Answers]:
    best = [own[0][0] for own in rankings]
    return [([[tag for tag, p in own if p > cut] for own in rankings], best) for cut in _CUTS]


def _fasttext(train: Examples, test: Examples, passes: int) -> list[Answers]:
    def words(x: dict[str, str]) -> str:
        return " ".join(re.findall(r"\w+", x["text"].lower()))

    lines = (
        " ".join([*(f"__label__{tag}" for tag in y), words(x)]) for x, y in zip(*train, strict=True)
    )
    settings = {"loss": "ova", "lr": 0.5, "wordNgrams": 2, "dim": 50, "bucket": 200_000}
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "train.txt")).write_text("\n".join(lines), encoding="utf-8")
        model = fasttext.train_supervised(str(path), epoch=passes, thread=1, verbose=0, **settings)
    found = zip(*model.predict(list(map(words, test.xs)), k=_RANKED), strict=True)
    return _at_each_cut(
        [[(t.removeprefix("__label__"), p) for t, p in zip(*own, strict=True)] for own in found]
    )


def _online_trees(train: Examples, test: Examples, passes: int) -> list[Answers]:
    vectorizer, tags = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), MultiLabelBinarizer()
    X = vectorizer.fit_transform(x["text"] for x in train.xs).astype(np.float32)
    ys = [np.flatnonzero(y).tolist() for y in tags.fit_transform(train.ys)]
    with tempfile.TemporaryDirectory() as folder:
        settings = {"tree_type": "onlineBestScore", "optimizer": "adagrad", "arity": 32}
        model = Model(model="oplt", output=folder, epochs=passes, threads=1, seed=0, **settings)
        model.fit(X, ys)
        queries = vectorizer.transform(x["text"] for x in test.xs).astype(np.float32)
        found = model.predict_proba(queries, top_k=_RANKED)
    return _at_each_cut([[(tags.classes_[tag], p) for tag, p in own] for own in found])


_CONTENDERS: dict[str, tuple[Callable[..., list[Answers]], tuple[int, ...]]] = {
    "default": (_ours, (1, 2)),
    "napkinXC": (_online_trees, (2,)),
    "fastText": (_fasttext, (2, 25)),
}


def _timed(title: str, train: Examples, test: Examples, passes: int) -> tuple[list[Answers], float]:
    PairwiseMultiLabelClassifier(features=TEXT).precompile()
    start = time.perf_counter()
    return _CONTENDERS[title][0](train, test, passes), time.perf_counter() - start


def measure_splits() -> None:
    rows = []
    for name in ("Reuters", "cooking"):
        train, test = raw.official_split(name)
        for title, (_, tried) in _CONTENDERS.items():
            for passes in tried:
                # On one thread, fastText ends in NaN unless its process is fresh.
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    answers, seconds = pool.apply(_timed, (title, train.shuffled(), test, passes))
                f1 = max(share_right(chosen, test.ys) for chosen, _ in answers)
                first = np.mean([tag in y for tag, y in zip(answers[0][1], test.ys, strict=True)])
                rows.append([name, title, passes, score(f1), score(first), figure(seconds)])
    header = ["set", "model", "passes", "micro-F1", "precision at 1", "seconds"]
    publish("tag splits", table(header, rows))
