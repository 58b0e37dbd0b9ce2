"""Progressive validation: predict each example, then learn it."""

from __future__ import annotations

import collections
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from lpc_stream.cli.evaluation.tallies import ClassTally, MetricTally
from lpc_stream.cli.tasks import CommandTask
from lpc_stream.files.schema.columns import Columns
from lpc_stream.files.table import Block, Example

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
    """Times a model and tallies its answers. With a `delay`, examples are learned that late.

    `prepare` converts an example for the model, outside the time that is measured.
    """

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
        name: str = "lpc-stream",
        prepare: Callable[[Any, Any], tuple[Any, Any]] = lambda x, y: (x, y),
    ) -> None:
        self.name, self._prepare = name, prepare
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
        probabilities = self.probability_tally.metrics if self.probability_tally else {}
        return tally.metrics | answered | probabilities

    @property
    def examples_per_second(self) -> float:
        return self.examples / self.seconds

    def take_block(self, block: Block) -> None:
        """In one compiled loop, with no delay. If a row is refused, none is counted."""
        start = time.perf_counter()
        answers = self.task.test_many(self.model, block, self.learns)
        self.seconds += time.perf_counter() - start
        self._count(block.y, answers)

    def take_each(self, examples: Iterable[Example]) -> None:
        for example in examples:
            self.predict(*example)
            if self.due_line is not None:
                self.learn_due()

    def predict(self, line: int, x: Any, y: Any, w: float) -> None:
        example = self._prepare(x, y)
        start = time.perf_counter()
        answer = self.task.predict_one(self.model, example[0])
        probabilities = self.model.predict_proba_one(example[0]) if self.probability_tally else None
        self.seconds += time.perf_counter() - start
        # The very first example has no probabilities, which River's validation skips too.
        if probabilities and self.probability_tally:
            self.probability_tally.add([y], [probabilities])
        self._count([y], [self.task.for_tally(self.model, example[0], answer)])
        if self.learns:
            self._waiting.append((line, *example, w))

    @property
    def due_line(self) -> int | None:
        """The line of the example that is to be learned now."""
        return self._waiting[0][0] if len(self._waiting) > self._delay else None

    def learn_due(self) -> None:
        _, x, y, w = self._waiting.popleft()
        start = time.perf_counter()
        self.task.learn_one(self.model, x, y, w)
        self.seconds += time.perf_counter() - start

    def _count(self, truths: Sequence[Any], answers: Sequence[Any]) -> None:
        start = 0
        while start < len(truths):
            spacing, stop = self._spacing, len(truths)
            if spacing:
                stop = min(start + spacing - self.examples % spacing, stop)
            self.tally.add(truths[start:stop], answers[start:stop])
            self.examples += stop - start
            start = stop
            if spacing and self.examples % spacing == 0:
                self.curve.append((self.examples, next(iter(self.tally.metrics.values()))))
                if len(self.curve) == _MOST_POINTS:
                    self.curve, self._spacing = self.curve[1::2], 2 * spacing
