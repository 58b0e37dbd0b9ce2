"""Streams and comparisons that many tests share."""

from __future__ import annotations

import copy
import io
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pytest

from benchmarks.data import datasets
from lpc_stream import (
    CompetenceClassifier,
    Features,
    HierarchicalClassifier,
    MultipartiteRanker,
    OrdinalClassifier,
    OutputCodeClassifier,
    PairwiseClassifier,
    PairwiseLabelRanker,
    PairwiseMultiLabelClassifier,
    PlackettLuceClassifier,
    PlackettLuceRanker,
    TopK,
    learners,
    save,
)
from lpc_stream.compiled.cpython import borrowed as borrowed
from lpc_stream.compiled.cpython import call_address as call_address
from lpc_stream.compiled.jit import entry_point
from lpc_stream.compiled.numba_private import INNER_OPTIONS as INNER_OPTIONS
from lpc_stream.compiled.numba_private import bind_in_kernels as bind_in_kernels
from lpc_stream.compiled.numba_private import compile_for_kernels as compile_for_kernels
from lpc_stream.compiled.numba_private import compile_for_python as compile_for_python
from lpc_stream.compiled.structs import Struct as Struct
from lpc_stream.compiled.structs import StructType as StructType
from lpc_stream.estimators.base.ranking import Ranker

ROOT = Path(__file__).parents[2]
LEARNERS = [
    learners.Perceptron(),
    learners.Perceptron(averaged=True),
    learners.AROW("full"),
    learners.AROW("diagonal"),
    learners.AROW("tied"),
]
DUAL, KERNEL = learners.DualPerceptron(), learners.KernelPerceptron(budget=150)
FOREST = learners.Forest(trees=3, budget=120)
DIAGONAL, LOGISTIC = learners.AROW("diagonal"), learners.Logistic("diagonal")

every_learner = pytest.mark.parametrize("learner", [None, *LEARNERS, DUAL], ids=str)
needs_data = pytest.mark.skipif(
    not datasets.FOLDER.is_dir(), reason="the real data sets are absent; set LPC_STREAM_DATA"
)
allows_vanishing = pytest.mark.filterwarnings("ignore:.*never absent or zero")


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def table(rows=400, labels=5, features=6, seed=0):
    """Dicts from overlapping Gaussian clusters, with a fifth of the values zero."""
    random = np.random.default_rng(seed)
    y = random.integers(labels, size=rows)
    X = 2 * random.normal(size=(labels, features))[y] + random.normal(size=(rows, features))
    X[:, 1:][random.random((rows, features - 1)) < 0.2] = 0
    return [dict(enumerate(row)) for row in X.tolist()], y.tolist()


def texts(rows=400, labels=5, vocabulary=2000, seed=0):
    """Bags of words, numbered: two of the label's own five, and six from a long tail."""
    random = np.random.default_rng(seed)
    y = random.integers(labels, size=rows).tolist()
    xs = []
    for label in y:
        own = 5 * label + random.integers(5, size=2)
        others = 5 * labels + random.zipf(1.2, size=6) % vocabulary
        xs.append(dict.fromkeys([*own.tolist(), *others.tolist()], 1.0))
    return xs, y


TICKET_FEATURES = Features(text=["subject", "body"], categorical=["zip"], ignore=["id"])
_TOPICS = ["card declined", "包裹 丢了", "पार्सल देर", "C++ bug 🙂", "Rückgabe €5"]


def tickets(rows=400, seed=0):
    """Raw text in several scripts, beside categories, numeric strings and a vector."""
    bags, ys = texts(rows, seed=seed)
    return [
        {
            "id": f"n{n}",
            "subject": _TOPICS[y] if n % 3 else None,
            "body": " ".join(f"W{word}" for word in [*bag] * (9 if n % 50 == 9 else 1 + n % 2)),
            "zip": 100 + n % 7,
            "agent": f"a{n % 30}",
            "price": f"{y + n % 5}.5" if n % 11 else "",
            "place": None if n % 13 == 5 else [float(y), n % 4 / 2, 0.0],
        }
        for n, (bag, y) in enumerate(zip(bags, ys, strict=True))
    ], ys


