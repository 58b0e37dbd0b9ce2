import os
import signal
import warnings

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client

from lpc_stream import PairwiseClassifier, PairwiseMultiLabelClassifier, distributed, learners
from lpc_stream.distributed.partitions import partitions
from lpc_stream.estimators import sharding
from tests.support import DIAGONAL, as_matrix, snapshot, table, tagged_words, texts

XS, YS = table(rows=1500, labels=9)
X, Y = as_matrix(XS), np.array(YS)
Y[900] = 99

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module", autouse=True)
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with Client(host="127.0.0.1", **settings) as client:
        yield client


def alone(model, X, y):
    model = model.clone()
    model.learn_many(X, y)
    return model


def test_frames_give_the_model_of_one_process_and_it_goes_on():
    frame = pd.DataFrame(X).add_prefix("c").assign(colour=["red", "blue", "red"] * 500, y=Y)
    first, second = (dd.from_pandas(part, chunksize=100) for part in (frame[:700], frame[700:]))
    model = PairwiseClassifier()
    for part in (first, second):
        model = distributed.learn(model, part.drop(columns="y"), part["y"])
    expected = alone(model, frame.drop(columns="y"), Y)
    assert snapshot(model) == snapshot(expected)
    for each in (model, expected):
        each.learn_many(frame.drop(columns="y"), Y)
    assert snapshot(model) == snapshot(expected)
    lazy = distributed.predict(model, second.drop(columns="y"))
    assert lazy.compute().tolist() == expected.predict_many(frame[700:].drop(columns="y")).tolist()


@pytest.mark.parametrize(("learner", "tags"), [(None, 301), (learners.Perceptron(), 12)], ids=str)
def test_a_tagger_is_the_same_on_workers_and_on_threads(learner, tags):
    random = np.random.default_rng(0)
    tagged = X @ random.normal(size=(6, tags)) > 6
    tagged &= np.arange(1500)[:, None] > random.integers(1000, size=tags)
    model, rows = PairwiseMultiLabelClassifier(learner), da.from_array(X, (400, 2))
    trained, expected = (
        distributed.learn(model, rows, da.from_array(tagged, 400)),
        alone(model, X, tagged),
    )
    assert model.labels == []
    model.learn_many(X, tagged, n_jobs=2)
    assert snapshot(trained) == snapshot(model) == snapshot(expected)
    np.testing.assert_array_equal(
        distributed.predict(trained, rows).compute(), expected.predict_many(X)
    )


