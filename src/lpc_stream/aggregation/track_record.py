"""How a model's recent answers have done, for its `summary`. No answer depends on it."""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.aggregation.qweighted import Tournament
from lpc_stream.aggregation.served import CHANCES, IS_GIVEN, LIKELIEST, Note
from lpc_stream.compiled.jit import method
from lpc_stream.compiled.lanes import LANES, load, store
from lpc_stream.compiled.sorting import keep_best
from lpc_stream.compiled.structs import Array, struct
from lpc_stream.compiled.tables import Tables, table
from lpc_stream.learners.linear import change
from lpc_stream.preferences.tags import RELEVANT, UNKNOWN

# Fading sums over the answers: 1; whether one was given; the numerator and the denominator of the
# score; the delay; and for those that had probabilities, 1 and the log loss. The last never fades.
_ANSWERS, _GIVEN, _HITS, _SIZES, _DELAY, _SAMPLED, _LOSS, _JUDGED = range(LANES)
# In answers: how far back it looks.
_MEMORY = 1000
_KEPT = np.where(np.arange(LANES) == _JUDGED, 1, 1 - 1 / _MEMORY)
# Probabilities cost a margin for each label, so after the first answers one in so many has them.
_FIRST_ANSWERS, _SAMPLING = 256, 8
_LISTED = LANES - LIKELIEST
_LEAST_CHANCE = 1e-7
# The rows of a tagger's note.
_TAGS, _COUNT = range(2)


@struct
class TrackRecord(Tables):
    sums: Array = table(np.float64, LANES)
    # Among many labels, each pair may follow a change before it has made enough mistakes to notice.
    watch: Array = table(np.float32, change.NUMBERS)

    @method
    def wants_chances(self, seed: int) -> bool:
        judged = int(self.sums[_JUDGED])
        return judged < _FIRST_ANSWERS or (seed + judged) % _SAMPLING == 0

    @method
    def note_chances(self, note: Note, tournament: Tournament, chances: Array) -> None:
        """The likeliest few labels' own, and the mean of the others'."""
        best, size, floor, rest = note.labels[LIKELIEST:], 0, -1.0, 1.0
        noted = note.numbers[CHANCES]
        for player in range(tournament.size):
            size, floor = keep_best(best, size, _LISTED, floor, player, chances)
        for place in range(_LISTED):
            if place < size:
                noted[LIKELIEST + place], rest = chances[best[place]], rest - chances[best[place]]
            best[place] = tournament.labels[best[place]] if place < size else -1
        noted[LIKELIEST - 1] = rest / max(tournament.size - size, 1)

    @method
    def judge_class(self, note: Note, is_right: bool, label: int) -> None:
        """With the true label, or a negative number if that is not known."""
        is_given, weight = note.labels[IS_GIVEN] > 0, note.stands_for
        self.add(note, is_given, is_given and is_right, is_given)
        if label >= 0 and note.labels[LIKELIEST] >= 0:
            weight *= 1 if self.sums[_JUDGED] <= _FIRST_ANSWERS + note.delay else _SAMPLING
            chance = note.numbers[CHANCES, LIKELIEST - 1]
            for place in range(LIKELIEST, LANES):
                chance = note.numbers[CHANCES, place] if note.labels[place] == label else chance
            self.sums[_SAMPLED] += weight
            self.sums[_LOSS] -= weight * math.log(max(chance, _LEAST_CHANCE))

    @method
    def note_tags(self, note: Note, chosen: Array) -> None:
        """Of a long answer, an even sample."""
        size = min(len(chosen), LANES)
        for place in range(size):
            note.numbers[_TAGS, place] = chosen[(2 * place + 1) * len(chosen) // (2 * size)]
        note.numbers[_COUNT, 0] = len(chosen)

    @method
    def judge_tags(self, note: Note, relevance: Array, relevant: int) -> None:
        """The score is micro-F1."""
        count, hits, known = int(note.numbers[_COUNT, 0]), 0, 0
        for tag in note.numbers[_TAGS, : min(count, LANES)]:
            hits, known = (
                hits + (relevance[int(tag)] == RELEVANT),
                known + (relevance[int(tag)] != UNKNOWN),
            )
        share = max(count / LANES, 1.0)
        self.add(note, count > 0, 2 * min(share * hits, relevant), share * known + relevant)

    @method
    def add(self, note: Note, is_given: bool, hits: float, size: float) -> None:
        sums, weight = self.sums, note.stands_for
        store(sums, 0, load(sums, 0) * load(_KEPT, 0))
        sums[_ANSWERS] += weight
        sums[_GIVEN] += weight * is_given
        sums[_HITS] += weight * hits
        sums[_SIZES] += weight * size
        sums[_DELAY] += weight * note.delay
        sums[_JUDGED] += 1
        if size:
            change.observe(self.watch, 1 - hits / size, change.PAIR_ALARM, note.example)

    def facts(self) -> dict[str, float | None]:
        """None where there is nothing to go by."""
        sums = self.sums.tolist()
        ratios = {
            "score": (_HITS, _SIZES),
            "log_loss": (_LOSS, _SAMPLED),
            "delay": (_DELAY, _ANSWERS),
            "answered": (_GIVEN, _ANSWERS),
        }
        return {name: sums[a] / sums[b] if sums[b] > 0 else None for name, (a, b) in ratios.items()}
