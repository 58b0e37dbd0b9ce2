"""Stores a small model of each kind that has none yet, with what it answers."""

import csv
import json
import pickle
import tempfile
from contextlib import chdir
from pathlib import Path

from river import linear_model, preprocessing

from lpc_stream import Features, ObjectRanker, PairwiseClassifier, files, learners, load, save
from lpc_stream.cli.main import main as command
from tests.support import CLASSES, MODELS, TAGS, questions, table, train

FOLDER = Path(__file__).with_name("stored")
OTHERS = {
    "classes-logistic": (CLASSES, learners.Logistic()),
    "classes-rate": (CLASSES, learners.AROW("tied", forgetting=0.01)),
    "tags-tied": (TAGS, learners.AROW("tied")),
}

NUMBERS, YS = table(rows=260, labels=3, features=2)
PHRASES = ["C++ or C#? Straße", "天气 很好 ＡＢＣ 🙂", "नमस्ते दुनिया, x_1 İ"]
TICKETS = [
    {
        "id": f"n{n}",
        "size": None if n % 7 == 3 else x[0],
        "colour": ["red", "green", "12", None][(y + n % 2) % 4],
        "zip": 100 + (y + n % 3) % 4,
        "body": f"{PHRASES[(y + (n % 5 == 0)) % 3]} w{n % 40} and v{n * 7 % 50} u{n % 61}",
    }
    for n, (x, y) in enumerate(zip(NUMBERS, YS, strict=True))
]
TEXT = Features(text=["body"], ignore=["id", "size", "colour", "zip"])
COLUMNS = {"ignore": ["id", "body"]}
# Each with its task, its learner, its features, and how many tickets it learns.
READERS = {
    "input-text": (CLASSES, None, TEXT, 260),
    "input-text-warming-up": (CLASSES, None, TEXT, 100),
    "input-text-tags": (TAGS, learners.NeutralAROW(), TEXT, 260),
    "input-mixed": (CLASSES, None, Features(text=["body"], ignore=["id"]), 260),
    "input-categories": (CLASSES, None, Features(**COLUMNS), 260),
    "input-categorical": (CLASSES, None, Features(categorical=["zip"], **COLUMNS), 260),
    "input-absent": (CLASSES, None, Features(absent="unknown", **COLUMNS), 260),
    "input-unscaled": (CLASSES, None, Features(scale=False, **COLUMNS), 260),
}


def file_name(kind):
    return "-".join("".join(c if c.isalnum() else " " for c in kind.lower()).split())


KINDS = {file_name(kind): model for kind, model in (MODELS | OTHERS).items()}


def answers(model, xs):
    if isinstance(model, ObjectRanker):
        return list(model.score_one(dict(enumerate(xs))).values())
    return getattr(model, f"{questions(model)[-1]}_many")(xs).tolist()


def store(name, model, xs):
    if not (path := FOLDER / f"{name}.lpc").exists():
        save(model, path)
        path.with_suffix(".pickle").write_bytes(pickle.dumps(model))
        path.with_suffix(".json").write_text(json.dumps({"xs": xs, "answers": answers(model, xs)}))


def store_pickle(name, value):
    if not (path := FOLDER / f"{name}.pickle").exists():
        path.write_bytes(pickle.dumps(value))


def write_tickets(path):
    with open(path, "w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file)
        rows.writerow([*TICKETS[0], "label"])
        rows.writerows([*x.values(), y] for x, y in zip(TICKETS, YS, strict=True))


def store_kinds():
    xs = [
        {"a": x[0], "b": x[1], "note": f"w{y + n % 2}"}
        for n, (x, y) in enumerate(zip(NUMBERS, YS, strict=True))
    ]
    for name, (task, learner) in KINDS.items():
        # The defaults are stored while they still hold their first examples.
        rows = 20 if learner is None else 260
        model = task.estimator(learner, features=Features(text=["note"]))
        store(name, train(model, xs[:rows], task.targets(YS)[:rows]), xs[:3])
    store("objects", train(ObjectRanker(), [dict(enumerate(xs[:3]))], [[2, 0, 1]]), xs[:3])


def store_changed():
    """With a precision, and labels that were renamed, merged and retired."""
    xs, ys = table(rows=260)
    xs = [{f"c{name}": value for name, value in x.items()} for x in xs]
    for name, task, more in [("classes", CLASSES, {}), ("tags", TAGS, {"threshold": {4: 0.2}})]:
        model = train(task.estimator(precision=0.8, **more), xs, task.targets(ys))
        model.rename(0, "zero")
        model.merge(1, into=2)
        model.retire(3)
        store(f"{name}-changed", model, xs[:9])


def store_readers():
    queries = [*TICKETS[:5], {"colour": "red", "body": "c 天气"}]
    for name, (task, learner, features, rows) in READERS.items():
        model = task.estimator(learner, features=features)
        store(name, train(model, TICKETS[:rows], task.targets(YS)[:rows]), queries)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_tickets("tickets.csv")
        command(["learn", "tickets.csv", "--model", "model", "--ignore", "id"])
        store("command", load("model"), queries)
        read = [list(files.read("tickets.csv", ignore="id", raw=raw)) for raw in (False, True)]
        model = train(PairwiseClassifier(), *zip(*read[0], strict=True))
        xs = [examples[0][0] for examples in read]
        store_pickle("examples", (model, xs, model.predict_proba_one(xs[0])))


def store_pickles():
    x, tagger = NUMBERS[0], train(TAGS.estimator(), NUMBERS, TAGS.targets(YS))
    for name, model in {
        "pipeline": preprocessing.StandardScaler() | PairwiseClassifier(),
        "river-learner": PairwiseClassifier(linear_model.LogisticRegression()),
    }.items():
        store_pickle(name, (train(model, NUMBERS, YS), x, model.predict_proba_one(x)))
    store_pickle("tag-prediction", (tagger, x, tagger.predict_one(x)))


if __name__ == "__main__":
    store_kinds()
    store_changed()
    store_readers()
    store_pickles()
