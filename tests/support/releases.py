"""Stores a small model of each kind as this release writes it: a file, a pickle and an export.

Run it at a release. Each kind becomes one archive, in a folder named after the format.
"""

import contextlib
import functools
import io
import json
import pickle
import zipfile
from collections.abc import Callable
from typing import NamedTuple

from lpc_stream import (
    Features,
    HierarchicalClassifier,
    ObjectRanker,
    OrdinalClassifier,
    OutputCodeClassifier,
    PairwiseClassifier,
    export,
    learners,
    load,
    save,
)
from tests.support import CLASSES, FOREST, PARENTS, TAGS, Task, progressive, table, with_learner
from tests.support.stored import CONTEXT, FOLDER, KINDS, answers

# A model learns so many rows, which take it past its warm-up, and is asked the next few.
ROWS, ASKED = 280, 12
WORDS = ["refund", "parcel", "password"]
NUMBERS, YS = table(rows=ROWS + 120, labels=3, features=2)
COLUMNS = [
    {"a": x[0], "b": x[1], "colour": f"c{y + n % 2}"}
    for n, (x, y) in enumerate(zip(NUMBERS, YS, strict=True))
]
TEXTS = [{"body": f"my {WORDS[(y + (n % 7 == 0)) % 3]} w{n % 5}"} for n, y in enumerate(YS)]
MIXED = [columns | text for columns, text in zip(COLUMNS, TEXTS, strict=True)]
QUERIES = [dict(enumerate(COLUMNS[n : n + 3])) for n in range(len(YS) - 2)]
GRADES = [dict(enumerate(YS[n : n + 3])) for n in range(len(YS) - 2)]


class Kind(NamedTuple):
    new: Callable
    xs: list
    ys: list


def _kind(task, learner=None, xs=COLUMNS, **arguments):
    features = Features(text=["body"]) if "body" in xs[0] else None
    new = functools.partial(task.estimator, learner, features=features, **arguments)
    return Kind(new, xs, task.targets(YS))


def _described(*arguments, **named):
    model = PairwiseClassifier(*arguments, **named)
    for label, word in enumerate([*WORDS, "invoice"]):
        model.describe(label, f"about my {word}")
    return model


RELEASED = {name: _kind(*model) for name, model in KINDS.items() if name != "rated-luce-ranker"}
RELEASED |= {
    "classes-text": _kind(CLASSES, xs=TEXTS),
    "classes-mixed": _kind(CLASSES, xs=MIXED),
    "classes-described": _kind(Task(_described), xs=TEXTS),
    "classes-precision": _kind(CLASSES, precision=0.9),
    "classes-forest": _kind(CLASSES, FOREST),
    "classes-unrehearsed": _kind(CLASSES, learners.AROW("tied", rehearsal=0), TEXTS),
    "tags-text": _kind(TAGS, xs=TEXTS),
    "tags-precision": _kind(TAGS, xs=MIXED, precision=0.8),
    "tags-blend": _kind(TAGS, learners.Blend([learners.NeutralAROW(), FOREST])),
    "ordinal-none": _kind(Task(with_learner(OrdinalClassifier))),
    "hierarchical-none": _kind(Task(with_learner(HierarchicalClassifier, PARENTS))),
    "output-code-none": _kind(Task(with_learner(OutputCodeClassifier, columns=6))),
    "queries": Kind(functools.partial(ObjectRanker, names=True), QUERIES, GRADES),
    "objects": Kind(functools.partial(ObjectRanker, learners.AROW("diagonal")), QUERIES, GRADES),
}


def teach(model, kind, rows):
    if isinstance(model, ObjectRanker):
        for x, y in zip(kind.xs[rows], kind.ys[rows], strict=True):
            model.learn_one(x, y, context=CONTEXT if model.names else None)
    else:
        progressive(model, kind.xs[rows], kind.ys[rows])
    return model


def answers_of(model, kind):
    return answers(model, (COLUMNS if kind.xs is QUERIES else kind.xs)[ROWS : ROWS + ASKED])


def content_of(write, model):
    write(model, file := io.BytesIO())
    return file.getvalue()


def store(name, kind):
    folder = FOLDER / f"format-{kind.new().__getstate__()['format']}"
    if (path := folder / f"{name}.zip").exists():
        return
    model = teach(kind.new(), kind, slice(ROWS))
    files = {"model.lpc": content_of(save, model), "model.pickle": pickle.dumps(model)}
    # The learners that answer from their examples have no export.
    with contextlib.suppress(ValueError):
        files["export.lpc"] = content_of(export, model)
    found = {each: answers_of(opened(each, content), kind) for each, content in files.items()}
    found["later"] = answers_of(teach(model, kind, slice(ROWS + ASKED, None)), kind)
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for each, content in (files | {"answers.json": json.dumps(found)}).items():
            archive.writestr(zipfile.ZipInfo(each), content, zipfile.ZIP_LZMA)


def opened(name, content):
    return pickle.loads(content) if name.endswith(".pickle") else load(io.BytesIO(content))


if __name__ == "__main__":
    for each in RELEASED.items():
        store(*each)
