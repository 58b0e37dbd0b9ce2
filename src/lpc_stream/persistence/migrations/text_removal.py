"""Taking the training text out of a model of format 1 or 2. No answer changes."""

from __future__ import annotations

from typing import Any

import numpy as np

from lpc_stream.compiled.tables import Shape
from lpc_stream.encoding.names import CATEGORY, MARKERS, WORD, describe
from lpc_stream.encoding.scaling.sightings import FREQUENT
from lpc_stream.encoding.scaling.standardiser import USES
from lpc_stream.encoding.text.digests import hashes_of
from lpc_stream.encoding.vocabulary.lexicon import COLUMN_TYPES, LONGEST_CAPTION

_KINDS = {marker.__name__.lower(): kind for kind, marker in MARKERS.items()}


def without_text(state: dict[str, Any]) -> dict[str, Any]:
    model = state["model"]
    encoder, tables = model["encoder"], dict(model["tables"])
    # Only `ObjectRanker` lacks this argument. It names a product by its two factors.
    seal = _sealed if "max_labels" in state["arguments"] else _with_sealed_factors
    names = encoder["dense_names"] + encoder["sparse_names"]
    shape = Shape(
        len(model["labels"]), 1 + len(encoder["dense_names"]), len(encoder["sparse_names"])
    )
    if "models" in tables:
        # River's models know their features by these names.
        tables["names"] = {
            new: describe((MARKERS[_KINDS[old[0]]], *old[1:]))
            for old, new in zip(names, seal(names), strict=True)
            if old[0] in _KINDS
        }
    encoder = encoder | _vocabulary(names, seal(names), encoder["tables"], shape)
    return state | {"model": model | {"encoder": encoder, "tables": tables}}


def _sealed(names: list[Any]) -> list[Any]:
    digests = iter(hashes_of([name[2] for name in names if name[0] in _KINDS]).tolist())
    return [(*name[:2], next(digests)) if name[0] in _KINDS else name for name in names]


def _with_sealed_factors(names: list[Any]) -> list[Any]:
    def is_product(key: Any) -> bool:
        return type(key) is tuple and len(key) == 2 and all(type(k) is tuple and k for k in key)

    return [
        ("number", tuple(_sealed([*name[1]])))
        if name[0] == "number" and is_product(name[1])
        else name
        for name in _sealed(names)
    ]


def _vocabulary(names: list[Any], sealed: list[Any], scaler: Any, shape: Shape) -> dict[str, Any]:
    uses = np.append(scaler["statistics"][USES, 1:], scaler["sparse_uses"]).tolist()
    codes = [*range(~1, ~shape.dense, -1), *range(shape.sparse)]
    found = sorted(zip(codes, names, sealed, uses, strict=True))
    keys: dict[Any, int] = {}
    terms, captions = [], []
    for code, (kind, *name), (*_, digest), count in found:
        if kind in _KINDS:
            is_shown = count >= FREQUENT and _KINDS[kind] in (WORD, CATEGORY)
            captions.append(name[1] * (is_shown and len(name[1]) <= LONGEST_CAPTION))
            field = keys.setdefault(name[0], len(keys))
            terms.append((code, _KINDS[kind], field, digest, len(captions[-1])))
    table = np.array(terms, list(COLUMN_TYPES.items()))
    return {
        "dense_names": [name for name in sealed[: shape.dense - 1] if name[0] not in _KINDS],
        "sparse_names": [name for name in sealed[shape.dense - 1 :] if name[0] not in _KINDS],
        "term_keys": list(keys),
        "terms": {name: table[name] for name in COLUMN_TYPES},
        "captions": "".join(captions),
        "texts": [],
        "ids": [],
    }
