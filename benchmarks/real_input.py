"""Categories, numeric strings and raw text, beside Vowpal Wabbit."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import datasets, raw
from benchmarks.raw import Examples
from benchmarks.report import figure, publish, ratio, score, table
from benchmarks.timing import Run, progressive, race, timed
from benchmarks.vowpal import Vowpal
from lpc_stream import Features, PairwiseClassifier, PairwiseMultiLabelClassifier

TEXT, WORDS = Features(text=["text"]), Features(text=["text"], ngrams=False)
# Han characters are words for VW too.
WORD = re.compile(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff][\w\u0900-\u097f]*")


def share_right(answers: Sequence[Any], ys: Sequence[Any]) -> float:
    """Accuracy, or for lists of tags, micro-F1."""
    if not isinstance(ys[0], list):
        return float(np.mean([answer == y for answer, y in zip(answers, ys, strict=True)]))
    chosen = [{t for t, v in a.items() if v} if isinstance(a, dict) else set(a) for a in answers]
    hits = sum(len(own.intersection(y)) for own, y in zip(chosen, ys, strict=True))
    return 2 * hits / (sum(map(len, chosen)) + sum(map(len, ys)))


def _vowpal_lines(xs: list[dict[str, Any]]) -> list[str]:
    if list(xs[0]) == ["text"]:
        return [" ".join(WORD.findall(x["text"].lower())) for x in xs]
    numbers = pd.DataFrame(xs).select_dtypes("number")
    # Centring would fill in a table that is mostly zeros.
    if not (is_sparse := numbers.size and (numbers == 0).mean(axis=None) > 0.9):
        numbers = (numbers - numbers.mean()) / numbers.std()
    scaled = numbers.fillna(0).to_dict("records")
    return [
        " ".join(
            f"{name}:{own[name]:.5g}" if name in own else re.sub(r"[\s:|]", "_", f"{name}={value}")
            for name, value in x.items()
            if not (is_sparse and value == 0)
        )
        for x, own in zip(xs, scaled or [{}] * len(xs), strict=True)
    ]


def tuned_vowpal(examples: Examples, more: str = "") -> tuple[Vowpal, float]:
    """With the score of its best setting."""
    xs, ys = examples
    if isinstance(ys[0], list):
        numbers = {tag: n for n, tag in enumerate(sorted({tag for y in ys for tag in y}))}
        truth: list[Any] = [sorted(numbers[tag] for tag in y) for y in ys]
        targets, reduction = [",".join(map(str, y)) for y in truth], "--multilabel_oaa"
    else:
        numbers = {label: n for n, label in enumerate(sorted(set(ys)), 1)}
        truth = [numbers[y] for y in ys]
        targets, reduction = list(map(str, truth)), "--oaa"
    lines = _vowpal_lines(xs)
    features = len({token.partition(":")[0] for line in lines for token in line.split()})
    features *= 8 if more else 1
    vowpal = Vowpal(lines, features, targets, f"{more} {reduction}", len(numbers))
    return vowpal, vowpal.tune(lambda answers: share_right(answers, truth))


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
