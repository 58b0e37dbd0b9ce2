"""Ratings as a table with intervals, and the comparison that would teach the most."""

from __future__ import annotations

import statistics
from typing import Any, NamedTuple

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.learners.ratings.features import Ratings

# A label is paired only with so many below it in the table.
_NEAREST = 64


class Table(NamedTuple):
    """Some labels, best first. `spreads` are the variances that the features add."""

    model: Ratings
    labels: Array
    ratings: Array
    spreads: Array

    @classmethod
    def of(cls, model: Ratings, labels: list[list[int]], has_row: bool) -> Table:
        """Each label is given as its parts, of which the best speaks for it."""
        ratings = model.ratings if has_row else model.standings.means
        best = np.array([max(parts, key=ratings.__getitem__) for parts in labels])
        best = best[np.argsort(-ratings[best], kind="stable")]
        spreads = model.trust**2 * model.spreads[best] if has_row else np.zeros(len(best))
        return cls(model, best, ratings[best] - ratings[best].mean(), spreads)

    def deviations(self) -> Array:
        variances = self.model.standings.centred_variances(self.labels, self.model.labels)
        count = len(self.labels)
        return np.sqrt(variances + self.spreads * (1 - 2 / count) + self.spreads.mean() / count)

    def rows(self, confidence: float) -> list[dict[str, Any]]:
        widths = statistics.NormalDist().inv_cdf(0.5 + confidence / 2) * self.deviations()
        return [
            {"rating": rating, "low": rating - width, "high": rating + width}
            for rating, width in zip(self.ratings.tolist(), widths.tolist(), strict=True)
        ]

    def next_pair(self) -> list[int]:
        """The most information, counted for more the higher the two labels may stand."""
        count, standings = len(self.labels), self.model.standings
        first, second = np.divmod(np.arange(count * _NEAREST), _NEAREST)
        second += first + 1
        first, second = first[second < count], second[second < count]
        singles = standings.variances[self.labels] + self.spreads
        shared = standings.covariances(self.labels[first], self.labels[second], self.model.labels)
        variances = np.maximum(singles[first] + singles[second] - 2 * shared, 0)
        logits = (self.ratings[first] - self.ratings[second]) / np.sqrt(1 + np.pi / 8 * variances)
        best_places = 1 + np.searchsorted(-self.ratings, -self.ratings - self.deviations())
        stakes = (best_places[first] * best_places[second]) ** -0.25
        best = np.argmax(variances * (1 - np.tanh(logits / 2) ** 2) * stakes)
        return self.labels[[first[best], second[best]]].tolist()
