"""The steps from each format to the next. `tables` then renames tables, and adds the newer ones."""

from __future__ import annotations

from typing import Any

import numpy as np

from lpc_stream.compiled.table_field import copy_overlap
from lpc_stream.compiled.tables import Shape
from lpc_stream.encoding.profile.numbering import Numbering
from lpc_stream.encoding.profile.strings import CELLS, COUNTS
from lpc_stream.encoding.scaling.scaler import Scaler
from lpc_stream.encoding.scaling.stream_statistics import USUAL
from lpc_stream.encoding.text.rules import REGEX
from lpc_stream.engine.stored_tables import read_tables
from lpc_stream.learners.linear.borrowing import ENOUGH_EXAMPLES
from lpc_stream.persistence.migrations.secrets import without_secrets
from lpc_stream.persistence.migrations.text_removal import without_text


def in_todays_layout(state: dict[str, Any]) -> dict[str, Any]:
    if state["format"] == 1:
        state = state | {"model": _from_first(state["model"])}
    if state["format"] <= 2:
        columns: dict[str, Any] = {"tags": [], "names": (), "categorical": ()}
        state = state | {"columns": columns, "model": _from_second(state["model"])}
        state = without_text(state)
    if state["format"] <= 3:
        state = without_secrets(state)
        state = state | {"model": _from_third(state["model"])}
        state |= {"warm_up": state["warm_up"] is not None}
    return state


def _from_third(model: dict[str, Any]) -> dict[str, Any]:
    """Its tests for a change counted in other units, and start again."""
    encoder, counts = model["encoder"], np.zeros((len(model["encoder"]["term_keys"]), COUNTS), int)
    # What it has made of its keys so far stands.
    counts[:, CELLS] = encoder["scalars"]["rows"]
    newer = {
        "counted_keys": encoder["term_keys"],
        "counts": counts,
        "numbering": Numbering(0).export_cells(),
    }
    tables = {key: t for key, t in model["tables"].items() if not key.endswith("watch")}
    if "dense_beliefs" in tables:
        tables |= _queries_from_third(read_tables(tables))
    return model | {"encoder": encoder | newer, "tables": tables}


def _queries_from_third(tables: dict[str, Any]) -> dict[str, Any]:
    """It has each column's beliefs together, and flags as bools."""
    beliefs, flags = np.zeros(tables["dense_beliefs"].shape), ("is_number", "is_described")
    copy_overlap(tables["dense_beliefs"], beliefs)
    return {"dense_beliefs": beliefs.T.copy()} | {key: np.int8(tables[key]) for key in flags}


def _from_second(model: dict[str, Any]) -> dict[str, Any]:
    """It has no flags for far values, and no evidence from names."""
    scaler = model["encoder"]["tables"] | {"sentinels.news": np.zeros(1, bool)}
    aggregator = model["aggregator"]
    if "counts" in aggregator:
        aggregator = aggregator | {"is_cumulative": np.zeros(1, bool)}
    return model | {
        "encoder": model["encoder"] | {"tables": scaler},
        "aggregator": aggregator,
        "words": {
            at: ("", False) for at, name in enumerate(model["labels"]) if isinstance(name, str)
        },
    }


def _from_first(model: dict[str, Any]) -> dict[str, Any]:
    return model | {
        "forgotten_rows": 0,
        "encoder": _encoder_from_first(model["encoder"]),
        "tables": _tables_from_first(model["tables"], len(model["labels"]), *model["learner"]),
    }


def _encoder_from_first(encoder: dict[str, Any]) -> dict[str, Any]:
    shape, scalars = Shape(0, 1 + len(encoder["dense_names"]), 0), encoder["scalars"]
    tables = Scaler(True).resize(shape).export_tables(shape)
    tables = {k: t for k, t in tables.items() if "recent_sparse" not in k} | encoder["tables"]
    # Its rows so far are the usual ones.
    uses, rows = tables["sparse_uses"], max(scalars["rows"], 1)
    tables["stream.sums"][USUAL:] = (
        uses.sum() / rows,
        uses[tables["sparse_has_varied"]].sum() / rows,
        shape.dense,
    )
    return encoder | {
        # Its vocabulary depends on how it split text.
        "splitting": REGEX,
        "width": 0,
        "vectors": [],
        "tables": tables,
    }


def _tables_from_first(
    tables: dict[str, Any], labels: int, learner: str, settings: dict[str, Any]
) -> dict[str, Any]:
    if learner == "PlackettLuce":
        return tables | {name: np.ones(1, np.float32) for name in ("slopes", "evidence")}
    if settings.get("covariance") == "tied":
        return tables
    added = {}
    for name in filter(lambda name: name.endswith("evidence"), tables):
        # Its labels borrow nothing from each other, so that it ranks as it did.
        pair_counts = added[name.replace("evidence", "meetings")] = np.zeros_like(tables[name])
        pair_counts[: labels * (labels - 1) // 2] = ENOUGH_EXAMPLES
        added[name.replace("evidence", "runs")] = np.zeros_like(pair_counts)
    return tables | added
