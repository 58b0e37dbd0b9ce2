"""Everything that an estimator has learned."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from lpc_stream.aggregation.served import ServedAnswers
from lpc_stream.compiled.checkpoint import Checkpoint
from lpc_stream.compiled.eviction import Journal
from lpc_stream.compiled.structs import Array
from lpc_stream.compiled.tables import Shape
from lpc_stream.encoding.batch.header import Header, Matcher
from lpc_stream.encoding.features import Features
from lpc_stream.encoding.labels import Labels
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.encoding.vocabulary.flattener import Flattener
from lpc_stream.encoding.vocabulary.rebuilding import follow_roles
from lpc_stream.encoding.vocabulary.unsealing import unsealing
from lpc_stream.engine.compiling import EntryPoints
from lpc_stream.engine.memory import Budget
from lpc_stream.engine.selection.warm_up import WarmUp
from lpc_stream.engine.task import Task
from lpc_stream.engine.warnings import PendingWarnings
from lpc_stream.learners.base import Learner, LearnerState, Shardable
from lpc_stream.learners.families import Family


class Setup(NamedTuple):
    """All that is fixed when an estimator is built. Without a learner, the family supplies one."""

    new_task: Callable[[], Task]
    family: Family
    learner: Learner | None
    features: Features
    max_memory: int
    max_labels: int

    @property
    def learners(self) -> tuple[Learner, ...]:
        """All that the model may come to use."""
        return (self.learner,) if self.learner else self.family.variants

    def learner_like(self, description: tuple[str, dict[str, Any]]) -> Learner | None:
        return next((each for each in self.learners if each._has_description(*description)), None)


class Model:
    """The labels, the encoder, the learner's state and the task's, kept at one capacity.

    `model_selection` gives it an encoder and a learner, and `growth` makes room in them. Whatever
    changes it runs under a `checkpoint`, and so must replace what is in use.
    """

    encoder: Encoder

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.task, self.flattener, self.warnings = (
            setup.new_task(),
            Flattener(setup.features),
            PendingWarnings(),
        )
        self.labels, self.shard = self.task.first_labels(), (0, 1)
        self.header = Header()
        self.budget = Budget(setup.max_memory, type(self.task))
        self.served = ServedAnswers(self.budget.served_bytes)
        self.warm_up: WarmUp | None = WarmUp(self.budget.warm_up_bytes, self.flattener, 0)
        # By axis, the slots that a drop has kept. The learner's tables follow at `reserve`, so
        # that there are never three copies of them.
        self.kept: dict[str, Array] = {}
        self.journal: Journal = []
        self.capacity = Shape(0, 0, 0)
        # The examples that a warm-up could not learn again, which the scaler does not count.
        self.forgotten_rows = 0
        self.is_exported = False

    def check_can_learn(self) -> None:
        if self.is_exported:
            raise ValueError(
                "this model was exported for predicting only, and cannot learn or change its "
                "labels; go on with the model that it was exported from"
            )

    def checkpoint(self) -> Checkpoint:
        structs = self.encoder.structs() + self.state.structs() + self.task.structs()
        objects = [self, self.flattener, self.warnings, *self.state.held_objects]
        return Checkpoint(objects, structs, self.journal)

    def adopt_rules(self, other: Model, reads_targets_alike: bool) -> None:
        """Go on under an untrained model's limits and task, with all that was learned."""
        tables = self.task.export_tables(self.shape)
        self.setup = other.setup._replace(family=self.setup.family)
        self.budget, self.task, self.served = other.budget, other.task, other.served
        self.task.resize(self.capacity)
        self.task.import_tables(self.task.export_tables(self.shape) | tables)
        self.task.follow_labels(self.labels)
        self.kernels = EntryPoints(self.state, type(self.task))
        self.reserve()
        if self.warm_up:
            self.resume_warm_up(self.kept_examples() if reads_targets_alike else None)

    @property
    def matcher(self) -> Matcher:
        return Matcher(self.header, self.encoder, self.flattener)

    def take_header(self, header: Header) -> None:
        """A categorical column stays one, whatever container it later comes in."""
        self.header = self.header.joined(header)
        if header.categorical:
            self.flattener.roles = self.flattener.with_categorical(header.categorical).roles
            follow_roles(self.encoder)

    def kept_examples(self) -> dict[str, Any] | None:
        return self.warm_up.handed_over() if self.warm_up else None

    def resume_warm_up(self, kept: dict[str, Any] | None) -> None:
        """With the examples that a copy of this model had, or else without."""
        self.warm_up = WarmUp(self.budget.warm_up_bytes, self.flattener, self.rows)
        if kept:
            self.warm_up.take_over(kept)
            keys = (
                key for x in kept["xs"] if isinstance(x, dict) for key in self.flattener.unfolded(x)
            )
            if self.encoder.sealed_keys.size and (unseal := unsealing(self.encoder, keys)):
                unseal()

    @property
    def rows(self) -> int:
        """How many examples it has been taught."""
        return self.forgotten_rows + self.encoder.scaler.rows

    @property
    def is_zero_shot(self) -> bool:
        """Whether it answers from descriptions alone."""
        return not self.rows and self.encoder.kind == "text"

    @property
    def has_labels(self) -> bool:
        return len(self.labels.names) > len(self.task.hidden_labels)

    @property
    def shape(self) -> Shape:
        return Shape(len(self.labels.names), self.encoder.dense_size, self.encoder.sparse_size)

    @property
    def name_bytes(self) -> int:
        return self.labels.name_bytes + self.encoder.name_bytes

    @property
    def label_room(self) -> int:
        # A stored model may have more labels than its limit.
        return max(self.setup.max_labels + self.labels.hidden - len(self.labels.names), 0)

    def relabel(self, labels: Labels) -> None:
        """The same labels, under other names."""
        self.labels = labels.with_history_in(self.budget.history_bytes)
        self.task.follow_labels(self.labels)
        self.reserve()

    def retire_label(self, label: Hashable) -> None:
        self.check_can_learn()
        # The first examples could not be learned again without it.
        self.warm_up = None if self.rows else self.warm_up
        self.served = ServedAnswers(self.budget.served_bytes)
        is_kept = np.ones(self.state.labels + 1, bool)
        is_kept[self.labels.parts_of(label)] = False
        # Tied weights may have thousands of labels, and nothing stored for their pairs.
        has_pairs = self.task.has_axis("pair") or not self.state.is_transitive()
        later, earlier = np.tril_indices((self.state.labels + 1) * has_pairs, -1)
        for part in (self.state, self.task):
            part.compact("label", np.flatnonzero(is_kept))
            part.compact("pair", np.flatnonzero(is_kept[later] & is_kept[earlier]))
        self.labels = self.labels.without(label).with_history_in(self.budget.history_bytes)
        self.state.set_labels(len(self.labels.names))
        self.task.follow_labels(self.labels)
        self.capacity = self.capacity._replace(labels=self.state.labels)
        self.reserve()

    def reserve(
        self, needed: Shape | None = None, more_bytes: int = 0, new_dense: Sequence[Hashable] = ()
    ) -> None:
        """Give all tables the capacity for this much, or for what is in use."""
        needed, self.task.served = needed or self.shape, self.served
        state, name_bytes = type(self.state), self.name_bytes + more_bytes
        likely = self.encoder.likely_dense_size(needed.dense, new_dense)
        self.capacity = self.budget.capacity(state, needed, self.capacity, name_bytes, likely)
        for axis, kept in self.kept.items():
            self.state.compact(axis, kept, self.capacity if len(self.kept) == 1 else None)
        self.kept = {}
        self.state.allow(self.budget.parts_bytes)
        reserved = self.budget.reserved_rows(state, self.capacity, name_bytes)
        for part in (self.state, self.encoder.scaler, self.task):
            if reserved:
                part.resize_in_place(self.capacity, reserved, self.journal)
            part.resize(self.capacity)
        left = self.budget.left_for_names(state, self.capacity)
        self.encoder.name_limit = left - self.labels.name_bytes

    def adopt(self, learner: Learner, state: LearnerState) -> None:
        """Switch to a state. `reserve` must follow before it is used."""
        self.learner, self.state = learner, state
        self.kernels = EntryPoints(state, type(self.task))
        state.attach(self.encoder)
        state.set_kind(self.task.kind)
        if isinstance(state, Shardable):
            state.shard, state.shards = self.shard
        self.capacity = Shape(0, 0, 0)
