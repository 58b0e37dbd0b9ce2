"""Raw text, with its pairs and pieces and without."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from benchmarks.data import raw
from benchmarks.data.raw import Examples
from benchmarks.harness.report import publish, score, table
from benchmarks.harness.scores import share_right
from benchmarks.harness.timing import progressive
from lpc_stream import Features, PairwiseClassifier, PairwiseMultiLabelClassifier

TEXT, WORDS = Features(text=["text"]), Features(text=["text"], ngrams=False)


def estimator_for(examples: Examples) -> Callable[..., Any]:
    return PairwiseMultiLabelClassifier if isinstance(examples.ys[0], list) else PairwiseClassifier


def _score(examples: Examples, features: Features) -> str:
    run = progressive(estimator_for(examples)(features=features), *examples)
    return score(share_right(run.predictions, examples.ys))


def measure_ngrams() -> None:
    names = raw.TEXTS + raw.TAGGED_TEXTS
    rows = [[name, _score(raw.text(name), TEXT), _score(raw.text(name), WORDS)] for name in names]
    publish("ngrams", table(["set", "default", "`ngrams=False`"], rows))
