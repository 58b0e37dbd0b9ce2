"""A layout and a form that suit the stream, whatever its first rows are like."""

import pickle

import numpy as np
import pytest

from benchmarks.data import streams
from lpc_stream import Features, PairwiseClassifier, learners
from tests.support import allows_vanishing, every_task, progressive, snapshot, table, texts, train

TEXT = Features(text=["text"])


def sentences(rows=2000):
    xs, ys = texts(rows, labels=20)
    return [{"text": " ".join(f"w{word}" for word in x)} for x in xs], ys


def empty_texts():
    xs, ys = sentences()
    return xs, ys, [{"text": ""}] * 256


def words_before_a_table():
    return *table(2000, labels=12), streams.random_words(256)


def late_columns():
    xs, ys = table(2000, labels=30, features=150)
    xs = [{k: v + 6 * np.sin(n * k + k * k) for k, v in x.items()} for n, x in enumerate(xs)]
    return xs, ys, [{0: x[0], 1: x[1]} for x in xs[:256]]


every_start = pytest.mark.parametrize("stream", [empty_texts, words_before_a_table, late_columns])


@allows_vanishing
@every_start
def test_misleading_first_rows_cost_little_in_the_end(stream):
    xs, ys, start = stream()
    usual, misled = (
        np.mean(np.equal(progressive(PairwiseClassifier(features=TEXT), each, ys), ys)[1200:])
        for each in (xs, start + xs[256:])
    )
    # A model that keeps its curves learns 150 new columns more slowly than one that has none.
    assert misled > usual - (0.075 if stream is late_columns else 0.025)


@allows_vanishing
@every_start
@every_task
@pytest.mark.parametrize(("stop", "n_jobs"), [(100, 2), (330, 1)])
def test_the_second_look_is_the_same_in_a_batch_and_after_a_pickle(task, stream, stop, n_jobs):
    xs, ys, start = stream()
    xs, ys = start + xs[256:900], task.targets(ys[:900])
    resumed = pickle.loads(pickle.dumps(train(task.estimator(features=TEXT), xs[:stop], ys[:stop])))
    resumed.learn_many(xs[stop:], ys[stop:], n_jobs=n_jobs)
    assert snapshot(resumed) == snapshot(train(task.estimator(features=TEXT), xs, ys))


def test_columns_that_only_a_later_class_uses_cost_the_earlier_ones_nothing():
    random, ys = np.random.default_rng(0), np.repeat([0, 1, 2], 400)
    rates = np.full((3, 150), 0.3)
    rates[0, :20], rates[1, 20:40], rates[2, 40:60] = 0.0, 0.7, 0.7
    X = (random.random((1200, 150)) < rates[ys]).astype(float)
    model = PairwiseClassifier()
    model.learn_many(X, ys)
    assert model._engine.model.encoder.scaler.rows == 1200


def test_a_run_of_long_texts_is_not_taken_for_a_table():
    random, model = np.random.default_rng(0), PairwiseClassifier()
    X = random.random((1600, 400)) < np.repeat([0.03, 0.4], [1200, 400])[:, None]
    model.learn_many(X.astype(float), random.integers(3, size=1600))
    encoder = model._engine.model.encoder
    assert (encoder.kind, encoder.dense_size, encoder.scaler.rows) == ("text", 1, 1600)


def test_many_labels_and_ids_get_tied_weights():
    model = train(PairwiseClassifier(), *streams.named_rows())._engine.model
    assert model.learner == learners.AROW("tied")
    assert 200 < model.encoder.size < 1000


def test_two_texts_that_share_words_are_not_taken_for_a_table():
    bags = [dict.fromkeys(range(start, start + 30), 1.0) for start in (0, 15)]
    assert train(PairwiseClassifier(), bags, [0, 1]).chosen_learner == learners.AROW("tied")


@pytest.mark.parametrize(("labels", "covariance"), [(8, "full"), (16, "diagonal")])
def test_labels_that_seldom_repeat_foretell_many_until_the_warm_up_has_seen_more(
    labels, covariance
):
    X, y = np.random.default_rng(0).normal(size=(256, 64)), np.arange(256) % labels
    model = PairwiseClassifier()
    model.learn_many(X[:16], y[:16])
    assert model.chosen_learner.covariance == covariance
    model.learn_many(X[16:], y[16:])
    assert model.chosen_learner.covariance == "full"


def test_a_wide_table_of_categories_is_laid_out_once_its_columns_have_shown():
    cells = np.random.default_rng(0).choice(list("acgt"), size=(16, 60)).tolist()
    xs, ys = [{f"c{at}": cell for at, cell in enumerate(row)} for row in cells], [0, 1] * 8
    model = train(PairwiseClassifier(), xs[:15], ys[:15])
    assert model._engine.model.encoder.kind == "narrow"
    model.learn_one(xs[15], ys[15])
    encoder = model._engine.model.encoder
    assert (encoder.kind, encoder.sparse_size) == ("wide", 0)


def test_many_correlated_columns_get_a_full_covariance():
    random = np.random.default_rng(0)
    causes = random.normal(size=(2000, 8))
    X = causes @ random.normal(size=(8, 160)) + 0.3 * random.normal(size=(2000, 160))
    X += 8 * random.normal(size=(2000, 1))
    model, y = PairwiseClassifier(), causes[:, :4].argmax(axis=1)
    model.learn_many(X[:1500], y[:1500])
    assert model._engine.model.learner == learners.AdditiveLogistic("full")
    assert np.mean(model.predict_many(X[1500:]) == y[1500:]) > 0.9


@pytest.mark.parametrize("absent", ["zero", "unknown"])
def test_the_warm_up_keeps_no_zeros_that_an_absent_key_stands_for(absent):
    xs, ys = texts(40, labels=4)
    given = [dict.fromkeys(range(1000, 3000), 0) | x for x in xs]
    model = train(PairwiseClassifier(features=Features(absent=absent)), given, ys)
    kept = [x for x, _, _ in model._engine.model.warm_up.examples()]
    assert kept == (xs if absent == "zero" else given)
    assert all(len(x) > 2000 for x in given)