def tag_sets(ys):
    """Tags from classes: the class, often one of three broader tags, and now and then none."""
    return [
        set() if n % 11 == 5 else {y, f"group {y % 3}"} if n % 4 else {y} for n, y in enumerate(ys)
    ]


def rankings(ys):
    """Rankings from classes: whole ones, partial ones and the top few."""
    lists = [[y, *(label for label in range(5) if label != y)] for y in ys]
    return [TopK(each[:2]) if n % 3 == 1 else each[: 3 + n % 5] for n, each in enumerate(lists)]


class Task(NamedTuple):
    """How to build an estimator from a learner, and its targets from a stream's classes."""

    estimator: Callable
    targets: Callable = list


def without_learner(estimator):
    return lambda _learner=None, **settings: estimator(**settings)


def with_learner(estimator, *arguments, **fixed):
    return lambda learner=None, **settings: estimator(
        *arguments, learner=learner, **fixed, **settings
    )


CLASSES, TAGS = Task(PairwiseClassifier), Task(PairwiseMultiLabelClassifier, tag_sets)
every_task = pytest.mark.parametrize("task", [CLASSES, TAGS], ids=["classes", "tags"])
PARENTS = {label: f"group {label % 3}" for label in range(100)}
# Each pairing of a task and a learner compiles for seconds, so the later tasks get one learner.
MODELS = {
    **{f"classes-{learner}": (CLASSES, learner) for learner in (None, *LEARNERS, DUAL, KERNEL)},
    "classes-straight": (CLASSES, learners.AdditiveLogistic("diagonal", curves=False)),
    "classes-forgetting": (CLASSES, learners.AROW(forgetting="auto")),
    **{f"tags-{learner}": (TAGS, learner) for learner in (None, LEARNERS[0], DUAL)},
    "adaptive": (
        Task(with_learner(PairwiseClassifier, voting="adaptive", coupling="hastie")),
        LOGISTIC,
    ),
    "dag": (Task(with_learner(PairwiseClassifier, search="dag")), DIAGONAL),
    "ranker": (Task(PairwiseLabelRanker, rankings), DIAGONAL),
    "rated ranker": (Task(with_learner(PairwiseLabelRanker, ties="draw"), rankings), None),
    "luce classes": (Task(without_learner(PlackettLuceClassifier)), None),
    "luce ranker": (Task(without_learner(PlackettLuceRanker), rankings), None),
    "ordinal": (Task(with_learner(OrdinalClassifier)), LOGISTIC),
    "multipartite": (Task(with_learner(MultipartiteRanker)), LOGISTIC),
    "hierarchical": (Task(with_learner(HierarchicalClassifier, PARENTS, enrich=True)), DIAGONAL),
    "output code": (Task(with_learner(OutputCodeClassifier, columns=10)), DIAGONAL),
    "classes-blend": (CLASSES, learners.Blend([DIAGONAL, FOREST])),
    "tags-forest": (TAGS, FOREST),
    "tags-sparse": (TAGS, learners.NeutralAROW(sparse=True)),
    "competence": (Task(without_learner(CompetenceClassifier)), None),
}
# They differ little from others, and have tests of their own.
_VARIANTS = {
    "classes-Perceptron(averaged=True)",
    "tags-Perceptron(averaged=False)",
    "classes-straight",
    "adaptive",
    "dag",
    "luce ranker",
    "multipartite",
}


def model_case(name):
    """One process takes all of a model's tests, so that its kernels are compiled once."""
    group = pytest.mark.xdist_group(f"model{list(MODELS).index(name)}")
    marks = [group, pytest.mark.slow] if name in _VARIANTS else [group]
    return pytest.param(*MODELS[name], id=name, marks=marks)


