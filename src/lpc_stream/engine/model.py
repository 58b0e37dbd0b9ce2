"""Everything that an estimator has learned, and how it grows under the memory ceiling."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from lpc_stream.compiled.checkpoint import Checkpoint
from lpc_stream.compiled.structs import Array
from lpc_stream.compiled.tables import Extent
from lpc_stream.encoding.batch.header import Header, Matcher
from lpc_stream.encoding.features import Features
from lpc_stream.encoding.labels import Labels
from lpc_stream.encoding.layout import NARROW_TABLE, Census, Layout
from lpc_stream.encoding.names import Element, bytes_of_all, in_canonical_order
from lpc_stream.encoding.scaling.standardiser import COUNT
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.encoding.vocabulary.flattener import FlatRow, Flattener
from lpc_stream.engine.entry_points import EntryPoints
from lpc_stream.engine.memory import Budget, ModelFullError
from lpc_stream.engine.selection.warm_up import WarmUp
from lpc_stream.engine.task import Task
from lpc_stream.engine.warnings import Notices
from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.learners.families import Family
from lpc_stream.messages import raise_setting, worded

# Gives the example at hand, which is seldom needed.
Flatten = Callable[[], FlatRow]

_EMPTY = Extent(0, 1, 0)


class Setup(NamedTuple):
    """All that is fixed when an estimator is built. Without a learner, the family supplies one."""

    new_task: Callable[[], Task]
    family: Family
    learner: Learner | None
    features: Features
    max_memory: int
    max_labels: int


class Plan(NamedTuple):
    """Unless it `restarts`, the model keeps its kind, and only makes the layout's columns dense."""

    layout: Layout
    form: Learner
    restarts: bool = True


@functools.lru_cache(32)
def _state_class(form: Learner) -> type[LearnerState]:
    return type(form._new_state())


