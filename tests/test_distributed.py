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
from lpc_stream.distributed import shards
from tests.learners.test_neutral import tagged_words
from tests.support import as_matrix, snapshot, table, texts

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
    lazy = distributed.predict(model, second.drop(columns="y"))
    assert lazy.compute().tolist() == expected.predict_many(frame[700:].drop(columns="y")).tolist()
    for each in (model, expected):
        each.learn_many(frame.drop(columns="y"), Y)
    assert snapshot(model) == snapshot(expected)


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
            shards.learn_shard(shards.split_off(model, n, count), xs, targets, 300)
            for n in range(count)
        ),
        strict=True,
    )
    for state in states:
        columns = state.__getstate__()["model"]["tables"]["dense_weights"].shape[1]
        assert columns <= len(state.labels) // count + 3
    thresholds = shards.replay_logs(shards.thresholds_of(model), *logs)
    joined = shards.join(states[0], list(map(shards.own_share, states[1:])), thresholds)
    assert snapshot(joined) == snapshot(alone(model, xs, targets))


@pytest.mark.parametrize("rows", [900, 3000])
def test_a_tagger_that_turns_sparse_or_is_pruned_on_workers_is_that_of_one_process(rows):
    X, Y = tagged_words(rows, tags=40)
    Y = np.hstack([Y, np.arange(rows)[:, None] == 500 + np.arange(600) // 2])
    model = PairwiseMultiLabelClassifier(max_memory=6_000_000)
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
    dirty = X.copy()
    dirty[1210, 2] = np.inf
    with pytest.raises(ValueError, match="row 10: feature 2 is infinite"):
        distributed.learn(PairwiseClassifier(), da.from_array(dirty, 300), da.from_array(Y, 300))
    with pytest.raises(ValueError, match="X has 5 partitions but y has 3"):
        distributed.learn(PairwiseClassifier(), da.from_array(X, 300), da.from_array(Y, 500))
