import math
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import linear_model
from scipy import sparse

from lpc_stream import PairwiseClassifier, learners
from tests.support import as_matrix, snapshot, table, train

XS, YS = table(rows=300)
GOOD = XS[0] | {"new": 1.0}


@pytest.fixture(params=[0, 20, 300], ids=["empty", "warming up", "settled"])
def model(request):
    model = train(PairwiseClassifier(max_labels=8), XS[: request.param], YS[: request.param])
    before = snapshot(model)
    yield model
    assert snapshot(model) == before


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (GOOD | {"tags": b"a"}, "feature 'tags' is a bytes"),
        (["a", "b"], "x is a list that holds a str"),
        (np.ones((2, 6)), r"x has the shape \(2, 6\)"),
        (None, "x is a NoneType"),
    ],
)
def test_a_bad_example_is_named(model, x, message):
    for label in (YS[0], "new label"):
        with pytest.raises((TypeError, ValueError), match=message):
            model.learn_one(x, label)
    for ask in (model.predict_one, model.predict_proba_one, model.rank_one, model.trace_one):
        with pytest.raises((TypeError, ValueError), match=message):
            ask(x)


@pytest.mark.parametrize(
    ("y", "w", "message"),
    [
        (None, 1.0, "label is None"),
        (math.nan, 1.0, "label is nan"),
        (pd.NA, 1.0, "label is <NA>"),
        (["a"], 1.0, r"label \['a'\] is a list"),
        (["a", "b"], 1.0, "A tuple is one label too, whose members are not rated"),
        ({"a"}, 1.0, "is a set"),
        (0, -1.0, "weight -1.0 is negative"),
        (0, math.nan, "weight is nan"),
        (0, math.inf, "weight is inf"),
        (0, "2", "weight is '2'"),
    ],
)
def test_a_bad_label_or_weight_is_named(model, y, w, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model.learn_one(GOOD, y, w=w)
    with pytest.raises((TypeError, ValueError), match=f"row 2: .*{message}"):
        model.learn_many([GOOD] * 4, [0, "new label", y, 1], [1, 1, w, 1])


@pytest.mark.parametrize("container", [np.array, sparse.csr_array, pd.DataFrame, pl.DataFrame])
def test_an_infinity_is_the_largest_number(container):
    X, given, clipped = as_matrix(XS), PairwiseClassifier(), PairwiseClassifier()
    X[::7, 3], X[::11, 2] = np.inf, -np.inf
    given.learn_many(container(X), YS)
    clipped.learn_many(container(np.nan_to_num(X)), YS)
    assert snapshot(given) == snapshot(clipped)


@pytest.mark.parametrize("value", [math.inf, np.float32("inf"), 10**400], ids=range(3))
def test_an_infinity_in_a_dict_is_the_largest_number(value):
    models = [
        train(PairwiseClassifier(), [x | {2: -far, "v": [far, 1]} for x in XS[:9]], YS[:9])
        for far in (value, sys.float_info.max)
    ]
    assert snapshot(models[0]) == snapshot(models[1])


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.ones((3, 6)), [0, 1], "X has 3 rows but y has 2"),
        (np.ones(3), [0, 1, 0], r"X has shape \(3,\)"),
        (np.ones((2, 6)), np.ones((2, 1)), r"y has shape \(2, 1\)"),
        (np.ones((2, 6)), "ab", "y is a str"),
        (np.ones((2, 6), complex), [0, 1], "row 0: feature 0 is a complex"),
        ({"a": [1, 2]}, [0, 1], "X is a dict"),
        ([{"a": 1}, 5], [0, 1], "row 1: x is a int"),
        (pd.DataFrame({0: 1, "a": [1, b"b"]}), [0, 1], "row 1: feature 'a' is a bytes"),
        (
            pd.DataFrame({0: 1, "a": [1, [2]]}),
            [0, 1],
            "'a' is a vector in one example and a single",
        ),
    ],
)
def test_a_malformed_batch_is_refused_whole(model, X, y, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model.learn_many(X, y)


def test_too_many_labels_are_refused():
    model = train(PairwiseClassifier(max_labels=2), [{}, {}], "ab")
    before = snapshot(model)
    with pytest.raises(ValueError, match=r"'c' would exceed max_labels \(2\).*an id"):
        model.learn_one({"new": 1}, "c")
    assert snapshot(model) == before


def test_bad_query_arguments(model):
    with pytest.raises(TypeError, match=r"among=\['ab'\]"):
        model.predict_one(XS[0], among="ab")
    with pytest.raises(ValueError, match="top is -1"):
        model.rank_one(XS[0], top=-1)


@pytest.mark.parametrize(
    "arguments",
    [
        {"voting": "soft"},
        {"search": "fast"},
        {"coupling": None},
        {"learner": learners.Perceptron},
        {"learner": linear_model.LinearRegression()},
        {"features": ["a"]},
        {"max_memory": "1GB"},
        {"max_labels": 0},
    ],
    ids=lambda arguments: next(iter(arguments)),
)
def test_bad_settings_are_named(arguments):
    with pytest.raises((TypeError, ValueError), match=f"^{next(iter(arguments))} is "):
        PairwiseClassifier(**arguments)
