"""Categories, numeric strings and raw text, beside Vowpal Wabbit."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import pandas as pd

from benchmarks.data import datasets, raw
from benchmarks.data.raw import Examples
from benchmarks.harness.report import figure, publish, ratio, score, table
from benchmarks.harness.scores import share_right
from benchmarks.harness.timing import Run, progressive, race, timed
from benchmarks.peers.vowpal import tuned_vowpal
from lpc_stream import Features, PairwiseClassifier, PairwiseMultiLabelClassifier

TEXT, WORDS = Features(text=["text"]), Features(text=["text"], ngrams=False)


def estimator_for(examples: Examples) -> Callable[..., Any]:
    return PairwiseMultiLabelClassifier if isinstance(examples.ys[0], list) else PairwiseClassifier


def _ours(examples: Examples, features: Features | None, keep: bool = False) -> Run:
    model = estimator_for(examples)(features=features)
    return progressive(model, examples.fresh(), examples.ys, keep)


def _frame(examples: Examples, features: Features | None) -> Run:
    model, frame = estimator_for(examples)(features=features), pd.DataFrame(examples.xs)
    return timed(lambda: model.predict_learn_many(frame, examples.ys))


def _cases() -> dict[str, tuple[Examples, Features | None, Examples, str]]:
    """Our input and features, and VW's input and further arguments."""
    stream = datasets.classification("pendigits")
    digits = Examples(stream.dicts(), stream.y.tolist())
    strings = digits._replace(xs=[{k: f"{v:g}" for k, v in x.items()} for x in digits.xs])
    with_id = digits._replace(xs=[{"id": f"n{n}"} | x for n, x in enumerate(digits.xs)])
    cases: dict[str, Any] = {
        name: (raw.table(name), None, raw.table(name), "")
        for name in ("adult", "nursery", "connect-4")
    }
    cases["pendigits, floats"] = digits, None, digits, ""
    cases["pendigits, numeric strings"] = strings, None, digits, ""
    cases["pendigits, an ignored id"] = with_id, Features(ignore=["id"]), digits, ""
    for name in ("banking77", "clinc150"):
        cases[f"{name}; VW with `--ngram 2`"] = raw.text(name), TEXT, raw.text(name), "--ngram 2"
        cases[f"{name}, `ngrams=False`"] = raw.text(name), WORDS, raw.text(name), ""
    cases["Reuters, tags"] = raw.text("Reuters"), TEXT, raw.text("Reuters"), ""
    return cases


def measure_speed() -> None:
    rows = []
    for name, (examples, features, theirs, more) in _cases().items():
        vowpal, vowpal_score = tuned_vowpal(theirs, more)
        own_score = share_right(_ours(examples, features, keep=True).predictions, examples.ys)
        contenders = {
            "dicts": functools.partial(_ours, examples, features),
            "frame": functools.partial(_frame, examples, features),
            "vw": vowpal.run,
        }
        own, frame, peer = (run.microseconds for run in race(contenders).values())
        times = [figure(own), figure(peer), ratio(peer / own), figure(frame)]
        rows.append([name, score(own_score), score(vowpal_score), *times])
    header = ["input", "our score", "VW's", "ours, µs", "VW, µs", "ratio", "ours on a frame, µs"]
    publish("real speed", table(header, rows))


def measure_accuracy() -> None:
    rows = []
    for name in raw.TEXTS + raw.TAGGED_TEXTS:
        examples = raw.text(name)
        runs = [_ours(examples, features, keep=True) for features in (TEXT, WORDS)]
        scores = [share_right(run.predictions, examples.ys) for run in runs]
        scores.append(max(tuned_vowpal(examples, more)[1] for more in ("", "--ngram 2")))
        rows.append([name, *map(score, scores)])
    publish("text accuracy", table(["set", "default", "`ngrams=False`", "VW"], rows))
