"""Streams and comparisons that many tests share."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest

from benchmarks import datasets
from lpc_stream import PairwiseClassifier, PairwiseMultiLabelClassifier, learners

LEARNERS = [
    learners.Perceptron(),
    learners.Perceptron(averaged=True),
    learners.AROW("full"),
    learners.AROW("diagonal"),
    learners.AROW("tied"),
]
DUAL = learners.DualPerceptron()

every_learner = pytest.mark.parametrize("learner", [None, *LEARNERS, DUAL], ids=str)
needs_data = pytest.mark.skipif(
    not datasets.FOLDER.is_dir(), reason="the real data sets are absent; set LPC_STREAM_DATA"
)
allows_vanishing = pytest.mark.filterwarnings("ignore:.*never absent or zero")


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


def tag_sets(ys):
    """Tags from classes: the class, often one of three broader tags, and now and then none."""
    return [
        set() if n % 11 == 5 else {y, f"group {y % 3}"} if n % 4 else {y} for n, y in enumerate(ys)
    ]


class Task(NamedTuple):
    """An estimator, and how to make its targets from a stream's classes."""

    estimator: type
    targets: Callable


CLASSES, TAGS = Task(PairwiseClassifier, list), Task(PairwiseMultiLabelClassifier, tag_sets)
every_task = pytest.mark.parametrize("task", [CLASSES, TAGS], ids=["classes", "tags"])
# The tagger's kernels are slow to compile, so it gets one learner of each kind.
MODELS = [
    *((CLASSES, learner) for learner in (None, *LEARNERS, DUAL)),
    *((TAGS, learner) for learner in (None, LEARNERS[0], LEARNERS[4], DUAL)),
]
every_model = pytest.mark.parametrize(
    ("task", "learner"), MODELS, ids=[f"{t.estimator.__name__}-{learner}" for t, learner in MODELS]
)


def as_matrix(xs):
    X = np.zeros((len(xs), 1 + max(name for x in xs for name in x)))
    for row, x in zip(X, xs, strict=True):
        row[list(x)] = list(x.values())
    return X


def train(model, xs, ys):
    for x, y in zip(xs, ys, strict=True):
        model.learn_one(x, y)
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
