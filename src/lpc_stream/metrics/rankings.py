"""Metrics of rankings.

The truth is any target of a ranker, and only the pairs that it orders count. Labels that a
prediction lacks are tied in its last place. An example that orders no pair is skipped.
"""

from __future__ import annotations

import collections
import itertools
import math
import statistics
from collections.abc import Hashable, Iterable, Mapping, Set
from typing import Any, ClassVar

from river import base
from river.metrics.base import ClassificationMetric

from lpc_stream.estimators.base.ranking import Ranker
from lpc_stream.estimators.object_ranker import ObjectRanker
from lpc_stream.metrics.base import Mean
from lpc_stream.preferences.pairs import PAIRS
from lpc_stream.preferences.queries import check_grade, read_graded
from lpc_stream.preferences.targets import TopK, levels_of, pairs_of, read_ranking
from lpc_stream.settings import check_count


def _predicted_levels(y_pred: Any) -> dict[Hashable, float]:
    """Lower is better. A dict holds scores or probabilities."""
    if isinstance(y_pred, Mapping):
        return {label: -score for label, score in y_pred.items()}
    return dict(levels_of(read_ranking([] if y_pred is None else y_pred), ()))


def _agreement(y_true: Any, y_pred: Any) -> tuple[int, int, int]:
    """How many of the truth's pairs are predicted rightly and wrongly, and how many it has."""
    if isinstance(y_pred, Set):
        pairs = list(pairs_of(read_graded(y_true), {label for pair in y_pred for label in pair}))
        return sum(p in y_pred for p in pairs), sum(p[::-1] in y_pred for p in pairs), len(pairs)
    levels = _predicted_levels(y_pred)
    gaps = [
        levels.get(loser, math.inf) - levels.get(winner, math.inf)
        for winner, loser in pairs_of(read_graded(y_true), levels)
    ]
    return sum(gap > 0 for gap in gaps), sum(gap < 0 for gap in gaps), len(gaps)


def _both_levels(y_true: Any, y_pred: Any) -> tuple[list[float], list[float]]:
    predicted = _predicted_levels(y_pred)
    truth = levels_of(read_graded(y_true), predicted)
    return list(truth.values()), [predicted.get(label, math.inf) for label in truth]


def _untied_pairs(levels: list[float]) -> int:
    ties = sum(count * (count - 1) for count in collections.Counter(levels).values())
    return (len(levels) * (len(levels) - 1) - ties) // 2


def _mean_ranks(levels: list[float]) -> list[float]:
    ranks, before = {}, 0
    for level, count in sorted(collections.Counter(levels).items()):
        ranks[level], before = before + count / 2, before + count
    return [ranks[level] for level in levels]


class _RankingMetric(Mean):
    _models: ClassVar[tuple[type, ...]] = (Ranker, ObjectRanker)


class KendallTau(_RankingMetric):
    """The mean of Kendall's tau-b. For `Preferences`: (right − wrong) / all.

    The truth is any target of a ranker, and only the pairs that it orders count. A prediction is a
    list, best first, or a dict of scores. Labels that it lacks are tied in last place.

    Examples
    --------
    >>> from lpc_stream import metrics
    >>> metric = metrics.KendallTau()
    >>> metric.update(["a", "b", "c"], ["a", "c", "b"])
    >>> metric
    KendallTau: 0.3333
    """

    def _measure(self, y_true: Any, y_pred: Any) -> tuple[float, float]:
        right, wrong, pairs = _agreement(y_true, y_pred)
        has_levels = read_graded(y_true).kind != PAIRS and not isinstance(y_pred, Set)
        decided = _untied_pairs(_both_levels(y_true, y_pred)[1]) if has_levels else pairs
        return (right - wrong) / math.sqrt(pairs * decided or 1), pairs > 0


