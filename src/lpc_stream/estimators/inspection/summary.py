"""What a model has seen, how it reads each column, and how it has been doing."""

from __future__ import annotations

import functools
from collections.abc import Hashable
from typing import Any, cast

import numpy as np

from lpc_stream.encoding.names import (
    CATEGORY,
    NOTHING,
    PROSE,
    TEXT,
    describe,
    is_derived,
    key_of,
    kind_of,
)
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.encoding.vocabulary.sealed_keys import is_sealed
from lpc_stream.engine.model import Model
from lpc_stream.learners.linear import change

_OF_ROLE = {CATEGORY: "category", TEXT: "text", PROSE: "text", NOTHING: "ignored"}
# Alarms that are no more examples apart than this are of one change.
_ONE_CHANGE = 1000


def summary_of(model: Model, learner: Any) -> dict[str, Any]:
    labels, counts = model.labels, model.task.label_counts(model.state)
    found = dict.fromkeys(labels.listed, None if counts is None else 0)
    for name, count in zip(labels.names, [] if counts is None else counts.tolist(), strict=False):
        if name in found:
            found[name] += round(count)
    return {
        "examples": model.rows,
        "labels": found,
        "learner": " ".join(str(learner).split()),
        "columns": _columns(model.encoder),
        **model.task.record.facts(),
        "threshold": model.task.cut_in_use(),
        "changes": _changes(model),
    }


def _columns(encoder: Encoder) -> dict[Hashable, str]:
    found: dict[Hashable, str] = {}
    for name in encoder.names():
        if kind := kind_of(name):
            found[key_of(name)] = "category" if kind == CATEGORY else "text"
        elif not is_derived(name):
            found.setdefault(name, "number")
    found |= dict.fromkeys(filter(found.__contains__, encoder.flattener.ids), "id")
    found |= dict.fromkeys(filter(encoder.lengths.get, [*encoder.lengths][1:]), "vector")
    for slot in np.flatnonzero(encoder.scaler.clocks.is_clock[: encoder.dense_size]):
        found[key_of(encoder.dense_names[slot])] = "clock"
    found |= dict.fromkeys(encoder.time_keys, "time")
    found |= {key: _OF_ROLE[role] for key, role in encoder.flattener.all_roles().items()}
    return {describe(key) if is_sealed(key) else key: kind for key, kind in found.items()}


def _changes(model: Model) -> list[int]:
    found, lanes = [np.zeros(1)], np.arange(change.ALARMS, change.NUMBERS)
    for owner in (model.state, model.task.record):
        for key, field in owner.stored_fields().items():
            watches = functools.reduce(getattr, key.split("."), cast(Any, owner))
            # An export has no watches on its weights.
            if key.endswith("watch") and watches.size:
                found.append(watches.take(lanes, field.axes.index(change.NUMBERS)).ravel())
    alarms = np.unique(np.concatenate(found))[1:]
    firsts = alarms[np.diff(alarms, prepend=-np.inf) > _ONE_CHANGE]
    return [model.forgotten_rows + round(example) for example in firsts.tolist()]
