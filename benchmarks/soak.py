"""Ten million synthetic examples, with new words and labels all along."""

from __future__ import annotations

import multiprocessing
import re
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.report import figure, publish, score, table
from lpc_stream import PairwiseClassifier

_MILLIONS, _BATCH = 10, 50_000
_COMMON_WORDS, _OWN_WORDS = 20_000, 20


def _batch(start: int, random: np.random.Generator) -> tuple[Any, Any]:
    """Three of the label's own words, five common ones, and one that is new in every fifth row."""
    rows = np.arange(start, start + _BATCH)
    y = random.integers(np.interp(rows, [0, 1e6, 1e6 * _MILLIONS], [2, 200, 221]).astype(int))
    own = _COMMON_WORDS + _OWN_WORDS * y[:, None] + random.integers(_OWN_WORDS, size=(_BATCH, 3))
    words = np.column_stack([own, random.zipf(1.3, (_BATCH, 5)) % _COMMON_WORDS, 10**5 + rows // 5])
    starts = np.arange(_BATCH + 1) * words.shape[1]
    return sparse.csr_array((np.ones(words.size), words.ravel(), starts)), y


def _mebibytes(field: str) -> float:
    """Linux only."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def _soak() -> list[list[Any]]:
    warnings.filterwarnings("ignore", ".*max_memory")
    random, model, rows = np.random.default_rng(0), PairwiseClassifier(), []
    model.clone().predict_learn_many(*_batch(0, random))
    before = _mebibytes("VmRSS")
    for million in range(_MILLIONS):
        seconds = hits = 0.0
        for start in range(million * 10**6, (million + 1) * 10**6, _BATCH):
            X, y = _batch(start, random)
            began = time.perf_counter()
            predictions = model.predict_learn_many(X, y)
            seconds += time.perf_counter() - began
            hits += np.sum(predictions == y)
        memory = [figure(_mebibytes(field) - before) for field in ("VmRSS", "VmHWM")]
        rows.append([million + 1, len(model.labels), score(hits / 1e6), figure(seconds), *memory])
    return rows


def measure_soak() -> None:
    # A process of its own, so that its memory is the model's.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        rows = pool.apply(_soak)
    publish(
        "soak", table(["million", "labels", "accuracy", "µs", "memory, MiB", "peak, MiB"], rows)
    )
