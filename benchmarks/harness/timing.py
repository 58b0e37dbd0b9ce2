"""Timing contenders side by side."""

from __future__ import annotations

import gc
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

ROUNDS = 7
# A slow peer is timed on this many examples.
SLOW_PEER_EXAMPLES = 1500


class Run(NamedTuple):
    predictions: Sequence[Any]
    seconds: float

    @property
    def microseconds(self) -> float:
        """For each example."""
        return 1e6 * self.seconds / len(self.predictions)


def progressive(
    model: Any, xs: Sequence[Any], ys: Sequence[Any], keep: bool = True, ask: str = "predict_one"
) -> Run:
    """Without `keep`, predictions are dropped, as thousands of large dicts would fill memory."""
    predictions, predict, learn = [], getattr(model, ask), model.learn_one
    start = time.perf_counter()
    for x, y in zip(xs, ys, strict=False):
        prediction = predict(x)
        predictions.append(prediction if keep else None)
        learn(x, y)
    return Run(predictions, time.perf_counter() - start)


def timed(job: Callable[[], Sequence[Any]]) -> Run:
    start = time.perf_counter()
    predictions = job()
    return Run(predictions, time.perf_counter() - start)


def race(contenders: dict[str, Callable[[], Run]], rounds: int = ROUNDS) -> dict[str, Run]:
    """Each one's best run. They take turns, so that a drift in the machine's speed hits all."""
    best: dict[str, Run] = {}
    # Otherwise the collector's passes over the prepared inputs would be charged to a contender.
    gc.collect()
    gc.freeze()
    for _ in range(rounds):
        for name, contender in contenders.items():
            run = contender()
            if name not in best or run.seconds < best[name].seconds:
                best[name] = run
    gc.unfreeze()
    return best
