"""The guarantees that hold for every learner, on tables and on text."""

import copy
import itertools
import pickle
import random
import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from lpc_stream import Features, PairwiseClassifier
from tests.support import (
    allows_vanishing,
    as_matrix,
    every_learner,
    progressive,
    snapshot,
    table,
    texts,
    train,
)

every_stream = pytest.mark.parametrize("stream", [table, texts])
pytestmark = allows_vanishing


@every_learner
@every_stream
def test_predicting_changes_nothing(learner, stream):
    xs, ys = stream(rows=100)
    model = train(PairwiseClassifier(learner), xs, ys)
    before = snapshot(model)
    x = xs[0] | {"new": 3.0, "colour": "red"}
    given = dict(x)
    for ask in "predict_one", "predict_proba_one", "rank_one", "trace_one", "debug_one":
        getattr(model, ask)(x)
    model.predict_many([x])
    model.predict_proba_many([x])
    assert snapshot(model) == before
    assert x == given


@every_learner
@every_stream
def test_key_order_and_explicit_zeros_do_not_matter(learner, stream):
    xs, ys = stream()
    shuffler = random.Random(0)
    others = [
        dict(shuffler.sample([*((k, v) for k, v in x.items() if v), ("never", 0)], k=size))
        for x in xs
        for size in [1 + sum(map(bool, x.values()))]
    ]
    first, second = PairwiseClassifier(learner), PairwiseClassifier(learner)
    assert progressive(first, xs, ys) == progressive(second, others, ys)
    assert snapshot(first) == snapshot(second)


CONTAINERS = {
    "numpy": lambda X: X,
    "fortran": np.asfortranarray,
    "objects": lambda X: X.astype(object),
    "csr": sparse.csr_array,
    "csc": sparse.csc_matrix,
    "pandas": lambda X: pd.DataFrame(X).iloc[:, ::-1],
    "sparse pandas": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
    "dicts": lambda X: [dict(enumerate(row)) for row in X],
}


def check_batches_equal_dicts(new_model, xs, ys, container, cuts):
    one, many = new_model(), new_model()
    expected, found = progressive(one, xs, ys), []
    for start, stop in itertools.pairwise([0, *cuts, len(xs)]):
        found.extend(many.predict_learn_many(container(start, stop), ys[start:stop]))
    assert found == expected
    assert snapshot(many) == snapshot(one)
    assert list(many.predict_many(container(0, 50))) == [one.predict_one(x) for x in xs[:50]]
    probabilities = [list(one.predict_proba_one(x).values()) for x in xs[:50]]
    assert np.asarray(many.predict_proba_many(container(0, 50))).tolist() == probabilities


@every_learner
@every_stream
@pytest.mark.parametrize("cuts", [[], [1, 2, 2, 100, 255, 257, 399]], ids=["whole", "cut"])
def test_batch_boundaries_do_not_matter(learner, stream, cuts):
    xs, ys = stream()
    ys[300] = ys[350] = 99
    X = sparse.csr_array(as_matrix(xs))
    check_batches_equal_dicts(
        lambda: PairwiseClassifier(learner), xs, ys, lambda a, b: X[a:b], cuts
    )


@every_stream
@pytest.mark.parametrize("container", CONTAINERS)
def test_the_container_does_not_matter(stream, container):
    xs, ys = stream(**({"vocabulary": 300} if stream is texts else {}))
    X = as_matrix(xs)
    convert = CONTAINERS[container]
    check_batches_equal_dicts(PairwiseClassifier, xs, ys, lambda a, b: convert(X[a:b]), [130])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("absent", ["zero", "unknown"])
