"""Everything that an estimator has learned, and how it grows under the memory ceiling."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from lpc_stream.compiled.tables import Extent
from lpc_stream.encoding.encoder import Encoder
from lpc_stream.encoding.features import Features, FlatRow
from lpc_stream.encoding.labels import Labels, check_label
from lpc_stream.encoding.layout import NARROW_TABLE, Layout
from lpc_stream.encoding.names import bytes_of_all, in_canonical_order
from lpc_stream.estimators.entry_points import EntryPoints
from lpc_stream.estimators.memory import Budget, ModelFullError
from lpc_stream.estimators.notices import Notices
from lpc_stream.estimators.shortcuts import Shortcuts
from lpc_stream.estimators.task import Task
from lpc_stream.learners.base import Learner, LearnerState

_EMPTY = Extent(0, 1, 0)


class Model:
    """The labels, the encoder and the learner's state, kept at one capacity.

    Every decision here depends on what is in use, never on spare capacity. So it falls the same
    way however the examples arrive, and after a model has been stored and loaded.
    """

    def __init__(
        self,
        task: Task,
        features: Features,
        requested: Learner | None,
        budget: Budget,
        notices: Notices,
    ) -> None:
        self.labels = Labels(task.own_labels)
        self.shortcuts = Shortcuts()
        self._shard = (0, 1)
        self._task = task
        self._features = features
        self._requested = requested
        self._budget = budget
        self._notices = notices
        self.capacity = Extent(0, 0, 0)
        self._start(NARROW_TABLE, set())

    @property
    def extent(self) -> Extent:
        return Extent(len(self.labels.names), self.encoder.dense_size, self.encoder.sparse_size)

    @property
    def parts(self) -> tuple[Encoder, LearnerState, Any]:
        """What every entry point takes."""
        return self.encoder, self.state, self.aggregator

    @property
    def _name_bytes(self) -> int:
        return self.labels.name_bytes + self.encoder.name_bytes

    def become_shard(self, shard: int, shards: int) -> None:
        """Train only a share of the pairs or tags from now on."""
        self._shard = self.state.shard, self.state.shards = shard, shards

    def restart(self, layout: Layout) -> None:
        """Forget all but the labels, and lay the known features out anew."""
        self._start(layout, set(self.encoder.code_of))

    def _start(self, layout: Layout, names: set[Hashable]) -> None:
        learner = self._requested or self._task.family.choose(layout)
        self.encoder = Encoder(self._features, layout, learner._proportions(layout))
        self.aggregator = self._task.aggregator()
        self._adopt(learner, learner._new_state())
        count = len(self.labels.names)
        while self._can_shrink() and not self._fits(_EMPTY._replace(labels=count)):
            learner = self._next_form()
            self._adopt(learner, learner._new_state())
        # Untrained labels are all alike, so there is nothing to copy from the spare.
        self.state.set_labels(count)
        self._reserve(self.extent)
        self.aggregator.follow_labels(self.labels.names)

        dense = [name for name in layout.columns if name in names]
        others = in_canonical_order(names.difference(dense))
        if layout.kind == "narrow":
            dense, others = self.encoder.split(others)
        self._admit(dense, others)

    def add_labels(self, new: Sequence[Hashable]) -> None:
        """Raises `ModelFullError` before it changes anything."""
        needed, name_bytes = self._with_labels(new, self.extent)
        if not self._has_room(needed, name_bytes):
            self._check_labels_fit(new)
            while not self._fits(needed, name_bytes):
                if self._can_shrink():
                    self._shrink()
                else:
                    self._drop_rarest()
                needed, _ = self._with_labels(new, self.extent)
            self._reserve(needed, name_bytes)
        self.shortcuts.close()
        for label in new:
            self.labels.add(label)
            self.aggregator.copy_spare(self.state.labels)
            self.state.add_label()
        self.aggregator.follow_labels(self.labels.names)
        self.encoder.name_limit -= name_bytes

    def retire_label(self, index: int) -> None:
        self.shortcuts.close()
        labels = np.delete(np.arange(self.state.labels + 1), index)
        later, earlier = (
            np.tril_indices(self.state.labels + 1, -1)
            if self._has_pairs()
            else np.zeros((2, 0), int)
        )
        for part in (self.state, self.aggregator):
            part.compact("label", labels)
            part.compact("pair", np.flatnonzero((later != index) & (earlier != index)))
        self.labels = Labels(self.labels.at(labels[:-1]))
        self.state.set_labels(len(self.labels.names))
        self.aggregator.follow_labels(self.labels.names)
        self.capacity = self.capacity._replace(labels=self.state.labels)
        self._reserve(self.extent)

    def _has_pairs(self) -> bool:
        """Tied weights may have thousands of labels, and nothing stored for their pairs."""
        has_pair_tables = any("pair" in field.axes for field in self.aggregator._tables())
        return has_pair_tables or not self.state.is_transitive()

    def may_refuse(self, labels: Sequence[Hashable], features: int, name_bytes: int) -> bool:
        """Whether these labels could be refused, if they came with up to so many new features."""
        if self._requested is None:
            return not self._default_fits(labels)
        _, dense, sparse = extent = self.extent
        most = extent._replace(dense=dense + sparse + features, sparse=dense + sparse + features)
        return not self._fits_with(labels, most, name_bytes)

    def would_hold(self, labels: Sequence[Hashable], features: int, name_bytes: int) -> bool:
        """Whether these labels and so many new features fit, with nothing dropped."""
        _, dense, sparse = extent = self.extent
        most = extent._replace(
            dense=min(dense + features, self.encoder.dense_limit), sparse=sparse + features
        )
        return self._fits_with(labels, most, name_bytes)

    def _fits_with(self, labels: Sequence[Hashable], extent: Extent, name_bytes: int) -> bool:
        needed, label_bytes = self._with_labels(labels, extent)
        return self._fits(needed, label_bytes + name_bytes)

    def add_features(self, row: FlatRow) -> None:
        """Admit a row's new features. At the ceiling, make room by dropping the rarest."""
        if new := self.encoder.new_names(row):
            new = self._admit(*self.encoder.split(new), row)
            self._notices.check_ids(self.encoder, new)

    def make_room(self, entries: int, preferences: int) -> None:
        """Let a learner that stores examples take one more."""
        if self.state.make_room(entries, preferences, self._budget.store_bytes(type(self.state))):
            self._notices.store_is_full(self._budget.max_memory)

    def _admit(
        self, dense: list[Hashable], sparse: list[Hashable], row: FlatRow | None = None
    ) -> list[Hashable]:
        needed, name_bytes = self._with_features(dense, sparse)
        if not self._has_room(needed, name_bytes):
            while dense and not self._fits(*self._with_features(dense, [])):
                if self._can_shrink():
                    self._shrink()
                else:
                    dense, sparse = dense[: len(dense) // 2], dense[len(dense) // 2 :] + sparse
                    self.encoder.dense_limit = self.encoder.dense_size + len(dense)
                    self._notices.memory_is_full(self._budget.max_memory)
            if not self._fits(*self._with_features(dense, sparse)):
                self._notices.memory_is_full(self._budget.max_memory)
                if row is not None and self.encoder.code_of:
                    self._drop_rarest()
                    # Some of the row's own features may have gone too.
                    return self._admit(*self.encoder.split(self.encoder.new_names(row)))
                while sparse and not self._fits(*self._with_features(dense, sparse)):
                    sparse = sparse[: len(sparse) // 2]
            needed, name_bytes = self._with_features(dense, sparse)
            self._reserve(needed, name_bytes)
        self.encoder.add(dense, sparse, name_bytes)
        return dense + sparse

    def _with_labels(self, new: Sequence[Hashable], extent: Extent) -> tuple[Extent, int]:
        return extent._replace(labels=extent.labels + len(new)), bytes_of_all(new)

    def _with_features(self, dense: list[Hashable], sparse: list[Hashable]) -> tuple[Extent, int]:
        encoder, labels = self.encoder, self.state.labels
        extent = Extent(labels, encoder.dense_size + len(dense), encoder.sparse_size + len(sparse))
        return extent, bytes_of_all(dense + sparse)

    def _has_room(self, needed: Extent, more_bytes: int) -> bool:
        encoder = self.encoder
        return (
            needed.within(self.capacity) and encoder.name_bytes + more_bytes <= encoder.name_limit
        )

    def _fits(self, needed: Extent, more_bytes: int = 0, learner: Learner | None = None) -> bool:
        state = type(self.state if learner is None else learner._new_state())
        return self._budget.fits(state, needed, self._name_bytes + more_bytes)

    def _default_fits(self, new: Sequence[Hashable]) -> bool:
        """Whether the smallest form holds these labels once every feature is dropped."""
        needed, name_bytes = self._with_labels(new, _EMPTY._replace(labels=self.extent.labels))
        return self._fits(needed, name_bytes - self.encoder.name_bytes, self._task.family.forms[-1])

    def _check_labels_fit(self, new: Sequence[Hashable]) -> None:
        needed, name_bytes = self._with_labels(new, self.extent)
        if self._fits(needed, name_bytes) if self._requested else self._default_fits(new):
            return
        remedy = "raise max_memory"
        if smaller := [
            form for form in self._task.family.forms if self._fits(needed, name_bytes, form)
        ]:
            remedy += f", or use learner={smaller[0]}, which would fit"
        elif self._default_fits(new):
            remedy += ", or use learner=None, which drops rare features to fit"
        raise ModelFullError(
            f"the new label {new[-1]!r} does not fit: {self.learner} with {needed.labels:,} labels "
            f"and {len(self.encoder.code_of):,} features needs more than max_memory "
            f"({self._budget.max_memory:,} bytes); {remedy}"
        )

    def _reserve(self, needed: Extent, more_bytes: int = 0) -> None:
        state, name_bytes = type(self.state), self._name_bytes + more_bytes
        self.capacity = self._budget.capacity(state, needed, self.capacity, name_bytes)
        for part in (self.state, self.encoder.scaler, self.aggregator):
            part.resize(self.capacity)
        left = self._budget.left_for_names(state, self.capacity)
        self.encoder.name_limit = left - self.labels.name_bytes

    def _can_shrink(self) -> bool:
        return self._requested is None and self.learner != self._task.family.forms[-1]

    def _next_form(self) -> Learner:
        forms = self._task.family.forms
        return forms[forms.index(self.learner) + 1]

    def _shrink(self) -> None:
        learner, convert = self._next_form(), self._task.family.convert
        smaller = learner._new_state().resize(self.extent)
        smaller.set_labels(self.state.labels)
        assert convert is not None
        convert(self.state, smaller, self.extent)
        self._adopt(learner, smaller)

    def _drop_rarest(self) -> None:
        self._notices.memory_is_full(self._budget.max_memory)
        self.state.compact(*self.encoder.drop_rarest())

    def _adopt(self, learner: Learner, state: LearnerState) -> None:
        """Switch to a state. `_reserve` must follow before it is used."""
        self.shortcuts.close()
        self.learner, self.state = learner, state
        self.kernels = EntryPoints(state, self.aggregator)
        state.attach(self.encoder)
        state.shard, state.shards = self._shard
        self.capacity = Extent(0, 0, 0)

    def export(self) -> dict[str, Any]:
        """Plain containers and arrays, and the user's own names: nothing of this package."""
        return {
            "labels": list(self.labels.names),
            "encoder": self.encoder.export(),
            "learner": self.learner._description(),
            "tables": self.state.export_tables(self.extent),
            "aggregator": self.aggregator.export_tables(self.extent),
        }

    def restore(self, stored: dict[str, Any]) -> None:
        """Everything that a kernel will trust is checked, before any room is made for it."""
        labels, own = stored["labels"], list(self._task.own_labels)
        for label in labels[len(own) :]:
            check_label(label)
        self.labels = Labels(labels)
        if labels[: len(own)] != own or len(self.labels.indices) != len(labels):
            raise ValueError("the list of labels is not one that this estimator can have")
        self.encoder = Encoder.restore(self._features, stored["encoder"])
        possible = [self._requested] if self._requested else self._task.family.forms
        name, settings = stored["learner"]
        for learner in possible:
            if learner._has_description(name, settings):
                break
        else:
            raise ValueError(f"the learner {stored['learner']} is not one that the model can have")
        self.aggregator = self._task.aggregator()
        self.aggregator.check_labels(labels[len(own) :])
        self._adopt(learner, learner._new_state())
        self.state.check_tables(stored["tables"], self.extent)
        self.aggregator.check_tables(stored["aggregator"], self.extent)
        self.state.set_labels(len(labels))
        self.capacity = self.extent
        self._reserve(self.extent)
        self.state.import_tables(stored["tables"])
        self.aggregator.import_tables(stored["aggregator"])
        self.aggregator.follow_labels(self.labels.names)
