"""Ternary output codes: a row of −1, 0 and +1 for each label, and a binary model for each column.

A column's model is that of a pair, whose first label stands for +1. Where the labels' own pairs do
not serve, the pairs are those of a few hidden labels.
"""

from __future__ import annotations

import itertools
import reprlib
import zlib
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from lpc_stream.compiled.structs import Array
from lpc_stream.encoding.labels import check_label
from lpc_stream.encoding.names import stable_text
from lpc_stream.settings import check_choice, check_count


class OutputCode:
    def __init__(self, code: Any, columns: int, seed: int) -> None:
        check_count("columns", columns)
        check_count("seed", seed, least=0)
        self._rows = _checked_rows(code) if isinstance(code, Mapping) else None
        if self._rows is None:
            if not isinstance(code, str):
                raise TypeError(
                    f"code is a {type(code).__name__}; pass a name, or a dict {{label: row}}"
                )
            check_choice("code", code, "all-pairs", "one-against-rest", "random")
        self.kind, self._seed = "given" if self._rows else code, seed
        self._columns = len(next(iter(self._rows.values()))) if self._rows else columns
        enough = next(n for n in itertools.count(2) if n * (n - 1) // 2 >= self._columns)
        hidden = {"all-pairs": 0, "one-against-rest": 1}.get(self.kind, enough)
        self.hidden_labels = tuple((None, number) for number in range(hidden))

    def check(self, label: Hashable) -> None:
        if self._rows and label not in self._rows:
            raise ValueError(f"the label {label!r} has no row in code; add one")

    def matrix(self, labels: Sequence[Hashable]) -> tuple[Any, Array]:
        """For all labels, the hidden first: the sparse matrix, and each column's two labels."""
        from scipy import sparse

        count, hidden = len(labels), len(self.hidden_labels)
        if self.kind == "all-pairs":
            sides = np.transpose(np.triu_indices(count, 1))
            places = (sides.reshape(-1), np.arange(2 * len(sides)) // 2)
            signs = np.tile([1, -1], len(sides))
            return sparse.csr_array((signs, places), (count, len(sides))), sides
        if self.kind == "one-against-rest":
            sides = np.transpose([np.arange(1, count), np.zeros(count - 1, int)])
            rows = 2 * np.eye(count - 1) - 1
        else:
            sides = np.transpose(np.triu_indices(hidden, 1))[: self._columns]
            label_rows = [self._row(label) for label in labels[hidden:]]
            rows = np.reshape(label_rows, (-1, self._columns))
        return sparse.csr_array(np.pad(rows, ((hidden, 0), (0, 0)))), sides

    def _row(self, label: Hashable) -> Any:
        if self._rows:
            return self._rows[label]
        # By the label itself, so that its row stays when another is retired.
        name = zlib.crc32(stable_text(label).encode(errors="replace"))
        return np.random.default_rng([self._seed, name]).choice([-1, 0, 1], self._columns)


def _checked_rows(code: Mapping[Hashable, Any]) -> dict[Hashable, list[int]]:
    rows = {}
    for label, row in code.items():
        check_label(label)
        if np.ndim(row) != 1 or not all(entry in (-1, 0, 1) for entry in row):
            raise ValueError(
                f"the code of {label!r} is {reprlib.repr(row)}; it must be a list of -1, 0 and 1"
            )
        rows[label] = list(map(int, row))
    if len(rows) < 2 or len(set(map(len, rows.values()))) > 1:
        raise ValueError("code needs rows for two or more labels, all of the same length")
    matrix = np.array(list(rows.values()))
    for column, entries in enumerate(matrix.T):
        if not entries.min() < 0 < entries.max():
            raise ValueError(
                f"column {column} of code lacks a 1 or a -1, so it has nothing to learn"
            )
    for (first, a), (second, b) in itertools.combinations(zip(rows, matrix, strict=True), 2):
        if not (a * b < 0).any():
            raise ValueError(f"no column of code tells {first!r} from {second!r}")
    return rows
