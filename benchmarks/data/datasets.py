"""The real data sets, read with scikit-learn and shuffled as the protocol says."""

from __future__ import annotations

import csv
import functools
import gzip
import itertools
import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import MultiLabelBinarizer

from lpc_stream import files

FOLDER = Path(os.environ.get("LPC_STREAM_DATA", Path(__file__).parents[3] / "shared" / "data"))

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
        """As `json.loads` gives them: no two share a key."""
        X = self.X
        names = [f"f{column}" for column in range(X.shape[1])]
        if self.is_sparse:
            spans = itertools.starmap(slice, itertools.pairwise(X.indptr))
            rows = (([names[c] for c in X.indices[s]], X.data[s].tolist()) for s in spans)
        else:
            rows = zip(itertools.repeat(names), X.tolist())
        return [json.loads(json.dumps(dict(zip(*row, strict=True)))) for row in rows]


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


def clusters(labels: int, rows: int, features: int = 16, spread: float = 1.5) -> Stream:
    """A synthetic stream: one Gaussian cluster for each label."""
    random = np.random.default_rng(0)
    centres = spread * random.normal(size=(labels, features))
    y = random.integers(labels, size=rows)
    return Stream(centres[y] + random.normal(size=(rows, features)), y)


# Each file, and how many of its attributes are tags: the first if positive, else the last.
TAGGING = {
    "yeast": ("yeast", -14),
    "emotions": ("emotions", -6),
    "enron": ("enron", -53),
    "medical": ("medical", -45),
    "bibtex": ("bibtex", -159),
    "Slashdot": ("SLASHDOT-F", 22),
    "Ohsumed": ("OHSUMED-F", 23),
    "rcv1subset1": ("rcv1subset1", 101),
    "Reuters": None,
    "delicious": ("delicious", -983),
}


@functools.cache
def tagging(name: str) -> Stream:
    """`y` is a matrix of bools. Reuters keeps its order."""
    if name == "Reuters":
        with gzip.open(FOLDER / "text/reuters-aptemod.jsonl.gz", "rt", encoding="utf-8") as file:
            stories = [json.loads(line) for line in file]
        X = words([f"{story['title'] or ''} {story['body'] or ''}" for story in stories])
        return Stream(X, MultiLabelBinarizer().fit_transform(s["topics"] for s in stories) > 0)
    stem, tags = TAGGING[name]
    cells = _read_arff(FOLDER / f"multilabel/{stem}.arff.gz")
    X, Y = (cells[:, tags:], cells[:, :tags]) if tags > 0 else (cells[:, :tags], cells[:, tags:])
    return shuffled(X, (Y.toarray() if sparse.issparse(Y) else Y) > 0)


def hide(Y: Any, share: float) -> Any:
    """Mark a random share of all tags, relevant or not, as unknown."""
    return np.where(np.random.default_rng(0).random(Y.shape) < share, np.nan, Y)


def _read_arff(path: Path) -> Any:
    """Enough of ARFF for files whose values are all numbers."""
    lines = [
        line.strip() for line in gzip.decompress(path.read_bytes()).decode("latin-1").split("\n")
    ]
    width = sum(line.lower().startswith("@attribute") for line in lines)
    rows = [line for line in lines if line and line[0] not in "@%"]
    if not rows[0].startswith("{"):
        return np.loadtxt(rows, delimiter=",")
    entries = [np.array(row[1:-1].replace(",", " ").split(), float).reshape(-1, 2) for row in rows]
    columns, values = np.concatenate(entries).T
    starts = np.cumsum([0, *map(len, entries)])
    return sparse.csr_matrix((values, columns.astype(int), starts), (len(rows), width))


def like_eur_lex(rows: int = 19_348, features: int = 5000, tags: int = 3956) -> Stream:
    """A synthetic stream: tags of Zipf frequency, 5.3 a document, and about 250 words.

    Half of a document's words come from its tags' own sixty, and half from a common stock.
    """
    random = np.random.default_rng(0)
    popularity, stock = 1 / (np.arange(tags) + 10), 1 / (np.arange(features) + 50)
    own_words = random.integers(features, size=(tags, 60))
    X, Y = sparse.lil_matrix((rows, features)), np.zeros((rows, tags), bool)
    # Each tag is in at least one document.
    Y[random.integers(rows, size=tags), np.arange(tags)] = True
    for row in range(rows):
        count = 1 + random.poisson(4.3 - tags / rows)
        Y[row, random.choice(tags, count, replace=False, p=popularity / popularity.sum())] = True
        topical = random.choice(own_words[Y[row]].ravel(), 160)
        common = random.choice(features, 140, p=stock / stock.sum())
        X[row, np.union1d(topical, common)] = 1
    return Stream(X.tocsr(), Y)


