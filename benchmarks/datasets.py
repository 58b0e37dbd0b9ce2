"""The real data sets, read with scikit-learn and shuffled as the protocol says."""

from __future__ import annotations

import csv
import functools
import gzip
import itertools
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction.text import CountVectorizer

FOLDER = Path(os.environ.get("LPC_STREAM_DATA", Path(__file__).parents[2] / "shared" / "data"))

CLASSIFICATION = {
    "letter": "multiclass/letter.scale.gz",
    "pendigits": "multiclass/pendigits.txt.gz",
    "segment": "multiclass/segment.scale.gz",
    "satimage": "multiclass/satimage.scale.gz",
    "shuttle": "multiclass/shuttle.data.gz",
    "vehicle": "multiclass/vehicle.scale.gz",
    "vowel": "multiclass/vowel.scale.gz",
    "dna": "multiclass/dna.scale.gz",
    "plants-margin": "multiclass/plants-margin.txt.gz",
    "banking77": "text/banking77-train.csv.gz",
    "clinc150": "text/clinc150.json.gz",
    "sector": "multiclass/sector.scale.gz",
}


class Stream(NamedTuple):
    X: Any
    y: Any

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.X)

    def dicts(self) -> list[dict[str, float]]:
        X = self.X
        names = [f"f{column}" for column in range(X.shape[1])]
        if not self.is_sparse:
            return [dict(zip(names, row, strict=True)) for row in X.tolist()]
        return [
            dict(zip([names[c] for c in X.indices[a:b]], X.data[a:b].tolist(), strict=True))
            for a, b in itertools.pairwise(X.indptr)
        ]


def shuffled(X: Any, y: Any) -> Stream:
    order = np.random.default_rng(0).permutation(len(y))
    return Stream(X[order], y[order])


def words(texts: list[str]) -> Any:
    return CountVectorizer(binary=True, dtype=np.float64).fit_transform(texts)


@functools.cache
def classification(name: str) -> Stream:
    """Labels are numbered from 0."""
    X, y = _read(name, FOLDER / CLASSIFICATION[name])
    return shuffled(X, np.unique(y, return_inverse=True)[1])


def _read(name: str, path: Path) -> tuple[Any, Any]:
    if name == "clinc150":
        texts, y = zip(*json.loads(gzip.decompress(path.read_bytes()))["train"], strict=True)
        return words(list(texts)), y
    if name not in ("banking77", "shuttle", "plants-margin"):
        X, y = load_svmlight_file(str(path))
        return X if name == "sector" else X.toarray(), y
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        cells = np.array([row for row in csv.reader(file) if row], object)
    if name == "banking77":
        return words(list(cells[1:, 0])), cells[1:, 1]
    target = 0 if name == "plants-margin" else -1
    return np.delete(cells, target, axis=1).astype(float), cells[:, target]


def clusters(labels: int, rows: int, features: int = 16) -> Stream:
    """A synthetic stream: one Gaussian cluster for each label."""
    random = np.random.default_rng(0)
    centres = 1.5 * random.normal(size=(labels, features))
    y = random.integers(labels, size=rows)
    return Stream(centres[y] + random.normal(size=(rows, features)), y)
