"""How slow the slowest calls are, on the way to the memory limit and at it."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from benchmarks.harness.report import figure, publish, table
from benchmarks.sections.real_input import TEXT
from lpc_stream import PairwiseClassifier, PairwiseMultiLabelClassifier

_ENDLESS_ROWS, _LABELS, _NEW_WORDS = 260_000, 20, 10
# A long number would wait to come again, and so never fill the memory.
_LETTERS = str.maketrans("0123456789", "abcdefghij")


def _times(model: Any, examples: Iterable[tuple[Any, Any]]) -> Any:
    """In µs, for each example."""
    predict, times = getattr(model, "predict_tags_one", model.predict_one), []
    for x, y in examples:
        start = time.perf_counter()
        predict(x)
        model.learn_one(x, y)
        times.append(time.perf_counter() - start)
    return 1e6 * np.array(times)


def _as_text(words: list[str]) -> dict[str, Any]:
    return {"text": " ".join(words)}


def _as_keys(words: list[str]) -> dict[str, Any]:
    return dict.fromkeys(words, 1)


def _endless(model: Any, encode: Callable[[list[str]], Any]) -> list[str]:
    is_tagger = isinstance(model, PairwiseMultiLabelClassifier)
    # The row at which the model said that it was full.
    full_at: list[int] = []

    def examples(rows: int, caught: list[Any]) -> Iterable[tuple[Any, Any]]:
        for row in range(rows):
            full_at.extend([row] if caught and not full_at else [])
            label, new = row % _LABELS, range(row * _NEW_WORDS, (row + 1) * _NEW_WORDS)
            x = encode(["the", f"own{label}", *(str(number).translate(_LETTERS) for number in new)])
            yield x, [label] if is_tagger else label

    with warnings.catch_warnings(record=True, action="ignore") as caught:
        # A small ceiling has the same kernels compiled.
        _times(model.clone({"max_memory": 1 << 26}), examples(_ENDLESS_ROWS // 10, []))
        warnings.filterwarnings("always", ".*max_memory")
        times = _times(model, examples(_ENDLESS_ROWS, caught))
    # The warning comes with the first drop.
    growing, full = np.split(times, [full_at[0] - 1])
    median = np.median(full)
    slowest = [figure(growing.max() / 1e3), figure(full.max() / 1e3), figure(full.max() / median)]
    return [figure(full.mean()), figure(median), *slowest]


def measure_ceiling() -> None:
    rows = [
        ["classes, text", *_endless(PairwiseClassifier(features=TEXT), _as_text)],
        ["tags, text", *_endless(PairwiseMultiLabelClassifier(features=TEXT), _as_text)],
        ["classes, a key for each word", *_endless(PairwiseClassifier(), _as_keys)],
    ]
    header = ["stream", "mean, µs", "median, µs", "slowest on the way, ms", "slowest there, ms"]
    publish("ceiling", table([*header, "in medians"], rows))