def extreme(rows: int = 200_000, features: int = 500_000, tags: int = 30_000) -> Stream:
    """A synthetic stream with sparse targets: about three tags and 55 words a document.

    Both are of Zipf frequency. Half of the words come from its tags' own twenty.
    """
    random = np.random.default_rng(0)

    def zipf(choices: int, shape: Any) -> Any:
        bounds = np.cumsum(1 / (np.arange(choices) + 10))
        return np.searchsorted(bounds, bounds[-1] * random.random(shape))

    def matrix(columns: Any, width: int) -> Any:
        places = np.repeat(np.arange(rows), columns.shape[1]), columns.ravel()
        return sparse.csr_matrix((np.ones(columns.size), places), (rows, width)) > 0

    own_words, tagged = zipf(features, (tags, 20)), zipf(tags, (rows, 3))
    # Each tag is in at least one document.
    tagged[random.choice(rows, tags, replace=False), 0] = np.arange(tags)
    sources = np.take_along_axis(tagged, random.integers(3, size=(rows, 30)), axis=1)
    topical = own_words[sources, random.integers(20, size=(rows, 30))]
    words = np.hstack([topical, zipf(features, (rows, 30))])
    return Stream(matrix(words, features).astype(float), matrix(tagged, tags))


def embeddings(rows: int, features: int = 768, tags: int = 2000) -> Stream:
    """A synthetic stream: each row is noise plus the vectors of five tags of Zipf frequency."""
    random = np.random.default_rng(0)
    popularity = 1 / (np.arange(tags) + 10)
    drawn = random.choice(tags, (rows, 5), p=popularity / popularity.sum())
    Y = sparse.csr_matrix((np.ones(drawn.size, bool), (np.arange(rows).repeat(5), drawn.ravel())))
    X = Y @ random.standard_normal((Y.shape[1], features), np.float32)
    return Stream(X + 2 * random.standard_normal(X.shape, np.float32), Y)


RANKING = (
    *("authorship", "pendigits", "fried", "wine", "iris", "vowel", "housing", "wisconsin"),
    *("calhousing", "bodyfat", "cold", "diau", "dtt", "heat", "spo"),
)


@functools.cache
def ranking(name: str) -> Stream:
    """`y` lists each row's labels, numbered from 0, best first."""
    with gzip.open(FOLDER / f"ranking/{name}.csv.gz", "rt") as file:
        labels = sum(bool(re.fullmatch(r"L\d+", cell)) for cell in next(file).strip().split(","))
        cells = np.loadtxt(file, delimiter=",")
    return shuffled(cells[:, :-labels], np.argsort(cells[:, -labels:], axis=1))


ORDINAL = {
    **{name: f"{name}.tsv.gz" for name in ("ERA", "ESL", "LEV", "SWD")},
    **{name: f"{name}.csv.gz" for name in ("winequality-red", "winequality-white")},
    "car": "car.arff.gz",
}


def ordinal(name: str) -> tuple[list[dict[Any, float]], list[int]]:
    """Dicts, with categories one-hot, and grades as numbers."""
    xs, ys = zip(*files.read(FOLDER / "ordinal" / ORDINAL[name]), strict=True)
    grade = ["unacc", "acc", "good", "vgood"].index if name == "car" else lambda y: int(float(y))
    zeros = dict.fromkeys((name for x in xs for name in x), 0.0)
    stream = shuffled(np.array([zeros | x for x in xs]), np.array(list(map(grade, ys))))
    return stream.X.tolist(), stream.y.tolist()


def hierarchy(name: str) -> tuple[Stream, dict[str, Any]]:
    """A stream, and the parent of each node."""
    if name == "clinc150":
        domains = json.loads(
            gzip.decompress((FOLDER / "hierarchical/clinc150-domains.json.gz").read_bytes())
        )
        X, y = _read(name, FOLDER / CLASSIFICATION[name])
        parents = {intent: f"{domain} domain" for domain, own in domains.items() for intent in own}
        return shuffled(X, np.array(y, object)), parents
    xs, ys = zip(*files.read(FOLDER / "hierarchical/ImCLEF07A_Train.arff.gz"), strict=True)
    nodes = {"/".join(y.split("/")[:depth]) for y in ys for depth in (1, 2, 3)}
    parents = {node: node.rpartition("/")[0] or None for node in nodes}
    return shuffled(np.array([list(x.values()) for x in xs]), np.array(ys, object)), parents


@functools.cache
def drift(name: str) -> Stream:
    """In the order of time."""
    folder = FOLDER / "drift"
    if name == "outdoor":
        return Stream(
            np.loadtxt(folder / "outdoor.data.gz"), np.loadtxt(folder / "outdoor.labels.gz", int)
        )
    if name == "gas":
        parts = [
            load_svmlight_file(str(path), n_features=128) for path in sorted(folder.glob("gas-*"))
        ]
        X, y = zip(*parts, strict=True)
        return Stream(sparse.vstack(X).toarray(), np.concatenate(y).astype(int))
    cells = np.loadtxt(folder / f"{name}.csv.gz", delimiter=",", skiprows=1)
    return Stream(cells[:, :-1], cells[:, -1].astype(int))
