"""Metrics of the order in which a model puts the tags.

A tag that the prediction lacks comes last, and a tie counts against a relevant tag.
"""

from __future__ import annotations

import bisect
import math
from typing import Any

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.metrics.tags import MeanOverExamples, Truth, Unlisted, tag_scores
from lpc_stream.settings import check_count


def _sorted_scores(truth: Truth, y_pred: Any) -> tuple[list[float], Array]:
    """The ascending scores of the relevant tags, and of the irrelevant ones."""
    scores = tag_scores(y_pred)
    relevant = sorted([scores.pop(tag, -math.inf) for tag in truth.relevant])
    others = [scores.pop(tag, -math.inf) for tag in truth.target.irrelevant]
    if truth.unlisted_are_known:
        for tag in truth.target.unknown:
            scores.pop(tag, None)
        others += scores.values()
    irrelevant = np.fromiter(others, float, len(others))
    irrelevant.sort()
    return relevant, irrelevant


def _at_least(ascending: Array, scores: list[float]) -> list[int]:
    return [len(ascending) - below for below in ascending.searchsorted(scores).tolist()]


class PrecisionAtK(MeanOverExamples):
    """The share of relevant tags among the best `k` whose relevance is known.

    A prediction is a list, best first, a dict of scores or probabilities, or the result of the
    tagger's `predict_one`. A tie counts against a relevant tag.

    Parameters
    ----------
    k
        How many tags are judged. The count of relevant ones is divided by `k`, even if the
        prediction has fewer.
    unlisted
        What a tag is that a target leaves out: `"irrelevant"` or `"unknown"`. Tags of unknown
        relevance are skipped.

    Examples
    --------
    >>> from lpc_stream import metrics
    >>> metric = metrics.PrecisionAtK(2)
    >>> metric.update({"red", "green"}, ["red", "blue", "green"])
    >>> metric
    PrecisionAtK: 50.00%
    """

    def __init__(self, k: int = 5, *, unlisted: Unlisted = "irrelevant") -> None:
        check_count("k", k)
        super().__init__(unlisted=unlisted)
        self.k: int = k

    def _score(self, truth: Truth, y_pred: Any) -> float:
        relevant, irrelevant = _sorted_scores(truth, y_pred)
        ranked = [score for score in reversed(relevant) if score > -math.inf]
        places = enumerate(_at_least(irrelevant, ranked))
        return sum(hits + misses < self.k for hits, misses in places) / self.k


class AveragePrecision(MeanOverExamples):
    """The mean precision at each relevant tag's place. An example with none scores 1.

    A prediction is as for `PrecisionAtK`. A relevant tag that it lacks has precision 0.

    Parameters
    ----------
    unlisted
        What a tag is that a target leaves out: `"irrelevant"` or `"unknown"`. Tags of unknown
        relevance are skipped.

    Examples
    --------
    >>> from lpc_stream import metrics
    >>> metric = metrics.AveragePrecision()
    >>> metric.update({"red", "green"}, ["red", "blue", "green"])
    >>> metric
    AveragePrecision: 83.33%
    """

    def _score(self, truth: Truth, y_pred: Any) -> float:
        relevant, irrelevant = _sorted_scores(truth, y_pred)
        total = 0.0
        for score, misses in zip(relevant, _at_least(irrelevant, relevant), strict=True):
            hits = len(relevant) - bisect.bisect_left(relevant, score)
            total += hits / (hits + misses) * (score > -math.inf)
        return total / len(relevant) if relevant else 1.0


class RankingLoss(MeanOverExamples):
    """The share of (relevant, irrelevant) pairs in the wrong order; 0 if there are no pairs.

    A prediction is as for `PrecisionAtK`. A tag that it lacks comes last.

    Parameters
    ----------
    unlisted
        What a tag is that a target leaves out: `"irrelevant"` or `"unknown"`. Tags of unknown
        relevance are skipped.

    Examples
    --------
    >>> from lpc_stream import metrics
    >>> metric = metrics.RankingLoss()
    >>> metric.update({"red", "green"}, ["red", "blue", "green"])
    >>> metric
    RankingLoss: 0.5
    """

    _fmt, _is_loss = ".4f", True

    def _score(self, truth: Truth, y_pred: Any) -> float:
        relevant, irrelevant = _sorted_scores(truth, y_pred)
        pairs = len(relevant) * len(irrelevant)
        return sum(_at_least(irrelevant, relevant)) / pairs if pairs else 0.0
