"""Stores a small model of each kind that has none yet, with what it answers."""

import copy
import csv
import gzip
import json
import pickle
import tempfile
from contextlib import chdir

import numpy as np
import pandas as pd
from river import linear_model, preprocessing

from lpc_stream import (
    Features,
    Not,
    ObjectRanker,
    PairwiseClassifier,
    Preferences,
    TopK,
    files,
    learners,
    load,
    metrics,
    save,
)
from lpc_stream.cli.main import main as command
from lpc_stream.sklearn import as_sklearn
from tests.support import CLASSES, MODELS, ROOT, TAGS, as_matrix, questions, table, texts, train

FOLDER = ROOT / "tests" / "persistence" / "stored"
OTHERS = {
    "classes-logistic": (CLASSES, learners.Logistic()),
    "classes-additive": (CLASSES, learners.AdditiveLogistic()),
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
CONTEXT = {"hour": 7, "asked": "where is my parcel now", "plan": "free"}


def file_name(kind):
    return "-".join("".join(c if c.isalnum() else " " for c in kind.lower()).split())


KINDS = {file_name(kind): model for kind, model in (MODELS | OTHERS).items()}
KINDS["rated-luce-ranker"] = MODELS["luce ranker"]


def answers(model, xs):
    if isinstance(model, ObjectRanker):
        context = CONTEXT if model.names else None
        return list(model.score_one(dict(enumerate(xs)), context).values())
    found = getattr(model, f"{questions(model)[-1]}_many")(xs)
    return (found[:, columns_by_arrival(model)] if found.ndim == 2 else found).tolist()


def columns_by_arrival(model):
    """The stored answers have their labels in the order in which they were first seen."""
    names = dict.fromkeys(model._engine.model.labels.names)
    return [model.labels.index(name) for name in names if name is not None]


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
    queries = ObjectRanker(names=True)
    for n in range(100):
        candidates, grades = (dict(enumerate(each[n : n + 3])) for each in (xs, YS))
        queries.learn_one(candidates, grades, context=CONTEXT | {"hour": n % 24})
    store("queries", queries, xs[:3])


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


def _sentences():
    bags, ys = texts(rows=700, labels=4, vocabulary=25)
    return [{"body": " ".join(f"w{word}" for word in bag)} for bag in bags], ys


def _columns(features):
    xs, ys = table(rows=700, labels=3, features=3)
    random, X = np.random.default_rng(1), as_matrix(xs)
    X = X @ random.normal(size=(3, features)) + 6 * random.normal(size=(700, features))
    return [{"v": row} for row in X.round(1).tolist()], ys


def _records():
    (bodies, ys), (columns, _) = _sentences(), table(rows=700, labels=4, features=2)
    times = (f"20{n % 23:02}-01-0{1 + n % 9}T{n % 24:02}:00" for n in range(700))
    return [
        {"in": {"a": x[0], "at": at}, "id": f"e{n}", "bag": ["x", "y", "z"][n % 3 :], **body}
        for n, (x, at, body) in enumerate(zip(columns, times, bodies, strict=True))
    ], ys


# Each with its task, its arguments and its stream. It learns the first `GROWN_ROWS` rows.
GROWN_ROWS = 300
BODY = {"features": Features(text=["body"])}
GROWN = {
    "grown-text": (CLASSES, BODY, _sentences),
    "grown-table": (CLASSES, {}, lambda: _columns(4)),
    "grown-embeddings": (CLASSES, {}, lambda: _columns(110)),
    "grown-blend-table": (CLASSES, {"learner": learners.Blend()}, lambda: _columns(4)),
    "grown-blend-embeddings": (CLASSES, {"learner": learners.Blend()}, lambda: _columns(110)),
    "grown-tags": (TAGS, BODY, _sentences),
    "grown-tags-sparse": (TAGS, BODY | {"learner": learners.NeutralAROW(sparse=True)}, _sentences),
    "grown-ranker": (MODELS["ranker"][0], {}, lambda: _columns(4)),
    "grown-grades": (MODELS["ordinal"][0], {}, lambda: _columns(4)),
}
# The same under the defaults of format 3.
GROWN |= {
    f"grown-3-{name}": GROWN[f"grown-{name}"]
    for name in ("text", "table", "tags", "grades", "ranker", "blend-table")
}
GROWN["grown-3-precision"] = CLASSES, {"precision": 0.9}, lambda: _columns(4)
GROWN["grown-3-records"] = CLASSES, {}, _records


def answers_before_and_after(name, model):
    """To 200 rows, and to the same once it has learned 200 others, sorted so that it rehearses."""
    task, _, stream = GROWN[name]
    xs, ys = stream()
    later = GROWN_ROWS + np.argsort(ys[GROWN_ROWS:500], kind="stable")
    before, targets = answers(model, xs[500:]), task.targets(ys)
    model.learn_many([xs[n] for n in later], [targets[n] for n in later])
    return np.array([before, answers(model, xs[500:])])


def store_grown():
    for name, (task, arguments, stream) in GROWN.items():
        if not (path := FOLDER / f"{name}.lpc.gz").exists():
            xs, ys = stream()
            model = train(
                task.estimator(**arguments), xs[:GROWN_ROWS], task.targets(ys)[:GROWN_ROWS]
            )
            with gzip.GzipFile(path, "wb", mtime=0) as file:
                save(model, file)
            np.save(
                FOLDER / f"{name}.npy", answers_before_and_after(name, model).astype(np.float32)
            )


TARGETS = [Not("a"), TopK(["a", {"b", "c"}]), Preferences([("a", "b")])]


def metric_cases():
    """Each metric, with some truths and predictions."""
    tags = [({0, 1}, {0: 0.9, 1: 0.2, 2: 0.6}), ({2}, {0: 0.1, 1: 0.7, 2: 0.8})]
    rankings = [([0, 1, 2], [0, 2, 1]), ([2, 0, 1], [2, 0, 1])]
    cases = {
        "AveragePrecision ExactMatch ExampleF1 HammingLoss MacroF1 MicroF1 PrecisionAtK": tags,
        "RankingLoss": tags,
        "KendallTau PositionError Spearman": rankings,
        "Completeness Correctness": [(truth, {(0, 1), (1, 2)}) for truth, _ in rankings],
        "BrierScore CalibrationError LogLoss": [(y, {0: 0.7, 1: 0.3}) for y in (0, 1)],
        "NDCG": [({0: 2, 1: 1, 2: 0}, order) for _, order in rankings],
        "CIndex": [(0, 0.3), (1, 0.4), (2, 0.35)],
        "GradeError TreeDistance": [(0, 0), (1, 2)],
    }
    return {name: pairs for names, pairs in cases.items() for name in names.split()}


def updated(metric):
    for truth, prediction in metric_cases()[type(metric).__name__]:
        metric.update(truth, prediction)
    return metric


def store_parts():
    """What a program may pickle beside its model."""
    store_pickle("targets", TARGETS)
    parents = {"TreeDistance": [{0: "a", 1: "a", 2: "b"}]}
    every = [updated(getattr(metrics, name)(*parents.get(name, ()))) for name in metrics.__all__]
    store_pickle("metrics", [(m, m.get(), updated(copy.deepcopy(m)).get()) for m in every])
    paths = sorted([*FOLDER.glob("*.lpc"), *FOLDER.glob("*.lpc.gz")])
    store_pickle("chosen-learners", {path.name: opened(path).chosen_learner for path in paths})
    frame = pd.DataFrame(NUMBERS).set_axis(["b", "a"], axis=1)
    tags = pd.DataFrame({"z": False, "y": frame["a"] > 0, "x": frame["b"] > 0})
    wrappers = [
        as_sklearn(CLASSES.estimator()).fit(frame, YS),
        as_sklearn(TAGS.estimator()).fit(frame, tags),
    ]
    store_pickle(
        "sklearn", [(w, w.classes_.tolist(), w.predict_proba(frame).tolist()) for w in wrappers]
    )


def opened(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        return load(file)


if __name__ == "__main__":
    store_kinds()
    store_changed()
    store_readers()
    store_pickles()
    store_grown()
    store_parts()
