"""A last correction to each tag's logit, by how often the tag has been relevant.

One slope and one offset suit the common tags, which have most of the evidence. A rare tag's scores
mean less, and its small probabilities would add up to several times its count. So tags are grouped
by the octave of their count, and each group has offsets that follow Newton steps on the log loss.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from lpc_stream.aggregation.reranker import Shortlist
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import LANES, clip, first_lanes, load, store, where
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import Tables, table, work
from lpc_stream.learners.linear.calibration import CERTAIN, LONGEST_STEP, rough_chance, rough_exp
from lpc_stream.preferences.tags import UNKNOWN

_GROUPS = 24
# A group has an offset for the tags outside the shortlist, and for its unlikely and likely ones.
_TAIL, _UNLIKELY, _LIKELY = range(3)
_LIKELY_LOGIT = -2.5
# The errors of the tail are summed by tag, and taken up after so many examples.
_PERIOD = 8
# With more curvature an offset is steadier, and slower to follow the learner as that improves.
_LEAST_CURVATURE, _MOST_CURVATURE = 1.0, 30.0
_LARGEST_OFFSET = 20.0


@struct
class BaseRates(Tables):
    examples: Array = table(np.int64, 1)
    offsets: Array = table(np.float64, _GROUPS, 3)
    curvatures: Array = table(np.float64, _GROUPS, 3)

    # As of the last period: each tag's group, and that group's offset for the tail less the first
    # group's. So a new tag starts at 0.
    groups: Array = table(np.uint8, "label")
    tail_offsets: Array = table(np.float64, "label")
    # Sums over the present period.
    errors: Array = table(np.float64, "label")
    tag_curvatures: Array = table(np.float64, "label")
    sums: Array = work(np.float64, _GROUPS, 2)

    @method
    def correct(self, shortlist: Shortlist, logits: Array, labels: int) -> None:
        """After the reranker, or with an empty shortlist."""
        for place in range(shortlist.size):
            tag = shortlist.tags[place]
            shortlist.kinds[place] = kind = _LIKELY if logits[tag] > _LIKELY_LOGIT else _UNLIKELY
            group = self.group_of(tag)
            logits[tag] += self.offsets[group, kind] - self.offsets[group, _TAIL]
        for tag in range(0, labels, LANES):
            store(
                logits,
                tag,
                load(logits, tag) + load(self.tail_offsets, tag) + self.offsets[0, _TAIL],
            )

    @method
    def group_of(self, tag: int) -> int:
        return min(self.groups[tag], _GROUPS - 1)

    @method
    def learn(
        self, board: Any, relevance: Array, counts: Array, labels: int, weight: float
    ) -> None:
        """After `correct`, given how often each tag was relevant. The arrays are padded."""
        shortlist, logits = board.shortlist, board.logits
        for place in range(shortlist.size):
            tag = shortlist.tags[place]
            shortlist.truths[place], relevance[tag] = relevance[tag], UNKNOWN
        for tag in range(0, labels, LANES):
            truth = load(relevance, tag)
            share = where((truth > UNKNOWN) & first_lanes(labels - tag), weight, 0)
            chance = 1 / (1 + rough_exp(0 - clip(where(share > 0, load(logits, tag), 0), CERTAIN)))
            store(self.errors, tag, load(self.errors, tag) + share * (truth - chance))
            curvature = share * chance * (1 - chance)
            store(self.tag_curvatures, tag, load(self.tag_curvatures, tag) + curvature)
        for place in range(shortlist.size):
            tag = shortlist.tags[place]
            relevance[tag] = known = shortlist.truths[place]
            if known != UNKNOWN:
                chance = rough_chance(logits[tag])
                error, curvature = weight * (known - chance), weight * chance * (1 - chance)
                self.step(self.group_of(tag), shortlist.kinds[place], error, curvature)
        self.examples[0] += 1
        if self.examples[0] % _PERIOD == 0:
            self.close_period(counts, labels)

    @method
    def step(self, group: int, kind: int, error: float, curvature: float) -> None:
        total = self.curvatures[group, kind] + curvature
        step = min(max(error / (_LEAST_CURVATURE + total), -LONGEST_STEP), LONGEST_STEP)
        offset = self.offsets[group, kind] + step
        self.offsets[group, kind] = min(max(offset, -_LARGEST_OFFSET), _LARGEST_OFFSET)
        self.curvatures[group, kind] = min(total, _MOST_CURVATURE)

    @method
    def close_period(self, counts: Array, labels: int) -> None:
        sums = self.sums
        for group in range(_GROUPS):
            sums[group, 0] = sums[group, 1] = 0
        for tag in range(1, labels):
            sums[self.group_of(tag), 0] += self.errors[tag]
            sums[self.group_of(tag), 1] += self.tag_curvatures[tag]
            self.errors[tag] = self.tag_curvatures[tag] = 0
            while counts[tag] >= 2 << self.group_of(tag) and self.groups[tag] < _GROUPS - 1:
                self.groups[tag] += 1
        for group in range(_GROUPS):
            self.step(group, _TAIL, sums[group, 0], sums[group, 1])
        for tag in range(1, labels):
            self.tail_offsets[tag] = (
                self.offsets[self.group_of(tag), _TAIL] - self.offsets[0, _TAIL]
            )
