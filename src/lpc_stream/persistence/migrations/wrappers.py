"""The pickles of scikit-learn wrappers."""

from __future__ import annotations

from typing import Any

from lpc_stream.encoding.batch.header import Header


def migrated_wrapper(state: dict[str, Any]) -> dict[str, Any]:
    """Beside a model of format 2, the wrapper kept the columns of X and of y."""
    if "_names" not in state:
        return state
    state, model = state | {"_checks_names": True}, state["model_"]._engine.model
    model.take_header(Header.of(state.pop("_names") or (), ()))
    model.labels = model.labels.with_columns(state.pop("_columns", None) or ())
    return state
