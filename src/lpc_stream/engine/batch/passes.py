"""What a pass over a batch gives, and where its kernel writes that."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.engine.batch.kernels import Pass
from lpc_stream.engine.batch.threads import ChunkSize
from lpc_stream.engine.task import ANSWER, Task
from lpc_stream.engine.workspace import NO_LABEL
from lpc_stream.learners.base import TAGS

# For each row: its best label, all in order, those chosen, those and the best few, a number for
# each label, one number, nothing, or the best of two labels and the second's log-odds.
WINNER, RANKING, CHOSEN, CHOSEN_AND_BEST, SCORES, SCORE, NOTHING, WINNER_AND_LOGIT = range(8)
BEST_FEW = 5
# A span of rows is so short that its picks fit even if every label is chosen.
_MOST_PICKS = 1 << 20


class Chosen(NamedTuple):
    """How many labels each row has, and those of one row after another."""

    counts: Array
    labels: Array
    # If they were asked for, each row's best few.
    best: Array


class Answers:
    def __init__(self, task: Task, kind: int, rows: int, labels: int) -> None:
        hidden, self._labels = len(task.hidden_labels), max(labels, 1)
        self._has_picks = kind in (CHOSEN, CHOSEN_AND_BEST)
        self._has_logits = kind == WINNER_AND_LOGIT
        self._values: Array
        self._picks: dict[int, Array] = {}
        if kind in (SCORES, SCORE):
            self._values = np.zeros((rows, 1 if kind == SCORE else labels - hidden))
            # Tags have probabilities of their own. Those of classes start from the winner.
            skipped = hidden * (kind == SCORES)
            self._job = Pass(top=int(task.kind != TAGS), scores=self._values, hidden_labels=skipped)
        elif self._has_picks:
            self._values = np.zeros(rows, np.int32)
            best = np.full((rows * (kind == CHOSEN_AND_BEST), BEST_FEW), NO_LABEL, np.int32)
            self._job = Pass(top=BEST_FEW, counts=self._values, rankings=best)
        else:
            shape = rows * (kind != NOTHING), 1 if kind in (WINNER, WINNER_AND_LOGIT) else labels
            self._values = np.full(shape, NO_LABEL, np.int32)
            self._job = Pass(top=ANSWER, rankings=self._values)
            if self._has_logits:
                self._job.logits = np.full(rows, -np.inf)

    def for_thread(self) -> tuple[Pass, ChunkSize]:
        if not self._has_picks:
            return self._job, ChunkSize()
        job, rows = self._job.twin(), min(_MOST_PICKS // self._labels, len(self._values)) + 1
        job.picks = np.empty(rows * self._labels, np.int32)
        return job, ChunkSize(rows)

    def run(self, job: Pass, kernel: Callable[[int, int], int], start: int, stop: int) -> int:
        job.picked = 0
        reached = kernel(start, stop)
        if job.picked:
            self._picks[start] = job.picks[: job.picked].copy()
        return reached

    def result(self) -> Any:
        if not self._has_picks:
            return (self._values, self._job.logits) if self._has_logits else self._values
        parts = map(self._picks.__getitem__, sorted(self._picks))
        picks = np.concatenate([np.zeros(0, np.int32), *parts])
        return Chosen(self._values, picks, self._job.rankings)
