"""A Gaussian for each label, over a row's numbers. It does not depend on the order of the rows.

Each label has a mean, and a square root of the inverse of its scatter plus a ridge. It scores by
Student's t, at k·d². Where that is too much, all labels pool one scatter. That is streaming linear
discriminant analysis, and scores at k·d.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import (
    LANES,
    bit_count,
    clip,
    load,
    near_log,
    padded,
    splat,
    store,
    total,
    where,
)
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import SelfSized, Shape, check_range, resized, table, work
from lpc_stream.encoding.row import CENTRE, INVERSE
from lpc_stream.encoding.scaling.sightings import BITS, FREQUENT
from lpc_stream.encoding.scaling.standardiser import CLIP, LARGEST
from lpc_stream.learners.linear.second_order import project, step_with_root

# The most products that scoring a row by each label's own scatter may take.
_MOST_PRODUCTS = 1 << 17
# In examples of unit variance. More is safer where there are few rows, and blurs correlations.
_RIDGE, _POOLED_RIDGE = 0.5, 150.0
# More degrees of freedom would let one far value rule a label out.
_MOST_FREEDOM = 20.0
# A scatter takes every example of a label up to so many, then every second, and so on. With more
# it is a little more exact, and takes longer.
_THINNING, _POOLED_THINNING = 256, 32
# The means follow about so many of a label's examples.
_MEMORY = 4096.0
# A late column's mean counts in full once it is of so many values. Before, it is mostly noise.
_WELL_KNOWN = 64.0
# The scaling is taken anew as the rows double, and if a column has moved by so many deviations, or
# by this factor. Before so many rows, the scatter is worth less than a ridge of the right size.
_FAR, _SETTLED = 2.0, 16
# Pooled, it costs k·d², and so is considered only after every so many rows.
_PERIOD = 256
# No change of scale counts for more than this factor.
_MOST_STRETCH = 8.0
# In deviations, at most. A finer grid would say more of a rare label, and of its examples.
_GRID = 0.5
_EXAMPLES, _SAMPLES, _LOG_DETERMINANT = range(3)
# A label's log-likelihood is offset − power · log(1 + factor · distance²).
_OFFSET, _POWER, _FACTOR = range(3)
IMPOSSIBLE = -1e6


@struct
class Gaussians(SelfSized):
    # The dense slots of the numbers, and then the constant's, which is always unknown.
    columns: Array = table(np.int32, "number")
    size: Array = table(np.int64, 1)
    scaling: Array = table(np.float64, 2, "number")
    # Unscaled, and how many values each is of.
    means: Array = table(np.float64, "class", "number", for_learning=True)
    known: Array = table(np.float32, "class", "number", for_learning=True)
    centres: Array = table(np.float32, "class", "number")
    counts: Array = table(np.float64, "class", 3)
    # A bit for each of a label's examples, by its hash, so that copies count once.
    sightings: Array = table(np.int32, "class", for_learning=True)
    densities: Array = table(np.float32, 3, "class")
    roots: Array = table(np.float32, "matrix", "number", "number", identity=True)
    # If pooled: each centre times the inverse of the scatter, and the examples in that.
    directions: Array = table(np.float32, "class", "number")
    pooled: Array = table(np.float64, 1)

    values: Array = work(np.float64, "number")
    scaled: Array = work(np.float32, "number")
    scores: Array = work(np.float32, "class")
    # What `project` takes, and its results.
    dense_size: int
    dense: Array = work(np.float32, "number")
    filled_size: int
    filled: Array = work(np.uint32, "number")
    projection: Array = work(np.float32, "number")
    image: Array = work(np.float32, "number")

    @method
    def is_pooled(self) -> bool:
        return len(self.roots) == 1

    @method
    def read(self, raw: Array, dense_size: int) -> None:
        """An unknown value stays NaN."""
        self.dense_size = self.filled_size = self.size[0]
        for at, column in enumerate(self.columns):
            self.values[at] = raw[column] if column < dense_size else math.nan
        for at in range(0, len(self.columns), LANES):
            store(self.scaled, at, self.standardised(load(self.values, at), at))

    @method
    def standardised(self, values: Any, at: int) -> Any:
        offsets = clip(values, LARGEST) - load(self.scaling, (CENTRE, at))
        return clip(offsets * load(self.scaling, (INVERSE, at)), CLIP)

    @method
    def distance(self, label: int) -> float:
        """Squared, from a label's centre. An unknown value is taken to lie there."""
        for at in range(0, self.dense_size, LANES):
            offsets = load(self.scaled, at) - load(self.centres, (label, at))
            store(self.dense, at, where(offsets == offsets, offsets, 0))
        return project(self.roots, 0 if self.is_pooled() else label, self, self.projection)

    @method
    def score(self, labels: int) -> None:
        """After `read`: each label's log-likelihood, up to a constant."""
        scores, densities = self.scores, self.densities
        if self.is_pooled():
            for label in range(labels):
                sums = splat(0.0)
                for at in range(0, self.dense_size, LANES):
                    scaled = load(self.scaled, at)
                    offsets = where(scaled == scaled, scaled, 0) - 0.5 * load(
                        self.centres, (label, at)
                    )
                    sums += offsets * load(self.directions, (label, at))
                scores[label] = total(sums) * (1 + self.pooled[0] / _POOLED_RIDGE)
        else:
            for label in range(labels):
                scores[label] = self.distance(label)
            for at in range(0, labels, LANES):
                logs = near_log(1 + load(densities, (_FACTOR, at)) * load(scores, at))
                offsets, powers = load(densities, (_OFFSET, at)), load(densities, (_POWER, at))
                store(scores, at, offsets - powers * logs)
        for label in range(labels):
            is_known = self.counts[label, _EXAMPLES] > 0 and scores[label] > IMPOSSIBLE
            scores[label] = min(scores[label], -IMPOSSIBLE) if is_known else IMPOSSIBLE

    @method
    def blur(self, label: int, row_hash: int) -> bool:
        """After `read`. A rare label's mean would give its examples away, so they go on a grid.

        Gives whether any value is left, as a column has no grid until it has varied.
        """
        if bit_count(np.int64(self.sightings[label])) >= FREQUENT:
            return True
        self.sightings[label] |= 1 << row_hash % BITS
        is_left = False
        for at in range(self.dense_size):
            inverse = self.scaling[INVERSE, at]
            width = 2.0 ** np.floor(math.log2(_GRID / inverse)) if inverse > 0 else math.nan
            self.values[at] = np.rint(self.values[at] / width) * width
            is_left |= self.values[at] == self.values[at]
        for at in range(0, len(self.columns), LANES):
            store(self.scaled, at, self.standardised(load(self.values, at), at))
        return is_left

    @method
    def learn(self, label: int) -> None:
        """After `read`."""
        counts, means, known = self.counts[label], self.means, self.known
        counts[_EXAMPLES] += 1
        examples = int(counts[_EXAMPLES])
        period = 1 + examples // (_POOLED_THINNING if self.is_pooled() else _THINNING)
        is_sampled = examples % period == 0
        if is_sampled and examples > 1:
            self.widen(label, examples / (examples - 1))
        for at in range(0, self.dense_size, LANES):
            values, mean = clip(load(self.values, at), LARGEST), load(means, (label, at))
            inverse, count = load(self.scaling, (INVERSE, at)), load(known, (label, at))
            count = where((values == values) & (count < _MEMORY), count + 1, count)
            # A wild value counts as one at the clip.
            offsets = values - mean
            offsets = where((count > 1) & (inverse > 0), clip(offsets, 2 * CLIP / inverse), offsets)
            store(means, (label, at), where(values == values, mean + offsets / count, mean))
            store(known, (label, at), count)
        if is_sampled:
            self.describe(label)

    @method
    def widen(self, label: int, noise: float) -> None:
        """Add the row's offset to the scatter, as a Kalman filter takes a measurement."""
        spread, image, is_pooled = self.distance(label), self.image, self.is_pooled()
        noise *= _POOLED_RIDGE if is_pooled else _RIDGE
        beta = 1 / (spread + noise)
        for at in range(0, len(image), LANES):
            store(image, at, 0)
        matrix = 0 if is_pooled else label
        step_with_root(
            self.roots, matrix, image[: self.dense_size], self.projection, 1, beta, noise
        )
        if not is_pooled:
            self.counts[label, _SAMPLES] += 1
            self.counts[label, _LOG_DETERMINANT] += math.log1p(spread / noise)
            return
        self.pooled[0] += 1
        for other in range(len(self.centres)):
            sums = splat(0.0)
            for at in range(0, self.dense_size, LANES):
                sums += load(image, at) * load(self.centres, (other, at))
            step = np.float32(beta * total(sums))
            for at in range(0, self.dense_size, LANES):
                moved = load(self.directions, (other, at)) - step * load(image, at)
                store(self.directions, (other, at), moved)

    @method
    def describe(self, label: int) -> None:
        """Derive what `score` needs from a label's mean and scatter."""
        size, counts = self.dense_size, self.counts[label]
        for at in range(0, size, LANES):
            centre = self.standardised(load(self.means, (label, at)), at)
            known = load(self.known, (label, at))
            share = clip(known / min(counts[_EXAMPLES], _WELL_KNOWN), 1)
            store(self.centres, (label, at), where(known > 0, share * centre, 0))
            store(self.dense, at, load(self.centres, (label, at)))
        if self.is_pooled():
            project(self.roots, 0, self, self.projection)
            for slot in range(size):
                sums = splat(0.0)
                for at in range(0, size, LANES):
                    sums += load(self.roots, (0, slot, at)) * load(self.projection, at)
                self.directions[label, slot] = total(sums)
            return
        freedom = min(counts[_SAMPLES] + 4, _MOST_FREEDOM)
        power, factor = (freedom + size) / 2, (counts[_SAMPLES] + 2) / (_RIDGE * freedom)
        offset = math.lgamma(power) - math.lgamma(freedom / 2) + size / 2 * math.log(factor)
        self.densities[_OFFSET, label] = offset - counts[_LOG_DETERMINANT] / 2
        self.densities[_POWER, label], self.densities[_FACTOR, label] = power, factor

    @method
    def follow(self, moments: Array, rows: int, is_due: bool) -> None:
        """Take the running scaling, if it is time."""
        scaling, columns = self.scaling, self.columns[: self.size[0]]
        is_due |= rows & (rows - 1) == 0
        for at in range(0 if self.is_pooled() and rows % _PERIOD else len(columns)):
            old, new = scaling[INVERSE, at], moments[INVERSE, columns[at]]
            shift = abs(moments[CENTRE, columns[at]] - scaling[CENTRE, at])
            is_due |= old > _FAR * new or new > _FAR * old or shift * old > _FAR
        if not is_due:
            return
        self.dense_size = self.filled_size = len(columns)
        for at, column in enumerate(columns):
            old, new = scaling[INVERSE, at], moments[INVERSE, column]
            if rows > _SETTLED and old > 0 and new > 0:
                self.stretch_column(at, min(max(old / new, 1 / _MOST_STRETCH), _MOST_STRETCH))
            scaling[CENTRE, at], scaling[INVERSE, at] = moments[CENTRE, column], new
        for label in range(len(self.counts)):
            if self.counts[label, _EXAMPLES]:
                self.describe(label)

    @method
    def stretch_column(self, slot: int, stretch: float) -> None:
        """So that the scatters mean the same in the new scale."""
        roots, change = self.roots, 2 * math.log(stretch)
        for matrix in range(len(roots)):
            if self.is_pooled() or self.counts[matrix, _SAMPLES]:
                self.counts[matrix, _LOG_DETERMINANT] -= change
                for at in range(0, self.dense_size, LANES):
                    store(roots, (matrix, slot, at), stretch * load(roots, (matrix, slot, at)))

    def sample(self, rows: int, random: np.random.Generator) -> dict[int, Array]:
        """By dense slot, standardised values from the mixture of all labels. It may be empty."""
        size, examples = int(self.size[0]), self.counts[:, _EXAMPLES]
        if not size or not examples.any():
            return {}
        labels = examples.cumsum().searchsorted(
            (random.permutation(rows) + 0.5) / rows * examples.sum()
        )
        drawn, is_pooled = random.normal(size=(rows, size)), self.is_pooled()
        for matrix in [0] if is_pooled else np.unique(labels):
            chosen = (labels == matrix) | is_pooled
            samples = (
                self.pooled[0] / _POOLED_RIDGE
                if is_pooled
                else self.counts[matrix, _SAMPLES] / _RIDGE
            )
            root = self.roots[matrix, :size, :size].astype(float)
            drawn[chosen] = np.linalg.lstsq(root.T, drawn[chosen].T)[0].T / math.sqrt(1 + samples)
        return dict(
            zip(self.columns.tolist(), (drawn + self.centres[labels, :size]).T, strict=False)
        )

    def make_room(self, classes: int, columns: Array, max_bytes: int) -> int:
        """The scatters start again if they must be pooled. Gives the bytes that it takes."""
        width = padded(len(columns))
        matrices = classes if classes * width**2 <= min(_MOST_PRODUCTS, max_bytes // 8) else 1
        size = 4 * width * (matrices * width + 5 * classes)
        if not 0 < size <= max_bytes:
            self.clear()
            return 0
        if (matrices == 1) != self.is_pooled() and len(self.roots):
            self.stretch({"matrix": 0})
            self.counts, self.pooled = self.counts * [1.0, 0, 0], np.zeros(1)
        self.stretch({"class": classes, "number": width, "matrix": matrices})
        self.columns, self.size = resized(columns.astype(np.int32), width), np.array([len(columns)])
        return size

    def stretch(self, lengths: dict[str, int]) -> None:
        super().stretch(lengths)
        self.filled = np.arange(len(self.columns), dtype=np.uint32)

    def compact(self, axis: str, kept: Array, capacity: Shape | None = None) -> None:
        super().compact(axis, kept, capacity)
        if axis == "class" and not self.is_pooled():
            super().compact("matrix", kept)

    @classmethod
    def check_tables(cls, tables: dict[str, Array], shape: Shape) -> None:
        super().check_tables(tables, shape)
        lengths = cls.own_lengths(tables)
        if lengths["number"] % LANES or lengths["matrix"] not in (1, lengths["class"]):
            raise ValueError("the Gaussians have a size that none can have")
        check_range("size", tables["size"], 0, lengths["number"] + 1)
        check_range("columns", tables["columns"], 0, shape.dense)
        check_range("counts", tables["counts"][:, :_LOG_DETERMINANT], 0, 2**62)
