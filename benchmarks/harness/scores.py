"""Scores of a stream's answers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np


def micro_f1(chosen: Any, Y: Any) -> float:
    return 2 * (chosen & Y).sum() / (chosen.sum() + Y.sum())


def macro_f1(chosen: Any, Y: Any) -> float:
    return np.mean(2 * (chosen & Y).sum(axis=0) / np.maximum(chosen.sum(axis=0) + Y.sum(axis=0), 1))


def hamming(chosen: Any, Y: Any) -> float:
    return np.mean(chosen != Y)


def as_matrix(tag_lists: Iterable[Iterable[int]], Y: Any) -> Any:
    chosen = np.zeros(Y.shape, bool)
    for row, tags in zip(chosen, tag_lists, strict=True):
        row[list(tags)] = True
    return chosen


def by_cardinality(scores: Any, Y: Any) -> Any:
    """Cut where the last 500 examples would have got as many tags as they had."""
    chosen, step = np.zeros(Y.shape, bool), 25
    for start in range(step, len(Y), step):
        past = slice(max(start - 500, 0), start)
        cut = np.quantile(scores[past], 1 - Y[past].mean())
        chosen[start : start + step] = scores[start : start + step] > cut
    return chosen


def share_right(answers: Sequence[Any], ys: Sequence[Any]) -> float:
    """Accuracy, or for lists of tags, micro-F1."""
    if not isinstance(ys[0], list):
        return float(np.mean([answer == y for answer, y in zip(answers, ys, strict=True)]))
    chosen = [{t for t, v in a.items() if v} if isinstance(a, dict) else set(a) for a in answers]
    hits = sum(len(own.intersection(y)) for own, y in zip(chosen, ys, strict=True))
    return 2 * hits / (sum(map(len, chosen)) + sum(map(len, ys)))


def delayed(
    model: Any, ask: Callable[[Any], Any], xs: list[Any], ys: list[Any], delay: int
) -> list[Any]:
    """Each row's answer, where its label comes so many rows later."""
    answers = []
    for index, x in enumerate(xs):
        answers.append(ask(x))
        if index >= delay:
            model.learn_one(xs[index - delay], ys[index - delay])
    return answers


def delayed_accuracy(model: Any, xs: list[Any], ys: list[Any], delay: int) -> float:
    """Of the rows after the first label."""
    return share_right(delayed(model, model.predict_one, xs, ys, delay)[delay:], ys[delay:])


def class_chances(model: Any, x: Any, y: Any) -> list[float]:
    chances = model.predict_proba_one(x)
    return [chances[y]] if y in chances else []


def log_loss(model: Any, examples: Iterable[Sequence[Any]], ask: Any = class_chances) -> float:
    chances = []
    for x, y in zip(*examples, strict=True):
        chances += ask(model, x, y)
        model.learn_one(x, y)
    return float(-np.log(np.maximum(chances, 1e-15)).mean())
