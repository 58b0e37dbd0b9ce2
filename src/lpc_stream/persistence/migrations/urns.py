"""The samples for rehearsal that formats 1 to 3 stored, as today's urn.

Tied weights kept a reservoir of each label's rows in format 2, and an urn for each in format 3.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.compiled.tables import Shape, check_array, check_range
from lpc_stream.learners.example_store import ExampleStore
from lpc_stream.learners.linear.rehearsal import ENTRIES_A_SET, MOST_TERMS, Rehearsal
from lpc_stream.learners.neutral.rehearsal import TagRehearsal


def with_one_urn(stored: dict[str, Any], keys: Collection[str], shape: Shape) -> dict[str, Any]:
    """For a learner whose tables today have these `keys`. A tagger's urn needs no change."""
    tables = dict(stored)
    for prefix in (k.removesuffix("rehearsal.size") for k in keys if k.endswith("rehearsal.size")):
        new = (TagRehearsal if f"{prefix}bend_weights" in keys else Rehearsal).empty_samples()
        if "held" in (reservoir := _taken(tables, f"{prefix}reservoir.")):
            new = _poured(_urns_of(reservoir, shape), shape)
        elif urns := _taken(tables, f"{prefix}memory."):
            new = _poured(urns, shape)
        tables = {f"{prefix}rehearsal.{name}": values for name, values in new.items()} | tables
    return tables


def _taken(tables: dict[str, Any], start: str) -> dict[str, Array]:
    return {k.removeprefix(start): tables.pop(k) for k in list(tables) if k.startswith(start)}


def _urns_of(reservoir: dict[str, Array], shape: Shape) -> dict[str, Array]:
    """Format 3's form of a reservoir."""
    store, rows = ExampleStore(), _taken(reservoir, "example_")
    store.check_tables(rows, shape)
    store.import_tables(rows)
    check_array("held", kept := reservoir["held"], np.int32, (shape.labels + 1,))
    labels = np.full(store.size, -1)
    for label, places in enumerate(reservoir["places"]):
        check_range("places", places[: kept[label]], 0, store.size)
        labels[places[: kept[label]]] = label
    marks, length = np.repeat(labels, np.diff(store.starts)), len(kept)
    is_dense, means = (marks >= 0) & (store.codes < 0), np.zeros((length, shape.dense))
    np.add.at(means, (marks[is_dense], ~store.codes[is_dense]), store.values[is_dense])
    terms = np.flatnonzero((marks >= 0) & (store.codes >= 0))
    terms = terms[np.argsort(marks[terms])]
    held, scale = np.bincount(marks[terms], None, length), reservoir["counts"] / np.maximum(kept, 1)
    return {
        "counts": reservoir["counts"],
        "held": held,
        "entries": held * scale,
        "weights": np.bincount(labels + 1, store.weights, length + 1)[1:] * scale,
        "dense_means": (means / np.maximum(kept, 1)[:, None]).astype(np.float32),
        "slots": store.codes[terms],
        "values": store.values[terms],
    }


def _poured(urns: dict[str, Array], shape: Shape) -> dict[str, Array]:
    check_array("counts", counts := urns["counts"], np.int64, (shape.labels + 1,))
    check_range("counts", counts, 0, 1 << 48)
    check_range("held", urns["held"], 0, len(urns["slots"]) + 1)
    marks = np.repeat(np.arange(len(counts), dtype=np.int32), urns["held"])
    check_array("slots", urns["slots"], np.int32, marks.shape)
    check_array("values", urns["values"], np.float32, marks.shape)
    notes = np.column_stack([urns["entries"], urns["weights"]]) / np.maximum(counts, 1)[:, None]
    terms = {"marks": marks, "slots": urns["slots"], "values": urns["values"]}
    means = {key: urns[key] for key in urns.keys() & {"dense_means"}}
    return means | _sampled(terms, counts, notes.astype(np.float32), int(urns["entries"].sum()))


def _sampled(terms: dict[str, Array], counts: Array, notes: Array, seen: int) -> dict[str, Array]:
    """The terms in random order, and examples of the labels in their proportions."""
    random, examples = np.random.default_rng(0), int(counts.sum())
    order = random.permutation(len(terms["marks"]))[:MOST_TERMS]
    drawn = random.integers(max(examples, 1), size=min(examples, MOST_TERMS // ENTRIES_A_SET))
    labels = np.searchsorted(counts.cumsum(), drawn, "right").astype(np.int32)
    return {name: values[order] for name, values in terms.items()} | {
        "counts": counts,
        # The examples, those in runs, the terms, the draws, and whether a run is due.
        "totals": np.array([examples, 0, max(seen, len(order)), 0, 0], np.int64),
        "sets": labels[:, None],
        "notes": notes[labels],
    }
