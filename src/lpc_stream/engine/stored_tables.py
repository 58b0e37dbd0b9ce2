"""A learner's tables as they are stored: without what was never set, or for an export, needed."""

from __future__ import annotations

from typing import Any

import numpy as np

from lpc_stream.compiled.packing import Packed, packed
from lpc_stream.compiled.structs import Array
from lpc_stream.engine.model import Model
from lpc_stream.learners.neutral.weight_lists import features_of

# A sparse weight is negligible below this share of the root mean square of those that are set.
_NEGLIGIBLE = 0.15
# Half floats keep their precision between these.
_HALF_RANGE = 1e-2, 6e4


def stored_tables(model: Model, is_export: bool) -> dict[str, Any]:
    state = model.state
    if is_export and any(getattr(part, "needs_rows", False) for part in state.structs()):
        raise ValueError(
            f"{model.learner} answers from the examples that it keeps, so it cannot be exported; "
            "save it, or train a model with the default learner"
        )
    tables: Any = state.export_tables(model.shape)
    tables = state.slimmed(tables) if is_export else tables
    # Unscaled values may be so large that any weight counts.
    rounds = is_export and model.encoder.scaler.enabled
    prunes = rounds and not model.is_exported
    for key, field in state.stored_fields().items():
        is_matrix = field.ndim == 2 and field.dtype == np.float32
        if key in tables and field.axes[0] == "sparse" and is_matrix:
            is_weights = key.endswith("sparse_weights")
            if is_weights and prunes:
                tables[key][_are_negligible(tables[key])] = 0
            dtype = _narrowest(tables[key]) if is_weights and rounds else np.float32
            tables[key] = packed(tables[key], field.initial, dtype)
        elif key.endswith("lists.sizes") and rounds:
            tables |= _slim_lists(tables, key.removesuffix("sizes"), prunes)
    return tables


def _are_negligible(weights: Array) -> Array:
    sizes = np.abs(weights)
    squares = np.square(sizes[sizes > 0], dtype=float)
    return sizes < _NEGLIGIBLE * np.sqrt(squares.sum() / max(len(squares), 1))


def _narrowest(weights: Array) -> Any:
    fits = _HALF_RANGE[0] < np.abs(weights).max(initial=0) < _HALF_RANGE[1]
    return np.float16 if fits else np.float32


def _slim_lists(tables: dict[str, Array], prefix: str, prunes: bool) -> dict[str, Array]:
    sizes, tags, weights = (tables[prefix + name] for name in ("sizes", "tags", "weights"))
    is_kept = ~(_are_negligible(weights) & prunes)
    counts = np.bincount(features_of(sizes)[is_kept], minlength=len(sizes)).astype(np.int32)
    slim = {
        "sizes": counts,
        "tags": tags[is_kept],
        "weights": weights[is_kept].astype(_narrowest(weights)),
    }
    return {prefix + name: values for name, values in slim.items()}


def read_tables(stored: dict[str, Any]) -> dict[str, Any]:
    """As `check_tables` and `import_tables` take them."""
    is_packed = {key for key, t in stored.items() if type(t) is dict and key != "names"}
    return stored | {key: Packed.checked(stored[key]) for key in is_packed}