class Model:
    """The labels, the encoder, the learner's state and the task's, kept at one capacity.

    Every decision here depends on what is in use, never on spare capacity. So it falls the same
    way however the examples arrive, and after a model has been stored and loaded.

    The methods that change it run under a `checkpoint`, and so replace what is in use.
    """

    def __init__(self, setup: Setup) -> None:
        self.setup, self._requested, self._family = setup, setup.learner, setup.family
        self.task, self.flattener, self.notices = (
            setup.new_task(),
            Flattener(setup.features),
            Notices(),
        )
        self.labels, self.shard = self.task.first_labels(), (0, 1)
        self.header = Header()
        self._budget = Budget(setup.max_memory, type(self.task))
        self.warm_up: WarmUp | None = self.new_warm_up()
        # By axis, the slots that a drop has kept. The learner's tables follow at `_reserve`, so
        # that there are never three copies of them.
        self._kept: dict[str, Array] = {}
        self.capacity = Extent(0, 0, 0)
        # The examples from before the last restart, which the scaler does not count.
        self.forgotten_rows = 0
        self._start(Plan(NARROW_TABLE, self.form_for(NARROW_TABLE)), [])

    def checkpoint(self) -> Checkpoint:
        structs = self.encoder.structs() + self.state.structs() + self.task.structs()
        return Checkpoint([self, self.flattener, self.notices, *self.state.held_objects], structs)

    def adopt_rules(self, other: Model) -> None:
        """Go on under an untrained model's limits and task, with all that was learned."""
        before, tables = self.task, self.task.export_tables(self.extent)
        self.setup, self._budget, self.task = other.setup, other._budget, other.task
        self.task.resize(self.capacity)
        self.task.import_tables(self.task.export_tables(self.extent) | tables)
        self.task.follow_labels(self.labels)
        self.kernels = EntryPoints(self.state, self.task)
        self._reserve(self.extent)
        if self.warm_up:
            stored = self.warm_up.export(before)
            self.warm_up = self.new_warm_up().restore(stored, self.task, self.state.labels)

    @property
    def matcher(self) -> Matcher:
        return Matcher(self.header, self.encoder, self.flattener)

    def take_header(self, header: Header) -> None:
        """A categorical column stays one, whatever container it later comes in."""
        self.header = self.header.joined(header)
        if header.categorical:
            self.flattener.roles = self.flattener.with_categorical(header.categorical).roles
            self.encoder.follow_roles(self.flattener.roles)

    def new_warm_up(self) -> WarmUp:
        return WarmUp(self._budget.warm_up_bytes, self.flattener)

    def end_review(self) -> None:
        if warm_up := self.warm_up:
            warm_up.reviewed = warm_up.count
            # A change in the second half is not judged yet, as most of the examples precede it.
            self.encoder.scaler.survey.mark_judged(self.encoder.scaler.rows - warm_up.count / 2)
            self.warm_up = None if warm_up.ends_at(warm_up.count, warm_up.bytes_left) else warm_up

    @property
    def rows(self) -> int:
        """How many examples it has been taught."""
        return self.forgotten_rows + self.encoder.scaler.rows

    @property
    def has_labels(self) -> bool:
        return len(self.labels.names) > len(self.task.own_labels)

    @property
    def extent(self) -> Extent:
        return Extent(len(self.labels.names), self.encoder.dense_size, self.encoder.sparse_size)

    @property
    def _name_bytes(self) -> int:
        return self.labels.name_bytes + self.encoder.name_bytes

    def form_for(self, layout: Layout, expected: Extent = _EMPTY) -> Learner:
        """The family's choice, or the largest form after it that would fit."""
        if self._requested:
            return self._requested
        forms = self._family.forms
        later = forms[forms.index(self._family.choose(layout)) :]
        expected = expected._replace(labels=max(expected.labels, len(self.labels.names)))
        for form, following in itertools.pairwise(later):
            fits = self._budget.fits(_state_class(form), expected, self.labels.name_bytes)
            if fits or not self._gains_room(form, following, expected):
                return form
        return later[-1]

    def _gains_room(self, form: Learner, following: Learner, extent: Extent) -> bool:
        if not (self._family.last_may_be_larger and following == self._family.forms[-1]):
            return True
        left = self._budget.left_for_names
        return left(_state_class(following), extent) > left(_state_class(form), extent)

    def restart(self, plan: Plan) -> None:
        """Forget all but the labels, and lay the features out anew, for the kept examples."""
        before, kept = self.encoder, self.warm_up
        assert kept is not None
        names = before.names()
        if before.scaler.rows > kept.count:
            names = Census.of(kept.flat_rows()).names
        self.forgotten_rows, self.task = self.rows - kept.count, self.setup.new_task()
        self._start(plan, names)
        self.encoder.widen(before.width)
        if lengths := {key: n for key, n in before.lengths.items() if key is not Element}:
            self.encoder.bind_vectors(lengths)

    def _start(self, plan: Plan, names: list[Hashable]) -> None:
        layout, learner, _ = plan
        self.encoder = Encoder(self.flattener, layout, learner._proportions(layout))
        self.adopt(learner, learner._new_state())
        # Untrained labels are all alike, so there is nothing to copy from the spare.
        self.state.set_labels(len(self.labels.names))
        self._reserve(self.extent)
        self.task.follow_labels(self.labels)

        known = set(names)
        dense = [
            name for name in layout.columns if name in known and self.encoder.may_be_dense(name)
        ]
        others = in_canonical_order(known.difference(dense))
        if layout.kind == "narrow":
            dense, others = self.encoder.split(others)
        self._admit(dense, others)

    def make_dense(self, names: Sequence[Hashable]) -> None:
        """These features start again. The others keep all that was learned."""
        encoder, forms = self.encoder, self._family.forms
        self._kept = {"sparse": encoder.drop_sparse(set(names))}
        self.plan_memory()
        form = self.form_for(Layout("wide", (*encoder.dense_names[1:], *names)))
        while self._can_shrink(self.extent) and forms.index(self.learner) < forms.index(form):
            self._shrink()
        first, encoder.dense_limit = encoder.dense_size, encoder.dense_limit + len(names)
        self._admit(list(names), [])
        # That they were absent at first says nothing of their values.
        encoder.scaler.statistics[COUNT, first:] = 0

    @property
    def label_room(self) -> int:
        # A stored model may have more labels than its limit.
        return max(self.setup.max_labels + self.labels.own - len(self.labels.names), 0)

    def check_label_count(self, new: Sequence[Hashable]) -> None:
        if len(new) > (room := self.label_room):
            cause = (
                f"the new label {new[room]!r} would exceed max_labels "
                f"({self.setup.max_labels:,}); check that the target is not an id or a measurement"
            )
            raise ValueError(worded("{}, or {}", cause, raise_setting("max_labels")))

    def check_labels(self, new: Sequence[Hashable]) -> None:
        self.check_label_count(new)
        self.task.check_labels(new)
        if not self._has_room(*self._with_labels(new, self.extent)):
            self._check_labels_fit(new)

    def must_only_grow_for(self, labels: Sequence[Hashable]) -> bool:
        needed = self._with_labels(labels, self.extent)
        return not self._has_room(*needed) and self._fits(*needed)

    def reserve_labels(self, new: Sequence[Hashable]) -> None:
        if self._has_room(*self._with_labels(new, self.extent)):
            return
        while not self._fits(*self._with_labels(new, self.extent)):
            # A last form that sets room aside may hold fewer labels than this one.
            if self._can_shrink(self._with_labels(new, self.extent)[0]) and self._default_fits(new):
                self._shrink()
            else:
                self._drop_rarest()
        self._reserve(*self._with_labels(new, self.extent))

    def add_labels(self, new: Sequence[Hashable]) -> None:
        """After `check_labels`."""
        self.reserve_labels(new)
        self.labels = self.labels.extended(new)
        for _ in new:
            self.task.copy_spare(self.state.labels)
            self.state.add_label()
        self.task.follow_labels(self.labels)
        self.encoder.name_limit -= bytes_of_all(new)

    def relabel(self, labels: Labels) -> None:
        """The same labels, under other names."""
        self.labels = labels.with_history_in(self._budget.history_bytes)
        self.task.follow_labels(self.labels)
        self.plan_memory()

    def retire_label(self, label: Hashable) -> None:
        # The first examples could not be learned again without it.
        self.warm_up = None
        is_kept = np.ones(self.state.labels + 1, bool)
        is_kept[self.labels.parts_of(label)] = False
        # Tied weights may have thousands of labels, and nothing stored for their pairs.
        has_pairs = self.task.has_axis("pair") or not self.state.is_transitive()
        later, earlier = np.tril_indices((self.state.labels + 1) * has_pairs, -1)
        for part in (self.state, self.task):
            part.compact("label", np.flatnonzero(is_kept))
            part.compact("pair", np.flatnonzero(is_kept[later] & is_kept[earlier]))
        self.labels = self.labels.without(label).with_history_in(self._budget.history_bytes)
        self.state.set_labels(len(self.labels.names))
        self.task.follow_labels(self.labels)
        self.capacity = self.capacity._replace(labels=self.state.labels)
        self._reserve(self.extent)

    def may_refuse(self, labels: Sequence[Hashable], features: int, name_bytes: int) -> bool:
        """Whether these labels could be refused, if they came with up to so many new features."""
        if self._requested is None:
            return not self._default_fits(labels)
        _, dense, sparse = extent = self.extent
        most = extent._replace(dense=dense + sparse + features, sparse=dense + sparse + features)
        needed, label_bytes = self._with_labels(labels, most)
        return not self._fits(needed, label_bytes + name_bytes)

    def name_limit_with(self, labels: Sequence[Hashable]) -> int:
        """The bytes that the features' names could take, were there these labels too."""
        capacity, label_bytes = self._with_labels(
            labels, self.capacity._replace(labels=self.extent.labels)
        )
        left = self._budget.left_for_names(type(self.state), capacity)
        return left - self.labels.name_bytes - label_bytes

    def plan_memory(self) -> None:
        self._reserve(self.extent)

    def add_features(self, new: list[Hashable], row: Flatten) -> None:
        """Admit a row's new features. At the ceiling, make room by dropping the rarest."""
        self._admit(*self.encoder.split(new), row)
        self.notices.check_ids(self.encoder)

    def make_room(self, entries: int, preferences: int) -> None:
        """Let a learner that stores examples take one more."""
        if self.state.make_room(entries, preferences, self._budget.store_bytes(type(self.state))):
            self.notices.at_ceiling(self._budget.max_memory, self.state.when_full)

    def _admit(
        self,
        dense: list[Hashable],
        sparse: list[Hashable],
        row: Flatten | None = None,
    ) -> None:
        needed, name_bytes = self._with_features(dense, sparse)
        if not self._has_room(needed, name_bytes):
            while dense and not self._fits(*self._with_features(dense, [])):
                if self._can_shrink(self._with_features(dense, [])[0]):
                    self._shrink()
                else:
                    dense, sparse = dense[: len(dense) // 2], dense[len(dense) // 2 :] + sparse
                    self.encoder.dense_limit = self.encoder.dense_size + len(dense)
                    self.notices.memory_is_full(self._budget.max_memory)
            # Pairs are worth more than a column of ids, but not than the main input.
            while not self._fits(*(wanted := self._with_features(dense, sparse))):
                if not (self._can_shrink(wanted[0]) and self.encoder.is_mostly_sparse()):
                    break
                self._shrink()
            if not self._fits(*self._with_features(dense, sparse)):
                self.notices.memory_is_full(self._budget.max_memory)
                self.encoder.widen_for(sparse)
                if row is not None and self.encoder.size:
                    self._drop_rarest()
                    # Some of the row's own features may have gone too.
                    return self._admit(*self.encoder.split(self.encoder.new_names(row())))
                while sparse and not self._fits(*self._with_features(dense, sparse)):
                    sparse = sparse[: len(sparse) // 2]
            needed, name_bytes = self._with_features(dense, sparse)
            self._reserve(needed, name_bytes)
        self.encoder.add(dense, sparse, name_bytes)

    def _with_labels(self, new: Sequence[Hashable], extent: Extent) -> tuple[Extent, int]:
        return Extent(extent.labels + len(new), *extent[1:]), bytes_of_all(new)

    def _with_features(self, dense: list[Hashable], sparse: list[Hashable]) -> tuple[Extent, int]:
        encoder, labels = self.encoder, self.state.labels
        extent = Extent(labels, encoder.dense_size + len(dense), encoder.sparse_size + len(sparse))
        return extent, bytes_of_all(dense + sparse)

    def _has_room(self, needed: Extent, more_bytes: int) -> bool:
        fits = self.encoder.name_bytes + more_bytes <= self.encoder.name_limit
        return fits and needed.within(self.capacity) and not self._kept

    def _fits(self, needed: Extent, more_bytes: int = 0, learner: Learner | None = None) -> bool:
        state = type(self.state) if learner is None else _state_class(learner)
        return self._budget.fits(state, needed, self._name_bytes + more_bytes)

    def _default_fits(self, new: Sequence[Hashable], form: Learner | None = None) -> bool:
        """Whether a form, or the last, holds these labels once every feature is dropped."""
        needed, name_bytes = self._with_labels(new, _EMPTY._replace(labels=self.extent.labels))
        return self._fits(
            needed, name_bytes - self.encoder.name_bytes, form or self._family.forms[-1]
        )

    def _check_labels_fit(self, new: Sequence[Hashable]) -> None:
        needed, name_bytes = self._with_labels(new, self.extent)
        if self._fits(needed, name_bytes) or (
            not self._requested
            and (self._default_fits(new) or self._default_fits(new, self.learner))
        ):
            return
        remedy = ""
        if smaller := [form for form in self._family.forms if self._fits(needed, name_bytes, form)]:
            remedy = f", or use learner={smaller[0]}, which would fit"
        elif self._default_fits(new):
            remedy = ", or use learner=None, which drops rare features to fit"
        cause = (
            f"the new label {new[-1]!r} does not fit: {self.learner} with {needed.labels:,} labels "
            f"and {self.encoder.size:,} features needs more than max_memory "
            f"({self._budget.max_memory:,} bytes)"
        )
        raise ModelFullError(worded("{}; {}{}", cause, raise_setting("max_memory"), remedy))

    def _reserve(self, needed: Extent, more_bytes: int = 0) -> None:
        state, name_bytes = type(self.state), self._name_bytes + more_bytes
        self.capacity = self._budget.capacity(state, needed, self.capacity, name_bytes)
        for axis, kept in self._kept.items():
            self.state.compact(axis, kept, self.capacity if len(self._kept) == 1 else None)
        self._kept = {}
        for part in (self.state, self.encoder.scaler, self.task):
            part.resize(self.capacity)
        left = self._budget.left_for_names(state, self.capacity)
        self.encoder.name_limit = left - self.labels.name_bytes

    def _can_shrink(self, needed: Extent) -> bool:
        is_last = self._requested is not None or self.learner == self._family.forms[-1]
        return not is_last and self._gains_room(self.learner, self._next_form(), needed)

    def _next_form(self) -> Learner:
        forms = self._family.forms
        return forms[forms.index(self.learner) + 1]

    def _shrink(self) -> None:
        if self._kept:
            self.plan_memory()
        learner, convert = self._next_form(), self._family.convert
        smaller = learner._new_state().resize(self.extent)
        smaller.set_labels(self.state.labels)
        assert convert is not None
        convert(self.state, smaller, self.extent, self._budget.store_bytes(type(smaller)))
        self.adopt(learner, smaller)

    def _drop_rarest(self) -> None:
        self.notices.memory_is_full(self._budget.max_memory)
        axis, kept = self.encoder.drop_rarest()
        earlier = self._kept.get(axis)
        self._kept = self._kept | {axis: kept if earlier is None else earlier[kept]}

    def adopt(self, learner: Learner, state: LearnerState) -> None:
        """Switch to a state. `_reserve` must follow before it is used."""
        self.learner, self.state = learner, state
        self.kernels = EntryPoints(state, self.task)
        state.attach(self.encoder)
        state.expect(self.task.kind)
        state.shard, state.shards = self.shard
        self.capacity = Extent(0, 0, 0)
