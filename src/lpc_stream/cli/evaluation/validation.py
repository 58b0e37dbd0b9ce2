"""Progressive validation: predict each example, then learn it."""

from __future__ import annotations

import collections
import time
from collections.abc import Sequence
from typing import Any

from lpc_stream.cli.evaluation.tallies import ClassTally, MetricTally
from lpc_stream.cli.tasks import CommandTask
from lpc_stream.files.schema.columns import Columns
from lpc_stream.files.table import Block

_MOST_POINTS = 400

# Enough examples for a default to choose its learner, and so to compile its kernels.
TRIAL_ROWS = 300


def _probability_tally() -> MetricTally:
    from lpc_stream import metrics

    return MetricTally(
        lambda label: [label],
        brier_score=metrics.BrierScore(),
        log_loss=metrics.LogLoss(),
        calibration_error=metrics.CalibrationError(),
    )


class Validation:
    """Times a model and tallies its answers. With a `delay`, examples are learned that late."""

    name = "lpc-stream"

    def __init__(
        self,
        model: Any,
        task: CommandTask,
        columns: Columns,
        *,
        learns: bool = True,
        delay: int = 0,
        curve: bool = False,
        probabilities: bool = False,
    ) -> None:
        self.model, self.task, self.tally = model, task, task.new_tally(columns)
        self.probability_tally = _probability_tally() if probabilities else None
        self.examples = 0
        self.seconds = 0.0
        # The main metric so far, at even distances.
        self.curve: list[tuple[int, float]] = []
        self._spacing = int(curve)
        self.learns, self._delay = learns, delay
        self.may_abstain = False
        self._waiting: collections.deque[tuple[int, Any, Any, float]] = collections.deque()

    @property
    def metrics(self) -> dict[str, float]:
        tally = self.tally
        answered = tally.answered if self.may_abstain and isinstance(tally, ClassTally) else {}
        return (
            tally.metrics
            | answered
            | (self.probability_tally.metrics if self.probability_tally else {})
        )

    @property
    def examples_per_second(self) -> float:
        return self.examples / self.seconds

    def take_block(self, block: Block) -> None:
        """All of it in one compiled loop, or if a row is refused, none. It knows no delay."""
        start = time.perf_counter()
        answers = self.task.test_many(self.model, block, self.learns)
        self.seconds += time.perf_counter() - start
        self._count(block.y, answers)

    def predict(self, line: int, x: Any, y: Any, w: float = 1.0) -> None:
        example = self._prepare(x, y)
        start = time.perf_counter()
        answer = self._predict_one(example[0])
        probabilities = self._predict_proba_one(example[0]) if self.probability_tally else None
        self.seconds += time.perf_counter() - start
        # The very first example has no probabilities, which River's validation skips too.
        if probabilities and self.probability_tally:
            self.probability_tally.add([y], [probabilities])
        self._count([y], [self._for_tally(example[0], answer)])
        if self.learns:
            self._waiting.append((line, *example, w))

    @property
    def due_line(self) -> int | None:
        """The line of the example that is to be learned now."""
        return self._waiting[0][0] if len(self._waiting) > self._delay else None

    def learn_due(self) -> None:
        _, x, y, w = self._waiting.popleft()
        start = time.perf_counter()
        self._learn_one(x, y, w)
        self.seconds += time.perf_counter() - start

    def _prepare(self, x: Any, y: Any) -> tuple[Any, Any]:
        return x, y

    def _learn_one(self, x: Any, y: Any, w: float) -> None:
        self.task.learn_one(self.model, x, y, w)

    def _predict_one(self, x: Any) -> Any:
        return self.task.predict_one(self.model, x)

    def _for_tally(self, x: Any, answer: Any) -> Any:
        return self.task.for_tally(self.model, x, answer)

    def _predict_proba_one(self, x: Any) -> dict[Any, float]:
        return self.model.predict_proba_one(x)

    def _count(self, truths: Sequence[Any], answers: Sequence[Any]) -> None:
        start = 0
        while start < len(truths):
            spacing = self._spacing
            stop = (
                min(start + spacing - self.examples % spacing, len(truths))
                if spacing
                else len(truths)
            )
            self.tally.add(truths[start:stop], answers[start:stop])
            self.examples += stop - start
            start = stop
            if spacing and self.examples % spacing == 0:
                self.curve.append((self.examples, next(iter(self.tally.metrics.values()))))
                if len(self.curve) == _MOST_POINTS:
                    self.curve, self._spacing = self.curve[1::2], 2 * spacing
