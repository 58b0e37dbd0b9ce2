"""A watch for labels that come in runs."""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.compiled.draws import mixed
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import Tables, table
from lpc_stream.encoding.row import Row

# The most examples of a label that are kept track of.
MOST_ROWS = 50
# In examples: how far back "of late" reaches.
_RECENT = 16
# A label is in a run if its share of late exceeds its usual one by so much, and by so many standard
# deviations besides.
_LEAST_EXCESS, _DEVIATIONS = 0.1, 3.0
_EXAMPLES, _DRAWS = range(2)


@struct
class Runs(Tables):
    """A subclass remembers what each label's rows are like, and can `recall` one into `row`."""

    row: Row
    totals: Array = table(np.int64, 2)
    counts: Array = table(np.int64, "label")
    # Its share of late, as of its last example.
    shares: Array = table(np.float64, "label")
    last_seen: Array = table(np.int64, "label")

    @method
    def draw(self, choices: int) -> int:
        self.totals[_DRAWS] += 1
        return mixed(self.totals[_DRAWS]) % choices

    @method
    def count(self, label: int) -> bool:
        """Count an example. Gives whether its label is in a run."""
        self.totals[_EXAMPLES] += 1
        self.counts[label] += 1
        now, fading = self.totals[_EXAMPLES], 1 - 1 / _RECENT
        share = self.shares[label] * fading ** float(now - self.last_seen[label]) + 1 / _RECENT
        self.shares[label], self.last_seen[label] = share, now
        usual = self.counts[label] / now
        deviation = math.sqrt(usual * (1 - usual) / (2 * _RECENT))
        return share - usual > _LEAST_EXCESS + _DEVIATIONS * deviation

    def _fit_row(self, dense: int, entries: int) -> None:
        room = len(self.row.slots)
        if dense > len(self.row.dense) or entries > room:
            self.row = Row(dense, room if entries <= room else 2 * entries)