class NDCG(_RankingMetric):
    """The mean normalised discounted cumulative gain, as scikit-learn's `ndcg_score` gives it.

    The truth is `{candidate: gain}`, with no gain below 0. A prediction is as for `KendallTau`.
    Tied candidates share their gains, and a query with no gain at all counts as 0.

    Parameters
    ----------
    k
        How many of the first places count.

    Examples
    --------
    >>> from lpc_stream import metrics
    >>> metric = metrics.NDCG(k=2)
    >>> metric.update({"a": 3, "b": 1, "c": 0}, ["b", "a", "c"])
    >>> metric
    NDCG: 0.7967
    """

    def __init__(self, k: int = 10) -> None:
        check_count("k", k)
        super().__init__()
        self.k = k

    def _measure(self, y_true: Any, y_pred: Any) -> tuple[float, float]:
        if not isinstance(y_true, Mapping):
            raise TypeError(f"the truth is a {type(y_true).__name__}; pass {{candidate: gain}}")
        gains = {name: check_grade(gain) or 0.0 for name, gain in y_true.items()}
        if min(gains.values(), default=0) < 0:
            raise ValueError(f"the gain {min(gains.values())} is negative; shift the grades to 0")
        levels, tied = _predicted_levels(y_pred), collections.defaultdict(list)
        for name in gains | levels:
            tied[levels.get(name, math.inf)].append(gains.get(name, 0.0))
        shared = (len(tied[at]) * [statistics.fmean(tied[at])] for at in sorted(tied))
        best = self._discounted(sorted(gains.values(), reverse=True))
        return self._discounted(itertools.chain.from_iterable(shared)) / best if best else 0.0, 1

    def _discounted(self, gains: Iterable[float]) -> float:
        return sum(gain / math.log2(at + 2) for at, gain in zip(range(self.k), gains, strict=False))


class Spearman(_RankingMetric):
    """The mean of Spearman's rank correlation, with tied labels at their mean rank.

    The truth is a list or `TopK`, and a prediction is as for `KendallTau`.

    Examples
    --------
    >>> from lpc_stream import metrics
    >>> metric = metrics.Spearman()
    >>> metric.update(["a", "b", "c"], ["a", "c", "b"])
    >>> metric
    Spearman: 0.5
    """

    def _measure(self, y_true: Any, y_pred: Any) -> tuple[float, float]:
        if read_graded(y_true).kind == PAIRS:
            raise ValueError("single preferences have no ranks to correlate; use KendallTau")
        truth, predicted = map(_mean_ranks, _both_levels(y_true, y_pred))
        if len(set(truth)) < 2:
            return 0, 0
        return statistics.correlation(truth, predicted) if len(set(predicted)) > 1 else 0, 1


@ClassificationMetric.register
class PositionError(_RankingMetric):
    """The mean of (place − 1)/(k − 1) for the true class, or for a true ranking's first label.

    It is 1 if the prediction lacks that label. A classifier is judged by its probabilities.

    Examples
    --------
    >>> from lpc_stream import metrics
    >>> metric = metrics.PositionError()
    >>> metric.update("cat", {"dog": 0.5, "cat": 0.3, "hen": 0.2})
    >>> metric
    PositionError: 0.5
    """

    _is_loss, _needs_probabilities = True, True
    _models = (base.Classifier, Ranker, ObjectRanker)

    def _measure(self, y_true: Any, y_pred: Any) -> tuple[float, float]:
        levels, best = _predicted_levels(y_pred), [y_true]
        # A tuple is a class only among other tuples.
        is_ranking = isinstance(y_true, tuple) and levels and tuple not in map(type, levels)
        if is_ranking or isinstance(y_true, list | TopK):
            best = [
                label for label, level in levels_of(read_graded(y_true), ()).items() if not level
            ]
        if not any(label in levels for label in best):
            return bool(best), bool(best)
        best_level = min(levels.get(label, math.inf) for label in best)
        ahead = sum(level <= best_level for label, level in levels.items() if label not in best)
        return ahead / max(len(levels) - 1, 1), 1


class Correctness(_RankingMetric):
    """(right − wrong) / (right + wrong), over all the pairs that a partial order decides.

    A prediction is a set of `(a, b)`, as from `partial_order_one`, or a ranking.

    Examples
    --------
    >>> from lpc_stream import metrics
    >>> metric = metrics.Correctness()
    >>> metric.update(["a", "b", "c", "d"], {("a", "b"), ("a", "c"), ("d", "c")})
    >>> metric
    Correctness: 0.3333
    """

    def _measure(self, y_true: Any, y_pred: Any) -> tuple[float, float]:
        right, wrong, _ = _agreement(y_true, y_pred)
        return right - wrong, right + wrong


class Completeness(_RankingMetric):
    """The share of the truth's pairs that a partial order decides.

    A prediction is a set of `(a, b)`, as from `partial_order_one`, or a ranking.

    Examples
    --------
    >>> from lpc_stream import metrics
    >>> metric = metrics.Completeness()
    >>> metric.update(["a", "b", "c"], {("a", "b"), ("a", "c")})
    >>> metric
    Completeness: 0.6667
    """

    def _measure(self, y_true: Any, y_pred: Any) -> tuple[float, float]:
        right, wrong, pairs = _agreement(y_true, y_pred)
        return right + wrong, pairs
