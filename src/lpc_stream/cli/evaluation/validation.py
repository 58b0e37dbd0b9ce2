"""Progressive validation: predict each example, then learn it."""

from __future__ import annotations

import collections
import datetime
import math
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from lpc_stream.cli.evaluation.curve import Curve
from lpc_stream.cli.evaluation.tallies import ClassTally
from lpc_stream.cli.evaluation.two_classes import TwoClassTally
from lpc_stream.cli.tasks import CommandTask
from lpc_stream.estimators.classifier import PairwiseClassifier
from lpc_stream.files.schema.columns import Columns
from lpc_stream.files.table import Block, Example

# Enough examples for a default to choose its learner, and so to compile its kernels.
TRIAL_ROWS = 300
# A clock that stands still would fill the memory.
_MOST_WAITING = 1_000_000

# Takes a model's refusal of an example, with its line and target. It raises, or skips the example.
Blame = Callable[[Exception, int, Any], None]


def reraise(error: Exception, _line: int, _y: Any) -> None:
    raise error


def _probability_metrics() -> dict[str, Any]:
    from lpc_stream import metrics

    return {
        "brier_score": metrics.BrierScore(),
        "log_loss": metrics.LogLoss(),
        "calibration_error": metrics.CalibrationError(),
    }


class Validation:
    """Times a model, and tallies the answers that it gives once it has had a label.

    With a `delay`, an example is learned after so many more, or after so long by their times.
    """

    def __init__(
        self,
        model: Any,
        task: CommandTask,
        columns: Columns,
        *,
        learns: bool = True,
        delay: int | datetime.timedelta = 0,
        curve: bool = False,
        probabilities: bool = False,
        two_classes: bool = False,
    ) -> None:
        self.model, self.task, self.tally = model, task, task.new_tally(columns)
        self.curve = Curve(self.tally) if curve else None
        self.probability_metrics = _probability_metrics() if probabilities else {}
        # It is dropped if a third class comes.
        self._two_classes = TwoClassTally() if two_classes else None
        # Of the examples before the first label, only their labels count.
        self._early = task.new_tally(columns)
        self._early.labels = self.tally.labels
        self.examples = self.unscored = 0
        self.seconds = 0.0
        self.learns, self._has_learned, self.may_abstain = learns, not learns, False
        self._is_delayed, self._is_timed = bool(delay), isinstance(delay, datetime.timedelta)
        # Without times, the clock is the count of examples.
        self._wait = delay.total_seconds() if isinstance(delay, datetime.timedelta) else delay + 1
        self._waiting: collections.deque[tuple[float, int, Any, Any, float]] = collections.deque()

    @property
    def two_classes(self) -> TwoClassTally | None:
        return self._two_classes if self._two_classes and self._two_classes.has_both else None

    @property
    def metrics(self) -> dict[str, float]:
        tally = self.tally
        answered = tally.answered if self.may_abstain and isinstance(tally, ClassTally) else {}
        ranked = self.two_classes.metrics if self.two_classes else {}
        probabilities = {name: metric.get() for name, metric in self.probability_metrics.items()}
        return tally.metrics | ranked | answered | probabilities

    @property
    def reliability(self) -> list[tuple[float, float, float]]:
        """Of the rarer of two classes, or else of the top label."""
        if self.two_classes:
            return self.two_classes.reliability
        return self.probability_metrics["calibration_error"].curve

    @property
    def examples_per_second(self) -> float:
        return self.examples / self.seconds

    @property
    def takes_blocks(self) -> bool:
        """The compiled loop that learns has no delay, and gives the odds of one pair only."""
        lacks_odds = (
            self.learns and self._two_classes and type(self.model) is not PairwiseClassifier
        )
        needs_rows = self._is_delayed or self.probability_metrics or lacks_odds
        return self.task.learns_blocks and not needs_rows

    def expect(self, truths: Sequence[Any]) -> None:
        """To see a third class coming saves asking for probabilities, unless it will be refused."""
        may_grow = self._two_classes and (not self.learns or self.model.max_labels > 2)
        if may_grow and len({*truths, *self.model.labels}) > 2:
            self._two_classes = None

    def take_block(self, block: Block) -> None:
        """In one compiled loop. If a row is refused, none is counted."""
        start, label, chances, early = time.perf_counter(), None, [], 0
        if self.learns and self._two_classes:
            answers, label, chances = self.model._predict_learn_two(block.rows, block.y, block.w)
        else:
            answers = self.task.test_many(self.model, block, self.learns)
        self.seconds += time.perf_counter() - start
        if self._two_classes and not self.learns and self.model.labels:
            label, chances = self.model.labels[0], self.model.predict_proba_many(block.rows)[:, 0]
        while not self._has_learned and early < len(answers):
            self._has_learned = (block.w[early] if isinstance(block.w, list) else block.w) > 0
            early += 1
        self._count(block.y, answers, early, label, chances)

    def take_each(self, examples: Iterable[Example], blame: Blame = reraise) -> list[Example]:
        """Gives those that were not refused."""
        model, task = self.model, self.task
        asks_probabilities = bool(self._two_classes or self.probability_metrics)
        taken: list[Example] = []
        answers, probabilities, early = [], [], 0
        for example in examples:
            now = example.time if self._is_timed else self.examples + len(taken)
            if self._waiting:
                self.learn_due(blame, now)
            is_early = not self._has_learned
            try:
                x, y = self._prepare(example)
                start = time.perf_counter()
                answer = task.predict_one(model, x)
                self.seconds += time.perf_counter() - start
                answer = task.for_tally(model, x, answer)
                found = model.predict_proba_one(x) if asks_probabilities else {}
                if self._is_delayed:
                    self._waiting.append((now + self._wait, example.line, x, y, example.w))
                elif self.learns:
                    self._learn(x, y, example.w)
            except (TypeError, ValueError) as error:
                blame(error, example.line, example.y)
                continue
            taken.append(example)
            answers.append(answer)
            probabilities.append(found)
            early += is_early
        truths = [example.y for example in taken]
        for metric in self.probability_metrics.values():
            for truth, found in zip(truths[early:], probabilities[early:], strict=True):
                metric.update(truth, found)
        label = truths[-1] if truths and asks_probabilities else None
        self._count(truths, answers, early, label, [p.get(label, 0.0) for p in probabilities])
        if self._is_timed and len(self._waiting) > _MOST_WAITING:
            raise ValueError(
                f"over {_MOST_WAITING:,} examples are waiting for their labels; shorten --delay, "
                "or give it as a number of examples"
            )
        return taken

    def learn_due(self, blame: Blame, now: float = math.inf) -> None:
        while self._waiting and self._waiting[0][0] <= now:
            _, line, x, y, w = self._waiting.popleft()
            try:
                self._learn(x, y, w)
            except (TypeError, ValueError) as error:
                blame(error, line, None)

    def _prepare(self, example: Example) -> tuple[Any, Any]:
        """Its x and y for the model, outside the time that is measured."""
        return example.x, example.y

    def _learn(self, x: Any, y: Any, w: float) -> None:
        start = time.perf_counter()
        self.task.learn_one(self.model, x, y, w)
        self.seconds += time.perf_counter() - start
        self._has_learned |= w > 0

    def _count(
        self, truths: list[Any], answers: list[Any], early: int, label: Any, chances: Any
    ) -> None:
        """The first few are `early`. For two classes, `chances` are those of `label`."""
        self.examples, self.unscored = self.examples + len(truths), self.unscored + early
        self._early.add(truths[:early], answers[:early])
        (self.curve or self.tally).add(truths[early:], answers[early:])
        if len(self.tally.labels) > 2:
            self._two_classes = None
        if self._two_classes and len(chances):
            self._two_classes.add(truths[early:], label, chances[early:])