every_model = pytest.mark.parametrize(("task", "learner"), list(map(model_case, MODELS)))


def questions(model):
    """The methods of prediction that a model has, less their _one or _many."""
    has_probabilities = hasattr(model, "predict_proba_one")
    return ["predict"] + ["predict_proba"] * (has_probabilities and not hasattr(model, "code"))


def relation(model, x):
    """Any model's labels, and the matrix of its preferences."""
    return Ranker._relation(model, x, None)


def as_matrix(xs):
    X = np.zeros((len(xs), 1 + max(name for x in xs for name in x)))
    for row, x in zip(X, xs, strict=True):
        row[list(x)] = list(x.values())
    return X


def train(model, xs, ys):
    for x, y in zip(xs, ys, strict=True):
        model.learn_one(x, y)
    return model


def without_parts(model):
    """Until it learns again, a pair's margin is that of its own weights."""
    if hasattr(state := model._engine.model.state, "shared"):
        state.mixes[:] = state.shared.trust[:] = 0
    return model


def progressive(model, xs, ys):
    predictions = []
    for x, y in zip(xs, ys, strict=True):
        predictions.append(model.predict_one(x))
        model.learn_one(x, y)
    return predictions


def accuracy(model, xs, ys):
    return np.mean([p == y for p, y in zip(progressive(model, xs, ys), ys, strict=True)])


def snapshot(model):
    """All that a model stores, in a form that compares bit for bit."""

    def freeze(value):
        if isinstance(value, np.ndarray):
            return value.shape, value.tobytes()
        if isinstance(value, dict):
            return {key: freeze(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [freeze(item) for item in value]
        return "nan" if value != value else value

    return freeze(model.__getstate__())


def as_file(model, write=save):
    write(model, file := io.BytesIO())
    return file.getvalue()


def shows(content, text):
    return any(text.encode(encoding) in content for encoding in ("utf-8", "utf-16-le", "utf-32-le"))


def exact_copy(model):
    """Through a pickle, unless the examples of a warm-up are needed."""
    is_young = model._engine.model.warm_up is not None
    return copy.deepcopy(model) if is_young else pickle.loads(pickle.dumps(model))


def learned(model):
    """The same, less the order of columns, which only frames and matrices can teach."""
    return snapshot(model) | {"columns": None}


def slow_part(model):
    """A snapshot, less what only served answers teach."""
    state = snapshot(model)
    for part in ("aggregator", "tables"):
        tables = state["model"][part]
        for key in [k for k in tables if k.startswith(("correction.", "record.", "promptness"))]:
            del tables[key]
    return state


def tagged_words(rows, tags=150, words=1500):
    """Two tags a row, with three words of each one's own, and four of chance."""
    random = np.random.default_rng(0)
    X, Y = np.zeros((rows, words), np.float32), np.zeros((rows, tags), bool)
    for n, (x, y) in enumerate(zip(X, Y, strict=True)):
        y[own := random.integers(min(tags, 5 + n // 4), size=2)] = True
        x[(5 * own + random.integers(5, size=(3, 2))).ravel()] = 1
        x[random.integers(min(words, 50 + 2 * n), size=4)] = 1
    return X, Y


def checkerboard(rows, seed=0):
    X = np.random.default_rng(seed).uniform(0, 4, (rows, 2))
    return X, np.floor(X).sum(axis=1).astype(int) % 2


def scaled(model, x):
    """The row that the learner sees, by name."""
    model.predict_one(x)
    row, encoder = model._engine.workspace.row, model._engine.model.encoder
    slots = row.slots[: row.sparse_size]
    assert (np.diff(slots) > 0).all()
    dense = zip(encoder.dense_names[1:], row.dense[1:], strict=False)
    return dict(dense) | dict(zip(encoder.sparse_names(slots), row.sparse, strict=False))


def call(function: Callable[..., Any], *arguments: Any) -> Any:
    """Run the compiled form of a function."""
    return entry_point(function, *map(type, arguments))(*arguments)
