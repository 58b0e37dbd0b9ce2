"""How a model takes new labels and features under its memory ceiling.

Every decision here depends on what is in use, never on spare capacity. So it falls the same way
however the examples arrive, and after a model has been stored and loaded.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from lpc_stream.compiled.tables import Shape
from lpc_stream.encoding.names import bytes_of_all
from lpc_stream.encoding.vocabulary import dropping
from lpc_stream.encoding.vocabulary.flattener import FlatRow
from lpc_stream.encoding.vocabulary.usage import is_mostly_sparse
from lpc_stream.engine.memory import ModelFullError
from lpc_stream.engine.model import Model
from lpc_stream.learners.base import Learner, LearnerState
from lpc_stream.messages import format_message, raise_setting

# Gives the example at hand, which is seldom needed.
Flatten = Callable[[], FlatRow]

NO_FEATURES = Shape(0, 1, 0)


@functools.lru_cache(32)
def state_class(variant: Learner) -> type[LearnerState]:
    return type(variant._new_state())


def check_label_count(model: Model, new: Sequence[Hashable]) -> None:
    if len(new) > (room := model.label_room):
        cause = (
            f"the new label {new[room]!r} would exceed max_labels "
            f"({model.setup.max_labels:,}); check that the target is not an id or a measurement"
        )
        raise ValueError(format_message("{}, or {}", cause, raise_setting("max_labels")))


def check_labels(model: Model, new: Sequence[Hashable]) -> None:
    check_label_count(model, new)
    model.task.check_labels(new)
    if not _has_room(model, *_with_labels(new, model.shape)):
        _check_labels_fit(model, new)


def must_only_grow_for(model: Model, labels: Sequence[Hashable]) -> bool:
    needed = _with_labels(labels, model.shape)
    return not (_has_room(model, *needed) or is_outgrown(model, needed[0])) and _fits(
        model, *needed
    )


def reserve_labels(model: Model, new: Sequence[Hashable]) -> None:
    wanted = _with_labels(new, model.shape)
    while is_outgrown(model, wanted[0]):
        shrink(model)
    if _has_room(model, *wanted):
        return
    while not _fits(model, *(wanted := _with_labels(new, model.shape))):
        over = model.budget.features_over(
            type(model.state), wanted[0], model.name_bytes + wanted[1]
        )
        # A last variant that sets room aside may hold fewer labels than this one.
        if can_shrink(model, wanted[0]) and _default_fits(model, new):
            shrink(model)
        elif not _evict_rarest(model, over):
            _drop_rarest(model)
    model.reserve(*wanted)


def add_labels(model: Model, new: Sequence[Hashable]) -> None:
    """After `check_labels`."""
    reserve_labels(model, new)
    model.labels = model.labels.extended(new)
    for _ in new:
        model.task.copy_template(model.state.labels)
        model.state.add_label()
    model.task.follow_labels(model.labels)
    model.encoder.name_limit -= bytes_of_all(new)


def may_refuse(model: Model, labels: Sequence[Hashable], features: int, name_bytes: int) -> bool:
    """Whether these labels could be refused, if they came with up to so many new features."""
    if model.setup.learner is None:
        return not _default_fits(model, labels)
    _, dense, sparse = shape = model.shape
    most = shape._replace(dense=dense + sparse + features, sparse=dense + sparse + features)
    needed, label_bytes = _with_labels(labels, most)
    return not _fits(model, needed, label_bytes + name_bytes)


def name_limit_with(model: Model, labels: Sequence[Hashable]) -> int:
    """The bytes that the features' names could take, were there these labels too."""
    capacity, label_bytes = _with_labels(labels, model.capacity._replace(labels=model.shape.labels))
    left = model.budget.left_for_names(type(model.state), capacity)
    return left - model.labels.name_bytes - label_bytes


def add_flags(model: Model) -> None:
    """Give each far value that was found a dense feature."""
    encoder, flags = model.encoder, model.encoder.missing_flags()
    encoder.scaler.sentinels.news = np.zeros(1, bool)
    encoder.dense_limit += len(flags)
    admit(model, flags, [])


