"""Judging from the examples of a warm-up whether a model's layout and form suit its stream."""

from __future__ import annotations

import math

import numpy as np

from lpc_stream.compiled.tables import Extent
from lpc_stream.encoding.layout import ASIDE, Census, Layout, judge_layout
from lpc_stream.encoding.names import is_term
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.engine.model import Model, Plan
from lpc_stream.engine.selection.warm_up import WarmUp

# So many examples can overrule an earlier judgement.
_ENOUGH_ROWS = 32
# A model may start again if all that it has read would fit in so many of the present rows.
_DISPENSABLE_ROWS = 1024
_GAIN_TOLERANCE = 1.5


def better_plan(model: Model, warm_up: WarmUp) -> Plan | None:
    if model.encoder.scaler.rows > warm_up.count:
        return _after_change(model, warm_up) if warm_up.count >= _ENOUGH_ROWS else None
    census = model.encoder.census()
    layout = judge_layout(census, warm_up.count, warm_up.flat_rows)
    form = model.form_for(
        layout, expected_extent(census, layout, model.state.labels, warm_up.count)
    )
    gain, wanted = (
        each.gain(model.encoder.dense_size)
        for each in (model.encoder.proportions, form._proportions(layout))
    )
    suits = form == model.learner and wanted <= _GAIN_TOLERANCE * gain
    return None if suits and _follows(model.encoder, layout) else Plan(layout, form)


def _follows(encoder: Encoder, layout: Layout) -> bool:
    if layout.kind != encoder.kind or layout.kind == "narrow":
        return layout.kind == encoder.kind
    differing = set(layout.columns).symmetric_difference(encoder.dense_names[1:])
    return not any(map(encoder.may_be_dense, differing))


def _after_change(model: Model, warm_up: WarmUp) -> Plan | None:
    """The earlier examples are gone, so a restart loses them."""
    encoder, rows = model.encoder, warm_up.flat_rows()
    census = Census.of(rows)
    layout = judge_layout(census, len(rows), lambda: rows)
    columns = layout.columns if layout.kind != "narrow" else census.columns(len(rows))
    dense = set(encoder.dense_names)
    misplaced = tuple(name for name in columns if name not in dense and not is_term(name))
    past, present = encoder.census().uses.sum(), census.uses.sum() / len(rows)
    has_grown = 2 * (past - present * len(rows)) < present * (encoder.scaler.rows - len(rows))
    was_text, is_text = encoder.kind == "text", layout.kind == "text"
    # A few columns that one class favours are no reason to lose the other classes' examples.
    uses = dict(zip(census.names, census.uses.tolist(), strict=True))
    has_moved = sum(uses[name] for name in misplaced) > ASIDE * census.uses.sum()
    is_another = was_text != is_text or (not is_text and (has_moved or has_grown))
    if is_another and past <= _DISPENSABLE_ROWS * present:
        return Plan(layout, model.form_for(layout))
    return Plan(Layout(encoder.kind, misplaced), model.learner, False) if misplaced else None


_LEAST_ROWS, _HORIZON = 64, 10_000


def expected_extent(census: Census, layout: Layout, labels: int, rows: int) -> Extent:
    features = len(census.names)
    columns = features if layout.kind == "narrow" else len(layout.columns)
    if rows >= _LEAST_ROWS:
        labels = _all_labels(labels, rows)
        features += _names_to_come(census, rows)
    dense = min(features, layout.dense_limit) if layout.kind == "narrow" else columns
    return Extent(labels, 1 + dense, features - dense)


def _all_labels(seen: int, rows: int) -> int:
    """n rows show K(1 − exp(−n/K)) of K labels if all are as likely, and otherwise fewer."""
    labels = float(seen)
    for _ in range(8 if 0 < seen < rows else 0):
        labels = seen / -math.expm1(-rows / labels)
    return round(labels)


def _names_to_come(census: Census, rows: int) -> int:
    """Chao's estimate from the names seen once and twice, or what their rate could bring."""
    once, twice = (int(np.count_nonzero(census.uses == uses)) for uses in (1, 2))
    if once <= ASIDE * census.uses.sum():
        return 0
    return min(once * (once - 1) // (2 * twice + 2), once * _HORIZON // rows)