@pytest.mark.parametrize("unlisted", ["irrelevant", "unknown"])
@pytest.mark.parametrize("count", [1, 3, 20])
@pytest.mark.parametrize("learner", [None, learners.NeutralAROW(sparse=True)], ids=str)
def test_any_number_of_shards_join_to_one_tagger(count, unlisted, learner):
    xs, ys = texts(rows=900, labels=12)
    targets = [{y % (2 + n // 60): True, (y + n) % 15 + 2: n % 3 == 0} for n, y in enumerate(ys)]
    xs, targets = np.array(as_matrix(xs)), np.array(targets)
    model = alone(PairwiseMultiLabelClassifier(learner, unlisted=unlisted), xs[:300], targets[:300])
    states, logs = zip(
        *(
            sharding.learn_shard(sharding.split_off(model, n, count), xs, targets, 300)
            for n in range(count)
        ),
        strict=True,
    )
    for state in states:
        columns = state.__getstate__()["model"]["tables"]["dense_weights"].shape[1]
        assert columns <= len(state.labels) // count + 3
    thresholds = sharding.replay_logs(sharding.thresholds_of(model), *logs)
    joined = sharding.join(states[0], list(map(sharding.trained_share, states[1:])), thresholds)
    assert snapshot(joined) == snapshot(alone(model, xs, targets))


@pytest.mark.parametrize("rows", [900, 3000])
def test_a_tagger_that_turns_sparse_or_is_pruned_on_workers_is_that_of_one_process(rows):
    X, Y = tagged_words(rows, tags=40)
    Y = np.hstack([Y, np.arange(rows)[:, None] == 500 + np.arange(600) // 2])
    model = PairwiseMultiLabelClassifier(max_memory=6_000_000 if rows <= 900 else 3_000_000)
    with warnings.catch_warnings(record=True) as given:
        warnings.simplefilter("always")
        trained = distributed.learn(model, da.from_array(X, (300, -1)), da.from_array(Y, (300, -1)))
        expected = alone(model, X, Y)
    assert trained.chosen_learner.sparse
    assert any("only one worker" in str(each.message) for each in given) == (rows > 900)
    assert snapshot(trained) == snapshot(expected)


def test_a_worker_killed_midway_changes_nothing(tmp_path):
    def fatal(block, marker=tmp_path / "killed"):
        if not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    blocks = [
        dask.delayed(fatal if n == 7 else np.asarray)(b) for n, b in enumerate(np.split(X, 10))
    ]
    rows = da.concatenate([da.from_delayed(block, (150, 6), float) for block in blocks])
    trained = distributed.learn(PairwiseClassifier(), rows, da.from_array(Y, 150))
    assert (tmp_path / "killed").exists()
    assert snapshot(trained) == snapshot(alone(trained, X, Y))


def test_tied_weights_predict_in_parallel_but_name_another_learner_for_learning():
    xs, ys = texts(vocabulary=300)
    words = da.from_array(as_matrix(xs), (100, -1))
    with pytest.raises(ValueError, match=r"couples all labels.*AROW\('diagonal'\)"):
        distributed.learn(PairwiseClassifier(), words, da.from_array(np.array(ys), 100))
    model = alone(PairwiseClassifier(), xs, ys)
    assert distributed.predict(model, words).compute().tolist() == model.predict_many(xs).tolist()


def test_a_bad_row_or_partitioning_is_named():
    dirty = Y.astype(float)
    dirty[1210] = np.nan
    with pytest.raises(ValueError, match="row 10: the label is nan"):
        distributed.learn(PairwiseClassifier(), da.from_array(X, 300), da.from_array(dirty, 300))
    with pytest.raises(ValueError, match="X has 5 partitions but y has 3"):
        distributed.learn(PairwiseClassifier(), da.from_array(X, 300), da.from_array(Y, 500))


@pytest.mark.parametrize("kind", ["array", "frame"])
def test_persisted_collections_are_learned(kind):
    parts = da.from_array(X, (300, 2)), da.from_array(Y, 300)
    if kind == "frame":
        parts = dd.from_pandas(pd.DataFrame(X), chunksize=300), dd.from_array(Y, chunksize=300)
    trained = distributed.learn(PairwiseClassifier(), *dask.persist(*parts))
    assert snapshot(trained) == snapshot(alone(trained, X, Y))


@pytest.mark.parametrize("method", ["tasks", "p2p"])
def test_a_shuffle_is_computed_once(method, tmp_path):
    def source(start, log=tmp_path / "log"):
        with open(log, "a") as file:
            file.write(".")
        return pd.DataFrame(X).add_prefix("c").assign(y=Y)[start : start + 300]

    frame = dd.from_map(source, range(0, 1500, 300), meta=source(0)[:0])
    frame = frame.shuffle("c0", shuffle_method=method)
    trained = distributed.learn(PairwiseClassifier(), frame.drop(columns="y"), frame["y"])
    assert (tmp_path / "log").read_text() == "." * 6
    assert np.mean(trained.predict_many(X) == Y) > 0.9


def test_independent_partitions_are_not_all_loaded_at_once(client, tmp_path):
    def source(start):
        (tmp_path / str(start)).touch()
        return X[start : start + 150]

    blocks = [
        da.from_delayed(dask.delayed(source)(n), (150, 6), float) for n in range(0, 1500, 150)
    ]
    parts = partitions(client, da.concatenate(blocks), da.from_array(Y, 150), None)
    client.gather(next(parts))
    assert [path.name for path in tmp_path.iterdir()] == ["0"]


@pytest.mark.parametrize(
    "cells",
    [list(X), X.tolist(), [np.arange(1200) * 1e-9] * 1500, [True, None, False] * 500],
    ids=["arrays", "lists", "long arrays", "bools"],
)
def test_values_that_dask_has_turned_into_strings_are_refused(cells):
    frame = pd.DataFrame({"v": cells, "age": "[18-25]", "y": Y})
    lazy, expected = (
        dd.from_pandas(frame, 2),
        alone(PairwiseClassifier(DIAGONAL), frame[["v", "age"]], Y),
    )
    with pytest.raises(ValueError, match=r"column 'v'.*dataframe\.convert-string"):
        distributed.learn(expected.clone(), lazy[["v", "age"]], lazy["y"])
    with pytest.raises(ValueError, match=r"column 'v'.*dataframe\.convert-string"):
        distributed.predict(expected, lazy[["v", "age"]]).compute()
    with dask.config.set({"dataframe.convert-string": False}):
        lazy = dd.from_pandas(frame, 2)
    assert snapshot(distributed.learn(expected.clone(), lazy[["v", "age"]], lazy["y"])) == snapshot(
        expected
    )


def test_so_are_lists_of_tags():
    lazy = dd.from_pandas(pd.DataFrame({"a": 1.0, "y": [["a", "b"], []] * 9}), 1)
    with pytest.raises(ValueError, match=r"column 'y'.*dataframe\.convert-string"):
        distributed.learn(PairwiseMultiLabelClassifier(), lazy[["a"]], lazy["y"])
