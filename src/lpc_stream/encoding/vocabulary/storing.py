"""An encoder as plain data, and back."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable
from typing import Any

import numpy as np

from lpc_stream.compiled.tables import check_array, check_range
from lpc_stream.encoding.layout import Layout, Proportions
from lpc_stream.encoding.names import (
    CATEGORY,
    WORD,
    Element,
    export_name,
    import_name,
    in_canonical_order,
    is_term,
)
from lpc_stream.encoding.profile.numbering import Numbering
from lpc_stream.encoding.profile.strings import COUNTS
from lpc_stream.encoding.scaling.scaler import Scaler
from lpc_stream.encoding.text.digests import fingerprint
from lpc_stream.encoding.text.rules import from_code_points, to_code_points
from lpc_stream.encoding.values import LONGEST_VECTOR
from lpc_stream.encoding.vocabulary.doorkeeper import Doorkeeper
from lpc_stream.encoding.vocabulary.encoder import Encoder
from lpc_stream.encoding.vocabulary.flattener import Flattener
from lpc_stream.encoding.vocabulary.lexicon import COLUMN_TYPES, Entries
from lpc_stream.encoding.vocabulary.rebuilding import Vocabulary, rebuild, vocabulary_of
from lpc_stream.encoding.vocabulary.unsealing import seal_keys
from lpc_stream.settings import check_choice, check_count

_SCALARS = ("rows", "typical", "fence")


def export_encoder(
    encoder: Encoder, is_export: bool, columns: Collection[Hashable] | None
) -> dict[str, Any]:
    """Rare keys are sealed, but for `columns`. If that is None, none are."""
    forms, flattener = {} if columns is None else seal_keys(encoder, columns), encoder.flattener

    def stored(keys: Iterable[Hashable]) -> list[Hashable]:
        return in_canonical_order(forms.get(key, key) for key in keys)

    slots = np.arange(encoder.dense_size), np.arange(encoder.sparse_size)
    vocabulary = vocabulary_of(encoder, *slots, forms)
    terms, doorkeeper = vocabulary.terms, encoder.doorkeeper
    if is_export:
        terms = terms._replace(lengths=np.zeros_like(terms.lengths), points=terms.points[:0])
        doorkeeper = Doorkeeper.within(0)
    counted = {*vocabulary.keys, *stored([*flattener.texts, *flattener.ids, *flattener.roles])}
    counts = {} if is_export else encoder.fields.counts_by_key()
    counts = {forms.get(key, key): each for key, each in counts.items()}
    keys, numbering = in_canonical_order(counts.keys() & counted), encoder.scaler.numbering
    lengths = {forms.get(key, key): n for key, n in encoder.lengths.items() if key is not Element}
    tables = encoder.scaler.export_tables(vocabulary.shape)
    return {
        "kind": encoder.kind,
        "proportions": tuple(encoder.proportions),
        "splitting": encoder.rules.splitting,
        "dense_limit": encoder.dense_limit,
        "dense_names": list(map(export_name, vocabulary.dense)),
        "sparse_names": list(map(export_name, vocabulary.sparse)),
        "term_keys": vocabulary.keys,
        "terms": {name: getattr(terms, name) for name in COLUMN_TYPES},
        "captions": from_code_points(terms.points),
        "doorkeeper": doorkeeper.export(),
        "texts": stored(flattener.texts),
        "ids": stored(flattener.ids),
        "counted_keys": keys,
        "counts": np.array([counts[key] for key in keys], np.int64).reshape(-1, COUNTS),
        "numbering": (Numbering(0) if is_export else numbering).export_cells(),
        "width": encoder.width,
        "vectors": [(key, lengths[key]) for key in in_canonical_order(lengths)],
        "scalars": {name: getattr(encoder.scaler, name) for name in _SCALARS},
        "tables": Scaler.slimmed(tables) if is_export else tables,
    }


def restore_encoder(flattener: Flattener, stored: dict[str, Any]) -> Encoder:
    """It gives the flattener what the stream had shown, too."""
    check_choice("the layout", stored["kind"], "narrow", "wide", "text")
    flattener.texts, flattener.ids = frozenset(stored["texts"]), frozenset(stored["ids"])
    proportions, doorkeeper = Proportions(*stored["proportions"]), stored["doorkeeper"]
    encoder = Encoder(
        flattener, Layout(stored["kind"]), proportions, Doorkeeper.restore(doorkeeper)
    )
    vocabulary = _read_vocabulary(stored, encoder.rules.is_weighted)
    encoder.dense_limit, shape = stored["dense_limit"], vocabulary.shape
    if not shape.dense <= encoder.dense_limit == stored["dense_limit"]:
        raise ValueError("there are more dense features than places for them")
    Scaler.check_tables(stored["tables"], shape)
    for name in _SCALARS:
        setattr(encoder.scaler, name, stored["scalars"][name])
    encoder.scaler.resize(shape)
    encoder.scaler.import_tables(stored["tables"])
    encoder.scaler.numbering.import_cells(stored["numbering"])
    rebuild(encoder, vocabulary)
    check_array("counts", stored["counts"], np.int64, (len(stored["counted_keys"]), COUNTS))
    check_range("counts", stored["counts"], 0, 2**62)
    encoder.fields.take_counts(dict(zip(stored["counted_keys"], stored["counts"], strict=True)))
    check_count("the width", stored["width"], least=0)
    encoder.widen(stored["width"])
    if lengths := dict(stored["vectors"]):
        if not all(type(n) is int and 0 < n <= LONGEST_VECTOR for n in lengths.values()):
            raise ValueError("a vector has a length that none can have")
        encoder.bind_vectors(lengths)
    return encoder


def _read_vocabulary(stored: dict[str, Any], is_weighted: bool) -> Vocabulary:
    dense, sparse = (list(map(import_name, stored[f"{a}_names"])) for a in ("dense", "sparse"))
    keys, columns = list(stored["term_keys"]), stored["terms"]
    for name, dtype in COLUMN_TYPES.items():
        check_array(name, columns[name], dtype, (len(columns["codes"]),))
    terms = Entries(**columns, points=to_code_points(stored["captions"]))
    vocabulary = Vocabulary(dense, sparse, keys, terms)
    check_range("codes", terms.codes, -vocabulary.shape.dense, vocabulary.shape.sparse)
    check_range("kinds", terms.kinds, CATEGORY, WORD + 1)
    check_range("fields", terms.fields, 0, len(keys))
    marks = np.sort(fingerprint(terms.kinds, terms.fields.astype(int), terms.digests))
    has_twins = len({*dense, *sparse}) + len({*keys}) < len(dense) + len(sparse) + len(keys)
    if has_twins or (marks[1:] == marks[:-1]).any() or any(map(is_term, dense + sparse)):
        raise ValueError("a feature is listed twice")
    if (np.diff(terms.codes.astype(int)) <= 0).any() or ~0 in terms.codes:
        raise ValueError("two features have one slot")
    if terms.lengths.sum(dtype=int) != len(terms.points):
        raise ValueError("the captions are not as long as they are said to be")
    if is_weighted and (terms.kinds[terms.codes < 0] != CATEGORY).any():
        raise ValueError("a term of text is dense")
    return vocabulary
