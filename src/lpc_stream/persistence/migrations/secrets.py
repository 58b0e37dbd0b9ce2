"""Formats 1 to 3 kept whole hashes, which could be run backwards, and counted no sightings."""

from __future__ import annotations

from typing import Any

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.names import MARKERS
from lpc_stream.encoding.scaling import standardiser
from lpc_stream.encoding.scaling.rounding import rounded
from lpc_stream.encoding.scaling.sightings import ALL_BITS, FREQUENT
from lpc_stream.encoding.text.digests import TERM_BITS, shorten
from lpc_stream.encoding.vocabulary.doorkeeper import Doorkeeper
from lpc_stream.encoding.vocabulary.lexicon import COLUMN_TYPES

_TERM_KINDS = {marker.__name__.lower() for marker in MARKERS.values()}


def without_secrets(state: dict[str, Any]) -> dict[str, Any]:
    model, arguments = state["model"], state["arguments"]
    encoder, tables = dict(model["encoder"]), dict(model["tables"])
    terms, scaler = encoder["terms"], encoder["tables"]
    dense_uses, sparse_uses = scaler["statistics"][standardiser.USES], scaler["sparse_uses"]
    uses = np.append(sparse_uses, dense_uses[::-1]).take(terms["codes"], mode="wrap")
    digests = _distinct_digests(terms, uses)
    encoder["terms"] = {name: terms[name] for name in COLUMN_TYPES} | {"digests": digests}
    if "models" in tables:
        tables["names"] = _river_names(encoder, terms["digests"], tables.get("names", {}))
    # Only `ObjectRanker` lacks this argument. It names a product by its two factors.
    for part in () if "max_labels" in arguments else ("dense_names", "sparse_names"):
        encoder[part] = list(map(_with_short_factors, encoder[part]))
    encoder["doorkeeper"] = Doorkeeper.within(arguments["max_memory"]).export()
    encoder["tables"] = scaler | _for_rounding(scaler)
    encoder["tables"] |= {
        "sightings.dense": _sightings(dense_uses).astype(np.int32),
        "sightings.sparse": _sightings(sparse_uses).astype(np.uint16),
    }
    return state | {"model": model | {"encoder": encoder, "tables": tables}}


def _distinct_digests(terms: dict[str, Array], uses: Array) -> Array:
    """Of the terms that come to share a digest, all but the most used get one that no text has."""
    digests = shorten(terms["digests"], TERM_BITS)
    groups = terms["kinds"], terms["fields"], digests
    order = np.lexsort((-uses, *groups))
    is_twin = np.logical_and.reduce([each[order][1:] == each[order][:-1] for each in groups])
    twins = order[1:][is_twin]
    digests[twins] += np.arange(1, len(twins) + 1) << TERM_BITS
    return digests


def _river_names(encoder: dict[str, Any], hashes: Array, named: dict[Any, str]) -> dict[Any, str]:
    """River's models go on knowing their features by the names that they learned."""
    names, terms = {}, encoder["terms"]
    columns = terms["kinds"], terms["fields"], hashes, terms["digests"]
    for kind, field, old, new in zip(*map(np.ndarray.tolist, columns), strict=True):
        marker, key = MARKERS[kind].__name__, encoder["term_keys"][field]
        names[marker.lower(), key, new] = named.get(
            (marker.lower(), key, old), f"{key}: {marker} {old}"
        )
    return names


def _with_short_factors(name: Any) -> Any:
    def shortened(factor: Any) -> Any:
        if factor[0] not in _TERM_KINDS:
            return factor
        return *factor[:2], int(shorten(np.array([factor[2]]), TERM_BITS)[0])

    key = name[1]
    is_product = type(key) is tuple and len(key) == 2 and all(type(k) is tuple and k for k in key)
    return ("number", tuple(map(shortened, key))) if name[0] == "number" and is_product else name


def _sightings(uses: Array) -> Array:
    """Every use is taken for a distinct example."""
    return np.where(uses >= FREQUENT, ALL_BITS, (1 << uses.clip(0, FREQUENT).astype(int)) - 1)


def _for_rounding(scaler: dict[str, Array]) -> dict[str, Array]:
    features = scaler["statistics"].T.copy()
    tables = {"origins": np.array([standardiser.next_origin(each, 0.0) for each in features])}
    if "sentinels.codes" in scaler:
        for key in "sentinels.codes", "sentinels.suspects":
            tables[key] = np.array([*map(rounded, scaler[key].tolist())])
    return tables
