"""How much each column moves a model's answers, and which way.

A model keeps no rows, so it is asked about rows that are drawn from its counts. That goes through
all its parts, whatever the learner, and costs learning nothing.
"""

from __future__ import annotations

import collections
import functools
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.names import CATEGORY, WORD, describe, is_derived, key_of, kind_of
from lpc_stream.encoding.times import TIME_PARTS
from lpc_stream.encoding.vocabulary.captions import captioned
from lpc_stream.encoding.vocabulary.sealed_keys import is_sealed
from lpc_stream.engine.engine import Engine
from lpc_stream.engine.probe import ROW, Probe, run_probe
from lpc_stream.engine.workspace import Workspace
from lpc_stream.estimators.inspection.marginals import Marginals
from lpc_stream.learners.base import TAGS

# More rows make less noise. Fewer are drawn where they would take over so many multiplications.
_FEWEST_ROWS, _MOST_ROWS, _BUDGET = 16, 1024, 4e8
# An effect is the mean over at most so many rows.
_EFFECT_ROWS = 128
# So many strengths are held at a time, and an interrupt is seen between them.
_STRENGTHS_AT_A_TIME, _JOBS_AT_A_TIME = 1 << 20, 4096
_SUREST = 30.0
# Where a number without knots is shown.
_LEVELS = (np.arange(12) + 0.5) / 12