def make_room(model: Model, entries: int, preferences: int) -> None:
    """Let a learner that stores examples take one more."""
    if model.state.make_room(entries, preferences, model.budget.store_bytes(type(model.state))):
        model.warnings.at_ceiling(model.budget.max_memory, model.state.when_full)


def admit_first(model: Model, dense: list[Hashable], sparse: list[Hashable]) -> None:
    """Give a new state its tables and these features, with room for a first label if that fits."""
    shape, name_bytes = _with_features(model, dense, sparse)
    needed = shape._replace(labels=max(shape.labels, 1))
    if _fits(model, needed, name_bytes) and not is_outgrown(model, needed):
        model.reserve(needed, name_bytes, dense)
        model.encoder.add(dense, sparse, name_bytes)
    else:
        model.reserve()
        admit(model, dense, sparse)


def admit(
    model: Model,
    dense: list[Hashable],
    sparse: list[Hashable],
    row: Flatten | None = None,
) -> None:
    """At the ceiling, a row's new features make room by dropping the rarest."""
    needed, name_bytes = _with_features(model, dense, sparse)
    while is_outgrown(model, needed):
        shrink(model)
    if not _has_room(model, needed, name_bytes):
        if not _fits(model, needed, name_bytes):
            dense, sparse = _shrink_for(model, dense, sparse)
            needed, name_bytes = _with_features(model, dense, sparse)
        if not _fits(model, needed, name_bytes):
            model.warnings.memory_is_full(model.budget.max_memory)
            model.encoder.widen_for(sparse)
            if row is not None and model.encoder.size:
                if dense or not _evict_rarest(model, len(sparse)):
                    _drop_rarest(model)
                # Some of the row's own features may have gone too.
                return admit(model, *model.encoder.split(model.encoder.new_names(row())))
            while sparse and not _fits(model, *_with_features(model, dense, sparse)):
                sparse = sparse[: len(sparse) // 2]
            needed, name_bytes = _with_features(model, dense, sparse)
        model.reserve(needed, name_bytes, dense)
    model.encoder.add(dense, sparse, name_bytes)


def _shrink_for(
    model: Model, dense: list[Hashable], sparse: list[Hashable]
) -> tuple[list[Hashable], list[Hashable]]:
    """Take smaller variants. Dense features that fit none of them become sparse."""
    while dense and not _fits(model, *_with_features(model, dense, [])):
        if can_shrink(model, _with_features(model, dense, [])[0]):
            shrink(model)
        else:
            dense, sparse = dense[: len(dense) // 2], dense[len(dense) // 2 :] + sparse
            model.encoder.dense_limit = model.encoder.dense_size + len(dense)
            model.warnings.memory_is_full(model.budget.max_memory)
    # Pairs are worth more than a column of ids, but not than the main input.
    while not _fits(model, *(wanted := _with_features(model, dense, sparse))):
        if not (can_shrink(model, wanted[0]) and is_mostly_sparse(model.encoder)):
            break
        shrink(model)
    return dense, sparse


def _with_features(
    model: Model, dense: list[Hashable], sparse: list[Hashable]
) -> tuple[Shape, int]:
    encoder, labels = model.encoder, model.state.labels
    shape = Shape(labels, encoder.dense_size + len(dense), encoder.sparse_size + len(sparse))
    return shape, bytes_of_all(dense + sparse)


def _has_room(model: Model, needed: Shape, more_bytes: int) -> bool:
    fits = model.encoder.name_bytes + more_bytes <= model.encoder.name_limit
    return fits and needed.within(model.capacity) and not model.kept


def _fits(model: Model, needed: Shape, more_bytes: int = 0, learner: Learner | None = None) -> bool:
    state = type(model.state) if learner is None else state_class(learner)
    return model.budget.fits(state, needed, model.name_bytes + more_bytes)


def _default_fits(model: Model, new: Sequence[Hashable], variant: Learner | None = None) -> bool:
    """Whether a variant, or the last, holds these labels once every feature is dropped."""
    needed, name_bytes = _with_labels(new, NO_FEATURES._replace(labels=model.shape.labels))
    return _fits(
        model,
        needed,
        name_bytes - model.encoder.name_bytes,
        variant or model.setup.family.variants[-1],
    )


def _check_labels_fit(model: Model, new: Sequence[Hashable]) -> None:
    needed, name_bytes = _with_labels(new, model.shape)
    if _fits(model, needed, name_bytes) or (
        not model.setup.learner
        and (_default_fits(model, new) or _default_fits(model, new, model.learner))
    ):
        return
    remedy = ""
    if smaller := [
        variant
        for variant in model.setup.family.variants
        if variant not in model.setup.family.for_mixed and _fits(model, needed, name_bytes, variant)
    ]:
        remedy = f", or use learner={smaller[0]}, which would fit"
    elif _default_fits(model, new):
        remedy = ", or use learner=None, which drops rare features to fit"
    cause = (
        f"the new label {new[-1]!r} does not fit: {model.learner} with {needed.labels:,} labels "
        f"and {model.encoder.size:,} features needs more than max_memory "
        f"({model.budget.max_memory:,} bytes)"
    )
    raise ModelFullError(format_message("{}; {}{}", cause, raise_setting("max_memory"), remedy))


def can_shrink(model: Model, needed: Shape) -> bool:
    is_last = model.setup.learner is not None or model.learner == model.setup.family.variants[-1]
    return not is_last and gains_room(model, model.learner, _next_variant(model), needed)


def is_outgrown(model: Model, needed: Shape) -> bool:
    """Whether the family's last variant suits better, though this one may still fit."""
    family, last = model.setup.family, model.setup.family.variants[-1]
    if model.setup.learner is not None or not family.prefers_last(needed, model.state):
        return False
    return model.encoder.rules.infers and model.learner != last and _fits(model, needed, 0, last)


def _next_variant(model: Model) -> Learner:
    return model.setup.family.starting_at(model.learner)[1]


def shrink(model: Model) -> None:
    _take_variant(model, _next_variant(model))


def convert(model: Model, variant: Learner) -> None:
    """To a variant that may be larger, if it fits."""
    if _fits(model, model.shape, 0, variant):
        _take_variant(model, variant)
        model.reserve()


def _take_variant(model: Model, variant: Learner) -> None:
    if model.kept:
        model.reserve()
    state, carry_over = variant._new_state(), model.setup.family.convert
    state.set_labels(model.state.labels)
    assert carry_over is not None
    carry_over(model.state, state, model.shape, model.budget.store_bytes(type(state)))
    model.adopt(variant, state)


def _drop_rarest(model: Model) -> None:
    model.warnings.memory_is_full(model.budget.max_memory)
    axis, kept = dropping.drop_rarest(model.encoder)
    earlier = model.kept.get(axis)
    model.kept = model.kept | {axis: kept if earlier is None else earlier[kept]}


def _evict_rarest(model: Model, wanted: int) -> bool:
    """A large model drops a few features at a time, in place, so that no one call takes long."""
    shape, state = model.shape, model.state
    sample = model.budget.features_at_once(type(state), shape)
    if model.kept or shape.sparse < 2 * sample or 4 * wanted > sample or not state.can_evict():
        return False
    features = dropping.evict_rarest(model.encoder, sample, model.journal)
    if features:
        state.evict(features)
    return features is not None


def gains_room(model: Model, variant: Learner, following: Learner, shape: Shape) -> bool:
    if not (model.setup.family.last_may_be_larger and following == model.setup.family.variants[-1]):
        return True
    left = model.budget.left_for_names
    return left(state_class(following), shape) > left(state_class(variant), shape)


def _with_labels(new: Sequence[Hashable], shape: Shape) -> tuple[Shape, int]:
    return Shape(shape.labels + len(new), *shape[1:]), bytes_of_all(new)
