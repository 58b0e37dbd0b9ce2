"""A model's own importances, against permutation importance."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from benchmarks.data import raw
from benchmarks.harness.report import publish, score, table
from lpc_stream import PairwiseClassifier

_WIDEST, _MOST_ROWS, _SHUFFLES = 130, 2500, 2


def _by_permutation(model: Any, xs: list[Any], ys: list[Any]) -> list[float]:
    frame, random = pd.DataFrame(xs[:_MOST_ROWS]), np.random.default_rng(0)
    is_true = np.equal.outer(np.array(ys[:_MOST_ROWS]), np.array(model.labels))

    def loss(column: str) -> float:
        shuffled = frame.assign(**{column: random.permutation(frame[column].to_numpy())})
        chances = model.predict_proba_many(shuffled).to_numpy()[is_true]
        return -np.log(np.maximum(chances, 1e-7)).mean()

    return [sum(loss(column) for _ in range(_SHUFFLES)) for column in frame]


def measure_importances() -> None:
    found = {}
    for name in raw.table_names():
        xs, ys = raw.table(name)
        if len(xs[0]) <= _WIDEST:
            model, split = PairwiseClassifier(), len(ys) * 3 // 4
            model.learn_many(xs[:split], ys[:split])
            shares = model.importances()
            ours = [shares.get(column, 0) for column in xs[0]]
            learned = _by_permutation(model, xs[:split], ys[:split])
            held_out = _by_permutation(model, xs[split:], ys[split:])
            pairs = (ours, learned), (ours, held_out), (learned, held_out)
            found[name] = [spearmanr(*pair)[0] for pair in pairs]
            print(name, np.round(found[name], 2))
    columns = np.array([*found.values()])
    rows = [[f.__name__, *map(score, f(columns, axis=0))] for f in (np.mean, np.median, np.min)]
    header = [f"of {len(found)} tables", "on the rows learned", "on the other rows", "the two"]
    publish("importances", table(header, rows))
