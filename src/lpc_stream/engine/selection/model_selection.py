"""Inferring from the examples of a warm-up whether a model's layout and variant suit its stream."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from lpc_stream.compiled.tables import Shape
from lpc_stream.encoding.layout import (
    NARROW_TABLE,
    FeatureCounts,
    Layout,
    infer_layout,
)
from lpc_stream.encoding.names import (
    PAIR,
    PIECE,
    Element,
    in_canonical_order,
    is_far,
    is_term,
    kind_of,
)
from lpc_stream.encoding.profile import strings
from lpc_stream.encoding.text.digests import sealed_row
from lpc_stream.encoding.text.prose import is_prose
from lpc_stream.encoding.vocabulary.doorkeeper import Doorkeeper
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.encoding.vocabulary.flattener import FlatRow
from lpc_stream.encoding.vocabulary.unsealing import index_sealed_keys
from lpc_stream.encoding.vocabulary.usage import count_features
from lpc_stream.engine import growth
from lpc_stream.engine.growth import NO_FEATURES, state_class
from lpc_stream.engine.model import Model, Setup
from lpc_stream.engine.selection.warm_up import WarmUp
from lpc_stream.learners.base import CLASSES, Learner

# Fewer rows show too few of a wide table's columns, and it would soon be laid out once more.
_ROWS_FOR_COLUMNS = 16


def find_texts(model: Model, is_young: bool) -> frozenset[Hashable]:
    """Only a model that can learn its examples again may take a text for categories again."""
    found, fewest = set(model.flattener.texts), 1 if is_young else strings.FEWEST_TEXTS
    for key, counts in model.encoder.fields.counts_by_key().items():
        if strings.is_text(counts, fewest, model.encoder.rules.profiles):
            found.add(key)
        elif is_young:
            found.discard(key)
    return frozenset(found)


def better_choice(model: Model, warm_up: WarmUp) -> ModelChoice | None:
    texts = find_texts(model, is_young=True)
    has_roles = texts == model.flattener.texts
    may_wait = has_roles and not warm_up.has_ended
    if may_wait and (model.rows <= 2 or _is_quiet(model, warm_up)):
        return None
    rows = functools.cache(functools.partial(warm_up.flat_rows, texts))
    if has_roles:
        feature_counts, count = count_features(model.encoder), model.encoder.scaler.rows
    else:
        feature_counts, count = _counts(model, rows()), warm_up.count
    layout = layout_for(model, feature_counts, count, rows)
    if may_wait and layout.kind == "wide" and model.rows < _ROWS_FOR_COLUMNS:
        return None
    variant = variant_for(model, layout, _shape_of(feature_counts, layout))
    if variant == model.learner and has_roles and _follows(model.encoder, layout):
        return None
    return ModelChoice(layout, variant, texts)


def _is_quiet(model: Model, warm_up: WarmUp) -> bool:
    """Whether it is a narrow table that has brought nothing new."""
    encoder = model.encoder
    is_quiet = encoder.is_narrow and encoder.size == warm_up.features and not encoder.sparse_size
    return is_quiet and variant_for(model, Layout("narrow", width=encoder.size)) == model.learner


def first_choice(model: Model, x: Any) -> ModelChoice | None:
    """A guess from the first example mostly spares compiling a learner that is not needed."""
    items = model.flattener.unfolded(x).items() if isinstance(x, dict) else ()
    texts = frozenset(k for k, v in items if model.flattener.is_open(k, v) and is_prose(v))
    row = sealed_row(model.flattener.with_texts(texts).flatten(x))
    layout = layout_for(model, FeatureCounts.of([row]), 1, lambda: [row])
    is_usual = layout.kind == "narrow" and not texts and not model.is_zero_shot
    return None if is_usual else ModelChoice(layout, variant_for(model, layout), texts)


def expect_text(model: Model) -> None:
    """Until its first example, a model with descriptions takes the variant that reads them."""
    if model.warm_up and not (model.rows or model.is_zero_shot):
        restart(model, ModelChoice(Layout("text"), variant_for(model, Layout("text"))))


def _counts(model: Model, rows: Sequence[FlatRow]) -> FeatureCounts:
    counts = FeatureCounts.of(rows)
    return counts.only(~np.array([*map(model.encoder.is_id, counts.names)], bool))


def layout_for(
    model: Model, counts: FeatureCounts, rows: int, flatten: Callable[[], Any]
) -> Layout:
    has_few_labels = model.state.labels <= model.setup.family.labels_beside_text
    if model.flattener.ids and not (counts.names or has_few_labels):
        # Ids alone are as sparse as words.
        return Layout("text")
    return infer_layout(counts, rows, flatten, has_few_labels)


def _follows(encoder: Encoder, layout: Layout) -> bool:
    if layout.kind != encoder.kind or any(map(encoder.is_id, encoder.dense_names)):
        return False
    if layout.kind == "narrow":
        return True
    differing = set(layout.columns).symmetric_difference(encoder.dense_names[1:])
    return not any(encoder.may_be_dense(name) and not is_far(name) for name in differing)


def _shape_of(feature_counts: FeatureCounts, layout: Layout) -> Shape:
    features = len(feature_counts.names)
    dense = min(features, layout.dense_limit) if layout.kind == "narrow" else len(layout.columns)
    return Shape(0, 1 + dense, features - dense)


class ModelChoice(NamedTuple):
    layout: Layout
    variant: Learner
    # The keys that hold text without being declared to.
    texts: frozenset[Hashable] = frozenset()


def new_model(setup: Setup) -> Model:
    model = Model(setup)
    choice = ModelChoice(NARROW_TABLE, variant_for(model, NARROW_TABLE))
    _start(model, choice, [])
    return model


def variant_for(model: Model, layout: Layout, expected: Shape = NO_FEATURES) -> Learner:
    """The family's choice, or the largest variant after it that would fit."""
    if model.setup.learner:
        return model.setup.learner
    labels = NO_FEATURES._replace(labels=len(model.labels.names))
    layout = layout._replace(classes=_likely_classes(model) * (model.task.kind == CLASSES))
    later = model.setup.family.starting_at(model.setup.family.choose(layout))
    if model.has_labels and model.setup.family.prefers_last(labels, model.state):
        return later[-1]
    expected = expected._replace(labels=labels.labels)
    for variant, following in itertools.pairwise(later):
        fits = model.budget.fits(state_class(variant), expected, model.labels.name_bytes)
        if fits or not growth.gains_room(model, variant, following, expected):
            return variant
    return later[-1]


