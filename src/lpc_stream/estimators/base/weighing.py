"""Each column's and each word's part of a margin, under the names that the example gave them."""

from __future__ import annotations

import collections
from typing import Any

import numpy as np

from lpc_stream.compiled.jit import helper, kernel
from lpc_stream.compiled.structs import Array, Struct, array, struct
from lpc_stream.encoding.dicts.reader import Reader
from lpc_stream.encoding.names import CATEGORY, MARKERS, PAIR, Category, describe, is_term
from lpc_stream.encoding.numeric_dict import NumericDict
from lpc_stream.encoding.text.rules import from_code_points
from lpc_stream.encoding.text.terms import NO_WORD
from lpc_stream.encoding.times import TIME_PARTS
from lpc_stream.encoding.vocabulary.lexicon import UNSEEN
from lpc_stream.engine.engine import Engine
from lpc_stream.engine.steps import weigh_ranked


@struct
class _Credits(Struct):
    """Two rows: the parts, and a count for each. The row's features come first, then its terms."""

    table: Array = array(np.float64, 2)
    # Where the text of the terms ends.
    end: int


@kernel
def _place_of(reader: Reader, code: int) -> int:
    row, first, last = reader.row, 0, reader.row.sparse_size
    while code >= 0 and first < last:
        middle = (first + last) // 2
        first, last = (middle + 1, last) if row.slots[middle] < code else (first, middle)
    return ~code if code < 0 else row.dense_size + first


@helper
def _credit_terms(reader: Reader, credits: _Credits) -> None:
    """Share a feature's part among its terms. A pair's or a piece's goes on to its words."""
    terms, parts, counts = reader.terms, credits.table[0], credits.table[1]
    first_term = reader.row.dense_size + reader.row.sparse_size
    for term in range(terms.size):
        credits.end = max(credits.end, terms.spans[term, 1])
        if terms.codes[term] != UNSEEN:
            counts[_place_of(reader, terms.codes[term])] += 1
    for term in range(terms.size):
        if terms.codes[term] != UNSEEN:
            place, word = _place_of(reader, terms.codes[term]), terms.sources[term]
            is_shared = word != NO_WORD and terms.kinds[term] == PAIR and terms.follows_word(word)
            for back in range(1 + is_shared):
                owner = term if word == NO_WORD else word - back
                parts[first_term + owner] += parts[place] / counts[place] / (1 + is_shared)
    for place in range(first_term):
        if counts[place] or not place:
            parts[place] = 0


class Weighing:
    """Of the row that the engine has just ranked. Only the reader has the text of its terms."""

    def __init__(self, engine: Engine, x: Any) -> None:
        self._model, self._workspace, self._x = engine.model, engine.workspace, x
        reader = engine.workspace.reader
        self._cells: Any = reader.held[0] if reader.has_copy else x  # type: ignore[index]
        self._names: dict[int, str] = {}

    def of(self, pairs: list[tuple[int, int]], factor: float = 1) -> tuple[float, dict[str, float]]:
        """The sum of some pairs' log-odds, and each feature's part of it."""
        model, workspace, row = self._model, self._workspace, self._workspace.row
        features, total, credits = row.dense_size + row.sparse_size, 0.0, _Credits()
        credits.table = table = np.zeros((2, features + workspace.reader.terms.size))
        for pair in pairs:
            margin, slope = model.kernels[weigh_ranked](model.state, workspace, *pair)
            total += margin * slope
            table[0, :features] += factor * slope * model.state.parts_of(row, *pair)
        _credit_terms(workspace.reader, credits)
        places = table[0].nonzero()[0]
        places = places[(-abs(table[0, places])).argsort(kind="stable")]
        names, values = self._named(places.tolist(), credits.end), table[0, places].tolist()
        parts = dict(zip(names, values, strict=True))
        if len(parts) == len(names) and not row.named.size:
            return total, parts
        sums, named = collections.defaultdict[str, float](float), row.named
        for label, boost in zip(
            named.labels[: named.size].tolist(), named.boosts.tolist(), strict=False
        ):
            if sign := sum((label == a) - (label == b) for a, b in pairs) * (boost != 0):
                sums[f"the words of {model.labels.names[label]!r}"] += sign * boost
        for name, value in zip(names, values, strict=True):
            sums[name] += value
        return total, dict(sorted(sums.items(), key=lambda item: -abs(item[1])))

    def _named(self, places: list[int], end: int) -> list[str]:
        encoder, row, terms = self._model.encoder, self._workspace.row, self._workspace.reader.terms
        names, dense, first_term = (
            self._names,
            encoder.dense_names,
            row.dense_size + row.sparse_size,
        )
        new = [place for place in places if place not in names] if names else places
        if sparse := [place for place in new if len(dense) <= place < first_term]:
            found = encoder.sparse_names(row.slots[np.subtract(sparse, len(dense))])
            names.update(zip(sparse, map(self._shown, found), strict=True))
        is_plain = not (encoder.time_keys or encoder.sealed_keys.size)
        text, keys = from_code_points(terms.points[:end]) if end else "", encoder.fields.keys
        for place in new:
            if place < len(dense):
                name = dense[place]
                names[place] = name if is_plain and type(name) is str else self._shown(name)
            elif (term := place - first_term) >= 0:
                words = text[terms.spans.item(term, 0) : terms.spans.item(term, 1)]
                marker, key = MARKERS[terms.kinds.item(term)], keys[terms.fields.item(term)]
                names[place] = self._shown_term((marker, key, words))
        return list(map(names.__getitem__, places))

    def _shown(self, name: Any) -> str:
        if self._model.encoder.is_time(name):
            return f"{name}: date"
        if not is_term(name):
            return describe(name)
        # No term of the example has it: its string has since become text, or the row has another.
        value = self._cells.get(name[1]) if isinstance(self._cells, dict) else None
        is_category = isinstance(value, str) and not self._model.encoder.is_time(name[1])
        return describe((Category, name[1], value) if is_category else name[1])

    def _shown_term(self, name: Any) -> str:
        marker, key, text = name
        if marker is Category and text in TIME_PARTS:
            return f"{key}: {TIME_PARTS[text][0]}"
        is_named = marker is Category and type(self._cells) is dict and name in self._cells
        return f"{key}: {text!r}" if is_named and self._is_in_bag(name) else describe(name)

    def _is_in_bag(self, name: Any) -> bool:
        """The other terms that come by name are a caller's own, and a declared column's numbers."""
        flattener, x = self._model.flattener, self._x
        if not isinstance(x, dict) or name in x or isinstance(x, NumericDict):
            return False
        return flattener.roles.get(name[1]) != CATEGORY or name in flattener.unfolded(x)
