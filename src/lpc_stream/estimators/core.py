"""What all tasks share: feeding examples to a model's kernels, safely and in one way."""

from __future__ import annotations

import contextlib
import copy
import pickle
import tempfile
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from lpc_stream.compiled.tables import Extent
from lpc_stream.encoding.batch import Batch
from lpc_stream.encoding.encoder import COMPLETE, HAS_NEW_NAMES, LACKS_COLUMN, UNREADABLE
from lpc_stream.encoding.features import Features, FlatRow, Flattener
from lpc_stream.encoding.layout import NARROW_TABLE, judge_layout
from lpc_stream.estimators.memory import Budget
from lpc_stream.estimators.model import Model
from lpc_stream.estimators.notices import Notices
from lpc_stream.estimators.scratch import Scratch, this_thread
from lpc_stream.estimators.warm_up import WarmUp
from lpc_stream.learners.base import Learner


class Setup(NamedTuple):
    """What a core is built from.

    learn_kernel
        The task's `(encoder, learner, scratch, x, tolerated, target, weight) -> outcome`. It reads
        the dict `x` and learns, unless the outcome of reading it is worse than `tolerated`.
    """

    learn_kernel: Callable[..., int]
    features: Features
    learner: Learner | None
    max_memory: int
    max_labels: int


class Core:
    """A model, with its lock, its warm-up and its warnings. Hold `lock` around every use.

    An estimator first hands a dict straight to a kernel, which declines, changing nothing, if it
    meets anything unusual. The methods here are the general path for those cases. They end in the
    same kernel.
    """

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.lock = threading.Lock()
        self.flattener = Flattener(setup.features)
        self.notices = Notices(self.flattener.roles)
        # Whether a kernel may read the user's dicts as they are.
        self.reads_raw = not self.flattener.roles
        budget = Budget(setup.max_memory)
        self.model = Model(setup.features, setup.learner, budget, self.notices)
        self.warm_up: WarmUp | None = self._new_warm_up()

    def _new_warm_up(self) -> WarmUp:
        return WarmUp(Budget(self.setup.max_memory).warm_up_bytes, self.setup.features.absent)

    def scratch(self, entries: int) -> Scratch:
        """This thread's scratch space, with room for the model and a row of so many entries."""
        model = self.model
        return this_thread.reserve(Extent(model.state.labels, model.encoder.dense_size, entries))

    def check_label_count(self, new: Sequence[Hashable]) -> None:
        room = self.setup.max_labels - len(self.model.labels.names)
        if len(new) > room:
            raise ValueError(
                f"the new label {new[room]!r} would exceed max_labels ({self.setup.max_labels:,}); "
                "check that the target is not an id or a measurement, or raise max_labels"
            )

    def add_labels(self, new: Sequence[Hashable]) -> None:
        self.check_label_count(new)
        self.model.add_labels(new)

    def learn(self, row: FlatRow, target: Any, weight: float, *, watch: bool) -> None:
        """Learn a checked example whose labels are known. With `watch`, warn of lost columns."""
        # A guess from the first row mostly spares compiling a learner that is not needed.
        is_first = self.warm_up and not self.warm_up.examples
        if is_first and (layout := judge_layout([row])) != NARROW_TABLE:
            self.model.restart(layout)
        outcome = self._run_learn_kernel(row, COMPLETE, target, weight)
        if outcome != COMPLETE:
            self.learn_declined(row, target, weight, watch=watch and outcome != HAS_NEW_NAMES)
        if self.warm_up:
            self.keep(row, target, weight)

    def learn_declined(self, row: FlatRow, target: Any, weight: float, *, watch: bool) -> None:
        """Make the model and the scratch space ready for a row of numbers, and learn it."""
        if watch:
            self.notices.check_columns(self.model.encoder, row)
        self.model.add_features(row)
        if self._run_learn_kernel(row, LACKS_COLUMN, target, weight) == UNREADABLE:
            self.scratch(len(row))
            self._run_learn_kernel(row, LACKS_COLUMN, target, weight)

    def keep(self, row: FlatRow, target: Any, weight: float) -> None:
        """Add a learned example to the warm-up, and learn all again if the layout changes."""
        warm_up = self.warm_up
        assert warm_up is not None
        warm_up.keep(row, target, weight)
        if layout := warm_up.better_layout(self.model.encoder):
            self.model.restart(layout)
            self.scratch(max(len(example.row) for example in warm_up.examples))
            for example in warm_up.examples:
                self._run_learn_kernel(example.row, LACKS_COLUMN, example.target, example.weight)
        if warm_up.is_over:
            self.warm_up = None

    def _run_learn_kernel(self, row: FlatRow, tolerated: int, target: Any, weight: float) -> int:
        model = self.model
        return model.kernels[self.setup.learn_kernel](
            model.encoder, model.state, this_thread.scratch, row, tolerated, target, weight
        )

    def name_admitted(self, batch: Batch) -> None:
        """Complete the vocabulary after a kernel has admitted features of a batch."""
        if batch.admitted_size:
            names = batch.take_admitted()
            self.model.encoder.name_sparse(names)
            self.notices.check_ids(self.model.encoder, names)

    @contextlib.contextmanager
    def all_or_nothing(self, batch: Batch, new_labels: Sequence[Hashable]) -> Iterator[None]:
        """Undo a batch in which a new label turns out not to fit.

        That depends on the features that come before the label, so it cannot be checked ahead.
        Where it is possible at all, the weights wait in a temporary file, outside the ceiling.
        """
        name_bytes = int(batch.name_bytes.sum())
        if not (new_labels and self.model.may_refuse(new_labels, len(batch.names), name_bytes)):
            yield
            return
        before, notices = self.export(), copy.deepcopy(vars(self.notices))
        with tempfile.SpooledTemporaryFile(self.setup.max_memory // 64 + 1) as weights:
            pickle.dump(before["model"].pop("tables"), weights, pickle.HIGHEST_PROTOCOL)
            try:
                yield
            except ValueError:
                self.model.state.resize(Extent(0, 0, 0))
                weights.seek(0)
                before["model"]["tables"] = pickle.load(weights)
                self.restore(before)
                vars(self.notices).update(notices)
                raise

    def export(self) -> dict[str, Any]:
        warm_up = self.warm_up.export() if self.warm_up else None
        return {"model": self.model.export(), "warm_up": warm_up}

    def restore(self, stored: dict[str, Any]) -> None:
        self.model.restore(stored["model"])
        self.warm_up = None
        if stored["warm_up"] is not None:
            self.warm_up = self._new_warm_up()
            self.warm_up.restore(stored["warm_up"])

    def __deepcopy__(self, _memo: Any) -> Core:
        twin = Core(self.setup)
        with self.lock:
            twin.restore(self.export())
        return twin