def _likely_classes(model: Model) -> int:
    """While few examples repeat a label, many more labels will come before the warm-up ends."""
    seen = len(model.labels.names)
    if not (model.warm_up and 0 < seen <= model.warm_up.count) or model.warm_up.has_ended:
        return seen
    return seen * (model.rows + 1) // (model.rows - seen + 2)


def restart(model: Model, choice: ModelChoice) -> None:
    """Forget all but the labels, and lay the features out anew, for the kept examples."""
    before, kept = model.encoder, model.warm_up
    assert kept is not None
    # The terms that had to wait enter as the examples are learned again.
    changed = choice.texts ^ model.flattener.texts
    names = [
        name
        for name in before.names()
        if not (is_far(name) or before.is_id(name) or kind_of(name) in (PAIR, PIECE))
        and not (changed and is_term(name) and name[1] in changed)
    ]
    model.forgotten_rows, model.task = model.rows - kept.count, model.setup.new_task()
    _start(model, choice, names)
    model.encoder.fields.add(key for key in before.fields.counts_by_key() if key in changed)
    model.encoder.fields.take_counts(before.fields.counts_by_key())
    model.encoder.widen(before.width)
    if lengths := {key: n for key, n in before.lengths.items() if key is not Element}:
        model.encoder.bind_vectors(lengths)
    index_sealed_keys(model.encoder)


def _start(model: Model, choice: ModelChoice, names: list[Hashable]) -> None:
    doorkeeper = Doorkeeper.within(model.setup.max_memory)
    layout, learner, model.flattener.texts = choice
    model.encoder = Encoder(model.flattener, layout, learner._proportions(layout), doorkeeper)
    model.adopt(learner, learner._new_state())
    # Untrained labels are all alike, so there is nothing to copy from the template.
    model.state.set_labels(len(model.labels.names))

    known = set(names)
    dense = in_canonical_order(filter(model.encoder.may_be_dense, known & set(layout.columns)))
    others = in_canonical_order(known.difference(dense))
    if layout.kind == "narrow":
        dense, others = model.encoder.split(others)
    growth.admit_first(model, dense, others)
    model.task.follow_labels(model.labels)


def end_selection(model: Model) -> None:
    if warm_up := model.warm_up:
        warm_up.selected_at, warm_up.features = warm_up.count, model.encoder.size
        # A change in the second half is left for later, as most of the examples precede it.
        stream = model.encoder.scaler.stream
        if 0 < stream.changed_at() <= model.encoder.scaler.rows / 2:
            stream.end_watch()
        model.warm_up = None if warm_up.has_ended else warm_up