class Influence:
    """Of a model that has labels, and that does not change meanwhile."""

    def __init__(self, engine: Engine) -> None:
        self._model = model = engine.model
        self._marginals = marginals = Marginals(model)
        entries = 1 + marginals.is_number.sum() + marginals.shares[~marginals.is_number].sum()
        # Of asking about one row.
        self._cost = 50 + entries * (4 + model.state.labels)
        changed = min(2 * entries, len(marginals.places)) + 1
        self._rows = int(np.clip(_BUDGET / (self._cost * changed), _FEWEST_ROWS, _MOST_ROWS))
        self._drawn = drawn = marginals.draw(self._rows)
        self._probe = probe = Probe(references=np.full(self._rows, -1))
        probe.starts = drawn.rows.searchsorted(np.arange(self._rows + 1))
        probe.groups = self._groups_of(drawn.features)
        room = 2 * int(np.diff(probe.starts).max()) + 1
        self._workspace = engine.fitted(Workspace(), room, bool(marginals.is_term.any()), False)
        labels, first = model.labels, model.labels.hidden * model.has_labels
        # The parts of a merged label stand together, and the labels in the order of their indices.
        firsts = np.array([labels.merged.get(at, at) for at in range(first, len(labels.names))])
        self._parts = first + firsts.argsort(kind="stable")
        distinct, self._part_starts = np.unique(np.sort(firsts), return_index=True)
        self.labels = labels.at(distinct.tolist())
        plain = np.column_stack([np.arange(self._rows), np.tile([0, 0, 0, 0], (self._rows, 1))])
        self._plain = np.concatenate([found for _, found in self._ask(plain)])

    def _groups_of(self, features: Array) -> Array:
        """A column has two: its numbers, and its terms."""
        return 2 * self._marginals.columns[features] + self._marginals.is_term[features]

    def _ask(
        self, jobs: Array, features: Sequence[int] = (), values: Sequence[float] = ()
    ) -> Iterator[tuple[slice, Array]]:
        """Spans of jobs, with each label's log-odds. Any entries given follow the rows' own."""
        model, probe, labels = self._model, self._probe, self._model.state.labels
        probe.codes = self._marginals.codes[np.append(self._drawn.features, features).astype(int)]
        probe.values = np.append(self._drawn.values, values)
        step = min(_STRENGTHS_AT_A_TIME // labels + 1, _JOBS_AT_A_TIME)
        for start in range(0, len(jobs), step):
            probe.jobs = np.ascontiguousarray(jobs[start : start + step], np.int64)
            probe.strengths = np.zeros((len(probe.jobs), labels))
            model.kernels[run_probe](model.encoder, model.state, model.task, self._workspace, probe)
            yield slice(start, start + step), self._log_odds(np.nan_to_num(probe.strengths))

    def _log_odds(self, strengths: Array) -> Array:
        """Of each label against all the others."""
        strengths, starts = strengths[:, self._parts], self._part_starts
        if self._model.task.kind == TAGS or not self._model.has_labels:
            return np.maximum.reduceat(strengths, starts, axis=1)
        odds = np.exp(np.maximum(strengths - strengths.max(axis=1, keepdims=True), -_SUREST))
        odds = np.add.reduceat(odds, starts, axis=1)
        others = odds.sum(axis=1, keepdims=True) - odds
        return np.log(odds / np.maximum(others, np.exp(-_SUREST)))

    def importances(self, place: int | None) -> dict[Hashable, float]:
        """Each row takes one column at a time from the next row, as in permutation importance."""
        count, rows = len(self._marginals.places), self._rows
        cells = self._drawn.rows * count + self._probe.groups // 2
        changed = np.union1d(cells, (cells - count) % (rows * count))
        donors, (its_rows, columns) = (changed + count) % (rows * count), np.divmod(changed, count)
        spans = cells.searchsorted(donors), cells.searchsorted(donors, "right")
        jobs = np.column_stack([its_rows, 2 * columns, 2 * columns + 2, *spans])
        moved = np.zeros(len(jobs))
        for span, after in self._ask(jobs):
            moved[span] = self._moved(self._plain[jobs[span, ROW]], after, place)
        sums, shares = np.bincount(columns, moved, count), collections.Counter[Any]()
        sums += not sums.any()
        for key, summed in zip(self._marginals.places, sums.tolist(), strict=True):
            shares[describe(key) if is_sealed(key) else key] += summed
        total = shares.total()
        return {key: share / total for key, share in shares.most_common()}

    def _moved(self, before: Array, after: Array, place: int | None) -> Array:
        """How far the probabilities have moved: the Kullback-Leibler divergence, both ways."""
        if place is not None:
            before, after = before[:, [place]], after[:, [place]]
        # A candidate's score means something only against another's.
        pull = (
            np.tanh(before / 2) - np.tanh(after / 2) if self._model.has_labels else before - after
        )
        return (pull * (before - after)).sum(axis=1)

    def _effects(self, features: Array, values: Array, total: int) -> Array:
        """For each feature at a value, each label's mean change in log-odds. `total` are wanted."""
        rows = int(
            np.clip(_BUDGET / 4 / (self._cost * (total or 1)), 1, min(_EFFECT_ROWS, self._rows))
        )
        marginals, entries = self._marginals, len(self._drawn.rows) + np.arange(len(features))
        # A category or a number takes the place of the row's own. A word or an element is added.
        names, groups = map(marginals.names.__getitem__, features), self._groups_of(features)
        takes_place = np.array([kind_of(n) == CATEGORY or not is_derived(n) for n in names], int)
        each = np.column_stack([groups, groups + takes_place, entries, entries + 1]).repeat(rows, 0)
        jobs = np.column_stack([np.tile(np.arange(rows), len(features)), each])
        sums = np.zeros((len(features), len(self.labels)))
        for span, after in self._ask(jobs, features.tolist(), values.tolist()):
            np.add.at(
                sums, np.arange(len(jobs))[span] // rows, after - self._plain[jobs[span, ROW]]
            )
        return sums / rows

    @functools.cached_property
    def _shown(self) -> dict[int, Any]:
        """By feature, the names to show: a term's with its text, and no pair or piece."""
        marginals, texts = self._marginals, captioned(self._model.encoder)
        names = map(texts.get, marginals.codes.tolist(), marginals.names)
        return {
            feature: name
            for feature, name in enumerate(names)
            if marginals.shares[feature] > 0
            and (
                (kind_of(name) in (CATEGORY, WORD) and isinstance(name[2], str))
                or not kind_of(name)
            )
            and not is_sealed(key_of(name))
        }

    def _grid(self, feature: int) -> Array:
        marginals = self._marginals
        if not marginals.is_number[feature]:
            return np.array([0, marginals.usual[feature]])
        knots = marginals.knots_of(feature)
        return knots if len(knots) else np.unique(marginals.quantiles(feature, _LEVELS))

    def effects(self, column: Hashable) -> tuple[list[Any], Array]:
        """A number's values, and then any categories or words; and a row of effects for each."""
        marginals = self._marginals
        if column not in marginals.places:
            raise ValueError(f"the model has no column {column!r}; importances() lists its columns")
        if self._model.encoder.lengths.get(column):
            raise ValueError(f"column {column!r} is a vector, which has no one curve")
        members = np.flatnonzero(marginals.columns == marginals.places[column]).tolist()
        shown, features, values = list[Any](), list[int](), list[float]()
        for feature in filter(self._shown.__contains__, members):
            name = self._shown[feature]
            grid = [1.0] if is_derived(name) else self._grid(feature).tolist()
            if is_derived(name):
                shown.append("=".join(TIME_PARTS[name[2]]) if name[2] in TIME_PARTS else name[2])
            else:
                shown += grid
            features += [feature] * len(grid)
            values += grid
        return shown, self._effects(np.array(features, int), np.array(values), len(values))

    def strongest(self, count: int) -> list[dict[str, float]]:
        """For each label, the features that move it most over the rows, each with its effect.

        A number's is the root mean square of its curve, with the sign of its trend.
        """
        marginals, features = self._marginals, np.array([*self._shown], int)
        numbers, others = (
            features[marginals.is_number[features] == each] for each in (True, False)
        )
        total, best = len(numbers) * len(_LEVELS) + len(others), np.zeros((3, 0, len(self.labels)))

        def offer(chosen: Array, effects: Array, sizes: Array) -> Array:
            every = np.concatenate(
                [best, np.broadcast_arrays(sizes, effects, chosen[:, None])], axis=1
            )
            return np.take_along_axis(every, (-every[:1]).argsort(1, kind="stable")[:, :count], 1)

        for chosen in np.array_split(numbers, len(numbers) // 128 + 1):
            values = np.ravel([marginals.quantiles(feature, _LEVELS) for feature in chosen])
            curves = self._effects(chosen.repeat(len(_LEVELS)), values, total)
            curves = curves.reshape(len(chosen), len(_LEVELS), len(self.labels))
            sizes = curves.std(axis=1)
            best = offer(chosen, np.copysign(sizes, (_LEVELS - 0.5) @ curves), sizes)
        for chosen in np.array_split(others, len(others) // 1024 + 1):
            effects = self._effects(chosen, marginals.usual[chosen], total)
            best = offer(chosen, effects, abs(effects) * np.sqrt(marginals.shares[chosen, None]))
        return [
            {
                describe(self._shown[int(feature)]): effect
                for size, effect, feature in rows
                if size > 0
            }
            for rows in best.T.tolist()
        ]
