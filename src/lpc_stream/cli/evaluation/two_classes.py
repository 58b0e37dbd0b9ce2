"""How well probabilities tell two classes apart, from a histogram of a fixed size."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.scores import share

# The bins are even in asinh(log-odds). Near even odds they are 0.00007 of log-odds wide.
_BINS, _LARGEST_LOGIT = 1 << 17, 37.0
_STEP = 2 * np.arcsinh(_LARGEST_LOGIT) / (_BINS - 1)
_RELIABILITY_BINS = 10


def concordance(counts: Array) -> float:
    """The C-index, from counts by rising grade and rising score. For two grades, the ROC AUC."""
    lower = np.cumsum(counts, axis=0, dtype=float) - counts
    right = (counts * (np.cumsum(lower, axis=1) - lower / 2)).sum()
    return float(share(right, counts.sum(axis=1) @ lower.sum(axis=1)))


class TwoClassTally:
    """The rarer class is the positive one; of two that are as common, the later by name."""

    def __init__(self) -> None:
        self._labels: dict[Hashable, int] = {}
        # By true label, and by the log-odds against the first label.
        self._counts = np.zeros((2, _BINS), np.int64)

    def add(self, truths: Sequence[Any], label: Hashable, chances: Any) -> None:
        """With the probabilities of either `label`."""
        for truth in dict.fromkeys(truths):
            self._labels.setdefault(truth, len(self._labels))
        rows, chances = list(map(self._labels.get, truths)), np.clip(chances, 0, 1)
        with np.errstate(divide="ignore"):
            logits = (np.log1p(-chances) - np.log(chances)).clip(-_LARGEST_LOGIT, _LARGEST_LOGIT)
        logits *= 1 if self._labels.get(label) == 0 else -1
        bins = np.rint(np.arcsinh(logits) / _STEP + (_BINS - 1) / 2).astype(int)
        np.add.at(self._counts, (np.array(rows, int), bins), 1)

    @property
    def has_both(self) -> bool:
        return len(self._labels) == 2

    @property
    def rarer(self) -> Hashable:
        sizes = self._counts.sum(axis=1)
        return max(self._labels, key=lambda label: (-sizes[self._labels[label]], str(label)))

    def _for_rarer(self) -> Array:
        """The other's counts and its own, by its rising probability."""
        return self._counts if self._labels[self.rarer] else self._counts[::-1, ::-1]

    @property
    def rarer_share(self) -> float:
        return float(self._for_rarer()[1].sum() / self._counts.sum())

    @property
    def metrics(self) -> dict[str, float]:
        counts = self._for_rarer()
        others, found = counts[:, ::-1]
        precisions = np.cumsum(found) / np.maximum(np.cumsum(found + others), 1)
        average = float(found @ precisions / found.sum())
        return {"roc_auc": concordance(counts), "average_precision": average}

    @property
    def reliability(self) -> list[tuple[float, float, float]]:
        """For bins of equal count: the rarer's mean probability, its frequency, and the count."""
        counts = self._for_rarer()
        sizes = counts.sum(axis=0)
        chances = 1 / (1 + np.exp(-np.sinh((np.arange(_BINS) - (_BINS - 1) / 2) * _STEP)))
        # Equal probabilities stay together, in the bin of their middle.
        groups = ((np.cumsum(sizes) - sizes / 2) * _RELIABILITY_BINS / sizes.sum()).astype(int)
        sums = (np.bincount(groups, each).tolist() for each in (sizes * chances, counts[1], sizes))
        return [(p / size, hits / size, size) for p, hits, size in zip(*sums, strict=True) if size]
