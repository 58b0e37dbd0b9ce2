"""The guarantees that hold for every task and learner, on tables and on text."""

import copy
import functools
import itertools
import pickle
import random
import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from lpc_stream import Features, load, save
from tests.support import (
    TICKET_FEATURES,
    allows_vanishing,
    as_matrix,
    every_model,
    every_task,
    learned,
    progressive,
    questions,
    slow,
    snapshot,
    table,
    texts,
    tickets,
    train,
    without_parts,
)

every_stream = pytest.mark.parametrize("stream", [table, texts])
pytestmark = allows_vanishing


@every_model
@every_stream
def test_predicting_changes_nothing(task, learner, stream):
    xs, ys = stream(rows=100)
    ys = task.targets(ys)
    model = train(task.estimator(learner), xs, ys)
    before = snapshot(model)
    x = xs[0] | {"new": 3.0, "colour": "red"}
    given = dict(x)
    for ask in "rank_one", "trace_one", "debug_one", "explain_one":
        getattr(model, ask)(x)
    for ask in questions(model):
        getattr(model, f"{ask}_one")(x)
        getattr(model, f"{ask}_many")([x])
    assert snapshot(model) == before
    assert x == given


@every_model
@every_stream
def test_key_order_and_explicit_zeros_do_not_matter(task, learner, stream):
    xs, ys = stream()
    ys = task.targets(ys)
    shuffler = random.Random(0)
    others = [
        dict(shuffler.sample([*((k, v) for k, v in x.items() if v), ("never", 0)], k=size))
        for x in xs
        for size in [1 + sum(map(bool, x.values()))]
    ]
    first, second = task.estimator(learner), task.estimator(learner)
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
    expected = progressive(one, xs, ys)
    for start, stop in itertools.pairwise([0, *cuts, len(xs)]):
        if not hasattr(many, "predict_learn_many"):
            many.learn_many(container(start, stop), ys[start:stop])
            continue
        found = many.predict_learn_many(container(start, stop), ys[start:stop])
        assert as_rows(found) == like_a_batch(expected[start:stop], many)
    assert learned(many) == learned(one)
    for ask in questions(one):
        answers = [getattr(one, f"{ask}_one")(x) for x in xs[:50]]
        assert as_rows(getattr(many, f"{ask}_many")(container(0, 50))) == like_a_batch(answers, one)


def as_rows(answer):
    return np.asarray(answer).tolist() if len(answer.shape) == 2 else list(answer)


def like_a_batch(answers, model):
    """A dict becomes a row with a column for each label, and a tag's probabilities the True one."""
    if not all(isinstance(answer, dict) for answer in answers):
        return answers
    rows = [[answer[label] for label in model.labels] for answer in answers]
    return [[cell[True] if isinstance(cell, dict) else cell for cell in row] for row in rows]


@every_model
@every_stream
@pytest.mark.parametrize("cuts", [[], [1, 2, 2, 100, 255, 257, 399]], ids=["whole", "cut"])
def test_batch_boundaries_do_not_matter(task, learner, stream, cuts):
    xs, ys = stream()
    ys[300] = ys[350] = 99
    ys = task.targets(ys)
    X = sparse.csr_array(as_matrix(xs))
    check_batches_equal_dicts(lambda: task.estimator(learner), xs, ys, lambda a, b: X[a:b], cuts)


@every_stream
@pytest.mark.parametrize("container", CONTAINERS)
@every_task
def test_the_container_does_not_matter(task, stream, container):
    xs, ys = stream(**({"vocabulary": 300} if stream is texts else {}))
    ys = task.targets(ys)
    X = as_matrix(xs)
    convert = CONTAINERS[container]
    check_batches_equal_dicts(task.estimator, xs, ys, lambda a, b: convert(X[a:b]), [130])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("absent", ["zero", "unknown"])
@every_task
def test_mixed_frames_equal_their_dicts(task, frame, absent):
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
    ys = task.targets(ys)
    features = Features(text=["body"], categorical=["zip"], ignore=["id"], absent=absent)
    check_batches_equal_dicts(
        lambda: task.estimator(features=features), xs, ys, lambda a, b: frame(xs[a:b]), [77]
    )


@every_model
def test_raw_input_gives_the_same_bits_however_it_comes(task, learner, tmp_path):
    xs, ys = tickets()
    ys = task.targets(ys)
    new_model = functools.partial(task.estimator, learner, features=TICKET_FEATURES)
    check_batches_equal_dicts(new_model, xs, ys, lambda a, b: xs[a:b], [3, 260])
    expected = snapshot(train(new_model(), xs, ys))
    assert snapshot(train(new_model(), [dict(reversed(x.items())) for x in xs], ys)) == expected
    threaded = new_model()
    threaded.learn_many(xs, ys, n_jobs=3)
    assert snapshot(threaded) == expected
    for stop in (100, 300):
        save(train(new_model(), xs[:stop], ys[:stop]), tmp_path / "model")
        assert snapshot(train(load(tmp_path / "model"), xs[stop:], ys[stop:])) == expected


