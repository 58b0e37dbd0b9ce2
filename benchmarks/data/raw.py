"""Data sets as users have them: dicts of numbers, categories and raw text."""

from __future__ import annotations

import csv
import functools
import gzip
import json
from typing import Any, NamedTuple

import numpy as np

from benchmarks.data.datasets import FOLDER, drift
from lpc_stream import files

TABLE_ROWS, DRIFT_ROWS = 10_000, 50_000
DRIFTING = (
    *("elec", "weather", "outdoor", "gas", "nomao"),
    *("gmsc", "wisdm", "covertype-15k", "ozone"),
)
TEXTS = ("banking77", "clinc150", "stackoverflow", "sst2", "trec", "trec-hindi", "thucnews")
TAGGED_TEXTS = ("Reuters", "cooking", "go_emotions")


class Examples(NamedTuple):
    xs: list[dict[str, Any]]
    ys: list[Any]

    def fresh(self) -> list[dict[str, Any]]:
        """Copies that share no key and no value with any other dict."""
        return [json.loads(json.dumps(x)) for x in self.xs]

    def shuffled(self, most: int | None = None) -> Examples:
        order = np.random.default_rng(0).permutation(len(self.ys))[:most]
        return Examples([self.xs[n] for n in order], [self.ys[n] for n in order])


def cells_of(path: str) -> list[list[str]]:
    with gzip.open(FOLDER / path, "rt", encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def _typed(cells: tuple[str, ...]) -> list[Any]:
    try:
        return [float(cell) if cell else None for cell in cells]
    except ValueError:
        return [cell or None for cell in cells]


def read_table(path: str, most: int | None = None) -> Examples:
    header, *rows = cells_of(path)
    *columns, ys = zip(*rows[:most], strict=True)
    xs = [dict(zip(header, row, strict=False)) for row in zip(*map(_typed, columns), strict=True)]
    return Examples(xs, list(ys))


def table_names() -> list[str]:
    return sorted(path.name.removesuffix(".csv.gz") for path in FOLDER.glob("tables/*.csv.gz"))


@functools.cache
def table(name: str) -> Examples:
    return read_table(f"tables/{name}.csv.gz").shuffled(TABLE_ROWS)


def unseen_names() -> list[str]:
    """Tables on which no constant and no design may be chosen."""
    return sorted(path.name.removesuffix(".arff.gz") for path in FOLDER.glob("unseen/*.arff.gz"))


def unseen(name: str) -> Examples:
    return _read_arff(f"unseen/{name}.arff.gz").shuffled()


def _read_arff(path: str) -> Examples:
    xs, ys = zip(*files.read(FOLDER / path), strict=True)
    return Examples(list(map(dict, xs)), list(ys))


def drifting(name: str) -> Examples:
    if name in ("outdoor", "gas"):
        stream = drift(name)
        return Examples(stream.dicts(), stream.y.tolist())
    return read_table(f"drift/{name}.csv.gz", DRIFT_ROWS)


def eeg() -> Examples:
    """A sensor whose two labels come in runs of some hundred rows."""
    return _read_arff("events/eeg-eye-state.arff.gz")


def _stories() -> list[dict[str, Any]]:
    with gzip.open(FOLDER / "text/reuters-aptemod.jsonl.gz", "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def text_in_order(name: str) -> Examples:
    """Each x is `{"text": ...}`. A tagged text's y is a list."""
    if name == "Reuters":
        rows = [(f"{s['title'] or ''} {s['body'] or ''}", s["topics"]) for s in _stories()]
    elif name == "clinc150":
        rows = json.loads(gzip.decompress((FOLDER / "text/clinc150.json.gz").read_bytes()))["train"]
    else:
        rows = cells_of(f"text/{'banking77-train' if name == 'banking77' else name}.csv.gz")[1:]
        if name in TAGGED_TEXTS:
            rows = [(row[0], row[1].split("|")) for row in rows]
    return Examples([{"text": row[0]} for row in rows], [row[1] for row in rows])


def official_split(name: str) -> tuple[Examples, Examples]:
    """The training and the test part of Reuters or cooking."""
    if name == "Reuters":
        parts = [story["split"] for story in _stories()]
    else:
        parts = [row[2] for row in cells_of(f"text/{name}.csv.gz")[1:]]
    every = text_in_order(name)
    train, test = (
        Examples(
            *([v for v, own in zip(each, parts, strict=True) if own == part] for each in every)
        )
        for part in ("train", "test")
    )
    return train, test


@functools.cache
def text(name: str) -> Examples:
    return text_in_order(name) if name == "Reuters" else text_in_order(name).shuffled()


DUELS = {
    "football": ("home_team", "away_team"),
    "llmfao": ("left", "right"),
    "mtbench-human": ("model_a", "model_b"),
}


def duels(name: str) -> list[tuple[str, str, float]]:
    """Two names, and the first one's score. Votes are shuffled, and matches keep their order."""
    header, *rows = cells_of(f"preference/{name}.csv.gz")
    (left, right), found = DUELS[name], []
    for row in (dict(zip(header, cells, strict=True)) for cells in rows):
        scores = {left: 1.0, row[left]: 1.0, right: 0.0, row[right]: 0.0}
        found.append((row[left], row[right], scores.get(row["winner"], 0.5)))
    order = np.random.default_rng(0).permutation(len(found))
    return found if name == "football" else [found[at] for at in order]


def queries() -> list[tuple[dict[int, dict[int, float]], dict[int, int]]]:
    """Each query's candidates and their grades: the training file, and then the test file."""
    found: dict[tuple[str, str], Any] = {}
    for part in ("train", "test"):
        with gzip.open(FOLDER / f"queries/rank-{part}.txt.gz", "rt") as file:
            for grade, query, *fields in map(str.split, file):
                x, grades = found.setdefault((part, query), ({}, {}))
                cells = (field.split(":") for field in fields)
                x[len(grades)] = {int(index): float(value) for index, value in cells}
                grades[len(grades)] = int(grade)
    return list(found.values())


def as_ranking(first: Any, second: Any, score: float) -> list[Any]:
    return [{first, second}] if score == 0.5 else [first, second] if score else [second, first]
