"""Following a stream whose columns change, in place, so that nothing learned is lost."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from lpc_stream.encoding.layout import FeatureCounts, Layout
from lpc_stream.encoding.names import is_derived, is_term
from lpc_stream.encoding.profile.numbering import FOUND, SETTLED
from lpc_stream.encoding.profile.strings import are_ids
from lpc_stream.encoding.scaling.standardiser import COUNT
from lpc_stream.encoding.vocabulary.dropping import drop_sparse
from lpc_stream.encoding.vocabulary.flattener import FlatRow
from lpc_stream.encoding.vocabulary.rebuilding import follow_roles
from lpc_stream.encoding.vocabulary.usage import count_features
from lpc_stream.engine import growth
from lpc_stream.engine.model import Model
from lpc_stream.engine.selection.model_selection import layout_for, variant_for
from lpc_stream.engine.selection.warm_up import WarmUp

# A sparse feature that becomes dense starts again, so one with more uses stays where it is.
_MOST_LOST_USES = 256
# A new column has had at most so many times the uses that it had in the rows watched.
_BLOCKS_TO_NOTICE = 4


def follow_profile(model: Model, texts: frozenset[Hashable]) -> None:
    """Read each column as it has turned out to be. Its old features keep their weights."""
    encoder, flattener, numbering = model.encoder, model.flattener, model.encoder.scaler.numbering
    found = np.flatnonzero(numbering.verdicts[: encoder.dense_size] == FOUND)
    numbered = [name for slot in found if not is_derived(name := encoder.dense_names[slot])]
    numbering.verdicts, numbering.news = numbering.verdicts.copy(), np.zeros(1, bool)
    numbering.verdicts[found] = SETTLED
    named = {key for key, counts in encoder.fields.counts_by_key().items() if are_ids(counts)}
    ids = flattener.ids.union(named - texts, numbered)
    if (texts, ids) != (flattener.texts, flattener.ids):
        flattener.texts, flattener.ids = texts, ids
        follow_roles(encoder)
    encoder.fields.has_news = False


def follow_change(model: Model, flatten: Callable[[], Sequence[FlatRow]]) -> None:
    """The layout must suit both the rows of late and all those before."""
    scaler = model.encoder.scaler
    rows, every = int(scaler.stream.watched[0]), count_features(model.encoder)
    recent = count_features(model.encoder, scaler.stream.recent_dense, scaler.stream.recent_sparse)
    scaler.stream.end_watch()
    uses = np.maximum(recent.uses, every.uses * rows / scaler.rows)
    _convert(model, every._replace(uses=uses, rank=0).only(uses >= 1), rows, flatten)


def follow_young(model: Model, warm_up: WarmUp, texts: frozenset[Hashable]) -> None:
    """Of a model that was stored in its warm-up, and so cannot learn its examples again."""
    if texts - model.flattener.texts:
        follow_profile(model, texts | model.flattener.texts)
        model.encoder.scaler.stream.start_watch(model.encoder.scaler.rows)
    else:
        rows, flatten = model.encoder.scaler.rows, functools.partial(warm_up.flat_rows, texts)
        _convert(model, count_features(model.encoder), rows, flatten)


def _convert(
    model: Model, counts: FeatureCounts, rows: int, flatten: Callable[[], Sequence[FlatRow]]
) -> None:
    """Go as far towards the layout and the variant for these features as keeps what was learned."""
    encoder, family = model.encoder, model.setup.family
    layout, every = layout_for(model, counts, rows, flatten), count_features(encoder)
    wanted, has_columns = variant_for(model, layout), encoder.dense_size > 1
    smaller = family.starting_at(model.learner)[1:] if not model.setup.learner else ()
    if encoder.kind == "text" and layout.kind != "text" and not has_columns:
        # The text stays, and a table joins it.
        wanted = variant_for(model, layout._replace(is_mixed=True))
        if wanted in family.for_mixed and layout.suits_full_covariance:
            growth.convert(model, wanted)
        if model.learner in family.for_mixed:
            _take_layout(model, layout)
    elif layout.kind == "text" and not layout.is_mixed and encoder.kind != "text":
        # What it took for a table's columns were words.
        if every.uses[: encoder.dense_size - 1].sum() <= _MOST_LOST_USES * encoder.dense_size:
            _shrink_to(model, wanted, smaller)
            _take_layout(model, layout)
    elif wanted in family.for_mixed and model.learner == family.variants[0]:
        growth.convert(model, wanted)

    columns = layout.columns if layout.kind != "narrow" else counts.columns(rows)
    may_move = every.uses <= _MOST_LOST_USES
    if encoder.kind == "text":
        # A run of long texts makes words look like columns.
        lately = dict(zip(counts.names, counts.uses.tolist(), strict=True))
        uses = np.array([lately.get(name, 0) for name in every.names])
        may_move &= every.has_varied & (every.uses <= _BLOCKS_TO_NOTICE * uses)
    movable = set(columns).difference(encoder.dense_names)
    takes_terms = encoder.kind != "text" and not has_columns
    # In the order of their slots, as that of their names changes when a key is sealed.
    names = [n for n in every.where(may_move) if n in movable and (takes_terms or not is_term(n))]
    if names := list(filter(encoder.may_be_dense, names)):
        _make_dense(model, names)


def _shrink_to(model: Model, wanted: object, smaller: Sequence[object]) -> None:
    while wanted in smaller and model.learner != wanted and growth.can_shrink(model, model.shape):
        growth.shrink(model)
    model.reserve()


def _take_layout(model: Model, layout: Layout) -> None:
    model.encoder.take_layout(layout, model.learner._proportions(layout))


def _make_dense(model: Model, names: Sequence[Hashable]) -> None:
    encoder, family = model.encoder, model.setup.family
    model.kept = {"sparse": drop_sparse(encoder, set(names))}
    model.reserve()
    if not model.setup.learner and model.learner not in family.for_mixed:
        # With no width, it keeps its curves.
        wanted = variant_for(model, Layout("wide", (*encoder.dense_names[1:], *names)))
        _shrink_to(model, wanted, family.starting_at(model.learner))
    first = encoder.dense_size
    encoder.dense_limit = max(encoder.dense_limit, first + len(names))
    growth.admit(model, list(names), [])
    # That they were absent at first says nothing of their values.
    encoder.scaler.statistics[COUNT, first:] = 0