@pytest.mark.filterwarnings("ignore:.*max_memory")
@pytest.mark.parametrize("max_memory", [400_000, 1 << 30])
@pytest.mark.parametrize(
    "frame",
    [pd.DataFrame, pl.DataFrame, lambda xs: pd.DataFrame(xs).astype({"agent": "category"})],
    ids=["pandas", "polars", "categorical"],
)
@every_task
def test_frames_of_raw_input_equal_their_dicts(task, frame, max_memory):
    xs, ys = tickets(700)
    new_model = functools.partial(task.estimator, features=TICKET_FEATURES, max_memory=max_memory)
    check_batches_equal_dicts(new_model, xs, task.targets(ys), lambda a, b: frame(xs[a:b]), [300])


@pytest.mark.filterwarnings("ignore:.*max_memory")
@pytest.mark.parametrize("max_memory", [slow(100_000), 300_000])
@every_task
def test_batches_and_pickles_agree_at_the_memory_ceiling(task, max_memory):
    xs, ys = texts(rows=1500, labels=30, vocabulary=10**5)
    ys = task.targets(ys)
    X = sparse.csr_array(as_matrix(xs))

    def new_model():
        return task.estimator(max_memory=max_memory)

    check_batches_equal_dicts(new_model, xs, ys, lambda a, b: X[a:b], [500, 501])
    resumed = pickle.loads(pickle.dumps(train(new_model(), xs[:700], ys[:700])))
    assert snapshot(train(resumed, xs[700:], ys[700:])) == snapshot(train(new_model(), xs, ys))
    assert len(resumed._engine.model.encoder.code_of) < len({word for x in xs for word in x}) / 2


@every_model
@every_stream
@pytest.mark.parametrize("stop", [0, 3, 100, 300])
def test_a_stored_model_goes_on_as_if_it_had_never_stopped(task, learner, stream, stop, tmp_path):
    xs, ys = stream()
    ys = task.targets(ys)
    original = train(task.estimator(learner), xs[:stop], ys[:stop])
    save(original, tmp_path / "model")
    copies = [
        load(tmp_path / "model"),
        pickle.loads(pickle.dumps(original)),
        copy.deepcopy(original),
        original.clone(include_attributes=True),
    ]
    expected = progressive(original, xs[stop:], ys[stop:])
    for model in copies:
        assert progressive(model, xs[stop:], ys[stop:]) == expected
        assert snapshot(model) == snapshot(original)


@every_model
@every_stream
def test_threads_give_what_one_gives(task, learner, stream):
    xs, ys = stream(rows=700)
    ys[500] = 99
    X, ys = sparse.csr_array(as_matrix(xs)), task.targets(ys)
    one, three = task.estimator(learner), task.estimator(learner)
    one.learn_many(X, ys)
    three.learn_many(X, ys, n_jobs=3)
    assert snapshot(three) == snapshot(one)
    for ask in questions(one):
        many = getattr(one, f"{ask}_many")
        assert as_rows(many(X, n_jobs=3)) == as_rows(many(X))


@every_model
def test_a_retired_label_is_gone_and_may_come_again(task, learner, tmp_path):
    xs, ys = table()
    ys = task.targets(ys)
    # Trees and Gaussians score a label against all the others.
    model = without_parts(train(task.estimator(learner), xs[:200], ys[:200]))
    gone, *others = model.labels
    # A tagger's second stage compares tags with their rivals, but its pairs stand alone.
    ask = model.rank_one if model._engine.model.state.has_all_pairs() else model.trace_one
    before = [ask(x, among=others) for x in xs[:200]]
    model.retire(gone)
    assert model.labels == others
    assert [ask(x) for x in xs[:200]] == before
    save(model, tmp_path / "model")
    twin = train(load(tmp_path / "model"), xs[200:], ys[200:])
    assert snapshot(train(model, xs[200:], ys[200:])) == snapshot(twin)
    assert set(model.labels) == {*others, gone}
    with pytest.raises(ValueError, match="has no label 'other'"):
        model.retire("other")


@every_task
def test_a_prediction_sees_the_model_before_or_after_a_whole_call(task):
    xs, ys = table(rows=20_000, labels=20)
    X, y = as_matrix(xs), task.targets(ys)
    chunks = [slice(start, start + 2000) for start in range(0, 20_000, 2000)]
    replica, model = task.estimator(), task.estimator()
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
