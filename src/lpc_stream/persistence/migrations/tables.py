"""Tables that have been renamed or added since a model was stored."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any

from lpc_stream.compiled.tables import Shape, Tables
from lpc_stream.encoding.scaling.scaler import Scaler
from lpc_stream.engine.model import Setup
from lpc_stream.engine.stored_tables import read_tables
from lpc_stream.persistence.migrations.urns import with_one_urn

# Parts of today's keys, and what formats 1 to 3 have in their place. They apply in this order.
_FORMER_NAMES = {
    "pair_counts": "meetings",
    "pair_weights": "pair_trusts",
    "shared_weights": "trusts",
    "tag_cuts": "own_cuts",
    "reranker.slots": "reranker.seats",
    "reranker.": "rivals.",
    "reject_option.": "caution.",
    "stream.": "survey.",
    "thresholds.": "",
}
_IN_STORES = re.compile(r"(.*\.|)(example_\w+|record_\w+|coefficients)")


def with_todays_tables(model: dict[str, Any], setup: Setup) -> dict[str, Any]:
    if not (learner := setup.learner_like(model["learner"])):
        # `storing.check` refuses it.
        return model
    scaler, state, tables = model["encoder"]["tables"], learner._new_state(), model["tables"]
    shape = Shape(len(model["labels"]), scaler["statistics"].shape[1], len(scaler["peaks"]))
    tables = _with_stores(with_one_urn(tables, state.stored_fields(), shape))
    unused = state.completed(read_tables(tables), shape) if model.get("is_exported") else ()
    return model | {
        "encoder": model["encoder"] | {"tables": _fitted(scaler, Scaler, shape)},
        "tables": _fitted(tables, type(state), shape, unused),
        "aggregator": _fitted(model["aggregator"], type(setup.new_task()), shape),
    }


def _with_stores(tables: dict[str, Any]) -> dict[str, Any]:
    """The rows of the kernel and dual perceptrons had their keys beside their learner's."""
    renamed = {}
    for key, values in tables.items():
        if found := _IN_STORES.fullmatch(key):
            prefix, name = found[1], found[2].removeprefix("example_")
            prefix += "store." * (f"{prefix}coefficients" in tables)
            key = prefix + "examples." * (name in ("starts", "weights", "codes", "values")) + name
        renamed[key] = values
    return renamed


def _fitted(
    stored: dict[str, Any], owner: type[Tables], shape: Shape, unused: Collection[str] = ()
) -> dict[str, Any]:
    """A table that is newer than the model starts as in a new model, unless it is `unused`."""
    tables, lengths = dict(stored), shape.lengths(pad=False)
    for key, field in owner.stored_fields().items():
        if key not in tables and (former := _former_key(key)) in tables:
            tables[key] = tables.pop(former)
        elif key not in tables and key not in unused:
            tables[key] = field.allocate(field.shape(lengths))
    return tables


def _former_key(key: str) -> str:
    for today, former in _FORMER_NAMES.items():
        key = key.replace(today, former)
    return key
