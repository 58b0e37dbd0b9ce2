"""What all tasks share: feeding examples to a model's kernels, safely and in one way."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from lpc_stream.compiled.tables import Extent
from lpc_stream.encoding.encoder import COMPLETE, HAS_NEW_NAMES, LACKS_COLUMN, UNREADABLE
from lpc_stream.encoding.features import Features, FlatRow, Flattener
from lpc_stream.encoding.layout import NARROW_TABLE, Census, judge_layout
from lpc_stream.estimators.memory import Budget
from lpc_stream.estimators.model import Model
from lpc_stream.estimators.notices import Notices
from lpc_stream.estimators.scratch import DECLINED, NEEDS_ROOM, Scratch, this_thread
from lpc_stream.estimators.shortcuts import CLOSED, Shortcut
from lpc_stream.estimators.task import Task
from lpc_stream.estimators.warm_up import WarmUp
from lpc_stream.learners.base import Learner

Among = Iterable[Hashable] | None


class Setup(NamedTuple):
    task: Task
    features: Features
    learner: Learner | None
    max_memory: int
    max_labels: int


class Core:
    """A model, with its lock, its warm-up and its warnings. Hold `lock` around every use.

    An estimator first hands a dict to one of the `shortcuts`, which need no lock. That declines,
    changing nothing, if it meets anything unusual. The methods here are the general path for those
    cases. They end in the same kernel.
    """

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.lock = threading.Lock()
        self.flattener = Flattener(setup.features)
        self.notices = Notices(self.flattener.roles)
        # Whether a kernel may read the user's dicts as they are.
        self.reads_raw = not self.flattener.roles
        self._budget = Budget(setup.max_memory, type(setup.task.aggregator()))
        self.model = Model(setup.task, setup.features, setup.learner, self._budget, self.notices)
        self.warm_up: WarmUp | None = self._new_warm_up()
        self.shortcuts = self.model.shortcuts

    def open_for_predicting(self, kernel: Callable[..., int]) -> None:
        if self.shortcuts.to_predict is CLOSED:
            self.shortcuts.to_predict = self._shortcut(kernel)

    def open_for_learning(self, kernel: Callable[..., int]) -> None:
        if self.shortcuts.to_learn is CLOSED and not self.warm_up:
            self.shortcuts.to_learn = self._shortcut(kernel)

    def _shortcut(self, kernel: Callable[..., int]) -> Shortcut:
        model = self.model
        has_labels = len(model.labels.names) > len(self.setup.task.own_labels)
        if not (self.reads_raw and has_labels and model.state.is_compiled):
            return CLOSED
        return self.shortcuts.bind(model.kernels[kernel], self.lock, model.labels, *model.parts)

    def _new_warm_up(self) -> WarmUp:
        return WarmUp(self._budget.warm_up_bytes, self.setup.features.absent)

    def scratch(self, entries: int) -> Scratch:
        """This thread's scratch space, with room for the model and a row of so many entries."""
        state, dense_size = self.model.state, self.model.encoder.dense_size
        return this_thread.reserve(Extent(state.labels, dense_size, entries), state.work_size)

    def seats(self, among: Among) -> Sequence[int]:
        """The ascending indices of the labels that take part in a vote."""
        labels = self.model.labels
        if among is None:
            return range(len(labels.names))
        return [*range(len(self.setup.task.own_labels)), *labels.select(among)]

    def ask(self, run: Callable[..., int], x: Any, among: Among) -> tuple[Scratch, int]:
        """Get `run(scratch, x, tolerated, seat_all)` to accept a query, and return its result.

        With no label to seat it is not run, and the result is `DECLINED`.
        """
        model, scratch, seat_all = self.model, this_thread.scratch, among is None
        if seat_all and self.reads_raw and model.labels.names:
            result = run(scratch, x, HAS_NEW_NAMES, True)
            if result != DECLINED:
                return scratch, result
        row = self.flattener.flatten(x)
        scratch = self.scratch(len(row))
        if not (seat_all and model.labels.names):
            scratch.tournament.seat(self.seats(among))
            if not scratch.tournament.size:
                return scratch, DECLINED
        result = run(scratch, row, HAS_NEW_NAMES, seat_all)
        if result == DECLINED:
            self.notices.check_columns(model.encoder, row)
            result = run(scratch, row, LACKS_COLUMN, seat_all)
        return scratch, result

    @property
    def label_room(self) -> int:
        own = len(self.setup.task.own_labels)
        return self.setup.max_labels + own - len(self.model.labels.names)

    def check_label_count(self, new: Sequence[Hashable]) -> None:
        room = self.label_room
        if len(new) > room:
            raise ValueError(
                f"the new label {new[room]!r} would exceed max_labels ({self.setup.max_labels:,}); "
                "check that the target is not an id or a measurement, or raise max_labels"
            )

    def add_labels(self, new: Sequence[Hashable]) -> None:
        self.check_label_count(new)
        self.model.aggregator.check_labels(new)
        self.model.add_labels(new)

    def learn(self, row: FlatRow, target: Any, weight: float, *, watch: bool) -> None:
        """Learn a checked example whose labels are known. With `watch`, warn of lost columns."""
        # A guess from the first row mostly spares compiling a learner that is not needed.
        is_first = self.warm_up and not self.warm_up.examples
        if is_first and (layout := judge_layout(Census.of(row), [row])) != NARROW_TABLE:
            self.model.restart(layout)
        outcome = self.setup.task.learn(self.model, row, COMPLETE, target, weight)
        if outcome != COMPLETE:
            self._learn_declined(row, target, weight, watch=watch and outcome != HAS_NEW_NAMES)
        if self.warm_up:
            self.keep(row, target, weight)

    def learn_raw(self, x: Any, target: Any, weight: float, outcome: int) -> bool:
        """Learn the user's own dict, given a shortcut's outcome. False if that needs `learn`."""
        if target is None or not (weight and self.reads_raw):
            return False
        if outcome == DECLINED:
            outcome = self.setup.task.learn(self.model, x, COMPLETE, target, weight)
        if outcome > HAS_NEW_NAMES:
            return False
        if outcome == HAS_NEW_NAMES:
            self._learn_declined(x, target, weight, watch=False)
        if self.warm_up:
            self.keep(x, target, weight)
        return True

    def _learn_declined(self, row: FlatRow, target: Any, weight: float, *, watch: bool) -> None:
        """Make the model and the scratch space ready for a row of numbers, and learn it."""
        if watch:
            self.notices.check_columns(self.model.encoder, row)
        self.model.add_features(row)
        self._insist(row, target, weight)

    def _insist(self, row: FlatRow, target: Any, weight: float) -> None:
        """Learn a row as the vocabulary stands, making whatever room the kernel asks for."""
        learn = self.setup.task.learn
        entries = max(len(row), len(target) if isinstance(target, tuple) else 1)
        outcome = learn(self.model, row, LACKS_COLUMN, target, weight)
        if outcome == UNREADABLE:
            self.scratch(entries)
            outcome = learn(self.model, row, LACKS_COLUMN, target, weight)
        if outcome == NEEDS_ROOM:
            scratch = this_thread.scratch
            self.model.make_room(scratch.wanted_entries, scratch.wanted_preferences)
            self.scratch(entries)
            outcome = learn(self.model, row, LACKS_COLUMN, target, weight)
        assert outcome <= LACKS_COLUMN

    def keep(self, row: FlatRow, target: Any, weight: float) -> None:
        """Keep the example that was just learned, and learn all again if the layout changes."""
        warm_up, model = self.warm_up, self.model
        assert warm_up is not None
        target = self.setup.task.keep_target(model, target)
        if not warm_up.keep(row, target, weight, this_thread.scratch.wanted_entries):
            return
        if layout := warm_up.better_layout(model.encoder):
            model.restart(layout)
            for example in warm_up.examples:
                self._insist(example.row, example.target, example.weight)
        if warm_up.is_over:
            self.warm_up = None

    def export(self) -> dict[str, Any]:
        warm_up = self.warm_up.export() if self.warm_up else None
        return {"model": self.model.export(), "warm_up": warm_up}

    def restore(self, stored: dict[str, Any]) -> None:
        self.model.restore(stored["model"])
        self.warm_up = None
        if stored["warm_up"] is not None:
            self.warm_up = self._new_warm_up()
            self.warm_up.restore(stored["warm_up"])
            is_target, labels = self.setup.task.is_target, self.model.labels
            if not all(is_target(example.target, labels) for example in self.warm_up.examples):
                raise ValueError("a stored example has a label that the model lacks")

    def __deepcopy__(self, _memo: Any) -> Core:
        twin = Core(self.setup)
        with self.lock:
            twin.restore(self.export())
        return twin
