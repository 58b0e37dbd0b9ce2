"""What a model has counted of each column, and rows that are drawn from those counts."""

from __future__ import annotations

import itertools
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.names import is_far, is_term, key_of
from lpc_stream.encoding.scaling import standardiser
from lpc_stream.engine.model import Model
from lpc_stream.learners.additive.knots import Knots
from lpc_stream.learners.parts.gaussians import Gaussians


class Entries(NamedTuple):
    rows: Array
    features: Array
    values: Array


class Marginals:
    """Features are numbered as `Encoder.names` lists them. A column is one key of the user's."""

    def __init__(self, model: Model) -> None:
        encoder, scaler = model.encoder, model.encoder.scaler
        self.names, dense, sparse = encoder.names(), encoder.dense_size, encoder.sparse_size
        self.codes = np.append(~np.arange(1, dense), np.arange(sparse))
        self.places: dict[Hashable, int] = {}
        keys = map(key_of, self.names)
        self.columns = np.array(
            [self.places.setdefault(key, len(self.places)) for key in keys], int
        )
        self._statistics, self._rows = scaler.statistics[:, 1:dense], max(scaler.rows, 1)
        uses = np.append(self._statistics[standardiser.USES], scaler.sparse_uses[:sparse])
        # The scaler sets the flag of a far value by itself.
        self.shares = np.minimum(uses / self._rows, 1) * [not is_far(n) for n in self.names]
        self.is_term = np.array([*map(is_term, self.names)], bool)
        self.is_number = np.append(
            self._statistics[standardiser.IS_MEASURED] > 0, np.zeros(sparse, bool)
        )
        # What a feature that is no dense number is, where it occurs.
        has_varied, peaks = scaler.sparse_has_varied[:sparse], scaler.peaks[:sparse]
        usual = np.where(has_varied, np.minimum(peaks, scaler.typical), 1)
        self.usual = np.append(np.ones(dense - 1), usual)
        found: Any = (
            [each for each in model.state.structs() if isinstance(each, cls)]
            for cls in (Knots, Gaussians)
        )
        self._knots, self._gaussians = found

    def knots_of(self, feature: int) -> Array:
        for knots in self._knots:
            return knots.places[feature + 1, : knots.counts[feature + 1]]
        return np.zeros(0)

    def quantiles(self, feature: int, levels: Array) -> Array:
        """Of a dense number: from its histogram if it has one, and else from its moments."""
        if not len(places := self.knots_of(feature)):
            return self._by_moments(feature, levels)
        masses, hits = (t[feature + 1] for t in (self._knots[0].masses, self._knots[0].hits))
        steps = np.column_stack([masses, hits]).ravel()[: 2 * len(places)]
        return np.interp(
            levels * (steps.sum() + masses[len(places)]), steps.cumsum(), places.repeat(2)
        )

    def _by_moments(self, feature: int, levels: Array) -> Array:
        """Normal; or for an amount that is often zero, zeros and a gamma distribution."""
        from scipy import special

        mean, variance, has_varied = self._statistics[
            [standardiser.MEAN, standardiser.VARIANCE, standardiser.HAS_VARIED], feature
        ]
        share = max(self.shares[feature], 1 / self._rows)
        if not has_varied:
            return 1.0 * (levels > 1 - share)
        spread = (variance + mean**2) / share - (mean / share) ** 2
        if share == 1 or not (mean > 0 and spread > 0):
            return mean + np.sqrt(variance) * special.ndtri(levels)
        shape, within = (mean / share) ** 2 / spread, np.maximum(levels - 1 + share, 0) / share
        return special.gammaincinv(shape, within) * mean / share / shape

    def _known_share(self, feature: int) -> float:
        for knots in self._knots:
            return (
                knots.masses[feature + 1].sum() + knots.hits[feature + 1].sum()
            ) / self._rows or 1
        return 1.0

    def draw(self, rows: int) -> Entries:
        """The entries ascend by row, and then by column.

        Numbers go together as in the model's Gaussians, if it has any (a copula). All else is
        drawn apart.
        """
        random, every = np.random.default_rng(0), np.arange(rows)
        parts = [Entries(every[:0], every[:0], np.zeros(0))]

        def levels() -> Array:
            return (random.permutation(rows) + 0.5) / rows

        joint = self._gaussians[0].sample(rows, random) if self._gaussians else {}
        for feature in np.flatnonzero(self.is_number).tolist():
            ranks = (
                joint[feature + 1].argsort().argsort()
                if feature + 1 in joint
                else random.permutation(rows)
            )
            values = self.quantiles(feature, (ranks + 0.5) / rows)
            values[levels() > self._known_share(feature)] = np.nan
            parts.append(Entries(every, np.full(rows, feature), values))
        # Systematic sampling gives each feature its share, and a row at most one of a column's
        # categories. Sparse keys are drawn together, as the words of one text.
        others = random.permutation(np.flatnonzero(~self.is_number & (self.shares > 0)))
        groups = np.where(self.is_term, self.columns, -1)[others]
        others, groups = others[order := groups.argsort(kind="stable")], groups[order]
        bounds = [*np.unique(groups, return_index=True)[1], len(others)]
        for group in itertools.starmap(slice, itertools.pairwise(bounds)):
            ends = self.shares[others[group]].cumsum()
            found = ends.searchsorted(levels()[:, None] + np.arange(np.ceil(ends[-1])))
            its_rows, draws = np.nonzero(found < len(ends))
            features = others[group][found[its_rows, draws]]
            parts.append(Entries(its_rows, features, self.usual[features]))
        drawn = Entries(*map(np.concatenate, zip(*parts, strict=True)))
        order = np.lexsort((self.columns[drawn.features], drawn.rows))
        return Entries(*(each[order] for each in drawn))