def test_mixed_frames_equal_their_dicts(frame, absent):
    numbers, ys = table()
    xs = [
        {
            "size": x[0],
            "count": None if n % 7 == 0 else int(x[1]),
            "flag": x[2] > 0,
            "colour": [None, "red", "", "12"][n % 4],
            "zip": 100 + n % 3,
            "body": f"Word{y} and w{n % 90}",
            "id": f"n{n}",
        }
        for n, (x, y) in enumerate(zip(numbers, ys, strict=True))
    ]
    features = Features(text=["body"], categorical=["zip"], ignore=["id"], absent=absent)
    check_batches_equal_dicts(
        lambda: PairwiseClassifier(features=features), xs, ys, lambda a, b: frame(xs[a:b]), [77]
    )


@pytest.mark.filterwarnings("ignore:.*max_memory")
@pytest.mark.parametrize("max_memory", [60_000, 300_000])
def test_batches_and_pickles_agree_at_the_memory_ceiling(max_memory):
    xs, ys = texts(rows=1500, labels=30, vocabulary=10**5)
    X = sparse.csr_array(as_matrix(xs))

    def new_model():
        return PairwiseClassifier(max_memory=max_memory)

    check_batches_equal_dicts(new_model, xs, ys, lambda a, b: X[a:b], [500, 501])
    resumed = pickle.loads(pickle.dumps(train(new_model(), xs[:700], ys[:700])))
    assert snapshot(train(resumed, xs[700:], ys[700:])) == snapshot(train(new_model(), xs, ys))
    assert len(resumed._core.model.encoder.code_of) < len({word for x in xs for word in x}) / 2


@every_learner
@every_stream
@pytest.mark.parametrize("stop", [0, 3, 100, 300])
def test_a_pickled_model_goes_on_as_if_it_had_never_stopped(learner, stream, stop):
    xs, ys = stream()
    original = train(PairwiseClassifier(learner), xs[:stop], ys[:stop])
    copies = [
        pickle.loads(pickle.dumps(original)),
        copy.deepcopy(original),
        original.clone(include_attributes=True),
    ]
    expected = progressive(original, xs[stop:], ys[stop:])
    for model in copies:
        assert progressive(model, xs[stop:], ys[stop:]) == expected
        assert snapshot(model) == snapshot(original)


@every_learner
@pytest.mark.parametrize("voting", ["binary", "weighted"])
def test_all_answers_agree_with_asking_every_pair(learner, voting):
    xs, ys = table(rows=200, labels=12, features=3)
    model = PairwiseClassifier(learner, voting=voting)
    exhaustive = PairwiseClassifier(learner, voting=voting, search="all")
    for x, y in zip(xs, ys, strict=True):
        model.learn_one(x, y)
        exhaustive.learn_one(x, y)
        query = xs[y]
        ranking, probabilities = model.rank_one(query), model.predict_proba_one(query)
        assert ranking == exhaustive.rank_one(query)
        assert model.rank_one(query, top=3) == ranking[:3]
        assert model.predict_one(query) == ranking[0]
        assert sum(probabilities.values()) == pytest.approx(1, abs=1e-12)
        best = probabilities.pop(ranking[0])
        assert all(0 < p < best for p in probabilities.values())


def test_a_prediction_sees_the_model_before_or_after_a_whole_call():
    xs, ys = table(rows=20_000, labels=20)
    X, y = as_matrix(xs), np.array(ys)
    chunks = [slice(start, start + 2000) for start in range(0, 20_000, 2000)]
    replica, model = PairwiseClassifier(), PairwiseClassifier()
    allowed = [replica.predict_proba_one(xs[0])]
    for chunk in chunks:
        replica.learn_many(X[chunk], y[chunk])
        allowed.append(replica.predict_proba_one(xs[0]))

    seen, done = [], threading.Event()

    def watch():
        while not done.is_set():
            seen.append(model.predict_proba_one(xs[0]))

    watchers = [threading.Thread(target=watch) for _ in range(2)]
    for watcher in watchers:
        watcher.start()
    try:
        for chunk in chunks:
            model.learn_many(X[chunk], y[chunk])
    finally:
        done.set()
    for watcher in watchers:
        watcher.join()
    assert seen
    assert all(answer in allowed for answer in seen)
    assert snapshot(model) == snapshot(replica)
